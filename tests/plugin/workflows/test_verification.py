import json
import re
import shutil

import numpy as np
import pytest

import zetafield as zf
from zetafield.adapters.meshes import write_cabin

from tests.support.common import STORED_DIRECTORY, needs_solver
from tests.support.porous_box import build_porous_box


@needs_solver
def test_passes_written_tables_and_fails_conjugated_ones(tmp_path, tetrahedral_box):
    write_cabin(tmp_path / "box.msh", tetrahedral_box)
    study = {
        "cabin": {"path": tmp_path / "box.msh"},
        "solve": {"frequencies": [300, 500, 700], "source": {"point": [0.1, 0.1, 0.3]}, "order": 4},
        "surfaces": {
            "rear": {"material": {"model": "constant", "zeta": "2-1j"}, "placements": 1},
            "floor": {"material": {"model": "constant", "zeta": "3+1j"}, "placements": 0},
        },
        "verify": {"ears": [[0.4, 0.3, 0.2], [0.2, 0.4, 0.1]]},
    }
    zf.run_study(study, tmp_path / "out")
    verification = zf.verify_impedance(study, tmp_path / "out")
    assert verification.mean_difference < 0.05
    assert re.fullmatch(r"<Verification: 2 ears, 3 bins, .{,50}>", repr(verification))
    table = tmp_path / "out/comsol/rear.txt"
    np.savetxt(table, np.loadtxt(table, comments="%") * [1, 1, -1])
    assert not zf.verify_impedance(study, tmp_path / "out").passed
    with pytest.raises(zf.InputError, match=r"unknown at the ear \[4.0"):
        zf.verify_impedance(study | {"verify": {"ears": [[4, 3, 2]]}}, tmp_path / "out")


@needs_solver
def test_replaces_porous_domains_by_inferred_impedance(tmp_path):
    write_cabin(tmp_path / "box.msh", build_porous_box({"felt": 0.03, "gap": 0.02}))
    domains = {"Felt": {"model": "miki", "resistivity": 30000}, "gap": "air"}
    study = {
        "cabin": {"path": tmp_path / "box.msh", "porous_domains": ["felt", "gap"]},
        "solve": {"frequencies": [300, 450], "source": {"surface": "front"}, "domains": domains},
        "surfaces": {"felt": {"placements": 1}},
        "guidance": False,
        "verify": {"ears": [[0.1, 0.1, 0.2], [0.3, 0.2, 0.1]]},
    }
    study["solve"]["order"] = 3
    result = zf.run_study(study, tmp_path / "out")
    assert result.surfaces["felt"].spectrum.absorption.min() > 0.2
    assert zf.verify_impedance(study, tmp_path / "out").mean_difference < 0.2


def test_rejects_results_without_a_table(tmp_path, box_directory):
    directory = shutil.copytree(STORED_DIRECTORY / "results-2", tmp_path / "results")
    summary = json.loads((directory / "results.json").read_text())
    summary["files"].remove("comsol/rear.txt")
    (directory / "results.json").write_text(json.dumps(summary))
    study = {
        "cabin": {"path": box_directory / "box.msh"},
        "field": {"path": box_directory / "box.vtu"},
        "surfaces": ["rear"],
        "verify": {"ears": [[0.4, 0.3, 0.2]]},
    }
    with pytest.raises(zf.InputError, match="no COMSOL table for 'rear'"):
        zf.verify_impedance(study, directory)
