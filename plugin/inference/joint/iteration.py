"""The alternation between the array's likelihood and the material's posterior."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from zetafield.cabin_models.materials.families import Family
from zetafield.inference.joint.admittance_curve import NODE_SINES, AdmittanceCurve
from zetafield.inference.joint.array_data import ArrayData
from zetafield.inference.joint.direct_sound import (
    MIN_INVERSE_RANGE,
    build_direction_grid,
)
from zetafield.inference.joint.expansion import Expansion, expand_likelihood
from zetafield.inference.joint.setup_errors import (
    Setup,
    build_hypotheses,
    compute_drift_delay,
    correct_patches,
)
from zetafield.inference.joint.wave_model import (
    EVANESCENT_GROUPS,
    WAVE_GROUPS,
    Group,
    WaveModel,
    WaveSolution,
)
from zetafield.inference.joint.waves import evaluate_waves
from zetafield.inference.layered.likelihood import AdmittanceLikelihood, MarginalLikelihood
from zetafield.inference.layered.posterior import AdmittancePosterior, build_bin_root
from zetafield.inference.layered.search import (
    FamilyFit,
    SetupHypothesis,
    polish_fits,
    search_families,
)
from zetafield.inference.smoothing import compute_smoothing_kernel
from zetafield.inference.wave.likelihood import MAX_VARIANCE, MIN_VARIANCE, update_variances

MAX_FOLLOWED_FITS = 5
MIN_DEVIATION_VARIANCE = 1e-6
# At first the evanescent rings are capped, or they would absorb the angle dependence.
EVANESCENT_CAPS = (1e-4, 1e-5, 1e-7, 1e-9)
DRIFT_VARIANCE_FACTOR = 4.0  # τ may reach twice the RMS phase that a drift leaves
SMALL_ARRAY_KERNEL_POWER = 0.125  # widens the kernel that smooths the variances over frequency
SMALL_ARRAY_BEAM_FACTOR = 1e-4  # a small array cannot resolve the beam
DIRECTION_GRID_STEP = 0.1
DIRECT_POWER_RATIOS = (0.1, 0.3, 1.0, 3.0)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Stage:
    """The settings of one iteration. They anneal from tolerant to exact.

    Attributes
    ----------
    offset_tolerance, angle_tolerance : float
        How far each bin's β may be off at all angles alike, and at each node, relative to |β|.
    deviation_range : (float, float)
        The limits of τ. A drift between takes raises the upper one.
    evanescent_scale : float
        The factor on `EVANESCENT_CAPS`.
    variance_step_count : int
    search_direction : bool
        Whether a plane direct wave is sought again in all directions.
    allow_fallback : bool
        Early on it would absorb a gross set-up error before a family has found that error.
    """

    offset_tolerance: float = 0.0
    angle_tolerance: float = 0.0
    deviation_range: tuple[float, float] = (MIN_VARIANCE, MIN_DEVIATION_VARIANCE)
    evanescent_scale: float = 1e6
    variance_step_count: int = 2
    search_direction: bool = False
    allow_fallback: bool = True


@dataclass(frozen=True, eq=False, kw_only=True)
class JointEstimate:
    """Everything that the iteration updates.

    Attributes
    ----------
    curve : AdmittanceCurve
    fits : sequence of FamilyFit
        The optima that are followed, best first.
    bin_variance : (F,) ndarray
        See `AdmittancePosterior`.
    setup : (S,) ndarray
    drift : float
        The RMS estimate of the drift, in K.
    sensor_errors : (C, 7, M) Tensor
    source : (3,) Tensor
        See `locate_source`.
    variances : (C, F, 10) Tensor
    """

    curve: AdmittanceCurve
    fits: Sequence[FamilyFit] = ()
    bin_variance: np.ndarray
    setup: np.ndarray
    drift: float
    sensor_errors: Tensor
    source: Tensor
    variances: Tensor

    def resample(self, frequencies: np.ndarray) -> Self:
        """Interpolate the estimate to other `frequencies` in Hz."""
        logs = self.variances.log().numpy(force=True)
        logs = np.apply_along_axis(
            lambda row: np.interp(frequencies, self.curve.frequencies, row), 1, logs
        )
        return replace(
            self,
            curve=self.curve.resample(frequencies),
            bin_variance=np.zeros(len(frequencies)),
            variances=self.variances.new_tensor(logs).exp(),
        )


@dataclass(frozen=True, eq=False)
class Iterate:
    """The outcome of one iteration.

    Attributes
    ----------
    data : ArrayData
    start : JointEstimate
        With the variances and the source of `solution`.
    solution : WaveSolution
        The field that was fitted at `start`.
    posterior : AdmittancePosterior
    estimate : JointEstimate
        The next one.
    is_converged : bool
        False if the evidence was still changing when the iteration stopped.
    """

    data: ArrayData
    start: JointEstimate
    solution: WaveSolution
    posterior: AdmittancePosterior
    estimate: JointEstimate
    is_converged: bool = True

    @property
    def log_evidence(self) -> float:
        """The array's log marginal likelihood at `start`."""
        return float(self.solution.log_evidence.sum())


