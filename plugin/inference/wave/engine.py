"""The stages of the wave engine for one batch: fit, diagnose, calibrate and pool."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from zetafield.inference.pooling import pool_admittance
from zetafield.inference.reasons import Reason
from zetafield.inference.wave import bias, misfit
from zetafield.inference.wave.angle_dependence import AngleDependence, measure_angle_dependence
from zetafield.inference.wave.calibration import (
    CalibratedFit,
    Calibration,
    calibrate_array,
    screen_sensor_faults,
)
from zetafield.inference.wave.curved_basis import CurvedBasis
from zetafield.inference.wave.direct_wave import estimate_direct_direction
from zetafield.inference.wave.field import Basis, WaveField, fit_field
from zetafield.inference.wave.flat_basis import FlatBasis
from zetafield.inference.wave.likelihood import BinFit
from zetafield.inference.wave.patches import Patches
from zetafield.inference.wave.sensor_model import select_principal_errors
from zetafield.inference.wave.tensor_batch import TensorBatch

MAX_DIRECTION_BINS = 16  # for the estimate of the direct wave's direction

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BinEstimates(TensorBatch):
    """The part of each bin's fit that is retained for pooling and for the result.

    Attributes
    ----------
    admittance, posterior_variance, squared_newton_decrement, residual_dof, noise_variance
        (P, F) Tensors; see `BinFit`.
    unresolved_variance, excess_noise_variance : (P, F) Tensor
        See the module `bias`.
    calibration_errors : (P, F, E) complex Tensor
        See `Calibration.compute_admittance_errors`.
    """

    admittance: Tensor
    posterior_variance: Tensor
    squared_newton_decrement: Tensor
    residual_dof: Tensor
    noise_variance: Tensor
    unresolved_variance: Tensor
    excess_noise_variance: Tensor
    calibration_errors: Tensor


@dataclass(frozen=True)
class PatchFits:
    """The completed fits of a subset of a batch.

    Attributes
    ----------
    patch_indices : list of int
        The index of each of the P patches in the batch.
    basis : Basis
    field : WaveField
    bin_estimates : BinEstimates
    calibration : Calibration
    misfit_reason : Reason or None
        Why no bin of these patches is trusted; None if the model fits.
    pooled_admittance : (P, F) complex Tensor
    pooled_variance : (P, F) Tensor
    angle_dependence : AngleDependence
    has_near_source : (P,) bool Tensor
        Whether one wave with a curved front dominates.
    """

    patch_indices: list[int]
    basis: Basis
    field: WaveField
    bin_estimates: BinEstimates
    calibration: Calibration
    misfit_reason: Reason | None
    pooled_admittance: Tensor
    pooled_variance: Tensor
    angle_dependence: AngleDependence
    has_near_source: Tensor


def fit_patches(patches: Patches, azimuth_count: int, max_block_bins: int) -> Iterator[PatchFits]:
    """Fit a batch of patches.

    The bins are fitted in interleaved blocks, which bounds the memory while each block spans the
    band. The first block is used to diagnose and to calibrate each patch.

    Parameters
    ----------
    patches : Patches
    azimuth_count : int
        Angular resolution of the basis.
    max_block_bins : int
        Maximum number of bins in a block.

    Yields
    ------
    PatchFits
        First all patches that pass the screening tests together, then each flagged patch.
    """
    basis = _build_basis(patches, azimuth_count)
    block_slice = patches.make_bin_slice(max_block_bins)
    first_block = patches.select_bins(block_slice)
    fit, field = fit_field(basis, first_block)
    is_flagged = (
        screen_sensor_faults(basis, first_block, fit)
        | misfit.screen_inhomogeneity(basis, first_block, fit)
        | misfit.detect_source(basis, first_block, fit, fit.noise_variance)
        | misfit.detect_correlated_residual(first_block, fit)
    )

    def complete_fits(
        indices: Tensor, first_fit: CalibratedFit, misfit_reason: Reason | None
    ) -> PatchFits:
        selected_basis = basis[indices]
        estimates, full_field = _fit_all_blocks(
            selected_basis, patches[indices], first_fit, block_slice.step
        )
        admittance, variance = _pool_estimates(estimates, full_field.wavenumbers)
        corrected = first_fit.calibration.correct_patches(first_block[indices])
        return PatchFits(
            patch_indices=indices.tolist(),
            basis=selected_basis,
            field=full_field,
            bin_estimates=estimates,
            calibration=first_fit.calibration,
            misfit_reason=misfit_reason,
            pooled_admittance=admittance,
            pooled_variance=variance,
            angle_dependence=measure_angle_dependence(
                selected_basis, corrected, first_fit.fit, first_fit.field
            ),
            has_near_source=misfit.screen_near_source(selected_basis, first_fit.fit),
        )

    indices = (~is_flagged).nonzero()[:, 0]
    logger.debug("%d of %d patches pass the screening tests", len(indices), patches.patch_count)
    if len(indices):
        identity = Calibration.make_identity(first_block[indices])
        yield complete_fits(indices, CalibratedFit(identity, fit[indices], field[indices]), None)
    for indices in is_flagged.nonzero():  # each row holds one index
        first_fit, misfit_reason = _diagnose_patch(
            basis[indices], first_block[indices], fit[indices], field[indices]
        )
        yield complete_fits(indices, first_fit, misfit_reason)


def _build_basis(patches: Patches, azimuth_count: int) -> Basis:
    is_curved = patches.surface.shape[2] > 0
    if is_curved:
        return CurvedBasis.from_surface(patches.radius, patches.surface, azimuth_count)
    subsample = patches.select_bins(patches.make_bin_slice(MAX_DIRECTION_BINS))
    return FlatBasis(patches.radius, estimate_direct_direction(subsample), azimuth_count)


def _diagnose_patch(
    basis: Basis, patch: Patches, fit: BinFit, field: WaveField
) -> tuple[CalibratedFit, Reason | None]:
    """Calibrate a flagged patch. If a misfit remains, return its reason and the uncorrected fit."""
    calibrated = calibrate_array(basis, patch, fit, field)
    reason = _find_misfit_reason(basis, patch, fit, calibrated)
    if reason is None:
        return calibrated, None
    logger.debug("Calibration does not explain the misfit of a patch: %s", reason.name)
    return CalibratedFit(Calibration.make_identity(patch), fit, field), reason


def _find_misfit_reason(
    basis: Basis, patch: Patches, uncorrected_fit: BinFit, calibrated: CalibratedFit
) -> Reason | None:
    calibration, corrected_fit = calibrated.calibration, calibrated.fit
    corrected = calibration.correct_patches(patch)
    # Sensor errors resemble an inhomogeneous surface, but only they vanish after the correction.
    is_explained_by_sensors = (
        calibration.errors.any()
        and not calibration.is_implausible
        and not misfit.screen_inhomogeneity(basis, corrected, corrected_fit)
    )
    if not is_explained_by_sensors:
        if misfit.detect_inhomogeneity(basis, patch, uncorrected_fit):
            return Reason.INHOMOGENEOUS
        if calibration.has_corrections and misfit.detect_inhomogeneity(
            basis, corrected, corrected_fit
        ):
            return Reason.INHOMOGENEOUS
    if misfit.detect_source(basis, corrected, corrected_fit, uncorrected_fit.noise_variance):
        return Reason.SOURCE_IN_ARRAY
    if calibration.is_implausible or misfit.detect_correlated_residual(corrected, corrected_fit):
        return Reason.MODEL_MISMATCH
    return None


def _fit_all_blocks(
    basis: Basis, patches: Patches, first_fit: CalibratedFit, block_count: int
) -> tuple[BinEstimates, WaveField]:
    """Fit each further block from the values of the previous one, and merge all blocks."""
    calibration, fit, field = first_fit.calibration, first_fit.fit, first_fit.field
    corrected = calibration.correct_patches(patches)
    estimates, fields = [], []
    for block_index in range(block_count):
        block = corrected.select_bins(slice(block_index, None, block_count))
        if block_index > 0:
            previous = fit[:, : block.bin_count]
            fit, field = fit_field(basis, block, previous.admittance, previous.variances)
        fields.append(field)
        estimates.append(
            BinEstimates(
                admittance=fit.admittance,
                posterior_variance=fit.posterior_variance,
                squared_newton_decrement=fit.squared_newton_decrement,
                residual_dof=fit.residual_dof,
                noise_variance=fit.noise_variance,
                unresolved_variance=bias.estimate_unresolved_variance(basis, fit, field),
                excess_noise_variance=bias.estimate_excess_noise_variance(fit, block.wavenumbers),
                calibration_errors=calibration.compute_admittance_errors(basis, block, fit),
            )
        )
    return BinEstimates.interleave_bins(estimates), WaveField.interleave_bins(fields)


def _pool_estimates(estimates: BinEstimates, wavenumbers: Tensor) -> tuple[Tensor, Tensor]:
    """Return the (P, F) pooled β and its variance, including the errors common to all bins."""
    variance = estimates.posterior_variance
    shared_errors = [bias.build_smooth_errors(estimates.unresolved_variance, wavenumbers)]
    if estimates.calibration_errors.shape[-1] > 0:
        shared_errors.append(select_principal_errors(estimates.calibration_errors, variance))
    pooled_admittance, pooled_variance = pool_admittance(
        wavenumbers, estimates.admittance, variance, torch.cat(shared_errors, -1)
    )
    return pooled_admittance, pooled_variance + estimates.excess_noise_variance
