"""Microphones on one line in an impedance tube, by ISO 10534-2.

Each bin is the standing wave p = A·cos(k'z) + B·sin(k'z), with k' = k − jα and β = B/(jA). For two
microphones this is the standard's transfer function method. More give a least-squares fit, whose
residual also determines the temperature and the attenuation α.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.ndimage import median_filter
from scipy.optimize import least_squares

from zetafield.cabin_models.angular_response import ANGLES, AngularResponse
from zetafield.cabin_models.validation import validate_array
from zetafield.inference.complexity import (
    build_probe_points,
    compute_complexity,
    compute_input_index,
)
from zetafield.inference.frame import PatchFrame
from zetafield.inference.layered.curve_likelihood import SCATTER_WINDOW, estimate_scatter
from zetafield.inference.reasons import (
    Reason,
    diagnose_sign_error,
    is_active,
    is_too_uncertain,
    select_reasons,
)
from zetafield.inference.result import PatchResult
from zetafield.inference.wave.patches import compute_rms_pressure
from zetafield.virtual_array.measurement import Measurement
from zetafield.virtual_array.setup import AIR_TEMPERATURE, Estimate, SetupErrors

MAX_LATERAL_OFFSET = 1e-3  # m, from the line
MIN_TUBE_DISTANCE = 0.03  # m; a pair that is closer to the surface may be a probe in the open
ATTENUATION_COEFFICIENT = 0.0194  # α = 0.0194·√f/(c·d) in 1/m, by the standard's Annex A
TYPICAL_DIAMETER = 0.06  # m; scales the prior of α where none is given
CUT_ON_RATIO = 0.58  # the diameter over the wavelength
MAX_PAIR_SPACING = 0.45  # wavelengths
# What is left of the microphones' mismatch after the standard's calibration.
GAIN_STD = 2e-3  # Np
PHASE_STD = 2e-3  # rad
MIN_NOISE_STD = 1e-5  # of a bin's RMS pressure
MAX_NOISE_STD = 0.03  # a larger residual is no standing wave
INDEPENDENT_BIN_COUNT = 20  # a tube's residuals are mostly systematic
ANGLE_GRADIENT_STD = 0.3  # of β over sin²θ, relative to |β|; a tube does not measure it
DIFFERENCE_STEP = 1e-4  # prior standard deviations


@dataclass(frozen=True, eq=False)
class _StandingWaves:
    """The (F,) complex wavenumbers and (F, 2) amplitudes, with (F, M) weights and residuals."""

    wavenumbers: np.ndarray
    amplitudes: np.ndarray
    admittance_weights: np.ndarray
    residuals: np.ndarray

    @property
    def admittance(self) -> np.ndarray:
        """(F,) β."""
        return -1j * self.amplitudes[:, 1] / self.amplitudes[:, 0]


def is_tube(measurement: Measurement) -> bool:
    """Return whether the microphones of a `measurement` lie on one normal of a flat surface."""
    if measurement.tube_diameter:
        return True
    frame = PatchFrame.from_measurement(measurement)
    offsets = frame.to_local(measurement.positions)[:, :2]
    return bool(abs(offsets).max() < MAX_LATERAL_OFFSET and not frame.curved_surface.size)


def infer_tube(measurement: Measurement) -> PatchResult:
    """Infer the admittance at normal incidence. The bins are not pooled.

    Parameters
    ----------
    measurement : Measurement

    Returns
    -------
    PatchResult
    """
    frequencies, heights = measurement.frequencies, measurement.heights
    fit_waves = partial(_fit_waves, measurement)
    errors = np.zeros(3 + 3 * len(heights))
    # The temperature is fitted first, or its misfit would count as noise.
    for _ in range(2):
        noise_std = _estimate_noise(measurement, fit_waves(errors))
        errors, covariance = _estimate_errors(fit_waves, errors, noise_std)
    waves = fit_waves(errors)
    admittance, noise_std = waves.admittance, _estimate_noise(measurement, waves)
    shifted = errors + DIFFERENCE_STEP * np.eye(len(errors))
    gradients = (
        np.array([fit_waves(row).admittance - admittance for row in shifted]).T / DIFFERENCE_STEP
    )
    variance = np.vecdot(gradients, gradients @ covariance).real
    std = np.sqrt(variance + np.sum(abs(waves.admittance_weights * noise_std) ** 2, axis=1))

    frame, scale = PatchFrame.from_measurement(measurement), compute_rms_pressure(measurement)

    def evaluate_pressure(points: np.ndarray) -> np.ndarray:
        distances = frame.to_local(validate_array("points", points, (None, 3)))[:, 2]
        design = _build_design(
            waves.wavenumbers, distances + errors[0] * measurement.tolerances.standoff
        )
        return (design @ waves.amplitudes[..., None])[..., 0].T * scale

    probes = evaluate_pressure(build_probe_points(measurement, frame))
    angle_std = ANGLE_GRADIENT_STD * abs(admittance) * np.sin(ANGLES[:, None]) ** 2
    return PatchResult(
        frequencies=frequencies,
        zeta=1 / admittance,
        admittance_std=std,
        reasons=_assign_reasons(measurement, admittance, std, noise_std.max(axis=1)),
        air=measurement.air,
        angular_response=AngularResponse(
            np.broadcast_to(admittance, angle_std.shape), np.hypot(std, angle_std)
        ),
        zeta_unpooled=1 / admittance,
        admittance_std_unpooled=std,
        complexity=compute_complexity(probes.T, measurement.pressure.T),
        input_index=compute_input_index(measurement, heights),
        channel_faults=(),
        setup_errors=_summarize_errors(measurement, errors, covariance),
        pressure=evaluate_pressure,
    )


def _build_design(wavenumbers: np.ndarray, distances: np.ndarray) -> np.ndarray:
    phase = np.outer(wavenumbers, distances)
    return np.stack([np.cos(phase), np.sin(phase)], -1)


def _fit_waves(measurement: Measurement, errors: np.ndarray) -> _StandingWaves:
    """`errors`, in prior stds: stand-off, temperature, α, then each position, gain and phase."""
    tolerances, air, frequencies = measurement.tolerances, measurement.air, measurement.frequencies
    standoff, temperature, attenuation = errors[:3]
    shifts, gains, phases = errors[3:].reshape(3, -1)
    is_measured, diameter = not tolerances.is_exact, measurement.tube_diameter
    wall_loss = ATTENUATION_COEFFICIENT * np.sqrt(frequencies) / air.sound_speed
    if diameter:
        wall_loss *= (1 + is_measured * attenuation / 2) / diameter
    else:
        wall_loss *= is_measured * attenuation / TYPICAL_DIAMETER
    warming = temperature * tolerances.temperature / AIR_TEMPERATURE
    wavenumbers = air.compute_wavenumber(frequencies) * np.exp(-warming / 2) - 1j * wall_loss
    distances = measurement.heights + standoff * tolerances.standoff
    design = _build_design(wavenumbers, distances + shifts * tolerances.layer_spacing / np.sqrt(2))
    log_gains = is_measured * (GAIN_STD * gains + 1j * PHASE_STD * phases)
    if measurement.channels is not None:
        log_gains = log_gains[np.unique(measurement.channels, return_inverse=True)[1]]
    pressure = (measurement.pressure / compute_rms_pressure(measurement)).T * np.exp(-log_gains)
    inverse = np.linalg.pinv(design)
    amplitudes = (inverse @ pressure[..., None])[..., 0]
    rigid, soft = amplitudes.T[..., None]
    weights = -1j * (inverse[:, 1] - soft / rigid * inverse[:, 0]) / rigid
    residuals = pressure - (design @ amplitudes[..., None])[..., 0]
    return _StandingWaves(wavenumbers, amplitudes, weights, residuals)


def _estimate_noise(measurement: Measurement, waves: _StandingWaves) -> np.ndarray:
    """The (F, M) noise over each bin's RMS pressure, from the residual or else from β's scatter."""
    if spare_count := len(measurement.positions) - 2:
        power = np.sum(abs(waves.residuals) ** 2, axis=1) / spare_count
        # A single bin with a far larger residual keeps it.
        noise = np.sqrt(np.maximum(median_filter(power, SCATTER_WINDOW) / np.log(2), power / 4))
    else:
        # The reflection factor is smooth where β has a peak.
        admittance = waves.admittance
        scatter = estimate_scatter(measurement.frequencies, (1 - admittance) / (1 + admittance))
        noise = (
            scatter
            * abs(1 + admittance) ** 2
            / 2
            / np.linalg.norm(waves.admittance_weights, axis=1)
        )
    specified = (
        0
        if measurement.noise_std is None
        else measurement.noise_std / compute_rms_pressure(measurement)
    )
    return np.maximum(np.maximum(noise, MIN_NOISE_STD), specified).T.reshape(len(noise), -1)


def _estimate_errors(
    fit_waves: Callable[[np.ndarray], _StandingWaves], start: np.ndarray, noise_std: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The posterior mean and covariance of the errors."""
    weights = np.sqrt(2 * min(1, INDEPENDENT_BIN_COUNT / len(noise_std))) / noise_std

    def compute_residuals(errors: np.ndarray) -> np.ndarray:
        weighted = (fit_waves(errors).residuals * weights).ravel()
        return np.r_[weighted.real, weighted.imag, errors]

    solution = least_squares(compute_residuals, start, method="lm")
    return solution.x, np.linalg.inv(solution.jac.T @ solution.jac)


