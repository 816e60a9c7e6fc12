"""Conversion of a cabin to an NGSolve mesh."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.fem.solver_import import load_ngsolve
from zetafield.cabin_models.mesh.cells import CELL_SHAPES, NO_NODE, get_linear_type
from zetafield.cabin_models.validation import InputError

TETRA10_ORDER = [0, 1, 2, 3, 4, 6, 7, 5, 8, 9]  # for each Netgen node, its index in meshio's order
TRIANGLE6_ORDER = [0, 2, 4, 3, 5, 1]  # for each Netgen node, its index in the face's ring
STRAIGHT_EDGE_TOLERANCE = 1e-5  # m, from a midside node to the midpoint of its edge
LOCATION_TOLERANCE = 1e-6  # m
AIR_REGION = "region0"

Cells = Mapping[str, np.ndarray]  # node indices by meshio type
_Block = tuple[int, str, np.ndarray]  # the region's index, the meshio type and the node indices


def build_ngsolve_mesh(cabin: Cabin, domain_cells: Sequence[Cells]) -> Any:
    """Convert a cabin to an NGSolve mesh, whose surface elements are `cabin.boundary.faces`.

    Parameters
    ----------
    cabin : Cabin
        Its air is the first region, `AIR_REGION`.
    domain_cells : sequence of mapping of str to int ndarray
        The cells of each further region.

    Returns
    -------
    ngsolve.Mesh
    """
    ngsolve = load_ngsolve()
    from netgen import meshing

    mesh = meshing.Mesh(dim=3)
    blocks = [
        (region_index, cell_type, nodes)
        for region_index, cells in enumerate([cabin.cells, *domain_cells])
        for cell_type, nodes in cells.items()
    ]
    is_curved = _has_curved_cells(cabin.points, blocks)
    point_ids = _add_cells(mesh, cabin.points, blocks, is_curved)
    wall_region = mesh.AddRegion("wall", dim=2)
    for ring in cabin.boundary.faces:
        nodes = ring[TRIANGLE6_ORDER] if is_curved else ring[::2]
        vertices = [meshing.PointId(node) for node in point_ids[nodes[nodes != NO_NODE]]]
        mesh.Add(meshing.Element2D(wall_region, vertices))
    return ngsolve.Mesh(mesh)


def locate_points(mesh: Any, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the points that are in the air.

    Parameters
    ----------
    mesh : ngsolve.Mesh
    points : (N, 3) ndarray
        In m.

    Returns
    -------
    point_indices : (n,) int ndarray
    mesh_points : (n,) ndarray
        NGSolve's mesh point for each.
    """
    ngsolve = load_ngsolve()
    mesh_points = mesh.Materials(AIR_REGION)(*points.T)
    cell_indices = mesh_points["nr"]
    # NGSolve evaluates consecutive points of one cell together, so they are sorted by cell.
    point_indices = cell_indices.argsort()
    point_indices = point_indices[cell_indices[point_indices] >= 0]
    if point_indices.size:
        # Behind a curved wall the search can return a wrong position, so each is mapped back.
        positions = ngsolve.CF((ngsolve.x, ngsolve.y, ngsolve.z))(mesh_points[point_indices])
        errors = abs(positions - points[point_indices]).max(axis=1)
        point_indices = point_indices[errors < LOCATION_TOLERANCE]
    return point_indices, mesh_points[point_indices]


def _add_cells(
    mesh: Any, points: np.ndarray, blocks: Sequence[_Block], is_curved: bool
) -> np.ndarray:
    """Add the points and cells, and return Netgen's 1-based ID of each of `points`."""
    from netgen import meshing

    corner_blocks = [
        nodes[:, : CELL_SHAPES[get_linear_type(cell_type)].corner_count]
        for _, cell_type, nodes in blocks
    ]
    node_blocks = [nodes[:, TETRA10_ORDER] for *_, nodes in blocks] if is_curved else corner_blocks
    # Netgen needs the corners numbered before the midside nodes, and no unused point.
    corner_indices = np.unique(np.concatenate(corner_blocks, axis=None))
    midside_indices = np.setdiff1d(np.concatenate(node_blocks, axis=None), corner_indices)
    used_indices = np.concatenate([corner_indices, midside_indices])
    point_ids = np.zeros(len(points), int)
    point_ids[used_indices] = np.arange(len(used_indices)) + 1

    mesh.AddPoints(points[used_indices])
    regions = [mesh.AddRegion(f"region{index}", dim=3) for index in range(blocks[-1][0] + 1)]
    for (region_index, *_), nodes in zip(blocks, node_blocks, strict=True):
        for cell in point_ids[nodes].tolist():
            vertices = [meshing.PointId(node) for node in cell]
            mesh.Add(meshing.Element3D(regions[region_index], vertices))
    return point_ids


def _has_curved_cells(points: np.ndarray, blocks: Sequence[_Block]) -> bool:
    """Test whether any edge is curved, which is supported only in a pure tetra10 mesh."""
    for _, cell_type, nodes in blocks:
        shape = CELL_SHAPES[get_linear_type(cell_type)]
        midside_nodes = nodes[:, shape.corner_count : shape.corner_count + len(shape.edges)]
        if not midside_nodes.size:
            continue
        edge_midpoints = points[nodes[:, shape.edges]].mean(axis=2)
        if abs(points[midside_nodes] - edge_midpoints).max() <= STRAIGHT_EDGE_TOLERANCE:
            continue
        # Netgen cannot locate a point in other curved cells.
        if {block_type for _, block_type, _ in blocks} != {"tetra10"}:
            raise InputError(
                f"The mesh has curved {cell_type} cells, but the solver supports curved cells only "
                "in a pure tetra10 mesh. Export the mesh with first-order cells."
            )
        return True
    return False
