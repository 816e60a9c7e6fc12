"""The set-up errors as unknowns: their priors, and their effect on positions and pressures."""

from dataclasses import replace
from enum import IntEnum

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from zetafield.inference.joint.array_data import ArrayData
from zetafield.inference.layered.search import SetupHypothesis
from zetafield.inference.wave import sensor_model
from zetafield.inference.wave.patches import Patches
from zetafield.virtual_array.setup import AIR_TEMPERATURE, Estimate, SetupErrors


class Setup(IntEnum):
    """The position of each error in a set-up vector. Gain and delay are the upper layer's."""

    STANDOFF = 0  # m
    TILT_X = 1  # rad
    TILT_Y = 2  # rad
    TEMPERATURE = 3  # K
    LAYER_SPACING = 4  # m
    SKEW_X = 5  # rad, of the direction from the lower layer to the upper one
    SKEW_Y = 6  # rad
    LAYER_GAIN = 7  # Np
    LAYER_DELAY = 8  # s
    LAYER_CLOCK = 9  # s of delay per unit of ln f, as a second clock gives to an exponential sweep
    DRIFT = 10  # K


TILTS = [Setup.TILT_X, Setup.TILT_Y]
SKEWS = [Setup.SKEW_X, Setup.SKEW_Y]
# How well a reference channel aligns two layers.
LAYER_GAIN_STD = 1e-3
LAYER_DELAY_STD = 2e-8
# For each hypothesis that one error is far outside its tolerance, the std of that error.
GROSS_ERROR_STDS = {
    "standoff": {Setup.STANDOFF: 0.008},
    "tilt": dict.fromkeys((*TILTS, *SKEWS), 0.06),
    "temperature": {Setup.TEMPERATURE: 15.0},
    "layer spacing": {Setup.LAYER_SPACING: 0.008},
    "layer gain": {Setup.LAYER_GAIN: 0.15},
    "layer delay": {Setup.LAYER_DELAY: 3e-5},
    "layer clock": {Setup.LAYER_DELAY: 1e-4, Setup.LAYER_CLOCK: 3e-5},
}
CLOCK_FREQUENCY = 1000.0  # Hz at which `Setup.LAYER_CLOCK` adds no delay
GROSS_ERROR_LOG_PRIOR = -8.0


def build_hypotheses(data: ArrayData, drift: float) -> list[SetupHypothesis]:
    """List the priors of the set-up: the nominal one, then one for each gross error.

    Parameters
    ----------
    data : ArrayData
    drift : float
        The current RMS estimate of the drift, in K.

    Returns
    -------
    list of SetupHypothesis
    """
    tolerances, std = data.measurement.tolerances, np.zeros(len(Setup))
    if tolerances.is_exact:
        return [SetupHypothesis("", std)]
    std[Setup.STANDOFF] = tolerances.standoff
    std[TILTS + SKEWS] = tolerances.tilt
    std[Setup.TEMPERATURE] = tolerances.temperature
    std[Setup.LAYER_SPACING] = tolerances.layer_spacing
    std[Setup.LAYER_GAIN] = LAYER_GAIN_STD
    std[Setup.LAYER_DELAY] = np.hypot(LAYER_DELAY_STD, compute_drift_delay(data, drift))
    std[Setup.DRIFT] = tolerances.drift if data.unresolved_delay else 0
    hypotheses = [SetupHypothesis("", std)]
    for name, gross_stds in GROSS_ERROR_STDS.items():
        widened = std.copy()
        widened[list(gross_stds)] = list(gross_stds.values())
        hypotheses.append(SetupHypothesis(name, np.maximum(widened, std), GROSS_ERROR_LOG_PRIOR))
    return hypotheses


def compute_drift_delay(data: ArrayData, drift: float) -> float:
    """Return the RMS delay in s between takes that is left of a `drift` in K once corrected."""
    return data.unresolved_delay * drift / (2 * AIR_TEMPERATURE)


def move_points(points: Tensor, setup: np.ndarray) -> Tensor:
    """Apply the stand-off, the tilt and the temperature to (..., 3) points in m.

    Warmer air has a smaller wavenumber, which is the same as a smaller array.
    """
    rotation = Rotation.from_rotvec([setup[Setup.TILT_Y], -setup[Setup.TILT_X], 0]).as_matrix()
    shift = points.new_tensor([0, 0, setup[Setup.STANDOFF]])
    scale = max(1 + setup[Setup.TEMPERATURE] / AIR_TEMPERATURE, 0.25) ** -0.5
    return (points @ points.new_tensor(rotation).T + shift) * scale


def correct_patches(data: ArrayData, setup: np.ndarray, sensor_errors: Tensor) -> Patches:
    """Remove the errors from the positions and the pressures.

    Parameters
    ----------
    data : ArrayData
    setup : (S,) ndarray
    sensor_errors : (C, 7, M) Tensor

    Returns
    -------
    Patches
    """
    patches = data.patches
    positions = patches.positions + sensor_model.compute_displacements(sensor_errors)
    positions[..., 2] += setup[Setup.LAYER_SPACING] * data.layer_fraction
    skew = positions.new_tensor(setup[SKEWS])
    positions[..., :2] += skew * positions[..., 2:]
    layer_errors = positions.new_tensor(setup[Setup.LAYER_GAIN : Setup.DRIFT]) + 0j
    log_gains = sensor_model.compute_log_gains(sensor_errors, patches)
    log_gains += build_layer_gains(data) @ layer_errors
    pressure = (patches.pressure - setup[Setup.DRIFT] * data.drift_effect) * (-log_gains).exp()
    return replace(patches, positions=move_points(positions, setup), pressure=pressure)


def build_displacements(data: ArrayData, positions: Tensor) -> Tensor:
    """Return the (C, M, 3, 7) derivatives of (C, M, 3) `positions` by the geometric errors."""
    x, y, z = positions.unbind(-1)
    zero = torch.zeros_like(z)
    columns = [
        torch.stack([zero, zero, zero + 1], -1),
        torch.stack([-z, zero, x], -1),
        torch.stack([zero, -z, y], -1),
        -positions / (2 * AIR_TEMPERATURE),
        torch.stack([zero, zero, data.layer_fraction], -1),
        torch.stack([z, zero, zero], -1),
        torch.stack([zero, z, zero], -1),
    ]
    return torch.stack(columns, -1)


def build_layer_gains(data: ArrayData) -> Tensor:
    """Return the (C, F, M, 3) derivatives of the log gain by a layer's gain, delay and clock."""
    angular_frequency = data.wavenumbers * data.measurement.air.sound_speed
    delay = -1j * angular_frequency
    clock = delay * (angular_frequency / (2 * torch.pi * CLOCK_FREQUENCY)).log()
    spectra = torch.stack([torch.ones_like(delay), delay, clock], -1)
    return (data.layer_fraction > 0.5)[:, None, :, None] * spectra[:, None]


def summarize_setup(mean: np.ndarray, std: np.ndarray) -> SetupErrors:
    """Name the (S,) posterior `mean` and `std` of the set-up."""
    estimates = {
        name: Estimate(float(mean[Setup[name.upper()]]), float(std[Setup[name.upper()]]))
        for name in ("standoff", "temperature", "layer_spacing", "drift")
    }
    for name, axes in (("tilt", TILTS), ("skew", SKEWS)):
        estimates[name] = Estimate(float(np.hypot(*mean[axes])), float(std[axes].max()))
    return SetupErrors(**estimates)
