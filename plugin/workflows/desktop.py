"""The command `comsol-method`: a Java method for COMSOL Desktop, and the handler that it calls."""

import sys
from pathlib import Path

import numpy as np

from zetafield.adapters.comsol import java_methods
from zetafield.adapters.comsol.datasets import select_dataset, select_mesh
from zetafield.adapters.comsol.exports import (
    FIELD_FILE,
    MESH_FILE,
    TREE_FILE,
    ExportPlan,
    FieldExport,
)
from zetafield.adapters.comsol.interface import AcousticInterface, select_interface
from zetafield.adapters.comsol.model_tree import ModelTree, parse_model_tree
from zetafield.adapters.comsol.sweeps import select_solutions
from zetafield.adapters.comsol.write_back import describe_interior_surface
from zetafield.cabin_models.validation import InputError, error_context
from zetafield.config.schema import Study, load_study
from zetafield.config.sections import FieldSection
from zetafield.pipeline.geometry import Geometry, open_geometry


def render_method_source(study_path: Path, output_directory: Path) -> str:
    """Render the body of a COMSOL method that runs a study on the open model.

    Parameters
    ----------
    study_path : Path
        The method reads this file on every run.
    output_directory : Path
        The directory for the study's results.

    Returns
    -------
    str
        Java statements that call this Python interpreter.
    """
    load_study(study_path)  # so that a mistake shows in the terminal
    command = [sys.executable, "-m", "zetafield", "comsol-method", str(study_path.resolve())]
    command += ["--out", str(output_directory.resolve())]
    return java_methods.render_desktop_method(command)


def handle_method_call(
    study_path: Path, output_directory: Path, export_directory: Path, length_unit: str
) -> str:
    """Tell the COMSOL method what to export or, once it has done so, run the study on the files.

    Parameters
    ----------
    study_path : Path
    output_directory : Path
        The directory for the study's results.
    export_directory : Path
        The directory with the model's tree and, on the second call, the mesh and the fields.
    length_unit : str
        The length unit of the exported mesh.

    Returns
    -------
    str
        The records for the method. An input error is returned as a record too, because the method
        reads only standard output.
    """
    tree_path = export_directory / TREE_FILE
    try:
        study = load_study(study_path)
        plan = None  # a method from release 0.2.1 selects its exports itself
        if tree_path.exists():
            plan = plan_exports(study, parse_model_tree(tree_path.read_text("utf-8")))
            if not (export_directory / MESH_FILE).exists():
                return java_methods.format_export_records(plan)
        study = substitute_exports(study, plan, export_directory, length_unit)
        return _run_exported_study(study, output_directory)
    except (InputError, OSError) as error:
        return java_methods.format_error_record(str(error))


def plan_exports(study: Study, tree: ModelTree) -> ExportPlan:
    """Select the mesh and the solutions that a study and its scenarios need.

    Parameters
    ----------
    study : Study
    tree : ModelTree

    Returns
    -------
    ExportPlan
    """
    cabin = study.cabin
    interface = select_interface(tree, study.comsol.physics, cabin.domains, cabin.porous_domains)
    fields: dict[str | None, FieldExport] = {None: _plan_field(study, tree, interface, FIELD_FILE)}
    for index, (name, scenario) in enumerate(study.scenarios.items()):
        if scenario.comsol and not scenario.field:
            with error_context(f"In scenarios.{name}"):
                file_name = f"scenario{index}.txt"
                fields[name] = _plan_field(study.apply_scenario(name), tree, interface, file_name)
    return ExportPlan(
        interface, select_mesh(tree, interface, cabin.mesh, study.comsol.dataset), fields
    )


def substitute_exports(
    study: Study, plan: ExportPlan | None, directory: Path, length_unit: str
) -> Study:
    """Copy a study, with exported files as its mesh and its fields.

    Parameters
    ----------
    study : Study
    plan : ExportPlan or None
        What was exported. Without it, the files are read like any other export.
    directory : Path
    length_unit : str
        Of the mesh.

    Returns
    -------
    Study
    """
    interface = plan.interface if plan else None
    cabin = study.cabin.substitute_mesh(directory / MESH_FILE, length_unit, interface)
    field = FieldSection(path=directory / FIELD_FILE, parameters=study.comsol.parameters)
    scenarios = dict(study.scenarios)
    for name, export in plan.fields.items() if plan else ():
        export.validate_file(directory)
        section = FieldSection(
            path=directory / export.file_name, frequency_unit=export.dataset.frequency_unit
        )
        if name is None:
            field = section
        else:
            scenarios[name] = scenarios[name].model_copy(update={"field": section})
    changes = {"cabin": cabin, "field": field, "scenarios": scenarios, "solve": None}
    return study.model_copy(update=changes)


def _plan_field(
    study: Study, tree: ModelTree, interface: AcousticInterface, file_name: str
) -> FieldExport:
    dataset = select_dataset(tree, interface, study.comsol.dataset)
    subsets = select_solutions(tree, dataset, study.comsol.parameters, study.band)
    if len(subsets) > 1:
        raise InputError(
            f"The dataset {dataset.tag} has its frequencies in {len(subsets)} solutions of a "
            "Parametric Sweep, which may differ in their meshes; the method exports one. List the "
            "frequencies in the Frequency Domain step, or use `zetafield run` on the saved model."
        )
    return FieldExport(file_name, dataset, subsets[0])


def _run_exported_study(study: Study, output_directory: Path) -> str:
    # These imports load torch, which the method's first call does not need.
    from zetafield.workflows.boundary_export import (
        attach_boundary_numbers,
        build_boundaries,
        describe_table,
    )
    from zetafield.workflows.study import run_study

    result = run_study(study, output_directory, progress=False)
    notes, writable_boundaries = list(result.notes), []
    with open_geometry(study) as geometry:
        boundaries = build_boundaries(result, study, geometry.cabin)
        interface, interior_numbers = study.cabin.interface, _find_interior_boundaries(geometry)
        for boundary, numbers in attach_boundary_numbers(geometry, boundaries):
            if interface and (rejected := sorted(interior_numbers.intersection(numbers))):
                description = describe_interior_surface(interface, boundary.name, rejected)
                notes.append(f"{description} The surface's table is in {output_directory}.")
            else:
                notes.append(describe_table(boundary.name, boundary.table))
                writable_boundaries.append((boundary, numbers))
    return java_methods.format_records(writable_boundaries, notes)


def _find_interior_boundaries(geometry: Geometry) -> set[int]:
    """Return the numbers of the boundaries between the air and a porous domain."""
    cabin = geometry.mesh_cabin
    is_interface = np.zeros(len(cabin.boundary.faces), bool)
    for domain in cabin.porous_domains.values():
        is_interface[domain.faces] = True
    return {
        int(name)
        for name, faces in cabin.surfaces.items()
        if name.isdigit() and is_interface[faces].any()
    }
