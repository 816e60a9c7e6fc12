"""Local properties of the field above the vertices of a surface mesh, by finite differences."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

from zetafield.cabin_models.field import PressureField, get_capabilities
from zetafield.cabin_models.mesh.interpolation import interpolate_nodal_values
from zetafield.cabin_models.threads import map_on_threads
from zetafield.guidance.expected_error import NOMINAL_CURVATURE, LocalField
from zetafield.inference.complexity import PROBE_HEIGHT, compute_complexity
from zetafield.virtual_array.geometry import TwoLayerArray, build_square_grid

if TYPE_CHECKING:
    import trimesh

BOTTOM_HEIGHT = PROBE_HEIGHT / 4  # m
INTERMEDIATE_HEIGHT = 3 * PROBE_HEIGHT / 4  # m
MIN_TOP_HEIGHT = 0.035  # m
BATCH_VALUE_COUNT = 2**16  # points × bins
MAX_ADMITTANCE = 3.0  # |1/ζ|


@dataclass(frozen=True, eq=False)
class ProbeResult:
    """The field above the N vertices of one surface.

    Attributes
    ----------
    pressure : (N, F) complex ndarray
        At `BOTTOM_HEIGHT`, in Pa.
    complexity : (N, F) ndarray
        The score C of an array at each vertex.
    local_field : LocalField
    admittance : (F,) complex ndarray
        A rough least-squares estimate of 1/ζ for the whole surface.
    """

    pressure: np.ndarray
    complexity: np.ndarray
    local_field: LocalField
    admittance: np.ndarray


def probe_field(
    field: PressureField,
    wavenumbers: np.ndarray,
    mesh: trimesh.Trimesh,
    array: TwoLayerArray,
    edge_distance: np.ndarray,
) -> ProbeResult:
    """Sample the field at three heights above each vertex, and derive its local properties.

    Parameters
    ----------
    field : PressureField
    wavenumbers : (F,) ndarray
        In rad/m.
    mesh : trimesh.Trimesh
        N vertices in m, with normals into the air. Its edges are shorter than the array's width.
    array : TwoLayerArray
    edge_distance : (N,) ndarray
        Distance to the nearest rim or crease, in m.

    Returns
    -------
    ProbeResult
        NaN where the field is unknown.
    """
    points, normals = np.array(mesh.vertices), np.array(mesh.vertex_normals)
    top_height = max(array.d1 + array.d2, MIN_TOP_HEIGHT)
    heights = BOTTOM_HEIGHT, INTERMEDIATE_HEIGHT, top_height
    bottom, intermediate, top = _sample_layers(field, points, normals, heights)
    grid_indices, corner_indices = _find_footprint_vertices(points, normals, array)
    grid_variance = points[grid_indices].var(axis=1).sum(axis=1, keepdims=True) / 2
    grid_std = np.sqrt(grid_variance).clip(min=1e-3)

    point_count, bin_count = bottom.shape
    complexity, gradient = np.empty((2, point_count, bin_count), np.float32)
    batch_size = max(1, BATCH_VALUE_COUNT // bin_count)

    def fill_batch(start: int) -> None:
        batch = slice(start, start + batch_size)
        grid, corners = grid_indices[batch], corner_indices[batch]
        volume = np.concatenate([bottom[grid], intermediate[grid]], axis=1)
        microphones = np.concatenate([intermediate[corners], top[corners]], axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            complexity[batch] = compute_complexity(np.ascontiguousarray(volume.mT), microphones.mT)
        gradient[batch] = volume[:, : grid.shape[1]].std(axis=1) / grid_std[batch]

    map_on_threads(fill_batch, range(0, point_count, batch_size))

    derivative, curvature = _compute_normal_derivatives(bottom, intermediate, top, top_height)
    # ∂p/∂n = j k β p, for the normal into the air.
    moment = np.nansum(derivative * bottom.conj(), axis=0, dtype=complex)
    power = np.nansum(abs(bottom) ** 2, axis=0, dtype=float).clip(min=1e-300)
    admittance = moment / (1j * wavenumbers * power)
    admittance /= (abs(admittance) / MAX_ADMITTANCE).clip(min=1)
    excess_curvature, standoff_curvature = (
        abs(curvature + (factor * wavenumbers**2).astype(np.complex64) * intermediate)
        for factor in (NOMINAL_CURVATURE, admittance**2)
    )
    local_field = LocalField(
        abs(bottom), gradient, excess_curvature, standoff_curvature, edge_distance
    )
    return ProbeResult(bottom, complexity, local_field, admittance)


def _sample_layers(
    field: PressureField, points: np.ndarray, normals: np.ndarray, heights: Sequence[float]
) -> list[np.ndarray]:
    """Return the (N, F) pressure at each of `heights` above the surface points."""
    if nodal := get_capabilities(field).nodal_field:
        interpolate = partial(interpolate_nodal_values, nodal.tree, nodal.values, points, normals)
        return map_on_threads(interpolate, heights)
    # One call, as a solved field reads every frequency's solution in each.
    samples = np.concatenate([points + height * normals for height in heights])
    layers = np.split(field.pressure(samples).astype(np.complex64), len(heights))
    for pressure in layers:
        # Near a corner, a sample can lie behind the adjacent wall. Use its nearest valid neighbour.
        is_valid = np.isfinite(pressure[:, 0])
        if is_valid.any():
            _, nearest = KDTree(points[is_valid]).query(points[~is_valid])
            pressure[~is_valid] = pressure[is_valid][nearest]
    return layers


def _find_footprint_vertices(
    points: np.ndarray, normals: np.ndarray, array: TwoLayerArray
) -> tuple[np.ndarray, np.ndarray]:
    """Find the vertices nearest to a 4 × 4 grid and to the 4 corners of each point's footprint."""
    first_tangents = np.cross(normals, np.eye(3)[abs(normals).argmin(axis=1)])
    first_tangents /= np.linalg.norm(first_tangents, axis=1, keepdims=True).clip(min=1e-9)
    tangents = np.stack([first_tangents, np.cross(normals, first_tangents)], axis=1)
    tree = KDTree(points)
    grid_indices, corner_indices = (
        tree.query(points[:, None] + offsets @ tangents, workers=-1)[1]
        for offsets in (build_square_grid(4, 0.75 * array.width), build_square_grid(2, array.width))
    )
    return grid_indices, corner_indices


def _compute_normal_derivatives(
    bottom: np.ndarray, intermediate: np.ndarray, top: np.ndarray, top_height: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return ∂p/∂n at the surface and ∂²p/∂n² of the parabola through three layers."""
    lower_gradient = (intermediate - bottom) / (INTERMEDIATE_HEIGHT - BOTTOM_HEIGHT)
    upper_gradient = (top - intermediate) / (top_height - INTERMEDIATE_HEIGHT)
    curvature = 2 * (upper_gradient - lower_gradient) / (top_height - BOTTOM_HEIGHT)
    return lower_gradient - curvature * (BOTTOM_HEIGHT + INTERMEDIATE_HEIGHT) / 2, curvature
