"""Impedances for an Ansys model, as APDL commands: two tables and SF loads for each surface."""

from collections.abc import Iterator, Sequence

import numpy as np

from zetafield.adapters.ansys.mesh import ACOUSTIC_ELEMENTS
from zetafield.adapters.common.decks import (
    format_comments,
    resolve_unit_system,
    validate_deck_target,
    validate_no_porous_interface,
)
from zetafield.adapters.common.export_target import ExportTarget
from zetafield.adapters.common.impedance_table import ImpedanceBoundary
from zetafield.cabin_models.mesh.cells import NO_NODE

HEADER = "! zetafield impedances, for exp(+j*omega*t). Read with /INPUT before a harmonic SOLVE."


class AnsysWriter:
    """See `zetafield.adapters.registry.Writer`."""

    def validate_target(self, target: ExportTarget) -> None:
        """Raise `InputError` unless `target` is an Ansys archive with a valid unit system."""
        validate_deck_target(target, "ansys")

    def render_files(
        self, boundaries: Sequence[ImpedanceBoundary], target: ExportTarget
    ) -> dict[str, str]:
        """Return one macro, which leaves everything selected."""
        validate_no_porous_interface(boundaries, target)
        node_ids, units = target.mesh.node_ids, resolve_unit_system(target)
        assert node_ids is not None
        # SF loads only free faces, so a structure that shares the air's nodes is deselected.
        lines = [HEADER, "ESEL,NONE", *(f"ESEL,A,ENAME,,{number}" for number in ACOUSTIC_ELEMENTS)]
        for number, boundary in enumerate(boundaries, 1):
            table = boundary.table.add_margins()
            frequencies, impedance = units.convert_rows(table)
            lines += format_comments(boundary.name, table, "!")
            lines += _format_table(f"ZF{number}_RE", frequencies, impedance.real)
            lines += _format_table(f"ZF{number}_IM", frequencies, impedance.imag)
            for nodes in _split_into_node_sets(target.cabin.boundary.faces, boundary.faces):
                lines += _format_selection(node_ids[nodes])
                lines.append(f"SF,ALL,IMPD,%ZF{number}_RE%,%ZF{number}_IM%")
        return {"impedance.mac": "\n".join([*lines, "ALLSEL,ALL"]) + "\n"}


def _format_table(name: str, frequencies: np.ndarray, values: np.ndarray) -> Iterator[str]:
    yield f"*DEL,{name},,NOPR"  # the macro may have been read before, with another row count
    yield f"*DIM,{name},TABLE,{len(values)},1,1,FREQ"
    for row, (frequency, value) in enumerate(zip(frequencies, values, strict=True), 1):
        yield f"*SET,{name}({row},0,1),{frequency:.9E}"
        yield f"*SET,{name}({row},1,1),{value:.9E}"


def _split_into_node_sets(rings: np.ndarray, face_indices: np.ndarray) -> Iterator[np.ndarray]:
    """Yield sets of nodes that load exactly the faces at `face_indices`.

    SF loads each face whose nodes are all listed, which can include a face beyond the surface's
    rim. One node of such a face is left out, and the faces around that node are loaded singly.
    """
    nodes = np.union1d(rings[face_indices], NO_NODE)
    foreign_faces = np.setdiff1d(np.flatnonzero(np.isin(rings, nodes).all(axis=1)), face_indices)
    is_single = np.isin(rings[face_indices], rings[foreign_faces, 0]).any(axis=1)
    for group in (rings[face_indices[~is_single]], *rings[face_indices[is_single]]):
        if group.size:
            yield np.setdiff1d(group, NO_NODE)


def _format_selection(node_ids: np.ndarray) -> Iterator[str]:
    node_ids = np.sort(node_ids)
    for index, run in enumerate(np.split(node_ids, np.flatnonzero(np.diff(node_ids) > 1) + 1)):
        yield f"NSEL,{'A' if index else 'S'},NODE,,{run[0]},{run[-1]}"


WRITER = AnsysWriter()
