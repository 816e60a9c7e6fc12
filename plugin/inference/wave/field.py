"""The posterior mean of the wave amplitudes, and the pressure field that they define."""

from dataclasses import dataclass

import torch
from torch import Tensor

from zetafield.inference.complex_algebra import split_complex
from zetafield.inference.wave.covariance import WaveCovariance
from zetafield.inference.wave.curved_basis import CurvedBasis
from zetafield.inference.wave.flat_basis import FlatBasis
from zetafield.inference.wave.likelihood import BinFit, estimate_initial_admittance, fit_bins
from zetafield.inference.wave.patches import Patches
from zetafield.inference.wave.tensor_batch import TensorBatch

Basis = FlatBasis | CurvedBasis

INITIAL_NOISE_VARIANCE = 1e-4  # of a bin's power
BROAD_PRIOR_FRACTION = 0.3  # of each group's initial variance
EVALUATION_BATCH_SIZE = 8192  # bins × points, with a few hundred waves each
GRADIENT_STEP = 1e-6  # m, of the forward difference


@dataclass(frozen=True)
class WaveField(TensorBatch):
    """A fitted field, Φ times the amplitudes.

    Attributes
    ----------
    wavenumbers : (P, F) Tensor
        In rad/m.
    part_weights : (P, F, 2) complex Tensor
        The weights of A and B in Φ.
    amplitudes : (P, F, J) complex Tensor
    """

    wavenumbers: Tensor
    part_weights: Tensor
    amplitudes: Tensor

    def evaluate_pressure(self, basis: Basis, points: Tensor) -> Tensor:
        """Evaluate the field.

        Parameters
        ----------
        basis : Basis
            The basis of the fit.
        points : (P, N, 3) Tensor
            Local coordinates in m.

        Returns
        -------
        (P, F, N) complex Tensor
            Pressure over each bin's RMS pressure at the microphones.
        """
        batch_size = max(1, EVALUATION_BATCH_SIZE // self.wavenumbers.shape[1])
        pressures = [
            basis.sum_waves(self.wavenumbers, point_batch, self.part_weights, self.amplitudes)
            for point_batch in points.split(batch_size, 1)
        ]
        return torch.cat(pressures, -1)


def fit_field(
    basis: Basis,
    patches: Patches,
    admittance: Tensor | None = None,
    variances: Tensor | None = None,
    *,
    broad_prior: bool = False,
) -> tuple[BinFit, WaveField]:
    """Fit each bin's β and variances, and compute the amplitudes diag(γ) Φᴴ C⁻¹p.

    Parameters
    ----------
    basis : Basis
    patches : Patches
    admittance : (P, F) complex Tensor, optional
        Initial β, for a warm start.
    variances : (P, F, G + 1) Tensor, optional
        Initial variances, for a warm start.
    broad_prior : bool
        Whether each group keeps at least `BROAD_PRIOR_FRACTION` of its default initial variance.

    Returns
    -------
    fit : BinFit
    field : WaveField
    """
    covariance = _build_covariance(basis, patches)
    default_variances = _build_initial_variances(basis, patches)
    if variances is None:
        variances = default_variances
    if admittance is None:
        admittance = _estimate_flat_admittance(basis, patches, covariance)
    min_variances = default_variances * (BROAD_PRIOR_FRACTION if broad_prior else 0)
    min_variances[..., -1] = 0  # the noise variance has no lower bound
    fit = fit_bins(covariance, patches, admittance, variances, min_variances)
    projections = covariance.project_rows(fit.part_weights, fit.dual_weights)
    amplitudes = projections * expand_wave_variances(basis, fit.variances)
    return fit, WaveField(patches.wavenumbers, fit.part_weights, amplitudes)


def compute_sensitivities(basis: Basis, patches: Patches, fit: BinFit) -> tuple[Tensor, Tensor]:
    """Compute the fitted pressure and its gradient, which set the effect of sensor errors.

    Parameters
    ----------
    basis : Basis
    patches : Patches
    fit : BinFit

    Returns
    -------
    sensitivities : (P, F, 4, M) complex Tensor
        p, ∂p/∂x, ∂p/∂y and ∂p/∂z at each microphone; the gradient is per m.
    null_expectation : (P, F, 4, M) complex Tensor
        The expectation of `sensitivities` times the conjugate dual weight of the same microphone,
        without sensor errors. It is not zero, because the fit depends on that microphone.
    """
    design = basis.build_design_matrix(patches.wavenumbers, patches.positions)
    # Both outputs of microphone m are the field of amplitudes diag(γ) Φᴴx, where x is the dual
    # weights or the conjugate of row m of the precision.
    rows = torch.cat([fit.dual_weights[:, :, None], fit.precision.conj()], 2)
    weighted_rows = (fit.part_weights.conj()[:, :, None, :, None] * rows[:, :, :, None]).flatten(3)
    amplitudes = split_complex(weighted_rows).flatten(2, 3) @ design.flatten(2, 3)
    amplitudes *= expand_wave_variances(basis, fit.variances)[:, :, None]
    fitted, null = amplitudes[:, :, :2], amplitudes[:, :, 2:].unflatten(2, (-1, 2))
    amplitudes = torch.cat([fitted[:, :, None].expand_as(null), null], 3)

    def evaluate_outputs(waves: Tensor) -> Tensor:
        parts = torch.view_as_complex((waves.movedim(3, 2) @ amplitudes.mT).unflatten(-1, (2, 2)))
        return (fit.part_weights[:, :, None, :, None] * parts).sum(3)

    pressure = evaluate_outputs(design[:, :, :, patches.microphone_rows])
    gradients = []
    for shift in GRADIENT_STEP * torch.eye(3).to(patches.positions):
        shifted_waves = basis.evaluate_waves(patches.wavenumbers, patches.positions + shift)
        gradients.append((evaluate_outputs(shifted_waves) - pressure) / GRADIENT_STEP)
    outputs = torch.stack([pressure, *gradients], 2)
    return outputs[..., 0], outputs[..., 1]


def expand_wave_variances(basis: Basis, variances: Tensor) -> Tensor:
    """Repeat each group's prior variance for each of its waves.

    Parameters
    ----------
    basis : Basis
    variances : (P, F, G + 1) Tensor
        See `BinFit.variances`.

    Returns
    -------
    (P, F, J) Tensor
    """
    groups = [variances[..., group, None] for group in range(len(basis.group_sizes))]
    sizes = zip(groups, basis.group_sizes, strict=True)
    return torch.cat([variance.expand(-1, -1, size) for variance, size in sizes], -1)


def _build_covariance(basis: Basis, patches: Patches) -> WaveCovariance:
    design = basis.build_design_matrix(patches.wavenumbers, patches.positions)
    if isinstance(basis, FlatBasis):
        return WaveCovariance.from_design(design, basis.group_sizes, patches.positions)
    zero_row_count = patches.microphone_count  # in the air, a curved basis has no part B
    return WaveCovariance.from_design(design, basis.group_sizes, zero_row_count=zero_row_count)


def _build_initial_variances(basis: Basis, patches: Patches) -> Tensor:
    variances = patches.radius.new_tensor([*basis.initial_variances, INITIAL_NOISE_VARIANCE])
    return variances.expand(*patches.wavenumbers.shape, -1)


def _estimate_flat_admittance(basis: Basis, patches: Patches, covariance: WaveCovariance) -> Tensor:
    """Return the (P, F) initial β. A curved surface is replaced by its tangent plane."""
    if isinstance(basis, CurvedBasis):
        normal_incidence = patches.positions.new_zeros(patches.patch_count, 2)
        basis = FlatBasis(basis.radius, normal_incidence, basis.azimuth_count)
        covariance = _build_covariance(basis, patches)
    return estimate_initial_admittance(
        covariance, patches, _build_initial_variances(basis, patches)
    )
