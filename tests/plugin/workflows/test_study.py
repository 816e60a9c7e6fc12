"""Whole studies on the box cabin."""

import shutil

import meshio
import numpy as np
import pytest
from matplotlib.image import imread

import zetafield as zf
from zetafield.cli import main

from tests.support.common import TRIM, needs_solver

STUDY = """\
cabin: {path: box.msh}
field: {path: box.vtu}
air: {sound_speed: 343.2, density: 1.2}
surfaces: [floor, rear]
"""


@pytest.fixture
def directory(tmp_path, box_directory):
    return shutil.copytree(box_directory, tmp_path, dirs_exist_ok=True)


def run_study_file(directory, text=STUDY):
    (directory / "study.yaml").write_text(text, encoding="utf-8")
    return main(["run", str(directory / "study.yaml"), "--out", str(directory / "out")])


def build_study(box_directory, **keys):
    return {
        "cabin": {"path": box_directory / "box.msh"},
        "field": {"path": box_directory / "box.vtu"},
        **keys,
    }


def test_writes_tables_and_map_for_a_mesh_in_millimetres(directory, capsys):
    mesh = meshio.read(directory / "box.msh", "gmsh")
    mesh.points = mesh.points * 1000
    mesh.write(directory / "box.msh", "gmsh22")
    text = STUDY.replace("msh}", "msh, length_unit: mm}").replace("vtu}", "vtu, length_unit: m}")
    assert run_study_file(directory, text) == 0
    assert "floor" in capsys.readouterr().out
    output_directory = directory / "out"
    for name in ("floor", "rear"):
        table = np.genfromtxt(output_directory / f"impedance/{name}.csv", delimiter=",", names=True)
        assert table.dtype.names[:3] == ("frequency", "zeta_real", "zeta_imag")
        expected_zeta = TRIM[name].zeta(table["frequency"])
        actual_zeta = table["zeta_real"] + 1j * table["zeta_imag"]
        assert 1 / actual_zeta == pytest.approx(1 / expected_zeta, abs=0.002)
        comsol_table = np.loadtxt(output_directory / f"comsol/{name}.txt", comments="%")
        rows = comsol_table[np.isin(comsol_table[:, 0], table["frequency"])]
        assert rows[:, 1:] @ [1, 1j] == pytest.approx(411.84 * expected_zeta, rel=0.01)
    patches = np.genfromtxt(output_directory / "patches/floor.csv", delimiter=",", names=True)
    assert set(patches["patch"]) == {1, 2, 3, 4}
    assert (patches["complexity"] > 0).all()
    guidance = meshio.read(output_directory / "guidance.vtu")
    assert {"complexity", "nodal", "avoid"} <= set(guidance.point_data)
    assert guidance.points.max(axis=0) == pytest.approx([600, 500, 400])
    assert imread(output_directory / "guidance.png")[..., :3].std() > 0.1


def test_runs_selected_surfaces_with_noise_and_unspecified_air(box_directory):
    surfaces = {
        "mat": {
            "select": {"normal": [0, 0, 1]},
            "array": {"size": 3},
            "placements": [[0.35, 0.25, 0], [0.01, 0.25, 0]],
            "material": {"model": "Miki", "thickness": 0.04, "resistivity": 30000},
        },
        "sill": {"select": {"ids": "left", "box": [[0, 0, 0], [1, 0, 0.05]]}},
    }
    study = build_study(
        box_directory, surfaces=surfaces, band=[300, 1000], array={"d1": 0.01}, noise={"snr": 60}
    )
    result = zf.run_study(study)
    mat = result.surfaces["mat"]
    assert result.frequencies.tolist() == [400, 600, 800, 1000]
    assert mat.array == zf.TwoLayerArray(size=3, d1=0.01)
    assert (len(mat.patches), len(mat.rejections)) == (1, 1)
    assert 1e-5 < mat.mean_absolute_errors[1] < 0.01
    assert result.air.sound_speed == pytest.approx(343.2, abs=0.2)
    assert result.surfaces["sill"].spectrum is None
    for expected_note in ("gives no air", "crosses a crease", "fits nowhere"):
        assert expected_note in " ".join(result.notes)


