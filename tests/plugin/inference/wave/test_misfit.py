"""Detection of fields that violate the model."""

from dataclasses import replace

import numpy as np
import pytest

import zetafield as zf
from zetafield.cabin_models.half_space import Monopole, PlaneWaves
from zetafield.cabin_models.materials import Constant, Miki

from tests.support import scenes
from tests.support.common import FELT, compute_admittance_error


@pytest.mark.parametrize("array_size", [3, 4])
@pytest.mark.parametrize("second_material", [Constant(39), Miki(thickness=0.02, resistivity=30000)])
def test_detects_two_materials(frequencies, infer_causes, second_material, array_size):
    measurement = scenes.measure_over_two_materials(
        frequencies[::3], FELT, second_material, array=zf.TwoLayerArray(size=array_size)
    )
    assert infer_causes(measurement.with_noise(60)) == {"model does not fit"}


def test_trusts_one_material_from_two_material_solver(frequencies):
    measurement = scenes.measure_over_two_materials(frequencies[::3], FELT, FELT)
    result = zf.infer_impedance(measurement.with_noise(60))
    assert result.trusted.all()
    assert compute_admittance_error(result, FELT).mean() < 0.01


@pytest.mark.parametrize(("thickness", "snr"), [(0.02, 40), (0.034, 60)])
def test_distrusts_discontinuous_field_with_small_array(frequencies, thickness, snr):
    positions = zf.TwoLayerArray(size=3).positions
    left_pressure, right_pressure = (
        PlaneWaves(frequencies[::2], material, 0.4).pressure(positions)
        for material in (FELT, replace(FELT, thickness=thickness))
    )
    pressure = np.where(positions[:, :1] < 0.001, left_pressure, right_pressure)
    measurement = zf.Measurement(
        frequencies[::2], positions, pressure, tolerances=zf.SetupTolerances.exact()
    )
    assert not zf.infer_impedance(measurement.with_noise(snr)).trusted.any()


@pytest.mark.parametrize("position", [(0.004, 0.003, 0.035), (0.02, 0.02, 0.008)])
def test_detects_source_in_array(frequencies, infer_causes, position):
    measurement = scenes.measure_over_plane(Monopole(frequencies[::3], FELT, position))
    assert infer_causes(measurement.with_noise(50)) == {"model does not fit"}


def test_recovers_the_surface_under_a_source_just_above_the_array(frequencies):
    measurement = scenes.measure_over_plane(Monopole(frequencies[::3], FELT, (0, 0, 0.075)))
    result = zf.infer_impedance(measurement.with_noise(50))
    error = abs(1 / result.zeta - 1 / FELT.zeta(result.frequencies))
    assert error.mean() < 0.005
    assert np.mean(error**2 < 3 * result.admittance_std**2) > 0.85
