import numpy as np
import pytest

import zetafield as zf
from zetafield.guidance.conditions import Conditions
from zetafield.guidance.plan import make_plan
from zetafield.guidance.surface_map import guidance_map


def test_notes_surface_without_clearance_for_holder(box, exact_field):
    guidance = guidance_map(box, exact_field, {"floor": zf.TwoLayerArray()}, Conditions(holder=0.4))
    assert "no array fits" in make_plan(box, guidance).notes[0]


def test_recommends_array_that_reaches_more_bands(box, exact_field):
    thin_array = zf.TwoLayerArray(size=3, d1=0.02, d2=0.005)
    guidance = guidance_map(box, exact_field, {"floor": thin_array}, Conditions(accuracy=0.01))
    assert make_plan(box, guidance).surfaces["floor"].array.d2 == 0.03


def test_summarizes_map_and_plan_in_repr(box, exact_field):
    guidance = guidance_map(box, exact_field, {"floor": zf.TwoLayerArray()})
    plan = make_plan(box, guidance)
    assert repr(guidance) == (
        f"<GuidanceMap: 1 surfaces, {len(guidance.points)} points, 6 bins from 200 to 1200 Hz>"
    )
    assert repr(plan) == f"<Plan: 1 surfaces, {len(plan.positions)} positions, accuracy 0.02>"
    for result in (guidance.surfaces["floor"], plan.surfaces["floor"], plan.positions[0]):
        assert len(repr(result)) < 100


def test_plans_only_where_partial_field_is_known(tmp_path, box_directory, box, nodal_field):
    is_exported = box.points[:, 0] > 0.4
    pressure_columns = [
        f"p_{part}_{frequency:g}"
        for part in ("real", "imag")
        for frequency in nodal_field.frequencies
    ]
    rows = np.hstack([box.points, nodal_field.values.real, nodal_field.values.imag])[is_exported]
    np.savetxt(tmp_path / "partial.txt", rows, header=" ".join([*"xyz", *pressure_columns]))
    study = {
        "cabin": {"path": box_directory / "box.msh"},
        "field": {"path": tmp_path / "partial.txt"},
        "surfaces": {"floor": {"placements": [[0.5, 0.25, 0]]}},
    }
    result = zf.run_study(study, tmp_path / "out")
    assert result.surfaces["floor"].spectrum.trusted.all()
    assert min(placement.centre[0] for placement in result.plan.placements) > 0.35


@pytest.mark.parametrize(("snr", "remedy"), [(20, "Raise the source level"), (90, "in a jig")])
def test_names_the_remedy_for_the_dominant_error(box, exact_field, snr, remedy):
    conditions = Conditions(accuracy=0.001, snr=snr, arrays=())
    guidance = guidance_map(box, exact_field, {"floor": zf.TwoLayerArray()}, conditions)
    assert remedy in make_plan(box, guidance).notes[0]


def test_rejects_a_landmark_in_millimetres(box_directory):
    study = {
        "cabin": {"path": box_directory / "box.msh"},
        "field": {"path": box_directory / "box.vtu"},
        "surfaces": ["floor"],
        "plan": {"landmarks": {"bolt": [150, 80, 0]}},
    }
    with pytest.raises(zf.InputError, match=r"'bolt' is at .* Give it in metres"):
        zf.plan_study(study)
