"""The sound field under which microphones are calibrated: a direct wave and diffuse echoes.

The direct wave comes from one point source, with any amplitude in each bin. The echoes are a
Gaussian process of plane waves from all directions. Over a rigid plate, both have mirror images.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.ndimage import uniform_filter1d

# Candidates for the variances, relative to the mean power of the pressure.
ECHO_VARIANCES = np.logspace(-6, 0, 7)
NOISE_VARIANCES = np.logspace(-8, 0, 17)
POOLED_BIN_COUNT = 15
# Echoes recur from bin to bin and are not quite diffuse. A wide prior keeps that from a bias.
ECHO_INFLATION = 10.0
TAKE_DISPLACEMENT_STD = 3e-4  # m; what a displacement or a drift of the air does to one take
SOURCE_STEP = 1e-5  # of finite differences
INITIAL_CURVATURE = 1.0  # 1/m
MIRROR = np.array([1, 1, -1])


@dataclass(frozen=True, eq=False)
class FieldFit:
    """The regression of M pressures in each of F bins.

    Attributes
    ----------
    precision : (F, M, M) complex ndarray
        The inverse covariance of the pressures, with the direct wave projected out.
    pressure : (F, M) complex ndarray
        The fitted field.
    gradient : (F, M, 3) complex ndarray
        In 1/m.
    source_derivatives : (F, M, 3) complex ndarray
        Of the direct wave, by the source's parameters.
    noise_variance : (F,) ndarray
    """

    precision: np.ndarray
    pressure: np.ndarray
    gradient: np.ndarray
    source_derivatives: np.ndarray
    noise_variance: np.ndarray


@dataclass(frozen=True, eq=False)
class FieldModel:
    """The field over the surface z = 0.

    A source is given by two angles from the normal, in rad, and its reciprocal distance in 1/m.

    Attributes
    ----------
    wavenumbers : (F,) ndarray
        In rad/m.
    take_indices : (M,) int ndarray
    is_rigid : bool
    """

    wavenumbers: np.ndarray
    take_indices: np.ndarray
    is_rigid: bool

    def find_source(self, positions: np.ndarray, pressure: np.ndarray) -> np.ndarray:
        """Return the (3,) source on a grid that explains most of the (F, M) `pressure`."""

        def compute_explained_power(source: np.ndarray) -> float:
            wave = self._compute_direct_wave(positions, source)
            return np.sum(abs(np.vecdot(wave, pressure)) ** 2 / np.vecdot(wave, wave).real)

        angles = np.linspace(-1.5, 1.5, 13)
        sources = np.array([[*pair, INITIAL_CURVATURE] for pair in product(angles, angles)])
        return max(sources[np.hypot(*sources.T[:2]) <= 1.5], key=compute_explained_power)

    def fit_field(
        self, positions: np.ndarray, pressure: np.ndarray, source: np.ndarray
    ) -> FieldFit:
        """Select the variances by their likelihood, and regress the pressure.

        Parameters
        ----------
        positions : (M, 3) ndarray
            In m, about the centre of the array's footprint.
        pressure : (F, M) complex ndarray
            With unit mean power in each bin.
        source : (3,) ndarray

        Returns
        -------
        FieldFit
        """
        images = [positions, positions * MIRROR] if self.is_rigid else [positions]
        offsets = np.array([positions[:, None] - image for image in images])
        distances = np.linalg.norm(offsets, axis=-1).clip(min=1e-9)
        phases = self.wavenumbers[:, None, None, None] * distances
        correlations = np.sin(phases) / phases
        kernel, wave = correlations.mean(axis=1), self._compute_direct_wave(positions, source)
        echo_variance, noise_variance = _select_variances(kernel, wave, pressure)
        echo_variance *= ECHO_INFLATION

        covariance = echo_variance[:, None, None] * kernel
        covariance += noise_variance[:, None, None] * np.eye(len(positions))
        if self.take_indices.any():
            take_variance = (self.wavenumbers * TAKE_DISPLACEMENT_STD)[:, None, None] ** 2
            covariance += take_variance * kernel * (self.take_indices[:, None] == self.take_indices)
        inverse = np.linalg.inv(covariance)
        whitened_wave = np.einsum("fij,fj->fi", inverse, wave)
        estimator = whitened_wave.conj() / np.vecdot(wave, whitened_wave).real[:, None]
        amplitudes = np.sum(estimator * pressure, axis=1)[:, None, None]
        precision = inverse - whitened_wave[:, :, None] * estimator[:, None]
        weights = np.einsum("fij,fj->fi", precision, pressure)

        radial_derivatives = (np.cos(phases) - correlations) / distances**2 * (distances > 1e-6)
        echo_weights = weights * echo_variance[:, None] / len(images)
        gradient = np.einsum(
            "fnij,fj,nijd->fid", radial_derivatives, echo_weights, offsets, optimize=True
        )
        steps = SOURCE_STEP * np.eye(3)
        moved_waves = [self._compute_direct_wave(positions + step, source) for step in steps]
        source_waves = [self._compute_direct_wave(positions, source + step) for step in steps]
        return FieldFit(
            precision,
            pressure - noise_variance[:, None] * weights,
            gradient + amplitudes * (np.dstack(moved_waves) - wave[..., None]) / SOURCE_STEP,
            amplitudes * (np.dstack(source_waves) - wave[..., None]) / SOURCE_STEP,
            noise_variance,
        )

    def _compute_direct_wave(self, positions: np.ndarray, source: np.ndarray) -> np.ndarray:
        angle, curvature = np.hypot(*source[:2]), source[2]
        direction = np.array([*source[:2] * np.sinc(angle / np.pi), np.cos(angle)])
        points = np.array([positions, positions * MIRROR] if self.is_rigid else [positions])
        ratios = np.linalg.norm(direction - curvature * points, axis=-1)
        # This form of (ratio − 1) / curvature also holds for a plane wave.
        paths = (curvature * np.sum(points**2, axis=-1) - 2 * points @ direction) / (ratios + 1)
        return np.mean(np.exp(-1j * self.wavenumbers[:, None, None] * paths) / ratios, axis=1)


def _select_variances(
    kernel: np.ndarray, wave: np.ndarray, pressure: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (F,) variances of the echoes and of the noise, by restricted likelihood."""
    eigenvalues, eigenvectors = np.linalg.eigh(kernel)
    echo, noise = (grid.ravel() for grid in np.meshgrid(ECHO_VARIANCES, NOISE_VARIANCES))
    inverses = 1 / (eigenvalues.clip(min=0)[:, None] * echo[:, None] + noise[:, None])
    wave, pressure = (np.einsum("fi,fij->fj", values, eigenvectors) for values in (wave, pressure))
    products = np.dstack([abs(pressure) ** 2, abs(wave) ** 2, wave.conj() * pressure])
    power, wave_power, overlap = np.moveaxis(inverses @ products, -1, 0)
    costs = (power - abs(overlap) ** 2 / wave_power + np.log(wave_power)).real
    costs -= np.log(inverses).sum(axis=-1)
    # Neighbouring bins share their variances, as each has few degrees of freedom to show them.
    best = uniform_filter1d(costs, POOLED_BIN_COUNT, axis=0).argmin(axis=1)
    return echo[best], noise[best]
