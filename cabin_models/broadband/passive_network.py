"""A causal and passive curve for a spectrum that no material model describes."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.optimize import nnls

QUALITY_FACTORS = np.array([0.05, 0.15, 0.4, 1.0, 2.5, 6.0, 15.0])
MAX_EXTERIOR_QUALITY = 1.0  # of a resonance above the band, which the data cannot locate
RESONANCES_PER_OCTAVE = 6
MAX_RESONANCE_RATIO = 8.0  # to the highest frequency
MASS_RESONANCE_RATIO = 0.005  # to the lowest frequency, of the branch that acts as a mass
PRIOR_FRACTION = 0.05  # the std of a branch's peak conductance, over the maximum of |β|
RELATIVE_STD_RANGE = (0.002, 0.05)  # of the RMS of β; sets how closely the network follows the data
EXTRAPOLATION_ERROR = 0.25  # of |β|, per octave outside the band
MAX_FITTED_BINS = 400


@dataclass(frozen=True, eq=False)
class PassiveNetwork:
    """Damped resonators in parallel: β = Σ g / (1 + jQ(f/f₀ − f₀/f)), with g ≥ 0.

    Attributes
    ----------
    resonances : (K,) ndarray
        f₀, in Hz.
    quality_factors : (K,) ndarray
        Q. It is 0 for a constant conductance.
    conductances : (K,) ndarray
        g, dimensionless.
    band : (float, float)
        Of the data, in Hz.
    relative_error : float
        The RMS error in the band, over |β|.
    """

    resonances: np.ndarray
    quality_factors: np.ndarray
    conductances: np.ndarray
    band: tuple[float, float]
    relative_error: float

    def compute_admittance(self, frequencies: np.ndarray) -> np.ndarray:
        """Compute the (F,) β at `frequencies` in Hz."""
        branches = _evaluate_branches(frequencies, self.resonances, self.quality_factors)
        return branches @ self.conductances

    def compute_admittance_std(self, frequencies: np.ndarray) -> np.ndarray:
        """Compute the (F,) expected RMS error of β at `frequencies` in Hz."""
        octaves = abs(np.log2(frequencies / frequencies.clip(*self.band)))
        relative_std = self.relative_error + EXTRAPOLATION_ERROR * octaves
        return relative_std * abs(self.compute_admittance(frequencies))

    def __repr__(self) -> str:
        return f"<PassiveNetwork: {len(self.conductances)} branches>"


def fit_passive_network(
    frequencies: np.ndarray, admittance: np.ndarray, std: np.ndarray
) -> PassiveNetwork:
    """Fit the conductances of a fixed set of resonators, by regularized non-negative least squares.

    Parameters
    ----------
    frequencies : (F,) ndarray
        In Hz, increasing.
    admittance : (F,) complex ndarray
        β = 1/ζ.
    std : (F,) ndarray
        The expected RMS error of β.

    Returns
    -------
    PassiveNetwork
    """
    band = float(frequencies[0]), float(frequencies[-1])
    step = -(-len(frequencies) // MAX_FITTED_BINS)
    frequencies, admittance, std = frequencies[::step], admittance[::step], std[::step]
    is_mass = -admittance[0].imag > max(admittance[0].real, 3 * std[0])  # as an open window is
    resonances, quality_factors = _list_branches(band, is_mass=bool(is_mass))
    branches = _evaluate_branches(frequencies, resonances, quality_factors)
    rms = np.sqrt(np.mean(abs(admittance) ** 2))
    weights = 1 / std.clip(*np.multiply(RELATIVE_STD_RANGE, rms))
    weighted, target = branches * weights[:, None], admittance * weights
    prior_std = PRIOR_FRACTION * abs(admittance).max()
    # The constant and the mass are not penalized, or they would roll off below the band.
    penalty = np.diag(((quality_factors > 0) & (resonances >= band[0])) / prior_std)
    conductances, _ = nnls(
        np.vstack([weighted.real, weighted.imag, penalty]),
        np.r_[target.real, target.imag, np.zeros(len(penalty))],
        maxiter=100 * len(penalty),
    )
    errors = np.hypot(abs(branches @ conductances - admittance), std)
    is_used = conductances > 0
    return PassiveNetwork(
        resonances[is_used],
        quality_factors[is_used],
        conductances[is_used],
        band,
        float(np.linalg.norm(errors) / np.linalg.norm(admittance)),
    )


def _list_branches(band: tuple[float, float], *, is_mass: bool) -> tuple[np.ndarray, np.ndarray]:
    low, high = band[0], MAX_RESONANCE_RATIO * band[1]
    count = int(RESONANCES_PER_OCTAVE * np.log2(high / low))
    branches = [(low, 0.0)] + [(MASS_RESONANCE_RATIO * low, 1.0)] * is_mass
    branches += [
        (resonance, quality)
        for resonance, quality in product(np.geomspace(low, high, count), QUALITY_FACTORS)
        if resonance <= band[1] or quality <= MAX_EXTERIOR_QUALITY
    ]
    resonances, quality_factors = np.transpose(branches)
    return resonances, quality_factors


def _evaluate_branches(
    frequencies: np.ndarray, resonances: np.ndarray, quality_factors: np.ndarray
) -> np.ndarray:
    ratio = frequencies[:, None] / resonances
    return 1 / (1 + 1j * quality_factors * (ratio - 1 / ratio))
