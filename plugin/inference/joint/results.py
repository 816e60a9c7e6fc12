"""From converged iterates to a `PatchResult`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from zetafield.cabin_models.angular_response import ANGLES, AngularResponse
from zetafield.cabin_models.validation import validate_array
from zetafield.inference.complexity import (
    build_probe_points,
    compute_complexity,
    compute_input_index,
)
from zetafield.inference.joint.admittance_curve import NODE_SINES
from zetafield.inference.joint.array_data import ArrayData
from zetafield.inference.joint.diagnostics import convert_to_bin_fit
from zetafield.inference.joint.iteration import Iterate, JointEstimate
from zetafield.inference.joint.setup_errors import move_points, summarize_setup
from zetafield.inference.joint.wave_model import WaveModel
from zetafield.inference.layered.posterior import AdmittancePosterior, mix_moments
from zetafield.inference.layered.summary import summarize_material
from zetafield.inference.reasons import Reason, is_active
from zetafield.inference.result import PatchResult
from zetafield.inference.smoothing import compute_smoothing_kernel
from zetafield.inference.wave.patches import compute_rms_pressure
from zetafield.inference.wave.results import assign_reasons, list_channel_faults
from zetafield.inference.wave.sensor_model import compute_displacements
from zetafield.virtual_array.geometry import build_square_grid

SURFACE_GRID_SIZE = 3
SURFACE_GRID_FRACTION = 0.7  # of a cluster's width
MAX_EVALUATED_POINTS = 64
# The error of β, over |β|, that no fit can see: no real trim or array is exactly its model.
MODEL_ERROR = 0.004
# The error of β, per unit of the surface's departure from a cylinder over the array.
CURVATURE_ERROR = 0.1
MIN_SYSTEMATIC_VARIANCE_RATIO = 4.0
GRADIENT_ANGLE_INDEX = 8  # 60°
# The error of β over its change from 0° to 60° rises to this between these two discrepancies.
MAX_GRADIENT_ERROR = 0.35
GRADIENT_ERROR_DISCREPANCIES = (0.006, 0.03)
EDGE_ERROR = 0.3  # fitted to the porous sedan; see `_compute_edge_variance`

Mixture = Sequence[tuple[float, Iterate]]  # competing fits of one block of bins, with their weights


@dataclass(frozen=True, eq=False)
class JointField:
    """The fitted field as a function of global coordinates.

    Attributes
    ----------
    blocks : sequence of (ArrayData, JointEstimate, Tensor)
        For each block of bins, its data, its estimate and its (C, F, J) amplitudes.
    """

    blocks: Sequence[tuple[ArrayData, JointEstimate, Tensor]]

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Return the (N, F) pressure in Pa at (N, 3) `points` in m, which move with the array."""
        first = self.blocks[0][0]
        local = first.coordinates.convert_points(validate_array("points", points, (None, 3)))
        pressure = np.empty((len(local), len(first.measurement.frequencies)), complex)
        for data, estimate, amplitudes in self.blocks:
            parts = []
            for batch in data.wavenumbers.new_tensor(local).split(MAX_EVALUATED_POINTS):
                nearest = torch.cdist(batch, data.patches.positions.mean(1)).argmin(1)
                moved = move_points(batch, estimate.setup)[None]
                waves = WaveModel.build(data, moved, estimate.curve, estimate.source).values[0]
                parts.append((waves.transpose(0, 1) * amplitudes[nearest]).sum(-1))
            pressure[:, data.bins] = torch.cat(parts).numpy(force=True)
        return pressure * compute_rms_pressure(first.measurement)

    def __repr__(self) -> str:
        return f"<JointField: {len(self.blocks[0][0].measurement.frequencies)} bins>"


