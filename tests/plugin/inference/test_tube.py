import numpy as np
import pytest

import zetafield as zf
from zetafield.cabin_models.air import STANDARD_AIR
from zetafield.cabin_models.materials import Miki

FREQUENCIES = np.arange(200.0, 4001, 50)
DIAMETER = 0.06
EXPECTED = Miki(thickness=0.04, resistivity=15000).zeta(FREQUENCIES)


def measure_in_tube(distances, attenuation_factor=1.0):
    attenuation = 0.0194 * np.sqrt(FREQUENCIES) / (STANDARD_AIR.sound_speed * DIAMETER)
    k = STANDARD_AIR.compute_wavenumber(FREQUENCIES) - 1j * attenuation_factor * attenuation
    incident = np.exp(1j * k * np.array(distances)[:, None])
    pressure = incident + (EXPECTED - 1) / (EXPECTED + 1) / incident
    positions = [[0, 0, distance] for distance in distances]
    return zf.Measurement(FREQUENCIES, positions, pressure, tube_diameter=DIAMETER)


def test_matches_the_transfer_function_method():
    result = zf.infer_impedance(measure_in_tube([0.035, 0.08]))
    assert result.trusted.mean() > 0.7
    assert result.zeta[result.trusted] == pytest.approx(EXPECTED[result.trusted], rel=1e-3)


def test_distrusts_the_bins_with_cross_modes():
    result = zf.infer_impedance(measure_in_tube([0.035, 0.06]))
    cut_on = 0.58 * STANDARD_AIR.sound_speed / DIAMETER
    assert all("cross modes" in reason for reason in result.reasons[cut_on < FREQUENCIES])


def test_covers_noise_and_a_lossier_tube_with_four_microphones():
    measurement = measure_in_tube([0.05, 0.08, 0.17, 0.3], 1.5).with_noise(55, seed=3)
    result = zf.infer_impedance(measurement)
    error = abs(1 / result.zeta - 1 / EXPECTED)[result.trusted]
    assert result.trusted.mean() > 0.7
    assert error.mean() < 0.01
    assert np.mean(error**2 < 3 * result.admittance_std[result.trusted] ** 2) > 0.9
