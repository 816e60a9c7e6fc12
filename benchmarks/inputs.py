"""Input files of a given size for every command, for `everything` and `scaling`."""

import pickle
import shutil
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import meshio
import numpy as np
import yaml

from zetafield.adapters.fields import write_field
from zetafield.adapters.meshes import write_cabin
from zetafield.cabin_models.box import box_cabin
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.materials import Constant

from benchmarks.whole_vehicle import CABIN_SIZE, FELT, write_study
from tests.support.deck_writers import (
    FIRST_GRID_ID,
    write_ansys_archive,
    write_nastran,
    write_punch,
)
from tests.support.meshes import build_tetrahedral_box
from tests.support.recordings import (
    GRID_POSITIONS,
    Recorder,
    build_echo_field,
    draw_microphone_responses,
    load_description,
    record_sweeps,
)

DECK_SUFFIXES = ("bdf", "inp", "cdb")
NATIVE_FREQUENCIES = np.array([200.0, 300.0, 400.0])  # Hz


@dataclass(frozen=True, kw_only=True)
class InputSize:
    """The dimensions of the inputs."""

    cell_size: float  # m, of the exported field's mesh
    deck_cell_size: float  # m, of the tetrahedra in solvers' files
    bin_count: int
    patch_count: int
    sweep_duration: float  # s
    sweep_count: int
    recording_bin_count: int
    survey_position_count: int


def write_exported_study(directory: Path, size: InputSize) -> None:
    """Write study.yaml, with its cabin.msh and field.vtu."""
    write_study(directory, size.cell_size, size.bin_count, size.patch_count)
    study = yaml.safe_load((directory / "study.yaml").read_text())
    study["surfaces"] = {"floor": study["surfaces"]["floor"]}
    _write_yaml(directory / "study.yaml", study)


def write_solver_files(directory: Path, size: InputSize) -> None:
    """Write one mesh as deck.* and one field as native.*, and a study such as bdf.yaml per deck."""
    cabin = build_tetrahedral_box(CABIN_SIZE, size.deck_cell_size)
    write_nastran(directory / "deck.bdf", cabin, scale=1, density=1.2, sound_speed=343.2)
    write_ansys_archive(directory / "deck.cdb", cabin)
    write_cabin(directory / "deck.msh", cabin)
    for suffix in ("inp", "mesh", "vtu", "xdmf"):
        meshio.Mesh(cabin.points, list(cabin.cells.items())).write(directory / f"deck.{suffix}")
    surfaces = {"floor": {"select": {"normal": [0, 0, 1]}}}
    for suffix in DECK_SUFFIXES:
        study = {"cabin": {"path": f"deck.{suffix}"}, "surfaces": surfaces}
        _write_yaml(directory / f"{suffix}.yaml", study)

    values = np.exp(-2j * np.pi * np.outer(cabin.points[:, 0], NATIVE_FREQUENCIES) / 343.2)
    shutil.copyfile(directory / "deck.bdf", directory / "native.bdf")
    write_punch(
        directory / "native.pch", FIRST_GRID_ID + np.arange(len(values)), NATIVE_FREQUENCIES, values
    )
    write_field(directory / "native.xdmf", cabin, NATIVE_FREQUENCIES, values)
    _write_series(directory, cabin, values)
    _write_view(directory / "native.pos", cabin, values)


def write_recordings(directory: Path, size: InputSize) -> None:
    """Write patch.yaml for felt and plate.yaml for a rigid plate, with their WAV files."""
    bins = {"bins": size.recording_bin_count}
    patch = record_sweeps(directory, FELT, duration=size.sweep_duration, repeats=size.sweep_count)
    _write_yaml(directory / "patch.yaml", patch | bins)
    recorder = Recorder(
        field=build_echo_field(Constant(1e6)),
        responses=draw_microphone_responses(16),
        duration=size.sweep_duration,
        repeats=size.sweep_count,
    )
    plate = recorder.record_takes(directory, np.split(GRID_POSITIONS, 2), name="plate")
    _write_yaml(directory / "plate.yaml", plate | bins)


