import numpy as np
import pytest

import zetafield as zf
from zetafield.adapters.meshes import write_cabin
from zetafield.cabin_models.air import STANDARD_AIR
from zetafield.cabin_models.box import box_cabin
from zetafield.cabin_models.fem import Piston, solve
from zetafield.cabin_models.materials import Constant
from zetafield.config.schema import load_study
from zetafield.guidance.plan import Plan
from zetafield.pipeline.ear_stage import run_ear_stage
from zetafield.pipeline.geometry import open_geometry
from zetafield.pipeline.progress import show_progress
from zetafield.results.ear_files import EAR_FILES
from zetafield.results.results import StudyResult

from tests.support.common import BOX_SIZE, needs_solver

pytestmark = needs_solver
EARS = [[0.4, 0.3, 0.2], [0.2, 0.4, 0.1]]
FREQUENCIES = [200.0, 300.0, 400.0]
ZETAS = {"rear": 2 - 1j, "floor": 30 + 10j}


@pytest.fixture(scope="module")
def cabin():
    return box_cabin(BOX_SIZE, cell_size=0.2)


@pytest.fixture
def study(tmp_path, cabin):
    write_cabin(tmp_path / "box.msh", cabin)
    return {
        "cabin": {"path": tmp_path / "box.msh"},
        "solve": {"frequencies": FREQUENCIES, "source": {"surface": "front"}, "order": 3},
        "surfaces": {
            name: {"material": {"model": "constant", "zeta": f"{zeta:g}"}, "placements": 1}
            for name, zeta in ZETAS.items()
        },
        "verify": {"ears": EARS},
    }


def run_on_plan(study, **verify_keys):
    """Run the stage on the result of a plan without positions."""
    settings = load_study(study | {"verify": study["verify"] | verify_keys})
    result = StudyResult(np.array(FREQUENCIES), STANDARD_AIR, [], {}, plan=Plan(0.02, {}))
    with open_geometry(settings) as geometry, show_progress(False) as start_stage:
        return run_ear_stage(settings, geometry, result, start_stage)


def test_writes_interval_that_contains_true_level(tmp_path, study, cabin):
    study |= {"guidance": False, "noise": {"snr": 45}}
    study["verify"]["sensitivity"] = True
    ears = zf.run_study(study, tmp_path / "out").ears
    materials = {name: Constant(zeta) for name, zeta in ZETAS.items()}
    pressure = solve(cabin, materials, Piston("front"), FREQUENCIES, order=3).pressure(EARS)
    errors = abs(ears.levels - 20 * np.log10(abs(pressure) / np.sqrt(2) / 20e-6))
    half_widths = ears.level_interval[1] - ears.levels
    assert 0.05 < np.max(errors / half_widths) < 1.5
    assert all((tmp_path / "out" / name).is_file() for name in EAR_FILES)

    study["verify"]["sensitivity"] = None
    assert zf.run_study(study, tmp_path / "out").ears is None
    assert not list((tmp_path / "out").glob("ear_*"))


def test_ranks_surfaces_of_plan_by_default(study):
    ears = run_on_plan(study).ears
    assert (set(ears.surfaces), ears.has_interval) == (set(ZETAS), False)
    assert run_on_plan(study, sensitivity=False).ears is None
    assert run_on_plan(study, sensitivity=[250, "350,5"]).ears.frequencies.tolist() == [300]


def test_notes_failure_unless_sensitivity_is_requested(study):
    result = run_on_plan(study, ears=[[4, 3, 2]])
    assert result.ears is None
    assert "ear at [4.0, 3.0, 2.0] m is not in the air" in result.notes[0]
    with pytest.raises(zf.InputError, match=r"verify.sensitivity.*not in the air"):
        run_on_plan(study, ears=[[4, 3, 2]], sensitivity=True)


def test_needs_source_and_materials_for_exported_field(study):
    expected = run_on_plan(study).ears.band_levels
    study |= {"solve": None, "field": {"path": "field.vtu"}}
    assert run_on_plan(study).ears is None
    with pytest.raises(zf.InputError, match=r"verify.source is missing"):
        run_on_plan(study, sensitivity=True)
    study["verify"] |= {"sensitivity": True, "source": {"surface": "front"}}
    assert run_on_plan(study).ears.band_levels == pytest.approx(expected, abs=0.3)
    with pytest.raises(zf.InputError, match="Every wall is rigid"):
        run_on_plan(study | {"surfaces": ["rear"]})
