"""The level at the ears: how it depends on each surface, and its interval.

An error of a surface's β = 1/ζ is modelled as circular Gaussian, independent of other surfaces, and
correlated between bins by exp(−distance in octaves / `CORRELATION_LENGTH`). It is propagated to the
pressure to first order. The level of a third octave is the energy mean of its bins.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from zetafield.cabin_models.air import REFERENCE_AMPLITUDE
from zetafield.cabin_models.fem import PressureGradients
from zetafield.cabin_models.spectrum import format_bins
from zetafield.guidance.bands import compute_band_rms, group_third_octaves

CORRELATION_LENGTH = 2.0  # octaves
COVERAGE_FACTOR = 1.96  # standard deviations, for 95 %
DECIBELS_PER_NEPER = 20 / np.log(10)


@dataclass(frozen=True, eq=False, kw_only=True)
class SurfaceSensitivity:
    """The influence of one surface on the levels of B third octaves, as the RMS over the ears.

    Attributes
    ----------
    rank : int
        1 for the surface with the maximum `mean_sensitivity`.
    sensitivity : (B,) ndarray
        The standard deviation of the level per RMS error of 1/ζ, in dB.
    required_accuracy : (B,) ndarray
        The RMS error of 1/ζ at which the surface uses an equal part of the tolerance.
    level_std : (B,) ndarray or None
        The standard deviation that the inferred uncertainty causes, in dB. None if the surface was
        not inferred.
    """

    rank: int
    sensitivity: np.ndarray
    required_accuracy: np.ndarray
    level_std: np.ndarray | None

    def __repr__(self) -> str:
        return f"<SurfaceSensitivity: rank {self.rank}, {self.mean_sensitivity:.3g} dB>"

    @property
    def mean_sensitivity(self) -> float:
        """The RMS of `sensitivity` over the bands, in dB."""
        return float(_compute_rms(self.sensitivity))


@dataclass(frozen=True, eq=False, kw_only=True)
class EarSensitivity:
    """The levels at E ears in F bins and B third octaves, and the surfaces that determine them.

    Attributes
    ----------
    response : PressureGradients
        The complex pressure, and its derivative by each surface's admittance.
    tolerance : float
        The half-width of the 95 % interval that each `required_accuracy` aims for, in dB.
    surfaces : dict of str to SurfaceSensitivity
        In the order of their ranks.
    admittance_stds : dict of str to (F,) ndarray
        The expected RMS error of 1/ζ of each inferred surface.
    """

    response: PressureGradients
    tolerance: float
    surfaces: dict[str, SurfaceSensitivity]
    admittance_stds: dict[str, np.ndarray]

    def __repr__(self) -> str:
        return (
            f"<EarSensitivity: {len(self.positions)} ears, {len(self.surfaces)} surfaces, "
            f"{format_bins(self.frequencies)}>"
        )

    @classmethod
    def from_gradients(
        cls,
        response: PressureGradients,
        admittance_stds: Mapping[str, np.ndarray],
        tolerance: float,
    ) -> Self:
        """Rank the surfaces, and propagate their uncertainties.

        Parameters
        ----------
        response, admittance_stds, tolerance
            See the attributes. `admittance_stds` may be empty.

        Returns
        -------
        EarSensitivity
        """
        sensitivities = {
            name: _compute_rms(_propagate_to_bands(response, name, 1.0))
            for name in response.gradients
        }
        names = sorted(sensitivities, key=lambda name: -_compute_rms(sensitivities[name]))
        allowed_std = tolerance / COVERAGE_FACTOR / np.sqrt(len(names))
        surfaces = {}
        for rank, name in enumerate(names, 1):
            level_std = None
            if name in admittance_stds:
                level_std = _compute_rms(_propagate_to_bands(response, name, admittance_stds[name]))
            surfaces[name] = SurfaceSensitivity(
                rank=rank,
                sensitivity=sensitivities[name],
                required_accuracy=allowed_std / sensitivities[name],
                level_std=level_std,
            )
        return cls(
            response=response,
            tolerance=tolerance,
            surfaces=surfaces,
            admittance_stds=dict(admittance_stds),
        )

    @property
    def positions(self) -> np.ndarray:
        """The (E, 3) ears, in m."""
        return self.response.points

    @property
    def frequencies(self) -> np.ndarray:
        """The (F,) bins, in Hz."""
        return self.response.frequencies

    @property
    def bands(self) -> list[float]:
        """The B nominal centres of the third octaves, in Hz."""
        return list(group_third_octaves(self.frequencies))

    @property
    def has_interval(self) -> bool:
        """Whether any surface has an uncertainty. Otherwise the intervals have no width."""
        return bool(self.admittance_stds)

    @property
    def levels(self) -> np.ndarray:
        """The (E, F) levels, in dB re 20 µPa."""
        return _convert_to_levels(abs(self.response.pressure))

    @property
    def level_interval(self) -> np.ndarray:
        """The (2, E, F) 95 % bounds of `levels`, in dB. At a null, the lower bound is −inf."""
        variance = np.zeros(self.response.pressure.shape)
        for name, std in self.admittance_stds.items():
            variance += abs(self.response.gradients[name] * std) ** 2 / 2
        half_widths = np.multiply.outer([-COVERAGE_FACTOR, COVERAGE_FACTOR], np.sqrt(variance))
        return _convert_to_levels((abs(self.response.pressure) + half_widths).clip(min=0))

    @property
    def band_levels(self) -> np.ndarray:
        """The (E, B) levels, in dB re 20 µPa."""
        return _convert_to_levels(compute_band_rms(abs(self.response.pressure), self.frequencies))

    @property
    def band_level_std(self) -> np.ndarray:
        """The (E, B) standard deviations of `band_levels`, in dB."""
        variance = np.zeros((len(self.positions), len(self.bands)))
        for name, std in self.admittance_stds.items():
            variance += _propagate_to_bands(self.response, name, std) ** 2
        return np.sqrt(variance)

    @property
    def band_level_interval(self) -> np.ndarray:
        """The (2, E, B) 95 % bounds of `band_levels`, in dB."""
        factors = [-COVERAGE_FACTOR, COVERAGE_FACTOR]
        return self.band_levels + np.multiply.outer(factors, self.band_level_std)


def _propagate_to_bands(
    response: PressureGradients, name: str, admittance_std: np.ndarray | float
) -> np.ndarray:
    """Compute the (E, B) standard deviations of the levels that one surface causes, in dB."""
    weights = response.pressure.conj() * response.gradients[name] * admittance_std
    stds = []
    for bins in group_third_octaves(response.frequencies).values():
        octaves = np.log2(response.frequencies[bins])
        correlation = np.exp(-abs(octaves[:, None] - octaves) / CORRELATION_LENGTH)
        # Only the real part of a circular error changes the energy, so the variance is halved.
        variance = np.vecdot(weights[:, bins], weights[:, bins] @ correlation).real / 2
        stds.append(np.sqrt(variance) / np.sum(abs(response.pressure[:, bins]) ** 2, axis=1))
    return DECIBELS_PER_NEPER * np.stack(stds, axis=1)


def _compute_rms(values: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(values**2, axis=0))


def _convert_to_levels(amplitudes: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return 20 * np.log10(amplitudes / REFERENCE_AMPLITUDE)
