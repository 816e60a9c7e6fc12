"""Simulated measurements of surfaces with a known impedance, for tests and benchmarks."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import (
    eval_legendre,
    h2vp,
    hankel2,
    jnp_zeros,
    jv,
    jvp,
    spherical_jn,
    spherical_yn,
)

from zetafield.cabin_models.air import STANDARD_AIR
from zetafield.cabin_models.field import PressureField
from zetafield.cabin_models.materials import Material
from zetafield.virtual_array.geometry import TwoLayerArray, build_square_grid
from zetafield.virtual_array.measurement import Measurement
from zetafield.virtual_array.setup import SetupTolerances

ARRAY = TwoLayerArray()
EXACT = SetupTolerances.exact()
FOOTPRINT = build_square_grid(9, 0.09)  # m
WAVE_COUNT = 12
CELL_SIZE = 0.01  # m, of the sample with two materials


def measure_over_plane(field: PressureField, array: TwoLayerArray = ARRAY) -> Measurement:
    """Sample a field above the plane z = 0, without noise.

    Parameters
    ----------
    field : PressureField
    array : TwoLayerArray

    Returns
    -------
    Measurement
    """
    return Measurement(
        field.frequencies, array.positions, field.pressure(array.positions), tolerances=EXACT
    )


def add_mismatch(
    measurement: Measurement,
    gain_std_db: float,
    phase_std_deg: float,
    *,
    sequential_layers: bool,
    seed: int = 0,
) -> Measurement:
    """Apply a random gain error and phase error to each microphone.

    Parameters
    ----------
    measurement : Measurement
    gain_std_db, phase_std_deg : float
        The standard deviations of the errors.
    sequential_layers : bool
        Whether one grid recorded both layers, which then have the same errors.
    seed : int

    Returns
    -------
    Measurement
    """
    position_count = len(measurement.positions)
    microphone_count = position_count // 2 if sequential_layers else position_count
    channels = np.arange(position_count) % microphone_count
    levels, phases = np.random.default_rng(seed).normal(size=(2, position_count))[:, channels, None]
    gains = 10 ** (gain_std_db * levels / 20) * np.exp(1j * np.radians(phase_std_deg) * phases)
    return replace(measurement, pressure=measurement.pressure * gains, channels=channels)


def measure_with_position_errors(
    field: PressureField, position_std: float, array: TwoLayerArray = ARRAY, seed: int = 0
) -> Measurement:
    """Sample a field at randomly displaced positions, and report the nominal ones.

    Parameters
    ----------
    field : PressureField
    position_std : float
        The standard deviation of the displacement along each axis, in m.
    array : TwoLayerArray
    seed : int

    Returns
    -------
    Measurement
    """
    shifts = np.random.default_rng(seed).normal(0, position_std, array.positions.shape)
    return Measurement(
        field.frequencies,
        array.positions,
        field.pressure(array.positions + shifts),
        tolerances=EXACT,
    )


def measure_over_curve(
    shape: str,
    radius: float,
    frequencies: np.ndarray,
    material: Material,
    array: TwoLayerArray = ARRAY,
    seed: int = 0,
) -> Measurement:
    """Sample a random exact field above a curved surface that is tangent to z = 0 at the origin.

    Parameters
    ----------
    shape : {"sphere", "cylinder", "duct"}
        The air is outside a sphere or a cylinder, or inside a duct. The axis is parallel to y.
    radius : float
        In m.
    frequencies : (n_freq,) ndarray
        In Hz.
    material : Material
    array : TwoLayerArray
    seed : int

    Returns
    -------
    Measurement
    """
    rng = np.random.default_rng(seed)
    curvature_sign = -1 if shape == "duct" else 1
    curved_axes = np.array([1, 1, 1] if shape == "sphere" else [1, 0, 1])
    centre = np.array([0, 0, -curvature_sign * radius])
    heights = np.sqrt(radius**2 - np.sum((FOOTPRINT * curved_axes[:2]) ** 2, axis=1)) - radius
    surface_points = np.column_stack([FOOTPRINT, curvature_sign * heights])
    normals = curvature_sign * (surface_points - centre) * curved_axes

    solvers = {"sphere": _solve_sphere, "cylinder": _solve_cylinder, "duct": _solve_duct}
    betas = 1 / material.zeta(frequencies)
    pressure = [
        solvers[shape](k * (array.positions - centre), k * radius, beta, rng)
        for k, beta in zip(STANDARD_AIR.compute_wavenumber(frequencies), betas, strict=True)
    ]
    return Measurement(
        frequencies,
        array.positions,
        np.transpose(pressure),
        surface_points,
        normals,
        tolerances=EXACT,
    )


def measure_over_two_materials(
    frequencies: np.ndarray,
    left: Material,
    right: Material,
    seam: float = 0.0,
    array: TwoLayerArray = ARRAY,
    seed: int = 0,
) -> Measurement:
    """Sample random plane waves above a 0.3 m square of two materials in a rigid baffle.

    Rayleigh's integral is solved with a constant pressure on each cell of `CELL_SIZE`.

    Parameters
    ----------
    frequencies : (n_freq,) ndarray
        In Hz.
    left, right : Material
        The materials at x < `seam` and at x >= `seam`.
    seam : float
        In m.
    array : TwoLayerArray
    seed : int

    Returns
    -------
    Measurement
    """
    rng = np.random.default_rng(seed)
    cell_centres = np.pad(build_square_grid(30, 29 * CELL_SIZE), ((0, 0), (0, 1)))
    cell_count = len(cell_centres)
    points = np.concatenate([cell_centres, array.positions])
    distances = cdist(points, cell_centres)
    np.fill_diagonal(distances, CELL_SIZE / (4 * np.arcsinh(1)))  # from the mean of 1/r on a cell
    is_left = cell_centres[:, :1] < seam
    betas = np.where(is_left, 1 / left.zeta(frequencies), 1 / right.zeta(frequencies))
    pressure = []
    for k, beta in zip(STANDARD_AIR.compute_wavenumber(frequencies), betas.T, strict=True):
        directions, amplitudes = _draw_plane_waves(rng)
        tangential_paths = points[:, :2] @ directions[:, :2].T
        normal_paths = np.outer(points[:, 2], directions[:, 2])
        blocked = (np.exp(-1j * k * tangential_paths) * np.cos(k * normal_paths)) @ amplitudes
        kernel = (
            1j * k * beta * CELL_SIZE**2 * np.exp(-1j * k * distances) / (2 * np.pi * distances)
        )
        system = np.eye(cell_count) + kernel[:cell_count]
        surface_pressure = np.linalg.solve(system, blocked[:cell_count])
        pressure.append(blocked[cell_count:] - kernel[cell_count:] @ surface_pressure)
    return Measurement(frequencies, array.positions, np.transpose(pressure), tolerances=EXACT)


def _draw_plane_waves(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return isotropic unit directions and complex Gaussian amplitudes."""
    directions = rng.normal(size=(WAVE_COUNT, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return directions, rng.normal(size=(WAVE_COUNT, 2)) @ [1, 1j]


# In the solvers below, `points` are measured from the centre of curvature and multiplied by k, and
# `ka` is the radius multiplied by k. Each returns the pressure at `points`.


def _solve_sphere(
    points: np.ndarray, ka: float, beta: complex, rng: np.random.Generator
) -> np.ndarray:
    directions, amplitudes = _draw_plane_waves(rng)
    r = np.linalg.norm(points, axis=1)
    n = np.arange(int(r.max()) + 14)[:, None]

    def evaluate_hankel(x: np.ndarray | float, derivative: bool = False) -> np.ndarray:
        return spherical_jn(n, x, derivative) - 1j * spherical_yn(n, x, derivative)

    scattering = spherical_jn(n, ka, derivative=True) - 1j * beta * spherical_jn(n, ka)
    scattering /= evaluate_hankel(ka, derivative=True) - 1j * beta * evaluate_hankel(ka)
    radial = (2 * n + 1) * (-1j) ** n * (spherical_jn(n, r) - scattering * evaluate_hankel(r))
    angular = eval_legendre(n[..., None], points @ directions.T / r[:, None])
    return np.einsum("nm,nmw,w->m", radial, angular, amplitudes)


def _solve_cylinder(
    points: np.ndarray, ka: float, beta: complex, rng: np.random.Generator
) -> np.ndarray:
    x, y, z = points.T
    r = np.hypot(x, z)
    pressure = np.zeros(len(points), complex)
    for (dx, dy, dz), amplitude in zip(*_draw_plane_waves(rng), strict=True):
        q = np.hypot(dx, dz)  # the radial wavenumber divided by k
        n = np.arange(int(q * r.max()) + 12)[:, None]
        scattering = q * jvp(n, q * ka) - 1j * beta * jv(n, q * ka)
        scattering /= q * h2vp(n, q * ka) - 1j * beta * hankel2(n, q * ka)
        radial = np.where(n, 2, 1) * (-1j) ** n * (jv(n, q * r) - scattering * hankel2(n, q * r))
        angular = np.cos(n * (np.arctan2(x, z) - np.arctan2(dx, dz)))
        pressure += amplitude * np.exp(-1j * dy * y) * np.sum(radial * angular, axis=0)
    return pressure


def _solve_duct(
    points: np.ndarray, ka: float, beta: complex, rng: np.random.Generator
) -> np.ndarray:
    x, y, z = points.T[..., None]
    n, roots = _find_duct_modes(ka, beta)
    axial_wavenumbers = -1j * np.sqrt((roots / ka) ** 2 - 1)
    peak_values = abs(jv(n, roots * np.linspace(0, 1, 20)[:, None])).max(axis=0)
    radial = jv(n, roots * np.hypot(x, z) / ka) / peak_values
    pressure = np.zeros(len(points), complex)
    for azimuthal_sign in (1, -1):
        for axial_sign in (1, -1):
            azimuthal_term = 1j * azimuthal_sign * n * np.arctan2(x, z)
            axial_term = 1j * axial_wavenumbers * (axial_sign * y + 2 * y.max())
            amplitudes = rng.normal(size=(len(n), 2)) @ [1, 1j]
            pressure += (radial * np.exp(azimuthal_term - axial_term)) @ amplitudes
    return pressure


def _find_duct_modes(ka: float, beta: complex) -> tuple[np.ndarray, np.ndarray]:
    """Return the orders n and the roots x of x J_n'(x) + j ka β J_n(x) = 0."""
    # Continuation from the rigid duct: one Newton step for each fraction of the admittance.
    fractions = np.r_[np.linspace(0, 1, 61)[1:], 1, 1, 1]
    rigid_modes = [
        (n, root) for n in range(int(ka) + 3) for root in jnp_zeros(n, 8) if root < ka + 2
    ]
    plane_mode = (0, np.sqrt(2j * ka * beta * fractions[0]))
    n, roots = np.transpose([plane_mode, *rigid_modes])
    n = n.real
    for admittance in 1j * ka * beta * fractions:
        bessel, bessel_derivative = jv(n, roots), jvp(n, roots)
        residual = roots * bessel_derivative + admittance * bessel
        roots -= residual / ((n**2 / roots - roots) * bessel + admittance * bessel_derivative)
    return n, roots
