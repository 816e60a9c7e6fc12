"""The array's likelihood to second order in β, the set-up, the source and the sensor errors.

The full score also rewards a parameter for making the field look like its prior. No prior of a
sound field is right, and its flaw is the same in every bin, so that part would bias the result.
It is filtered out: the derivatives of the waves are multiplied by R = (K − ΦΓΦᴴ)K⁻¹, which keeps
what the waves cannot explain.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from zetafield.inference.joint.admittance_curve import NODE_SINES, AdmittanceCurve
from zetafield.inference.joint.array_data import ArrayData
from zetafield.inference.joint.setup_errors import Setup, build_displacements, build_layer_gains
from zetafield.inference.joint.wave_model import Group, WaveSolution, scale_columns
from zetafield.inference.layered.likelihood import AdmittanceLikelihood
from zetafield.inference.wave import sensor_model
from zetafield.inference.wave.sensor_estimation import SensorLikelihood, compute_information

# Echoes recur from bin to bin, so the bins are not quite independent.
LIKELIHOOD_POWER = 0.5
# The fraction of the prior's own information that a small array uses.
SMALL_ARRAY_PRIOR_WEIGHT = 0.3
# The weight of the observed information, against the expected one, for a small array.
SMALL_ARRAY_OBSERVED_FRACTION = 0.5
SOURCE_STEP_STDS = (0.1, 0.1, 0.5)  # limits a step of the direction and of the inverse range
MAX_SENSOR_COMPONENTS = 64  # in total; the others are hardly coupled to β
MIN_SENSOR_COMPONENTS = 16  # for each cluster


@dataclass(frozen=True, eq=False)
class Expansion:
    """A likelihood whose nuisances are the set-up, a step of the source, and sensor components.

    Attributes
    ----------
    likelihood : AdmittanceLikelihood
    setup : (S,) ndarray
        The set-up about which it was expanded.
    source_count : int
        2 or 3.
    sensor_errors : (C, 7, M) Tensor
        The most probable ones if nothing else changes.
    sensor_root : (C, 7M, 7M) Tensor
        The root of their covariance in that case.
    sensor_coupling : (C, 2FN + S + source_count, 7M) Tensor
        The information between everything else and the whitened sensor errors.
    """

    likelihood: AdmittanceLikelihood
    setup: np.ndarray
    source_count: int
    sensor_errors: Tensor
    sensor_root: Tensor
    sensor_coupling: Tensor

    def estimate_sensor_errors(self, deviation: np.ndarray, nuisances: np.ndarray) -> Tensor:
        """Return the (C, 7, M) sensor errors given the (F, N) `deviation` δ and the `nuisances`."""
        steps = nuisances[: len(Setup) + self.source_count].copy()
        steps[: len(Setup)] -= self.setup
        changes = self.sensor_root.new_tensor(np.r_[deviation.ravel().view(float), steps])
        shift = self.sensor_root @ (changes @ self.sensor_coupling)[..., None]
        return self.sensor_errors - shift.view_as(self.sensor_errors)


def expand_likelihood(
    data: ArrayData,
    solution: WaveSolution,
    curve: AdmittanceCurve,
    setup: np.ndarray,
    sensor_errors: Tensor,
    max_setup_std: np.ndarray,
) -> Expansion:
    """Expand the likelihood about the current estimate.

    Parameters
    ----------
    data : ArrayData
    solution : WaveSolution
    curve : AdmittanceCurve
    setup : (S,) ndarray
    sensor_errors : (C, 7, M) Tensor
    max_setup_std : (S,) ndarray
        The widest prior of each set-up error.

    Returns
    -------
    Expansion
    """
    patches, node_count = solution.patches, len(NODE_SINES)
    residual_filter = _build_residual_filter(solution, data.is_small)
    weight = LIKELIHOOD_POWER * residual_filter @ solution.precision
    weighted_residual = weight @ patches.pressure[..., None]
    sensitivity, columns = _compute_columns(data, solution, solution.amplitudes)
    sensitivity_trace, column_traces = _compute_traces(
        data, solution, LIKELIHOOD_POWER * residual_filter
    )

    # Columns: β at the nodes (complex, for each bin), then the set-up and the source (real).
    scores = (weighted_residual.mH @ columns)[:, :, 0] - column_traces
    weighted_columns = weight @ columns
    gram = columns.mH @ weighted_columns
    observed_fraction = 1.0
    if data.is_small:
        observed_fraction = SMALL_ARRAY_OBSERVED_FRACTION
        gram = observed_fraction * gram + (1 - observed_fraction) * _compute_expected_gram(
            data, solution, weight
        )
    jacobian = sensor_model.compute_error_jacobian(patches, sensitivity.mT)
    sensor_scores = weighted_residual.conj() * sensitivity - sensitivity_trace
    sensor_scores = sensor_model.compute_error_jacobian(patches, sensor_scores.mT).real.sum(1)
    cross = (weighted_columns.mH[:, :, :, None] * jacobian[:, :, None]).flatten(
        3
    ) * observed_fraction
    node_cross = torch.view_as_real(cross[:, :, :node_count]).movedim(-1, -2).flatten(1, 3)
    coupling = 2 * sensor_model.sum_by_channel(
        torch.cat([node_cross, cross[:, :, node_count:].real.sum(1)], 1), patches
    )
    sensors = SensorLikelihood(
        compute_information(patches, jacobian, weight),
        2 * sensor_model.sum_by_channel(sensor_scores.flatten(1)[:, None], patches)[:, 0],
    )

    source_count = columns.shape[-1] - node_count - len(Setup)
    source_precision = np.power(SOURCE_STEP_STDS[:source_count], -2.0)
    prior_precision = gram.real.new_tensor(
        np.r_[max_setup_std.clip(min=1e-15) ** -2, source_precision]
    )
    free_sensors = _free_other_unknowns(sensors, gram, scores, coupling, prior_precision)
    prior_std = free_sensors.estimate_prior_std(sensor_errors)
    new_errors, root = sensors.compute_posterior(sensor_errors, prior_std)
    shift = (coupling @ (new_errors - sensor_errors).flatten(1)[..., None]).sum(0)[:, 0]
    whitened = coupling @ root
    gram, scores = gram.sum(0), scores.sum(0)
    components = _select_components(whitened, gram)

    gram_array, scores_array, shift_array, component_array = (
        tensor.numpy(force=True) for tensor in (gram, scores, shift, components)
    )
    split, bin_count = 2 * node_count * len(data.bins), len(data.bins)
    node_components = component_array[:split].reshape(bin_count, node_count, 2, -1)
    node_coupling = np.concatenate(
        [
            gram_array[:, :node_count, node_count:],
            (node_components[:, :, 0] + 1j * node_components[:, :, 1]) / 2,
        ],
        -1,
    )
    dense = 2 * gram_array[:, node_count:, node_count:].real.sum(0)
    dense += np.diag(np.r_[np.zeros(len(Setup)), source_precision])
    dense_components = component_array[split:]
    information = np.block(
        [[dense, dense_components], [dense_components.T, np.eye(dense_components.shape[1])]]
    )
    node_score = (
        scores_array[:, :node_count].conj()
        - shift_array[:split].view(complex).reshape(bin_count, -1) / 2
    )
    dense_score = 2 * scores_array[:, node_count:].real.sum(0) - shift_array[split:]
    # The priors of the set-up are centred on zero, so its unknowns are not steps but totals.
    count = len(Setup)
    node_sines = np.tile(NODE_SINES, (bin_count, 1))
    likelihood = AdmittanceLikelihood(
        frequencies=data.frequencies,
        air=data.measurement.air,
        sine_squared=node_sines,
        reference=curve.evaluate(torch.from_numpy(node_sines)).numpy(),
        score=node_score + node_coupling[..., :count] @ setup,
        information=gram_array[:, :node_count, :node_count],
        coupling=node_coupling,
        nuisance_score=np.pad(dense_score, (0, dense_components.shape[1]))
        + information[:, :count] @ setup,
        nuisance_information=information,
        setup_count=count,
    )
    return Expansion(likelihood, setup, source_count, new_errors, root, whitened)


def _build_residual_filter(solution: WaveSolution, is_small: bool) -> Tensor:
    """Rᴴ = K⁻¹(K − ΦΓΦᴴ), as (C, F, M, M)."""
    variances, precision = solution.variances, solution.precision
    noise = solution.patches.compute_noise_variance(variances)
    deviation = variances[..., Group.DEVIATION, None, None] * solution.extra_covariance
    residual_filter = scale_columns(precision, noise[:, :, None]) + precision @ deviation
    identity = torch.eye(noise.shape[-1]).to(precision)
    return residual_filter.lerp(identity, SMALL_ARRAY_PRIOR_WEIGHT * is_small)


def _compute_columns(
    data: ArrayData, solution: WaveSolution, amplitudes: Tensor
) -> tuple[Tensor, Tensor]:
    """The (C, F, M, 4) pressure and its gradient, and its derivatives by the dense unknowns."""
    model, weights, direct = solution.model, amplitudes[..., None], amplitudes[..., None, :1]
    sensitivity = torch.cat(
        [
            model.values @ (_build_lateral_factors(solution) * weights),
            model.normal_derivatives @ weights,
        ],
        -1,
    )
    sensitivity[..., 1:3] += model.direct_lateral_gradient * direct
    nodes = model.admittance_derivatives @ (model.node_weights * weights)
    columns = [
        nodes + model.direct_node_derivatives * direct,
        _convert_to_setup(data, solution, sensitivity),
        data.drift_effect[..., None] * (amplitudes is solution.amplitudes),
        model.direct_source_derivatives * direct,
    ]
    return sensitivity, torch.cat(columns, -1)


def _compute_traces(
    data: ArrayData, solution: WaveSolution, residual_filter: Tensor
) -> tuple[Tensor, Tensor]:
    """The expected values of the scores' data terms, for the results of `_compute_columns`."""
    model, gain = solution.model, (residual_filter @ solution.gain).conj_physical_()
    direct = gain[..., :1]
    sensitivity = torch.cat(
        [
            (model.values * gain) @ _build_lateral_factors(solution),
            (model.normal_derivatives * gain).sum(-1, keepdim=True),
        ],
        -1,
    )
    sensitivity[..., 1:3] += model.direct_lateral_gradient * direct
    nodes = (model.admittance_derivatives * gain).sum(2, keepdim=True) @ model.node_weights
    traces = [
        nodes[:, :, 0] + (model.direct_node_derivatives * direct).sum(2),
        _convert_to_setup(data, solution, sensitivity).sum(2),
        torch.zeros_like(direct[:, :, 0]),
        (model.direct_source_derivatives * direct).sum(2),
    ]
    return sensitivity, torch.cat(traces, -1)


