"""Gaussian-process priors for what a family misses, and for trim outside every family.

A curve is Σ w·f(frequency)·u^n with real weights w, where u is about sin²θ − 1/2.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

TERM_COUNTS = (24, 12, 6)  # cosines over frequency, for each power of u
CAUSAL_TERM_COUNT = 20
ROLL_OFF = 1.25
# The RMS discrepancy over |β|, and the cosine order above which its spectrum falls.
AMPLITUDES = (0.002, 0.006, 0.02, 0.06, 0.2)
CORNERS = (1.5, 5.0, 15.0)
# A large, smooth discrepancy can stand in for any family's parameters, so it needs strong evidence.
AMPLITUDE_LOG_PRIORS = (0.0, 0.0, -2.0, -7.0, -14.0)
FALLBACK_CORNERS = (0.05, 0.5, 1.5, 4.0, 12.0)
FALLBACK_GRADIENTS = (0.003, 0.05, 0.5)  # the change of β over u, relative to |β|
CAUSAL_DECAYS = (0.1, 0.3, 0.5, 0.7, 0.85)
MIN_ENVELOPE = 0.01


@dataclass(frozen=True, eq=False)
class CurveBasis:
    """T features, each a function of frequency times a power of u.

    Attributes
    ----------
    spectra : (F, T) complex ndarray
    powers : (T,) int ndarray
    orders : (T,) int ndarray
        Each feature's order within its series.
    series : (T,) str ndarray
        "smooth" for the cosines; "sealed" and "open" for causal curves without and with flow
        through the surface at zero frequency.
    envelope : (F,) ndarray
        The smoothed |β| that scales the cosines.
    """

    spectra: np.ndarray
    powers: np.ndarray
    orders: np.ndarray
    series: np.ndarray
    envelope: np.ndarray

    def evaluate(self, sine_squared: np.ndarray) -> np.ndarray:
        """Return the (F, N, T) features at (F, N) values of sin²θ."""
        return self.spectra[:, None] * compute_angle_terms(sine_squared)[..., self.powers]

    def build_discrepancy_stds(self, is_local: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return (K, T) prior stds of the weights by size and roughness, and (K,) log odds."""
        gradients = (0.1, 1.0) if is_local else (1.0,)
        shapes = [self._build_smooth_std(*values) for values in product(CORNERS, gradients)]
        stds = np.concatenate(np.multiply.outer(AMPLITUDES, shapes))
        return stds, np.repeat(AMPLITUDE_LOG_PRIORS, len(shapes))

    def build_fallback_stds(self) -> np.ndarray:
        """Return (K, T) prior stds of the weights for a curve that follows no family."""
        smooth = [
            self._build_smooth_std(corner, gradient)
            for corner, gradient in product(FALLBACK_CORNERS, FALLBACK_GRADIENTS)
        ]
        causal = [
            (self.series == series) * decay**self.orders
            + self._build_smooth_std(3.0, gradient) * np.where(self.powers, 1, 0.01 + gradient / 10)
            for series, decay, gradient in product(
                ("sealed", "open"), CAUSAL_DECAYS, FALLBACK_GRADIENTS
            )
        ]
        return np.array(smooth + causal)

    def _build_smooth_std(self, corner: float, gradient: float) -> np.ndarray:
        is_smooth = self.series == "smooth"
        std = is_smooth * (1 + (self.orders / corner) ** 2) ** -ROLL_OFF
        std /= np.sqrt(np.sum(std[self.powers == 0] ** 2) / 2)
        return std * np.array([1, gradient, gradient * min(1, 0.2 + gradient)])[self.powers]


def build_curve_basis(frequencies: np.ndarray, admittance: np.ndarray) -> CurveBasis:
    """Build the features for a band.

    Parameters
    ----------
    frequencies : (F,) ndarray
        In Hz.
    admittance : (F,) complex ndarray
        A rough curve, which sets only the features' size.

    Returns
    -------
    CurveBasis
    """
    octaves = np.log2(frequencies)
    knots = np.linspace(octaves[0], octaves[-1], 24)
    weights = np.exp(-2 * (knots[:, None] - octaves).clip(-8, 8) ** 2)
    log_size = weights @ np.log(abs(admittance) + MIN_ENVELOPE) / weights.sum(axis=1)
    envelope = np.exp(np.interp(octaves, knots, log_size))
    axis = np.sqrt(frequencies)
    # The band fills the middle of the cosines' period, so that its ends are free to vary.
    phase = np.pi * (0.15 + 0.7 * (axis - axis[0]) / (np.ptp(axis) or 1))
    rows = [
        (unit * envelope * np.cos(order * phase), power, order, "smooth")
        for power, count in enumerate(TERM_COUNTS)
        for unit, order in product((1 + 0j, 1j), range(count))
    ]
    ratio = 1j * frequencies / np.exp2(octaves.mean())
    all_pass, size = (1 - ratio) / (1 + ratio), np.median(envelope)
    for series, factor in (("sealed", 1 - all_pass), ("open", 1)):
        rows += [
            (size * factor * all_pass**order, 0, order, series)
            for order in range(CAUSAL_TERM_COUNT)
        ]
    spectra, powers, orders, names = map(np.array, zip(*rows, strict=True))
    return CurveBasis(spectra.T, powers, orders, names, envelope)


def compute_angle_terms(sine_squared: np.ndarray) -> np.ndarray:
    """Return (..., 3) terms 1, u and u² − 1/12. u saturates for steeply evanescent waves."""
    u = (sine_squared - 0.5) / np.sqrt(1 + (sine_squared / 2) ** 2)
    return np.stack([np.ones_like(u), u, (u**2 - 1 / 12) / np.sqrt(1 + u**2)], -1)


def compute_discrepancy(curve_std: np.ndarray) -> float:
    """Return the RMS value, relative to |β|, of the cosines with these (T,) prior stds."""
    return float(np.linalg.norm(curve_std[: TERM_COUNTS[0]]))
