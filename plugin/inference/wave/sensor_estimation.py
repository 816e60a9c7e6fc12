"""Detection of outlying channels, and detection and estimation of the sensor errors θ."""

from dataclasses import dataclass

import torch
from torch import Tensor

from zetafield.inference.wave.field import Basis, compute_sensitivities
from zetafield.inference.wave.likelihood import BinFit
from zetafield.inference.wave.patches import Patches
from zetafield.inference.wave.sensor_model import (
    ERROR_TYPES,
    MAX_ERROR_STDS,
    compute_error_jacobian,
    sum_by_channel,
)

DETECTION_SIGMAS = 6.0
MIN_OUTLIER_RATIO = 6.0  # squared leave-one-out residual over that of the median channel
MIN_OUTLIER_RESIDUAL = 0.02  # of the RMS pressure
PRIOR_GROUPS = (0, 1, 2, 3, 4, 4, 5)  # by error type; x and y share one, for rotation invariance
INITIAL_PRIOR_STD = 0.01  # in units of θ
MIN_PRIOR_STD = 1e-7  # in units of θ
PRIOR_ITERATIONS = 7
SYSTEMATIC_SCORE_STD = 25.0  # nats per bin and unit of θ, due to a misspecified wave prior


@dataclass(frozen=True)
class SensorLikelihood:
    """The log likelihood of a change δ of θ, to second order: scoreᵀδ − δᵀ information δ / 2.

    Attributes
    ----------
    information : (P, 7M, 7M) Tensor
    score : (P, 7M) Tensor
    """

    information: Tensor
    score: Tensor

    def detect_errors(self) -> Tensor:
        """Apply a score test of δ = 0 to each error type.

        With the type's block H of the information matrix, the squared norm of its score has the
        mean tr(H) and the variance 2‖H‖² under the null hypothesis.

        Returns
        -------
        (P,) bool Tensor
            Whether any type exceeds the mean by `DETECTION_SIGMAS` standard deviations.
        """
        shape_by_type = (len(ERROR_TYPES), -1)
        blocks = self.information.unflatten(2, shape_by_type).unflatten(1, shape_by_type)
        diagonal_blocks = blocks.diagonal(dim1=1, dim2=3).movedim(-1, 1)
        statistic = self.score.unflatten(1, shape_by_type).square().sum(-1)
        null_mean = diagonal_blocks.diagonal(dim1=-2, dim2=-1).sum(-1)
        null_std = (2 * diagonal_blocks.square().sum((-2, -1))).sqrt()
        return (statistic - null_mean > DETECTION_SIGMAS * null_std).any(-1)

    def estimate_errors(self, current_errors: Tensor) -> tuple[Tensor, Tensor]:
        """Compute the posterior of θ, with prior stds that maximize the evidence.

        Parameters
        ----------
        current_errors : (P, 7, M) Tensor
            The θ about which the likelihood is expanded.

        Returns
        -------
        errors : (P, 7, M) Tensor
            The posterior mean.
        covariance_factor : (P, 7M, 7M) Tensor
            L, such that LLᵀ is the posterior covariance.
        """
        return self.compute_posterior(current_errors, self.estimate_prior_std(current_errors))

    def estimate_prior_std(self, current_errors: Tensor) -> Tensor:
        """Return the (P, 7M) prior stds that maximize the evidence, given `current_errors`."""
        microphone_count = current_errors.shape[-1]
        groups = self.score.new_tensor(PRIOR_GROUPS).repeat_interleave(microphone_count)
        same_group = (groups[:, None] == groups).to(self.score)
        max_prior_std = self.score.new_tensor(MAX_ERROR_STDS).repeat_interleave(microphone_count)
        prior_std = torch.full_like(self.score, INITIAL_PRIOR_STD)
        for _ in range(PRIOR_ITERATIONS):
            errors, covariance_factor = self.compute_posterior(current_errors, prior_std)
            # MacKay's update of each group's prior std.
            effective_dof = 1 - covariance_factor.square().sum(-1) / prior_std.square()
            group_dof = (effective_dof @ same_group).clamp(min=1e-6)
            prior_std = ((errors.flatten(1).square() @ same_group) / group_dof).sqrt()
            prior_std = prior_std.clamp(min=MIN_PRIOR_STD).minimum(max_prior_std)
        return prior_std

    def compute_posterior(self, current_errors: Tensor, prior_std: Tensor) -> tuple[Tensor, Tensor]:
        """Compute the result of `estimate_errors` for a given (P, 7M) `prior_std`."""
        score_offset = (self.information @ current_errors.flatten(1)[..., None])[..., 0]
        score = self.score + score_offset  # at θ = 0, the prior mean
        identity = torch.eye(score.shape[-1]).to(score)
        # The posterior precision of θ / prior_std.
        precision = prior_std[..., None] * self.information * prior_std[:, None] + identity
        cholesky_factor = torch.linalg.cholesky_ex(precision).L
        inverse_factor = torch.linalg.solve_triangular(cholesky_factor, identity, upper=False)
        covariance_factor = prior_std[..., None] * inverse_factor.mT
        errors = covariance_factor @ (covariance_factor.mT @ score[..., None])
        return errors.view_as(current_errors), covariance_factor