def test_hides_the_prescribed_material_from_inference(box_directory):
    def infer_floor(material):
        study = build_study(
            box_directory, surfaces={"floor": {"placements": 1, "material": material}}
        )
        return zf.run_study(study).surfaces["floor"]

    expected, actual = infer_floor(None), infer_floor({"model": "constant", "zeta": "9 + 2i"})
    assert np.array_equal(actual.spectrum.zeta, expected.spectrum.zeta)
    assert actual.prescribed_zeta[0] == 9 + 2j


@needs_solver
def test_recovers_the_material_from_its_own_solution(box_directory):
    material = {"model": "table", "frequencies": [100, 900], "zeta": ["1-6j", "2-1j"]}
    study = {
        "cabin": {"path": box_directory / "box.msh"},
        "solve": {
            "frequencies": {"start": 300, "stop": 600, "count": 2},
            "source": {"point": [0.1, 0.1, 0.3]},
        },
        "surfaces": {"floor": {"material": material}},
    }
    assert max(zf.run_study(study).surfaces["floor"].mean_absolute_errors) < 0.003


def test_replaces_only_its_own_files_on_a_rerun(directory, capsys):
    tables = directory / "out/comsol"
    surfaces = "{'../=a:b [red]': {select: {ids: floor}, placements: 1}}"
    assert run_study_file(directory, STUDY.replace("[floor, rear]", surfaces)) == 0
    assert "../=a:b [red]" in capsys.readouterr().out
    assert [path.name for path in tables.iterdir()] == ["_=a_b [red].txt"]
    (tables / "floor.txt").write_text("user data")
    assert run_study_file(directory) == 2
    assert "floor.txt" in capsys.readouterr().err
    assert run_study_file(directory, STUDY.replace("[floor, rear]", "{rear: {placements: 1}}")) == 0
    assert {path.name for path in tables.iterdir()} == {"floor.txt", "rear.txt"}
    assert (tables / "floor.txt").read_text() == "user data"


@pytest.mark.parametrize(
    ("old_text", "new_text", "expected_message"),
    [
        ("surfaces:", "surface:", "Did you mean 'surfaces'"),
        ("density", "densty", "in air: Unknown key 'densty'. Did you mean 'density'"),
        ("rear]", "raer]", "Unknown surface 'raer'. Did you mean 'rear'"),
        ("[floor, rear]", "{floor: {placments: 2}}", "Did you mean 'placements'"),
        ("[floor, rear]", "{floor: {material: {model: micky}}}", "Did you mean 'miki'"),
        (
            "[floor, rear]",
            "{floor: {material: {model: miki, thickness: 0.1}}}",
            "needs resistivity",
        ),
        ("[floor, rear]", "{floor: {placements: many}}", "placements is 'many'"),
        (
            "[floor, rear]",
            "{floor: {array: {d1: 20}}}",
            "d1 is 20. Give a value from 0.001 to 0.2 m",
        ),
        ("[floor, rear]", "{floor: {array: {spacing: 0.2}}}", "fits on no surface"),
        ("[floor, rear]", "{floor: , all: {select: {}}}", "'floor' and 'all' share"),
        ("[floor, rear]", "!!python/object/apply:os.getcwd []", "line 4: the tag"),
        ("[floor, rear]", "[floor", "Check the YAML"),
        ("air:", "field: {path: x}\nair:", "'field' is given twice"),
        ("field: {path: box.vtu}", "", "either `field`"),
        ("box.vtu", "gone.vtu", "no file"),
        ("vtu}", "vtu, length_unit: mm}", "Check each length_unit"),
        ("vtu}", "vtu, time_convention: exp(-iwt)}", "other time_convention"),
        ("343.2", "338", "the field shows 343.2 m/s"),
        ("343.2", "343 m/s", "'343 m/s'. Give a plain number"),
        ("air:", "band: [1, 2]\nair:", "run from 200 to 1200 Hz"),
    ],
)
def test_rejects_bad_input_in_one_line(directory, capsys, old_text, new_text, expected_message):
    assert run_study_file(directory, STUDY.replace(old_text, new_text)) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert expected_message in line
    assert not (directory / "out").exists()


def test_rejects_a_path_passed_as_the_model(tmp_path):
    with pytest.raises(zf.InputError, match=r"`model` has the type str.*`cabin\.path`"):
        zf.run_study({"surfaces": ["rear"]}, tmp_path / "out", model="car.mph")
    assert not (tmp_path / "out").exists()
