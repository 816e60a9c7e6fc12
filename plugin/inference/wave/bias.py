"""Errors of the admittance that are correlated between bins, so that pooling cannot reduce them."""

import torch
from torch import Tensor

from zetafield.inference.complex_algebra import compute_squared_modulus
from zetafield.inference.smoothing import compute_smoothing_kernel
from zetafield.inference.wave.field import Basis, WaveField, expand_wave_variances
from zetafield.inference.wave.likelihood import BinFit

GAUSSIAN_BASIS_SIZE = 4
PLANE_WAVE_DOF = 3.0  # of the simplest fit: one plane wave and β
MAX_RANDOM_NOISE_RATIO = 2.0  # a smaller increase of the noise variance is not significant


def estimate_unresolved_variance(basis: Basis, fit: BinFit, field: WaveField) -> Tensor:
    """Estimate the variance of β due to unresolved waves that persist from bin to bin.

    It is the part of the posterior variance that is not attributable to noise, times the coherence
    of the wave amplitudes between neighbouring bins.

    Parameters
    ----------
    basis : Basis
    fit : BinFit
    field : WaveField

    Returns
    -------
    (P, F) Tensor
    """
    kernel = _compute_averaging_kernel(field.wavenumbers)
    whitened_amplitudes = field.amplitudes * expand_wave_variances(basis, fit.variances).rsqrt()
    products = compute_squared_modulus(whitened_amplitudes @ whitened_amplitudes.mH)
    powers = products.diagonal(dim1=-2, dim2=-1).sqrt().clamp(min=1e-24)
    coherence = (kernel * products / powers[:, None]).sum(-1) / powers
    # Only residual degrees of freedom can distinguish noise from unresolved waves.
    microphone_count = fit.influence.shape[-1]
    redundancy = ((fit.residual_dof + PLANE_WAVE_DOF) / microphone_count).clamp(max=1)
    correlated_fraction = coherence * (1 - fit.noise_fraction * redundancy).clamp(min=0)
    local_means = kernel @ torch.stack([correlated_fraction, 1 / fit.posterior_variance], -1)
    mean_fraction, mean_information = local_means.unbind(-1)
    return mean_fraction / mean_information


def estimate_excess_noise_variance(fit: BinFit, wavenumbers: Tensor) -> Tensor:
    """Estimate the variance of β due to noise that exceeds that of the lower bins.

    Discretization and geometry errors grow with frequency. The fit attributes them to noise,
    although they are systematic.

    Parameters
    ----------
    fit : BinFit
    wavenumbers : (P, F) Tensor
        In rad/m.

    Returns
    -------
    (P, F) Tensor
    """
    log_variances = torch.stack([fit.noise_variance, fit.posterior_variance], -1).log()
    geometric_means = (_compute_averaging_kernel(wavenumbers) @ log_variances).exp()
    noise_variance, posterior_variance = geometric_means.unbind(-1)
    baseline = noise_variance.cummin(-1).values
    excess_fraction = (1 - MAX_RANDOM_NOISE_RATIO * baseline / noise_variance).clamp(min=0)
    return excess_fraction * posterior_variance


def build_smooth_errors(variance: Tensor, wavenumbers: Tensor) -> Tensor:
    """Represent a variance as shared errors that vary slowly across the band.

    Parameters
    ----------
    variance : (P, F) Tensor
    wavenumbers : (P, F) Tensor
        In rad/m.

    Returns
    -------
    (P, F, 2 * GAUSSIAN_BASIS_SIZE) complex Tensor
        Real, then imaginary Gaussian basis functions, whose squared moduli sum to `variance`.
    """
    bandwidth = wavenumbers[:, -1:] - wavenumbers[:, :1] + 1e-12  # positive for a single bin too
    band_fraction = (wavenumbers - wavenumbers[:, :1]) / bandwidth
    centres = torch.arange(GAUSSIAN_BASIS_SIZE).to(band_fraction)
    distances = (GAUSSIAN_BASIS_SIZE - 1) * band_fraction[..., None] - centres
    gaussian_basis = torch.nn.functional.normalize((-distances.square()).exp(), dim=-1)
    loadings = gaussian_basis * (variance / 2).sqrt()[..., None]
    return torch.cat([loadings + 0j, loadings * 1j], -1)


def _compute_averaging_kernel(wavenumbers: Tensor) -> Tensor:
    """Return the (P, F, F) smoothing kernel with rows that sum to 1."""
    return torch.nn.functional.normalize(compute_smoothing_kernel(wavenumbers), p=1, dim=-1)
