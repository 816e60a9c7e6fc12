"""A material model from an impedance curve."""

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from zetafield.cabin_models.air import STANDARD_AIR, Air
from zetafield.cabin_models.angular_response import validate_angle
from zetafield.cabin_models.materials.families import (
    OPENING,
    Family,
    MaterialPrior,
    select_families,
)
from zetafield.cabin_models.materials.fitted import MaterialFit, ModelPosterior
from zetafield.cabin_models.spectrum import ImpedanceSpectrum
from zetafield.cabin_models.threads import limit_blas_threads
from zetafield.cabin_models.validation import InputError, validate_array, validate_frequencies
from zetafield.inference.layered.curve_likelihood import build_curve_likelihood, estimate_scatter
from zetafield.inference.layered.discrepancy import MIN_ENVELOPE
from zetafield.inference.layered.likelihood import AdmittanceLikelihood, MarginalLikelihood
from zetafield.inference.layered.posterior import AdmittancePosterior
from zetafield.inference.layered.search import (
    POLISH_STEP_COUNT,
    FamilyFit,
    SetupHypothesis,
    optimize_family,
    polish_fits,
    search_families,
)
from zetafield.inference.layered.summary import summarize_material

MIN_BINS = 3
MAX_ACTIVE_FRACTION = 0.5  # of the bins
FITTED_ANGLES = np.radians([0, 45, 67.5])  # of a spectrum that has an angular response
MAX_ANGLE_STD_RATIO = 3.0  # over the best angle's
MAX_ANGLE_RELATIVE_STD = 0.03  # of |β|; an angle that is known this well is always used
# A curve at one angle cannot show local reaction, and a porous layer rarely has it.
LOCAL_LAYER_LOG_ODDS = -1.5
# What is assumed of a curve without `admittance_std`, beside its scatter: of β, and of |β|.
DEFAULT_ABSOLUTE_STD = 0.003
DEFAULT_RELATIVE_STD = 0.03  # a measured foam departs this much from any rigid-frame model
MAX_CHI_SQUARED = 1.6  # per bin
SMOOTH_TERM_COUNT = 4  # a discrepancy covers these cosines over the band
RIPPLE_MARGIN = 1.5  # neighbouring bins share a ripple
NO_SETUP_ERRORS = (SetupHypothesis("", np.zeros(0)),)

logger = logging.getLogger(__name__)


class _Curves(NamedTuple):
    """The arguments of `build_curve_likelihood`."""

    frequencies: np.ndarray
    angles: np.ndarray
    admittance: np.ndarray
    std: np.ndarray
    air: Air


@limit_blas_threads()
def fit_material(
    frequencies: ArrayLike | ImpedanceSpectrum,
    zeta: ArrayLike | None = None,
    *,
    admittance_std: ArrayLike | None = None,
    angle: float = 0.0,
    air: Air = STANDARD_AIR,
    prior: MaterialPrior | None = None,
) -> MaterialFit:
    """Find the material models that explain an impedance curve.

    Parameters
    ----------
    frequencies : (F,) array_like or ImpedanceSpectrum
        In Hz. Or a spectrum, whose trusted bins, angles and air are then used.
    zeta : (F,) complex array_like
        Z/(ρc), for a time factor exp(+jωt).
    admittance_std : float or (F,) array_like, optional
        The expected RMS error of 1/ζ. By default, the curve's scatter and 3 %.
    angle : float
        The angle of incidence at which `zeta` holds, in radians.
    air : Air
    prior : MaterialPrior, optional

    Returns
    -------
    MaterialFit
        `is_adequate` says whether any model describes the curve.
    """
    if isinstance(frequencies, ImpedanceSpectrum):
        if zeta is not None or admittance_std is not None:
            raise InputError("Give either a spectrum, or frequencies with zeta; both were given.")
        return _fit_curves(_convert_spectrum(frequencies), prior)
    if zeta is None:
        raise InputError("zeta is missing. Give a complex value for each frequency.")
    validate_angle(angle)
    bins = validate_frequencies(frequencies)
    impedance = validate_array("zeta", zeta, bins.shape, complex)
    _validate_curve(bins, impedance)
    admittance = 1 / impedance
    if admittance_std is None:
        std = estimate_curve_std(bins, admittance)
    else:
        values = (
            np.full(bins.shape, admittance_std) if np.ndim(admittance_std) == 0 else admittance_std
        )
        std = validate_array("admittance_std", values, bins.shape)
        if std.min() <= 0:
            raise InputError(f"admittance_std holds {std.min():g}; expected values above 0.")
    return _fit_curves(_Curves(bins, np.array([angle]), admittance[None], std[None], air), prior)


def estimate_curve_std(frequencies: np.ndarray, admittance: np.ndarray) -> np.ndarray:
    """Estimate the (F,) RMS error of an `admittance` at `frequencies` that comes without one."""
    systematic = DEFAULT_ABSOLUTE_STD + DEFAULT_RELATIVE_STD * abs(admittance)
    return np.hypot(estimate_scatter(frequencies, admittance), systematic)


def can_fit_material(spectrum: ImpedanceSpectrum) -> bool:
    """Return whether `fit_material` accepts the trusted bins of a `spectrum`."""
    zeta = spectrum.zeta[spectrum.trusted]
    return len(zeta) >= MIN_BINS and bool(np.mean(zeta.real < 0) <= MAX_ACTIVE_FRACTION)


