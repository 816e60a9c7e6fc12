"""The wave engine's result: the posterior of the magnitude, marginalized over the phases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import ceil
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.stats import norm, qmc
from torch import Tensor

from zetafield.cabin_models.air import REFERENCE_PRESSURE
from zetafield.cabin_models.mesh.subsampling import subsample_indices
from zetafield.cabin_models.validation import validate_array, validate_range
from zetafield.guidance.nodal import MIN_NODAL_DEPTH
from zetafield.inference.threads import Result, map_in_order
from zetafield.magnitude.acquisition import select_next_indices
from zetafield.magnitude.near_field import KrigedLevels
from zetafield.magnitude.phases import PhaseSamples, compute_kernel
from zetafield.magnitude.survey import Survey

MIN_EXPLAINED_FRACTION = 0.5  # of the prior variance, at a point that the survey reaches
EXPLAINED_NOISE_RATIO = 0.01  # at which that fraction is computed
GLOBAL_LEVEL_WEIGHT = 2  # of the whole survey in a local level, in microphones
MAX_CANDIDATES = 1500  # for the next positions
MAX_ACQUISITION_BINS = 8
POINT_BATCH_SIZE = 256
LAYER_NAMES = ("level", "low", "high", "nodal_probability")

# Maps (N, 3) points and a bin index to values of shape (..., N).
BinFunction = Callable[[np.ndarray, int], np.ndarray]


@dataclass(frozen=True, eq=False)
class MagnitudeField:
    """The posterior distribution of |p| at any point, for F bins. The phase is not available.

    Attributes
    ----------
    survey : Survey
    phase_samples : list of PhaseSamples
        One for each bin.
    kriged_levels : list of KrigedLevels or None
        One for each bin. In a near field, it is used instead of the phase samples.
    """

    survey: Survey
    phase_samples: list[PhaseSamples]
    kriged_levels: list[KrigedLevels | None]

    def __repr__(self) -> str:
        return f"<MagnitudeField: {self.survey!r}, {self.near_field.sum()} near-field bins>"

    @property
    def frequencies(self) -> np.ndarray:
        """The (F,) frequencies, in Hz."""
        return self.survey.frequencies

    @property
    def near_field(self) -> np.ndarray:
        """The (F,) mask of the bins that are inconsistent with a diffuse field, and are kriged."""
        return np.array([levels is not None for levels in self.kriged_levels])

    def select_bins(self, bins: np.ndarray) -> Self:
        """Restrict the field to a subset of its bins.

        Parameters
        ----------
        bins : int ndarray
            Ascending bin indices.

        Returns
        -------
        MagnitudeField
        """
        survey = replace(
            self.survey,
            frequencies=self.frequencies[bins],
            magnitudes=self.survey.magnitudes[:, bins],
        )
        phase_samples = [self.phase_samples[index] for index in bins]
        kriged_levels = [self.kriged_levels[index] for index in bins]
        return type(self)(survey, phase_samples, kriged_levels)

    def magnitude(self, points: ArrayLike) -> np.ndarray:
        """Compute the posterior median, which minimizes the mean absolute error in dB.

        Parameters
        ----------
        points : (N, 3) array_like
            In m.

        Returns
        -------
        (N, F) ndarray
            Linear, in the survey's unit.
        """
        return self.compute_quantiles(points, [0.5])[0]

    def interval(self, points: ArrayLike, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Compute the equal-tailed credible interval of the magnitude.

        Parameters
        ----------
        points : (N, 3) array_like
            In m.
        level : float
            Probability of the interval, from 0.01 to 0.99.

        Returns
        -------
        lower, upper : (N, F) ndarray
            Linear, in the survey's unit.
        """
        lower, upper = self.compute_quantiles(points, _compute_tail_probabilities(level))
        return lower, upper

    def interval_db(self, points: ArrayLike, level: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Compute the bounds of `interval` relative to the median, 20 log10(bound / median).

        Parameters
        ----------
        points : (N, 3) array_like
            In m.
        level : float
            Probability of the interval, from 0.01 to 0.99.

        Returns
        -------
        lower, upper : (N, F) ndarray
            In dB.
        """
        probabilities = [0.5, *_compute_tail_probabilities(level)]
        median, lower, upper = self.compute_quantiles(points, probabilities)
        return 20 * np.log10(lower / median), 20 * np.log10(upper / median)

    def compute_quantiles(self, points: ArrayLike, probabilities: Sequence[float]) -> np.ndarray:
        """Compute posterior quantiles of the magnitude.

        Parameters
        ----------
        points : (N, 3) array_like
            In m.
        probabilities : sequence of float
            At least 0 and below 1.

        Returns
        -------
        (len(probabilities), N, F) ndarray
            Linear, in the survey's unit.
        """

        def evaluate_bin(batch: np.ndarray, bin_index: int) -> np.ndarray:
            powers = self._sample_powers(batch, bin_index)
            return self._select_quantiles(powers, probabilities, bin_index)

        return self._evaluate_all_bins(evaluate_bin, points)

    def nodal_probability(self, points: ArrayLike) -> np.ndarray:
        """Compute the probability of a level 10 dB or more below the local RMS level.

        The local level is that of the microphones within half a wavelength.

        Parameters
        ----------
        points : (N, 3) array_like
            In m.

        Returns
        -------
        (N, F) ndarray
        """

        def evaluate_bin(batch: np.ndarray, bin_index: int) -> np.ndarray:
            powers = self._sample_powers(batch, bin_index)
            return self._compute_nodal_fraction(powers, batch, bin_index)

        return self._evaluate_all_bins(evaluate_bin, points)

    def reaches(self, points: ArrayLike) -> np.ndarray:
        """Test whether the survey explains at least half of the prior variance at each point.

        Elsewhere, the other methods return mostly the prior.

        Parameters
        ----------
        points : (N, 3) array_like
            In m.

        Returns
        -------
        (N, F) bool ndarray
        """
        explained_fraction = self._evaluate_all_bins(self._compute_explained_fraction, points)
        return explained_fraction >= MIN_EXPLAINED_FRACTION

    def compute_layers(self, points: np.ndarray) -> dict[str, np.ndarray]:
        """Compute the layers of a map, for a survey of RMS pressures in Pa.

        Parameters
        ----------
        points : (N, 3) ndarray
            In m.

        Returns
        -------
        dict of str to (N, F) float32 ndarray
            "level" is the median in dB SPL, and "low" and "high" bound its 90 % interval. The
            last is "nodal_probability". All are NaN where `reaches` is false.
        """

        def evaluate_bin(batch: np.ndarray, bin_index: int) -> np.ndarray:
            powers = self._sample_powers(batch, bin_index)
            magnitudes = self._select_quantiles(powers, [0.5, 0.05, 0.95], bin_index)
            levels = 20 * np.log10(magnitudes / REFERENCE_PRESSURE)
            return np.vstack([levels, self._compute_nodal_fraction(powers, batch, bin_index)])

        values = np.full((len(LAYER_NAMES), len(points), len(self.frequencies)), np.nan, np.float32)
        is_reached = self.reaches(points)

        def fill_bin(bin_index: int) -> None:
            if (rows := is_reached[:, bin_index]).any():
                values[:, rows, bin_index] = _evaluate_in_batches(
                    evaluate_bin, points[rows], bin_index
                )

        self._map_bins(fill_bin)
        return dict(zip(LAYER_NAMES, values, strict=True))

    def next_positions(self, candidates: ArrayLike, count: int = 5) -> np.ndarray:
        """Select the candidates whose measurement would most reduce the uncertainty at the others.

        Parameters
        ----------
        candidates : (N, 3) array_like
            In m. They are subsampled to `MAX_CANDIDATES`.
        count : int
            Number of positions to select.

        Returns
        -------
        (min(count, N), 3) ndarray
            In m, best first.
        """
        points = validate_array("candidates", candidates, (None, 3))
        points = points[subsample_indices(len(points), MAX_CANDIDATES)]
        bins = subsample_indices(len(self.frequencies), MAX_ACQUISITION_BINS)
        lower, upper = self.select_bins(bins).interval_db(points)
        wavenumbers = self.survey.wavenumbers[bins]
        return points[select_next_indices(points, (upper - lower).T, wavenumbers, count)]

    def _evaluate_all_bins(self, function: BinFunction, raw_points: ArrayLike) -> np.ndarray:
        """Return the (..., N, F) values of `function`."""
        points = validate_array("points", raw_points, (None, 3))
        values = self._map_bins(partial(_evaluate_in_batches, function, points))
        return np.stack(values, axis=-1).astype(float)

    def _map_bins(self, function: Callable[[int], Result]) -> list[Result]:
        device = self.phase_samples[0].power.device
        return map_in_order(function, range(len(self.frequencies)), device)

    @cached_property
    def _standard_normals(self) -> np.ndarray:
        """(2, S) quasi-random normal variables. All points share them, so that maps are smooth."""
        sample_count = self.phase_samples[0].power.shape[-1]
        return norm.ppf(qmc.Halton(2, seed=0).random(sample_count)).T

    def _sample_powers(self, points: np.ndarray, bin_index: int) -> np.ndarray:
        """Return (N, S) posterior samples of the normalized |p|²."""
        if kriged_levels := self.kriged_levels[bin_index]:
            prediction = kriged_levels.predict_levels(points)
            deviations = prediction.std[:, None] * self._standard_normals[0]
            return np.exp(2 * (prediction.mean[:, None] + deviations))
        samples = self.phase_samples[bin_index]
        covariance = self._compute_cross_covariance(points, bin_index)
        precisions = 1 / (samples.eigenvalues + samples.noise_ratio)
        relative_variance = (1 - covariance**2 @ precisions).clamp_(min=0).add_(samples.noise_ratio)
        std = relative_variance.mul_(samples.power / 2).sqrt_()[:, None]  # of Re p and of Im p
        weights = (samples.projections * precisions[:, None]).flatten(1)
        mean = (covariance @ weights).unflatten(1, (2, -1))
        real, imag = mean.addcmul_(std, mean.new_tensor(self._standard_normals)).unbind(1)
        return (real * real).addcmul_(imag, imag).numpy(force=True)

    def _compute_cross_covariance(self, points: np.ndarray, bin_index: int) -> Tensor:
        """Return the (N, M) prior covariance of the points with the kernel's eigenvectors."""
        eigenvectors = self.phase_samples[bin_index].eigenvectors
        origin = self.survey.positions[0]  # nearby, to preserve precision in float32
        kernel = compute_kernel(
            eigenvectors.new_tensor(points - origin),
            eigenvectors.new_tensor(self.survey.positions - origin),
            eigenvectors.new_tensor(self.survey.wavenumbers[[bin_index]]),
        )
        return kernel[0] @ eigenvectors

    def _compute_explained_fraction(self, points: np.ndarray, bin_index: int) -> np.ndarray:
        if kriged_levels := self.kriged_levels[bin_index]:
            return kriged_levels.predict_levels(points).explained_fraction
        precisions = 1 / (self.phase_samples[bin_index].eigenvalues[:, 0] + EXPLAINED_NOISE_RATIO)
        covariance = self._compute_cross_covariance(points, bin_index)
        return (covariance**2 @ precisions).numpy(force=True)

    def _select_quantiles(
        self, powers: np.ndarray, probabilities: Sequence[float], bin_index: int
    ) -> np.ndarray:
        """Convert (N, S) power samples to (len(probabilities), N) magnitudes."""
        ranks = (np.array(probabilities) * powers.shape[1]).astype(int)
        return np.sqrt(np.sort(powers, axis=1)[:, ranks].T) * self.survey.rms_magnitude[bin_index]

    def _compute_nodal_fraction(
        self, powers: np.ndarray, points: np.ndarray, bin_index: int
    ) -> np.ndarray:
        """Return the (N,) fraction of the power samples that are nodal."""
        survey = self.survey
        is_nearby = cdist(points, survey.positions) < np.pi / survey.wavenumbers[bin_index]
        power_sums = is_nearby @ survey.normalized_magnitudes[:, bin_index] ** 2
        # The whole survey's normalized mean power is 1.
        local_power = (power_sums + GLOBAL_LEVEL_WEIGHT) / (is_nearby.sum(1) + GLOBAL_LEVEL_WEIGHT)
        return np.mean(powers < local_power[:, None] * 10 ** (-MIN_NODAL_DEPTH / 10), axis=1)


def _evaluate_in_batches(function: BinFunction, points: np.ndarray, bin_index: int) -> np.ndarray:
    batches = np.array_split(points, ceil(len(points) / POINT_BATCH_SIZE))
    return np.concatenate([function(batch, bin_index) for batch in batches], axis=-1)


def _compute_tail_probabilities(level: float) -> list[float]:
    validate_range("level", level, 0.01, 0.99)
    return [(1 - level) / 2, (1 + level) / 2]
