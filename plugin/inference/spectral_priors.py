"""Gaussian priors for the admittance as a function of frequency.

Each prior is a linear model, β(k) = Σ_t θ_t φ_t(k), with complex features φ_t and independent real
coefficients θ_t of zero mean.

A physical surface is causal, so β is a real function of s = jω, which couples resistance and
reactance. The causal priors use the all-pass variable w = (a − s)/(a + s), whose powers are well
conditioned. The other priors assume only smoothness, for tables and for effective impedances.
"""

from dataclasses import dataclass
from math import log, pi

import torch
from torch import Tensor

from zetafield.inference.complex_algebra import (
    combine_rows,
    compute_real_gram,
    compute_squared_modulus,
    solve_lower_triangular,
)

LAGUERRE_TERM_COUNT = 24
LAGUERRE_CORNER_FACTORS = (0.5, 1.5)  # a, over the geometric mean of the band
LAGUERRE_DECAY_RATIOS = (0.0, 0.05, 0.15, 0.3, 0.45, 0.6, 0.7, 0.8)  # of successive prior stds
COSINE_TERM_COUNT = 24
MATERN_CORNER_ORDERS = (0.01, 0.1, 0.3, 1.0, 3.0, 10.0)
MATERN_EXPONENTS = (1.0, 2.0)
NONCAUSAL_TERM_COUNT = 7
NONCAUSAL_STDS = (0.0, 0.005, 0.05)  # of the first term, relative to the typical |β|
MAX_POLES = 10
POLE_ITERATIONS = 5
RATIONAL_PRIOR_STD = 0.5  # relative to the typical |β|


@dataclass(frozen=True)
class PriorFamily:
    """K sets of T features, each combined with each of S vectors of prior standard deviations.

    Attributes
    ----------
    features : (P, K, T, F) complex Tensor
    prior_stds : (S, T) Tensor
        Of the coefficients, relative to the typical |β|.
    penalty : (K, 1) Tensor or float
        Subtracted from the log evidence if the features were fitted to the data, in nats.
    """

    features: Tensor
    prior_stds: Tensor
    penalty: Tensor | float = 0.0


def build_laguerre_priors(wavenumbers: Tensor) -> PriorFamily:
    """Build causal priors for decaying impulse responses.

    The features are wᵗ, or (1 − w) wᵗ for an impermeable surface, which has β = 0 at ω = 0. The
    prior std decays geometrically with t.

    Parameters
    ----------
    wavenumbers : (P, F) Tensor
        In rad/m.

    Returns
    -------
    PriorFamily
    """
    all_pass = torch.stack(
        [_compute_all_pass(wavenumbers, factor) for factor in LAGUERRE_CORNER_FACTORS], 1
    )
    powers = _compute_unit_powers(all_pass, LAGUERRE_TERM_COUNT)
    impermeable_powers = powers * (1 - all_pass)[:, :, None]
    decay_ratios = wavenumbers.new_tensor(LAGUERRE_DECAY_RATIOS)
    prior_stds = decay_ratios[:, None] ** torch.arange(LAGUERRE_TERM_COUNT).to(decay_ratios)
    return PriorFamily(torch.cat([powers, impermeable_powers], 1), prior_stds)


def add_noncausal_terms(family: PriorFamily, wavenumbers: Tensor) -> PriorFamily:
    """Add a small smooth term to causal priors, as empirical material laws are only nearly causal.

    Parameters
    ----------
    family : PriorFamily
    wavenumbers : (P, F) Tensor
        In rad/m.

    Returns
    -------
    PriorFamily
        Each prior of `family`, once for each value of `NONCAUSAL_STDS`.
    """
    cosines = _build_cosine_features(wavenumbers.log(), NONCAUSAL_TERM_COUNT)
    cosines = cosines[:, None].expand(-1, family.features.shape[1], -1, -1)
    decay = (torch.arange(NONCAUSAL_TERM_COUNT).to(wavenumbers) + 1).repeat(2) ** -1.5
    decay = decay.expand(len(family.prior_stds), -1)
    prior_stds = [torch.cat([family.prior_stds, std * decay], 1) for std in NONCAUSAL_STDS]
    features = torch.cat([family.features, cosines], 2)
    return PriorFamily(features, torch.cat(prior_stds), family.penalty)


def build_matern_priors(wavenumbers: Tensor) -> PriorFamily:
    """Build Matérn priors over linear and logarithmic frequency, with Re β and Im β independent.

    The cosine of order t has the prior std (1 + (t / corner_order)²)^−exponent.

    Parameters
    ----------
    wavenumbers : (P, F) Tensor
        In rad/m.

    Returns
    -------
    PriorFamily
    """
    orders = torch.arange(COSINE_TERM_COUNT).to(wavenumbers)
    prior_stds = [
        (1 + (orders / corner_order) ** 2) ** -exponent
        for corner_order in MATERN_CORNER_ORDERS
        for exponent in MATERN_EXPONENTS
    ]
    abscissas = torch.stack([wavenumbers, wavenumbers.log()], 1)
    features = _build_cosine_features(abscissas, COSINE_TERM_COUNT)
    return PriorFamily(features, torch.stack(prior_stds).repeat(1, 2))


