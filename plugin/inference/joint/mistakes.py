"""Operator mistakes, weighed against each other by the fit, causality and passivity.

A continuous mistake, such as a wrong layer spacing, is a hypothesis of the fit itself. A discrete
one is undone on trial, and is named only if a physical material then explains the data.
"""

import logging
from collections.abc import Iterator
from dataclasses import replace
from math import isqrt

import numpy as np

from zetafield.inference.joint.array_data import ArrayData
from zetafield.inference.joint.iteration import Iterate
from zetafield.inference.joint.schedule import run_tracks, select_track_data, start_estimate
from zetafield.inference.joint.setup_errors import Setup
from zetafield.inference.reasons import Reason, is_active, is_mostly_active
from zetafield.inference.wave.direct_wave import estimate_direct_direction
from zetafield.inference.wave.field import fit_field
from zetafield.inference.wave.flat_basis import FlatBasis
from zetafield.virtual_array.measurement import Measurement

MAX_PHYSICAL_DISCREPANCY = 0.1  # of |β|, from the nearest family
MAX_RECOVERED_STANDOFF = 0.005  # m; a larger error is a mistake in the description
MAX_RECOVERED_TEMPERATURE = 20.0  # K; a wrong spacing of the microphones looks the same
MIN_TOP_RESISTIVITY = 3000.0  # Pa·s/m²
MIN_HEIGHT = 1e-3  # m; no microphone is thin enough to be lower
GROSS_ERROR_REASONS = {
    "layer spacing": Reason.LAYER_SPACING,
    "layer gain": Reason.LAYER_GAIN,
    "layer delay": Reason.LAYER_DELAY,
    "layer clock": Reason.LAYER_CLOCK,
}
SCREENED_BIN_COUNT = 12
MAX_TRIED_CORRECTIONS = 2
# Nats per bin and microphone by which a correction may fit worse than the data as it was given.
MAX_EVIDENCE_LOSS = 0.3
MAX_LAYER_DELAY = 0.02  # s
MAX_CONSTANT_VARIATION = 1e-4  # of a spectrum that was divided by itself

logger = logging.getLogger(__name__)


def diagnose_mistake(iterate: Iterate, has_misfit: bool) -> Reason | None:
    """Name the mistake that the data shows, if any.

    Parameters
    ----------
    iterate : Iterate
        The converged fit of the data as it was given.
    has_misfit : bool
        Whether a goodness-of-fit test failed.

    Returns
    -------
    Reason or None
    """
    data = iterate.data
    if _has_reference_in_each_layer(data.measurement):
        return Reason.LAYERS_UNREFERENCED
    if data.measurement.heights.min() < MIN_HEIGHT:
        return Reason.STANDOFF
    gross_reason = _name_gross_error(iterate)
    is_physical = not has_misfit and _is_physical(iterate)
    if is_physical and not gross_reason:
        return None
    baseline = _screen_measurement(data, data.measurement)[0]
    screened = []
    for reason, corrected in _list_corrections(data):
        evidence, is_plausible = _screen_measurement(data, corrected)
        if is_plausible and evidence > baseline - MAX_EVIDENCE_LOSS:
            screened.append((evidence, reason, corrected))
    screened.sort(key=lambda item: -item[0])
    for _, reason, corrected in screened[:MAX_TRIED_CORRECTIONS]:
        track_data = select_track_data(_rebuild_data(data, corrected))
        trial = run_tracks(track_data, start_estimate(track_data)[0])[0]
        if _is_physical(trial) and _name_gross_error(trial) in (None, reason):
            return reason
        logger.debug("No physical material fits after undoing %s", reason.name)
    if gross_reason:
        return gross_reason if is_physical else Reason.MODEL_MISMATCH
    if not _is_mostly_active(iterate):
        return None
    # Trim outside every family: a correction is named only if no other makes the data passive.
    return screened[0][1] if len(screened) == 1 else Reason.ACTIVE_BAND


def _name_gross_error(iterate: Iterate) -> Reason | None:
    is_far = abs(iterate.estimate.setup[Setup.STANDOFF]) > MAX_RECOVERED_STANDOFF
    if is_far or _has_air_on_top(iterate):
        return Reason.STANDOFF
    tolerance = iterate.data.measurement.tolerances.temperature
    if abs(iterate.estimate.setup[Setup.TEMPERATURE]) > max(
        MAX_RECOVERED_TEMPERATURE, 3 * tolerance
    ):
        return Reason.TEMPERATURE
    return GROSS_ERROR_REASONS.get(iterate.posterior.candidates[0].hypothesis.name)


def _has_air_on_top(iterate: Iterate) -> bool:
    """Whether the best model imitates a larger stand-off with a layer that is all but air."""
    fit, prior = iterate.posterior.candidates[0].fit, iterate.data.measurement.material_prior
    if fit is None or (prior and prior.model == fit.family.name):
        return False
    parameters = fit.family.compute_parameters(fit.coordinates)
    return bool(parameters.get("top_resistivity", np.inf) < MIN_TOP_RESISTIVITY)


