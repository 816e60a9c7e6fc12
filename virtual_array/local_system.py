"""The rows of a solver's finite-element system around one array."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csr_array

from zetafield.cabin_models.field import POINT_TOLERANCE, NodalField
from zetafield.cabin_models.mesh.cells import CELL_SHAPES
from zetafield.cabin_models.mesh.elements import (
    ELEMENT_FAMILIES,
    Element,
    compute_cell_matrices,
    compute_face_matrices,
    get_element,
    lump_matrices,
)
from zetafield.virtual_array.local_cells import CellBlock

MIN_INTERIOR_ROWS = 4
MIN_WALL_ROWS = 3
MIN_MATCHED_FRACTION = 0.7  # of the cells' nodes that are points of the field


@dataclass(frozen=True, eq=False)
class LocalSystem:
    """Matrices over N of a field's nodes, of which only the listed rows are complete.

    Attributes
    ----------
    node_indices : (N,) int ndarray
        Into the field's points.
    order : int
        Of the elements.
    wall_rows : int ndarray
        The nodes that are on the array's wall and on no other.
    interior_rows : int ndarray
        The nodes that are on no wall.
    stiffness, mass, lumped_mass : (N, N) csr_array
        The integrals of ∇Nᵢ·∇Nⱼ in m, and of NᵢNⱼ in m³, over the air.
    wall_mass, lumped_wall_mass : (N, N) csr_array
        The integrals of NᵢNⱼ over the array's wall, in m².
    """

    node_indices: np.ndarray
    order: int
    wall_rows: np.ndarray
    interior_rows: np.ndarray
    stiffness: csr_array
    mass: csr_array
    lumped_mass: csr_array
    wall_mass: csr_array
    lumped_wall_mass: csr_array


def assemble_systems(blocks: Sequence[CellBlock], field: NodalField) -> Iterator[LocalSystem]:
    """Assemble the system of each family of elements whose nodes are points of a field.

    Parameters
    ----------
    blocks : sequence of CellBlock
    field : NodalField

    Yields
    ------
    LocalSystem
        None if the field is from another mesh.
    """
    linear_types = [block.geometry.linear_type for block in blocks]
    families = (tuple(family[name] for name in linear_types) for family in ELEMENT_FAMILIES)
    for cell_types in dict.fromkeys(filter(None, families)):
        elements = [get_element(cell_type) for cell_type in cell_types]
        nodes = [
            field.tree.query(block.locate_nodes(element), distance_upper_bound=POINT_TOLERANCE)[1]
            for block, element in zip(blocks, elements, strict=True)
        ]
        all_nodes = np.concatenate([cell_nodes.ravel() for cell_nodes in nodes])
        if np.mean(all_nodes < len(field.points)) < MIN_MATCHED_FRACTION:
            continue
        system = _assemble_system(blocks, elements, nodes, len(field.points))
        if system:
            yield system


def _assemble_system(
    blocks: Sequence[CellBlock],
    elements: Sequence[Element],
    field_nodes: Sequence[np.ndarray],
    missing_index: int,
) -> LocalSystem | None:
    """Assemble one family. A node that the field lacks has the index `missing_index`."""
    node_indices = np.unique(np.concatenate([nodes.ravel() for nodes in field_nodes]))
    is_enclosed, is_unusable, is_on_wall = np.zeros((3, len(node_indices)), bool)
    terms = defaultdict(list)
    for block, element, cell_nodes in zip(blocks, elements, field_nodes, strict=True):
        nodes = node_indices.searchsorted(cell_nodes)
        # All cells at a node have every corner whose linear shape function is positive there.
        corner_shapes = get_element(element.linear_type).evaluate_shapes(element.nodes)
        is_enclosed[nodes[block.is_enclosed @ corner_shapes.T > 1e-9]] = True
        is_unusable[nodes[(cell_nodes == missing_index).any(axis=1)]] = True
        stiffness, mass = compute_cell_matrices(element, block.geometry, block.coordinates)
        terms["stiffness"].append((nodes, stiffness))
        terms["mass"].append((nodes, mass))
        terms["lumped_mass"].append((nodes, lump_matrices(mass, element.order)))
        for index, face in enumerate(CELL_SHAPES[element.linear_type].faces):
            is_wall, face_nodes = block.is_wall[:, index], nodes[:, element.mark_face_nodes(face)]
            is_on_wall[face_nodes[is_wall]] = True
            is_unusable[face_nodes[block.is_boundary[:, index] & ~is_wall]] = True
            mass = compute_face_matrices(element, block.geometry, block.coordinates[is_wall], face)
            terms["wall_mass"].append((face_nodes[is_wall], mass))
            terms["lumped_wall_mass"].append(
                (face_nodes[is_wall], lump_matrices(mass, element.order))
            )

    is_usable = is_enclosed & ~is_unusable
    wall_rows = np.flatnonzero(is_usable & is_on_wall)
    interior_rows = np.flatnonzero(is_usable & ~is_on_wall)
    if len(wall_rows) < MIN_WALL_ROWS or len(interior_rows) < MIN_INTERIOR_ROWS:
        return None
    matrices = _sum_terms(terms, len(node_indices))
    # No usable row refers to a missing node, so any value can stand in for it.
    node_indices = node_indices.clip(max=missing_index - 1)
    return LocalSystem(node_indices, elements[0].order, wall_rows, interior_rows, **matrices)


def _sum_terms(
    terms: Mapping[str, list[tuple[np.ndarray, np.ndarray]]], node_count: int
) -> dict[str, csr_array]:
    """Sum each name's pairs of (C, n) node indices and (C, n, n) matrices."""
    matrices = {}
    for name, pairs in terms.items():
        triplets = [
            [
                array.ravel()
                for array in np.broadcast_arrays(values, nodes[..., None], nodes[:, None])
            ]
            for nodes, values in pairs
        ]
        values, rows, columns = map(np.concatenate, zip(*triplets, strict=True))
        matrices[name] = coo_array((values, (rows, columns)), (node_count, node_count)).tocsr()
    return matrices
