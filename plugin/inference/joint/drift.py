"""The spectrum's gradient over frequency, through which a drift of the air between takes acts.

If the sound speed rises by a fraction ε, every path's delay shrinks by it: p(f) becomes p(f − εf).
"""

from itertools import product

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from zetafield.virtual_array.setup import NOMINAL_DELAY

MAX_BLOCK_BINS = 80
# Impulse responses are a direct sound and an exponential decay. In s: the decay's time constants,
# and how far the direct sound may precede the mean delay.
DECAY_TIMES = (0.001, 0.004, 0.012)
LEAD_TIMES = (0.0, 0.001, 0.002, 0.004, 0.008)
SOURCE_BANDWIDTH = 400.0  # Hz over which the source's own spectrum changes
NOISE_FRACTION = 3e-3
# Below this coherence of neighbouring bins, they do not show the delays.
MIN_COHERENCE = 0.5
MAX_BIN_SPACING = 40.0  # Hz
MIN_UNRESOLVED_DELAY = 3e-4  # s; a loudspeaker's latency does not change with the air


def estimate_spectral_gradient(
    frequencies: np.ndarray, pressure: np.ndarray
) -> tuple[np.ndarray, float]:
    """Estimate ∂p/∂f by Gaussian-process regression over frequency.

    Parameters
    ----------
    frequencies : (F,) ndarray
        In Hz.
    pressure : (M, F) complex ndarray

    Returns
    -------
    gradient : (M, F) complex ndarray
        In the pressure's unit per Hz. It is zero where the bins do not resolve it.
    unresolved_delay : float
        The RMS delay in s that the estimate misses.
    """
    block_count = -(-len(frequencies) // MAX_BLOCK_BINS)
    blocks = np.array_split(np.arange(len(frequencies)), block_count)
    gradients, delays = zip(
        *(_estimate_block(frequencies[bins], pressure[:, bins]) for bins in blocks), strict=True
    )
    return np.hstack(gradients), max(*delays, MIN_UNRESOLVED_DELAY)


def _estimate_block(frequencies: np.ndarray, pressure: np.ndarray) -> tuple[np.ndarray, float]:
    level = abs(pressure).max()
    values, lags = pressure.T / level, frequencies[:, None] - frequencies
    correlation = np.vdot(values[:-1], values[1:]) / np.vdot(values, values).real
    if abs(correlation) < MIN_COHERENCE or np.median(np.diff(frequencies)) > MAX_BIN_SPACING:
        return np.zeros_like(pressure), NOMINAL_DELAY
    spacing = np.median(np.diff(frequencies))
    # Delays are known only modulo 1/spacing, and sound arrives after the reference, or just before.
    mean_delay = ((0.2 - np.angle(correlation) / (2 * np.pi)) % 1 - 0.2) / spacing
    trials = []
    for lead_time, decay_time in product(LEAD_TIMES, DECAY_TIMES):
        times = mean_delay - lead_time, decay_time
        factor = cho_factor(_compute_kernel(lags, *times) + NOISE_FRACTION * np.eye(len(lags)))
        weights = cho_solve(factor, values)
        cost = len(lags) * np.log(np.vdot(values, weights).real)
        trials.append((cost + 2 * np.log(factor[0].diagonal().real).sum(), times, factor, weights))
    _, times, factor, weights = min(trials, key=lambda trial: trial[0])
    step = 1e-3 * spacing
    cross = (_compute_kernel(lags + step, *times) - _compute_kernel(lags - step, *times)) / (
        2 * step
    )
    prior_variance = 2 * (1 - _compute_kernel(np.array(step), *times).real) / step**2
    variance = prior_variance - np.vecdot(cross, cho_solve(factor, cross.conj().T).T.conj()).real
    return level * (cross @ weights).T, float(np.sqrt(abs(np.median(variance))) / (2 * np.pi))


def _compute_kernel(lags: np.ndarray, direct_delay: float, decay_time: float) -> np.ndarray:
    echoes = 1 / (1 + 2j * np.pi * lags * decay_time)
    exponent = -2j * np.pi * lags * direct_delay - (lags / SOURCE_BANDWIDTH) ** 2 / 2
    return np.exp(exponent) * (1 + echoes) / 2