def build_rational_priors(wavenumbers: Tensor, admittance: Tensor, weights: Tensor) -> PriorFamily:
    """Build causal priors that preserve sharp resonances.

    A rational function N(w)/D(w) is fitted for each pole count, for a permeable and for an
    impermeable surface. The features are its orthonormalized Jacobian with respect to the
    coefficients of N and D. The penalty is that of the Bayesian information criterion.

    Parameters
    ----------
    wavenumbers : (P, F) Tensor
        In rad/m.
    admittance : (P, F) complex Tensor
        Unpooled estimates of β.
    weights : (P, F) Tensor
        Inverse variances of `admittance`.

    Returns
    -------
    PriorFamily
    """
    bin_count = wavenumbers.shape[-1]
    max_poles = min(MAX_POLES, bin_count // 2)
    all_pass = _compute_all_pass(wavenumbers, 1.0)
    powers = _compute_unit_powers(all_pass, max_poles + 1)[:, None]
    impermeable_powers = powers * (1 - all_pass)[:, None, None]

    # All models have the same term count; terms above a model's order are zero.
    pole_counts = torch.arange(1, max_poles + 1).to(weights).repeat(2)[:, None, None]
    is_impermeable = (torch.arange(2 * max_poles).to(weights) >= max_poles)[:, None, None]
    orders = torch.arange(max_poles + 1).to(weights)[:, None]
    numerator_terms = torch.where(is_impermeable, impermeable_powers, powers)
    numerator_terms = numerator_terms * (orders <= pole_counts - is_impermeable.to(weights))
    denominator_terms = powers[:, :, 1:] * (orders[1:] <= pole_counts)

    numerator, denominator = _fit_rational(numerator_terms, denominator_terms, admittance, weights)
    inverse = denominator.reciprocal()
    jacobian = torch.cat([numerator_terms * inverse, numerator * inverse**2 * denominator_terms], 2)
    cholesky_factor = _factor_with_ridge(compute_real_gram(jacobian) / bin_count)
    features = solve_lower_triangular(cholesky_factor, jacobian)
    prior_stds = weights.new_full((1, 2 * max_poles + 1), RATIONAL_PRIOR_STD)
    penalty = pole_counts[:, 0] * log(bin_count) / 2
    return PriorFamily(features.nan_to_num(), prior_stds, penalty)


def _fit_rational(
    numerator_terms: Tensor, denominator_terms: Tensor, admittance: Tensor, weights: Tensor
) -> tuple[Tensor, Tensor]:
    """Return N and D, each (P, K, 1, F), by Sanathanan-Koerner iteration.

    Each iteration solves N − βD = 0 by least squares, weighted by the previous 1/|D|.
    """
    target = admittance[:, None, None]
    denominator = torch.ones_like(numerator_terms[:, :, :1])
    augmented_design = torch.cat(
        [numerator_terms, -target * denominator_terms, target.expand_as(denominator)], 2
    )
    for _ in range(POLE_ITERATIONS):
        bin_weights = weights[:, None, None] / compute_squared_modulus(denominator)
        gram = compute_real_gram(augmented_design, bin_weights)
        cholesky_factor = _factor_with_ridge(gram[..., :-1, :-1])
        coefficients = torch.cholesky_solve(gram[..., :-1, -1:], cholesky_factor).mT
        numerator_coefficients, denominator_coefficients = coefficients.split(
            numerator_terms.shape[2], -1
        )
        denominator = 1 + combine_rows(denominator_coefficients, denominator_terms)
    return combine_rows(numerator_coefficients, numerator_terms), denominator


def _factor_with_ridge(gram: Tensor) -> Tensor:
    """Return the lower Cholesky factor of a matrix that may be singular."""
    ridge = 1e-13 * gram.diagonal(dim1=-2, dim2=-1) + 1e-30
    return torch.linalg.cholesky_ex(gram + ridge.diag_embed()).L


def _compute_all_pass(wavenumbers: Tensor, corner_factor: float) -> Tensor:
    """Return w = (a − jk)/(a + jk), where a is `corner_factor` times the geometric mean of k."""
    corner = corner_factor * wavenumbers.log().mean(-1, keepdim=True).exp()
    return (corner - 1j * wavenumbers) / (corner + 1j * wavenumbers)


def _compute_unit_powers(base: Tensor, term_count: int) -> Tensor:
    """Return the powers 0 to ``term_count - 1`` of numbers on the unit circle, as rows."""
    angles = base.angle()[..., None, :] * torch.arange(term_count).to(base.real)[:, None]
    return torch.complex(angles.cos(), angles.sin())


def _build_cosine_features(abscissa: Tensor, term_count: int) -> Tensor:
    """Return `term_count` real cosines, then as many imaginary ones, as rows.

    The band maps to the central 70 % of their domain, so the gradient at its edges is free.
    """
    fraction = (abscissa - abscissa[..., :1]) / (abscissa[..., -1:] - abscissa[..., :1])
    orders = torch.arange(term_count).to(abscissa)[:, None]
    cosines = (pi * orders * (0.15 + 0.7 * fraction[..., None, :])).cos()
    return torch.cat([cosines + 0j, cosines * 1j], -2)
