"""Pooling of the per-bin admittance estimates across frequency, by Bayesian model averaging."""

from dataclasses import dataclass

import torch
from torch import Tensor

from zetafield.inference.complex_algebra import (
    combine_rows,
    compute_real_gram,
    compute_squared_modulus,
    solve_lower_triangular,
)
from zetafield.inference.smoothing import compute_moving_average
from zetafield.inference.spectral_priors import (
    PriorFamily,
    add_noncausal_terms,
    build_laguerre_priors,
    build_matern_priors,
    build_rational_priors,
)

MIN_POOLED_BINS = 5
DISPERSIONS = (1.0, 2.0, 8.0)  # candidate factors on the per-bin variance, for the pilot estimate
DISPERSION_PENALTY = 2.0  # nats per unit of log(dispersion)
MAX_MODELS_PER_FAMILY = 6  # the remaining models have negligible weight
EVIDENCE_EXPONENT = 0.5  # tempers the model weights, because every prior is misspecified
# Thresholds on χ², the squared residual of a bin over its variance.
MAX_CHI_SQUARE = 50.0  # χ² is clamped to this value in moving averages
OVERDISPERSION_THRESHOLD = 1.3  # moving average above which the bins are downweighted
BIAS_THRESHOLD = 2.0  # moving average above which the excess counts as bias
OUTLIER_THRESHOLD = 5.0  # single value above which the bin is downweighted
COVERAGE_THRESHOLD = 8.0  # single value above which the confidence region is widened
CHI_SQUARE_95 = 3  # the 95 % quantile of χ² for a complex normal error


@dataclass(frozen=True)
class _Observations:
    """The unpooled estimates; see `pool_admittance`."""

    admittance: Tensor
    variance: Tensor
    shared_errors: Tensor


@dataclass(frozen=True)
class _Posteriors:
    """The posterior of β under each of C models."""

    log_evidence: Tensor  # (P, C)
    mean: Tensor  # (P, C, F)
    variance: Tensor  # (P, C, F)


def pool_admittance(
    wavenumbers: Tensor, admittance: Tensor, variance: Tensor, shared_errors: Tensor
) -> tuple[Tensor, Tensor]:
    """Estimate one admittance curve from the estimates of all bins.

    The model is ``admittance = β + shared_errors @ z + ε``, where z is real standard normal and ε
    is complex normal and independent between bins. The posteriors of β under the spectral priors
    are averaged by their tempered evidence. With fewer than `MIN_POOLED_BINS` bins, the estimates
    are returned unpooled.

    Parameters
    ----------
    wavenumbers : (P, F) Tensor
        In rad/m.
    admittance : (P, F) complex Tensor
        Unpooled estimates of β.
    variance : (P, F) Tensor
        Variance of ε.
    shared_errors : (P, F, E) complex Tensor
        Loadings of E errors that are common to all bins, such as a microphone's position error.

    Returns
    -------
    mean : (P, F) complex Tensor
    variance : (P, F) Tensor
        Posterior variance, increased where the residuals indicate bias.
    """
    total_variance = variance + shared_errors.abs().square().sum(-1)
    if admittance.shape[-1] < MIN_POOLED_BINS:
        return admittance, total_variance
    unpooled = _compute_unpooled_posterior(admittance, total_variance)
    matern_priors = build_matern_priors(wavenumbers)

    # A pilot estimate identifies overdispersed bins, which the final estimate downweights.
    observations = _Observations(admittance, variance, shared_errors)
    families = [matern_priors, build_rational_priors(wavenumbers, admittance, 1 / variance)]
    posteriors = [_compute_posteriors(family, observations, DISPERSIONS) for family in families]
    pilot_mean, _ = _average_posteriors([*posteriors, unpooled])
    chi_square = (admittance - pilot_mean).abs().square() / total_variance
    inflated_variance = variance * _compute_variance_inflation(chi_square)

    observations = _Observations(admittance, inflated_variance, shared_errors)
    laguerre_priors = build_laguerre_priors(wavenumbers)
    rational_priors = build_rational_priors(wavenumbers, admittance, 1 / inflated_variance)
    families = [
        matern_priors,
        add_noncausal_terms(laguerre_priors, wavenumbers),
        add_noncausal_terms(rational_priors, wavenumbers),
    ]
    posteriors = [_compute_posteriors(family, observations, (1.0,)) for family in families]
    mean, posterior_variance = _average_posteriors([*posteriors, unpooled])
    squared_residual = (admittance - mean).abs().square()
    return mean, _add_bias_variance(posterior_variance, squared_residual, total_variance)


def _compute_variance_inflation(chi_square: Tensor) -> Tensor:
    """Return the (P, F) factors, at least 1, that downweight overdispersed and outlying bins."""
    local_chi_square = compute_moving_average(chi_square.clamp(max=MAX_CHI_SQUARE))
    overdispersion = (local_chi_square / OVERDISPERSION_THRESHOLD).clamp(min=1)
    return torch.maximum(overdispersion, chi_square / OUTLIER_THRESHOLD)


def _add_bias_variance(
    posterior_variance: Tensor, squared_residual: Tensor, total_variance: Tensor
) -> Tensor:
    """Increase the posterior variance where `total_variance` does not explain the residuals."""
    chi_square = (squared_residual / total_variance).clamp(max=MAX_CHI_SQUARE)
    excess_chi_square = (compute_moving_average(chi_square) - BIAS_THRESHOLD).clamp(min=0)
    bias_variance = excess_chi_square / compute_moving_average(1 / total_variance)
    # An outlying bin may be correct, so the 95 % confidence region has to extend towards it.
    min_variance = (squared_residual - COVERAGE_THRESHOLD * total_variance) / CHI_SQUARE_95
    return (posterior_variance + bias_variance).maximum(min_variance)


