"""Reasons why a bin is not trusted, and the criteria that all engines share."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Self

import numpy as np

MIN_MICROPHONES = 8
ABSOLUTE_TOLERANCE = 0.006  # on the standard error of β
RELATIVE_TOLERANCE = 0.05  # of |β|
PASSIVITY_SIGMAS = 3.0
PASSIVITY_TOLERANCE = 0.003  # a smaller negative Re β is within the bias of any solver or array
MAX_ACTIVE_FRACTION = 0.5  # of the bins with a significant Re β; more indicates a sign error
LOW_BAND_QUANTILE = 0.25


class Reason(StrEnum):
    """A reason for distrust. Its string is ``"cause: remedy"``.

    Attributes
    ----------
    cause : str
        Documented and stable; several reasons may share one.
    remedy : str
    """

    cause: str
    remedy: str

    def __new__(cls, cause: str, remedy: str = "") -> Self:
        member = str.__new__(cls, f"{cause}: {remedy}")
        member._value_, member.cause, member.remedy = f"{cause}: {remedy}", cause, remedy
        return member

    TOO_NOISY = (
        "too noisy",
        "raise the source level, refine the solver's mesh, or move the array off the nodal line",
    )
    SETUP_TOO_UNCERTAIN = (
        "too noisy",
        "the set-up limits the accuracy, so lower the array, or give the `tolerances` that it "
        "meets",
    )
    NOT_CONVERGED = "not converged", "the fit reached its iteration limit in this bin"
    DIVERGED = (
        "not converged",
        "the network diverged in this bin, so change `seed` or lower `rate`",
    )
    ENGINES_DISAGREE = (
        "not converged",
        "the result differs from the wave engine's, so raise `epochs` or use the wave engine",
    )
    TOO_FEW_MICROPHONES = (
        "too few microphones",
        "use two layers, or a smaller microphone spacing at this frequency",
    )
    NOT_PASSIVE = "not passive", "the resistance is negative, so check whether the surface vibrates"
    INHOMOGENEOUS = "model does not fit", "two materials, an edge or a source lie under the array"
    SOURCE_IN_ARRAY = (
        "model does not fit",
        "a source or a discontinuity lies inside or next to the array",
    )
    MODEL_MISMATCH = (
        "model does not fit",
        "check the microphone positions, the sound speed and the distance to the source",
    )
    CROSS_MODES = "model does not fit", "the tube has cross modes at this frequency"
    NO_STANDING_WAVE = (
        "model does not fit",
        "the microphones on one line show no plane standing wave, so check their positions",
    )
    PAIR_TOO_WIDE = "too few microphones", "the pair is more than 0.45 wavelengths apart"
    PAIR_WITHOUT_TUBE = (
        "too few microphones",
        "two suffice only in an impedance tube, so give `tube_diameter` if this is one",
    )
    PATCHES_DISAGREE = (
        "patches disagree",
        "the surface may be inhomogeneous, so split the surface by material",
    )
    CONJUGATED = (
        "conjugated data",
        "the time factor is probably exp(-jωt), so pass the complex conjugate of the pressure",
    )
    FLIPPED_NORMAL = (
        "flipped normal",
        "the two layers are probably swapped, or the surface is on the opposite side of the array",
    )
    FLIPPED_AND_CONJUGATED = (
        "flipped normal",
        "the data fits once the two layers are swapped and the pressure is conjugated",
    )
    ACTIVE_BAND = (
        "not passive",
        "the surface emits sound in most bins, so check the layers' order, signs and timing",
    )
    LAYER_INVERTED = "setup mistake", "the data fits once one layer's sign is reversed"
    LAYER_INVERTED_AND_CONJUGATED = (
        "setup mistake",
        "the data fits once one layer's sign is reversed and the pressure is conjugated",
    )
    LAYER_GAIN = (
        "setup mistake",
        "the layers differ in level, so refer both to one reference channel",
    )
    LAYER_DELAY = "setup mistake", "one layer is delayed, so refer both to one reference channel"
    LAYER_CLOCK = (
        "setup mistake",
        "the layers were sampled by different clocks, so lock the cards or give each a `reference`",
    )
    LAYERS_UNREFERENCED = (
        "setup mistake",
        "each layer is divided by a microphone of its own, so refer both to a fixed one",
    )
    LAYER_SPACING = (
        "setup mistake",
        "the distance between the layers is not the one given; see `setup_errors`, and check `d2`",
    )
    STANDOFF = (
        "setup mistake",
        "the distance from the surface is not the one given; see `setup_errors`, and check `d1`",
    )
    TEMPERATURE = (
        "setup mistake",
        "the sound speed is not the one given; see `setup_errors`, and check the temperature and "
        "the microphones' spacing",
    )
    PHASE_UNIT = "setup mistake", "the phase is in radians, but was read as degrees"
    CHANNEL_ORDER = (
        "setup mistake",
        "the data fits once every second row of microphones is reversed",
    )


MISFIT_REASONS = (Reason.INHOMOGENEOUS, Reason.SOURCE_IN_ARRAY, Reason.MODEL_MISMATCH)


def select_reasons(
    bin_count: int, rules: Sequence[tuple[np.ndarray | bool, Reason | None]]
) -> np.ndarray:
    """Give each bin the reason of the first rule that applies to it.

    Parameters
    ----------
    bin_count : int
    rules : sequence of ((F,) bool ndarray or bool, Reason)

    Returns
    -------
    (F,) ndarray of str
        "" where no rule applies.
    """
    reasons = np.full(bin_count, "", dtype=object)
    for mask, reason in reversed(rules):
        reasons[np.broadcast_to(mask, bin_count)] = reason
    return reasons


def is_too_uncertain(admittance: np.ndarray, std: np.ndarray) -> np.ndarray:
    """Test whether the standard error exceeds ``ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * |β|``.

    Parameters
    ----------
    admittance : (F,) complex ndarray
    std : (F,) ndarray
        Standard error of `admittance`.

    Returns
    -------
    (F,) bool ndarray
        Also true where either input is NaN.
    """
    return ~(std <= ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * abs(admittance))


def is_active(admittance: np.ndarray, std: np.ndarray) -> np.ndarray:
    """Test whether Re β is significantly negative, which means that the surface emits energy.

    Parameters
    ----------
    admittance : (F,) complex ndarray
    std : (F,) ndarray
        Standard error of `admittance`.

    Returns
    -------
    (F,) bool ndarray
    """
    return admittance.real < -PASSIVITY_SIGMAS * std - PASSIVITY_TOLERANCE


def is_mostly_active(admittance: np.ndarray, std: np.ndarray) -> bool:
    """Test whether most bins with a significant Re β are active, from (F,) β and its `std`."""
    active = is_active(admittance, std)
    return bool(active.sum() > MAX_ACTIVE_FRACTION * (active | is_active(-admittance, std)).sum())


def diagnose_sign_error(
    frequencies: np.ndarray, admittance: np.ndarray, std: np.ndarray
) -> Reason | None:
    """Identify the probable sign error if the surface is active in most bins.

    Trim is stiffness-controlled at low frequency, with Im β > 0. Conjugated data gives −conj(β),
    which keeps that sign; a flipped normal gives approximately −β, which reverses it.

    Parameters
    ----------
    frequencies : (F,) ndarray
        In Hz.
    admittance : (F,) complex ndarray
    std : (F,) ndarray
        Standard error of `admittance`.

    Returns
    -------
    Reason or None
        `Reason.FLIPPED_NORMAL`, `Reason.CONJUGATED`, or None if there is no sign error.
    """
    if not is_mostly_active(admittance, std):
        return None
    low_band = frequencies <= np.quantile(frequencies, LOW_BAND_QUANTILE)
    if np.mean(admittance.imag[low_band]) < -np.mean(std[low_band]) - PASSIVITY_TOLERANCE:
        return Reason.FLIPPED_NORMAL
    return Reason.CONJUGATED
