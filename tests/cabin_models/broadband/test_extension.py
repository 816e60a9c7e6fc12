from dataclasses import replace

import numpy as np
import pytest

from zetafield.cabin_models.air import Air
from zetafield.cabin_models.broadband.extension import CABIN_ANGLE, extend_spectrum
from zetafield.cabin_models.materials import Constant, Opening, ResonantPanel
from zetafield.results.material_fits import extend_surface_spectrum

from tests.support.boundary_conditions import FOAM, measure_foam, measure_material
from tests.support.common import FELT

BINS = np.linspace(200, 1000, 17)  # Hz
BELOW = np.geomspace(20, 195, 12)  # Hz
PANEL = ResonantPanel(mass=0.8, resonance=520, resistance=1.5)


def compute_gain(curve, expected, frequencies):
    """Return the error of holding the nearest trusted value, over that of the curve."""
    constant = curve.compute_admittance(frequencies.clip(*curve.band))
    error = abs(curve.compute_admittance(frequencies) - expected).mean()
    return abs(constant - expected).mean() / error


@pytest.mark.parametrize("frequencies", [BELOW, np.linspace(1050, 2000, 12)])
def test_follows_the_material_beyond_the_band(frequencies):
    curve = extend_spectrum(measure_foam())
    expected = 1 / FOAM.zeta(frequencies, angle=CABIN_ANGLE)
    assert compute_gain(curve, expected, frequencies) > 15
    errors = abs(curve.compute_admittance(frequencies) - expected)
    assert (errors < 3**0.5 * curve.compute_admittance_std(frequencies)).mean() > 0.85


@pytest.mark.parametrize("material", [FELT, PANEL, Opening(area=0.3)])
def test_extends_without_a_material_model(material):
    curve = extend_spectrum(measure_material(material, BINS))
    assert "network" in curve.model_description
    assert compute_gain(curve, 1 / material.zeta(BELOW), BELOW) > 8


@pytest.mark.parametrize("seed", range(6))
def test_is_passive_and_continuous_on_any_data(seed):
    generator = np.random.default_rng(seed)
    material = Constant(complex(generator.uniform(0.1, 50), generator.normal(0, 20)))
    bins = np.sort(generator.uniform(100, 3000, 1 + seed**2))
    spectrum = measure_material(material, bins, 0.1, seed)
    curve = extend_surface_spectrum(spectrum)
    assert curve.compute_admittance(np.geomspace(1, 2e4, 500)).real.min() > 0
    for factor in (1 - 1e-8, 1 + 1e-8):
        admittance = curve.compute_admittance(factor * bins)
        assert admittance.imag == pytest.approx((1 / spectrum.zeta).imag, abs=1e-5)


def test_interpolates_a_resonance_among_untrusted_bins():
    spectrum = measure_material(PANEL, BINS)
    is_gap = abs(BINS - 525) < 130
    reasons = np.where(is_gap, "too noisy", "")
    spectrum = replace(spectrum, zeta=np.where(is_gap, 99, spectrum.zeta), reasons=reasons)
    admittance = extend_surface_spectrum(spectrum).compute_admittance(BINS[is_gap])
    assert admittance == pytest.approx(1 / PANEL.zeta(BINS[is_gap]), abs=0.015)


def test_takes_the_requested_angle_and_retains_the_impedance_in_other_air():
    curve = extend_spectrum(measure_foam(), 0.0)
    assert curve.zeta([100, 500]) == pytest.approx(FOAM.zeta([100, 500]), rel=0.02)
    air = Air(sound_speed=360, density=1.0)
    assert curve.zeta([500], air) * 360 == pytest.approx(curve.zeta([500]) * curve.air.impedance)


def test_retains_local_reaction_although_the_model_depends_on_the_angle():
    spectrum = replace(measure_material(FOAM, BINS), material_fit=measure_foam().material_fit)
    curve = extend_spectrum(spectrum, np.radians(60))
    assert curve.angle is None
    assert curve.zeta([100, 1500]) == pytest.approx(FOAM.zeta([100, 1500]), rel=0.03)
