"""Each bin's admittance, by maximum marginal likelihood with the wave amplitudes integrated out.

The pressure p is complex normal with the covariance

    C = Σ_g γ_g Φ_g Φ_gᴴ + diag(noise variance),    Φ = (A + jβB) / √(1 + |β|²),

where g runs over the groups of waves. The iteration alternates a Gauss-Newton step for β with a
fixed-point update of the prior variances γ and the noise variance.

On a curved patch, B rows for the boundary condition precede the M microphone rows. They are
observed to be zero, and the likelihood is that of the pressure conditional on those zeros.
"""

import logging
from dataclasses import dataclass

import torch
from torch import Tensor

from zetafield.inference.complex_algebra import compute_squared_modulus
from zetafield.inference.smoothing import compute_smoothing_kernel
from zetafield.inference.wave.covariance import WaveCovariance
from zetafield.inference.wave.patches import Patches
from zetafield.inference.wave.tensor_batch import TensorBatch

# Degrees of freedom of the hyperprior that shrinks a bin's variances towards its neighbours'.
WAVE_SHRINKAGE_DOF = 4.0
NOISE_SHRINKAGE_DOF = 12.0
MIN_VARIANCE = 1e-13  # of a bin's power
MAX_VARIANCE = 1e4  # of a bin's power
DIAGONAL_JITTER = 1e-13  # relative
BOUNDARY_TOLERANCE = 1e-7  # relative residual power of the boundary condition on a curved patch
MAX_STEP_LENGTH = 0.5  # in the tangent coordinate of `_step_admittance`
MAX_ITERATIONS = 40
ADMITTANCE_TOLERANCE = 0.1  # squared step of β over its posterior variance
VARIANCE_TOLERANCE = 0.1  # squared steps of the log variances, weighted by their effective dof
MAX_RELAXATION = 4.0  # factor on a step of the log variances
MAX_EXTRAPOLATION = 1.0  # of a log variance, beyond its fixed-point update

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BinFit(TensorBatch):
    """The fit of each bin. Variances of pressure are relative to the bin's power.

    Attributes
    ----------
    admittance : (P, F) complex Tensor
        β.
    variances : (P, F, G + 1) Tensor
        The prior variance γ of each group, then the estimated noise variance.
    posterior_variance : (P, F) Tensor
        Of β, from the curvature of the log likelihood.
    squared_newton_decrement : (P, F) Tensor
        The squared last step of β over its posterior variance, before the step length limit.
    residual_dof : (P, F) Tensor
        M minus the effective number of fitted parameters.
    noise_variance : (P, F) Tensor
        Specified plus estimated noise variance, as the median over the microphones.
    noise_fraction : (P, F) Tensor
        The fraction of `posterior_variance` due to noise; the rest is due to unresolved waves.
    log_evidence : (P, F) Tensor
        The log marginal likelihood, up to a constant.
    dual_weights : (P, F, R) complex Tensor
        C⁻¹p.
    precision : (P, F, M, R) complex Tensor
        The microphone rows of C⁻¹, with β integrated out.
    influence : (P, F, M) complex Tensor
        A perturbation δp of the pressure changes β by ``influenceᴴ δp``.
    part_weights : (P, F, 2) complex Tensor
        The weights of A and B in Φ.
    """

    admittance: Tensor
    variances: Tensor
    posterior_variance: Tensor
    squared_newton_decrement: Tensor
    residual_dof: Tensor
    noise_variance: Tensor
    noise_fraction: Tensor
    log_evidence: Tensor
    dual_weights: Tensor
    precision: Tensor
    influence: Tensor
    part_weights: Tensor


@dataclass(frozen=True)
class _Step:
    """One Gauss-Newton step for β. For the attributes without a comment, see `BinFit`."""

    part_weights: Tensor
    precision: Tensor  # (P, F, R, R): C⁻¹ before the step
    log_evidence: Tensor
    weighted_jacobian: Tensor  # (P, F, R): C⁻¹ times the derivative of the fitted pressure by t
    information: Tensor  # (P, F), of t
    squared_newton_decrement: Tensor
    admittance: Tensor
    dual_weights: Tensor
    # For a variance γ whose term in C is γK, (C⁻¹p)ᴴ K C⁻¹p and tr(C⁻¹K), each (P, F, G + 1).
    observed_power: Tensor
    expected_power: Tensor


