"""Batched training of the SIREN engine, and the conversion of its networks to results."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from zetafield.cabin_models.validation import InputError, validate_array
from zetafield.inference.complexity import build_probe_points, compute_complexity, get_peak_pressure
from zetafield.inference.device_memory import run_within_memory
from zetafield.inference.frame import PatchFrame
from zetafield.inference.reasons import Reason, is_too_uncertain
from zetafield.inference.result import PatchResult
from zetafield.inference.siren.network import compute_pressure_jets
from zetafield.inference.siren.problem import BOUNDARY_POINT_COUNT, LENGTH_UNIT, Problem
from zetafield.inference.siren.settings import Siren
from zetafield.inference.siren.training import Trainer
from zetafield.inference.wave import batching as wave_batching
from zetafield.neural import jets
from zetafield.neural.training import ProgressCallback
from zetafield.virtual_array.measurement import Measurement

# Memory budgets in activations, bins × points × width × layers, at about 100 bytes each.
CPU_BATCH_ACTIVATIONS = 2**22
GPU_BATCH_ACTIVATIONS = 2**26
MAX_PATCH_ACTIVATIONS = 2**26
MAX_DATA_LOSS = 0.05  # of the peak microphone's power
EVALUATION_BATCH_SIZE = 1024  # points

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class NetworkField:
    """The trained field of one patch as a function of global coordinates, evaluated on the CPU.

    Attributes
    ----------
    frame : PatchFrame
    weights : list of Tensor
        Of the patch's F networks.
    peak_pressure : (F,) complex ndarray
        The scale of the networks' output, in Pa.
    """

    frame: PatchFrame
    weights: list[Tensor]
    peak_pressure: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Evaluate the pressure.

        Parameters
        ----------
        points : (N, 3) array_like
            Global coordinates in m, near the array.

        Returns
        -------
        (N, F) complex ndarray
            In Pa.
        """
        local_points = self.frame.to_local(validate_array("points", points, (None, 3)))
        inputs = torch.tensor(local_points / LENGTH_UNIT, dtype=torch.float32)
        pressure_jets = [
            compute_pressure_jets(self.weights, batch.expand(len(self.peak_pressure), -1, -1))
            for batch in inputs.split(EVALUATION_BATCH_SIZE)
        ]
        pressure = torch.cat(pressure_jets, 2)[:, jets.VALUE].numpy() @ [1, 1j]
        return pressure.T * self.peak_pressure

    def __repr__(self) -> str:
        return f"<NetworkField: {len(self.peak_pressure)} bins, width {self.weights[0].shape[-1]}>"


@dataclass(frozen=True, eq=False)
class _TrainedPatch:
    field: NetworkField
    zeta_parts: np.ndarray  # (F, 2): Re ζ and Im ζ, averaged over the boundary points
    data_loss: np.ndarray  # (F,)


def infer_in_batches(
    measurements: Sequence[Measurement],
    device: torch.device,
    settings: Siren,
    progress: ProgressCallback,
) -> Iterator[tuple[int, PatchResult]]:
    """Run the SIREN engine on each measurement.

    The networks give no uncertainty. The standard error combines their distance from the wave
    engine's result with the standard error of that result.

    Parameters
    ----------
    measurements : sequence of Measurement
    device : torch.device
    settings : Siren
    progress : callable
        Receives each increment of completed work, in patches.

    Yields
    ------
    index : int
        Position in `measurements`, in order of completion.
    result : PatchResult
    """
    reference_results = {
        index: local.result for index, local in wave_batching.infer_in_batches(measurements, device)
    }
    groups = defaultdict(list)
    for index, measurement in enumerate(measurements):
        epoch_count = settings.select_epoch_count(reference_results[index].input_index)
        groups[*measurement.pressure.shape, epoch_count].append(index)

    for (microphone_count, bin_count, epoch_count), group_indices in groups.items():
        batch_size = _compute_batch_size(microphone_count, bin_count, settings, device)
        for start in range(0, len(group_indices), batch_size):
            batch_indices = group_indices[start : start + batch_size]
            batch = [measurements[index] for index in batch_indices]
            logger.info("Training %d networks for %d epochs", len(batch) * bin_count, epoch_count)
            train_batch = partial(_train_batch, settings, epoch_count, progress)
            trained_patches = run_within_memory(train_batch, batch, device)
            for index, trained in zip(batch_indices, trained_patches, strict=True):
                yield index, _build_result(measurements[index], trained, reference_results[index])


