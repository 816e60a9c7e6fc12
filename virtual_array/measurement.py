"""The pressures that an array measures over one patch of a surface."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from zetafield.cabin_models.air import STANDARD_AIR, Air
from zetafield.cabin_models.materials.families import MaterialPrior
from zetafield.cabin_models.spectrum import format_bins
from zetafield.cabin_models.validation import (
    InputError,
    validate_array,
    validate_frequencies,
    validate_range,
)
from zetafield.virtual_array.setup import HAND_PLACED, SetupTolerances

MAX_MICROPHONES = 512
MAX_BINS = 20_000
MAX_ARRAY_SPAN = 2.0  # m
MAX_ARRAY_HEIGHT = 0.5  # m, from the surface to the nearest microphone
MIN_SEPARATION = 1e-5  # m
MIN_TUBE_SPACING = 1e-3  # m


@dataclass(frozen=True, eq=False)
class Measurement:
    """Complex pressure near one patch, for a time factor exp(+jωt).

    Attributes
    ----------
    frequencies : (F,) ndarray
        In Hz, strictly increasing, at any spacing.
    positions : (M, 3) ndarray
        Microphone positions in m, in any layout.
    pressure : (M, F) complex ndarray
        In Pa.
    surface_points, surface_normals : (B, 3) ndarray, optional
        The patch in m, and its normals into the air. With both omitted, the surface is the plane
        z = 0.
    air : Air
    noise_std : (M, F) ndarray, optional
        A lower bound on the RMS error of each pressure, in Pa.
    channels : (M,) int ndarray, optional
        Equal for positions that the same microphone measured. Its n-th row belongs to take n.
    tolerances : SetupTolerances
        By default those of an array that was placed by hand.
    material_prior : MaterialPrior, optional
        What is known of the trim.
    tube_diameter : float, optional
        In m, if the microphones are in an impedance tube.
    solver_std : (F,) ndarray, optional
        For simulated pressures, the RMS error of 1/ζ due to the solver's mesh. It is added in
        quadrature to the uncertainty that the engine finds.
    """

    frequencies: np.ndarray
    positions: np.ndarray
    pressure: np.ndarray
    surface_points: np.ndarray | None = None
    surface_normals: np.ndarray | None = None
    air: Air = STANDARD_AIR
    noise_std: np.ndarray | None = None
    channels: np.ndarray | None = None
    tolerances: SetupTolerances = HAND_PLACED
    material_prior: MaterialPrior | None = None
    tube_diameter: float | None = None
    solver_std: np.ndarray | None = None

    def __post_init__(self) -> None:
        frequencies = validate_frequencies(self.frequencies)
        positions = _validate_positions(self.positions)
        if len(frequencies) > MAX_BINS:
            raise InputError(
                f"frequencies has {len(frequencies)} bins; expected at most {MAX_BINS}. Narrow the "
                "band or subsample the bins."
            )
        shape = (len(positions), len(frequencies))
        validated = {
            "frequencies": frequencies,
            "positions": positions,
            "pressure": _validate_pressure(self.pressure, frequencies, shape),
        }
        if (self.surface_points is None) != (self.surface_normals is None):
            raise InputError("Give both surface_points and surface_normals, or neither.")
        if self.surface_points is not None and self.surface_normals is not None:
            points = validate_array("surface_points", self.surface_points, (None, 3))
            validated["surface_points"] = points
            validated["surface_normals"] = _validate_normals(self.surface_normals, points.shape)
        if self.noise_std is not None:
            validated["noise_std"] = _validate_std("noise_std", self.noise_std, shape)
        if self.solver_std is not None:
            validated["solver_std"] = _validate_std("solver_std", self.solver_std, shape[1:])
        if self.channels is not None:
            validated["channels"] = validate_array("channels", self.channels, shape[:1], int)
        for name, value in validated.items():
            object.__setattr__(self, name, value)
        _validate_heights(self.heights)
        if self.tube_diameter is not None:
            _validate_tube(self.tube_diameter, self.heights)

    def __repr__(self) -> str:
        return f"<Measurement: {len(self.positions)} microphones, {format_bins(self.frequencies)}>"

    @property
    def surface(self) -> tuple[np.ndarray, np.ndarray]:
        """(B, 3) surface points and normals. The default plane is one point below the array."""
        if self.surface_points is None or self.surface_normals is None:
            return self.positions.mean(0, keepdims=True) * [1, 1, 0], np.array([[0.0, 0.0, 1.0]])
        return self.surface_points, self.surface_normals

    @property
    def heights(self) -> np.ndarray:
        """(M,) signed distance of each microphone from the surface, in m."""
        points, normals = self.surface
        _, nearest_indices = KDTree(points).query(self.positions)
        return np.sum((self.positions - points[nearest_indices]) * normals[nearest_indices], axis=1)

    def select_bins(self, bins: slice | np.ndarray) -> Self:
        """Copy the measurement with only the bins that the slice or indices `bins` select."""
        return replace(
            self,
            frequencies=self.frequencies[bins],
            pressure=self.pressure[:, bins],
            noise_std=None if self.noise_std is None else self.noise_std[:, bins],
            solver_std=None if self.solver_std is None else self.solver_std[bins],
        )

    def with_noise(self, snr: float, *, seed: int | np.random.Generator = 0) -> Self:
        """Copy the measurement, adding complex Gaussian noise at a signal-to-noise ratio.

        Parameters
        ----------
        snr : float
            In dB, relative to each bin's RMS pressure over the microphones.
        seed : int or numpy.random.Generator

        Returns
        -------
        Measurement
        """
        std = np.sqrt(np.mean(abs(self.pressure) ** 2, axis=0)) * 10 ** (-snr / 20)
        return self.with_noise_floor(std, seed=seed)

    def with_noise_floor(self, std: np.ndarray, *, seed: int | np.random.Generator = 0) -> Self:
        """Copy the measurement, adding complex Gaussian noise of an absolute level.

        Parameters
        ----------
        std : (F,) ndarray
            RMS magnitude of the noise, in Pa. It is added in quadrature to `noise_std`, if set.
        seed : int or numpy.random.Generator

        Returns
        -------
        Measurement
        """
        noise = np.random.default_rng(seed).normal(size=(*self.pressure.shape, 2)) @ [1, 1j]
        noise_std = None if self.noise_std is None else np.hypot(self.noise_std, std)
        return replace(self, pressure=self.pressure + std * noise / np.sqrt(2), noise_std=noise_std)


def _validate_positions(values: np.ndarray) -> np.ndarray:
    positions = validate_array("positions", values, (None, 3))
    if not 2 <= len(positions) <= MAX_MICROPHONES:
        raise InputError(
            f"positions has {len(positions)} rows. Give 2 to {MAX_MICROPHONES} for one patch."
        )
    span = np.ptp(positions, axis=0).max()
    if span > MAX_ARRAY_SPAN:
        raise InputError(
            f"positions span {span:g} m; expected at most {MAX_ARRAY_SPAN:g} m for one patch. Give "
            "positions in metres."
        )
    if duplicates := KDTree(positions).query_pairs(MIN_SEPARATION):
        first_index, second_index = min(duplicates)
        raise InputError(
            f"Microphones {first_index} and {second_index} are both at "
            f"{positions[first_index].tolist()} m. Average repeats into one row."
        )
    return positions


def _validate_pressure(
    values: np.ndarray, frequencies: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    pressure = validate_array("pressure", values, shape, complex)
    is_zero = ~pressure.any(axis=0)
    if is_zero.any():
        raise InputError(
            f"pressure is zero everywhere at {frequencies[is_zero][0]:g} Hz. Remove that bin."
        )
    if not pressure.imag.any():
        raise InputError("pressure has no imaginary part. Give complex spectra, with their phase.")
    if (pressure == pressure[0]).all():
        raise InputError(
            "pressure is the same at every microphone. Give each microphone's spectrum in its row."
        )
    return pressure


def _validate_normals(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Check the normals, and scale them to unit length."""
    normals = validate_array("surface_normals", values, shape)
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    if not lengths.all():
        raise InputError(
            f"surface_normals[{lengths.argmin()}] is zero. Give a direction into the air."
        )
    return normals / lengths


