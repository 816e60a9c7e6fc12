"""A score test of local reaction: whether β changes with sin²θ, by a gradient g·β."""

from dataclasses import dataclass

import torch
from torch import Tensor

from zetafield.inference.complex_algebra import multiply_by_real
from zetafield.inference.wave.field import Basis, WaveField, expand_wave_variances
from zetafield.inference.wave.likelihood import BinFit
from zetafield.inference.wave.patches import Patches
from zetafield.inference.wave.tensor_batch import TensorBatch

MAX_TESTED_ENTRIES = 48 * 32**2  # bins × R²
MIN_TESTED_BINS = 12
BAND_COUNT = 4  # g is constant in each; they are equally wide in √f
# The prior of g in a band is an equal mixture of these variances; thick foam reaches |g| = 0.5.
PRIOR_VARIANCES = (0.0, 0.0, 0.003, 0.02, 0.1)
INFORMATION_FRACTION = 0.5  # the bins are not quite independent
MIN_LOG_BAYES_FACTOR = 3.0
MIN_GRADIENT = 0.004  # of β over sin²θ; a smaller one is within a solver's error
MIN_RELATIVE_GRADIENT = 0.03


@dataclass(frozen=True)
class AngleDependence(TensorBatch):
    """What a local fit shows of the gradient.

    Attributes
    ----------
    is_significant : (P,) bool Tensor
    mean_square : (P, BAND_COUNT) Tensor
        The posterior mean of |g|².
    sine_mean, sine_variance : (P,) Tensor
        The effective sin²θ of the field, as its mean and its variance over the bins.
    """

    is_significant: Tensor
    mean_square: Tensor
    sine_mean: Tensor
    sine_variance: Tensor


def compute_band_weights(frequencies: Tensor) -> Tensor:
    """Return the (..., F, BAND_COUNT) weight of each band at (..., F) ascending `frequencies`."""
    axis = frequencies.sqrt() - frequencies[..., :1].sqrt()
    position = BAND_COUNT * axis / axis[..., -1:].clamp(min=1e-9) - 0.5
    distance = position.clamp(0, BAND_COUNT - 1)[..., None] - torch.arange(BAND_COUNT).to(axis)
    return (1 - distance.abs()).clamp(min=0)


def measure_angle_dependence(
    basis: Basis, patches: Patches, fit: BinFit, field: WaveField
) -> AngleDependence:
    """Estimate g in each band from the residuals of a fit.

    Parameters
    ----------
    basis : Basis
    patches : Patches
    fit : BinFit
    field : WaveField

    Returns
    -------
    AngleDependence
    """
    count = max(MIN_TESTED_BINS, MAX_TESTED_ENTRIES // fit.dual_weights.shape[-1] ** 2)
    bins = _select_bins(patches.bin_count, count)
    patches, fit = patches.select_bins(bins.numpy()), fit[:, bins]
    score, information, sines = _compute_scores(basis, patches, fit, field[:, bins])
    weights = compute_band_weights(patches.wavenumbers)
    size = (fit.admittance.abs()[..., None] * weights).sum(1) / weights.sum(1).clamp(min=1e-9)
    score, information = (
        INFORMATION_FRACTION * (values[..., None] * weights).sum(1)
        for values in (score, information)
    )
    # The last axis runs over the prior's components.
    prior_variances, power = (
        information.new_tensor(PRIOR_VARIANCES),
        score.abs().square()[..., None],
    )
    variances = prior_variances / (1 + prior_variances * information[..., None])
    log_factors = power * variances - (prior_variances * information[..., None]).log1p()
    probabilities = log_factors.softmax(-1)
    gradient = score.abs() * (probabilities * variances).sum(-1)
    is_large = (gradient > MIN_RELATIVE_GRADIENT) & (gradient * size > MIN_GRADIENT)
    log_bayes_factor = log_factors.logsumexp(-1) - torch.zeros_like(prior_variances).logsumexp(0)
    return AngleDependence(
        (log_bayes_factor * is_large).sum(-1) > MIN_LOG_BAYES_FACTOR,
        (probabilities * (power * variances**2 + variances)).sum(-1),
        sines.mean(-1),
        sines.var(-1, correction=0),
    )


def _select_bins(bin_count: int, max_count: int) -> Tensor:
    """Indices that are denser at low frequency, where a covered foam depends most on the angle."""
    fraction = torch.linspace(0, 1, min(bin_count, max_count))
    spare_count = bin_count - len(fraction)
    return torch.arange(len(fraction)) + (spare_count * fraction**2).round().long()


def _compute_scores(
    basis: Basis, patches: Patches, fit: BinFit, field: WaveField
) -> tuple[Tensor, Tensor, Tensor]:
    """The (P, F) score and information of g, and each bin's effective sin²θ.

    As in the joint fit, the score keeps only what the waves cannot explain.
    """
    design, gradient_matrix = basis.build_gradient_matrices(patches.wavenumbers, patches.positions)
    soft, weighted_soft = (
        multiply_by_real(field.amplitudes, matrix.mT)
        for matrix in (design[:, :, 1], gradient_matrix)
    )
    sines = torch.linalg.vecdot(soft, weighted_soft).real / torch.linalg.vecdot(soft, soft).real

    noise, soft_weight = patches.compute_noise_variance(fit.variances), fit.part_weights[..., 1]
    jacobian = (fit.precision @ weighted_soft[..., None])[..., 0] * soft_weight[..., None]
    score = torch.linalg.vecdot(jacobian, noise * fit.dual_weights[..., patches.microphone_rows])
    weighted_gradients = gradient_matrix * expand_wave_variances(basis, fit.variances)[:, :, None]
    blocks = (weighted_gradients @ design.flatten(2, 3).mT).unflatten(-1, (2, -1))
    covariance = (blocks * fit.part_weights[:, :, None, :, None]).sum(-2)
    residual_weight = fit.precision.mH @ (noise[..., None] * fit.precision)
    score -= soft_weight.conj() * (residual_weight * covariance).sum((-2, -1))
    return score, (noise * jacobian.abs().square()).sum(-1), sines.nan_to_num().clamp(0, 1)
