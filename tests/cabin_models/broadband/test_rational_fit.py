import numpy as np
import pytest
from scipy.signal import freqs, invres

from zetafield import InputError
from zetafield.cabin_models.broadband.extension import extend_spectrum
from zetafield.cabin_models.broadband.rational_fit import fit_rational_admittance
from zetafield.cabin_models.broadband.rational_model import RationalAdmittance
from zetafield.cabin_models.broadband.vector_fitting import fit_passive_rational
from zetafield.cabin_models.materials import Constant, ResonantPanel

from tests.support.boundary_conditions import measure_foam, measure_material

ALL_FREQUENCIES = np.r_[0, np.geomspace(1e-2, 1e7, 20_000)]  # Hz


def test_evaluates_each_complex_pole_with_its_conjugate():
    model = RationalAdmittance(0.1, np.array([-900, -70 + 4000j]), np.array([200, 80 - 30j]))
    coefficients = invres([200, 80 - 30j, 80 + 30j], [-900, -70 + 4000j, -70 - 4000j], [0.1])
    frequencies = np.array([0, 100, 640, 5000])
    expected = freqs(*coefficients, 2 * np.pi * frequencies)[1]
    assert (model.compute_admittance(frequencies), model.order) == (pytest.approx(expected), 3)


def test_finds_a_violation_that_is_too_narrow_for_a_grid():
    model = RationalAdmittance(0.5, np.array([-1e-3 + 12345.678j]), np.array([-6e-4 + 0j]))
    assert model.compute_admittance(ALL_FREQUENCIES).real.min() > 0.49
    assert model.compute_min_conductance() == pytest.approx(-0.1, rel=1e-6)


def test_recovers_the_poles_of_a_resonator():
    frequencies = np.geomspace(50, 2000, 30)
    panel = ResonantPanel(mass=0.8, resonance=520, resistance=1.5)
    model = fit_passive_rational(frequencies, 1 / panel.zeta(frequencies), np.full(30, 1e-3), 2)
    expected = np.roots([1, 1.5 * 411.84 / 0.8, (2 * np.pi * 520) ** 2]).max()
    assert model.poles == pytest.approx([expected.real + 1j * abs(expected.imag)], rel=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_is_stable_and_passive_for_active_data(seed):
    generator = np.random.default_rng(seed)
    frequencies = np.sort(generator.uniform(100, 2000, 25))
    admittance = generator.normal(0, 0.1, (25, 2)).cumsum(axis=0) @ [1, 1j]
    model = fit_passive_rational(
        frequencies, admittance, np.full(25, 10.0 ** -(seed % 5)), seed + 3
    )
    sampled_minimum = model.compute_admittance(ALL_FREQUENCIES).real.min()
    assert model.poles.real.max() < 0
    assert 0 < model.compute_min_conductance() <= sampled_minimum + 1e-9
    assert np.linalg.norm(model.compute_admittance(frequencies) - admittance) < 1.001 * (
        np.linalg.norm(admittance)
    )


def test_stays_inside_the_interval_and_follows_the_extension():
    curve = extend_spectrum(measure_foam())
    fit = fit_rational_admittance(curve, (20, 2000))
    errors = abs(fit.model.compute_admittance(curve.frequencies) - curve.admittance)
    assert (errors < 3**0.5 * curve.admittance_std).all()
    assert "17 of 17" in fit.summary
    frequencies = np.geomspace(20, 2000, 50)
    expected = curve.compute_admittance(frequencies)
    assert fit.model.compute_admittance(frequencies) == pytest.approx(expected, rel=0.03, abs=0.002)


def test_refuses_a_spectrum_that_is_not_causal():
    spectrum = measure_material(Constant(0.5 - 3j), np.geomspace(100, 3000, 20))
    with pytest.raises(InputError, match="not causal"):
        fit_rational_admittance(extend_spectrum(spectrum), (20, 6000))