class ExpandedEstimate(NamedTuple):
    """The first half of an iteration, which does not depend on the families that are searched."""

    start: JointEstimate
    solution: WaveSolution
    hypotheses: list[SetupHypothesis]
    expansion: Expansion


def fit_waves(data: ArrayData, estimate: JointEstimate, stage: Stage) -> WaveSolution:
    """Fit the amplitudes and their variances at the current estimate.

    Parameters
    ----------
    data : ArrayData
    estimate : JointEstimate
    stage : Stage

    Returns
    -------
    WaveSolution
    """
    patches = correct_patches(data, estimate.setup, estimate.sensor_errors)
    model = WaveModel.build(data, patches.positions, estimate.curve, estimate.source)
    angular_frequency = data.wavenumbers * data.measurement.air.sound_speed
    drift_variance = (angular_frequency * compute_drift_delay(data, estimate.drift)) ** 2
    min_deviation, max_deviation = stage.deviation_range
    lower = torch.full_like(estimate.variances[0], MIN_VARIANCE)
    upper = torch.full_like(lower, MAX_VARIANCE)
    lower[:, Group.DEVIATION] = min_deviation
    upper[:, Group.DEVIATION] = max_deviation + DRIFT_VARIANCE_FACTOR * drift_variance
    upper[:, EVANESCENT_GROUPS] = stage.evanescent_scale * upper.new_tensor(EVANESCENT_CAPS)
    variances = estimate.variances.clamp(lower, upper)
    extra_covariance = model.compute_deviation_covariance(variances)
    solution = WaveSolution.solve(model, patches, variances, extra_covariance)
    for _ in range(stage.variance_step_count):
        variances = step_variances(solution, data.is_small).clamp(lower, upper)
        solution = WaveSolution.solve(model, patches, variances, extra_covariance)
    return solution


def step_variances(solution: WaveSolution, is_small: bool) -> Tensor:
    """Apply one fixed-point update to the variances.

    Parameters
    ----------
    solution : WaveSolution
    is_small : bool
        Whether the array is too small to tell each bin's mixture of waves. Only its level is then
        free, and the diffuse field is isotropic.

    Returns
    -------
    (C, F, 10) Tensor
    """
    variances, (power_ratio, dof) = solution.variances, solution.compute_variance_statistics()
    kernel = compute_smoothing_kernel(solution.patches.wavenumbers[:1])
    updated = update_variances(variances, power_ratio, dof, kernel)
    if is_small:
        waves, observed, dof = (
            values[..., WAVE_GROUPS].clone() for values in (variances, power_ratio * dof, dof)
        )
        diffuse = slice(Group.GRAZING - Group.DIRECT, Group.EVANESCENT - Group.DIRECT)
        waves[..., diffuse] = waves[..., diffuse].log().mean(-1, keepdim=True).exp()
        level = (
            waves[..., diffuse][..., :1]
            * observed.sum(-1, keepdim=True)
            / dof.sum(-1, keepdim=True)
        )
        for values in (observed, dof):
            values[..., diffuse] = values[..., diffuse].sum(-1, keepdim=True)
        kernel = kernel**SMALL_ARRAY_KERNEL_POWER
        updated[..., WAVE_GROUPS] = level * (kernel @ (observed * waves / level)) / (kernel @ dof)
        updated[..., Group.BEAM] *= SMALL_ARRAY_BEAM_FACTOR
    return updated


def redirect_plane_wave(data: ArrayData, estimate: JointEstimate, solution: WaveSolution) -> Tensor:
    """Find the direction in which a plane wave adds most to the likelihood of the other waves.

    Parameters
    ----------
    data : ArrayData
    estimate : JointEstimate
    solution : WaveSolution

    Returns
    -------
    (3,) Tensor
        The new source.
    """
    variances, patches, k = solution.variances.clone(), solution.patches, data.wavenumbers
    power = variances[..., Group.DIRECT : Group.EVANESCENT].sum(-1, keepdim=True)
    variances[..., Group.DIRECT] = MIN_VARIANCE
    others = WaveSolution.solve(solution.model, patches, variances, solution.extra_covariance)
    directions = torch.cat(
        [estimate.source[None, :2], build_direction_grid(DIRECTION_GRID_STEP, k)]
    )
    admittance = estimate.curve.evaluate(directions.square().sum(-1).expand(len(k), -1))
    waves = evaluate_waves(
        k, k[:, None, None] * directions, admittance, patches.positions, data.coordinates.curvatures
    ).value
    expected = power * torch.linalg.vecdot(waves, others.precision @ waves, dim=2).real
    observed = power * (others.dual_weights.conj()[:, :, None] @ waves)[:, :, 0].abs().square()
    ratios = k.new_tensor(DIRECT_POWER_RATIOS)[:, None, None, None]
    gains = ratios * observed / (1 + ratios * expected) - (ratios * expected).log1p()
    return torch.nn.functional.pad(directions[gains.sum((1, 2)).amax(0).argmax()], (0, 1))


