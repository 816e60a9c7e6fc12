"""CPU time of each command on ten times the input, in one dimension at a time.

The imports are not timed, as they would hide the growth. Exits 1 if a ratio exceeds `MAX_RATIO`.
"""

import argparse
import gc
import io
import os
import shlex
import sys
from collections.abc import Callable, Sequence
from contextlib import chdir, redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from zetafield import cli
from zetafield.cli.exit_status import ExitStatus

from benchmarks import inputs
from benchmarks.inputs import InputSize
from benchmarks.profiling import read_cpu_seconds

MAX_RATIO = 12.0
BASE_SIZE = InputSize(
    cell_size=0.06,
    deck_cell_size=0.11,
    bin_count=8,
    patch_count=4,
    sweep_duration=1,
    sweep_count=2,
    recording_bin_count=40,
    survey_position_count=15,
)
CELL_FACTOR = 10 ** (-1 / 3)  # of the cell size, for ten times the cells


class _Case(NamedTuple):
    """A field of `InputSize` with its factor, the writer of the inputs, and the commands."""

    dimension: str
    factor: float
    write_inputs: Callable[[Path, InputSize], None]
    commands: Sequence[str]


READ_COMMANDS = [
    *(f"inspect deck.{suffix}" for suffix in ("bdf", "inp", "cdb", "msh", "mesh", "vtu", "xdmf")),
    *(f"inspect native.{suffix}" for suffix in ("pch", "pos", "pvd", "xdmf")),
]
STUDY_COMMANDS = ["points study.yaml", "run study.yaml", "plan study.yaml", "apply study.yaml"]
RECORDING_COMMANDS = ["calibrate plate.yaml", "check patch.yaml", "infer patch.yaml"]
TUBE_COMMANDS = [
    "fit tube.csv",
    "compare tube.csv materials/tube.json",
    "apply --results materials/tube.json --to rational",
]
SOLVER_COMMANDS = ["run solved.yaml", "verify solved.yaml"]
CASES = {
    "elements": _Case("deck_cell_size", CELL_FACTOR, inputs.write_solver_files, READ_COMMANDS),
    "nodes": _Case("cell_size", CELL_FACTOR, inputs.write_exported_study, STUDY_COMMANDS),
    "bins": _Case("bin_count", 10, inputs.write_exported_study, STUDY_COMMANDS),
    "patches": _Case("patch_count", 10, inputs.write_exported_study, STUDY_COMMANDS[:2]),
    "sweeps": _Case("sweep_count", 10, inputs.write_recordings, RECORDING_COMMANDS),
    "recorded-bins": _Case("recording_bin_count", 10, inputs.write_recordings, RECORDING_COMMANDS),
    "tube-bins": _Case("recording_bin_count", 10, inputs.write_tube_table, TUBE_COMMANDS),
    "positions": _Case("survey_position_count", 10, inputs.write_levels, ["survey levels.csv"]),
    "solved-bins": _Case("bin_count", 10, inputs.write_solved_study, SOLVER_COMMANDS),
}


def _time_commands(case: _Case, size: InputSize) -> list[float]:
    durations = []
    with TemporaryDirectory() as directory, chdir(directory):
        case.write_inputs(Path(), size)
        for index, command in enumerate(case.commands):
            os.environ["ZETAFIELD_CACHE"] = str(Path(directory, f"cache{index}"))
            start_time = read_cpu_seconds()
            with redirect_stdout(io.StringIO()):
                status = cli.main(shlex.split(command))
            durations.append(read_cpu_seconds() - start_time)
            if status == ExitStatus.BAD_INPUT:
                raise RuntimeError(f"{command!r} exited with status {status}.")
    return durations


def main() -> None:
    """Print one table row for each dimension and command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    options = parser.parse_args()
    gc.set_threshold(cli.GC_THRESHOLD)  # as `cli.launch` does
    print("| Ten times the | Command | Base (s) | Ten times (s) | Ratio |\n|---|---|---|---|---|")
    used_commands: set[str] = set()
    ratios = []
    for name in options.cases:
        case = CASES[name]
        if not used_commands.issuperset(case.commands):
            _time_commands(case, BASE_SIZE)  # triggers the lazy imports
            used_commands.update(case.commands)
        value = getattr(BASE_SIZE, case.dimension) * case.factor
        sizes = BASE_SIZE, replace(BASE_SIZE, **{case.dimension: value})
        durations = [_time_commands(case, size) for size in sizes]
        for command, base, large in zip(case.commands, *durations, strict=True):
            ratios.append(large / base)
            print(
                f"| {name} | `{command}` | {base:.2f} | {large:.2f} | {ratios[-1]:.1f} |",
                flush=True,
            )
    sys.exit(max(ratios) > MAX_RATIO)


if __name__ == "__main__":
    main()
