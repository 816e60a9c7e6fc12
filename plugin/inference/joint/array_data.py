"""One measurement as clusters of microphones in surface coordinates."""

from dataclasses import dataclass, replace
from math import ceil
from typing import Self

import numpy as np
import torch
from torch import Tensor

from zetafield.inference.joint.drift import estimate_spectral_gradient
from zetafield.inference.joint.surface_coordinates import SurfaceCoordinates
from zetafield.inference.wave.calibration import DROPPED_NOISE_VARIANCE
from zetafield.inference.wave.patches import Patches, compute_rms_pressure, count_azimuths
from zetafield.virtual_array.measurement import Measurement
from zetafield.virtual_array.setup import AIR_TEMPERATURE

# Clusters are taken as independent, so that the cost is linear in the number of microphones.
MAX_CLUSTER_SIZE = 64
MAX_GUIDED_HELMHOLTZ_NUMBER = 1.3  # k × radius at the top of the band
# With this few microphones the waves leave almost no residual, so their prior has to inform too.
MAX_SMALL_ARRAY_SIZE = 12
# Of a bin's power. Cleaner data would resolve the errors of the likelihood's expansion.
MIN_NOISE_VARIANCE = 3e-7


@dataclass(frozen=True, eq=False, kw_only=True)
class ArrayData:
    """What the joint fit needs of a measurement.

    Attributes
    ----------
    measurement : Measurement
    coordinates : SurfaceCoordinates
    bins : (F,) int ndarray
        The bins of the measurement that `patches` holds.
    rows : (C, M) int ndarray
        Each microphone's row in the measurement. A short cluster repeats a row, with no weight.
    patches : Patches
        One for each cluster, all in the same coordinates.
    layer_fraction : (C, M) Tensor
        0 at the lowest microphone and 1 at the highest.
    drift_effect : (C, F, M) complex Tensor
        The change of the normalized pressure for 1 K from the first take to the last.
    unresolved_delay : float
        In s: the part of the sound's travel time that `drift_effect` misses. 0 for a single take.
    """

    measurement: Measurement
    coordinates: SurfaceCoordinates
    bins: np.ndarray
    rows: np.ndarray
    patches: Patches
    layer_fraction: Tensor
    drift_effect: Tensor
    unresolved_delay: float

    @classmethod
    def from_measurement(
        cls, measurement: Measurement, coordinates: SurfaceCoordinates, device: torch.device
    ) -> Self:
        """Split and normalize a `measurement`, with its tensors on `device`."""
        points = coordinates.convert_points(measurement.positions)
        clusters = _split_clusters(points, np.arange(len(points)))
        size = max(map(len, clusters))
        rows = np.array([np.resize(cluster, size) for cluster in clusters])
        is_padding = np.arange(size) >= np.array([[len(cluster)] for cluster in clusters])
        offsets = points[rows][..., :2] - points[rows][..., :2].mean(axis=1, keepdims=True)
        radius = max(np.linalg.norm(offsets, axis=-1).max(), points[:, 2].max(), 0.01)

        def make_tensor(values: np.ndarray) -> Tensor:
            return torch.tensor(values, device=device)

        whole = Patches.from_measurements([measurement], [coordinates.frame], device)
        channels = whole.channels[0].numpy(force=True)
        patches = Patches(
            wavenumbers=whole.wavenumbers.expand(len(rows), -1),
            pressure=whole.pressure[0][:, rows].transpose(0, 1).contiguous(),
            specified_noise_variance=whole.specified_noise_variance[0][:, rows].transpose(0, 1)
            + DROPPED_NOISE_VARIANCE * make_tensor(is_padding)[:, None]
            + MIN_NOISE_VARIANCE,
            positions=make_tensor(points[rows]),
            channels=make_tensor(
                np.array([np.unique(channels[row], return_inverse=True)[1] for row in rows])
            ),
            radius=make_tensor(np.full(len(rows), radius)),
            surface=make_tensor(np.zeros((len(rows), 2, 0, 3))),
        )
        heights = coordinates.frame.to_local(measurement.positions)[:, 2]
        drift_effect, unresolved_delay = _compute_drift_effect(measurement, channels)
        return cls(
            measurement=measurement,
            coordinates=coordinates,
            bins=np.arange(len(measurement.frequencies)),
            rows=rows,
            patches=patches,
            layer_fraction=make_tensor(((heights - heights.min()) / np.ptp(heights))[rows]),
            drift_effect=make_tensor(drift_effect[rows]).mT,
            unresolved_delay=unresolved_delay,
        )

    @property
    def frequencies(self) -> np.ndarray:
        """(F,) in Hz."""
        return self.measurement.frequencies[self.bins]

    @property
    def wavenumbers(self) -> Tensor:
        """(F,) in rad/m."""
        return self.patches.wavenumbers[0]

    @property
    def radius(self) -> float:
        """The largest radius or height of a cluster, in m."""
        return float(self.patches.radius[0])

    @property
    def azimuth_count(self) -> int:
        """The azimuths in a half circle that span every field on a cluster."""
        return count_azimuths(self.measurement, self.radius)

    @property
    def has_guided_waves(self) -> bool:
        """Whether the field's prior includes waves that travel along the trim, slower than sound.

        Higher bins determine the set-up without them, and the angle dependence is then less certain
        with them. A small array cannot tell them from an angle dependence at all.
        """
        top_wavenumber = self.measurement.air.compute_wavenumber(self.measurement.frequencies[-1])
        return not self.is_small and bool(
            top_wavenumber * self.radius < MAX_GUIDED_HELMHOLTZ_NUMBER
        )

    @property
    def is_small(self) -> bool:
        """Whether the array has at most `MAX_SMALL_ARRAY_SIZE` microphones."""
        return self.rows.size <= MAX_SMALL_ARRAY_SIZE

    def select_bins(self, indices: np.ndarray) -> Self:
        """Keep the bins at these `indices` into `bins`."""
        return replace(
            self,
            bins=self.bins[indices],
            patches=self.patches.select_bins(indices),
            drift_effect=self.drift_effect[:, indices],
        )

    def drop_microphones(self, is_dropped: Tensor) -> Self:
        """Take the weight from the microphones of the (C, M) mask `is_dropped`."""
        variance = self.patches.specified_noise_variance
        variance = variance + DROPPED_NOISE_VARIANCE * is_dropped[:, None]
        return replace(self, patches=replace(self.patches, specified_noise_variance=variance))


