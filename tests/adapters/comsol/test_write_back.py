"""Writing impedances into a live model."""

import numpy as np
import pytest

import zetafield as zf
from zetafield.adapters.comsol.duct import END_LABEL, create_selection, remove_lining

from tests.support.comsol_duct import (
    DUCT_STUDY,
    DUCT_ZETA,
    PROBES,
    assert_impedance_written,
    get_node_tags,
    get_physics,
)
from tests.support.stand_in.gallery import CARPET_LABEL, SEAT_LABEL, SEAT_STUDY, store_pressure


def add_selection(model, label, *boundary_numbers):
    create_selection(model.java.component("comp1"), "sel2", label, 2, boundary_numbers)


@pytest.mark.parametrize("duct_model", ["Zn", "Zi"], indirect=True)
def test_writes_the_inferred_impedance_into_an_open_model(duct_model, tmp_path):
    original_tags = get_node_tags(duct_model)
    result = zf.run_study(DUCT_STUDY, model=duct_model)
    assert get_node_tags(duct_model) == original_tags
    assert duct_model.java.evaluationCount < 8  # batched, including the guidance map
    assert result.surfaces[END_LABEL].spectrum.zeta == pytest.approx(DUCT_ZETA, abs=0.01)
    assert result.air == zf.Air()
    assert not result.notes

    zf.apply_impedance(DUCT_STUDY, result, model=duct_model)
    zf.apply_impedance(DUCT_STUDY, result, tmp_path / "new.mph", model=duct_model)
    tags = get_node_tags(duct_model)
    assert len(tags["features"]) == len(original_tags["features"]) + 1
    assert len(tags["functions"]) == 2
    feature = get_physics(duct_model).feature(tags["features"][-1])
    assert feature.label() == f"zetafield: {END_LABEL}"
    tables = [duct_model.java.func(tag).getStringMatrix("table") for tag in tags["functions"]]
    rows = np.array([[list(map(str, row)) for row in table] for table in tables], float)
    assert rows[0, [0, -1], 0].tolist() == [1, 20000]
    expected = [823.68, -617.76]  # (2 − 1.5j) × 1.2 × 343.2
    assert rows[rows[..., 0] == 200][:, 1] == pytest.approx(expected, rel=0.005)
    assert_impedance_written(duct_model)
    with pytest.raises(zf.InputError, match="never overwritten"):
        zf.apply_impedance(DUCT_STUDY, result, tmp_path / "new.mph", model=duct_model)


def test_leaves_the_model_unchanged_after_a_failed_write(duct_model, comsol_client):
    add_selection(duct_model, "Side", 2)
    study = {"surfaces": {END_LABEL: {"placements": 1}, "Side": {"placements": 1}}}
    result = zf.run_study(study, model=duct_model)
    zf.apply_impedance(study, result, model=duct_model, only=[END_LABEL])
    expected_tags = get_node_tags(duct_model)

    comsol_client.java.impedanceName = "Zother"
    with pytest.raises(zf.InputError, match="neither Zn nor Zi"):
        zf.apply_impedance(study, result, model=duct_model)
    assert get_node_tags(duct_model) == expected_tags

    partial_study = {
        "surfaces": {END_LABEL: {"select": {"ids": 6, "box": [[0, 0, 0], [1, 1, 0.1]]}}}
    }
    with pytest.raises(zf.InputError, match="only a part of the boundary 6"):
        zf.apply_impedance(partial_study, result, model=duct_model, only=[END_LABEL])


def test_replaces_a_porous_domain_once_the_interface_omits_it(gallery_model, tmp_path):
    store_pressure(gallery_model, "std3")
    study = {"surfaces": {CARPET_LABEL: {"placements": 1}} | SEAT_STUDY["surfaces"]}
    study |= {"guidance": False, "verify": {"ears": PROBES.tolist(), "tolerance": 0.01}}
    result = zf.run_study(study, tmp_path, model=gallery_model)
    expected_tags = get_node_tags(gallery_model)
    with pytest.raises(zf.InputError, match=r"6 of 'Leather Seats', .* \(not air: 2\) .* --only"):
        zf.apply_impedance(study, result, model=gallery_model)
    assert get_node_tags(gallery_model) == expected_tags

    remove_lining(gallery_model)
    assert zf.verify_impedance(study, tmp_path, model=gallery_model).passed
    feature = get_physics(gallery_model).feature(get_node_tags(gallery_model)["features"][-1])
    assert feature.label() == f"zetafield: {SEAT_LABEL}"


def test_writes_into_a_model_whose_solutions_were_cleared(duct_model):
    result = zf.run_study(DUCT_STUDY | {"guidance": False}, model=duct_model)
    duct_model.java.sol("sol1").clearSolutionData()
    zf.apply_impedance(DUCT_STUDY, result, model=duct_model)
    assert_impedance_written(duct_model)