def estimate_initial_admittance(
    covariance: WaveCovariance, patches: Patches, variances: Tensor
) -> Tensor:
    """Estimate β from a fit in which A and B have independent amplitudes a and b.

    β is the least-squares solution of b = jβa, that is, surface velocity over surface pressure.

    Parameters
    ----------
    covariance : WaveCovariance
        Of a flat basis.
    patches : Patches
    variances : (P, F, G + 1) Tensor
        See `BinFit.variances`.

    Returns
    -------
    (P, F) complex Tensor
    """
    identity = torch.eye(2).to(patches.pressure).expand(*variances.shape[:2], 2, 2)
    both_parts = covariance.assemble_lower_triangle(variances[..., :-1], identity).real
    factor = _factor_covariance(both_parts, patches, variances)
    pressure = torch.view_as_real(patches.pressure)
    whitened = torch.linalg.solve_triangular(factor, pressure, upper=False)
    dual_parts = torch.linalg.solve_triangular(factor.mT, whitened, upper=True)
    dual_weights = torch.complex(*dual_parts.unbind(-1))
    rigid, release = (covariance.project_rows(part, dual_weights) for part in identity.unbind(2))
    amplitudes = rigid * (variances[..., :-1] @ covariance.membership)
    return -1j * torch.linalg.vecdot(amplitudes, release) / torch.linalg.vecdot(amplitudes, rigid)


def fit_bins(
    covariance: WaveCovariance,
    patches: Patches,
    admittance: Tensor,
    variances: Tensor,
    min_variances: Tensor,
) -> BinFit:
    """Iterate β and the variances until every patch converges, or for `MAX_ITERATIONS`.

    Parameters
    ----------
    covariance : WaveCovariance
    patches : Patches
    admittance : (P, F) complex Tensor
        Initial β.
    variances : (P, F, G + 1) Tensor
        Initial values; see `BinFit.variances`.
    min_variances : (P, F, G + 1) Tensor
        Lower bounds on the variances.

    Returns
    -------
    BinFit
    """
    variances = variances.maximum(min_variances)
    kernel = compute_smoothing_kernel(patches.wavenumbers)
    previous_steps = applied_steps = torch.zeros_like(variances)
    for iteration in range(1, MAX_ITERATIONS + 1):
        step = _step_admittance(covariance, patches, admittance, variances)
        effective_dof = variances * step.expected_power
        power_ratio = step.observed_power / step.expected_power
        new_variances = update_variances(variances, power_ratio, effective_dof, kernel)
        log_steps = (new_variances.maximum(min_variances) / variances).log()

        variance_change = (effective_dof * log_steps.square()).sum(-1).mean(-1)
        unconverged = step.squared_newton_decrement.amax(-1) > ADMITTANCE_TOLERANCE
        unconverged |= variance_change > VARIANCE_TOLERANCE
        if iteration == MAX_ITERATIONS or not unconverged.any():
            break
        applied_steps = _extrapolate_steps(log_steps, previous_steps, applied_steps)
        previous_steps = log_steps
        new_variances = (variances * applied_steps.exp()).clamp(MIN_VARIANCE, MAX_VARIANCE)
        new_variances = new_variances.maximum(min_variances)
        # A converged patch is frozen, so that its result does not depend on the rest of the batch.
        admittance = torch.where(unconverged[:, None], step.admittance, admittance)
        variances = torch.where(unconverged[:, None, None], new_variances, variances)
    logger.debug("Fitted %d patches in %d iterations", patches.patch_count, iteration)
    return _build_fit(step, patches, admittance, variances)


