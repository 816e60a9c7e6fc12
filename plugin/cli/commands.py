"""The handler of each command. Imports are local, so that ``--help`` loads no numerical library."""

import json
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from zetafield.cli.exit_status import ExitStatus


def handle_init(options: Namespace) -> None:
    """Write a study file for a mesh.

    Parameters
    ----------
    options : Namespace
        `mesh`, `out`, `length_unit`, `tag`, `air_point`, and the options for starting COMSOL.
    """
    from zetafield.adapters.comsol.session import StartOptions
    from zetafield.cabin_models.validation import format_list
    from zetafield.workflows.template import write_template

    keys = {"length_unit": options.length_unit, "mesh": options.tag, "air_point": options.air_point}
    specified_keys = {key: value for key, value in keys.items() if value}
    start_options = StartOptions(options.comsol_version, options.cores, options.classkit)
    surface_names = write_template(options.mesh, options.out, specified_keys, start_options)
    print(f"Wrote {options.out}. The mesh's surfaces are: {format_list(surface_names, 20)}.")


def handle_run(options: Namespace) -> None:
    """Run a study, locally or on a Dask cluster.

    Parameters
    ----------
    options : Namespace
        `study`, `out`, `scheduler`, `engine` and `device`.
    """
    with _connect_to_cluster(options.scheduler) if options.scheduler else nullcontext() as executor:
        _run_and_print_study(options.study, options.out, options, executor)


def handle_plan(options: Namespace) -> None:
    """Write a study's map and plan.

    Parameters
    ----------
    options : Namespace
        `study`, `out` and `device`.
    """
    from zetafield.workflows.study import plan_study

    _print_result(plan_study(options.study, options.out, device=options.device))
    print(f"The plan is in {options.out}.")


def handle_infer(options: Namespace) -> None:
    """Infer measured patches without a cabin.

    Parameters
    ----------
    options : Namespace
        `files`, `out`, `engine`, `device` and the options that describe a recording.
    """
    from zetafield.cli.measurement_options import build_study

    _run_and_print_study(build_study(options), options.out, options)


def handle_check(options: Namespace) -> ExitStatus:
    """Print whether to keep or repeat the recordings of one position.

    Parameters
    ----------
    options : Namespace
        `files`, `device` and the options that describe a recording.

    Returns
    -------
    ExitStatus
    """
    from zetafield.cli.measurement_options import build_single_description
    from zetafield.workflows.measurement_check import check_measurement

    check = check_measurement(build_single_description(options), device=options.device)
    print(check)
    return ExitStatus.SUCCESS if check.passed else ExitStatus.CHECK_FAILED


def handle_calibrate(options: Namespace) -> None:
    """Write the calibration tables, and print each microphone's mean response.

    Parameters
    ----------
    options : Namespace
        `files`, `out`, `rigid` and the options that describe a recording.
    """
    from zetafield.cli.measurement_options import build_single_description
    from zetafield.workflows.calibration import MAGNITUDE_FILE, PHASE_FILE, calibrate_microphones

    description = build_single_description(options)
    print(calibrate_microphones(description, options.out, rigid=options.rigid))
    print("Add to each description, with paths relative to it:")
    print("calibration:")
    for key, name in (("magnitude_db", MAGNITUDE_FILE), ("phase_deg", PHASE_FILE)):
        print(f"  {key}: {json.dumps((options.out / name).as_posix(), ensure_ascii=False)}")


def handle_survey(options: Namespace) -> None:
    """Reconstruct a field from measured levels, and print where to measure next.

    Parameters
    ----------
    options : Namespace
        `temperature`, and the arguments of `run_survey` except `air`.
    """
    from zetafield.cabin_models.air import Air
    from zetafield.cabin_models.validation import format_list
    from zetafield.workflows.survey import run_survey

    result = run_survey(
        options.table,
        options.out,
        cabin=options.cabin,
        length_unit=options.length_unit,
        cabin_unit=options.cabin_unit,
        level_unit=options.level_unit,
        narrow_band=options.narrow_band,
        air=Air.from_conditions(options.temperature),
        device=options.device,
    )
    if (wall_fraction := result.reached_wall_fraction) is not None:
        print(f"The survey covers {wall_fraction:.0%} of the walls. The rest is unknown.")
    if near_field_frequencies := result.field.frequencies[result.field.near_field].tolist():
        print(
            f"At {format_list(near_field_frequencies)} Hz the levels are those of a near field, so "
            "they are only interpolated."
        )
    print("Measure next at (m):")
    for position in result.next_positions:
        print("  " + ", ".join(f"{coordinate:.3f}" for coordinate in position))
    print(f"The maps are in {options.out}.")


