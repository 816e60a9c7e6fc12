"""Nodal lines as valleys of |p|. Unlike the contour Re p = 0, they are invariant to the phase."""

import numpy as np
from scipy.spatial import KDTree

MIN_NODAL_DEPTH = 10.0  # dB below the local level, from which a valley is a nodal line
MAX_NODAL_DEPTH = 40.0  # dB, at which depths are clipped
CELLS_PER_WAVELENGTH = 8


def compute_local_power(
    points: np.ndarray, areas: np.ndarray, pressure: np.ndarray, wavelength: float
) -> np.ndarray:
    """Compute the area-weighted mean of |p|² within half a wavelength of each point.

    Parameters
    ----------
    points : (N, 3) ndarray
        In m.
    areas : (N,) ndarray
        Weight of each point, in m².
    pressure : (N,) complex ndarray
        In Pa. NaN values are ignored.
    wavelength : float
        In m.

    Returns
    -------
    (N,) ndarray
        In Pa²; NaN where no pressure within that radius is known.
    """
    is_valid = np.isfinite(pressure)
    # Points are binned into cubic cells, so that the cost does not grow with the wavelength.
    coordinates = ((points - points.min(axis=0)) * CELLS_PER_WAVELENGTH / wavelength).astype(int)
    cell_keys = np.ravel_multi_index(coordinates.T, coordinates.max(axis=0) + 1)
    _, cell_indices = np.unique(cell_keys, return_inverse=True)
    position_sums = np.column_stack([np.bincount(cell_indices, axis) for axis in points.T])
    centres = position_sums / np.bincount(cell_indices)[:, None]
    first, second = KDTree(centres).query_pairs(wavelength / 2, output_type="ndarray").T

    def sum_neighbourhood(values: np.ndarray) -> np.ndarray:
        cell_sums = np.bincount(cell_indices, np.where(is_valid, values, 0))
        neighbourhood_sums = (
            cell_sums
            + np.bincount(first, cell_sums[second], len(centres))
            + np.bincount(second, cell_sums[first], len(centres))
        )
        return neighbourhood_sums[cell_indices]

    power = abs(pressure) ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        return sum_neighbourhood(areas * power) / sum_neighbourhood(areas)


def compute_nodal_depth(pressure: np.ndarray, local_power: np.ndarray) -> np.ndarray:
    """Compute the depth below the local level, 10 log10(local_power / |p|²).

    Parameters
    ----------
    pressure : complex ndarray
        In Pa.
    local_power : ndarray
        From `compute_local_power`, in Pa², with the shape of `pressure`.

    Returns
    -------
    ndarray
        In dB, clipped to the range 0 to `MAX_NODAL_DEPTH`; NaN where `pressure` is NaN.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        return (10 * np.log10(local_power / abs(pressure) ** 2)).clip(0, MAX_NODAL_DEPTH)


def find_nodal_lines(
    points: np.ndarray, triangles: np.ndarray, pressure: np.ndarray, local_power: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find the valleys of |p| that are at least `MIN_NODAL_DEPTH` deep.

    Across a valley, the component of p that is in phase with its largest directional derivative
    changes sign.

    Parameters
    ----------
    points : (N, 3) ndarray
        In m.
    triangles : (T, 3) int ndarray
    pressure : (N,) complex ndarray
        In Pa.
    local_power : (N,) ndarray
        From `compute_local_power`, in Pa².

    Returns
    -------
    segments : (S, 2, 3) ndarray
        Endpoints in m. Segments in adjacent triangles are connected.
    triangle_indices : (S,) int ndarray
        The triangle that contains each segment.
    """
    # Edge i of a triangle runs from its vertex i to its vertex i + 1.
    vertex_pressure = pressure.astype(complex)[triangles]
    edge_differences = np.roll(vertex_pressure, -1, axis=1) - vertex_pressure
    phasors = _compute_gradient_phasors(triangles, edge_differences, len(points))
    # Along an edge |p| changes by at most the edge's difference, which excludes most triangles.
    min_amplitudes = abs(vertex_pressure) - abs(edge_differences)
    max_amplitudes = np.sqrt(local_power * 10 ** (-MIN_NODAL_DEPTH / 10))[triangles]
    candidate_indices = np.flatnonzero((min_amplitudes <= max_amplitudes).any(axis=1))
    triangles, vertex_pressure, edge_differences = (
        values[candidate_indices] for values in (triangles, vertex_pressure, edge_differences)
    )
    vertices, phasors = points[triangles], phasors[triangles]
    edge_vectors = np.roll(vertices, -1, axis=1) - vertices

    start_values = (vertex_pressure * phasors.conj()).real + 1e-30  # a zero counts as positive
    # A phasor is defined up to its sign, so the two ends of each edge are aligned.
    signs = np.where((phasors * np.roll(phasors, -1, axis=1).conj()).real < 0, -1, 1)
    end_values = np.roll(start_values, -1, axis=1) * signs
    is_crossed = start_values * end_values < 0
    with np.errstate(divide="ignore", invalid="ignore"):
        fractions = np.where(is_crossed, start_values / (start_values - end_values), 0)
    crossing_pressure = vertex_pressure + fractions * edge_differences
    is_crossed &= compute_nodal_depth(crossing_pressure, local_power[triangles]) >= MIN_NODAL_DEPTH

    indices = np.flatnonzero(is_crossed.sum(axis=1) == 2)
    crossings = vertices[indices] + fractions[indices, :, None] * edge_vectors[indices]
    return crossings[is_crossed[indices]].reshape(-1, 2, 3), candidate_indices[indices]


def _compute_gradient_phasors(
    triangles: np.ndarray, edge_differences: np.ndarray, point_count: int
) -> np.ndarray:
    """Return (N,) unit phasors of the largest directional derivative, up to their sign."""
    # The sum of the squared differences along the edges has twice the phase of that derivative.
    squares = np.repeat(np.nan_to_num(np.sum(edge_differences**2, axis=1)), 3)
    real_sums = np.bincount(triangles.ravel(), squares.real, point_count)
    imag_sums = np.bincount(triangles.ravel(), squares.imag, point_count)
    return np.exp(0.5j * np.angle(real_sums + 1j * imag_sums))
