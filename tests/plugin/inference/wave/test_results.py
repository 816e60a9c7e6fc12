"""Reasons for distrust that follow from the noise, the array and the convergence."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import zetafield as zf
from zetafield.cabin_models.half_space import PlaneWaves
from zetafield.inference.reasons import Reason
from zetafield.inference.wave.batching import infer_in_batches

from tests.support import scenes
from tests.support.common import FELT


def test_distrusts_pure_noise(clean_measurement):
    result = zf.infer_impedance(clean_measurement.with_noise(-30))
    assert not result.trusted.any()
    assert np.isfinite(result.zeta).all()


def test_propagates_specified_noise_to_standard_error(clean_measurement):
    baseline = zf.infer_impedance(clean_measurement)
    result = zf.infer_impedance(replace(clean_measurement, noise_std=np.full((32, 40), 0.1)))
    assert (result.admittance_std > 20 * baseline.admittance_std).all()
    assert "too noisy" in {Reason(reason).cause for reason in result.reasons if reason}


@pytest.mark.parametrize("indices", [[0, 16], list(range(16)), [0, 3, 12, 16, 31]])
def test_reports_too_few_microphones(frequencies, clean_measurement, infer_causes, indices):
    positions, pressure = clean_measurement.positions[indices], clean_measurement.pressure[indices]
    assert infer_causes(
        zf.Measurement(frequencies, positions, pressure, tolerances=zf.SetupTolerances.exact())
    ) == {"too few microphones"}


def test_reports_unconverged_fit(frequencies, monkeypatch):
    monkeypatch.setattr("zetafield.inference.wave.likelihood.MAX_ITERATIONS", 1)
    measurement = scenes.measure_over_plane(PlaneWaves(frequencies, FELT))
    ((_, local),) = infer_in_batches([measurement], torch.device("cpu"))
    assert Reason.NOT_CONVERGED in local.result.reasons
