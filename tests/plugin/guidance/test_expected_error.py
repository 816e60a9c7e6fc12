from dataclasses import replace

import numpy as np
import pytest

import zetafield as zf
from zetafield.guidance.conditions import Conditions
from zetafield.guidance.surface_map import guidance_map
from zetafield.virtual_array.placement import place_at
from zetafield.virtual_array.sampling import sample

from tests.support.common import FELT

EXACT_SETUP = {"tolerances": zf.SetupTolerances.exact(), "mismatch": 0}


@pytest.mark.parametrize("snr", [30, 50, 70])
def test_predicts_engine_error_at_any_snr(box, exact_field, snr):
    array = zf.TwoLayerArray()
    guidance = guidance_map(
        box, exact_field, {"floor": array}, Conditions(snr=snr, temperature_range=0, **EXACT_SETUP)
    )
    indices = np.flatnonzero(guidance.array_fits & (guidance.points[:, 0] > 0.1))[::40]
    placements = place_at(box, "floor", array, guidance.points[indices])
    measurements = [
        measurement.with_noise_floor(guidance.noise, seed=seed)
        for seed, measurement in enumerate(sample(box, exact_field, placements))
    ]
    admittance = np.array([1 / result.zeta_unpooled for result in zf.infer_patches(measurements)])
    actual_errors = abs(admittance - 1 / FELT.zeta(exact_field.frequencies))
    ratios = actual_errors / guidance.error_by_bin[indices]
    assert 0.55 < np.sqrt(np.mean(ratios**2)) < 1.6


def test_bounds_the_error_of_a_misplaced_array_where_noise_is_negligible(box, exact_field):
    array, generator = zf.TwoLayerArray(), np.random.default_rng(0)
    guidance = guidance_map(box, exact_field, {"floor": array}, Conditions(snr=80))
    index = np.linalg.norm(guidance.points - [0.33, 0.22, 0], axis=1).argmin()
    (placement,) = place_at(box, "floor", array, guidance.points[[index]])
    pressure = exact_field.pressure(placement.positions + np.array([0, 0, 7e-4]))
    pressure *= np.exp(generator.normal(0, [0.0115, 0.009], (32, 1, 2)) @ [1, 1j])
    measurement = zf.Measurement(exact_field.frequencies, placement.positions, pressure)
    result = zf.infer_impedance(measurement.with_noise_floor(guidance.noise, seed=generator))
    actual = np.linalg.norm(1 / result.zeta_unpooled - 1 / FELT.zeta(exact_field.frequencies))
    expected = np.linalg.norm(guidance.error_by_bin[index])
    assert actual < expected < 0.04
    noise_errors = guidance.predict_worst_error("floor", array, np.array([index]), noise_only=True)
    assert np.linalg.norm(noise_errors) < expected / 2


@pytest.mark.parametrize(
    "changes",
    [
        {"mismatch": 0.5},
        {"tolerances": zf.SetupTolerances(standoff=0.002)},
        {"tolerances": zf.SetupTolerances(layer_spacing=0.001)},
        {"tolerances": zf.SetupTolerances(temperature=10)},
    ],
)
def test_increases_error_with_each_tolerance(box, exact_field, changes):
    nominal, widened = (
        guidance_map(box, exact_field, {"floor": zf.TwoLayerArray()}, conditions).error_by_bin
        for conditions in (Conditions(), replace(Conditions(), **changes))
    )
    assert np.mean(widened > nominal) > 0.99
