"""Grouping of measurements into batches of equal shape and bounded memory."""

import logging
import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import torch

from zetafield.inference.device_memory import run_within_memory
from zetafield.inference.frame import PatchFrame
from zetafield.inference.threads import map_in_parallel
from zetafield.inference.wave.engine import fit_patches
from zetafield.inference.wave.patches import Patches, count_azimuths
from zetafield.inference.wave.results import LocalResult, build_results
from zetafield.virtual_array.measurement import Measurement

MIN_BLOCK_BINS = 16
MAX_BLOCK_BINS = 256
# Memory budgets in covariance entries, bins × R².
BLOCK_ENTRIES = 2**19  # for one block of one patch
CPU_BATCH_ENTRIES = 2**18  # about the size of the CPU's cache
GPU_BATCH_ENTRIES = 2**23  # a few gigabytes
# Lower bounds in the memory estimate, for the arrays that do not scale with bins × R².
MIN_BUDGETED_ROWS = 32
MIN_BUDGETED_BINS = 8

logger = logging.getLogger(__name__)


class _PatchShape(NamedTuple):
    """The sizes that all patches of a batch share."""

    microphone_count: int
    bin_count: int
    surface_point_count: int
    azimuth_count: int

    @property
    def entries_per_bin(self) -> int:
        return max(self.microphone_count + self.surface_point_count, MIN_BUDGETED_ROWS) ** 2


class _Input(NamedTuple):
    measurement_index: int
    measurement: Measurement
    frame: PatchFrame


def infer_in_batches(
    measurements: Sequence[Measurement], device: torch.device
) -> Iterator[tuple[int, LocalResult]]:
    """Run the wave engine on each measurement. The CPU fits several batches at once.

    Parameters
    ----------
    measurements : sequence of Measurement
    device : torch.device

    Yields
    ------
    index : int
        Position in `measurements`, in order of completion.
    result : LocalResult
    """
    inputs_by_shape = defaultdict(list)
    for index, measurement in enumerate(measurements):
        frame = PatchFrame.from_measurement(measurement)
        shape = _compute_patch_shape(measurement, frame)
        inputs_by_shape[shape].append(_Input(index, measurement, frame))

    tasks = []
    for shape, inputs in inputs_by_shape.items():
        batch_size = _compute_batch_size(shape, device)
        logger.debug("Fitting %d patches of %s, %d per batch", len(inputs), shape, batch_size)
        for start in range(0, len(inputs), batch_size):
            batch = inputs[start : start + batch_size]
            tasks.append(partial(run_within_memory, partial(_fit_batch, shape), batch, device))
    for results in map_in_parallel(operator.call, tasks, device):
        yield from results


@torch.inference_mode()
def _fit_batch(
    shape: _PatchShape, inputs: Sequence[_Input], device: torch.device
) -> list[tuple[int, LocalResult]]:
    _, measurements, frames = zip(*inputs, strict=True)
    patches = Patches.from_measurements(measurements, frames, device)
    block_bins = min(max(BLOCK_ENTRIES // shape.entries_per_bin, MIN_BLOCK_BINS), MAX_BLOCK_BINS)
    results: list[tuple[int, LocalResult]] = []
    for fits in fit_patches(patches, shape.azimuth_count, block_bins):
        indices, measurements, frames = zip(
            *(inputs[row] for row in fits.patch_indices), strict=True
        )
        results += zip(indices, build_results(fits, measurements, frames), strict=True)
    return results


def _compute_patch_shape(measurement: Measurement, frame: PatchFrame) -> _PatchShape:
    microphone_count, bin_count = measurement.pressure.shape
    azimuth_count = count_azimuths(measurement, frame.radius)
    return _PatchShape(microphone_count, bin_count, frame.curved_surface.shape[1], azimuth_count)


def _compute_batch_size(shape: _PatchShape, device: torch.device) -> int:
    entries_per_patch = shape.entries_per_bin * max(shape.bin_count, MIN_BUDGETED_BINS)
    batch_entries = CPU_BATCH_ENTRIES if device.type == "cpu" else GPU_BATCH_ENTRIES
    return max(1, batch_entries // entries_per_patch)
