"""Validation, units and comments for writers that extend a solver's input deck."""

import json
import textwrap
from collections.abc import Sequence
from itertools import product

import numpy as np

from zetafield.adapters.common.export_target import ExportTarget
from zetafield.adapters.common.impedance_table import ImpedanceBoundary, ImpedanceTable
from zetafield.adapters.common.mesh_data import get_corner_nodes
from zetafield.adapters.common.unit_systems import UNIT_SYSTEMS, UnitSystem
from zetafield.cabin_models.mesh.cells import NO_NODE
from zetafield.cabin_models.validation import InputError, format_list, resolve_name

MAX_COMMENT_WIDTH = 68  # characters
# The rim of an adjacent absorber covers all corners of only a few faces.
MAX_COVERED_FRACTION = 0.5


def validate_deck_target(target: ExportTarget, solver: str) -> None:
    """Raise `InputError` unless the target is a deck of this solver, with air and valid units.

    Parameters
    ----------
    target : ExportTarget
    solver : str
        The expected `Deck.solver`.
    """
    deck = target.mesh.deck
    if deck is None or deck.solver != solver:
        raise InputError(
            f"cabin.path is not a deck for {solver}, so the node and element ids are unknown. Give "
            "the deck as cabin.path; the results may come from another mesh of the same cabin."
        )
    resolve_unit_system(target)
    if not target.cabin.cells:
        raise InputError(
            "The deck has only surface elements; expected volume elements. Give the deck with the "
            "air's elements as cabin.path."
        )


def resolve_unit_system(target: ExportTarget) -> UnitSystem:
    """Look up `target.units`, and validate it against the deck's length unit and air density.

    Parameters
    ----------
    target : ExportTarget
        Its mesh is a deck.

    Returns
    -------
    UnitSystem
    """
    assert target.mesh.deck
    densities = target.mesh.deck.densities
    consistent_names = [
        name
        for name, units in UNIT_SYSTEMS.items()
        if units.length == target.metres_per_unit
        and (not densities or any(map(units.is_air_density, densities)))
    ]
    remedy = f"Consistent with length_unit and the air density: {format_list(consistent_names)}."
    if target.units is None:
        raise InputError(f"The deck's unit system is missing. Give it with --units. {remedy}")
    name = resolve_name("unit system", target.units, UNIT_SYSTEMS)
    if name not in consistent_names:
        raise InputError(
            f"The unit system {name} does not fit a deck whose length unit is "
            f"{target.metres_per_unit:g} m and whose fluid densities are "
            f"{format_list(densities)}. {remedy}"
        )
    return UNIT_SYSTEMS[name]


def validate_no_existing_impedance(
    boundaries: Sequence[ImpedanceBoundary], target: ExportTarget
) -> None:
    """Raise `InputError` if the deck already has an impedance on one of the boundaries.

    The solvers add the admittances of two conditions on one face.

    Parameters
    ----------
    boundaries : sequence of ImpedanceBoundary
    target : ExportTarget
        Its mesh is a deck.
    """
    validate_no_porous_interface(boundaries, target)
    assert target.mesh.deck
    absorber_corners = [get_corner_nodes(block) for block in target.mesh.deck.absorbers]
    if not absorber_corners:
        return
    cabin = target.cabin
    absorber_faces = np.concatenate([cabin.find_faces(corners) for corners in absorber_corners])
    absorber_nodes = np.concatenate([[NO_NODE], *absorber_corners], axis=None)
    for boundary in boundaries:
        corners = cabin.boundary.faces[boundary.faces, ::2]
        covered_fraction = np.isin(corners, absorber_nodes).all(axis=1).mean()
        if covered_fraction > MAX_COVERED_FRACTION or np.isin(boundary.faces, absorber_faces).any():
            raise InputError(
                f"The deck already has an impedance on {boundary.name!r}, and the two admittances "
                "would add up. Remove the existing impedance, or its include, from the deck."
            )


def validate_no_porous_interface(
    boundaries: Sequence[ImpedanceBoundary], target: ExportTarget
) -> None:
    """Raise `InputError` if one of the `boundaries` covers a porous domain of `target`."""
    for boundary, (name, domain) in product(boundaries, target.cabin.porous_domains.items()):
        if np.isin(boundary.faces, domain.faces).any():
            raise InputError(
                f"The surface {boundary.name!r} covers the porous domain {name!r}, whose "
                "absorption the model already has. Name the other surfaces with --only, or give a "
                "cabin.path without that domain."
            )


def format_comments(surface_name: str, table: ImpedanceTable, comment_prefix: str) -> list[str]:
    """Format a surface's name and a table's remarks as ASCII comment lines, with the name escaped.

    Parameters
    ----------
    surface_name : str
    table : ImpedanceTable
    comment_prefix : str
        The characters that start a comment in the deck.

    Returns
    -------
    list of str
    """
    # In APDL, $ separates commands and % substitutes a parameter.
    name = json.dumps(surface_name).replace("$", r"\u0024").replace("%", r"\u0025")
    paragraphs = [f"Surface {name}", *table.remarks]
    return [
        f"{comment_prefix} {line}"
        for paragraph in paragraphs
        for line in textwrap.wrap(paragraph, MAX_COMMENT_WIDTH)
    ]
