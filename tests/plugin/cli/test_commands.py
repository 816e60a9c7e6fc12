"""The commands `inspect`, `infer` and `demo`."""

import json
import re

import numpy as np
import pytest

from zetafield.adapters.recordings import read_recording
from zetafield.cli import main

from tests.support.common import SHARED_DIRECTORY, needs_shared, needs_solver


def test_inspect_lists_a_mesh_and_a_field(box_directory, box, capsys):
    assert main(["inspect", str(box_directory / "box.msh"), "--json"]) == 0
    contents = json.loads(capsys.readouterr().out)
    assert contents["points"] == len(box.points)
    assert contents["surfaces"] == list(box.surfaces)
    assert contents["frequencies"] == []
    assert main(["inspect", str(box_directory / "box.vtu")]) == 0
    assert "6, from 200 to 1200 Hz" in capsys.readouterr().out


@needs_shared
def test_reads_and_inspects_real_universal_files(capsys):
    directory = SHARED_DIRECTORY / "samples/cae/uff"
    from_text = read_recording(directory / "Sample_UFF58_ascii.uff")
    from_binary = read_recording(directory / "Sample_UFF58b_bin.uff")
    assert (from_text.samples.shape, round(from_text.sample_rate)) == ((1, 79292), 65536)
    assert from_text.samples == pytest.approx(from_binary.samples, rel=1e-5)
    assert read_recording(directory / "non_ascii_header.uff").values[0, 1] == -0.0599924 - 0.055326j
    assert main(["inspect", str(directory / "TestLab_geometry.uff")]) == 0
    assert "36, from" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("a.yaml b.csv", "The files are a.yaml, b.csv; expected only YAML"),
        ("a.csv b.csv c.csv", "The files are a.csv, b.csv, c.csv; expected"),
        ("a.yaml --temperature 20", "Options for air are given with YAML descriptions"),
        ("a.yaml other/a.yml", "a.yaml, a.yml; expected distinct names"),
    ],
)
def test_infer_rejects_an_ambiguous_list_of_files(arguments, expected_message, capsys):
    assert main(["infer", *arguments.split()]) == 2
    assert expected_message in capsys.readouterr().err


@pytest.mark.slow
def test_demo_uses_the_box_without_the_solver(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr("zetafield.cabin_models.fem.solver_import.has_solver", lambda: False)
    assert main(["demo", "--out", str(tmp_path)]) == 0
    output = capsys.readouterr().out
    assert "uses the box cabin" in output
    assert re.search(r"left +4 +16/16 +39.0.[+-]0.0.j +39.00\+0.00j +0.000. +0.000.", output)
    table = np.genfromtxt(tmp_path / "results/impedance/left.csv", delimiter=",", names=True)
    assert table["zeta_real"] == pytest.approx(39, rel=0.01)


@needs_solver
def test_demo_keeps_an_edited_study(tmp_path, capsys):
    (tmp_path / "study.yaml").write_text("user data")
    assert main(["demo", "--out", str(tmp_path)]) == 2
    assert "would be overwritten" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["user data"]


def test_infer_runs_a_study(box_directory, tmp_path):
    study = {
        "cabin": {"path": str(box_directory / "box.msh")},
        "field": {"path": str(box_directory / "box.vtu")},
        "surfaces": {"rear": {"placements": 1}},
        "guidance": False,
    }
    (tmp_path / "study.yaml").write_text(json.dumps(study))
    assert main(["infer", str(tmp_path / "study.yaml"), "--out", str(tmp_path / "results")]) == 0
    assert (tmp_path / "results/impedance/rear.csv").is_file()
