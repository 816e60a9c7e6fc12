"""The commands and their options."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from zetafield.cli import commands, material_commands
from zetafield.inference.registry import DEFAULT_ENGINE, ENGINES

# The options that stand for the keys of a measurement description.
RECORDING_OPTIONS = {
    "temperature": "in degrees Celsius, or with a unit, as 72F",
    "humidity": "in percent (default: 50)",
    "d1": "from the surface to the lower layer, in m",
    "d2": "between the layers, in m",
    "spacing": "within a layer, in m",
    "channels": "the channel map: a CSV file, or Acoular's XML",
    "length-unit": "of the positions (default: m)",
    "sweep": "the excitation, a WAV file",
    "reference": "the channel that gives both layers a common phase",
    "magnitude-db": "the magnitude calibration, a CSV file",
    "phase-deg": "the phase calibration, a CSV file",
    "calibration-files": 'each microphone\'s calibration file, as "mic*.txt"',
    "time-convention": "exp(+jwt) (default) or exp(-jwt)",
    "tolerances": "of the set-up: hand-placed (default), or exact for simulated data",
    "model": "the trim's family of materials, if known, such as jca",
    "thickness": "of the trim, if known, in m",
    "resistivity": "of the trim, if known, in Pa*s/m^2",
    "tube-diameter": "of an impedance tube, in m; its microphones are at d1 and d1 + d2",
}
RECORDING_FLAGS = {
    "impulse-responses": "the time signals are impulse responses",
    "synchronised": "both layers have the same timing and level",
}


def _add_verbose_option(parser: ArgumentParser, default: object) -> None:
    parser.add_argument(
        "--verbose", action="store_true", default=default, help="log each step on standard error"
    )


def _add_study_argument(parser: ArgumentParser) -> None:
    parser.add_argument("study", type=Path, help="the study's YAML file")


def _add_output_option(parser: ArgumentParser, default: str) -> None:
    parser.add_argument("--out", type=Path, default=Path(default), help=f"default: {default}")


def _add_results_option(parser: ArgumentParser) -> None:
    parser.add_argument("--results", type=Path, default=Path("results"), help="default: results")


def _add_engine_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--engine", help=f"{', '.join(ENGINES)} (default: the study's, or {DEFAULT_ENGINE})"
    )


def _add_device_option(parser: ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="auto (default), cpu, cuda or cuda:N")


def _add_comsol_start_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("for starting COMSOL")
    group.add_argument("--comsol-version", help="such as 6.3 (default: the latest installed)")
    group.add_argument("--cores", type=int, help="default: all")
    group.add_argument("--classkit", action="store_true", help="use a class-kit licence")


def _add_init_options(parser: ArgumentParser) -> None:
    parser.add_argument("mesh", type=Path, help="a mesh, or a COMSOL model")
    _add_output_option(parser, "study.yaml")
    parser.add_argument("--length-unit", help="default: m or mm, by the mesh's size")
    parser.add_argument("--tag", help="which mesh, where the file has several")
    parser.add_argument("--air-point", nargs=3, type=float, help="in m, for walls that are open")
    _add_comsol_start_options(parser)


def _add_run_options(parser: ArgumentParser) -> None:
    _add_study_argument(parser)
    _add_output_option(parser, "results")
    parser.add_argument("--scheduler", help="a Dask scheduler's address, to infer on its workers")
    _add_engine_option(parser)
    _add_device_option(parser)


def _add_plan_options(parser: ArgumentParser) -> None:
    _add_study_argument(parser)
    _add_output_option(parser, "plan")
    _add_device_option(parser)


def _add_recording_options(parser: ArgumentParser, description_help: str) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        type=Path,
        metavar="FILE",
        help=f"{description_help}; or one recording (CSV, UFF, WAV, HDF5), or two for the lower "
        'and the upper layer. A quoted name, as "mic*.wav", stands for one file for each channel',
    )
    group = parser.add_argument_group("for a recording without a description")
    for name, help_text in RECORDING_OPTIONS.items():
        group.add_argument(f"--{name}", help=help_text)
    group.add_argument("--band", nargs=2, metavar=("LOW", "HIGH"), help="in Hz")
    for name, help_text in RECORDING_FLAGS.items():
        group.add_argument(f"--{name}", action="store_true", default=None, help=help_text)


def _add_infer_options(parser: ArgumentParser) -> None:
    _add_recording_options(parser, "YAML descriptions of patches")
    _add_output_option(parser, "results")
    _add_engine_option(parser)
    _add_device_option(parser)


def _add_check_options(parser: ArgumentParser) -> None:
    _add_recording_options(parser, "the YAML description of one patch")
    _add_device_option(parser)


def _add_calibrate_options(parser: ArgumentParser) -> None:
    _add_recording_options(parser, "the YAML description of the takes")
    _add_output_option(parser, "calibration")
    parser.add_argument(
        "--rigid", action="store_true", help="the takes with a `turn` are over a rigid plate too"
    )


def _add_survey_options(parser: ArgumentParser) -> None:
    parser.add_argument("table", type=Path, help="positions and narrow-band levels, as CSV")
    _add_output_option(parser, "survey")
    parser.add_argument("--cabin", type=Path, help="a mesh, for the nodal zones on its walls")
    parser.add_argument("--length-unit", default="m", help="of the positions (default: m)")
    parser.add_argument("--cabin-unit", help="of the mesh (default: as --length-unit)")
    parser.add_argument("--level-unit", help="dB or Pa, if the column names give no unit")
    parser.add_argument(
        "--narrow-band", action="store_true", help="the levels are not band averages"
    )
    parser.add_argument("--temperature", type=float, default=20.0, help="in degrees Celsius")
    _add_device_option(parser)


def _add_verify_options(parser: ArgumentParser) -> None:
    _add_study_argument(parser)
    _add_results_option(parser)


def _add_points_options(parser: ArgumentParser) -> None:
    _add_study_argument(parser)
    _add_output_option(parser, "microphones.txt")


def _add_inspect_options(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    parser.add_argument("--json", action="store_true", help="print JSON")


def _add_demo_options(parser: ArgumentParser) -> None:
    _add_output_option(parser, "demo")
    cabins = parser.add_mutually_exclusive_group()
    cabins.add_argument("--windows-open", action="store_true", help="open the side windows")
    cabins.add_argument("--box", action="store_true", help="use the box, which needs no solver")
    _add_engine_option(parser)
    _add_device_option(parser)


def _add_comsol_method_options(parser: ArgumentParser) -> None:
    _add_study_argument(parser)
    _add_output_option(parser, "results")
    parser.add_argument("--exported", nargs=2, help=SUPPRESS)  # passed by the Java method


@dataclass(frozen=True)
class _Command:
    summary: str
    handler: Callable[[Namespace], int | None]
    add_options: Callable[[ArgumentParser], None] | None = None


COMMANDS = {
    "init": _Command(
        "write a commented study file that lists a mesh's surfaces",
        commands.handle_init,
        _add_init_options,
    ),
    "run": _Command(
        "infer a study's impedances, and write its map, plan and report",
        commands.handle_run,
        _add_run_options,
    ),
    "plan": _Command(
        "map where to measure, plan the positions and compare scenarios",
        commands.handle_plan,
        _add_plan_options,
    ),
    "calibrate": _Command(
        "estimate the microphones' gain and phase, over a rigid plate or with the array turned",
        commands.handle_calibrate,
        _add_calibrate_options,
    ),
    "check": _Command(
        "tell whether to keep or repeat the recordings of one position",
        commands.handle_check,
        _add_check_options,
    ),
    "infer": _Command(
        "infer impedances from measurements",
        commands.handle_infer,
        _add_infer_options,
    ),
    "survey": _Command(
        "reconstruct levels and nodal zones from magnitudes alone",
        commands.handle_survey,
        _add_survey_options,
    ),
    "fit": _Command(
        "fit a material model to each surface, or to an impedance tube's table",
        material_commands.handle_fit,
        material_commands.add_fit_options,
    ),
    "compare": _Command(
        "show two results side by side, and where they differ by more than their intervals",
        material_commands.handle_compare,
        material_commands.add_compare_options,
    ),
    "apply": _Command(
        "write the results as boundary conditions for a solver",
        material_commands.handle_apply,
        material_commands.add_apply_options,
    ),
    "verify": _Command(
        "solve again with the written tables, and compare levels at the ears",
        commands.handle_verify,
        _add_verify_options,
    ),
    "points": _Command(
        "write the microphones' coordinates, for any solver to evaluate",
        commands.handle_points,
        _add_points_options,
    ),
    "inspect": _Command(
        "list the contents of a mesh, field or recording",
        commands.handle_inspect,
        _add_inspect_options,
    ),
    "demo": _Command(
        "solve a sedan and recover its trim",
        commands.handle_demo,
        _add_demo_options,
    ),
    "comsol-method": _Command(
        "print a Java method that runs a study from COMSOL Desktop",
        commands.handle_comsol_method,
        _add_comsol_method_options,
    ),
    "comsol-check": _Command(
        "test zetafield against your COMSOL, on a duct with a known impedance",
        commands.handle_comsol_check,
        _add_comsol_start_options,
    ),
}


def build_parser() -> ArgumentParser:
    """Return the parser. Its result has the command's function as `handler`."""
    parser = ArgumentParser(
        prog="zetafield",
        description="Surface impedance of cabin trim from a small microphone array.",
    )
    parser.add_argument("--version", action="version", version=f"zetafield {version('zetafield')}")
    _add_verbose_option(parser, default=False)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=command.summary, description=command.summary)
        subparser.set_defaults(handler=command.handler)
        if command.add_options:
            command.add_options(subparser)
        # A default here would override a --verbose that precedes the command.
        _add_verbose_option(subparser, default=SUPPRESS)
    return parser
