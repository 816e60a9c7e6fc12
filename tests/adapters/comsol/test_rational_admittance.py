"""A rational admittance in the time-domain Impedance feature, live and from a script."""

import numpy as np
import pytest

import zetafield as zf
from zetafield.adapters.comsol.duct import END_BOUNDARY, END_LABEL
from zetafield.adapters.comsol.java_methods import render_rational_script
from zetafield.adapters.comsol.rational_admittance import (
    TRANSIENT_PHYSICS_TYPES,
    build_rational_boundary,
)
from zetafield.adapters.comsol.session import get_tags
from zetafield.adapters.comsol.write_back import write_rational_features
from zetafield.cabin_models.broadband.extension import extend_spectrum

from tests.support.boundary_conditions import measure_foam
from tests.support.comsol_duct import DUCT_STUDY, get_node_tags, run_java_method

FREQUENCIES = np.geomspace(20, 5000, 7)  # Hz
REAL_TERMS = {"real_poles": [-900.0, -11000.0], "real_residues": [0.02, -3.1e-5]}
COMPLEX_TERMS = {
    "complex_poles": [-700 + 4000j, -3000 - 15000j],
    "complex_residues": [0.8 - 0.3j, -2e-7 + 1.5j],
}


def compute_admittance(terms):
    """Evaluate the definition in `build_rational_boundary`, with a constant of 1.5e-3."""
    poles, residues = (
        np.r_[terms.get(f"real_{name}", []), values, np.conj(values)]
        for name in ("poles", "residues")
        for values in [terms.get(f"complex_{name}", [])]
    )
    return 1.5e-3 + (residues / (2j * np.pi * FREQUENCIES[:, None] - poles)).sum(axis=1)


def build_boundary(terms, boundary_numbers=(END_BOUNDARY,)):
    return build_rational_boundary(END_LABEL, list(boundary_numbers), constant=1.5e-3, **terms)


def add_interface(model, physics_type=TRANSIENT_PHYSICS_TYPES[0], tag="actd"):
    return model.java.component("comp1").physics().create(tag, physics_type, "geom1")


def assert_only_feature(interface, terms):
    (tag,) = get_tags(interface.feature())
    feature = interface.feature(tag)
    assert feature.label() == f"zetafield: {END_LABEL}"
    assert list(feature.selection().entities(2)) == [END_BOUNDARY]
    actual = [complex(*feature.evaluateRationalAdmittance(value)) for value in FREQUENCIES.tolist()]
    assert actual == pytest.approx(compute_admittance(terms), rel=1e-12)


@pytest.mark.parametrize("physics_type", TRANSIENT_PHYSICS_TYPES)
def test_writes_the_admittance_and_replaces_the_previous_one(duct_model, physics_type):
    interface = add_interface(duct_model, physics_type)
    duct_model.java.param().set("i", "3")
    for terms in (REAL_TERMS | COMPLEX_TERMS, REAL_TERMS, COMPLEX_TERMS, {}):
        write_rational_features(duct_model.java, [build_boundary(terms)])
        assert_only_feature(interface, terms)


def test_writes_from_a_script_beside_the_frequency_domain_nodes(stand_in_directory, duct_model):
    result = zf.run_study(DUCT_STUDY | {"guidance": False}, model=duct_model)
    zf.apply_impedance(DUCT_STUDY, result, model=duct_model)
    expected_tags, interface = get_node_tags(duct_model), add_interface(duct_model)
    write_rational_features(duct_model.java, [build_boundary(REAL_TERMS)])
    body = render_rational_script([build_boundary(COMPLEX_TERMS, ())], None)
    run_java_method(stand_in_directory, duct_model, body)
    assert_only_feature(interface, COMPLEX_TERMS)
    assert get_node_tags(duct_model) == expected_tags


def test_requires_one_transient_interface(duct_model):
    boundaries = [build_boundary(REAL_TERMS)]
    with pytest.raises(zf.InputError, match="no time-domain acoustics interface"):
        write_rational_features(duct_model.java, boundaries)
    add_interface(duct_model)
    interface = add_interface(duct_model, tag="actd2")
    with pytest.raises(zf.InputError, match=r"more than one .* actd2"):
        write_rational_features(duct_model.java, boundaries)
    write_rational_features(duct_model.java, boundaries, "actd2")
    assert_only_feature(interface, REAL_TERMS)


@pytest.mark.parametrize("duct_model", ["Zi"], indirect=True)
def test_refuses_a_version_without_the_rational_model(duct_model):
    interface = add_interface(duct_model)
    with pytest.raises(zf.InputError, match=r"COMSOL 6\.2 or later"):
        write_rational_features(duct_model.java, [build_boundary(REAL_TERMS)])
    assert not get_tags(interface.feature())


def test_refuses_an_interior_boundary(gallery_model):
    interface = add_interface(gallery_model)
    with pytest.raises(zf.InputError, match="no impedance on the boundary 6"):
        write_rational_features(gallery_model.java, [build_boundary(REAL_TERMS)])
    assert not get_tags(interface.feature())


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"real_poles": [5.0], "real_residues": [1.0]}, "negative real part"),
        ({"real_poles": [-5.0], "real_residues": [1.0, 2.0]}, "real_residues has shape"),
        ({"real_poles": [-5.0], "real_residues": [np.nan]}, "expected finite"),
        ({"complex_poles": [-1 + 2j, -1 - 2j], "complex_residues": [1, 1]}, "each pair once"),
    ],
)
def test_rejects_invalid_terms(terms, message):
    with pytest.raises(zf.InputError, match=message):
        build_boundary(terms)


def test_applies_results_to_a_transient_interface(duct_model):
    curve = extend_spectrum(measure_foam())
    study = DUCT_STUDY | {"comsol": {"transient_physics": "actd2"}}
    add_interface(duct_model)
    interface = add_interface(duct_model, tag="actd2")
    export = zf.apply_impedance(
        study, {END_LABEL: curve.spectrum}, model=duct_model, to="comsol-transient"
    )
    assert "17 of 17 trusted bins" in export.notes[0]
    (tag,) = get_tags(interface.feature())
    evaluate = interface.feature(tag).evaluateRationalAdmittance
    actual = [
        complex(*evaluate(value)) * curve.air.impedance for value in curve.frequencies.tolist()
    ]
    assert actual == pytest.approx(curve.admittance, rel=0.01)
