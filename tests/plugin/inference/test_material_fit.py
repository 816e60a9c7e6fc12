import numpy as np
import pytest

import zetafield as zf
from zetafield.cabin_models.materials import Opening
from zetafield.cabin_models.materials.families import FAMILIES
from zetafield.cabin_models.materials.fitted import MaterialFit

from tests.support.common import FELT
from tests.support.insitu import BAND, draw_trim

IS_INSIDE = (BAND >= 300) & (BAND <= 1500)


def fit_noisy_curve(admittance, seed):
    std = 0.001 + 0.01 * abs(admittance[IS_INSIDE])
    noise = np.random.default_rng(seed).normal(0, 0.5**0.5, (len(std), 2)) @ [1, 1j]
    zeta = 1 / (admittance[IS_INSIDE] + std * noise)
    return zf.fit_material(BAND[IS_INSIDE], zeta, admittance_std=std)


@pytest.mark.parametrize(
    ("name", "min_gain"),
    # Qunli's regression is not causal, so it is outside every family.
    [("felt", 5), ("fabric", 5), ("headliner", 5), ("panel", 5), ("qunli", 2)],
)
def test_extends_the_band_better_than_a_held_value(name, min_gain):
    expected = 1 / draw_trim(name, np.random.default_rng(31)).zeta(BAND)
    fit = fit_noisy_curve(expected, 32)
    error = abs(1 / fit.get_zeta(BAND) - expected)[~IS_INSIDE]
    held = np.interp(BAND, BAND[IS_INSIDE], expected[IS_INSIDE])
    assert error.mean() < abs(held - expected)[~IS_INSIDE].mean() / min_gain
    assert np.mean(error**2 < 3 * fit.get_admittance_std(BAND[~IS_INSIDE]) ** 2) > 0.85


def test_says_that_no_model_fits_an_acausal_curve():
    assert not fit_noisy_curve(0.5 + 0.3 * np.cos(BAND / 100) + 0j, 1).is_adequate


def test_finds_the_layer_under_errors_that_the_curve_understates():
    trim = draw_trim("foam", np.random.default_rng(33))
    ripple = 1 + 0.04 * np.exp(1j * BAND / 40)
    fit = zf.fit_material(BAND, trim.zeta(BAND) * ripple)
    assert fit.is_adequate
    assert abs(fit.get_zeta(BAND) / trim.zeta(BAND) - 1).mean() < 0.02


def test_fits_a_dense_noisy_curve():
    frequencies = np.linspace(200, 2000, 400)
    noise = np.random.default_rng(0).normal(0, 0.02, (400, 2)) @ [1, 1j]
    fit = zf.fit_material(frequencies, FELT.zeta(frequencies) * (1 + noise))
    assert fit.models[0].discrepancy < 0.02
    assert fit.parameters["thickness"] == pytest.approx(FELT.thickness, rel=0.1)


def test_extends_an_opening_as_a_mass():
    opening, frequencies = Opening(area=0.3), np.linspace(200, 1000, 17)
    fit = zf.fit_material(frequencies, opening.zeta(frequencies), admittance_std=3e-4)
    error = abs(1 / fit.get_zeta([20]) - 1 / opening.zeta([20]))
    assert error**2 < 3 * fit.get_admittance_std([20]) ** 2


def test_survives_serialization():
    fit = fit_noisy_curve(1 / draw_trim("foam", np.random.default_rng(2)).zeta(BAND), 2)
    copy = MaterialFit.deserialize(fit.serialize())
    assert copy.parameters == fit.parameters
    assert copy.get_admittance_std(BAND, 0.5).tolist() == fit.get_admittance_std(BAND, 0.5).tolist()


@pytest.mark.parametrize("name", [name for name in FAMILIES if "miki" not in name])
def test_draws_from_each_prior_are_passive(name):
    family = FAMILIES[name]
    coordinates = np.random.default_rng(0).normal(size=(50, family.parameter_count))
    sine_squared = np.array([[0, 0.5, 0.99]])
    frequencies = np.geomspace(10, 20000, 30)
    admittance = family.compute_admittance(coordinates, frequencies, sine_squared, zf.Air())
    assert admittance.real.min() > -1e-12


@pytest.mark.parametrize(
    ("zeta", "options", "expected_message"),
    [
        ([-1 + 1j] * 4, {}, "negative in 100%"),
        ([1 + 1j] * 4, {"angle": 45}, "angle is 45"),
        ([1 + 1j] * 4, {"admittance_std": 0}, "admittance_std holds 0"),
        ([1, 0, 1, 1], {}, "zeta is 0 at 200 Hz"),
    ],
)
def test_rejects_an_invalid_curve(zeta, options, expected_message):
    with pytest.raises(zf.InputError, match=expected_message):
        zf.fit_material([100, 200, 300, 400], zeta, **options)
