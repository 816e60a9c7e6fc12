"""Prediction of the pressure between a solver's nodes, by a fit of Helmholtz solutions.

The error of interpolating within elements can exceed the pressure differences that determine the
impedance. The fit uses the positions of the walls, but nothing about their materials.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import isqrt
from typing import NamedTuple, Self

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.linalg import lapack
from scipy.spatial.distance import cdist
from scipy.special import hankel1, lpmv, poch

from zetafield.cabin_models.mesh.subsampling import subsample_indices
from zetafield.virtual_array.ridge_regression import compute_rms, select_ridges

SOURCE_SPHERE_RADIUS = 3.0  # as a multiple of the radius of the nodes
EXTRA_DEGREES = 12  # of the spherical expansion, beyond kr
RECURRENCE_MARGIN = 8  # degrees above the expansion's, over which the recurrence converges
SCATTERED_FRACTION_CANDIDATES = (0.0, 1e-6, 1e-4, 1e-2, 1.0)
MAX_MISFIT_RATIO = 3.0  # over the best so far; beyond it, no larger fraction is tried
MAX_TUNING_BINS = 3
MAX_RIDGE_BINS = 8  # at which the ridge is selected; it is interpolated between them
BIN_BATCH_SIZE = 32
NO_SOURCES = np.empty((0, 3))


class Prediction(NamedTuple):
    """The result of a `WaveFit` at T targets and F wavenumbers.

    Attributes
    ----------
    pressure : (T, F) complex ndarray
        In Pa.
    misfit : (F,) ndarray
        The RMS leave-one-out residual of the nodes, in Pa.
    noise_gain : (T, F) ndarray
        The RMS error of `pressure` for independent errors of unit size at the nodes.
    """

    pressure: np.ndarray
    misfit: np.ndarray
    noise_gain: np.ndarray


@dataclass(frozen=True, eq=False)
class WaveFit:
    """A Gaussian process from N nodes to T targets: the field of random sources on a sphere.

    The sphere lies well outside the nodes. Convex trim scatters as if from its interior, so Q
    sources behind the walls add to the variance.

    Attributes
    ----------
    node_count : int
    radii : (N + T,) ndarray
        Distances of the nodes, then the targets, from the nodes' centroid, in m.
    harmonics : (degree_count², N + T) ndarray
        Real spherical harmonics of each point's direction, sorted by degree.
    source_distances : (Q, N + T) ndarray
        In m.
    scattered_fraction : float
        The variance from the sources behind the walls, relative to that from the sphere.
    """

    node_count: int
    radii: np.ndarray
    harmonics: np.ndarray
    source_distances: np.ndarray
    scattered_fraction: float = 0.0

    @classmethod
    def from_points(
        cls,
        nodes: np.ndarray,
        targets: np.ndarray,
        max_wavenumber: float,
        sources: np.ndarray = NO_SOURCES,
    ) -> Self:
        """Precompute the terms of the kernel that do not depend on frequency.

        Parameters
        ----------
        nodes : (N, 3) ndarray
            In m.
        targets : (T, 3) ndarray
            In m.
        max_wavenumber : float
            In rad/m. It sets the degree of the expansion.
        sources : (Q, 3) ndarray
            Positions behind the walls, in m.

        Returns
        -------
        WaveFit
            Without scattering; see `tune_scattering`.
        """
        points = np.concatenate([nodes, targets])
        offsets = points - nodes.mean(axis=0)
        radii = np.linalg.norm(offsets, axis=1).clip(min=1e-12)
        harmonics = _compute_harmonics(int(max_wavenumber * radii.max()) + EXTRA_DEGREES, offsets)
        return cls(len(nodes), radii, harmonics, cdist(sources, points))

    def tune_scattering(self, wavenumbers: np.ndarray, values: np.ndarray) -> Self:
        """Copy the fit with the `scattered_fraction` that minimizes the misfit.

        Parameters
        ----------
        wavenumbers : (F,) ndarray
            In rad/m.
        values : (N, F) complex ndarray
            The pressure at the nodes, in Pa.

        Returns
        -------
        WaveFit
        """
        bins = subsample_indices(len(wavenumbers), MAX_TUNING_BINS)
        best_fit, min_misfit = self, np.inf
        for fraction in SCATTERED_FRACTION_CANDIDATES:
            fit = replace(self, scattered_fraction=fraction)
            misfits = fit.compute_misfits(wavenumbers[bins], values[:, bins])
            misfit = misfits.prod() ** (1 / len(bins))
            if misfit < min_misfit:
                best_fit, min_misfit = fit, misfit
            elif misfit > MAX_MISFIT_RATIO * min_misfit:
                break
        return best_fit

    def compute_misfits(self, wavenumbers: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Compute the RMS leave-one-out residual of the nodes, at each bin's best ridge.

        Parameters
        ----------
        wavenumbers : (F,) ndarray
            In rad/m.
        values : (N, F) complex ndarray
            The pressure at the nodes, in Pa.

        Returns
        -------
        (F,) ndarray
            In Pa.
        """
        return self._select_ridges(wavenumbers, values)[1]

    def predict_pressure(self, wavenumbers: np.ndarray, values: np.ndarray) -> Prediction:
        """Predict the pressure at the targets.

        Parameters
        ----------
        wavenumbers : (F,) ndarray
            In rad/m, ascending.
        values : (N, F) complex ndarray
            The pressure at the nodes, in Pa.

        Returns
        -------
        Prediction
        """
        bins = subsample_indices(len(wavenumbers), MAX_RIDGE_BINS)
        ridges, _ = self._select_ridges(wavenumbers[bins], values[:, bins])
        gains, residual_fractions = [], []
        for (node_waves, target_waves), ridge in zip(
            self._iterate_waves(wavenumbers[bins]), ridges, strict=True
        ):
            inverse, noise_variance = _solve_kernel(node_waves, ridge, np.eye(self.node_count))
            gains.append(np.linalg.norm(target_waves.T @ node_waves @ inverse, axis=1))
            residual_fractions.append(noise_variance * inverse.diagonal())

        # A solve at a given ridge costs a tenth of the ridge's selection.
        interpolation = build_interpolation_matrix(wavenumbers[bins], wavenumbers, degree=1)
        ridges = np.exp(interpolation @ np.log(ridges))
        parts = np.stack([values.real.T, values.imag.T], axis=-1)
        pressure, residuals = [], []
        for index, (node_waves, target_waves) in enumerate(self._iterate_waves(wavenumbers)):
            coefficients, noise_variance = _solve_kernel(node_waves, ridges[index], parts[index])
            pressure.append(target_waves.T @ (node_waves @ coefficients))
            residuals.append(noise_variance * coefficients)
        # A node's residual is a fraction of its leave-one-out residual, which varies slowly.
        fractions = np.exp(interpolation @ np.log(residual_fractions))
        misfit = compute_rms((np.array(residuals) @ [1, 1j] / fractions).T)
        return Prediction((np.array(pressure) @ [1, 1j]).T, misfit, (interpolation @ gains).T)

    def compute_weights(self, wavenumbers: np.ndarray, ridges: np.ndarray) -> np.ndarray:
        """Compute the linear map from the nodes' values to the targets' at each wavenumber.

        Parameters
        ----------
        wavenumbers : (F,) ndarray
            In rad/m.
        ridges : (F,) ndarray
            Relative to the kernel's trace.

        Returns
        -------
        (F, T, N) ndarray
        """
        waves = self._iterate_waves(wavenumbers)
        return np.array(
            [
                _solve_kernel(node_waves, ridge, node_waves.T @ target_waves)[0].T
                for (node_waves, target_waves), ridge in zip(waves, ridges, strict=True)
            ]
        )

    def _select_ridges(
        self, wavenumbers: np.ndarray, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each bin's best ridge and the misfit there."""
        ridges, misfits = np.empty((2, len(wavenumbers)))
        for index, (node_waves, _) in enumerate(self._iterate_waves(wavenumbers)):
            (ridges[index],), _, (misfits[index],) = select_ridges(
                node_waves.T @ node_waves, values[:, [index]]
            )
        return ridges, misfits

    def _iterate_waves(self, wavenumbers: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield J waves of unit prior variance at the nodes, (J, N), and at the targets, (J, T)."""
        for start in range(0, len(wavenumbers), BIN_BATCH_SIZE):
            batch = wavenumbers[start : start + BIN_BATCH_SIZE, None]
            degree_count = int(batch.max() * self.radii.max()) + EXTRA_DEGREES + 1
            degrees = np.arange(min(degree_count, isqrt(len(self.harmonics))))
            # |h_n| on the sphere, up to a factor that is common to all degrees.
            strengths = abs(hankel1(degrees + 0.5, batch * SOURCE_SPHERE_RADIUS * self.radii.max()))
            radial_terms = _compute_spherical_bessels(len(degrees), batch * self.radii)
            radial_terms = np.moveaxis(radial_terms, 0, 1) * strengths[..., None]
            for wavenumber, bin_terms in zip(batch, radial_terms, strict=True):
                waves = np.repeat(bin_terms, 2 * degrees + 1, axis=0)
                waves *= self.harmonics[: len(waves)]
                if self.scattered_fraction and self.source_distances.size:
                    waves = np.vstack([waves, self._build_source_waves(wavenumber, waves)])
                yield waves[:, : self.node_count], waves[:, self.node_count :]

    def _build_source_waves(self, wavenumber: np.ndarray, sphere_waves: np.ndarray) -> np.ndarray:
        waves = np.cos(wavenumber * self.source_distances) / self.source_distances
        nodes = np.s_[:, : self.node_count]
        scale = np.linalg.norm(sphere_waves[nodes]) / np.linalg.norm(waves[nodes])
        return np.sqrt(self.scattered_fraction) * scale * waves


def build_interpolation_matrix(knots: np.ndarray, points: np.ndarray, degree: int) -> np.ndarray:
    """Build the matrix that interpolates from ascending knots by a spline.

    Parameters
    ----------
    knots : (K,) ndarray
    points : (P,) ndarray
    degree : int
        Of the spline. It is lowered to K − 1 if there are too few knots.

    Returns
    -------
    (P, K) ndarray
    """
    return make_interp_spline(knots, np.eye(len(knots)), min(degree, len(knots) - 1))(points)


def _solve_kernel(
    node_waves: np.ndarray, ridge: float, values: np.ndarray
) -> tuple[np.ndarray, float]:
    """Solve (kernel + σ² I) x = `values` for σ² = `ridge` × trace. Return x, (N, C), and σ²."""
    kernel = node_waves.T @ node_waves
    noise_variance = ridge * kernel.trace()
    kernel.flat[:: len(kernel) + 1] += noise_variance
    # SciPy's wrappers around this routine take as long as the routine itself.
    _, solution, status = lapack.dposv(kernel.T, values, lower=True, overwrite_a=True)
    if status:
        raise np.linalg.LinAlgError(f"The kernel is not positive definite at the ridge {ridge:g}.")
    return solution, noise_variance


def _compute_harmonics(max_degree: int, offsets: np.ndarray) -> np.ndarray:
    """Compute the ((max_degree + 1)², P) real harmonics of unit RMS, for (P, 3) directions."""
    x, y, z = offsets.T
    degrees = np.repeat(np.arange(max_degree + 1), 2 * np.arange(max_degree + 1) + 1)
    orders = np.arange(len(degrees)) - degrees * (degrees + 1)
    n, m = degrees[orders >= 0, None], orders[orders >= 0, None]
    polar_terms = lpmv(m, n, np.cos(np.arctan2(np.hypot(x, y), z)))
    polar_terms *= np.sqrt((2 * n + 1) / poch(n - m + 1, 2 * m))
    polar_terms = polar_terms[degrees * (degrees + 1) // 2 + abs(orders)]
    # Hartley's cos + sin pairs the orders ±m into two real functions.
    phases = np.outer(np.arange(-max_degree, max_degree + 1), np.arctan2(y, x))
    return polar_terms * (np.cos(phases) + np.sin(phases))[orders + max_degree]


def _compute_spherical_bessels(degree_count: int, x: np.ndarray) -> np.ndarray:
    """Compute j_n(x), (degree_count, *x.shape), in one recurrence; SciPy runs one per value."""
    start_degree = max(degree_count, int(x.max()) + EXTRA_DEGREES) + RECURRENCE_MARGIN
    # Miller's downward recurrence runs on j_n(x) (2n + 1)!! / xⁿ, which does not underflow.
    scaled_values = np.ones((start_degree + 2, *x.shape))
    squares = x**2
    for n in range(start_degree, 0, -1):
        factor = squares / ((2 * n + 1) * (2 * n + 3))
        scaled_values[n - 1] = scaled_values[n] - factor * scaled_values[n + 1]
    values = scaled_values[: degree_count + 1]
    scale = np.ones_like(x)
    for n in range(1, degree_count + 1):
        scale *= x / (2 * n + 1)
        values[n] *= scale
    # The recurrence leaves a common factor, which this combination of j₀ and j₁ equals.
    return values[:-1] / (values[0] * (x * np.sin(x) + np.cos(x)) - values[1] * x * np.cos(x))