def _estimate_prior_scale(admittance: Tensor, variance: Tensor) -> Tensor:
    """Return the (P, 1) typical |β|: an RMS value in which noisy bins have low weight."""
    power = admittance.abs().square()
    median_variance = variance.median(-1, keepdim=True).values
    median_power = power.median(-1, keepdim=True).values
    weights = 1 / (variance + median_variance + median_power)
    mean_power = (weights * power).sum(-1, keepdim=True) / weights.sum(-1, keepdim=True)
    return mean_power.sqrt() + 1e-9


def _compute_posteriors(
    family: PriorFamily, observations: _Observations, dispersions: tuple[float, ...]
) -> _Posteriors:
    """Return the posteriors of the family's models that have the highest evidence.

    A model is a feature set with a variant; a variant is a vector of prior stds with a dispersion.
    """
    prior_scale = _estimate_prior_scale(observations.admittance, observations.variance)
    features = family.features * prior_scale[..., None, None]
    variant_dispersions = prior_scale.new_tensor(dispersions)
    variant_dispersions = variant_dispersions.repeat_interleave(len(family.prior_stds))
    variant_stds = family.prior_stds.repeat(len(dispersions), 1)
    cholesky_factor, log_evidence = _factor_posterior_precision(
        features, variant_stds, variant_dispersions, family.penalty, observations
    )

    model_count = min(MAX_MODELS_PER_FAMILY, log_evidence[0].numel())
    log_evidence, model_indices = log_evidence.flatten(1).topk(model_count)
    patch_indices = torch.arange(len(features), device=features.device)[:, None]
    set_indices = model_indices // len(variant_stds)
    variant_indices = model_indices % len(variant_stds)
    cholesky_factor = cholesky_factor.flatten(1, 2)[patch_indices, model_indices]
    design = features[patch_indices, set_indices] * variant_stds[variant_indices, :, None]
    # The shared errors are fitted with the features, but are not part of β.
    design = torch.nn.functional.pad(design, (0, 0, 0, observations.shared_errors.shape[-1]))

    whitened_design = solve_lower_triangular(cholesky_factor[..., :-1, :-1], design)
    mean = combine_rows(cholesky_factor[..., -1:, :-1], whitened_design)[:, :, 0]
    variance = compute_squared_modulus(whitened_design).sum(2)
    return _Posteriors(log_evidence, mean.nan_to_num(), variance.nan_to_num())


def _factor_posterior_precision(
    features: Tensor,
    prior_stds: Tensor,
    dispersions: Tensor,
    penalty: Tensor | float,
    observations: _Observations,
) -> tuple[Tensor, Tensor]:
    """Return the Cholesky factor and the (P, K, V) log evidence of K feature sets in V variants.

    The factored matrix is I + Re(XᴴWX), where X has the columns [features × prior stds, shared
    errors, data] and W = 2/(dispersion × variance). Its leading block is the posterior precision
    of the coefficients, and its last squared pivot is 1 plus the minimum of the quadratic form.
    """
    _, set_count, _, bin_count = features.shape
    variance = observations.variance
    extra_columns = torch.cat([observations.shared_errors, observations.admittance[..., None]], -1)
    extra_rows = extra_columns.mT[:, None].expand(-1, set_count, -1, -1)
    gram = compute_real_gram(torch.cat([features, extra_rows], 2), 2 / variance[:, None, None])

    column_scales = torch.nn.functional.pad(prior_stds, (0, extra_columns.shape[-1]), value=1)
    column_scales = column_scales * dispersions.rsqrt()[:, None]
    precision = gram[:, :, None] * (column_scales[:, :, None] * column_scales[:, None])
    precision.diagonal(dim1=-2, dim2=-1).mul_(1 + 1e-14).add_(1)
    cholesky_factor, error_codes = torch.linalg.cholesky_ex(precision)

    pivots = cholesky_factor.diagonal(dim1=-2, dim2=-1)
    log_evidence = (
        -pivots[..., -1].square() / 2
        - pivots[..., :-1].log().sum(-1)
        - penalty
        - (bin_count + DISPERSION_PENALTY) * dispersions.log()
        - variance.log().sum(-1)[:, None, None]
    )
    is_invalid = (error_codes > 0) | log_evidence.isnan()
    return cholesky_factor, log_evidence.masked_fill(is_invalid, -torch.inf)


def _compute_unpooled_posterior(admittance: Tensor, variance: Tensor) -> _Posteriors:
    """Return the fallback model of independent bins, in which each keeps its estimate."""
    marginal_variance = variance + _estimate_prior_scale(admittance, variance).square()
    negative_log_density = admittance.abs().square() / marginal_variance + marginal_variance.log()
    log_evidence = -negative_log_density.sum(-1, keepdim=True)
    return _Posteriors(log_evidence, admittance[:, None], variance[:, None])


def _average_posteriors(posteriors: list[_Posteriors]) -> tuple[Tensor, Tensor]:
    """Return the (P, F) mean and variance of the mixture of all models."""
    log_evidence = torch.cat([posterior.log_evidence for posterior in posteriors], 1)
    means = torch.cat([posterior.mean for posterior in posteriors], 1)
    variances = torch.cat([posterior.variance for posterior in posteriors], 1)
    model_weights = (EVIDENCE_EXPONENT * log_evidence).softmax(1)[..., None]
    mean = (model_weights * means).sum(1)
    second_moments = variances + (means - mean[:, None]).abs().square()
    return mean, (model_weights * second_moments).sum(1)
