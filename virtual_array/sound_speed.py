"""Estimation of a nodal field's sound speed. An error of 1 % in it shifts β by about 0.01."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.stats import theilslopes

from zetafield.cabin_models.air import SOUND_SPEED_RANGE, STANDARD_AIR, Air
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.field import NodalField
from zetafield.cabin_models.mesh.subsampling import subsample_indices
from zetafield.cabin_models.threads import map_on_threads
from zetafield.cabin_models.validation import InputError
from zetafield.virtual_array.dispersion import Probe, compute_median_and_error, iterate_probes
from zetafield.virtual_array.local_cells import CellIndex
from zetafield.virtual_array.node_selection import validate_spacing
from zetafield.virtual_array.placement import Placement
from zetafield.virtual_array.registration import validate_registration
from zetafield.virtual_array.weak_form import fit_weak_form

MAX_SAMPLED_PLACEMENTS = 6
MAX_SAMPLED_BINS = 5
SEARCH_RANGE = (0.5 * SOUND_SPEED_RANGE[0], 2 * SOUND_SPEED_RANGE[1])  # m/s
RELATIVE_TOLERANCE = 0.003
MAX_RELATIVE_UNCERTAINTY = 0.007
MAX_MISMATCH = 3e-4  # of the weak form; the speed's relative error is then smaller still
MAX_DISPERSION = 0.2  # relative error of the speed over (kh)², for the node spacing h
MIN_UNCERTAINTY_ERRORS = 2.5  # standard errors
MAX_UNCERTAINTY_ERRORS = 10.0  # standard errors; a field without scatter has no dispersion either
BOUND_FRACTION = 0.2  # of the distance between the bounds, taken as the uncertainty
BOUND_ERRORS = 5.0  # standard errors
EXTRAPOLATION_ERRORS = 3.0  # standard errors, beyond the confidence interval of the gradient
GRADIENT_CONFIDENCE = 0.999

logger = logging.getLogger(__name__)


class _SpeedEstimate(NamedTuple):
    """In m/s. The true speed is within `bounds`, even if `speed` is biased by the mesh."""

    speed: float
    uncertainty: float
    bounds: tuple[float, float]


def estimate_air(cabin: Cabin, field: NodalField, placements: Sequence[Placement]) -> Air:
    """Estimate the sound speed from a field's values, and check the field's `air` against it.

    Parameters
    ----------
    cabin : Cabin
    field : NodalField
    placements : sequence of Placement
        Where the field is analysed.

    Returns
    -------
    Air
        `field.air` if that is specified. Otherwise, air at atmospheric pressure with the estimated
        sound speed, as a pressure field does not determine the density.

    Raises
    ------
    InputError
        If the estimate contradicts `field.air`, or is too uncertain to be used without it; or if
        the field is offset from the cabin's mesh.
    """
    validate_registration(cabin, field.tree)
    air = field.air or STANDARD_AIR
    estimate = _estimate_from_weak_form(cabin, field, placements, air)
    speed, uncertainty, (lower, upper) = estimate or _estimate_from_probes(cabin, field, air)
    logger.info("Estimated a sound speed of %.1f ± %.1f m/s", speed, uncertainty)

    if field.air is not None:
        specified_speed, tolerance = field.air.sound_speed, RELATIVE_TOLERANCE * speed
        if not lower - tolerance <= specified_speed <= upper + tolerance:
            raise InputError(
                f"The sound speed is given as {specified_speed:g} m/s, but the field shows "
                f"{speed:.1f} m/s. Give the model's air, and check the length unit and the "
                "frequencies."
            )
        return field.air

    min_speed, max_speed = SOUND_SPEED_RANGE
    if uncertainty > MAX_RELATIVE_UNCERTAINTY * speed or not min_speed <= speed <= max_speed:
        raise InputError(
            f"The field shows a sound speed of {speed:.0f} ± {uncertainty:.0f} m/s; expected "
            f"{min_speed:g} to {max_speed:g} m/s with an uncertainty of at most "
            f"{MAX_RELATIVE_UNCERTAINTY:.1%}. Check the length unit and the frequencies, and give "
            "`air`."
        )
    return Air.from_sound_speed(speed)


def _estimate_from_weak_form(
    cabin: Cabin, field: NodalField, placements: Sequence[Placement], air: Air
) -> _SpeedEstimate | None:
    """Take the speed from the factor of the mass matrix, which has no dispersion."""
    cells, bins = CellIndex(cabin), subsample_indices(len(field.frequencies), MAX_SAMPLED_BINS)
    wavenumbers = air.compute_wavenumber(field.frequencies[bins])
    speeds = []
    for index in subsample_indices(len(placements), MAX_SAMPLED_PLACEMENTS):
        form = fit_weak_form(cells.select_cells(placements[index]), field, wavenumbers, bins)
        if form and form.mismatch[-1] < MAX_MISMATCH:
            speeds.append(air.sound_speed / np.sqrt(form.mass_factors.sum()).real)
    if not speeds:
        return None
    return _SpeedEstimate(
        float(np.median(speeds)), float(np.ptp(speeds)), (min(speeds), max(speeds))
    )


def _estimate_from_probes(cabin: Cabin, field: NodalField, air: Air) -> _SpeedEstimate:
    """Fit the speed at each probe and at several bins, and extrapolate it to 0 Hz."""
    probes = list(iterate_probes(cabin, field, air))
    if not probes:
        raise InputError(
            "Too few of the field's points are in the air to show its sound speed. Export the "
            "field over the whole volume, in the mesh's coordinates, or at the points that "
            "`zetafield points` gives for this study."
        )
    finest = min(probes, key=lambda probe: probe.spacing)
    validate_spacing(finest.spacing, finest.centre, field.frequencies[-1], air)
    bins = subsample_indices(len(field.frequencies), MAX_SAMPLED_BINS)
    frequencies = field.frequencies[bins]
    speeds = np.array(
        map_on_threads(
            lambda probe: [_fit_speed(probe, field.frequencies, index) for index in bins], probes
        )
    )
    spacings = [probe.spacing for probe in probes]
    squares = np.outer(spacings, air.compute_wavenumber(frequencies)) ** 2
    return _extrapolate_speed(speeds, squares)


def _extrapolate_speed(speeds: np.ndarray, squares: np.ndarray) -> _SpeedEstimate:
    """Extrapolate (probe_count, bin_count) `speeds` to (kh)² = 0, given `squares` of kh."""
    # The true speed is within each bin's dispersion and standard error, whatever the elements.
    medians, errors = np.transpose([compute_median_and_error(column) for column in speeds.T])
    margins = MAX_DISPERSION * np.median(squares, axis=0) * medians + BOUND_ERRORS * errors
    lower, upper = np.max(medians - margins), np.min(medians + margins)
    gradient = 0.0
    if speeds.shape[1] > 1:
        # Dispersion changes the phase speed in proportion to (kh)², with either sign.
        gradient, _, min_gradient, max_gradient = theilslopes(
            speeds.ravel(), squares.ravel(), GRADIENT_CONFIDENCE
        )
        speed, error = compute_median_and_error(speeds - max(max_gradient, 0) * squares)
        lower = max(lower, speed - EXTRAPOLATION_ERRORS * error)
        speed, error = compute_median_and_error(speeds - min(min_gradient, 0) * squares)
        upper = min(upper, speed + EXTRAPOLATION_ERRORS * error)
    speed, error = compute_median_and_error(speeds - gradient * squares)
    margin = MIN_UNCERTAINTY_ERRORS * error
    uncertainty = np.clip(BOUND_FRACTION * (upper - lower), margin, MAX_UNCERTAINTY_ERRORS * error)
    bounds = min(lower, speed - margin), max(upper, speed + margin)
    return _SpeedEstimate(speed, float(uncertainty), bounds)


def _fit_speed(probe: Probe, frequencies: np.ndarray, bin_index: int) -> float:
    """Find the sound speed that minimizes the wave fit's misfit, in m/s."""
    angular_frequency, values = 2 * np.pi * frequencies[[bin_index]], probe.values[:, [bin_index]]
    return minimize_scalar(
        lambda speed: probe.fit.compute_misfits(angular_frequency / speed, values)[0] ** 2,
        bounds=SEARCH_RANGE,
        options={"xatol": 0.02},
    ).x