def _compute_expected_gram(data: ArrayData, solution: WaveSolution, weight: Tensor) -> Tensor:
    """The columns' Gram matrix as a mean over all pressures. One pressure leaves too few terms."""
    root = torch.linalg.inv(torch.linalg.cholesky(solution.precision).mH)
    draws = (solution.gain.mH @ root).unbind(-1)
    columns = [_compute_columns(data, solution, amplitudes)[1] for amplitudes in draws]
    gram = reduce(torch.add, (column.mH @ weight @ column for column in columns))
    drift, index = data.drift_effect[..., None], len(NODE_SINES) + Setup.DRIFT
    gram[..., index, index] += (drift.mH @ weight @ drift)[..., 0, 0]
    return gram


def _build_lateral_factors(solution: WaveSolution) -> Tensor:
    """(F, J, 3): from a wave to itself and to its derivatives along x and y."""
    return torch.nn.functional.pad(-1j * solution.model.lateral_wavenumbers, (1, 0), value=1)


def _convert_to_setup(data: ArrayData, solution: WaveSolution, sensitivity: Tensor) -> Tensor:
    displacements = build_displacements(data, solution.patches.positions)[:, None]
    geometric = (sensitivity[..., 1:, None] * displacements).sum(3)
    return torch.cat([geometric, sensitivity[..., :1] * build_layer_gains(data)], -1)


