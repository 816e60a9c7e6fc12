import re

import numpy as np
import pytest

import zetafield as zf

from tests.support.boundary_conditions import (
    EXPECTED_IMPEDANCE,
    build_reference_results,
    measure_foam,
    select_measured_rows,
)
from tests.support.comsol_writers import write_comsol_mesh


def test_writes_a_table_and_a_script_with_boundary_numbers(tmp_path, tetrahedral_box):
    write_comsol_mesh(tmp_path / "box.mphtxt", tetrahedral_box)
    study = {"cabin": {"path": tmp_path / "box.mphtxt"}, "surfaces": ["rear"]}
    script, table = zf.apply_impedance(study, build_reference_results("rear"), tmp_path).files
    rows = np.loadtxt(table, comments="%")
    assert rows[[0, -1], 0].tolist() == [20, 800]
    assert select_measured_rows(rows[:, 0], rows[:, 1:] @ [1, 1j]) == pytest.approx(
        EXPECTED_IMPEDANCE
    )
    assert re.search(r" rear 2 \d+\\n1 .*\\n100 850 -425\\n.*\\n20000 ", script.read_text())


def test_writes_a_transient_script_with_the_options_of_the_study(tmp_path, tetrahedral_box):
    write_comsol_mesh(tmp_path / "box.mphtxt", tetrahedral_box)
    study = {
        "cabin": {"path": tmp_path / "box.mphtxt"},
        "surfaces": ["rear"],
        "comsol": {"physics": "acpr", "transient_physics": "pate"},
        "export": {"band": [50, "1500"], "angle": 30},
    }
    export = zf.apply_impedance(study, {"rear": measure_foam()}, tmp_path, to="comsol-transient")
    assert "at 30° incidence; written from 50 to 1500 Hz" in export.notes[0]
    script = export.files[0].read_text()
    assert 'requestedPhysics = "pate"' in script
    assert re.search(r"rational \w+ rear 2 ", script)
