"""Aggregation of a surface's patches into one spectrum."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from zetafield.cabin_models.air import Air
from zetafield.cabin_models.angular_response import AngularResponse
from zetafield.cabin_models.spectrum import ImpedanceSpectrum
from zetafield.inference.reasons import Reason, is_too_uncertain

# The lower bound of the mean's std, relative to the best patch's. Patches share a mesh and an
# array, so part of their error is systematic and does not average out.
MIN_STD_FRACTION = 0.8


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class SurfaceSpectrum(ImpedanceSpectrum):
    """The spectrum of a surface, with the agreement of its patches.

    Attributes
    ----------
    spread : (F,) ndarray
        Weighted RMS deviation of the patches' 1/ζ from their mean.
    patch_count : (F,) int ndarray
        Number of trusted patches.
    """

    spread: np.ndarray
    patch_count: np.ndarray


class _RandomEffectsMean(NamedTuple):
    mean: np.ndarray
    std: np.ndarray
    spread: np.ndarray
    has_disagreement: np.ndarray


def aggregate_patches(patches: Sequence[ImpedanceSpectrum]) -> SurfaceSpectrum:
    """Average the admittance β = 1/ζ of the trusted patches, in their fields and at each angle.

    This is DerSimonian and Laird's random-effects mean, Σ wᵢ βᵢ / Σ wᵢ with wᵢ = 1 / (σᵢ² + τ²),
    where σᵢ is a patch's `admittance_std` and τ² the variance between patches. A bin that no patch
    trusts gets the mean of all patches and their most common reason. Different fields give one
    material different effective values, so patches disagree only if they do so at one angle too.

    Parameters
    ----------
    patches : sequence of ImpedanceSpectrum
        At least one, all with the same F frequencies.

    Returns
    -------
    SurfaceSpectrum
    """
    patches = [_convert_air(patch, patches[0].air) for patch in patches]
    trusted = np.array([patch.trusted for patch in patches])
    included = trusted | ~trusted.any(axis=0)
    effective = _compute_mean(
        1 / np.array([patch.zeta for patch in patches]),
        np.array([patch.admittance_std for patch in patches]),
        included,
    )
    patches_disagree, response = effective.has_disagreement, None
    responses = [patch.angular_response for patch in patches if patch.angular_response]
    if len(responses) == len(patches):
        stds = np.array([item.std for item in responses])
        admittances = np.array([item.admittance for item in responses])
        angular = _compute_mean(admittances, stds, np.broadcast_to(included[:, None], stds.shape))
        response = AngularResponse(angular.mean, angular.std)
        best_angles = np.sum(stds, axis=0, where=included[:, None]).argmin(axis=0)
        patches_disagree &= angular.has_disagreement[best_angles, np.arange(len(best_angles))]

    disagreement_reasons = np.where(patches_disagree, Reason.PATCHES_DISAGREE, "")
    most_common_reasons = [
        Counter(bin_reasons).most_common(1)[0][0]
        for bin_reasons in zip(*(patch.reasons for patch in patches), strict=True)
    ]
    reasons = np.where(trusted.any(axis=0), disagreement_reasons, most_common_reasons)
    return SurfaceSpectrum(
        frequencies=patches[0].frequencies,
        zeta=1 / effective.mean,
        admittance_std=effective.std,
        reasons=reasons.astype(object),
        air=patches[0].air,
        angular_response=response,
        spread=effective.spread,
        patch_count=trusted.sum(axis=0),
    )


def _convert_air(patch: ImpedanceSpectrum, air: Air) -> ImpedanceSpectrum:
    """Normalize with another air. A patch has its own if its temperature was far off."""
    if patch.air == air:
        return patch
    ratio, response = air.impedance / patch.air.impedance, patch.angular_response
    return replace(
        patch,
        zeta=patch.zeta / ratio,
        admittance_std=ratio * patch.admittance_std,
        air=air,
        angular_response=response
        and AngularResponse(ratio * response.admittance, ratio * response.std),
    )


def _compute_mean(
    admittance: np.ndarray, std: np.ndarray, included: np.ndarray
) -> _RandomEffectsMean:
    variance = std**2
    between_variance = _estimate_between_variance(admittance, variance, included)
    weights = included / (variance + between_variance)
    mean = np.average(admittance, 0, weights)
    min_variance = np.min(variance, axis=0, where=included, initial=np.inf)
    return _RandomEffectsMean(
        mean=mean,
        std=np.sqrt(np.maximum(1 / weights.sum(axis=0), MIN_STD_FRACTION**2 * min_variance)),
        spread=np.sqrt(np.average(abs(admittance - mean) ** 2, 0, weights)),
        has_disagreement=is_too_uncertain(mean, np.sqrt(between_variance) / 2),
    )


def _estimate_between_variance(
    admittance: np.ndarray, variance: np.ndarray, included: np.ndarray
) -> np.ndarray:
    """Return τ² = max(0, (Q − (n − 1)) / (Σw − Σw²/Σw)) for each bin, with w = 1/σ²."""
    patch_count = included.sum(axis=0)
    weights = included / variance
    total_weight = weights.sum(axis=0)
    residuals = admittance - np.average(admittance, 0, weights)
    cochran_q = np.sum(weights * abs(residuals) ** 2, axis=0)
    denominator = total_weight - np.sum(weights**2, axis=0) / total_weight
    return np.divide(
        cochran_q - (patch_count - 1),
        denominator,
        out=np.zeros_like(denominator),
        where=(patch_count > 1) & (denominator > 0),
    ).clip(min=0)