def _split_clusters(points: np.ndarray, indices: np.ndarray) -> list[np.ndarray]:
    """Split along the wider lateral axis, until no cluster exceeds `MAX_CLUSTER_SIZE`."""
    cluster_count = ceil(len(indices) / MAX_CLUSTER_SIZE)
    if cluster_count == 1:
        return [indices]
    lateral = points[indices, :2].round(4)
    wide_axis = np.ptp(lateral, axis=0).argmax()
    ordered = indices[np.lexsort([lateral[:, 1 - wide_axis], lateral[:, wide_axis]])]
    split = len(indices) * (cluster_count // 2) // cluster_count
    return _split_clusters(points, ordered[:split]) + _split_clusters(points, ordered[split:])


def _compute_drift_effect(
    measurement: Measurement, channels: np.ndarray
) -> tuple[np.ndarray, float]:
    takes = np.tril(channels[:, None] == channels, -1).sum(axis=1)
    if not (takes.any() and measurement.tolerances.drift):
        return np.zeros_like(measurement.pressure), 0.0
    gradient, unresolved_delay = estimate_spectral_gradient(
        measurement.frequencies, measurement.pressure
    )
    speed_change = (takes / takes.max() - 0.5)[:, None] / (2 * AIR_TEMPERATURE)
    effect = -speed_change * measurement.frequencies * gradient / compute_rms_pressure(measurement)
    return effect, unresolved_delay
