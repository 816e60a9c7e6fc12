"""The model of sensor errors, which are identifiable because they are common to all bins.

Each of the 7 error types has M real parameters θ. With k₀ = `REFERENCE_WAVENUMBER`:

    log(complex gain) = θ_gain + j θ_phase + j θ_roll-off k₀/k + j θ_delay k/k₀
    displacement = (θ_x, θ_y, θ_z) / k₀

The first four types are indexed by channel, and the other three by microphone. The roll-off term
is the phase error due to a microphone's lower cut-off frequency.
"""

import torch
from torch import Tensor

from zetafield.inference.wave.patches import Patches

ERROR_TYPES = ("gain", "phase", "roll-off", "delay", "x", "y", "z")
CHANNEL_TYPE_COUNT = 4
MAX_ERROR_STDS = (0.15, 0.1, 0.1, 0.1, 0.02, 0.02, 0.02)  # about 1.3 dB, 6° and 2 mm
REFERENCE_WAVENUMBER = 10.0  # rad/m; gives all error types a similar scale
MAX_PRINCIPAL_ERRORS = 12


def compute_log_gains(errors: Tensor, patches: Patches) -> Tensor:
    """Compute the logarithm of each microphone's complex gain.

    Parameters
    ----------
    errors : (P, 7, M) Tensor
        θ.
    patches : Patches

    Returns
    -------
    (P, F, M) complex Tensor
    """
    channel_indices = patches.channels[:, None].expand(-1, CHANNEL_TYPE_COUNT, -1)
    microphone_errors = errors[:, :CHANNEL_TYPE_COUNT].gather(-1, channel_indices)
    return _build_gain_basis(patches.wavenumbers) @ (microphone_errors + 0j)


def is_implausible(errors: Tensor) -> bool:
    """Return whether (P, 7, M) `errors` are so large that they more probably absorb a misfit."""
    rms_errors = errors.square().mean(-1).sqrt()
    return bool((rms_errors > rms_errors.new_tensor(MAX_ERROR_STDS)).any())


def compute_displacements(errors: Tensor) -> Tensor:
    """Compute each microphone's actual minus its specified position.

    Parameters
    ----------
    errors : (P, 7, M) Tensor
        θ.

    Returns
    -------
    (P, M, 3) Tensor
        Along the local axes, in m.
    """
    return errors[:, CHANNEL_TYPE_COUNT:].mT / REFERENCE_WAVENUMBER


def compute_error_jacobian(patches: Patches, sensitivities: Tensor) -> Tensor:
    """Compute the derivative of each microphone's pressure with respect to its own errors.

    Parameters
    ----------
    patches : Patches
    sensitivities : (P, F, 4, M) complex Tensor
        The pressure and its gradient; see `compute_sensitivities`.

    Returns
    -------
    (P, F, 7, M) complex Tensor
    """
    pressure, gradient = sensitivities[:, :, :1], sensitivities[:, :, 1:]
    gain_derivatives = _build_gain_basis(patches.wavenumbers)[..., None] * pressure
    return torch.cat([gain_derivatives, gradient / REFERENCE_WAVENUMBER], 2)


def sum_by_channel(values: Tensor, patches: Patches) -> Tensor:
    """Convert derivatives by microphone to derivatives by θ, by summing over each channel.

    Parameters
    ----------
    values : (P, N, 7M) Tensor
        The last axis runs over error types, then microphones.
    patches : Patches

    Returns
    -------
    (P, N, 7M) Tensor
        The channel types are indexed by channel, and are zero beyond the channel count.
    """
    values_by_type = values.unflatten(-1, (len(ERROR_TYPES), -1))
    membership = torch.nn.functional.one_hot(patches.channels, patches.microphone_count).to(values)
    channel_sums = values_by_type[:, :, :CHANNEL_TYPE_COUNT].flatten(1, 2) @ membership
    channel_sums = channel_sums.unflatten(1, (-1, CHANNEL_TYPE_COUNT))
    return torch.cat([channel_sums, values_by_type[:, :, CHANNEL_TYPE_COUNT:]], 2).flatten(2)


def propagate_to_admittance(
    patches: Patches, jacobian: Tensor, influence: Tensor, covariance_factor: Tensor
) -> Tensor:
    """Propagate the uncertainty of θ to β, to first order.

    Parameters
    ----------
    patches : Patches
    jacobian : (P, F, 7, M) complex Tensor
        See `compute_error_jacobian`.
    influence : (P, F, M) complex Tensor
        See `BinFit.influence`.
    covariance_factor : (P, 7M, E) Tensor
        L, such that LLᵀ is the covariance of θ.

    Returns
    -------
    (P, F, E) complex Tensor
        The change of β per unit of each of E independent standard normal errors.
    """
    gradient = sum_by_channel((influence.conj()[:, :, None] * jacobian).flatten(2), patches)
    return torch.complex(gradient.real @ covariance_factor, gradient.imag @ covariance_factor)


def select_principal_errors(shared_errors: Tensor, variance: Tensor) -> Tensor:
    """Reduce shared errors to the principal components that are largest relative to `variance`.

    Parameters
    ----------
    shared_errors : (P, F, E) complex Tensor
    variance : (P, F) Tensor
        The posterior variance of β in each bin.

    Returns
    -------
    (P, F, at most MAX_PRINCIPAL_ERRORS) complex Tensor
    """
    standardized = shared_errors * variance.rsqrt()[..., None]
    stacked = torch.cat([standardized.real, standardized.imag], 1)
    principal_axes = torch.linalg.svd(stacked, full_matrices=False).Vh[:, :MAX_PRINCIPAL_ERRORS]
    return shared_errors @ (principal_axes.mT + 0j)


def _build_gain_basis(wavenumbers: Tensor) -> Tensor:
    """Return the (P, F, 4) derivatives of the log gain with respect to the channel types."""
    ratio = wavenumbers / REFERENCE_WAVENUMBER
    ones = torch.ones_like(ratio)
    return torch.stack([ones + 0j, 1j * ones, 1j / ratio, 1j * ratio], -1)
