"""Impedances for an Abaqus model, as three files to include."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from zetafield.adapters.common.decks import (
    format_comments,
    resolve_unit_system,
    validate_deck_target,
    validate_no_existing_impedance,
)
from zetafield.adapters.common.export_target import ExportTarget
from zetafield.adapters.common.impedance_table import ImpedanceBoundary
from zetafield.adapters.common.mesh_data import get_air_blocks
from zetafield.adapters.common.unit_systems import UnitSystem
from zetafield.cabin_models.mesh.cells import CELL_SHAPES, get_linear_type, hash_node_sets
from zetafield.cabin_models.mesh.collapsed_cells import mask_repeated_corners

MAX_NAME_LENGTH = 50  # characters of a surface's name in its Abaqus label
SURFACES_HEADER = "** zetafield surfaces. Include before *END ASSEMBLY, or else before *STEP."
PROPERTIES_HEADER = "** zetafield impedances, for exp(+i*omega*t). Include just before *STEP."
STEP_HEADER = "** zetafield impedances. Include inside the steady-state step."


class _ElementFaces(NamedTuple):
    """The elements of one block whose face `face_label` is on the cabin's boundary."""

    instance_prefix: str
    face_label: str
    element_ids: np.ndarray
    face_keys: np.ndarray


class AbaqusWriter:
    """See `zetafield.adapters.registry.Writer`."""

    def validate_target(self, target: ExportTarget) -> None:
        """Raise `InputError` unless `target` is an Abaqus deck with a valid unit system."""
        validate_deck_target(target, "abaqus")

    def render_files(
        self, boundaries: Sequence[ImpedanceBoundary], target: ExportTarget
    ) -> dict[str, str]:
        """Return the include files for the assembly, the model data and the step."""
        validate_no_existing_impedance(boundaries, target)
        units = resolve_unit_system(target)
        element_faces = list(_find_element_faces(target))
        surfaces, properties, step = [SURFACES_HEADER], [PROPERTIES_HEADER], [STEP_HEADER]
        for number, boundary in enumerate(boundaries, 1):
            safe_name = re.sub("[^A-Za-z0-9]+", "_", boundary.name)[:MAX_NAME_LENGTH]
            label = f"ZF{number}_{safe_name}"
            face_keys = target.cabin.boundary.face_hashes[boundary.faces]
            surfaces += _format_surface(label, face_keys, element_faces)
            properties += _format_property(label, boundary, units)
            step += [f"*SIMPEDANCE, PROPERTY={label}", label]
        files = {"surfaces.inp": surfaces, "properties.inp": properties, "step.inp": step}
        return {name: "\n".join(lines) + "\n" for name, lines in files.items()}


def _find_element_faces(target: ExportTarget) -> Iterator[_ElementFaces]:
    for block in get_air_blocks(target.mesh, target.air_domains):
        assert block.ids is not None
        prefix = _format_instance_prefix(block.instance)
        for number, face in enumerate(CELL_SHAPES[get_linear_type(block.cell_type)].faces, 1):
            keys = hash_node_sets(mask_repeated_corners(block.nodes[:, face]))
            is_outer = np.isin(keys, target.cabin.boundary.face_hashes)
            yield _ElementFaces(prefix, f"S{number}", block.ids[is_outer], keys[is_outer])


def _format_instance_prefix(instance: str) -> str:
    if not instance:
        return ""
    return f"{instance}." if re.fullmatch(r"[\w-]+", instance) else f'"{instance}".'


def _format_surface(
    label: str, face_keys: np.ndarray, element_faces: Sequence[_ElementFaces]
) -> list[str]:
    # Air domains may overlap, so an element may be in several blocks.
    unique_rows = dict.fromkeys(
        f"{faces.instance_prefix}{element_id}, {faces.face_label}"
        for faces in element_faces
        for element_id in faces.element_ids[np.isin(faces.face_keys, face_keys)]
    )
    return [f"*SURFACE, TYPE=ELEMENT, NAME={label}", *unique_rows]


def _format_property(label: str, boundary: ImpedanceBoundary, units: UnitSystem) -> list[str]:
    """A transient step uses the first row alone."""
    table = boundary.table.add_margins()
    frequencies, impedance = units.convert_rows(table)
    admittance = 1 / impedance
    compliance = admittance.imag / (2 * np.pi * frequencies)  # 1/k1; the conductance is 1/c1
    rows = [
        ", ".join(f"{value:.9E}" for value in row)
        for row in zip(compliance, admittance.real, frequencies, strict=True)
    ]
    keyword = f"*IMPEDANCE PROPERTY, NAME={label}, DATA=ADMITTANCE"
    return [*format_comments(boundary.name, table, "**"), keyword, *rows]


WRITER = AbaqusWriter()
