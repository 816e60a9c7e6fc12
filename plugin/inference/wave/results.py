"""Conversion of the wave engine's tensors to one `PatchResult` per patch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import median_filter

from zetafield.cabin_models.angular_response import ANGLES, AngularResponse
from zetafield.cabin_models.validation import validate_array
from zetafield.inference.complexity import (
    build_probe_points,
    compute_complexity,
    compute_input_index,
)
from zetafield.inference.frame import PatchFrame
from zetafield.inference.reasons import (
    MIN_MICROPHONES,
    Reason,
    diagnose_sign_error,
    is_active,
    is_mostly_active,
    is_too_uncertain,
    select_reasons,
)
from zetafield.inference.result import ChannelFault, PatchResult
from zetafield.inference.wave.angle_dependence import AngleDependence, compute_band_weights
from zetafield.inference.wave.calibration import Calibration
from zetafield.inference.wave.covered_layer import resembles_covered_layer
from zetafield.inference.wave.engine import PatchFits
from zetafield.inference.wave.field import Basis, WaveField
from zetafield.inference.wave.irregularity import measure_irregularity
from zetafield.inference.wave.patches import MAX_HELMHOLTZ_NUMBER, compute_rms_pressure
from zetafield.inference.wave.sensor_model import compute_displacements
from zetafield.virtual_array.measurement import Measurement
from zetafield.virtual_array.setup import AIR_TEMPERATURE, NOMINAL_DELAY, SetupErrors

MIN_HEIGHT_RANGE = 1e-3  # m; microphones within this range form a single layer
MAX_SQUARED_NEWTON_DECREMENT = 1.0
MAX_NOISE_VARIANCE = 0.02  # of a bin's power; more cannot be distinguished from a model mismatch
NOISE_WINDOW = 11  # bins, over which the median noise is judged
IRREGULARITY_FACTOR = 1.5  # the error of β at a given angle, over its jumps between bins
MIN_REPORTED_GAIN_ERROR = 0.005  # |gain − 1|
MIN_REPORTED_SHIFT = 2e-4  # m


@dataclass(frozen=True, eq=False)
class FittedField:
    """The fitted field of one patch as a function of global coordinates, evaluated on the CPU.

    Attributes
    ----------
    frame : PatchFrame
    basis : Basis
    field : WaveField
    rms_pressure : (F,) ndarray
        The scale of `field`, in Pa.
    """

    frame: PatchFrame
    basis: Basis
    field: WaveField
    rms_pressure: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Evaluate the pressure.

        Parameters
        ----------
        points : (N, 3) array_like
            Global coordinates in m, near the array.

        Returns
        -------
        (N, F) complex ndarray
            In Pa.
        """
        local_points = self.frame.to_local(validate_array("points", points, (None, 3)))
        pressure = self.field.evaluate_pressure(self.basis, torch.tensor(local_points)[None])
        return pressure[0].numpy().T * self.rms_pressure

    def __repr__(self) -> str:
        return f"<FittedField: {len(self.rms_pressure)} bins, {sum(self.basis.group_sizes)} waves>"


class LocalResult(NamedTuple):
    """The result of a locally reacting fit, and the signs that the joint fit would do better."""

    result: PatchResult
    has_angle_dependence: bool
    has_near_source: bool
    is_irregular: bool


