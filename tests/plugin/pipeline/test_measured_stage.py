"""A measured surface's centres and notes belong to the right patches."""

import numpy as np
import pytest

import zetafield as zf
from zetafield.pipeline.scheduler import Scheduler

from tests.support.common import FELT
from tests.support.recordings import GRID_POSITIONS, Recorder, build_echo_field

CENTRES = [[0.15, 0.25, 0], [0.3, 0.25, 0], [0.45, 0.25, 0]]


@pytest.fixture
def patches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recorder = Recorder(field=build_echo_field(FELT), dead_channels=(7,))
    description = recorder.record_takes(tmp_path, [GRID_POSITIONS])
    keys = {"bins": 6, "band": [300, 1200], "tolerances": "exact", "along": [1, 0, 0]}
    return [description | keys | {"at": centre} for centre in CENTRES]


def run_floor(box_directory, patches):
    cabin = {"path": box_directory / "box.msh"}
    return zf.run_study({"cabin": cabin, "surfaces": {"floor": {"measured": patches}}})


def test_drops_the_centre_and_the_number_of_a_failed_patch(box_directory, patches, monkeypatch):
    run_jobs = Scheduler.run_jobs

    def fail_first_job(scheduler, groups, *arguments):
        return run_jobs(scheduler, groups, *arguments) | {groups[0][0]: zf.InputError("No fit.")}

    monkeypatch.setattr(Scheduler, "run_jobs", fail_first_job)
    result = run_floor(box_directory, patches)
    assert result.surfaces["floor"].centres == pytest.approx(np.array(CENTRES[1:]))
    subjects = [note.partition(":")[0] for note in result.notes if "channel 7 is silent" in note]
    assert subjects == ["floor, entry 1 of `measured`", "floor, patch 1", "floor, patch 2"]


def test_gives_no_centres_unless_every_patch_has_one(box_directory, patches):
    patches[0] |= {"at": None, "along": None}
    surface = run_floor(box_directory, patches).surfaces["floor"]
    assert (len(surface.patches), surface.placements, surface.is_assumed_flat) == (3, [], True)