def _validate_std(name: str, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    std = validate_array(name, values, shape)
    if std.min() < 0:
        raise InputError(f"{name} holds {std.min():g}. Give non-negative standard deviations.")
    return std


def _validate_heights(heights: np.ndarray) -> None:
    """Check that the microphones are in the air and near the surface."""
    is_behind_surface = heights < -MIN_SEPARATION
    if is_behind_surface.all():
        raise InputError(
            "Every microphone lies behind the surface, so the normal is likely flipped. "
            "Give surface_normals that point into the air."
        )
    if is_behind_surface.any():
        raise InputError(
            f"Microphone {heights.argmin()} lies {-1000 * heights.min():.3g} mm behind the "
            "surface. Check positions, and that every surface normal points into the air."
        )
    if heights.min() > MAX_ARRAY_HEIGHT:
        raise InputError(
            f"The nearest microphone is {heights.min():.3g} m from the surface; expected at most "
            f"{MAX_ARRAY_HEIGHT:g} m. Give positions and surface_points in metres, in the same "
            "coordinates."
        )


def _validate_tube(diameter: float, heights: np.ndarray) -> None:
    validate_range("tube_diameter", diameter, 0.005, 0.6, "m")
    if np.ptp(heights) < MIN_TUBE_SPACING:
        raise InputError(
            f"The microphones' distances from the sample span {1000 * np.ptp(heights):.3g} mm; "
            f"expected at least {1000 * MIN_TUBE_SPACING:g} mm in a tube. Give each distance as z."
        )
