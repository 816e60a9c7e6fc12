"""The passive rational admittance of lowest order that reproduces an extended spectrum."""

import logging
from dataclasses import dataclass

import numpy as np

from zetafield.cabin_models.broadband.extension import MIN_CONDUCTANCE, ExtendedSpectrum
from zetafield.cabin_models.broadband.rational_model import RationalAdmittance
from zetafield.cabin_models.broadband.vector_fitting import fit_passive_rational
from zetafield.cabin_models.validation import InputError

MAX_ORDER = 14
POINTS_PER_OCTAVE = 8  # fitted where there is no trusted bin
INTERVAL_RADIUS = np.sqrt(3)  # of the 95 % confidence circle, in `admittance_std`
TARGET_RELATIVE_ERROR = 0.01  # of |β|
TARGET_STD_FRACTION = 0.3
NOISE_MISFIT = 0.3  # mean squared error over variance
MIN_BINS_PER_POLE = 3
RELAXATION_FACTOR = 30.0  # on the extension's std
MAX_RELAXED_MISFIT_RATIO = 0.75  # a relaxed fit has to gain this much at the bins
MAX_EXTENSION_STD = 0.015  # of |β|; beyond the band, the fit follows the tables this closely
MAX_RELATIVE_ERROR = 0.1  # RMS over the trusted bins; a fit outside the interval too is refused

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class RationalFit:
    """A rational admittance, and its agreement with the trusted bins.

    Attributes
    ----------
    model : RationalAdmittance
    deviations : (T,) ndarray
        The distance from each trusted bin's β, over the radius of its 95 % confidence circle.
    relative_error : float
        The RMS distance, over the RMS of β.
    """

    model: RationalAdmittance
    deviations: np.ndarray
    relative_error: float

    @property
    def summary(self) -> str:
        """The order and the agreement, as an ASCII sentence."""
        return (
            f"Passive rational fit with {self.model.order} poles: RMS error "
            f"{self.relative_error:.2%}, inside the 95% interval at "
            f"{np.count_nonzero(self.deviations <= 1)} of {len(self.deviations)} trusted bins."
        )

    def __repr__(self) -> str:
        return f"<RationalFit: order {self.model.order}, error {self.relative_error:.2%}>"


def fit_rational_admittance(source: ExtendedSpectrum, band: tuple[float, float]) -> RationalFit:
    """Fit poles and residues to the trusted bins and to their extension.

    Parameters
    ----------
    source : ExtendedSpectrum
    band : (float, float)
        In Hz. The trusted bins are fitted even where they are outside it.

    Returns
    -------
    RationalFit
    """
    grid = _list_extension_frequencies(source, band)
    frequencies = np.r_[source.frequencies, grid]
    magnitude = abs(source.compute_admittance(frequencies))
    magnitude = np.hypot(magnitude, np.median(magnitude) / 4)  # β vanishes at 0 Hz
    std = source.compute_admittance_std(frequencies)
    is_extension = np.arange(len(frequencies)) >= len(source.frequencies)
    std = np.where(is_extension, std.clip(max=MAX_EXTENSION_STD * magnitude), std)
    std = std.clip(min=2 * MIN_CONDUCTANCE)
    target = TARGET_RELATIVE_ERROR * magnitude
    fit = _select_fit(source, frequencies, std, target)
    if fit.deviations.max() > 1:  # the extension may contradict the bins, which take precedence
        relaxed_std = np.where(is_extension, RELAXATION_FACTOR * std, std)
        other = _select_fit(source, frequencies, relaxed_std, target)
        misfit_ratio = np.linalg.norm(other.deviations) / np.linalg.norm(fit.deviations)
        if other.deviations.max() <= 1 or misfit_ratio < MAX_RELAXED_MISFIT_RATIO:
            fit = other
    logger.debug("%r gives %r", source, fit)
    if fit.relative_error > MAX_RELATIVE_ERROR and np.median(fit.deviations) > 1:
        raise InputError(
            f"The best passive rational admittance has an error of {fit.relative_error:.0%}; "
            f"expected at most {MAX_RELATIVE_ERROR:.0%}. The spectrum is not causal, like a "
            "constant complex impedance. Use it in the frequency domain only."
        )
    return fit


def _select_fit(
    source: ExtendedSpectrum, frequencies: np.ndarray, std: np.ndarray, target: np.ndarray
) -> RationalFit:
    """Minimize the Bayesian information criterion for an unknown noise level.

    An error below both `target` and `TARGET_STD_FRACTION` of `std` gains nothing. Nor does one
    below `NOISE_MISFIT`, at an order that is high enough to follow the noise of the bins.
    """
    admittance = source.compute_admittance(frequencies)
    floor = np.mean((target / std).clip(max=TARGET_STD_FRACTION) ** 2)
    scored_models = []
    for order in range(MAX_ORDER + 1):
        if order > len(source.frequencies) / MIN_BINS_PER_POLE:
            floor = NOISE_MISFIT
        model = fit_passive_rational(frequencies, admittance, std, order)
        misfit = np.mean(abs((model.compute_admittance(frequencies) - admittance) / std) ** 2)
        penalty = order * np.log(2 * len(frequencies)) / len(frequencies)
        scored_models.append((np.log(max(misfit, floor)) + penalty, model))
        if misfit <= floor:
            break
    return _assess_model(min(scored_models, key=lambda item: item[0])[1], source)


def _assess_model(model: RationalAdmittance, source: ExtendedSpectrum) -> RationalFit:
    errors = abs(model.compute_admittance(source.frequencies) - source.admittance)
    radii = INTERVAL_RADIUS * source.admittance_std.clip(min=2 * MIN_CONDUCTANCE)
    relative_error = np.linalg.norm(errors) / np.linalg.norm(source.admittance)
    return RationalFit(model, errors / radii, float(relative_error))


def _list_extension_frequencies(source: ExtendedSpectrum, band: tuple[float, float]) -> np.ndarray:
    """A logarithmic grid, without the points that have a trusted bin within half a step."""
    low, high = min(band[0], source.band[0]), max(band[1], source.band[1])
    grid = np.geomspace(low, high, int(POINTS_PER_OCTAVE * np.log2(high / low)) + 2)
    distances = abs(np.log2(grid[:, None] / source.frequencies)).min(axis=1)
    return grid[distances > 0.5 / POINTS_PER_OCTAVE]
