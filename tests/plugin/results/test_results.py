from dataclasses import replace

import numpy as np

import zetafield as zf
from zetafield.cabin_models.half_space import PlaneWaves
from zetafield.inference.reasons import Reason
from zetafield.results.results import StudyResult
from zetafield.results.surface_result import SurfaceResult

from tests.support.common import FELT
from tests.support.scenes import measure_over_plane


def test_summarizes_each_result_in_a_short_repr(box_directory, tmp_path):
    study = {
        "cabin": {"path": box_directory / "box.msh"},
        "field": {"path": box_directory / "box.vtu"},
        "surfaces": {"rear": {"placements": 2}},
    }
    result, stored_results = zf.run_study(study, tmp_path), zf.open_results(tmp_path)
    surface, stored_surface = result.surfaces["rear"], stored_results.surfaces["rear"]
    assert repr(result) == (
        "<StudyResult: surfaces [rear], 6 bins from 200 to 1200 Hz, with map and plan>"
    )
    assert repr(surface) == "<SurfaceResult: 2 patches, 0 rejections, 6 bins>"
    assert repr(stored_results) == "<StoredResults: surfaces [rear], 2 notes>"
    assert repr(stored_surface) == "<StoredSurface: 2 patches, 6 bins>"
    members = surface.spectrum, surface.patches[0], surface.placements[0], stored_surface.patches[0]
    for member in (*members, result.guidance, result.plan):
        text = repr(member)
        assert type(member).__name__ in text
        assert len(text) < 200, text
        assert "\n" not in text


def test_notes_a_patch_that_is_left_out():
    field = PlaneWaves(np.linspace(200, 1200, 6), FELT)
    clean_result = zf.infer_impedance(measure_over_plane(field).with_noise(60))
    rejected = replace(clean_result, reasons=np.full(6, Reason.INHOMOGENEOUS, object))
    surface = SurfaceResult.from_patches(zf.TwoLayerArray(), [], [], [clean_result, rejected], None)
    result = StudyResult(clean_result.frequencies, zf.Air(), [], {"mat": surface})
    assert [note[:24] for note in result.notes] == ["mat: patch 2 is left out"]
