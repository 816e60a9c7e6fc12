"""Porous trim in a cabin's low band, where few waves make up each bin."""

import numpy as np
import pytest

import zetafield as zf
from zetafield.cabin_models.materials import Miki
from zetafield.cabin_models.materials.transfer_matrix import transfer_through_fluid
from zetafield.inference.wave.irregularity import measure_irregularity

from tests.support.common import FELT

FREQUENCIES = np.linspace(100, 1000, 19)
FOAM = Miki(thickness=0.06, resistivity=15000)
AIR = zf.Air()


def build_layer_waves(points, sines, azimuths):
    """Return (N, F) waves over `FOAM`, each with one complex sine of its angle for each bin."""
    k = AIR.compute_wavenumber(FREQUENCIES)
    fluid = FOAM.compute_fluid(FREQUENCIES, AIR)
    admittance = transfer_through_fluid(0, fluid, k * FOAM.thickness, sines**2)
    cosines, heights = np.sqrt(1 - sines**2 + 0j), points[:, 2:]
    profile = np.cos(k * cosines * heights)
    profile += 1j * admittance * np.sin(k * cosines * heights) / cosines
    distances = points[:, :2] @ [np.cos(azimuths), np.sin(azimuths)]
    return profile * np.exp(-1j * k * sines * distances)


def score_edge_case(seed):
    """Return the error over the std at normal incidence, in the trusted bins."""
    rng, positions = np.random.default_rng(seed), zf.TwoLayerArray().positions
    angles, azimuths = rng.uniform(0, [[1.5], [2 * np.pi]], (4, 2, 19)).transpose(1, 0, 2)
    pressure = sum(
        np.exp(2j * np.pi * rng.random(19)) * build_layer_waves(positions, np.sin(angle), azimuth)
        for angle, azimuth in zip(angles, azimuths, strict=True)
    )
    pressure += build_layer_waves(positions, np.full(19, 1.3 - 1j), np.zeros(19))
    measurement = zf.Measurement(
        FREQUENCIES, positions, pressure, tolerances=zf.SetupTolerances.exact()
    )
    result = zf.infer_impedance(measurement.with_noise(70, seed=seed))
    errors = abs(1 / result.get_zeta(0) - 1 / FOAM.zeta(FREQUENCIES))
    return (errors / result.get_admittance_std(0))[result.trusted]


def test_covers_foam_with_a_wave_that_decays_from_its_edge():
    normalized_errors = np.concatenate([score_edge_case(seed) for seed in range(3)])
    assert len(normalized_errors) > len(FREQUENCIES)
    assert np.mean(normalized_errors**2 < 3) > 0.9


@pytest.mark.parametrize(
    ("jump", "std", "expected"), [(0, 1e-6, False), (0.05, 0.001, True), (0.05, 0.05, False)]
)
@pytest.mark.parametrize("frequencies", [FREQUENCIES, np.geomspace(100, 2500, 15)])
def test_flags_only_jumps_above_the_noise(frequencies, jump, std, expected):
    noise = np.random.default_rng(0).normal(scale=0.5**0.5, size=(len(frequencies), 2)) @ [1, 1j]
    admittance = 1 / FELT.zeta(frequencies) + jump * noise
    irregularity = measure_irregularity(frequencies, admittance, np.full(len(frequencies), std))
    assert (irregularity > 0) is expected