def build_results(
    fits: PatchFits, measurements: Sequence[Measurement], frames: Sequence[PatchFrame]
) -> Iterator[LocalResult]:
    """Build the result of each fitted patch.

    Parameters
    ----------
    fits : PatchFits
    measurements : sequence of Measurement
    frames : sequence of PatchFrame
        One measurement and one frame per patch of `fits`.

    Yields
    ------
    LocalResult
    """
    probe_pressures = _evaluate_probes(fits, measurements, frames)
    admittances = fits.pooled_admittance.numpy(force=True)
    stds = fits.pooled_variance.sqrt().numpy(force=True)
    dependences, has_near_source = fits.angle_dependence.to_cpu(), fits.has_near_source.tolist()
    bases, fields = fits.basis.to_cpu(), fits.field.to_cpu()
    bin_estimates, calibrations = fits.bin_estimates.to_cpu(), fits.calibration.to_cpu()
    for index, (measurement, frame) in enumerate(zip(measurements, frames, strict=True)):
        row = slice(index, index + 1)
        estimates, admittance, std = bin_estimates[row], admittances[index], stds[index]
        field = FittedField(frame, bases[row], fields[row], compute_rms_pressure(measurement))
        calibration_variance = estimates.calibration_errors.abs().square().sum(-1)
        unpooled_variance = estimates.posterior_variance + calibration_variance
        microphone_pressure = (measurement.pressure / field.rms_pressure).T
        heights = frame.to_local(measurement.positions)[:, 2]
        std = np.sqrt(std**2 + (setup_variance := _propagate_tolerances(measurement, admittance)))
        band_reason = fits.misfit_reason
        if not (band_reason or measurement.tolerances.is_exact) and is_mostly_active(
            admittance, std
        ):
            band_reason = Reason.ACTIVE_BAND
        reasons = assign_reasons(
            measurement,
            frame.radius,
            admittance,
            std,
            band_reason=band_reason,
            is_emitting=is_active(admittance, std),
            residual_dof=estimates.residual_dof[0].numpy(),
            noise_variance=estimates.noise_variance[0].numpy(),
            is_converged=estimates.squared_newton_decrement[0].numpy()
            < MAX_SQUARED_NEWTON_DECREMENT,
        )
        unpooled_admittance = estimates.admittance[0].numpy()
        unpooled_std = np.sqrt(unpooled_variance[0].numpy() + setup_variance)
        solver_std = 0 if measurement.solver_std is None else measurement.solver_std
        irregularity = measure_irregularity(
            measurement.frequencies, unpooled_admittance, np.hypot(unpooled_std, solver_std)
        )
        angle_std = np.hypot(std, IRREGULARITY_FACTOR * irregularity * abs(admittance))
        result = PatchResult(
            frequencies=measurement.frequencies,
            zeta=1 / admittance,
            admittance_std=std,
            reasons=reasons,
            air=measurement.air,
            zeta_unpooled=1 / unpooled_admittance,
            admittance_std_unpooled=unpooled_std,
            complexity=compute_complexity(probe_pressures[index], microphone_pressure),
            input_index=compute_input_index(measurement, heights),
            channel_faults=tuple(_find_channel_faults(measurement, calibrations[row], field)),
            angular_response=_build_angular_response(
                measurement.frequencies, admittance, angle_std, dependences[row]
            ),
            setup_errors=SetupErrors.from_tolerances(measurement.tolerances),
            pressure=field,
        )
        has_angle_dependence = bool(dependences.is_significant[index]) or resembles_covered_layer(
            measurement.frequencies, admittance, std
        )
        yield LocalResult(result, has_angle_dependence, has_near_source[index], irregularity > 0)


def _evaluate_probes(
    fits: PatchFits, measurements: Sequence[Measurement], frames: Sequence[PatchFrame]
) -> np.ndarray:
    """Return the (P, F, N) normalized pressure at the probe points of the complexity."""
    local_points = [
        frame.to_local(build_probe_points(measurement, frame))
        for measurement, frame in zip(measurements, frames, strict=True)
    ]
    points = torch.tensor(np.array(local_points), device=fits.pooled_variance.device)
    return fits.field.evaluate_pressure(fits.basis, points).numpy(force=True)


def is_array_sufficient(measurement: Measurement) -> bool:
    """Return whether a `measurement` has enough microphones, at more than one height."""
    heights = measurement.heights
    return bool(len(heights) >= MIN_MICROPHONES and np.ptp(heights) >= MIN_HEIGHT_RANGE)


