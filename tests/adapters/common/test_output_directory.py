"""No command loses another job's results, or a file that the user has edited."""

import errno
import shutil
import time
from pathlib import Path

import numpy as np
import pytest

import zetafield as zf
from zetafield.adapters.common.output_files import stage_files
from zetafield.cabin_models.half_space import PlaneWaves
from zetafield.cli import main

from tests.support.common import FELT, STORED_DIRECTORY

RELEASE = STORED_DIRECTORY / "release-0.2.1"
STUDY = """\
cabin: {path: box.msh}
field: {path: box.vtu}
air: {sound_speed: 343.2, density: 1.2}
surfaces: {floor: {placements: 1}, rear: {placements: 1}}
guidance: false
"""
DESCRIPTION = """\
recording: {}.csv
array: {{d1: 0.02, d2: 0.03, spacing: 0.025}}
air: {{sound_speed: 343.2}}
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, box_directory, monkeypatch):
    """A study, and the measurements front.yaml and rear.yaml."""
    shutil.copytree(box_directory, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("study.yaml").write_text(STUDY)
    frequencies = np.array([800.0, 1000, 1200])
    pressure = PlaneWaves(frequencies, FELT).pressure(zf.TwoLayerArray().positions)
    rows = [["frequency", *range(1, 33)], *zip(frequencies, *pressure, strict=True)]
    text = "\n".join(",".join(str(value).strip("()") for value in row) for row in rows)
    for name in ("front", "rear"):
        Path(f"{name}.csv").write_text(text)
        Path(f"{name}.yaml").write_text(DESCRIPTION.format(name))


def read_tree(directory):
    return {
        path.relative_to(directory): path.read_bytes()
        for path in Path(directory).rglob("*")
        if path.is_file()
    }


@pytest.mark.parametrize(
    ("first", "second", "directory"),
    [
        ("infer front.yaml", "infer rear.yaml", "results"),
        ("run study.yaml", "infer rear.yaml", "results"),
        ("run study.yaml", "run other.yaml", "results"),
        ("apply study.yaml", "apply other.yaml", "boundary_conditions"),
    ],
)
def test_refuses_to_replace_another_jobs_results(first, second, directory, capsys):
    Path("other.yaml").write_text(STUDY + "noise: {snr: 60}")
    if first.startswith("apply"):
        main(["run", "study.yaml"])
    assert main(first.split()) == 0
    if first.startswith("apply"):
        shutil.rmtree("results")
        main(["run", "other.yaml"])
    expected = read_tree(directory)
    assert main(second.split()) == 2
    assert f"another job ({first.split()[1].removesuffix('.yaml')}" in capsys.readouterr().err
    assert read_tree(directory) == expected


def test_replaces_the_same_jobs_results_after_a_move(tmp_path, tmp_path_factory, monkeypatch):
    assert main(["infer", "front.yaml"]) == 0
    monkeypatch.chdir(shutil.copytree(tmp_path, tmp_path_factory.mktemp("moved") / "project"))
    assert main(["infer", "front.yaml", "rear.yaml"]) == 0
    assert list(zf.open_results("results").surfaces) == ["front", "rear"]
    assert not list(Path("results").glob("backup*"))


def test_identifies_a_mapping_by_its_data_and_surfaces():
    def run_surface(name, **keys):
        study = {"cabin": {"path": "box.msh"}, "field": {"path": "box.vtu"}, "guidance": False}
        zf.run_study(study | {"surfaces": {name: {"placements": 1}}, **keys}, "results")

    run_surface("floor")
    run_surface("floor", band=[300, 900])
    assert len(zf.open_results("results").surfaces["floor"].spectrum.zeta) == 3
    with pytest.raises(zf.InputError, match=r"another job \(floor"):
        run_surface("rear")


def test_backs_up_results_that_have_no_manifest():
    shutil.copytree(RELEASE / "study", "results")
    expected = read_tree("results")
    assert main(["infer", "front.yaml"]) == 2
    assert read_tree("results") == expected
    assert main(["run", "study.yaml"]) == 0
    assert read_tree("results/backup-1") == expected
    assert len(zf.open_results("results").surfaces["floor"].patches) == 1


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("run", "results/impedance/floor.csv"),
        ("run", "results/comsol/rear.txt"),
        ("apply", "boundary_conditions/floor.txt"),
    ],
)
def test_refuses_to_replace_an_edited_file(command, name, capsys):
    assert main(["run", "study.yaml"]) == main(["apply", "study.yaml"]) == 0
    path = Path(name)
    path.write_text(edited := path.read_text().replace("\n200", "\n201"))
    assert main([command, "study.yaml"]) == 2
    assert f"{path} was edited" in capsys.readouterr().err
    assert path.read_text() == edited
    path.unlink()
    assert main([command, "study.yaml"]) == 0


def test_backs_up_boundary_conditions_that_have_no_manifest():
    shutil.copytree(RELEASE / "boundary_conditions", "boundary_conditions")
    expected = read_tree("boundary_conditions")
    assert main(["run", "study.yaml"]) == main(["apply", "study.yaml"]) == 0
    assert read_tree("boundary_conditions/backup-1") == expected


def test_removes_only_abandoned_staging_directories():
    abandoned = Path("results/.writing-killed")
    (abandoned / "files").mkdir(parents=True)
    (abandoned / "files/report.html").write_text("partial")
    with stage_files(Path("results")) as active:
        assert main(["run", "study.yaml"]) == 0
        assert (active.exists(), abandoned.exists()) == (True, False)
    assert not list(Path("results").glob(".writing-*"))


def test_names_the_file_when_the_disk_is_full(monkeypatch, capsys):
    def fail_write(path, *arguments, **options):
        time.sleep(0.02)  # longer than the file system's clock tick
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")  # write() gives no file name

    monkeypatch.setattr("zetafield.results.outputs.write_comsol_table", fail_write)
    assert main(["run", "study.yaml"]) == 2
    assert f"device: '{Path('results/comsol/floor.txt')}'" in capsys.readouterr().err


def test_resumes_after_a_kill_between_two_files(monkeypatch):
    replace = Path.replace

    def interrupt_at_report(path, target):
        if path.name == "report.html":
            raise KeyboardInterrupt
        return replace(path, target)

    assert main(["run", "study.yaml"]) == 0
    Path("study.yaml").write_text(STUDY + "noise: {snr: 60}")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", interrupt_at_report)
        assert main(["run", "study.yaml"]) == 130
    assert main(["run", "study.yaml"]) == 0
