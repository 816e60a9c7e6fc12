"""Measurements as one batch of normalized tensors, in the local frame of each patch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Self

import numpy as np
import torch
from torch import Tensor

from zetafield.inference.frame import PatchFrame
from zetafield.inference.wave.tensor_batch import TensorBatch
from zetafield.virtual_array.measurement import Measurement

MAX_HELMHOLTZ_NUMBER = 35.0  # k × patch radius; no array of a valid size resolves more
NOISE_FLOOR = 1e-10  # of a bin's power; below it, Cholesky factorization fails in double precision


@dataclass(frozen=True)
class Patches(TensorBatch):
    """P measurements of equal shape. The surface passes through the origin, and +z is air.

    Attributes
    ----------
    wavenumbers : (P, F) Tensor
        In rad/m.
    pressure : (P, F, M) complex Tensor
        Divided by each bin's RMS pressure.
    specified_noise_variance : (P, F, M) Tensor
        The square of `Measurement.noise_std` on the same scale, plus `NOISE_FLOOR`.
    positions : (P, M, 3) Tensor
        Microphone positions in m.
    channels : (P, M) int Tensor
        Channel index of each microphone, consecutive from 0.
    radius : (P,) Tensor
        See `PatchFrame.radius`.
    surface : (P, 2, B, 3) Tensor
        See `PatchFrame.curved_surface`.
    """

    wavenumbers: Tensor
    pressure: Tensor
    specified_noise_variance: Tensor
    positions: Tensor
    channels: Tensor
    radius: Tensor
    surface: Tensor

    @classmethod
    def from_measurements(
        cls, measurements: Sequence[Measurement], frames: Sequence[PatchFrame], device: torch.device
    ) -> Self:
        """Normalize and stack measurements.

        Parameters
        ----------
        measurements : sequence of Measurement
            With equal F and M.
        frames : sequence of PatchFrame
            One per measurement, with equal B.
        device : torch.device

        Returns
        -------
        Patches
        """
        rows = [
            _normalize_measurement(measurement, frame)
            for measurement, frame in zip(measurements, frames, strict=True)
        ]
        columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        return cls(**{name: torch.tensor(array, device=device) for name, array in columns.items()})

    @property
    def patch_count(self) -> int:
        """The number of patches, P."""
        return self.pressure.shape[0]

    @property
    def bin_count(self) -> int:
        """The number of bins, F."""
        return self.pressure.shape[1]

    @property
    def microphone_count(self) -> int:
        """The number of microphones, M."""
        return self.pressure.shape[2]

    @property
    def microphone_rows(self) -> slice:
        """The last M of the R rows of a design matrix."""
        return slice(-self.microphone_count, None)

    def compute_noise_variance(self, variances: Tensor) -> Tensor:
        """Add the estimated noise variance to the specified one.

        Parameters
        ----------
        variances : (P, F, G + 1) Tensor
            See `BinFit.variances`.

        Returns
        -------
        (P, F, M) Tensor
        """
        return self.specified_noise_variance + variances[..., -1:]

    def make_bin_slice(self, max_count: int) -> slice:
        """Make a slice that subsamples the whole band with a constant stride.

        Parameters
        ----------
        max_count : int
            Maximum number of bins in the slice.

        Returns
        -------
        slice
        """
        return slice(None, None, ceil(self.bin_count / max_count))

    def select_bins(self, bin_slice: slice | np.ndarray) -> Self:
        """Restrict the patches to a subset of the bins.

        Parameters
        ----------
        bin_slice : slice

        Returns
        -------
        Patches
        """
        return replace(
            self,
            wavenumbers=self.wavenumbers[:, bin_slice],
            pressure=self.pressure[:, bin_slice],
            specified_noise_variance=self.specified_noise_variance[:, bin_slice],
        )


def count_azimuths(measurement: Measurement, radius: float) -> int:
    """Return the azimuths in a half circle that span every field within `radius`, in m."""
    helmholtz_number = measurement.air.compute_wavenumber(measurement.frequencies[-1]) * radius
    return 2 * max(4, ceil(min(helmholtz_number, MAX_HELMHOLTZ_NUMBER) / 2 + 2.5))


def compute_rms_pressure(measurement: Measurement) -> np.ndarray:
    """Compute each bin's RMS pressure over the microphones.

    Parameters
    ----------
    measurement : Measurement

    Returns
    -------
    (F,) ndarray
        In Pa.
    """
    peak = abs(measurement.pressure).max(axis=0)  # scaling by the peak prevents overflow
    return peak * np.sqrt(np.mean(abs(measurement.pressure / peak) ** 2, axis=0))


def _normalize_measurement(
    measurement: Measurement, frame: PatchFrame
) -> dict[str, np.ndarray | float]:
    """Return the fields of `Patches` for one patch."""
    rms_pressure = compute_rms_pressure(measurement)
    if measurement.noise_std is None:
        noise_std = np.zeros(measurement.pressure.shape)
    else:
        noise_std = measurement.noise_std / rms_pressure
    if measurement.channels is None:
        channels = np.arange(len(measurement.positions))
    else:
        _, channels = np.unique(measurement.channels, return_inverse=True)
    return {
        "wavenumbers": measurement.air.compute_wavenumber(measurement.frequencies),
        "pressure": (measurement.pressure / rms_pressure).T,
        "specified_noise_variance": noise_std.T**2 + NOISE_FLOOR,
        "positions": frame.to_local(measurement.positions),
        "channels": channels,
        "radius": frame.radius,
        "surface": frame.curved_surface,
    }
