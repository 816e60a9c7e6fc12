"""The local engine's goodness-of-fit tests, applied to a joint fit."""

from dataclasses import replace

import torch
from torch import Tensor

from zetafield.inference.joint.iteration import Iterate, step_variances
from zetafield.inference.joint.wave_model import Group, WaveSolution
from zetafield.inference.reasons import Reason
from zetafield.inference.wave import misfit, sensor_model
from zetafield.inference.wave.flat_basis import FlatBasis
from zetafield.inference.wave.likelihood import BinFit
from zetafield.inference.wave.sensor_estimation import MIN_OUTLIER_RESIDUAL, find_outlying_channel

CELL_VARIANCE_STEP_COUNT = 8


def convert_to_bin_fit(solution: WaveSolution) -> BinFit:
    """Describe a solution as a fit of one offset of β in each bin.

    Parameters
    ----------
    solution : WaveSolution

    Returns
    -------
    BinFit
        Its `admittance` is that offset.
    """
    offset, information, weighted_jacobian = solution.fit_offset()
    influence = weighted_jacobian / information[..., None]
    precision = solution.precision - influence[..., None] * weighted_jacobian.conj()[..., None, :]
    noise = solution.patches.compute_noise_variance(solution.variances)
    return BinFit(
        admittance=offset,
        variances=solution.variances,
        posterior_variance=1 / information,
        squared_newton_decrement=offset.abs().square() * information,
        residual_dof=(precision.diagonal(dim1=-2, dim2=-1).real * noise * (noise < 1)).sum(-1),
        noise_variance=noise.median(-1).values,
        noise_fraction=(influence.abs().square() * noise).sum(-1) * information,
        log_evidence=solution.log_evidence,
        dual_weights=solution.dual_weights - offset[..., None] * weighted_jacobian,
        precision=precision,
        influence=influence,
        part_weights=torch.stack([torch.ones_like(offset), 1j * offset], -1),
    )


def find_broken_channels(solution: WaveSolution) -> Tensor:
    """Return the (C, M) microphones that the others contradict in a `solution`."""
    return find_outlying_channel(solution.patches, convert_to_bin_fit(solution))


def find_consistent_channels(solution: WaveSolution) -> Tensor:
    """Return the (C, M) microphones whose whole channel a `solution` predicts."""
    fitted = (solution.model.values @ solution.amplitudes[..., None])[..., 0]
    is_far = (solution.patches.pressure - fitted).abs().square().mean(1) > MIN_OUTLIER_RESIDUAL**2
    channels = solution.patches.channels
    return ~((channels[..., None] == channels[:, None]) & is_far[:, None]).any(-1)


def find_misfit_reason(iterate: Iterate) -> Reason | None:
    """Test whether the model explains the data of an `iterate`, and give the reason if not."""
    solution = iterate.solution
    positions = solution.patches.positions
    centres = positions.mean(1, keepdim=True) * positions.new_tensor([1, 1, 0])
    patches, fit = (
        replace(solution.patches, positions=positions - centres),
        convert_to_bin_fit(solution),
    )
    basis = FlatBasis(patches.radius, centres[:, 0, :2], iterate.data.azimuth_count)
    if misfit.screen_inhomogeneity(basis, patches, fit).any():
        cell_waves = misfit.build_cell_waves(basis, patches)
        alternative = _fit_cells(solution, cell_waves @ cell_waves.mT + 0j, iterate.data.is_small)
        log_bayes_factor = (alternative.log_evidence - solution.log_evidence).mean(-1)
        cell_variance = alternative.variances[..., Group.DEVIATION].median(-1).values
        if misfit.judge_inhomogeneity(log_bayes_factor, cell_variance).any():
            return Reason.INHOMOGENEOUS
    if misfit.detect_source(basis, patches, fit, fit.noise_variance).any():
        return Reason.SOURCE_IN_ARRAY
    is_implausible = sensor_model.is_implausible(iterate.estimate.sensor_errors)
    if is_implausible or misfit.detect_correlated_residual(patches, fit).any():
        return Reason.MODEL_MISMATCH
    return None


def _fit_cells(solution: WaveSolution, cell_covariance: Tensor, is_small: bool) -> WaveSolution:
    """Refit with the sound of an inhomogeneous surface in place of the waves' deviations."""
    variances = solution.variances.clone()
    variances[..., Group.DEVIATION] = misfit.MAX_SIGNIFICANT_CELL_VARIANCE
    for _ in range(CELL_VARIANCE_STEP_COUNT):
        solution = WaveSolution.solve(solution.model, solution.patches, variances, cell_covariance)
        variances = step_variances(solution, is_small)
    return solution
