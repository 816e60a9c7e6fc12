"""The generated Java script, compiled and run against the stand-in."""

import re

import pytest

import zetafield as zf
from zetafield.adapters.comsol.duct import create_selection
from zetafield.workflows.comsol_check import export_study

from tests.support.comsol_duct import (
    DUCT_STUDY,
    assert_impedance_written,
    get_node_tags,
    get_physics,
    run_java_method,
)

NUMBER_PATTERN = re.compile(r" 6 (?=\d+\\n)")
NAME_TO_ESCAPE = 'Tür "innen" \\u000a */ 100% +'


@pytest.mark.parametrize("duct_model", ["Zi"], indirect=True)
def test_writes_the_impedance_without_mph(stand_in_directory, duct_model, tmp_path):
    component = duct_model.java.component("comp1")
    component.selection("sel1").label(NAME_TO_ESCAPE)
    create_selection(component, "sel2", NAME_TO_ESCAPE.upper(), 3, [1])  # must not be selected
    get_physics(duct_model).label("Cabin acoustics")
    export_study(duct_model, DUCT_STUDY, tmp_path)
    study = {
        "cabin": {"path": tmp_path / "mesh.mphtxt", "length_unit": "mm"},
        "field": {"path": tmp_path / "field.txt"},
        "comsol": {"physics": "Cabin acoustics"},
        "surfaces": {NAME_TO_ESCAPE: {"placements": 1}},
    }
    script_path, _ = zf.apply_impedance(study, zf.run_study(study), tmp_path / "out").files
    body = script_path.read_text("ascii")
    run_java_method(stand_in_directory, duct_model, body)
    # The surface record ends with the boundary number and the row count; "-" selects by label.
    run_java_method(stand_in_directory, duct_model, NUMBER_PATTERN.sub(" - ", body))
    tags = get_node_tags(duct_model)
    assert len(tags["functions"]) == 2
    feature = get_physics(duct_model).feature(tags["features"][-1])
    assert feature.label() == f"zetafield: {NAME_TO_ESCAPE}"

    with pytest.raises(Exception, match="No such boundary"):
        run_java_method(stand_in_directory, duct_model, NUMBER_PATTERN.sub(" 7 ", body))
    assert get_node_tags(duct_model) == tags
    assert_impedance_written(duct_model)