def _validate_curve(frequencies: np.ndarray, zeta: np.ndarray) -> None:
    if len(frequencies) < MIN_BINS:
        raise InputError(
            f"The curve has {len(frequencies)} usable bins; expected at least {MIN_BINS}."
        )
    if not zeta.all():
        raise InputError(f"zeta is 0 at {frequencies[zeta == 0][0]:g} Hz. Remove that bin.")
    if (fraction := np.mean(zeta.real < 0)) > MAX_ACTIVE_FRACTION:
        raise InputError(
            f"The real part of zeta is negative in {fraction:.0%} of the bins; expected a passive "
            "surface. Check the sign of the normal."
        )


def _convert_spectrum(spectrum: ImpedanceSpectrum) -> _Curves:
    trusted = spectrum.trusted
    _validate_curve(spectrum.frequencies[trusted], spectrum.zeta[trusted])
    angles = _select_measured_angles(spectrum)
    return _Curves(
        spectrum.frequencies[trusted],
        angles,
        np.array([1 / spectrum.get_zeta(angle)[trusted] for angle in angles]),
        np.array([spectrum.get_admittance_std(angle)[trusted] for angle in angles]),
        spectrum.air,
    )


def _select_measured_angles(spectrum: ImpedanceSpectrum) -> np.ndarray:
    """Leave out the angles at which the spectrum only repeats another angle's value as a guess."""
    if spectrum.angular_response is None:
        return FITTED_ANGLES[:1]
    stds = np.array([spectrum.get_admittance_std(angle) for angle in FITTED_ANGLES])
    relative_stds = np.median((stds * abs(spectrum.zeta))[:, spectrum.trusted], axis=1)
    limit = max(MAX_ANGLE_STD_RATIO * relative_stds.min(), MAX_ANGLE_RELATIVE_STD)
    return FITTED_ANGLES[relative_stds <= limit]


def _fit_curves(curves: _Curves, prior: MaterialPrior | None) -> MaterialFit:
    likelihood = build_curve_likelihood(*curves)
    families = [
        replace(family, log_prior=family.log_prior + LOCAL_LAYER_LOG_ODDS)
        if family.name.startswith("local") and len(curves.angles) == 1
        else family
        for family in (*select_families(prior), OPENING)
    ]
    fits = _search_optima(likelihood, families)
    if ripple := _measure_misfit(curves, fits[0], SMOOTH_TERM_COUNT):
        # Only a large discrepancy could follow a ripple, and it would free the parameters too.
        std = RIPPLE_MARGIN * ripple * (abs(likelihood.reference) + MIN_ENVELOPE)
        likelihood = likelihood.add_bin_errors(std[..., None] * np.eye(len(curves.angles)))
        fits = _search_optima(likelihood, families)
    bin_variance = np.zeros(len(likelihood.frequencies))
    for _ in range(2):  # the second pass discounts the bins that scatter more than they claim
        posterior = AdmittancePosterior(
            likelihood, fits, NO_SETUP_ERRORS, bin_variance, allow_fallback=False
        )
        bin_variance = posterior.excess_variance
    fit = summarize_material([(1.0, posterior)])
    assert fit  # there is no fallback
    models = list(fit.models)
    if likelihood.nuisance_score.size:
        # Shared errors belong in the interval, but must not let the priors pull ζ off the curve.
        marginal = MarginalLikelihood(build_curve_likelihood(*curves, is_independent=True))
        models = [_follow_curves(marginal, model) for model in models]
    models = [
        replace(model, discrepancy=max(model.discrepancy, _measure_misfit(curves, model)))
        for model in models
    ]
    logger.debug("%d bins give %s", len(likelihood.frequencies), fit)
    return replace(fit, models=tuple(models))


def _search_optima(likelihood: AdmittanceLikelihood, families: list[Family]) -> list[FamilyFit]:
    # The bounded deviation widens the basins. Its gradient depends on the noise, so a posterior
    # could fit that noise with it.
    fits = search_families(replace(likelihood, is_linear=False), families, NO_SETUP_ERRORS)
    return polish_fits(MarginalLikelihood(likelihood), fits, NO_SETUP_ERRORS)


def _follow_curves(marginal: MarginalLikelihood, model: ModelPosterior) -> ModelPosterior:
    (optimum,) = optimize_family(
        marginal, model.family, model.coordinates[None], NO_SETUP_ERRORS, POLISH_STEP_COUNT
    )
    return replace(model, coordinates=optimum.coordinates)


def _measure_misfit(
    curves: _Curves, model: FamilyFit | ModelPosterior, removed_term_count: int = 0
) -> float:
    """The RMS misfit over |β| beyond the curves' errors, once its lowest cosines are removed."""
    sine_squared = np.sin(curves.angles[None]) ** 2
    admittance = model.family.compute_admittance(
        model.coordinates, curves.frequencies, sine_squared, curves.air
    )
    size = abs(curves.admittance.T) + MIN_ENVELOPE
    residual, variance = (admittance - curves.admittance.T) / size, (curves.std.T / size) ** 2
    axis = np.linspace(0, np.pi, len(size))
    terms = np.linalg.qr(np.cos(np.outer(axis, np.arange(removed_term_count))))[0]
    squared_residual = abs(residual - terms @ (terms.T @ residual)) ** 2
    if np.mean(squared_residual / variance) < MAX_CHI_SQUARED:
        return 0.0
    return float(np.sqrt(max(np.mean(squared_residual - variance), 0)))
