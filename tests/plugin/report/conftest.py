from dataclasses import dataclass
from pathlib import Path

import pytest

import zetafield as zf
from zetafield.results.results import StudyResult

from tests.support.reports import UNSAFE_NAME


@dataclass(frozen=True)
class StudyRun:
    result: StudyResult
    output_directory: Path


@pytest.fixture(scope="session")
def study_run(tmp_path_factory, box_directory):
    """A study of the floor and of the rear wall, whose name requires escaping."""
    directory = tmp_path_factory.mktemp("report")
    reference_path = directory / "tube.csv"
    reference_path.write_text("frequency;zeta_real;zeta_imag\n200;4,1;-3\n1200;3,9;-3\n")
    study = {
        "cabin": {"path": box_directory / "box.msh"},
        "field": {"path": box_directory / "box.vtu"},
        "surfaces": {
            UNSAFE_NAME: {"select": {"ids": "rear"}, "placements": 1, "reference": reference_path},
            "floor": {"placements": 1},
        },
        "plan": {"accuracy": 0.005, "arrays": []},
    }
    return StudyRun(zf.run_study(study, directory / "out"), directory / "out")