def _is_physical(iterate: Iterate) -> bool:
    best = iterate.posterior.candidates[0]
    return best.fit is not None and best.discrepancy < MAX_PHYSICAL_DISCREPANCY


def _is_mostly_active(iterate: Iterate) -> bool:
    mean, variance = iterate.posterior.compute_moments(
        iterate.posterior.likelihood.sine_squared,
        iterate.posterior.likelihood.effective_weights[:, None],
    )
    return is_mostly_active(mean[:, 0], np.sqrt(variance[:, 0]))


def _find_upper_layer(measurement: Measurement) -> np.ndarray:
    heights = measurement.heights
    return heights > (heights.min() + heights.max()) / 2


def _has_reference_in_each_layer(measurement: Measurement) -> bool:
    pressure, is_upper = measurement.pressure, _find_upper_layer(measurement)
    is_unity = abs(pressure - 1).max(axis=1) < MAX_CONSTANT_VARIATION
    return bool(is_unity[is_upper].any() and is_unity[~is_upper].any())


def _list_corrections(data: ArrayData) -> Iterator[tuple[Reason, Measurement]]:
    measurement = data.measurement
    pressure, is_upper = measurement.pressure, _find_upper_layer(measurement)[:, None]
    conjugated = replace(measurement, pressure=pressure.conj())
    yield Reason.CONJUGATED, conjugated
    signs = np.where(is_upper, -1, 1)
    yield Reason.LAYER_INVERTED, replace(measurement, pressure=signs * pressure)
    yield (
        Reason.LAYER_INVERTED_AND_CONJUGATED,
        replace(measurement, pressure=signs * pressure.conj()),
    )

    frame = data.coordinates.frame
    heights = frame.to_local(measurement.positions)[:, 2]
    mirrored = measurement.positions + np.outer(
        heights.min() + heights.max() - 2 * heights, frame.axes[2]
    )
    if (
        not any(data.coordinates.curvatures)
        or np.isin(mirrored.round(5), measurement.positions.round(5)).all()
    ):
        yield Reason.FLIPPED_NORMAL, replace(measurement, positions=mirrored)
        yield Reason.FLIPPED_AND_CONJUGATED, replace(conjugated, positions=mirrored)

    phase = np.angle(pressure)
    if abs(phase).max() <= np.radians(np.pi) * 1.001:
        yield (
            Reason.PHASE_UNIT,
            replace(measurement, pressure=abs(pressure) * np.exp(1j * np.degrees(phase))),
        )
    size = isqrt(len(pressure) // 2)
    if 2 * size**2 == len(pressure):
        order = np.arange(len(pressure)).reshape(2, size, size)
        order[:, 1::2] = order[:, 1::2, ::-1]
        yield Reason.CHANNEL_ORDER, replace(measurement, pressure=pressure[order.ravel()])
    advance = np.exp(2j * np.pi * measurement.frequencies * _estimate_layer_delay(measurement))
    yield (
        Reason.LAYER_DELAY,
        replace(measurement, pressure=np.where(is_upper, advance, 1) * pressure),
    )


def _estimate_layer_delay(measurement: Measurement) -> float:
    """The delay in s that best aligns the layers' mean spectra, which agree at low frequency."""
    is_upper, frequencies = _find_upper_layer(measurement), measurement.frequencies
    cross = measurement.pressure[is_upper].mean(0) * measurement.pressure[~is_upper].mean(0).conj()
    is_low = frequencies <= np.quantile(frequencies, 0.3)
    limit = min(MAX_LAYER_DELAY, 0.5 / np.diff(frequencies).min(initial=np.inf))
    delays = np.linspace(-limit, limit, 8001)
    stride = 1 + is_low.sum() // 100
    phases = 2 * np.pi * np.outer(delays, frequencies[is_low][::stride]) + np.angle(
        cross[is_low][::stride]
    )
    return float(delays[np.cos(phases).sum(axis=1).argmax()])


def _rebuild_data(data: ArrayData, measurement: Measurement) -> ArrayData:
    return ArrayData.from_measurement(measurement, data.coordinates, data.wavenumbers.device)


def _screen_measurement(data: ArrayData, measurement: Measurement) -> tuple[float, bool]:
    """A local fit's log evidence per value, and whether its β is passive and starts as a spring."""
    bins = slice(None, None, -(-len(measurement.frequencies) // SCREENED_BIN_COUNT))
    patches = _rebuild_data(data, measurement.select_bins(bins)).patches
    basis = FlatBasis(patches.radius, estimate_direct_direction(patches), data.azimuth_count)
    fit = fit_field(basis, patches)[0]
    admittance = fit.admittance.mean(0).numpy(force=True)
    # A local β of layered trim, with the set-up's errors in it, is only a rough value.
    std = np.hypot(fit.posterior_variance.mean(0).sqrt().numpy(force=True), 0.03 * abs(admittance))
    is_passive = is_active(admittance, std).mean() < 0.25
    is_spring = admittance[0].imag > -2 * std[0] - 0.003
    evidence = float(fit.log_evidence.mean()) / patches.microphone_count
    return evidence, bool(is_passive and is_spring)