def handle_verify(options: Namespace) -> ExitStatus:
    """Solve again with the written tables, and print the level differences.

    Parameters
    ----------
    options : Namespace
        `study` and `results`.

    Returns
    -------
    ExitStatus
    """
    from zetafield.workflows.verification import verify_impedance

    verification = verify_impedance(options.study, options.results)
    _print_result(verification)
    return ExitStatus.SUCCESS if verification.passed else ExitStatus.CHECK_FAILED


def handle_points(options: Namespace) -> None:
    """Write the coordinates of a study's microphones.

    Parameters
    ----------
    options : Namespace
        `study` and `out`.
    """
    from zetafield.workflows.microphone_export import export_microphones

    point_count = len(export_microphones(options.study, options.out))
    print(f"Wrote {point_count} points to {options.out}, in the mesh's length unit.")


def handle_inspect(options: Namespace) -> None:
    """Print the contents of a mesh, field or recording.

    Parameters
    ----------
    options : Namespace
        `file` and `json`.
    """
    from zetafield.adapters.inspection import inspect_file
    from zetafield.cli.file_contents import format_file_contents

    contents = inspect_file(options.file)
    print(json.dumps(contents) if options.json else format_file_contents(contents))


def handle_demo(options: Namespace) -> None:
    """Write the study of the sedan or of the box, and run it.

    Parameters
    ----------
    options : Namespace
        `out`, `box`, `windows_open`, `engine` and `device`.
    """
    from zetafield.cabin_models.fem.solver_import import has_solver
    from zetafield.workflows.demo import write_box_demo, write_sedan_demo

    uses_box = options.box
    if not (uses_box or options.windows_open or has_solver()):
        print("NGSolve is not installed, so the demo uses the box cabin and its exact field.")
        uses_box = True
    if uses_box:
        study_path = write_box_demo(options.out)
    else:
        study_path = write_sedan_demo(options.out, windows_open=options.windows_open)
    print(f"Wrote {study_path}.", flush=True)
    _run_and_print_study(study_path, options.out / "results", options)


def handle_comsol_method(options: Namespace) -> None:
    """Print the Java method for COMSOL Desktop, or answer a call from that method.

    Parameters
    ----------
    options : Namespace
        `study`, `out`, and `exported`: the directory and the length unit of the method's export.
    """
    from zetafield.workflows.desktop import handle_method_call, render_method_source

    if options.exported:
        export_directory, length_unit = options.exported
        print(handle_method_call(options.study, options.out, Path(export_directory), length_unit))
    else:
        print(render_method_source(options.study, options.out))


def handle_comsol_check(options: Namespace) -> ExitStatus:
    """Run the checks against the installed COMSOL, and print each result.

    Parameters
    ----------
    options : Namespace
        `comsol_version`, `cores` and `classkit`.

    Returns
    -------
    ExitStatus
    """
    from zetafield.adapters.comsol.session import StartOptions
    from zetafield.workflows.comsol_check import check_comsol

    status = ExitStatus.SUCCESS
    start_options = StartOptions(options.comsol_version, options.cores, options.classkit)
    for check in check_comsol(start_options):
        print(check.format_line(), flush=True)
        if not check.passed:
            status = ExitStatus.CHECK_FAILED
    return status


@contextmanager
def _connect_to_cluster(address: str) -> Iterator[Executor]:
    from zetafield.cabin_models.validation import InputError

    if not find_spec("distributed"):
        raise InputError('--scheduler needs Dask. In the clone, run: pip install ".[cluster]"')
    from distributed import Client

    try:
        client = Client(address)
    except (ValueError, OSError) as error:
        raise InputError(
            f"--scheduler is {address!r}: {error}. Give the address that `dask scheduler` prints, "
            "such as tcp://host:8786."
        ) from None
    with client:
        yield client.get_executor(pure=False)


def _run_and_print_study(
    study: Any, output_directory: Path, options: Namespace, executor: Executor | None = None
) -> None:
    from zetafield.cli.setup_table import build_setup_table
    from zetafield.workflows.study import run_study

    result = run_study(
        study, output_directory, engine=options.engine, executor=executor, device=options.device
    )
    _print_result(result)
    if setup_table := build_setup_table(result.surfaces):
        _print_result(setup_table)
    print(f"The results are in {output_directory}.")


def _print_result(result: object) -> None:
    from rich.console import Console

    Console().print(result)
