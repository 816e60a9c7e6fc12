"""Boundary conditions for COMSOL as files: one table per surface, and a Java method."""

from collections.abc import Sequence

from zetafield.adapters.common.export_target import ExportTarget
from zetafield.adapters.common.impedance_table import ImpedanceBoundary
from zetafield.adapters.common.mesh_data import MeshData
from zetafield.adapters.common.output_files import make_file_stems
from zetafield.adapters.comsol.java_methods import render_rational_script, render_script
from zetafield.adapters.comsol.rational_admittance import RationalBoundary, build_rational_boundary
from zetafield.adapters.comsol.write_back import NumberedBoundary, find_boundary_numbers
from zetafield.adapters.comsol_table import render_table
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.validation import error_context

SCRIPT_FILE = "apply_impedance.java"
TRANSIENT_SCRIPT_FILE = "apply_transient_impedance.java"


class ComsolWriter:
    """See `zetafield.adapters.registry.Writer`."""

    def validate_target(self, target: ExportTarget) -> None:
        """Accept any mesh: without COMSOL's numbers, the method selects boundaries by name."""

    def render_files(
        self, boundaries: Sequence[ImpedanceBoundary], target: ExportTarget
    ) -> dict[str, str]:
        """Return the Java method and the tables, by file name."""
        numbered_boundaries = pair_with_boundary_numbers(boundaries, target.mesh, target.cabin)
        files = {SCRIPT_FILE: render_script(numbered_boundaries, target.physics)}
        stems = make_file_stems(boundary.name for boundary in boundaries)
        for boundary in boundaries:
            files[f"{stems[boundary.name]}.txt"] = render_table(boundary.table)
        return files


class ComsolTransientWriter(ComsolWriter):
    """See `zetafield.adapters.registry.Writer`."""

    def render_files(
        self, boundaries: Sequence[ImpedanceBoundary], target: ExportTarget
    ) -> dict[str, str]:
        """Return the Java method that writes time-domain Impedance features, by file name."""
        numbered_boundaries = pair_with_boundary_numbers(boundaries, target.mesh, target.cabin)
        rational_boundaries = convert_to_rational(numbered_boundaries)
        script = render_rational_script(rational_boundaries, target.transient_physics)
        return {TRANSIENT_SCRIPT_FILE: script}


def convert_to_rational(boundaries: Sequence[NumberedBoundary]) -> list[RationalBoundary]:
    """Convert each of `boundaries` to the properties of a time-domain Impedance feature."""
    rational_boundaries = []
    for boundary, numbers in boundaries:
        with error_context(boundary.name):
            terms = boundary.table.rational_fit.model.split_terms(boundary.table.air)
        rational_boundaries.append(build_rational_boundary(boundary.name, numbers, **terms))
    return rational_boundaries


def pair_with_boundary_numbers(
    boundaries: Sequence[ImpedanceBoundary], mesh: MeshData, cabin: Cabin
) -> list[tuple[ImpedanceBoundary, list[int]]]:
    """Pair each boundary condition with the numbers of the COMSOL boundaries that it covers.

    Parameters
    ----------
    boundaries : sequence of ImpedanceBoundary
    mesh : MeshData
    cabin : Cabin
        With only the surfaces that the mesh names.

    Returns
    -------
    list of (ImpedanceBoundary, list of int)
        The lists are empty if the mesh is not from COMSOL.
    """
    names = [name for name in cabin.surfaces if name.isdigit()] if mesh.has_comsol_numbers else []
    return [(boundary, find_boundary_numbers(cabin, boundary, names)) for boundary in boundaries]


WRITER = ComsolWriter()
TRANSIENT_WRITER = ComsolTransientWriter()