def compute_sensor_likelihood(basis: Basis, patches: Patches, fit: BinFit) -> SensorLikelihood:
    """Sum the score and the information of θ over the bins.

    The score due to noise is independent between bins, but that due to the waves of one source,
    and to a misspecified prior, is common to all. With the information H and the score covariance
    V that includes these terms, the result has the Godambe information HV⁻¹H and the score HV⁻¹s.
    The common terms then do not determine weakly identifiable errors.

    Parameters
    ----------
    basis : Basis
    patches : Patches
    fit : BinFit

    Returns
    -------
    SensorLikelihood
    """
    sensitivities, null_expectation = compute_sensitivities(basis, patches, fit)
    jacobian = compute_error_jacobian(patches, sensitivities)
    precision = fit.precision[..., patches.microphone_rows]
    information = compute_information(patches, jacobian, precision)
    dual_weights = fit.dual_weights[:, :, None, patches.microphone_rows]
    score_terms = jacobian * dual_weights.conj() - compute_error_jacobian(patches, null_expectation)
    score = 2 * sum_by_channel(score_terms.real.sum(1).flatten(1)[:, None], patches)

    # The part of the dual weights' covariance that is due to the waves.
    noise_variance = patches.compute_noise_variance(fit.variances)
    wave_covariance = precision - (precision * noise_variance[:, :, None]) @ precision
    wave_information = compute_information(patches, jacobian, wave_covariance)
    score_covariance = information + patches.bin_count * wave_information
    systematic_variance = (SYSTEMATIC_SCORE_STD * patches.bin_count) ** 2
    score_covariance.diagonal(dim1=-2, dim2=-1).add_(systematic_variance)
    shrinkage = torch.linalg.solve(score_covariance, information)
    return SensorLikelihood(information @ shrinkage, (score @ shrinkage)[:, 0])


def find_outlying_channel(patches: Patches, fit: BinFit) -> Tensor:
    """Find the channel with the largest leave-one-out residual, if that is significant.

    A microphone's leave-one-out residual is (C⁻¹p)ᵢ / (C⁻¹)ᵢᵢ, with the variance 1 / (C⁻¹)ᵢᵢ.

    Parameters
    ----------
    patches : Patches
    fit : BinFit

    Returns
    -------
    (P, M) bool Tensor
        True for the microphones of that channel.
    """
    microphones = patches.microphone_rows
    precision_diagonal = fit.precision[..., microphones].diagonal(dim1=-2, dim2=-1).real
    squared_weights = fit.dual_weights[..., microphones].abs().square()
    mean_squared_residual = (squared_weights / precision_diagonal.square()).mean(1)
    chi_square = (squared_weights / precision_diagonal).mean(1)

    same_channel = (patches.channels[..., None] == patches.channels[:, None]).to(chi_square)
    channel_chi_square = (same_channel @ chi_square[..., None])[..., 0] / same_channel.sum(-1)
    median_chi_square = channel_chi_square.median(-1, keepdim=True).values
    max_chi_square = channel_chi_square.max(-1, keepdim=True).values
    critical_value = 1 + DETECTION_SIGMAS / patches.bin_count**0.5
    has_large_residual = (mean_squared_residual > MIN_OUTLIER_RESIDUAL**2).to(same_channel)
    channel_has_large_residual = (same_channel @ has_large_residual[..., None])[..., 0] > 0
    return (
        (channel_chi_square == max_chi_square)
        & (max_chi_square > MIN_OUTLIER_RATIO * median_chi_square)
        & (max_chi_square > critical_value)
        & channel_has_large_residual
    )


def compute_information(patches: Patches, jacobian: Tensor, weight_matrix: Tensor) -> Tensor:
    """Return the (P, 7M, 7M) sum over bins of 2 Re(DᴴWD), for the Jacobian D = ∂p/∂θ."""
    rows = []
    for index in range(patches.microphone_count):  # a loop limits the memory to F × 7M
        weighted_jacobian = (weight_matrix[:, :, index, None] * jacobian).flatten(2)
        rows.append((jacobian[..., index].mH @ weighted_jacobian).real)
    by_microphone = torch.stack(rows, 2).flatten(1, 2)
    return 2 * sum_by_channel(sum_by_channel(by_microphone, patches).mT, patches)
