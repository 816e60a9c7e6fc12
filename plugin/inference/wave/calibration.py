"""Self-calibration of the array: drop outlying channels, and correct the sensor errors."""

import logging
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from zetafield.inference.wave import sensor_model
from zetafield.inference.wave.field import Basis, WaveField, compute_sensitivities, fit_field
from zetafield.inference.wave.likelihood import BinFit
from zetafield.inference.wave.patches import Patches
from zetafield.inference.wave.sensor_estimation import (
    compute_sensor_likelihood,
    find_outlying_channel,
)
from zetafield.inference.wave.tensor_batch import TensorBatch

DROPPED_NOISE_VARIANCE = 1e4  # of a bin's power
MAX_DROPPED_CHANNELS = 6
MAX_DROPPED_FRACTION = 0.25  # of the microphones
MIN_NOISE_VARIANCE = 1e-8  # of a bin's power; a smaller residual is not tested for sensor errors
MAX_SCREENED_BINS = 20
CORRECTION_ITERATIONS = 3
# Real sensor errors are fitted as noise, so correcting them has to remove most of the noise.
MAX_NOISE_RATIO = 0.25  # noise variance after over before the correction

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Calibration(TensorBatch):
    """Corrections to the array of each patch.

    Attributes
    ----------
    dropped : (P, M) bool Tensor
        The microphones that are excluded from the fit.
    errors : (P, 7, M) Tensor
        The sensor errors θ; see `sensor_model`.
    covariance_factor : (P, 7M, E) Tensor or None
        L, such that LLᵀ is the error covariance of `errors`; None if they were not estimated.
    """

    dropped: Tensor
    errors: Tensor
    covariance_factor: Tensor | None = None

    @classmethod
    def make_identity(cls, patches: Patches) -> Self:
        """Make the calibration that changes nothing.

        Parameters
        ----------
        patches : Patches

        Returns
        -------
        Calibration
        """
        shape = (patches.patch_count, len(sensor_model.ERROR_TYPES), patches.microphone_count)
        dropped = torch.zeros_like(patches.channels, dtype=torch.bool)
        return cls(dropped, patches.radius.new_zeros(shape))

    @property
    def has_corrections(self) -> bool:
        """Whether any channel is dropped or corrected."""
        return bool(self.dropped.any() or self.errors.any())

    @property
    def is_implausible(self) -> bool:
        """Whether the errors are so large that they more probably absorb a model mismatch."""
        return sensor_model.is_implausible(self.errors)

    def correct_patches(self, patches: Patches) -> Patches:
        """Remove the gain errors, move the microphones, and downweight the dropped ones.

        Parameters
        ----------
        patches : Patches
            Uncorrected patches.

        Returns
        -------
        Patches
        """
        inverse_gains = (-sensor_model.compute_log_gains(self.errors, patches)).exp()
        added_variance = DROPPED_NOISE_VARIANCE * self.dropped[:, None]
        return replace(
            patches,
            pressure=patches.pressure * inverse_gains,
            positions=patches.positions + sensor_model.compute_displacements(self.errors),
            specified_noise_variance=patches.specified_noise_variance + added_variance,
        )

    def compute_admittance_errors(self, basis: Basis, corrected: Patches, fit: BinFit) -> Tensor:
        """Compute the errors of β, common to all bins, due to the calibration's uncertainty.

        Parameters
        ----------
        basis : Basis
        corrected : Patches
            The result of `correct_patches`.
        fit : BinFit
            The fit of `corrected`.

        Returns
        -------
        (P, F, E) complex Tensor
            E is 0 if the sensor errors were not estimated.
        """
        if self.covariance_factor is None:
            return fit.influence[..., :0]
        sensitivities, _ = compute_sensitivities(basis, corrected, fit)
        jacobian = sensor_model.compute_error_jacobian(corrected, sensitivities)
        return sensor_model.propagate_to_admittance(
            corrected, jacobian, fit.influence, self.covariance_factor
        )


@dataclass(frozen=True)
class CalibratedFit:
    """A calibration, with the fit of the patches that it corrects.

    Attributes
    ----------
    calibration : Calibration
    fit : BinFit
    field : WaveField
    """

    calibration: Calibration
    fit: BinFit
    field: WaveField


