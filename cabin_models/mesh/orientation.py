"""Orientation of a surface mesh, so that its normals point into the air."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from zetafield.cabin_models.mesh.cells import NO_NODE, triangulate_faces
from zetafield.cabin_models.mesh.subsampling import subsample_indices
from zetafield.cabin_models.validation import InputError

if TYPE_CHECKING:
    import trimesh

Point = tuple[float, float, float]
RAY_COUNT = 9
REVERSED_TRIANGLE_RING = [0, 5, 4, 3, 2, 1, 6, 7]
REVERSED_QUADRILATERAL_RING = [0, 7, 6, 5, 4, 3, 2, 1]

logger = logging.getLogger(__name__)


def orient_faces(points: np.ndarray, rings: np.ndarray, air_point: Point | None) -> np.ndarray:
    """Wind faces so that their normals point into the air.

    Parameters
    ----------
    points : (N, 3) ndarray
        In m.
    rings : (face_count, 8) int ndarray
        Faces in any winding; see `cells`.
    air_point : tuple of float or None
        A point in the air, in m. With None, the walls have to be closed, and a shell inside
        another shell is an obstacle.

    Returns
    -------
    (face_count, 8) int ndarray
    """
    import trimesh

    triangles, parents = triangulate_faces(rings)
    mesh = trimesh.Trimesh(points, triangles, process=False)
    if air_point is None and not mesh.is_watertight:
        raise InputError(
            "The walls are not closed, so the air's side of them is unknown. Give a point in the "
            "air as `air_point`, in metres."
        )
    labels, needs_flip = _find_consistent_winding(mesh)
    corners = np.where(needs_flip[:, None, None], mesh.triangles[:, ::-1], mesh.triangles)
    shells = np.split(labels.argsort(), np.flatnonzero(np.diff(np.sort(labels))) + 1)
    for shell in shells:
        if air_point is None:
            is_reversed = _is_closed_shell_reversed(corners, shell, shells)
        else:
            is_reversed = not _is_facing_origin(corners[shell] - air_point)
        needs_flip[shell] ^= is_reversed

    is_flipped = np.bincount(parents, needs_flip) > 0
    logger.debug("Flipped %d of %d faces in %d shells", is_flipped.sum(), len(rings), len(shells))
    is_triangle = rings[:, 6:7] == NO_NODE
    reversed_rings = np.where(
        is_triangle, rings[:, REVERSED_TRIANGLE_RING], rings[:, REVERSED_QUADRILATERAL_RING]
    )
    return np.where(is_flipped[:, None], reversed_rings, rings)


def _find_consistent_winding(mesh: trimesh.Trimesh) -> tuple[np.ndarray, np.ndarray]:
    """Find each triangle's connected shell, and whether it needs a flip to match that shell."""
    pairs, edges = mesh.face_adjacency, mesh.face_adjacency_edges
    nodes = mesh.faces[pairs]
    next_nodes = np.roll(nodes, -1, 2)
    is_forward = ((nodes == edges[:, :1, None]) & (next_nodes == edges[:, 1:, None])).any(axis=2)
    # Consistently wound neighbours traverse their common edge in opposite directions.
    is_inconsistent = is_forward[:, 0] == is_forward[:, 1]

    # The graph has two vertices for each triangle, unflipped and flipped, and links the vertices
    # of neighbours whose windings match.
    triangle_count = len(mesh.faces)
    vertex_count = 2 * triangle_count
    first = pairs[:, 0]
    second = np.where(is_inconsistent, pairs[:, 1] + triangle_count, pairs[:, 1])
    rows = np.concatenate([first, first + triangle_count])
    columns = np.concatenate([second, (second + triangle_count) % vertex_count])
    graph = coo_array((np.ones(len(rows)), (rows, columns)), shape=(vertex_count, vertex_count))
    _, labels = connected_components(graph, directed=False)
    unflipped_labels, flipped_labels = labels.reshape(2, triangle_count)
    if (unflipped_labels == flipped_labels).any():
        raise InputError(
            "The walls are not orientable; expected a surface with two distinct sides. Repair the "
            "surface mesh."
        )
    return np.minimum(unflipped_labels, flipped_labels), flipped_labels < unflipped_labels


def _is_closed_shell_reversed(
    corners: np.ndarray, shell: np.ndarray, shells: list[np.ndarray]
) -> bool:
    """Test whether a shell faces away from the air, which is inside it at an even nesting depth."""
    is_outward = np.linalg.det(corners[shell]).sum() > 0
    point_on_shell = corners[shell[0]].mean(axis=0)
    nesting_depth = sum(
        _encloses_origin(corners[other_shell] - point_on_shell)
        for other_shell in shells
        if other_shell is not shell
    )
    return bool(is_outward == (nesting_depth % 2 == 0))


def _is_facing_origin(corners: np.ndarray) -> bool:
    """Test whether most rays from the origin first hit (T, 3, 3) triangles from the front."""
    volumes = np.linalg.det(corners)
    edge_normals = np.cross(corners, np.roll(corners, -1, 1)) * np.sign(volumes)[:, None, None]
    sign_sum = 0.0
    for direction in corners[subsample_indices(len(corners), RAY_COUNT)].mean(axis=1):
        barycentric_weights = edge_normals @ direction
        hit_indices = np.flatnonzero((barycentric_weights > 0).all(axis=1))
        if hit_indices.size:
            distances = abs(volumes[hit_indices]) / barycentric_weights[hit_indices].sum(axis=1)
            sign_sum += np.sign(volumes[hit_indices[distances.argmin()]])
    return sign_sum < 0


def _encloses_origin(corners: np.ndarray) -> bool:
    """Test whether a closed shell of (T, 3, 3) triangles subtends the full solid angle."""
    directions = corners / np.linalg.norm(corners, axis=2, keepdims=True).clip(min=1e-12)
    cosine_sums = np.sum(directions * np.roll(directions, 1, 1), axis=(1, 2))
    half_solid_angles = np.arctan2(np.linalg.det(directions), 1 + cosine_sums)
    return bool(abs(half_solid_angles.sum()) > np.pi)