def build_result(
    mixtures: Sequence[Mixture], is_dropped: Tensor, band_reason: Reason | None
) -> PatchResult:
    """Assemble the result of one measurement.

    Parameters
    ----------
    mixtures : sequence of Mixture
        One for each block of bins. The most probable fit of each comes first.
    is_dropped : (C, M) bool Tensor
    band_reason : Reason or None
        Why no bin is trusted.

    Returns
    -------
    PatchResult
    """
    iterates = [mixture[0][1] for mixture in mixtures]
    first = iterates[0]
    measurement, coordinates = first.data.measurement, first.data.coordinates
    order = np.argsort(np.concatenate([iterate.data.bins for iterate in iterates]))
    columns = zip(*map(_summarize_bins, mixtures), strict=True)
    mean, variance, offset, offset_variance, residual_dof, noise_variance = (
        np.concatenate(blocks)[order] for blocks in columns
    )
    floor = MODEL_ERROR * (not measurement.tolerances.is_exact) * abs(mean)
    floor = np.hypot(floor, CURVATURE_ERROR * coordinates.compute_approximation_error())
    std = np.sqrt(variance + floor**2)
    admittance, admittance_std = mean[:, -1], std[:, -1]

    field = JointField([(item.data, item.start, item.solution.amplitudes) for item in iterates])
    probes = field(build_probe_points(measurement, coordinates.frame))
    weights = np.array([weight for weight, _ in mixtures[0]])
    setup_moments = [iterate.posterior.compute_setup_moments() for _, iterate in mixtures[0]]
    setup, setup_variance = mix_moments(weights, *zip(*setup_moments, strict=True))
    material_fit = summarize_material([(weight, item.posterior) for weight, item in mixtures[0]])
    reasons = assign_reasons(
        measurement,
        first.data.radius,
        admittance,
        admittance_std,
        band_reason=band_reason,
        # Power can flow along a layer, so only a plane wave has to be absorbed.
        is_emitting=is_active(mean[:, 0], std[:, 0]),
        residual_dof=residual_dof,
        noise_variance=noise_variance,
    )
    if not measurement.tolerances.is_exact:
        # More level cannot help where the pooled error exceeds what noise does to one bin.
        is_systematic = admittance_std**2 > MIN_SYSTEMATIC_VARIANCE_RATIO * offset_variance
        reasons[(reasons == Reason.TOO_NOISY) & is_systematic] = Reason.SETUP_TOO_UNCERTAIN
    return PatchResult(
        frequencies=measurement.frequencies,
        zeta=1 / admittance,
        admittance_std=admittance_std,
        reasons=reasons,
        air=measurement.air,
        angular_response=AngularResponse(mean[:, :-1].T, std[:, :-1].T),
        material_fit=material_fit if material_fit and material_fit.is_adequate else None,
        zeta_unpooled=1 / (admittance + offset),
        admittance_std_unpooled=np.sqrt(admittance_std**2 + offset_variance),
        complexity=compute_complexity(probes.T, measurement.pressure.T),
        input_index=compute_input_index(
            measurement, coordinates.frame.to_local(measurement.positions)[:, 2]
        ),
        channel_faults=tuple(
            list_channel_faults(measurement, *_compare_microphones(first, is_dropped))
        ),
        setup_errors=summarize_setup(setup, np.sqrt(setup_variance)),
        pressure=field,
    )


def _summarize_bins(mixture: Mixture) -> tuple[np.ndarray, ...]:
    """β's (F, 14) mean and variance at `ANGLES` and in the field, then (F,) values of each bin."""
    weights = np.array([weight for weight, _ in mixture])
    mean, variance = mix_moments(
        weights, *zip(*(_compute_moments(item) for _, item in mixture), strict=True)
    )
    fit = convert_to_bin_fit(mixture[0][1].solution)
    information = (1 / fit.posterior_variance).sum(0)
    offset = (fit.admittance / fit.posterior_variance).sum(0) / information
    by_bin = offset, 1 / information, fit.residual_dof.sum(0), fit.noise_variance.amax(0)
    return mean, variance, *(values.numpy(force=True) for values in by_bin)


