"""Java source for COMSOL's Method Editor or Java Shell, which runs without MPh."""

import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from urllib.parse import quote

from zetafield.adapters.comsol.exports import MESH_EXPORT_SWITCHES, MESH_FILE, TREE_FILE, ExportPlan
from zetafield.adapters.comsol.model_tree import PHYSICS_TYPE
from zetafield.adapters.comsol.rational_admittance import TRANSIENT_PHYSICS_TYPES, RationalBoundary
from zetafield.adapters.comsol.write_back import (
    NumberedBoundary,
    make_rational_tag_prefix,
    make_tag_prefix,
)
from zetafield.adapters.comsol_table import format_table_rows

MAX_LITERAL_LENGTH = 30_000  # characters; Java allows 65,535 bytes in a string literal


def format_records(boundaries: Sequence[NumberedBoundary], notes: Sequence[str] = ()) -> str:
    """Serialize boundary conditions as the records that write_back.java parses.

    Each record is one ASCII line of space-separated fields, with free text percent-encoded::

        note TEXT
        surface TAG_PREFIX NAME BOUNDARY_NUMBERS ROW_COUNT
        FREQUENCY RESISTANCE REACTANCE
        end

    Parameters
    ----------
    boundaries : sequence of (ImpedanceBoundary, list of int)
        Each boundary condition with its COMSOL boundary numbers. An empty list is written as "-",
        and stands for the selection whose label is the surface's name.
    notes : sequence of str
        Messages to display in COMSOL.

    Returns
    -------
    str
    """
    lines = [f"note {quote(note)}" for note in notes]
    for boundary, boundary_numbers in boundaries:
        rows = format_table_rows(boundary.table.add_margins())
        prefix = make_tag_prefix(boundary.name)
        number_list = _format_numbers(boundary_numbers)
        lines.append(f"surface {prefix} {quote(boundary.name)} {number_list} {len(rows)}")
        lines.extend(" ".join(row) for row in rows)
    return "\n".join([*lines, "end"])


def format_export_records(plan: ExportPlan) -> str:
    """Serialize the exports as the records that call_zetafield.java parses.

    The syntax is that of `format_records`, and "-" stands for all inner solutions::

        interface COMPONENT PHYSICS GEOMETRY LENGTH_UNIT
        mesh FILE TAG SWITCHES
        field FILE SOLUTION DOMAIN_NUMBERS SOLUTION_NUMBERS

    Parameters
    ----------
    plan : ExportPlan

    Returns
    -------
    str
    """
    interface = plan.interface
    tags = f"{interface.component} {interface.tag} {interface.geometry}"
    lines = [
        f"interface {tags} {quote(interface.length_unit)}",
        f"mesh {MESH_FILE} {plan.mesh} {','.join(MESH_EXPORT_SWITCHES)}",
    ]
    for field in plan.fields.values():
        domain_list = _format_numbers(field.dataset.stored_domains)
        solution_list = _format_numbers([] if field.subset.is_complete else field.subset.numbers)
        lines.append(
            f"field {field.file_name} {field.subset.solution} {domain_list} {solution_list}"
        )
    return "\n".join(lines)


def format_error_record(message: str) -> str:
    """Serialize an error as the record that makes the method throw an exception.

    Parameters
    ----------
    message : str

    Returns
    -------
    str
    """
    return f"error {quote(message)}"


def render_script(boundaries: Sequence[NumberedBoundary], physics: str | None) -> str:
    """Render a method body that contains the impedance tables and writes them to the open model.

    Parameters
    ----------
    boundaries : sequence of (ImpedanceBoundary, list of int)
        As for `format_records`.
    physics : str or None
        Tag or label of the Pressure Acoustics interface; None if the model has only one.

    Returns
    -------
    str
        Java statements, in ASCII.
    """
    return _render_records(format_records(boundaries), physics, [PHYSICS_TYPE])


def render_rational_script(boundaries: Sequence[RationalBoundary], physics: str | None) -> str:
    """Render a method body that writes time-domain Impedance features to the open model.

    Each feature is one record, in the syntax of `format_records`::

        rational TAG_PREFIX NAME BOUNDARY_NUMBERS Y_INF PROPERTY,VALUE,... ...

    Parameters
    ----------
    boundaries : sequence of RationalBoundary
    physics : str or None
        Tag or label of a transient or time-explicit interface; None if the model has only one.

    Returns
    -------
    str
        Java statements, in ASCII.
    """
    lines = []
    for boundary in boundaries:
        fields = ["rational", make_rational_tag_prefix(boundary.name), quote(boundary.name)]
        fields += [_format_numbers(boundary.boundary_numbers), boundary.constant]
        fields += [",".join([name, *values]) for name, values in boundary.arrays.items()]
        lines.append(" ".join(fields))
    return _render_records("\n".join([*lines, "end"]), physics, TRANSIENT_PHYSICS_TYPES)


def render_desktop_method(command: Sequence[str]) -> str:
    """Render a method body that exports the open model, runs zetafield and writes back.

    Parameters
    ----------
    command : sequence of str
        The program and its arguments. The method appends ``--exported DIRECTORY UNIT``.

    Returns
    -------
    str
        Java statements, in ASCII.
    """
    program, *arguments = command
    return (
        "// zetafield: infer the impedances of the open model, and write them back into it.\n"
        + _render_template("read_tree")
        + _render_template(
            "call_zetafield", program=program, arguments=arguments, tree_file=TREE_FILE
        )
        + _render_template("write_back")
    )


def _render_records(records: str, physics: str | None, physics_types: Sequence[str]) -> str:
    chunks = [
        records[start : start + MAX_LITERAL_LENGTH]
        for start in range(0, len(records), MAX_LITERAL_LENGTH)
    ]
    return (
        "// zetafield impedances. Run this as a method, or in the Java Shell window.\n"
        + _render_template("find_physics", physics=physics, physics_types=physics_types)
        + "".join(f"records.append({json.dumps(chunk)});\n" for chunk in chunks)
        + _render_template("write_back")
    )


def _format_numbers(numbers: Sequence[int]) -> str:
    return ",".join(map(str, numbers)) or "-"


def _render_template(name: str, **values: object) -> str:
    """Substitute Java string literals, or comma-separated lists of them, into a .java file."""
    # A JSON string is a valid Java literal, so a user's text cannot become code.
    literals = {key: json.dumps(value or "").strip("[]") for key, value in values.items()}
    template = files("zetafield.adapters.comsol").joinpath(f"{name}.java").read_text("utf-8")
    return Template(template).substitute(literals)
