"""One measurement through the joint fit."""

import logging
from dataclasses import replace

import torch

from zetafield.cabin_models.air import Air
from zetafield.inference.frame import PatchFrame
from zetafield.inference.joint.array_data import ArrayData
from zetafield.inference.joint.diagnostics import (
    find_broken_channels,
    find_consistent_channels,
    find_misfit_reason,
)
from zetafield.inference.joint.mistakes import diagnose_mistake
from zetafield.inference.joint.results import build_result
from zetafield.inference.joint.schedule import (
    refine_block,
    refine_estimate,
    run_tracks,
    select_track_data,
    split_blocks,
    start_estimate,
    weigh_tracks,
)
from zetafield.inference.joint.surface_coordinates import SurfaceCoordinates
from zetafield.inference.reasons import Reason
from zetafield.inference.result import PatchResult
from zetafield.inference.wave.calibration import MAX_DROPPED_CHANNELS, MAX_DROPPED_FRACTION
from zetafield.inference.wave.results import is_array_sufficient
from zetafield.virtual_array.measurement import Measurement
from zetafield.virtual_array.setup import AIR_TEMPERATURE, Estimate

MAX_CURVATURE = 0.45  # times the array's height; the waves' series converges below 1
MAX_APPROXIMATION_ERROR = 0.08  # see `SurfaceCoordinates.compute_approximation_error`
MAX_PHASE_HEIGHT = 25.0  # k × height; beyond it the waves' series loses its digits
MAX_TEMPERATURE_SIGMAS = 2.5  # tolerances

logger = logging.getLogger(__name__)


def is_supported(measurement: Measurement, frame: PatchFrame) -> bool:
    """Return whether the joint fit applies to a `measurement` with this `frame`."""
    if not is_array_sufficient(measurement):
        return False
    coordinates, height = SurfaceCoordinates.from_frame(frame), measurement.heights.max()
    return bool(
        max(map(abs, coordinates.curvatures)) * height <= MAX_CURVATURE
        and coordinates.compute_approximation_error() <= MAX_APPROXIMATION_ERROR
        and measurement.air.compute_wavenumber(measurement.frequencies[-1]) * height
        <= MAX_PHASE_HEIGHT
    )


def infer_jointly(measurement: Measurement, frame: PatchFrame, device: torch.device) -> PatchResult:
    """Infer the angle-dependent admittance, the material and the set-up of one patch.

    Parameters
    ----------
    measurement : Measurement
    frame : PatchFrame
    device : torch.device

    Returns
    -------
    PatchResult
        Its air is the estimated one if the temperature is far outside its tolerance.
    """
    result = _fit_measurement(measurement, frame, device)
    error, air = result.setup_errors.temperature, measurement.air
    limit = MAX_TEMPERATURE_SIGMAS * measurement.tolerances.temperature
    if not (result.trusted.any() and abs(error.value) > limit):
        return result
    # ζ and the material's parameters are relative to the air, so they need the actual one.
    ratio = 1 + error.value / AIR_TEMPERATURE
    actual_air = Air(sound_speed=air.sound_speed * ratio**0.5, density=air.density / ratio)
    logger.info("The air of %s is %+.1f K off; fitting again", measurement, error.value)
    result = _fit_measurement(replace(measurement, air=actual_air), frame, device)
    total = Estimate(error.value + result.setup_errors.temperature.value, error.std)
    return replace(result, setup_errors=replace(result.setup_errors, temperature=total))


def _fit_measurement(
    measurement: Measurement, frame: PatchFrame, device: torch.device
) -> PatchResult:
    data = ArrayData.from_measurement(measurement, SurfaceCoordinates.from_frame(frame), device)
    estimate, is_dropped = start_estimate(select_track_data(data))
    # The local fit may miss a broken channel that the better model shows.
    for attempt in range(MAX_DROPPED_CHANNELS, 0, -1):
        usable = data.drop_microphones(is_dropped)
        tracks = run_tracks(select_track_data(usable), estimate)
        outliers = find_broken_channels(tracks[0].solution) & ~is_dropped
        dropped_fraction = (is_dropped | outliers).float().mean()
        if attempt == 1 or not outliers.any() or dropped_fraction > MAX_DROPPED_FRACTION:
            break
        is_dropped = is_dropped | outliers
    # The local fit may also have blamed a channel for its own misfit.
    is_dropped = is_dropped & ~find_consistent_channels(tracks[0].solution)
    first_block, *other_blocks = split_blocks(data.drop_microphones(is_dropped))
    first_mixture = weigh_tracks([refine_estimate(first_block, track) for track in tracks])
    best = first_mixture[0][1]
    reason = find_misfit_reason(best)
    if not measurement.tolerances.is_exact:
        reason = diagnose_mistake(best, has_misfit=reason is not None) or reason
    if reason is None and not best.is_converged:
        reason = Reason.NOT_CONVERGED
    logger.debug("Joint fit of %s: %s", measurement, reason or "the model fits")
    mixtures = [
        [(weight, refine_block(block, iterate)) for weight, iterate in first_mixture]
        for block in other_blocks
    ]
    return build_result([first_mixture, *mixtures], is_dropped, reason)
