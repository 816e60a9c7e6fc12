import re
from dataclasses import replace

import numpy as np
import pytest

from zetafield import InputError
from zetafield.adapters.comsol.poroacoustics import render_layer_settings
from zetafield.cabin_models.air import STANDARD_AIR
from zetafield.cabin_models.materials.families import FAMILIES
from zetafield.cabin_models.materials.fitted import MaterialFit, ModelPosterior
from zetafield.cabin_models.materials.fitted_layers import build_layers


def build_fit(name, coordinate=0.0):
    """Return a fit that leaves 1 % of each prior std."""
    family = FAMILIES[name]
    model = ModelPosterior(
        family=family,
        weight=1.0,
        coordinates=np.full(family.parameter_count, coordinate),
        covariance=1e-4 * np.eye(family.parameter_count),
        discrepancy=0.0,
    )
    return MaterialFit(models=(model,), band=(200, 1000), air=STANDARD_AIR)


def test_widens_a_parameter_by_the_alternatives_that_have_it():
    fit = build_fit("miki")
    alternatives = [build_fit("jca", 1.0).models[0], build_fit("panel").models[0]]
    models = tuple(replace(model, weight=1 / 3) for model in (*fit.models, *alternatives))
    mixed = replace(fit, models=models)
    log_std = fit.models[0].family.components[""].priors["thickness"][1]
    thickness = fit.parameters["thickness"]
    assert fit.parameter_std["thickness"] == pytest.approx(0.01 * log_std * thickness, rel=1e-3)
    assert mixed.parameter_std["thickness"] == pytest.approx(
        0.5**0.5 * log_std * thickness, rel=1e-3
    )
    assert fit.undetermined_parameters == []
    assert mixed.undetermined_parameters == ["thickness", "resistivity"]


@pytest.mark.parametrize(
    "name", ["miki", "fabric on jca over gap", "two jca layers", "skin on jca"]
)
def test_builds_layers_with_the_impedance_of_the_fit(name):
    fit, frequencies = build_fit(name, 0.3), [100, 700, 2000]
    actual = build_layers(fit).zeta(frequencies, angle=0.7)
    assert actual == pytest.approx(fit.get_zeta(frequencies, 0.7))


def test_lists_the_comsol_feature_of_each_layer():
    text = render_layer_settings(build_fit("fabric on jca over gap"))
    assert re.findall(r"Layer \d: (\w+)", text) == ["Interior", "Poroacoustics", "Pressure"]
    text = render_layer_settings(build_fit("jca with resonance"))
    assert "resonance is missing" in text
    assert "\nRf " in text


def test_refuses_layers_for_a_panel():
    with pytest.raises(InputError, match="'panel'; expected only porous layers"):
        build_layers(build_fit("panel"))