def _compute_moments(iterate: Iterate) -> tuple[np.ndarray, np.ndarray]:
    likelihood, count = iterate.posterior.likelihood, len(ANGLES)
    weights = likelihood.effective_weights
    sine_squared = np.tile(np.r_[np.sin(ANGLES) ** 2, NODE_SINES], (len(weights), 1))
    mixing = np.zeros((len(weights), count + 1, sine_squared.shape[1]), complex)
    mixing[:, :count, :count], mixing[:, count, count:] = np.eye(count), weights
    mean, variance = iterate.posterior.compute_moments(sine_squared, mixing)
    effective, field_variance = _compute_effective_admittance(iterate)
    mean[:, -1] += effective - np.sum(weights * likelihood.reference, axis=1)
    variance[:, -1] += field_variance
    gradient = abs(mean[:, GRADIENT_ANGLE_INDEX] - mean[:, 0])
    variance[:, :-1] += (_compute_gradient_error(iterate.posterior) * gradient[:, None]) ** 2
    if iterate.data.has_guided_waves:
        variance[:, :-1] += _compute_edge_variance(iterate.data, mean)
    return mean, variance


def _compute_edge_variance(data: ArrayData, mean: np.ndarray) -> np.ndarray:
    """The (F, 13) variance at `ANGLES` due to waves that start at the trim's edges.

    In a low band they reach the array and resemble another angle dependence, without a residual.
    The error grows with the distance from the field's own β, the last column of `mean`.
    """
    kernel = compute_smoothing_kernel(data.wavenumbers[None])[0].numpy(force=True)
    squared_distance = kernel @ abs(mean[:, :-1] - mean[:, -1:]) ** 2
    return EDGE_ERROR**2 * squared_distance / kernel.sum(axis=1, keepdims=True)


def _compute_gradient_error(posterior: AdmittancePosterior) -> float:
    """The relative error of the angle dependence, where the trim is no infinite rigid-frame layer.

    An elastic frame, or waves that the trim's edges reflect, leave a discrepancy. Part of their
    effect looks like another angle dependence, so the fit's own interval does not contain it.
    """
    discrepancies = [candidate.discrepancy for candidate in posterior.candidates]
    fractions = np.interp(discrepancies, GRADIENT_ERROR_DISCREPANCIES, [0, MAX_GRADIENT_ERROR])
    return float(posterior.weights @ fractions)


def _compute_effective_admittance(iterate: Iterate) -> tuple[np.ndarray, np.ndarray]:
    """Σ conj(p)·v / Σ |p|² on the surface under the array, and its variance due to the field."""
    solution, start = iterate.solution, iterate.start
    lateral = solution.patches.positions[..., :2]
    low, high = lateral.amin(1, keepdim=True), lateral.amax(1, keepdim=True)
    grid = lateral.new_tensor(build_square_grid(SURFACE_GRID_SIZE, SURFACE_GRID_FRACTION))
    points = torch.nn.functional.pad((low + high) / 2 + (high - low) * grid, (0, 1))
    model = WaveModel.build(iterate.data, points, start.curve, start.source)
    velocities = model.normal_derivatives / (1j * iterate.data.wavenumbers[:, None, None])
    amplitudes = solution.amplitudes[..., None]
    pressure = model.values @ amplitudes
    weights = pressure.mH / pressure.abs().square().sum((0, 2, 3))[:, None, None]
    admittance = (weights @ velocities @ amplitudes).sum((0, 2, 3))
    gradient = weights @ (velocities - admittance[:, None, None] * model.values)
    weighted = gradient * solution.model.expand_variances(solution.variances)[:, :, None]
    explained = (weighted @ solution.model.values.mH) @ (solution.gain @ gradient.mH)
    variance = (weighted @ gradient.mH - explained).real.sum((0, 2, 3)).clamp(min=0)
    return admittance.numpy(force=True), variance.numpy(force=True)


def _compare_microphones(iterate: Iterate, is_dropped: Tensor) -> tuple[np.ndarray, ...]:
    """By row of the measurement: measured over fitted pressure, the displacement, and the drop."""
    data, solution = iterate.data, iterate.solution
    fitted = (solution.model.values @ solution.amplitudes[..., None])[..., 0]
    gains = (data.patches.pressure / fitted).mT
    displacements = compute_displacements(iterate.estimate.sensor_errors)
    indices = np.unique(data.rows, return_index=True)[1]
    return tuple(
        values.flatten(0, 1).numpy(force=True)[indices]
        for values in (gains, displacements, is_dropped)
    )
