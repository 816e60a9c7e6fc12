"""Impedances for GetDP, as a file to include: a region and a function for each surface."""

from collections.abc import Sequence

import numpy as np

from zetafield.adapters.common.decks import format_comments, validate_no_porous_interface
from zetafield.adapters.common.export_target import ExportTarget
from zetafield.adapters.common.impedance_table import ImpedanceBoundary
from zetafield.adapters.common.unit_systems import SI_NAME
from zetafield.cabin_models.validation import InputError

HEADER = """\
// zetafield impedances in Pa s/m, for exp(+j*omega*t). Include this file before the formulation.
// Beside grad(p).grad(q) - k^2 p q, and with the frequency f in Hz, the surfaces add
//   Integral { [ Complex[0, 2*Pi*f*rho] / ZF_Impedance[f] * Dof{p}, {p} ]; In ZF_Surfaces; ... }"""


class GetDpWriter:
    """See `zetafield.adapters.registry.Writer`."""

    def validate_target(self, target: ExportTarget) -> None:
        """Raise `InputError` unless `target` is a Gmsh mesh with physical surfaces, in SI units."""
        if not target.mesh.physical_tags:
            raise InputError(
                "cabin.path has no physical surfaces of Gmsh, by which GetDP selects a region. "
                "Give the .msh file that GetDP solves as cabin.path."
            )
        if (target.units or SI_NAME).lower() != SI_NAME:
            raise InputError(
                f"--units is {target.units}, but the file for GetDP is always in {SI_NAME}. Omit "
                "--units, and scale the mesh with GetDP's -msh_scaling."
            )

    def render_files(
        self, boundaries: Sequence[ImpedanceBoundary], target: ExportTarget
    ) -> dict[str, str]:
        """Return one file, which defines the region ZF_Surfaces and the function ZF_Impedance."""
        validate_no_porous_interface(boundaries, target)
        labels = [f"ZF{number}" for number in range(1, len(boundaries) + 1)]
        lines = [HEADER]
        for label, boundary in zip(labels, boundaries, strict=True):
            # InterpolationLinear is real, fails below its table, and extrapolates above it.
            table = boundary.table.add_margins()
            frequencies, impedance = table.frequencies, table.impedance
            tags = ", ".join(map(str, _find_physical_tags(boundary, target)))
            lines += [
                *format_comments(boundary.name, table, "//"),
                f"Group {{ {label} = Region[{{{tags}}}]; }}",
                "Function {",
                _format_list(f"{label}_Resistance", frequencies, impedance.real),
                _format_list(f"{label}_Reactance", frequencies, impedance.imag),
                f"  ZF_Impedance[{label}] = Complex[",
                f"    InterpolationLinear[$1]{{{label}_Resistance()}},",
                f"    InterpolationLinear[$1]{{{label}_Reactance()}}];",
                "}",
            ]
        lines.append(f"Group {{ ZF_Surfaces = Region[{{{', '.join(labels)}}}]; }}")
        return {"impedance.pro": "\n".join(lines) + "\n"}


def _find_physical_tags(boundary: ImpedanceBoundary, target: ExportTarget) -> list[int]:
    """Cover the surface with groups that do not overlap, as GetDP would integrate a face twice."""
    surfaces, physical_tags = target.cabin.surfaces, target.mesh.physical_tags
    remaining_faces, tags = boundary.faces, []
    for name in sorted(physical_tags, key=lambda name: -len(surfaces[name])):
        # A group may have further faces inside the air, which GetDP would load too.
        cell_count = sum(len(block.nodes) for block in target.mesh.surfaces[name])
        if 0 < cell_count == len(surfaces[name]) and np.isin(surfaces[name], remaining_faces).all():
            remaining_faces = np.setdiff1d(remaining_faces, surfaces[name])
            tags += physical_tags[name]
    if remaining_faces.size:
        raise InputError(
            f"{remaining_faces.size} of the {len(boundary.faces)} faces of {boundary.name!r} are "
            "not covered by whole physical surfaces, so GetDP cannot select them. Give the surface "
            "a physical group of its own in the mesh."
        )
    return tags


def _format_list(name: str, frequencies: np.ndarray, values: np.ndarray) -> str:
    rows = (f"    {x:.9e}, {y:.9e}" for x, y in zip(frequencies, values, strict=True))
    return f"  {name}() = {{\n" + ",\n".join(rows) + "\n  };"


WRITER = GetDpWriter()
