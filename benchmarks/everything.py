"""Time and memory of every command and public function, each in a new process."""

import argparse
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from zetafield.adapters.registry import TABLE_WRITERS

from benchmarks import inputs
from benchmarks.inputs import DECK_SUFFIXES, InputSize
from benchmarks.profiling import Profile, profile_statement

SIZES = {
    "small": InputSize(
        cell_size=0.06,
        deck_cell_size=0.11,
        bin_count=6,
        patch_count=4,
        sweep_duration=1,
        sweep_count=2,
        recording_bin_count=200,
        survey_position_count=15,
    ),
    "large": InputSize(
        cell_size=0.03,
        deck_cell_size=0.045,
        bin_count=40,
        patch_count=40,
        sweep_duration=5,
        sweep_count=8,
        recording_bin_count=800,
        survey_position_count=100,
    ),
}
INPUT_WRITERS = (
    inputs.write_exported_study,
    inputs.write_solver_files,
    inputs.write_recordings,
    inputs.write_tube_table,
    inputs.write_levels,
    inputs.write_solved_study,
)
STARTUP_ARGUMENTS = {"python": ["-c", ""], "zetafield --help": ["-m", "zetafield", "--help"]}
# Some commands read what an earlier one wrote.
COMMANDS = [
    "init cabin.msh --out new.yaml",
    "inspect cabin.msh",
    "inspect field.vtu",
    *(f"inspect deck.{suffix}" for suffix in DECK_SUFFIXES),
    *(f"inspect native.{suffix}" for suffix in ("pch", "pos", "pvd", "xdmf")),
    "inspect lower.wav",
    "points study.yaml",
    "run study.yaml",
    "plan study.yaml",
    "apply study.yaml",
    "apply study.yaml --to getdp --out getdp",
    "apply study.yaml --to comsol-transient --out transient",
    *(f"apply {suffix}.yaml --units m-kg-s --out {suffix}" for suffix in DECK_SUFFIXES),
    *(f"apply --to {name} --out {name}" for name in TABLE_WRITERS),
    "calibrate plate.yaml",
    "check patch.yaml",
    "infer patch.yaml --out measured",
    "fit tube.csv",
    "fit measured --out fitted",
    "compare measured tube.csv",
    "survey levels.csv --cabin cabin.msh",
    "plan solved.yaml --out solved_plan",
    "run solved.yaml --out solved",
    "verify solved.yaml --results solved",
    "comsol-method study.yaml",
]
SMALL_COMMANDS = ["demo --box"]
COMMAND_SCRIPT = """
import sys
from zetafield.cli import launch
sys.argv[1:] = {arguments}
try:
    launch()
except SystemExit as exit_request:
    assert not exit_request.code
"""
# The baseline of `zetafield infer`: the same measurement, in a script that only imports and infers.
INFER_SCRIPT = """
import pickle, zetafield as zf
zf.infer_impedance(pickle.load(open("patch.pickle", "rb")))
"""
SETUP = """
import numpy as np, zetafield as zf
from dataclasses import replace
from zetafield.cabin_models.half_space import PlaneWaves
from zetafield.cabin_models.materials import Constant
frequencies, positions = np.linspace(200, 1500, {bin_count}), zf.TwoLayerArray().positions
pressure = PlaneWaves.draw_diffuse(frequencies, Constant(2 - 1j)).pressure(positions)
hand_placed = zf.Measurement(frequencies, positions, pressure).with_noise(60)
measurement = replace(hand_placed, tolerances=zf.SetupTolerances.exact())
table = np.loadtxt("levels.csv", delimiter=",")
survey = frequencies, table[:, :3], 10 ** (table[:, 3:] / 20)
tube = np.loadtxt("tube.csv", delimiter=",", skiprows=1)
curve = tube[:, 0], tube[:, 1] + 1j * tube[:, 2]
# Triggers the lazy imports.
zf.infer_impedance, zf.reconstruct_magnitude, zf.open_results, zf.fit_material, zf.write_material
"""
CALLS = [
    "zf.infer_impedance(measurement)",
    "zf.infer_impedance(hand_placed)",
    "zf.infer_patches([measurement] * {patch_count})",
    "zf.infer_impedance(measurement, engine=zf.Siren(epochs=100))",
    "zf.write_material('felt.json', zf.fit_material(*curve))",
    "zf.read_material('felt.json').zeta(curve[0])",
    "zf.reconstruct_magnitude(*survey).interval(positions)",
    "zf.reconstruct_magnitude(*survey, engine=zf.Prb(iterations=20))",
    "zf.open_results('results')",
]


def _list_statements(size_name: str) -> Iterator[tuple[str, str, str]]:
    """Yield a label, a statement and its setup."""
    for command in (*COMMANDS, *(SMALL_COMMANDS if size_name == "small" else ())):
        yield f"zetafield {command}", COMMAND_SCRIPT.format(arguments=shlex.split(command)), ""
        if command.startswith("infer"):
            yield "a script that only imports and infers", INFER_SCRIPT, ""
    size = SIZES[size_name]
    for template in CALLS:
        call = template.format(patch_count=size.patch_count)
        yield call, call, SETUP.format(bin_count=size.bin_count)


def _profile_entry_points(size_name: str, patterns: list[str]) -> Iterator[tuple[str, Profile]]:
    with TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        for write_inputs in INPUT_WRITERS:
            write_inputs(directory, SIZES[size_name])
        inputs.write_loaded_measurement(directory)
        for index, (label, statement, setup) in enumerate(_list_statements(size_name)):
            if any(pattern in label for pattern in patterns):
                os.environ["ZETAFIELD_CACHE"] = str(directory / f"cache{index}")
                yield label, profile_statement(statement, setup=setup, directory=directory)


def main() -> None:
    """Print the start-up times, and one table for each input size."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=list(SIZES), help=" or ".join(SIZES))
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the rows' labels")
    options = parser.parse_args()
    for label, arguments in STARTUP_ARGUMENTS.items():
        start_time = time.perf_counter()
        subprocess.run([sys.executable, *arguments], capture_output=True, check=True)
        print(f"{label}: {time.perf_counter() - start_time:.2f} s")
    for size_name in options.sizes:
        print(
            f"\n| {size_name} | Seconds | CPU seconds of the process | Peak MB |\n|---|---|---|---|"
        )
        for label, profile in _profile_entry_points(size_name, options.only):
            times = f"{profile.seconds:.2f} | {profile.cpu_seconds:.2f}"
            print(f"| `{label}` | {times} | {profile.peak_mb:.0f} |", flush=True)


if __name__ == "__main__":
    main()