def _free_other_unknowns(
    sensors: SensorLikelihood,
    gram: Tensor,
    scores: Tensor,
    coupling: Tensor,
    prior_precision: Tensor,
) -> SensorLikelihood:
    """Integrate out an offset of β in each bin, the set-up and the source, in each cluster."""
    node_count = len(NODE_SINES)
    split = 2 * node_count * gram.shape[1]
    scale = (2 * gram[..., :node_count, :node_count].real.sum((-2, -1)) + 2).rsqrt()[
        ..., None, None
    ]
    # Each row: its information with the dense unknowns and the sensors, then its score.
    by_offset = torch.cat(
        [
            2 * torch.view_as_real(gram[..., :node_count, node_count:].sum(2)).mT,
            coupling[:, :split].unflatten(1, (-1, node_count, 2)).sum(2),
            2 * torch.view_as_real(scores[..., :node_count].sum(-1).conj_physical())[..., None],
        ],
        -1,
    )
    by_offset = (scale * by_offset).flatten(1, 2)
    dense = 2 * gram[..., node_count:, node_count:].real.sum(1) + prior_precision.diag()
    dense_score = 2 * scores[..., node_count:].real.sum(1)
    system = torch.cat(
        [
            torch.cat([dense, coupling[:, split:], dense_score[..., None]], -1),
            torch.cat([coupling[:, split:].mT, sensors.information, sensors.score[..., None]], -1),
        ],
        1,
    )
    system = system - by_offset[..., :-1].mT @ by_offset
    count = len(prior_precision)
    factor = torch.linalg.cholesky_ex(system[:, :count, :count]).L
    by_dense = torch.linalg.solve_triangular(factor, system[:, :count, count:], upper=False)
    reduced = system[:, count:, count:] - by_dense[..., :-1].mT @ by_dense
    return SensorLikelihood(reduced[..., :-1], reduced[..., -1])


def _select_components(whitened: Tensor, gram: Tensor) -> Tensor:
    """The (2FN + dense, K) coupling of the sensor components that are coupled most strongly."""
    node_count, diagonal = len(NODE_SINES), gram.diagonal(dim1=-2, dim2=-1).real
    node_scale = diagonal[:, :node_count].sum(-1).repeat_interleave(2 * node_count)
    scale = torch.cat([node_scale, diagonal[:, node_count:].sum(0)]).clamp(min=1e-30).rsqrt()
    scaled = scale[:, None] * whitened
    count = max(MIN_SENSOR_COMPONENTS, MAX_SENSOR_COMPONENTS // len(whitened))
    directions = torch.linalg.eigh(scaled.mT @ scaled).eigenvectors[..., -count:]
    return (whitened @ directions).movedim(0, 1).flatten(1)
