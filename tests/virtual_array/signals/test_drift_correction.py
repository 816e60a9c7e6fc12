import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zetafield.virtual_array.signals.drift_correction import (
    fit_change,
    has_echoes,
    resample_spectra,
)

from tests.support.common import FELT
from tests.support.recordings import GRID_POSITIONS, build_echo_field

FREQUENCIES = np.arange(100.0, 2800, 2)


def compute_spectrum(stretch=0.0):
    return build_echo_field(FELT)(GRID_POSITIONS[:1], FREQUENCIES / (1 + stretch))[0]


@settings(max_examples=10)
@given(stretch=st.floats(-2e-3, 2e-3), delay=st.floats(-0.003, 0.003), level=st.floats(0.5, 2))
def test_separates_the_stretch_from_delay_and_gain(stretch, delay, level):
    gain = level * np.exp(-2j * np.pi * FREQUENCIES * delay) / (1 + 1j * FREQUENCIES / 9000)
    template, values = compute_spectrum(), gain * compute_spectrum(stretch)
    change = fit_change(FREQUENCIES, template, values, fits_stretch=True)
    assert change.stretch == pytest.approx(stretch, abs=5e-6)
    corrected = resample_spectra(FREQUENCIES, values[None], change.stretch)[0] / change.gain
    assert np.std((corrected - template)[5:-5]) < 3e-3


def test_tells_a_microphone_from_a_noisy_loopback_behind_a_filter():
    noise = np.random.default_rng(0).normal(0, 0.1, (len(FREQUENCIES), 2)) @ [1, 1j]
    loopback = np.exp(-2j * np.pi * FREQUENCIES * 0.04) / (1 + 80 / (1j * FREQUENCIES)) ** 4
    assert not has_echoes(FREQUENCIES, loopback + noise)
    assert has_echoes(FREQUENCIES, compute_spectrum() + noise)


@pytest.mark.parametrize("seed", range(3))
def test_keeps_the_gain_from_following_noise_where_the_microphone_is_weak(seed):
    spectrum = compute_spectrum() / (1 + (300 / FREQUENCIES) ** 4)
    noise = np.random.default_rng(seed).normal(0, 0.003, (2, len(FREQUENCIES), 2)) @ [1, 1j]
    change = fit_change(FREQUENCIES, *(spectrum + noise), fits_stretch=True)
    assert abs(change.gain - 1).max() < 0.002
