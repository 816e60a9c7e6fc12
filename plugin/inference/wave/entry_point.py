"""The wave engine's entry in `ENGINES`. Importing this module does not import torch."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch

    from zetafield.inference.result import PatchResult
    from zetafield.neural.training import ProgressCallback
    from zetafield.virtual_array.measurement import Measurement

CPU_BATCH_BINS = 256
GPU_BATCH_BINS = 8192
MIN_GPU_BINS = 4000  # the CPU fits fewer in about the 3 s that CUDA needs to start


@dataclass(frozen=True)
class WaveSettings:
    """Empty settings: the wave engine estimates its hyperparameters from the data."""


class WaveEngine:
    """The wave engine, an implementation of `zetafield.inference.registry.Engine`."""

    settings_type = WaveSettings

    def get_batch_size(self, device: torch.device) -> int:
        """Return the maximum bin count of a group of patches.

        Parameters
        ----------
        device : torch.device

        Returns
        -------
        int
        """
        return CPU_BATCH_BINS if device.type == "cpu" else GPU_BATCH_BINS

    def is_faster_on_cpu(self, measurements: Sequence[Measurement]) -> bool:
        """Return whether too few bins of the `measurements` get the local fit.

        Half of the joint fit is NumPy, so parallel cores speed it up more than a GPU does.
        """
        local_measurements = [item for item in measurements if item.tolerances.is_exact]
        return sum(len(item.frequencies) for item in local_measurements) < MIN_GPU_BINS

    def infer_patches(
        self,
        measurements: Sequence[Measurement],
        settings: WaveSettings,
        device: torch.device,
        progress: ProgressCallback | None,
    ) -> Iterator[tuple[int, PatchResult]]:
        """Infer each measurement.

        Parameters
        ----------
        measurements : sequence of Measurement
        settings : WaveSettings
        device : torch.device
        progress : callable or None
            Receives 1 after each patch.

        Yields
        ------
        index : int
            Position in `measurements`.
        result : PatchResult
        """
        from zetafield.inference.default_engine import infer_measurements

        for index, result in infer_measurements(measurements, device):
            if progress:
                progress(1)
            yield index, result


ENGINE = WaveEngine()