def _extrapolate_steps(log_steps: Tensor, previous_steps: Tensor, applied_steps: Tensor) -> Tensor:
    """Lengthen the (P, F, G + 1) steps of each group by the secant rule of Barzilai and Borwein.

    The fixed-point update moves a weakly determined variance by almost the same small step in every
    iteration. `applied_steps` are the lengthened `previous_steps`.
    """
    distance = (applied_steps * previous_steps).sum(1, keepdim=True)
    decrease = ((previous_steps - log_steps) * previous_steps).sum(1, keepdim=True)
    relaxation = (distance / decrease.clamp(min=1e-30)).clamp(1, MAX_RELAXATION)
    return log_steps + ((relaxation - 1) * log_steps).clamp(-MAX_EXTRAPOLATION, MAX_EXTRAPOLATION)


def _step_admittance(
    covariance: WaveCovariance, patches: Patches, admittance: Tensor, variances: Tensor
) -> _Step:
    """Take one Gauss-Newton step.

    The step t rotates the part weights, which maps β to (β + t)/(1 − t conj(β)). Unlike an additive
    step, this can pass through β = ∞, a pressure-release surface.
    """
    microphones, group_variances = patches.microphone_rows, variances[..., :-1]
    part_weights = _compute_part_weights(admittance)
    tangent = 1j * torch.stack([-part_weights[..., 1], part_weights[..., 0]], -1).conj()
    block_weights = part_weights[..., None] * part_weights.conj()[..., None, :]
    precision, log_determinant = invert_covariance(
        covariance.assemble_lower_triangle(group_variances, block_weights), patches, variances
    )
    dual_weights = (precision[..., microphones] @ patches.pressure[..., None])[..., 0]
    quadratic_form = torch.linalg.vecdot(patches.pressure, dual_weights[..., microphones]).real

    projections = covariance.project_rows(part_weights, dual_weights)
    amplitudes = projections * (group_variances @ covariance.membership)
    jacobian = covariance.sum_waves(tangent, amplitudes)  # of the fitted pressure, by t
    weighted_jacobian = (precision @ jacobian[..., None])[..., 0]
    # The prior on t has unit variance.
    information = torch.linalg.vecdot(jacobian, weighted_jacobian).real + 1
    block_traces = covariance.compute_block_traces(precision)
    part_traces = (block_traces * part_weights.conj()[:, :, None, None]).sum(-1)
    tangent_traces = (part_traces * tangent[:, :, None]).sum(-1)
    log_determinant_gradient = (group_variances * tangent_traces).sum(-1).conj()
    score = torch.linalg.vecdot(jacobian, dual_weights) - log_determinant_gradient
    step = score / information
    step = step * (MAX_STEP_LENGTH / step.abs()).clamp(max=1)

    def sum_powers(wave_values: Tensor, row_values: Tensor) -> Tensor:
        wave_powers = compute_squared_modulus(wave_values) @ covariance.membership.T
        noise_power = compute_squared_modulus(row_values[..., microphones]).sum(-1, keepdim=True)
        return torch.cat([wave_powers, noise_power], -1)

    # The variances are updated from the residual after the step, so an error in β is not noise.
    jacobian_projections = covariance.project_rows(part_weights, weighted_jacobian)
    dual_weights = dual_weights - step[..., None] * weighted_jacobian
    observed_power = sum_powers(projections - step[..., None] * jacobian_projections, dual_weights)
    wave_traces = (part_traces * part_weights[:, :, None]).real.sum(-1)
    noise_trace = precision.diagonal(dim1=-2, dim2=-1).real[..., microphones].sum(-1, keepdim=True)
    step_power = sum_powers(jacobian_projections, weighted_jacobian) / information[..., None]
    expected_power = torch.cat([wave_traces, noise_trace], -1) - step_power
    return _Step(
        part_weights=part_weights,
        precision=precision,
        log_evidence=-quadratic_form - log_determinant,
        weighted_jacobian=weighted_jacobian,
        information=information,
        squared_newton_decrement=compute_squared_modulus(score) / information,
        admittance=(admittance + step) / (1 - step * admittance.conj()),
        dual_weights=dual_weights,
        observed_power=observed_power.clamp(min=1e-30),
        expected_power=expected_power.clamp(min=1e-30),
    )


