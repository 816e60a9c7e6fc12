"""Impedances as CAABSF faces on a deck's own grids, with PAABSF and TABLED1 cards."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from zetafield.adapters.common.decks import (
    format_comments,
    resolve_unit_system,
    validate_deck_target,
    validate_no_existing_impedance,
)
from zetafield.adapters.common.export_target import ExportTarget
from zetafield.adapters.common.impedance_table import ImpedanceBoundary
from zetafield.cabin_models.mesh.cells import NO_NODE, triangulate_faces
from zetafield.cabin_models.validation import InputError

MAX_ID = 99_999_999  # the largest that fits a small field
LARGE_FIELDS_PER_LINE = 4
HEADER = "$ zetafield absorbers, for exp(+j*omega*t). INCLUDE this file in the bulk data."


class NastranWriter:
    """See `zetafield.adapters.registry.Writer`."""

    def validate_target(self, target: ExportTarget) -> None:
        """Raise `InputError` unless `target` is a Nastran deck with a valid unit system."""
        validate_deck_target(target, "nastran")

    def render_files(
        self, boundaries: Sequence[ImpedanceBoundary], target: ExportTarget
    ) -> dict[str, str]:
        """Return one include file, whose ids start above those of the deck."""
        validate_no_existing_impedance(boundaries, target)
        deck, grid_ids = target.mesh.deck, target.mesh.node_ids
        assert deck
        assert grid_ids is not None
        units = resolve_unit_system(target)
        free_ids = count(deck.max_id + 1)
        lines = [HEADER]
        for boundary in boundaries:
            table = boundary.table.add_margins()
            frequencies, impedance = units.convert_rows(table)
            property_id = next(free_ids)
            resistance_id = next(free_ids)
            reactance_id = next(free_ids)
            lines += format_comments(boundary.name, table, "$")
            lines.append(_format_small_card("PAABSF", property_id, resistance_id, reactance_id))
            lines += _format_table_card(resistance_id, frequencies, impedance.real)
            lines += _format_table_card(reactance_id, frequencies, impedance.imag)
            for nodes in _split_into_linear_faces(target.cabin.boundary.faces[boundary.faces]):
                lines.append(
                    _format_small_card("CAABSF", next(free_ids), property_id, *grid_ids[nodes])
                )
        if next(free_ids) > MAX_ID:
            raise InputError(
                f"The deck's maximum id is {deck.max_id}, so the absorbers' ids would exceed "
                f"{MAX_ID}. Renumber the deck."
            )
        return {"absorbers.bdf": "\n".join(lines) + "\n"}


def _split_into_linear_faces(rings: np.ndarray) -> list[np.ndarray]:
    """CAABSF has no midside grids, so a second-order face is triangulated through all its nodes."""
    is_linear = rings[:, 1] == NO_NODE
    triangles, _ = triangulate_faces(rings[~is_linear])
    return [nodes[nodes != NO_NODE] for nodes in (*rings[is_linear, ::2], *triangles)]


def _format_small_card(name: str, *fields: int) -> str:
    return f"{name:8}" + "".join(f"{field:8d}" for field in fields)


def _format_table_card(table_id: int, frequencies: np.ndarray, values: np.ndarray) -> list[str]:
    """Format a TABLED1 in large fields, whose lines come in pairs."""
    numbers = [f"{number:.8E}" for number in np.column_stack([frequencies, values]).ravel()]
    fields = [str(table_id), "LINEAR", "LINEAR", "", "", "", "", "", *numbers, "ENDT"]
    fields += [""] * (-len(fields) % (2 * LARGE_FIELDS_PER_LINE))
    lines = []
    for start in range(0, len(fields), LARGE_FIELDS_PER_LINE):
        name = "*" if start else "TABLED1*"
        text = "".join(f"{field:>16}" for field in fields[start : start + LARGE_FIELDS_PER_LINE])
        lines.append(f"{name:8}{text}".rstrip())
    return lines


WRITER = NastranWriter()