def _assign_reasons(
    measurement: Measurement, admittance: np.ndarray, std: np.ndarray, noise_std: np.ndarray
) -> np.ndarray:
    heights, diameter = measurement.heights, measurement.tube_diameter
    wavelengths = measurement.air.sound_speed / measurement.frequencies
    is_pair = len(heights) == 2
    may_be_probe = is_pair and not diameter and heights.min() < MIN_TUBE_DISTANCE
    has_cross_modes = (diameter or 0) > CUT_ON_RATIO * wavelengths
    is_too_wide = is_pair & (np.ptp(heights) > MAX_PAIR_SPACING * wavelengths)
    in_range = ~(has_cross_modes | is_too_wide)
    sign_error = None
    if in_range.any():
        sign_error = diagnose_sign_error(
            measurement.frequencies[in_range], admittance[in_range], std[in_range]
        )
    return select_reasons(
        len(std),
        [
            (may_be_probe, Reason.PAIR_WITHOUT_TUBE),
            (has_cross_modes, Reason.CROSS_MODES),
            (is_too_wide, Reason.PAIR_TOO_WIDE),
            ((noise_std > MAX_NOISE_STD) & (not is_pair), Reason.NO_STANDING_WAVE),
            (sign_error is not None, sign_error),
            (is_too_uncertain(admittance, std), Reason.TOO_NOISY),
            (is_active(admittance, std), Reason.NOT_PASSIVE),
        ],
    )


def _summarize_errors(
    measurement: Measurement, errors: np.ndarray, covariance: np.ndarray
) -> SetupErrors:
    tolerances, heights = measurement.tolerances, measurement.heights
    rows = np.zeros((3, len(errors)))
    rows[0, 0], rows[1, 1] = tolerances.standoff, tolerances.temperature
    rows[2, [3 + heights.argmax(), 3 + heights.argmin()]] = (
        np.array([1, -1]) * tolerances.layer_spacing / np.sqrt(2)
    )
    standoff, temperature, spacing = (
        Estimate(float(row @ errors), float(np.sqrt(row @ covariance @ row))) for row in rows
    )
    return SetupErrors(standoff=standoff, temperature=temperature, layer_spacing=spacing)