def _build_fit(step: _Step, patches: Patches, admittance: Tensor, variances: Tensor) -> BinFit:
    """Integrate β out of the last `step`, which started from `admittance` and `variances`."""
    microphones, information = patches.microphone_rows, step.information
    step_influence = step.weighted_jacobian[..., microphones] / information[..., None]
    precision = step.precision[..., microphones, :]
    precision = precision - step_influence[..., None] * step.weighted_jacobian.conj()[..., None, :]
    precision_diagonal = precision[..., microphones].diagonal(dim1=-2, dim2=-1).real
    admittance_derivative = 1 + compute_squared_modulus(admittance)  # dβ/dt
    noise_variance = patches.compute_noise_variance(variances)
    propagated_noise = (compute_squared_modulus(step_influence) * noise_variance).sum(-1)
    return BinFit(
        admittance=step.admittance,
        variances=variances,
        posterior_variance=admittance_derivative.square() / information,
        squared_newton_decrement=step.squared_newton_decrement,
        residual_dof=(precision_diagonal * noise_variance).sum(-1),
        noise_variance=noise_variance.median(-1).values,
        noise_fraction=propagated_noise * information,
        log_evidence=step.log_evidence,
        dual_weights=step.dual_weights,
        precision=precision,
        influence=step_influence * admittance_derivative[..., None],
        part_weights=step.part_weights,
    )


def update_variances(
    variances: Tensor, power_ratio: Tensor, effective_dof: Tensor, kernel: Tensor
) -> Tensor:
    """Apply MacKay's update, under an inverse-gamma prior whose scale neighbouring bins set."""
    shrinkage_dof = torch.full_like(variances[0, 0], WAVE_SHRINKAGE_DOF)
    shrinkage_dof[-1] = NOISE_SHRINKAGE_DOF
    data_weight = effective_dof / (effective_dof + shrinkage_dof)
    weighted_ratio = data_weight * power_ratio
    shrinkage_target = (kernel @ weighted_ratio) / (kernel @ (data_weight / variances))
    new_variances = weighted_ratio * variances + (1 - data_weight) * shrinkage_target
    return new_variances.clamp(MIN_VARIANCE, MAX_VARIANCE)


def _compute_part_weights(admittance: Tensor) -> Tensor:
    """Return (1, jβ)/√(1 + |β|²) on a new last axis."""
    weights = torch.stack([torch.ones_like(admittance), 1j * admittance], -1)
    return weights * (1 + compute_squared_modulus(admittance)).rsqrt()[..., None]


def invert_covariance(
    covariance: Tensor, patches: Patches, variances: Tensor
) -> tuple[Tensor, Tensor]:
    """Add the noise to `covariance` in place, and return its inverse and log determinant.

    Both are conditional on the boundary rows: the terms of their own block are subtracted. Only the
    lower triangle of `covariance` is read.
    """
    microphones = patches.microphone_rows
    cholesky_factor = _factor_covariance(covariance, patches, variances)
    pivots = cholesky_factor.diagonal(dim1=-2, dim2=-1).real[..., microphones]
    log_determinant, row_count = 2 * pivots.log().sum(-1), covariance.shape[-1]
    if row_count == patches.microphone_count:
        return torch.cholesky_inverse(cholesky_factor).contiguous(), log_determinant
    identity = torch.eye(row_count, dtype=covariance.dtype, device=covariance.device)
    inverse_factor = torch.linalg.solve_triangular(
        cholesky_factor, identity[microphones], upper=False, left=False
    )
    return inverse_factor.mH @ inverse_factor, log_determinant


def _factor_covariance(covariance: Tensor, patches: Patches, variances: Tensor) -> Tensor:
    """Add the noise to `covariance` in place, and return its lower Cholesky factor."""
    microphones = patches.microphone_rows
    diagonal = covariance.diagonal(dim1=-2, dim2=-1)
    diagonal *= 1 + DIAGONAL_JITTER
    diagonal[..., : microphones.start] *= 1 + BOUNDARY_TOLERANCE
    diagonal[..., microphones] += patches.compute_noise_variance(variances)
    return torch.linalg.cholesky_ex(covariance).L