def screen_sensor_faults(basis: Basis, patches: Patches, fit: BinFit) -> Tensor:
    """Test for an outlying channel or significant sensor errors, without a further fit.

    Parameters
    ----------
    basis : Basis
    patches : Patches
    fit : BinFit

    Returns
    -------
    (P,) bool Tensor
    """
    has_outlier = find_outlying_channel(patches, fit).any(-1)
    return has_outlier | _detect_sensor_errors(basis, patches, fit)


def calibrate_array(basis: Basis, patch: Patches, fit: BinFit, field: WaveField) -> CalibratedFit:
    """Drop the outlying channels of one patch, then estimate its sensor errors.

    Parameters
    ----------
    basis : Basis
    patch : Patches
        A single patch.
    fit : BinFit
    field : WaveField
        The fit and the field of the uncorrected patch.

    Returns
    -------
    CalibratedFit
    """
    baseline, corrected = drop_outlying_channels(basis, patch, fit, field)
    # Under a narrow prior, displacing the microphones could flatten a curved wavefront.
    broad_fit = _refit_with_broad_prior(basis, corrected, baseline.fit)
    if not _detect_sensor_errors(basis, corrected, broad_fit):
        return baseline

    initial_noise_variance = broad_fit.noise_variance
    calibration = baseline.calibration
    for _ in range(CORRECTION_ITERATIONS):
        likelihood = compute_sensor_likelihood(basis, corrected, broad_fit)
        errors, covariance_factor = likelihood.estimate_errors(calibration.errors)
        calibration = replace(calibration, errors=errors, covariance_factor=covariance_factor)
        corrected = calibration.correct_patches(patch)
        broad_fit = _refit_with_broad_prior(basis, corrected, broad_fit)

    noise_ratio = float((broad_fit.noise_variance / initial_noise_variance).log().mean().exp())
    if noise_ratio > MAX_NOISE_RATIO:
        # The estimate may absorb part of the field, so it is added to the uncertainty instead.
        logger.debug("Sensor errors not corrected: noise variance ratio %.2g", noise_ratio)
        widened_factor = torch.cat([covariance_factor, errors.flatten(1)[..., None]], -1)
        calibration = replace(baseline.calibration, covariance_factor=widened_factor)
        return replace(baseline, calibration=calibration)
    logger.debug("Sensor errors corrected: noise variance ratio %.2g", noise_ratio)
    fit, field = fit_field(basis, corrected, broad_fit.admittance, broad_fit.variances)
    return CalibratedFit(calibration, fit, field)


def drop_outlying_channels(
    basis: Basis, patch: Patches, fit: BinFit, field: WaveField
) -> tuple[CalibratedFit, Patches]:
    """Drop one channel at a time and refit. Return the last fit and the corrected patch."""
    calibration, corrected = Calibration.make_identity(patch), patch
    for _ in range(MAX_DROPPED_CHANNELS):
        dropped = calibration.dropped | find_outlying_channel(corrected, fit)
        if dropped.equal(calibration.dropped) or dropped.float().mean() > MAX_DROPPED_FRACTION:
            break
        logger.debug("Refitting without microphones %s", dropped[0].nonzero()[:, 0].tolist())
        calibration = replace(calibration, dropped=dropped)
        corrected = calibration.correct_patches(patch)
        fit, field = fit_field(basis, corrected)
    return CalibratedFit(calibration, fit, field), corrected


def _refit_with_broad_prior(basis: Basis, patches: Patches, previous_fit: BinFit) -> BinFit:
    admittance, variances = previous_fit.admittance, previous_fit.variances
    fit, _ = fit_field(basis, patches, admittance, variances, broad_prior=True)
    return fit


def _detect_sensor_errors(basis: Basis, patches: Patches, fit: BinFit) -> Tensor:
    """Return the (P,) outcome of the score test, on a subsample of the bins."""
    bin_slice = patches.make_bin_slice(MAX_SCREENED_BINS)
    likelihood = compute_sensor_likelihood(basis, patches.select_bins(bin_slice), fit[:, bin_slice])
    has_residual = fit.variances[..., -1].median(-1).values > MIN_NOISE_VARIANCE
    return has_residual & likelihood.detect_errors()
