"""Porous domains as equivalent fluids: their models, and their connection to the air."""

import logging
from collections.abc import Collection, Mapping
from typing import Protocol

import numpy as np
from scipy.spatial import KDTree

from zetafield.cabin_models.air import Air
from zetafield.cabin_models.cabin import NODE_MERGE_TOLERANCE, Cabin
from zetafield.cabin_models.fem.netgen_mesh import Cells
from zetafield.cabin_models.materials.transfer_matrix import Fluid
from zetafield.cabin_models.mesh.cells import NO_NODE, find_outer_faces, hash_node_sets
from zetafield.cabin_models.validation import InputError, format_list, resolve_name

logger = logging.getLogger(__name__)


class FluidModel(Protocol):
    """The material of a domain: a porous model or `AirGap`, whose `thickness` is ignored."""

    def compute_fluid(self, frequencies: np.ndarray, air: Air) -> Fluid:
        """Compute the density and the compressibility at (F,) `frequencies`, relative to `air`."""


def resolve_domains(cabin: Cabin, domains: Mapping[str, FluidModel]) -> dict[str, FluidModel]:
    """Check the models of porous domains, and spell their names as the cabin does.

    Parameters
    ----------
    cabin : Cabin
    domains : mapping of str to FluidModel
        By a name in `cabin.porous_domains`, in any letter case.

    Returns
    -------
    dict of str to FluidModel
    """
    for name, model in domains.items():
        if not cabin.porous_domains:
            raise InputError(
                f"{name!r} is in `domains`, but the cabin has no porous domains. Name it in "
                "`porous_domains` when the mesh is read."
            )
        if not hasattr(model, "compute_fluid"):
            raise InputError(
                f"The domain {name!r} has the material {type(model).__name__}, which has only a "
                "surface impedance. Give a porous model, or air."
            )
    return {
        resolve_name("porous domain", name, cabin.porous_domains): model
        for name, model in domains.items()
    }


def validate_interfaces(
    cabin: Cabin, domain_names: Collection[str], walls: Mapping[str, np.ndarray]
) -> None:
    """Reject a wall condition on a solved domain, and warn of a domain that is left rigid.

    Parameters
    ----------
    cabin : Cabin
    domain_names : collection of str
        The porous domains that are solved.
    walls : mapping of str to int ndarray
        The face indices of each surface that has a material or is the source.
    """
    for domain_name, domain in cabin.porous_domains.items():
        wall_names = [name for name, faces in walls.items() if np.isin(faces, domain.faces).any()]
        if domain_name in domain_names and wall_names:
            raise InputError(
                f"The surface {wall_names[0]!r} has a material or is the source, but lies on the "
                f"domain {domain_name!r}, which is solved as a fluid. Remove one of the two."
            )
        is_rigid = ~np.isin(domain.faces, np.concatenate([[], *walls.values()]))
        if domain_name not in domain_names and is_rigid.any():
            logger.warning(
                "The porous domain %r has no model, and %d of its %d faces have no material, so "
                "they are rigid.",
                domain_name,
                is_rigid.sum(),
                len(is_rigid),
            )


def connect_domains(cabin: Cabin, names: Collection[str]) -> list[Cells]:
    """Merge the coincident nodes of domains, and check that sound can reach each from the air.

    Parameters
    ----------
    cabin : Cabin
    names : collection of str
        Keys of `cabin.porous_domains`.

    Returns
    -------
    list of mapping of str to int ndarray
        The cells of each domain, by meshio type.
    """
    cells_by_name = _merge_nodes(cabin, names)
    connected_names = _find_connected_domains(cabin, cells_by_name)
    if isolated_names := [name for name in names if name not in connected_names]:
        raise InputError(
            f"The domains {format_list(isolated_names)} share no face with the air or with a "
            "solved domain that does. Mesh them conformally, and give a model to each domain "
            "between them and the air."
        )
    return list(cells_by_name.values())


def remove_covered_domains(
    cabin: Cabin, domains: Mapping[str, FluidModel], faces: np.ndarray
) -> dict[str, FluidModel]:
    """Remove the domains that a surface impedance replaces, with the domains behind them.

    Parameters
    ----------
    cabin : Cabin
    domains : mapping of str to FluidModel
    faces : int ndarray
        The boundary faces with an impedance. Any one of a domain's faces replaces that domain.

    Returns
    -------
    dict of str to FluidModel
    """
    domains = resolve_domains(cabin, domains)
    names = [name for name in domains if not np.isin(cabin.porous_domains[name].faces, faces).any()]
    connected_names = _find_connected_domains(cabin, _merge_nodes(cabin, names))
    return {name: model for name, model in domains.items() if name in connected_names}


def _merge_nodes(cabin: Cabin, names: Collection[str]) -> dict[str, Cells]:
    """Give coincident nodes one index, as each part of a deck may have its own."""
    if not names:
        return {}
    cells_by_name = {name: cabin.porous_domains[name].cells for name in names}
    blocks = [nodes for cells in cells_by_name.values() for nodes in cells.values()]
    nodes = np.unique(np.concatenate(blocks, axis=None))
    node_map = np.full(len(cabin.points), NO_NODE)
    node_map[nodes] = nodes
    pairs = KDTree(cabin.points[nodes]).query_pairs(NODE_MERGE_TOLERANCE, output_type="ndarray")
    np.minimum.at(node_map, nodes[pairs[:, 1]], nodes[pairs[:, 0]])
    node_map = cabin.map_to_boundary_nodes(node_map)
    return {
        name: {cell_type: node_map[block] for cell_type, block in cells.items()}
        for name, cells in cells_by_name.items()
    }


def _find_connected_domains(cabin: Cabin, cells_by_name: Mapping[str, Cells]) -> set[str]:
    """Find the domains that a chain of shared faces joins to the air."""
    face_hashes = {
        name: hash_node_sets(find_outer_faces(cabin.points, cells)[:, ::2])
        for name, cells in cells_by_name.items()
    }
    connected_names: set[str] = set()
    queue = [cabin.boundary.face_hashes]
    while queue:
        reached_hashes = queue.pop()
        for name, hashes in face_hashes.items():
            if name not in connected_names and np.isin(hashes, reached_hashes).any():
                connected_names.add(name)
                queue.append(hashes)
    return connected_names