def run_iteration(
    data: ArrayData, estimate: JointEstimate, stage: Stage, searched_families: Sequence[Family] = ()
) -> Iterate:
    """Expand the likelihood at an estimate, and maximize the expansion.

    Parameters
    ----------
    data : ArrayData
    estimate : JointEstimate
    stage : Stage
    searched_families : sequence of Family
        Those to search from new starts. The estimate's own fits are always followed.

    Returns
    -------
    Iterate
    """
    return maximize_expansion(
        data, expand_estimate(data, estimate, stage), stage, searched_families
    )


def expand_estimate(data: ArrayData, estimate: JointEstimate, stage: Stage) -> ExpandedEstimate:
    """Fit the field of `data` at an `estimate`, and expand the likelihood there for a `stage`."""
    solution = fit_waves(data, estimate, stage)
    if estimate.source[2] == 0 and stage.search_direction:
        source = redirect_plane_wave(data, estimate, solution)
        estimate = replace(estimate, source=source, variances=solution.variances)
        solution = fit_waves(data, estimate, stage)
    start = replace(estimate, variances=solution.variances)
    hypotheses = build_hypotheses(data, start.drift)
    max_std = np.max([hypothesis.std for hypothesis in hypotheses], axis=0)
    expansion = expand_likelihood(
        data, solution, start.curve, start.setup, start.sensor_errors, max_std
    )
    return ExpandedEstimate(start, solution, hypotheses, expansion)


def maximize_expansion(
    data: ArrayData, expanded: ExpandedEstimate, stage: Stage, searched_families: Sequence[Family]
) -> Iterate:
    """Complete an iteration from `expanded`; see `run_iteration` for the other arguments."""
    start, solution, hypotheses, expansion = expanded
    likelihood = _add_tolerances(expansion.likelihood, stage)
    fits = list(start.fits)
    if searched_families:
        fits += search_families(likelihood, searched_families, hypotheses)[:MAX_FOLLOWED_FITS]
    widened = likelihood.add_bin_errors(build_bin_root(likelihood, start.bin_variance))
    fits = polish_fits(MarginalLikelihood(widened), fits, hypotheses)[:MAX_FOLLOWED_FITS]
    posterior = AdmittancePosterior(
        likelihood, fits, hypotheses, start.bin_variance, allow_fallback=stage.allow_fallback
    )

    setup, source = posterior.nuisances[: len(Setup)], start.source.clone()
    source[: expansion.source_count] += source.new_tensor(
        posterior.nuisances[len(Setup) :][: expansion.source_count]
    )
    if start.source[2] > 0:
        source[2] = source[2].clamp(MIN_INVERSE_RANGE, 2 * float(start.source[2]))
    mean, variance = posterior.compute_setup_moments()
    updated = JointEstimate(
        curve=AdmittanceCurve.from_posterior(posterior),
        fits=fits,
        bin_variance=posterior.excess_variance,
        setup=setup,
        drift=float(np.hypot(mean[Setup.DRIFT], np.sqrt(variance[Setup.DRIFT]))),
        sensor_errors=expansion.estimate_sensor_errors(posterior.deviation, posterior.nuisances),
        source=source,
        variances=solution.variances,
    )
    iterate, best = Iterate(data, start, solution, posterior, updated), posterior.candidates[0]
    logger.debug(
        "%d bins: log evidence %.0f; best model %s, discrepancy %.3f, gross error %r",
        len(data.bins),
        iterate.log_evidence,
        best.fit.family.name if best.fit else "none",
        best.discrepancy,
        best.hypothesis.name,
    )
    return iterate


def _add_tolerances(likelihood: AdmittanceLikelihood, stage: Stage) -> AdmittanceLikelihood:
    if not stage.offset_tolerance:
        return likelihood
    size, is_evanescent = abs(likelihood.reference), NODE_SINES > 1
    # β at the evanescent nodes is extrapolated furthest, and grows with their decay rate.
    node_std = np.where(is_evanescent, 5 * size + 0.5 * np.sqrt(NODE_SINES), size)
    offset_std = np.broadcast_to(size[:, :1, None], (*size.shape, 1))
    root = [
        stage.offset_tolerance * offset_std,
        stage.angle_tolerance * node_std[..., None] * np.eye(len(NODE_SINES)),
    ]
    return likelihood.add_bin_errors(np.concatenate(root, -1))
