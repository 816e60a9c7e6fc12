"""No engine leaves a tensor on the wrong device, and a GPU gives the CPU's results."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
import torch

import zetafield as zf
from zetafield.inference.default_engine import infer_measurements
from zetafield.inference.registry import ENGINES

from tests.support import scenes
from tests.support.common import FELT
from tests.support.simulated_gpu import SIMULATED_GPU, DeviceError, SimulatedGpu

NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(params=["faulty", "curved", "hand-placed"])
def measurement(request, clean_measurement):
    flat = clean_measurement.select_bins(slice(2, None, 4))
    if request.param == "faulty":
        mismatched = scenes.add_mismatch(flat, 0.1, 0.5, sequential_layers=True)
        return replace(mismatched, pressure=mismatched.pressure * np.r_[0.5, np.ones(31)][:, None])
    if request.param == "curved":
        return scenes.measure_over_curve("sphere", 0.15, flat.frequencies, FELT)
    return replace(flat.select_bins(slice(2, None, 2)), tolerances=zf.SetupTolerances())


@pytest.mark.parametrize("device", ["meta", pytest.param("cuda", marks=NEEDS_GPU)])
def test_gives_the_results_of_the_cpu(measurement, device):
    noisy = measurement.with_noise(60)
    expected = zf.infer_impedance(noisy, device="cpu")
    with SimulatedGpu() if device == "meta" else nullcontext():
        ((_, actual),) = infer_measurements([noisy], torch.device(device))
        pressure = actual.pressure(noisy.positions)
    assert (abs(1 / actual.zeta - 1 / expected.zeta) < 0.1 * expected.admittance_std).all()
    assert np.array_equal(actual.reasons, expected.reasons)
    assert pressure == pytest.approx(expected.pressure(noisy.positions), rel=1e-3)


@pytest.mark.parametrize(
    "misuse", [lambda tensor: tensor + torch.ones(2), np.asarray, torch.ones(2).__getitem__]
)
def test_simulated_gpu_rejects_mixed_devices(misuse):
    with SimulatedGpu(), pytest.raises(DeviceError):
        misuse(torch.arange(2, device=SIMULATED_GPU).flip(0))


def test_trains_the_siren_on_the_simulated_gpu(noisy_measurement):
    measurement = noisy_measurement.select_bins(slice(10, 13))
    settings = zf.Siren(epochs=100, width=4, layers=1, volume_points=8)
    with SimulatedGpu() as gpu:
        ((_, result),) = ENGINES["siren"].infer_patches(
            [measurement], settings, SIMULATED_GPU, None
        )
        assert np.isfinite(result.pressure(measurement.positions)).all()
    assert gpu.operation_count > 100 * settings.epochs
