"""Goodness-of-fit tests: an inhomogeneous surface, a source at the array, correlated residuals.

A source statistic is the residual power that a monopole at a test position would explain, over
its expectation under the fitted model.
"""

from math import pi

import torch
from torch import Tensor

from zetafield.inference.wave.covariance import WaveCovariance
from zetafield.inference.wave.field import Basis
from zetafield.inference.wave.flat_basis import FlatBasis
from zetafield.inference.wave.likelihood import BinFit, fit_bins
from zetafield.inference.wave.patches import Patches
from zetafield.inference.wave.sources import compute_monopole_terms, sample_disc

MAX_TESTED_BINS = 32
MAX_INVERSE_DISTANCE = 1e3  # 1/m, for a test position that coincides with a microphone
MIN_RESIDUAL_VARIANCE = 1e-4  # of a bin's power; a smaller one indicates no source or mismatch

# An inhomogeneous surface is modelled as cells with one monopole each.
CELL_COUNT = 20
CELL_EXTENT = 1.2  # patch radii
CELL_DEPTH = 0.2  # patch radii
LOW_NOISE_VARIANCE = 1e-6  # of a bin's power
CELL_THRESHOLD = 1.5  # on the cells' mean source statistic
LOW_NOISE_CELL_THRESHOLD = 2.2  # the same, up to `LOW_NOISE_VARIANCE`
SIGNIFICANT_LOG_BAYES_FACTOR = 2.0  # nats per bin
MAX_CELL_VARIANCE = 0.08  # spatial variance of β, over 1 + |β|²
MAX_SIGNIFICANT_CELL_VARIANCE = 0.01  # the same, if the Bayes factor is significant

SOURCE_HEIGHTS = (0.15, 0.65, 1.3)  # patch radii
SOURCE_THRESHOLD = 6.0  # on the maximum source statistic
# Limits on the prior variance of the last evanescent ring, relative to a bin's power.
MAX_EVANESCENT_VARIANCE = 3e-4  # a source at a distance of one array width gives a tenth of this
LOW_DOF_MAX_EVANESCENT_VARIANCE = 2e-5  # up to `LOW_RESIDUAL_DOF`, the ring can absorb any misfit
LOW_RESIDUAL_DOF = 5.0

MIN_CURVATURE_RATIO = 10.0  # the variance of all waves but the direct one, over that of the noise
MIN_CURVATURE_VARIANCE = 1e-3  # of a bin's power
MAX_DIFFUSE_FRACTION = 0.4  # of the direct sound's power
CORRELATION_SIGMAS = 5.0


def screen_inhomogeneity(basis: Basis, patches: Patches, fit: BinFit) -> Tensor:
    """Test whether the residual resembles radiation from the surface, without a further fit.

    Parameters
    ----------
    basis : Basis
    patches : Patches
    fit : BinFit

    Returns
    -------
    (P,) bool Tensor
    """
    is_noisy = fit.noise_variance.median(-1).values > LOW_NOISE_VARIANCE
    threshold = torch.where(is_noisy, CELL_THRESHOLD, LOW_NOISE_CELL_THRESHOLD)
    statistic = _compute_source_statistic(_compute_cell_positions(basis), patches, fit)
    return statistic.mean(-1) > threshold


def detect_inhomogeneity(basis: Basis, patch: Patches, fit: BinFit) -> bool:
    """Test whether a spatially varying β explains the data of one patch far better.

    The alternative model has a further group of waves, the monopoles of the surface cells. Its
    prior variance estimates the spatial variance of β.

    Parameters
    ----------
    basis : Basis
    patch : Patches
        A single patch.
    fit : BinFit

    Returns
    -------
    bool
    """
    if not screen_inhomogeneity(basis, patch, fit):
        return False
    bin_slice = patch.make_bin_slice(MAX_TESTED_BINS)
    alternative_fit = _fit_inhomogeneous(basis, patch.select_bins(bin_slice), fit[:, bin_slice])
    log_bayes_factor = (alternative_fit.log_evidence - fit.log_evidence[:, bin_slice]).mean()
    cell_variance = alternative_fit.variances[..., 0].median()
    return bool(judge_inhomogeneity(log_bayes_factor, cell_variance))


def judge_inhomogeneity(log_bayes_factor: Tensor, cell_variance: Tensor) -> Tensor:
    """Decide on inhomogeneity from the cells' `log_bayes_factor` per bin and `cell_variance`."""
    is_significant = log_bayes_factor > SIGNIFICANT_LOG_BAYES_FACTOR
    return cell_variance > torch.where(
        is_significant, MAX_SIGNIFICANT_CELL_VARIANCE, MAX_CELL_VARIANCE
    )


def screen_near_source(basis: Basis, fit: BinFit) -> Tensor:
    """Test whether one wave dominates a `fit`, but is not plane; (P,) for a `basis`."""
    direct, *others = fit.variances[..., :4].log().mean(1).exp().unbind(-1)
    remainder, noise = sum(others), fit.noise_variance.log().mean(1).exp()
    is_curved = (remainder > MIN_CURVATURE_RATIO * noise) & (remainder > MIN_CURVATURE_VARIANCE)
    is_dominant = sum(others[1:]) < MAX_DIFFUSE_FRACTION * (direct + others[0])
    return is_curved & is_dominant & isinstance(basis, FlatBasis)