def _compute_batch_size(
    microphone_count: int, bin_count: int, settings: Siren, device: torch.device
) -> int:
    """Return the maximum number of patches in a batch, or raise if one patch is too large."""
    point_count = microphone_count + settings.volume_points + BOUNDARY_POINT_COUNT
    activations_per_bin = point_count * settings.width * settings.layers
    max_bin_count = MAX_PATCH_ACTIVATIONS // activations_per_bin
    if bin_count > max_bin_count:
        raise InputError(
            f"A measurement has {bin_count} frequencies; expected at most {max_bin_count} for the "
            "SIREN engine. Use fewer frequencies, or lower `width`, `layers` or `volume_points`."
        )
    batch_activations = CPU_BATCH_ACTIVATIONS if device.type == "cpu" else GPU_BATCH_ACTIVATIONS
    return max(1, batch_activations // (bin_count * activations_per_bin))


def _train_batch(
    settings: Siren,
    epoch_count: int,
    progress: ProgressCallback,
    measurements: Sequence[Measurement],
    device: torch.device,
) -> list[_TrainedPatch]:
    frames = [PatchFrame.from_measurement(measurement) for measurement in measurements]
    problem = Problem.from_measurements(measurements, frames, settings.volume_points, device)
    with torch.enable_grad():
        weights = Trainer(problem, settings, epoch_count).train_networks(progress)
    pressure_jets = compute_pressure_jets(weights, problem.points)
    zeta_parts = problem.compute_zeta(pressure_jets).mean(1).numpy(force=True)
    network_losses, _ = problem.compute_losses(pressure_jets)
    data_loss = network_losses[0].numpy(force=True)

    bin_count = len(measurements[0].frequencies)
    trained_patches = []
    for index, (measurement, frame) in enumerate(zip(measurements, frames, strict=True)):
        networks = slice(index * bin_count, (index + 1) * bin_count)
        patch_weights = [tensor[networks].cpu() for tensor in weights]
        field = NetworkField(frame, patch_weights, get_peak_pressure(measurement.pressure.T))
        trained_patches.append(_TrainedPatch(field, zeta_parts[networks], data_loss[networks]))
    return trained_patches


def _build_result(
    measurement: Measurement, trained: _TrainedPatch, reference_result: PatchResult
) -> PatchResult:
    is_valid = np.isfinite(trained.zeta_parts).all(axis=1) & trained.zeta_parts.any(axis=1)
    # An invalid bin gets the finite placeholder ζ = 1, and is marked as diverged.
    zeta = np.where(is_valid[:, None], trained.zeta_parts, [1.0, 0.0]) @ [1, 1j]
    discrepancy = abs(1 / zeta - 1 / reference_result.zeta)
    std = np.hypot(discrepancy, reference_result.admittance_std)

    reasons = reference_result.reasons.copy()
    reasons[reference_result.trusted & is_too_uncertain(1 / zeta, std)] = Reason.ENGINES_DISAGREE
    is_converged = is_valid & (trained.data_loss < MAX_DATA_LOSS)
    reasons[~is_converged] = Reason.DIVERGED

    with np.errstate(invalid="ignore"):  # a diverged network gives NaN
        probe_pressure = trained.field(build_probe_points(measurement, trained.field.frame))
        complexity = compute_complexity(probe_pressure.T, measurement.pressure.T)
    return replace(
        reference_result,
        zeta=zeta,
        admittance_std=std,
        reasons=reasons,
        zeta_unpooled=zeta,
        admittance_std_unpooled=std,
        complexity=complexity,
        channel_faults=(),
        angular_response=None,
        pressure=trained.field,
    )
