"""The joint fit on layered trim and hand-placed arrays, in fields that it does not model."""

from dataclasses import replace

import numpy as np
import pytest

import zetafield as zf

from tests.support.common import FELT
from tests.support.insitu import (
    BAND,
    Local,
    Setup,
    build_grid,
    draw_setup,
    draw_trim,
    measure_insitu,
)

ANGLES = np.radians([0, 45, 60])
FREQUENCIES = BAND[::4]


def score_angles(result, trim, angles=ANGLES):
    """Return the mean error of 1/ζ, and the coverage of its 95 % region."""
    errors = np.array(
        [
            abs(1 / result.get_zeta(angle) - 1 / trim.zeta(result.frequencies, result.air, angle))
            for angle in angles
        ]
    )
    stds = np.array([result.get_admittance_std(angle) for angle in angles])
    return errors.mean(), np.mean(errors**2 < 3 * stds**2)


def draw_case(name, seed, **options):
    trim = draw_trim(name, np.random.default_rng(seed))
    return trim, measure_insitu(trim, seed=seed, **{"frequencies": FREQUENCIES} | options)


def test_recovers_the_angles_and_parameters_of_thick_foam():
    trim, measurement = draw_case("foam", 41)
    result = zf.infer_impedance(measurement)
    error, coverage = score_angles(result, trim)
    assert error < 0.005
    assert coverage > 0.85
    assert result.trusted.mean() > 0.9
    (foam,) = trim.layers
    assert result.material_fit.parameters["thickness"] == pytest.approx(foam.thickness, rel=0.1)
    assert result.material_fit.parameters["resistivity"] == pytest.approx(foam.resistivity, rel=0.1)


def test_covers_elastic_foam_which_is_outside_every_family():
    trim, measurement = draw_case("elastic", 42)
    error, coverage = score_angles(zf.infer_impedance(measurement), trim)
    assert error < 0.03
    assert coverage > 0.8


def test_estimates_the_errors_of_a_hand_placed_array():
    setup = Setup(standoff=1e-3, tilt=0.025, temperature=-3, mismatch=1)
    trim, measurement = draw_case("carpet", 43, setup=setup)
    result = zf.infer_impedance(measurement)
    error, coverage = score_angles(result, trim)
    assert error < 0.01
    assert coverage > 0.85
    for name in ("standoff", "tilt", "temperature"):
        estimate = getattr(result.setup_errors, name)
        assert abs(estimate.value - getattr(setup, name)) < 3 * estimate.std
        assert estimate.std < getattr(measurement.tolerances, name)


def test_recovers_foam_under_a_near_loudspeaker():
    positions = build_grid(4, (0.01, 0.03))
    trim, measurement = draw_case(
        "foam", 44, positions=positions, source=(0.05, -0.03, 0.3), frequencies=BAND[::8]
    )
    error, coverage = score_angles(zf.infer_impedance(measurement), trim, [0.0])
    assert error < 0.02
    assert coverage > 0.85


def test_covers_a_two_by_two_array_with_drift():
    setup = draw_setup(np.random.default_rng(45), drift=True)
    trim, measurement = draw_case("felt", 45, positions=build_grid(2), setup=setup)
    error, coverage = score_angles(zf.infer_impedance(measurement), trim)
    assert error < 0.05
    assert coverage > 0.85


def test_recovers_air_that_is_far_outside_its_tolerance():
    trim, measurement = draw_case("foam", 46, setup=Setup(temperature=14, mismatch=1))
    result = zf.infer_impedance(measurement)
    assert result.setup_errors.temperature.value == pytest.approx(14, abs=4)
    assert score_angles(result, trim)[1] > 0.85


def test_names_a_sound_speed_that_no_cabin_explains():
    _, measurement = draw_case("carpet", 50, setup=Setup(temperature=-35), frequencies=BAND[::8])
    reasons = zf.infer_impedance(measurement).reasons
    assert all("the sound speed is not the one given" in reason for reason in reasons)


def test_does_not_read_guided_waves_as_colder_air():
    frequencies, positions = np.linspace(125, 630, 20), build_grid(4, (0.01, 0.04))
    k, admittance = zf.Air().compute_wavenumber(frequencies), 1 / FELT.zeta(frequencies)
    rng, pressure = np.random.default_rng(51), 0
    for azimuth, slowness in zip(rng.uniform(0, 6.3, 8), rng.uniform(1.03, 1.12, 8), strict=True):
        offsets = positions[:, :2] @ [np.cos(azimuth), np.sin(azimuth)]
        decay = np.sqrt(slowness**2 - 1)
        phase = np.outer(positions[:, 2], k * decay)
        profile = np.cosh(phase) + 1j * admittance / decay * np.sinh(phase)
        amplitudes = rng.normal(size=(len(k), 2)) @ [1, 1j]
        pressure += amplitudes * profile * np.exp(-1j * slowness * np.outer(offsets, k))
    result = zf.infer_impedance(zf.Measurement(frequencies, positions, pressure).with_noise(60))
    assert abs(result.setup_errors.temperature.value) < 5
    assert score_angles(result, Local(FELT), [1.0])[1] > 0.85


def test_overrules_a_wrong_thickness():
    trim, measurement = draw_case("foam", 47)
    thickness = trim.layers[0].thickness
    prior = zf.MaterialPrior(thickness=thickness / 2)
    fit = zf.infer_impedance(replace(measurement, material_prior=prior)).material_fit
    assert fit.parameters["thickness"] == pytest.approx(thickness, rel=0.1)


def test_keeps_the_lower_band_if_the_top_octave_does_not_fit():
    trim, measurement = draw_case("carpet", 48)
    is_high = FREQUENCIES > 1500
    gains = np.random.default_rng(0).normal(1, 0.3, (32, 1))
    pressure = measurement.pressure * np.where(is_high, gains, 1)
    result = zf.infer_impedance(replace(measurement, pressure=pressure))
    assert result.trusted[FREQUENCIES < 1300].mean() > 0.9
    error = abs(1 / result.zeta - 1 / trim.zeta(FREQUENCIES))
    assert np.all((error < 3 * result.admittance_std)[result.trusted])


@pytest.mark.parametrize(
    ("upper_gain", "expected_remedy"),
    [
        (10 ** (1 / 20), "the layers differ in level"),
        (np.exp(-2j * np.pi * FREQUENCIES / 48000), "one layer is delayed"),
        (-1, "one layer's sign is reversed"),
    ],
    ids=["louder", "late", "inverted"],
)
def test_names_a_mistake_in_one_layer(upper_gain, expected_remedy):
    _, measurement = draw_case("felt", 49, setup=Setup())
    is_upper = measurement.positions[:, 2:] > 0.03
    pressure = measurement.pressure * np.where(is_upper, upper_gain, 1)
    result = zf.infer_impedance(replace(measurement, pressure=pressure))
    assert all(expected_remedy in reason for reason in result.reasons)