def detect_source(
    basis: Basis, patches: Patches, fit: BinFit, uncalibrated_noise_variance: Tensor
) -> Tensor:
    """Test whether a source lies inside or next to the array.

    Parameters
    ----------
    basis : Basis
    patches : Patches
    fit : BinFit
    uncalibrated_noise_variance : (P, F) Tensor
        `BinFit.noise_variance` before calibration, which may absorb the source's near field.

    Returns
    -------
    (P,) bool Tensor
    """
    disc = sample_disc(CELL_COUNT, basis.radius)
    layers = [basis.compute_subsurface_points(disc, -height) for height in SOURCE_HEIGHTS]
    statistic = _compute_source_statistic(torch.cat(layers, 1), patches, fit)
    has_large_residual = uncalibrated_noise_variance.median(-1).values > MIN_RESIDUAL_VARIANCE
    has_source = (statistic.amax(-1) > SOURCE_THRESHOLD) & has_large_residual
    if isinstance(basis, FlatBasis):
        is_redundant = fit.residual_dof.mean(-1) > LOW_RESIDUAL_DOF
        limit = torch.where(is_redundant, MAX_EVANESCENT_VARIANCE, LOW_DOF_MAX_EVANESCENT_VARIANCE)
        evanescent_variance = fit.variances[..., -2].median(-1).values
        has_source |= evanescent_variance > limit
    return has_source


def detect_correlated_residual(patches: Patches, fit: BinFit) -> Tensor:
    """Test whether a large residual is correlated between adjacent bins, which noise is not.

    Parameters
    ----------
    patches : Patches
    fit : BinFit

    Returns
    -------
    (P,) bool Tensor
    """
    fit = fit[:, patches.make_bin_slice(MAX_TESTED_BINS)]
    dual_weights = fit.dual_weights[..., patches.microphone_rows]
    unit_residuals = torch.nn.functional.normalize(dual_weights, dim=-1)
    coherence = torch.linalg.vecdot(unit_residuals[:, 1:], unit_residuals[:, :-1]).abs().square()
    # For noise, each value is approximately exponentially distributed, with mean and std 1.
    statistic = coherence * fit.residual_dof[:, 1:]
    is_correlated = (statistic - 1).sum(-1) > CORRELATION_SIGMAS * statistic.shape[-1] ** 0.5
    return is_correlated & (fit.variances[..., -1].median(-1).values > MIN_RESIDUAL_VARIANCE)


def build_cell_waves(basis: Basis, patch: Patches) -> Tensor:
    """Return the (P, F, M, 2 × CELL_COUNT) sound of the cells of a `basis` at a `patch`'s array."""
    cell_positions = _compute_cell_positions(basis)
    phase, inverse_distance = compute_monopole_terms(
        patch.wavenumbers, cell_positions, patch.positions
    )
    # By Rayleigh's integral, a unit deviation of β on an area S adds a monopole of strength kS/2π.
    cell_area = pi * (CELL_EXTENT * basis.radius) ** 2 / CELL_COUNT
    amplitude = (patch.wavenumbers * cell_area[:, None] / (2 * pi))[
        ..., None, None
    ] * inverse_distance
    return torch.cat([amplitude * phase.cos(), amplitude * phase.sin()], -1)


def _fit_inhomogeneous(basis: Basis, patch: Patches, fit: BinFit) -> BinFit:
    """Refit with the cells' monopoles as the first group of waves."""
    cell_waves = build_cell_waves(basis, patch)
    group_size = cell_waves.shape[-1]
    design = basis.build_design_matrix(patch.wavenumbers, patch.positions)
    design = torch.nn.functional.pad(design, (group_size, 0))
    design[:, :, 0, patch.microphone_rows, :group_size] = cell_waves
    covariance = WaveCovariance.from_design(design, [group_size, *basis.group_sizes])
    variances = torch.nn.functional.pad(fit.variances, (1, 0), value=MAX_SIGNIFICANT_CELL_VARIANCE)
    return fit_bins(covariance, patch, fit.admittance, variances, torch.zeros_like(variances))


def _compute_cell_positions(basis: Basis) -> Tensor:
    """Return the (P, CELL_COUNT, 3) positions of the cells' monopoles, in m."""
    lateral_points = CELL_EXTENT * sample_disc(CELL_COUNT, basis.radius)
    return basis.compute_subsurface_points(lateral_points, CELL_DEPTH)


def _compute_source_statistic(source_positions: Tensor, patches: Patches, fit: BinFit) -> Tensor:
    """Return the (P, Q) mean over bins of |gᴴC⁻¹p|² / gᴴC⁻¹g, for each monopole's field g."""
    bin_slice = patches.make_bin_slice(MAX_TESTED_BINS)
    phase, inverse_distance = compute_monopole_terms(
        patches.wavenumbers[:, bin_slice], source_positions, patches.positions
    )
    amplitude = inverse_distance.clamp(max=MAX_INVERSE_DISTANCE)
    steering_vectors = torch.complex(amplitude * phase.cos(), -amplitude * phase.sin())
    dual_weights = fit.dual_weights[:, bin_slice, None, patches.microphone_rows]
    precision = fit.precision[:, bin_slice, :, patches.microphone_rows]
    observed_power = (dual_weights @ steering_vectors.conj())[:, :, 0].abs().square()
    expected_power = torch.linalg.vecdot(steering_vectors, precision @ steering_vectors, dim=2).real
    return (observed_power / expected_power).mean(1)