def assign_reasons(
    measurement: Measurement,
    radius: float,
    admittance: np.ndarray,
    std: np.ndarray,
    *,
    band_reason: Reason | None,
    is_emitting: np.ndarray,
    residual_dof: np.ndarray,
    noise_variance: np.ndarray,
    is_converged: np.ndarray | bool = True,
) -> np.ndarray:
    """Give each bin its reason of highest priority.

    Parameters
    ----------
    measurement : Measurement
    radius : float
        Of the array, in m.
    admittance, std : (F,) ndarray
    band_reason : Reason or None
        A reason that holds for every bin.
    is_emitting : (F,) bool ndarray
        Where the surface is not passive.
    residual_dof, noise_variance : (F,) ndarray
        See `BinFit`.
    is_converged : (F,) bool ndarray or bool

    Returns
    -------
    (F,) ndarray of str
        "" where the bin is trusted.
    """
    helmholtz_number = measurement.air.compute_wavenumber(measurement.frequencies) * radius
    is_undersampled = (helmholtz_number > MAX_HELMHOLTZ_NUMBER) | (
        not is_array_sufficient(measurement)
    )
    if band_reason is None and measurement.tolerances.is_exact:
        band_reason = diagnose_sign_error(measurement.frequencies, admittance, std)
    is_uncertain = is_too_uncertain(admittance, std)
    is_noisy = median_filter(noise_variance, NOISE_WINDOW) > MAX_NOISE_VARIANCE
    rules_by_priority: list[tuple[np.ndarray | bool, Reason | None]] = [
        (is_undersampled, Reason.TOO_FEW_MICROPHONES),
        (band_reason is not None, band_reason),
        (is_uncertain & (residual_dof < 1), Reason.TOO_FEW_MICROPHONES),
        (is_uncertain | is_noisy, Reason.TOO_NOISY),
        (np.logical_not(is_converged), Reason.NOT_CONVERGED),
        (is_emitting, Reason.NOT_PASSIVE),
    ]
    return select_reasons(len(std), rules_by_priority)


def list_channel_faults(
    measurement: Measurement, gains: np.ndarray, displacements: np.ndarray, is_dropped: np.ndarray
) -> list[ChannelFault]:
    """List the channels that were dropped, or corrected by more than the reporting thresholds.

    Parameters
    ----------
    measurement : Measurement
    gains : (M, F) complex ndarray
        Measured over fitted pressure.
    displacements : (M, 3) ndarray
        In m.
    is_dropped : (M,) bool ndarray

    Returns
    -------
    list of ChannelFault
    """
    channels = np.arange(len(gains)) if measurement.channels is None else measurement.channels
    faults = []
    for channel in np.unique(channels):
        in_channel = channels == channel
        gain = complex(np.median(gains[in_channel].real), np.median(gains[in_channel].imag))
        shift = float(np.linalg.norm(displacements[in_channel], axis=1).max())
        dropped = bool(is_dropped[in_channel].any())
        if dropped or abs(gain - 1) > MIN_REPORTED_GAIN_ERROR or shift > MIN_REPORTED_SHIFT:
            faults.append(ChannelFault(int(channel), dropped, gain, shift))
    return faults


def _find_channel_faults(
    measurement: Measurement, calibration: Calibration, field: FittedField
) -> list[ChannelFault]:
    if not calibration.has_corrections:
        return []
    displacements = compute_displacements(calibration.errors)[0].numpy()
    gains = measurement.pressure / field(measurement.positions + displacements @ field.frame.axes)
    return list_channel_faults(measurement, gains, displacements, calibration.dropped[0].numpy())


def _propagate_tolerances(measurement: Measurement, admittance: np.ndarray) -> np.ndarray:
    """The (F,) variance of β that the set-up's tolerances add where they are not estimated."""
    tolerances, heights = measurement.tolerances, measurement.heights
    k = measurement.air.compute_wavenumber(measurement.frequencies)
    layer_distance = max(np.ptp(heights), MIN_HEIGHT_RANGE)
    # An error of the temperature or of the spacing scales the array, and so shifts it too.
    scale_error = np.hypot(
        tolerances.temperature / (2 * AIR_TEMPERATURE), tolerances.layer_spacing / layer_distance
    )
    shift = np.hypot(tolerances.standoff, scale_error * heights.mean())
    variance = (k * shift * abs(1 - admittance**2)) ** 2 + abs(scale_error * admittance) ** 2
    if measurement.channels is not None and len(set(measurement.channels)) < len(heights):
        path = (
            measurement.air.sound_speed * NOMINAL_DELAY * tolerances.drift / (2 * AIR_TEMPERATURE)
        )
        variance += (path / layer_distance) ** 2
    return variance


def _build_angular_response(
    frequencies: np.ndarray, admittance: np.ndarray, std: np.ndarray, dependence: AngleDependence
) -> AngularResponse:
    """The same β at every angle, with the gradient that the data cannot exclude in its std."""
    distance = (np.sin(ANGLES[:, None]) ** 2 - float(dependence.sine_mean)) ** 2
    mean_square = compute_band_weights(torch.tensor(frequencies)) @ dependence.mean_square[0]
    variance = mean_square.numpy() * (distance + float(dependence.sine_variance))
    stds = np.sqrt(std**2 + variance * abs(admittance) ** 2)
    return AngularResponse(np.broadcast_to(admittance, stds.shape), stds)