def write_loaded_measurement(directory: Path) -> None:
    """Write patch.pickle, the `Measurement` that patch.yaml describes."""
    with chdir(directory):
        patch = load_description(yaml.safe_load(Path("patch.yaml").read_text()))
        Path("patch.pickle").write_bytes(pickle.dumps(patch.measurement))


def write_tube_table(directory: Path, size: InputSize) -> None:
    """Write tube.csv, the felt's impedance with 2 % of noise."""
    frequencies = np.linspace(200, 2000, size.recording_bin_count)
    noise = np.random.default_rng(0).normal(0, 0.02, (len(frequencies), 2)) @ [1, 1j]
    zeta = FELT.zeta(frequencies) * (1 + noise)
    rows = np.column_stack([frequencies, zeta.real, zeta.imag])
    header = "frequency,zeta_real,zeta_imag"
    np.savetxt(directory / "tube.csv", rows, delimiter=",", header=header, comments="")


def write_levels(directory: Path, size: InputSize) -> None:
    """Write levels.csv, a survey of random levels."""
    generator = np.random.default_rng(0)
    positions = generator.random((size.survey_position_count, 3))
    levels = generator.normal(70, 4, (size.survey_position_count, size.bin_count))
    frequencies = np.linspace(205, 1500, size.bin_count).round()
    header = ",".join(["x", "y", "z", *(f"{frequency:g} Hz (dB)" for frequency in frequencies)])
    rows = np.hstack([positions, levels])
    np.savetxt(directory / "levels.csv", rows, delimiter=",", header=header)


def write_solved_study(directory: Path, size: InputSize) -> None:
    """Write solved.yaml, which solves a coarse box and has an ear."""
    write_cabin(directory / "coarse.msh", box_cabin((1.2, 0.9, 0.8), cell_size=0.2))
    study = {
        "cabin": {"path": "coarse.msh"},
        "solve": {
            "frequencies": {"start": 200, "stop": 600, "count": size.bin_count},
            "source": {"point": [0.1] * 3},
        },
        "surfaces": {"floor": {"material": {"model": "constant", "zeta": "2-1j"}}},
        "verify": {"ears": [[0.9, 0.4, 0.6]]},
    }
    _write_yaml(directory / "solved.yaml", study)


def _write_series(directory: Path, cabin: Cabin, values: np.ndarray) -> None:
    datasets = []
    for frequency, column in zip(NATIVE_FREQUENCIES, values.T, strict=True):
        write_field(directory / f"{frequency:g}.vtu", cabin, frequency[None], column[:, None])
        datasets.append(f'<DataSet timestep="{frequency:g}" file="{frequency:g}.vtu"/>')
    text = f"<VTKFile><Collection>{''.join(datasets)}</Collection></VTKFile>"
    (directory / "native.pvd").write_text(text)


def _write_view(path: Path, cabin: Cabin, values: np.ndarray) -> None:
    """GetDP's default format has a row for each element, and two steps for each frequency."""
    cells = cabin.cells["tetra"]
    steps = np.ascontiguousarray(values).view(float)
    rows = np.hstack([cabin.points[cells].reshape(-1, 12), *steps[cells].transpose(2, 0, 1)])
    coordinate_format, value_format = (",".join(["%.9g"] * n) for n in (12, rows.shape[1] - 12))
    footer = f"TIME{{{','.join(map(str, NATIVE_FREQUENCIES.repeat(2)))}}};\n}};"
    row_format = f"SS({coordinate_format}){{{value_format}}};"
    np.savetxt(path, rows, row_format, header='View "p" {', footer=footer, comments="")


def _write_yaml(path: Path, content: dict) -> None:
    path.write_text(yaml.safe_dump(content))
