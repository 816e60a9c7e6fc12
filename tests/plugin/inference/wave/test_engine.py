"""Accuracy and interval coverage of the wave engine on valid data."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import zetafield as zf
from zetafield.cabin_models.half_space import Monopole, PlaneWaves
from zetafield.cabin_models.materials import Constant, Qunli, Table

from tests.support import scenes
from tests.support.common import FELT, compute_admittance_error


@settings(max_examples=12)
@given(
    resistance=st.floats(0.3, 40),
    reactance=st.floats(-15, 15),
    angle=st.floats(0, 1.3),
    array_size=st.sampled_from([3, 4]),
)
def test_recovers_impedance_from_oblique_wave(
    frequencies, resistance, reactance, angle, array_size
):
    material = Constant(complex(resistance, reactance))
    field = PlaneWaves(frequencies[::6], material, angle, 1.0)
    result = zf.infer_impedance(scenes.measure_over_plane(field, zf.TwoLayerArray(size=array_size)))
    assert compute_admittance_error(result, material).max() < 1e-3
    assert result.trusted.all()


def test_gives_calibrated_standard_errors(frequencies):
    materials = [FELT, Qunli(thickness=0.03, resistivity=15000), Constant(3 - 2j)] * 3
    measurements = []
    for seed, material in enumerate(materials):
        field = PlaneWaves.draw_diffuse(frequencies, material, count=30, seed=seed)
        measurements.append(scenes.measure_over_plane(field).with_noise(50, seed=seed))

    pooled_errors, unpooled_errors = [], []
    for result, material in zip(zf.infer_patches(measurements), materials, strict=True):
        pooled_errors.append(compute_admittance_error(result, material) / result.admittance_std)
        unpooled_error = abs(1 / result.zeta_unpooled - 1 / material.zeta(frequencies))
        unpooled_errors.append(unpooled_error / result.admittance_std_unpooled)
    for standardized_errors in (pooled_errors, unpooled_errors):
        assert np.mean(np.square(standardized_errors) < 3) >= 0.85  # the 95 % circle
        assert np.median(standardized_errors) >= 0.3


@pytest.mark.parametrize("bin_count", [1, 2, 5, 14, 600])
def test_accepts_any_bin_count(bin_count):
    field = PlaneWaves.draw_diffuse(np.geomspace(400, 2500, bin_count), FELT, count=10)
    result = zf.infer_impedance(scenes.measure_over_plane(field).with_noise(70))
    assert compute_admittance_error(result, FELT).max() < 0.004
    assert result.trusted.all()


def test_recovers_impedance_from_random_positions_under_nearby_source(frequencies):
    positions = np.random.default_rng(2).random((24, 3)) * [0.08, 0.08, 0.04] + [0.5, 0.5, 0.01]
    pressure = Monopole(frequencies[::2], FELT, (0.6, 0.5, 0.3)).pressure(positions)
    result = zf.infer_impedance(
        zf.Measurement(
            frequencies[::2], positions, pressure, tolerances=zf.SetupTolerances.exact()
        ).with_noise(60)
    )
    assert compute_admittance_error(result, FELT).mean() < 0.005


@pytest.mark.parametrize("degrees", [0, 70, 85])
def test_recovers_effective_impedance_of_extended_reaction(frequencies, degrees):
    angle = np.radians(degrees)
    effective_material = Table(frequencies, FELT.zeta(frequencies, angle=angle))
    field = PlaneWaves(frequencies, effective_material, angle, 0.4)
    result = zf.infer_impedance(scenes.measure_over_plane(field).with_noise(70))
    assert compute_admittance_error(result, effective_material).mean() < 5e-4
    assert result.trusted.all()


def test_reconstructs_pressure_field(diffuse_field, noisy_result):
    points = np.random.default_rng(0).random((50, 3)) * [0.06, 0.06, 0.05] - [0.03, 0.03, 0]
    expected = diffuse_field.pressure(points)
    actual = noisy_result.pressure(points)
    assert np.linalg.norm(actual - expected) < 0.01 * np.linalg.norm(expected)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_matches_cpu_results_on_gpu(frequencies, clean_measurement, noisy_measurement):
    measurements = [
        noisy_measurement,
        scenes.add_mismatch(clean_measurement, 0.1, 0.5, sequential_layers=True).with_noise(60),
        scenes.measure_over_curve("sphere", 0.15, frequencies[::4], FELT).with_noise(60),
    ]
    cpu_results = zf.infer_patches(measurements, device="cpu")
    gpu_results = zf.infer_patches(measurements, device="cuda")
    for expected, actual in zip(cpu_results, gpu_results, strict=True):
        assert (abs(1 / actual.zeta - 1 / expected.zeta) < 0.1 * expected.admittance_std).all()
