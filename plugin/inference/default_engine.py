"""The default engine: which fit each measurement gets.

An exact set-up gets the fast local fit first, and the joint fit only where that leaves something
unexplained. Anything else gets the joint fit wherever its geometry allows.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from zetafield.cabin_models.angular_response import AngularResponse
from zetafield.inference.device_memory import run_within_memory
from zetafield.inference.frame import PatchFrame
from zetafield.inference.joint.array_data import MAX_CLUSTER_SIZE
from zetafield.inference.joint.engine import infer_jointly, is_supported
from zetafield.inference.reasons import MISFIT_REASONS, Reason
from zetafield.inference.result import PatchResult
from zetafield.inference.threads import map_in_parallel
from zetafield.inference.tube import infer_tube, is_tube
from zetafield.inference.wave.batching import infer_in_batches
from zetafield.inference.wave.results import LocalResult
from zetafield.virtual_array.measurement import Measurement

MIN_REMAINING_BINS = 5
# A source or a discontinuity affects the lower band too, where a smaller array cannot detect it.
MIN_SOURCE_TEST_MICROPHONES = 24
# The joint fit replaces the local one if β then depends on the angle by this many of its stds.
MIN_ANGLE_SIGNIFICANCE = 2.0

logger = logging.getLogger(__name__)


def infer_measurements(
    measurements: Sequence[Measurement], device: torch.device
) -> Iterator[tuple[int, PatchResult]]:
    """Infer each measurement: the local fits in batches, then the other fits in parallel.

    Parameters
    ----------
    measurements : sequence of Measurement
    device : torch.device

    Yields
    ------
    index : int
    result : PatchResult
    """
    local_indices = [index for index, item in enumerate(measurements) if _is_simple(item)]
    remaining: dict[int, LocalResult | None] = dict.fromkeys(range(len(measurements)))
    for position, local in infer_in_batches([measurements[i] for i in local_indices], device):
        if _needs_joint_fit(local):
            remaining[local_indices[position]] = local
        else:
            del remaining[local_indices[position]]
            yield local_indices[position], local.result

    def complete_patch(index: int) -> tuple[int, PatchResult]:
        local = remaining[index]
        result = _infer_whole_band(measurements[index], local, device)
        if local and local.is_irregular:  # a lower band may have too few bins for that test
            return index, result
        return index, _recover_lower_band(measurements[index], result, device)

    yield from map_in_parallel(complete_patch, list(remaining), device)


def _is_simple(measurement: Measurement) -> bool:
    """Return whether the local fit comes first."""
    return (
        measurement.tolerances.is_exact
        and measurement.material_prior is None
        and len(measurement.positions) <= MAX_CLUSTER_SIZE
        and not is_tube(measurement)
    )


def _needs_joint_fit(local: LocalResult) -> bool:
    has_misfit = local.result.reasons[0] in MISFIT_REASONS
    return has_misfit or local.has_angle_dependence or local.has_near_source or local.is_irregular


def _infer_whole_band(
    measurement: Measurement, local: LocalResult | None, device: torch.device
) -> PatchResult:
    """Infer one measurement, starting from its `local` fit if that has been done."""
    if is_tube(measurement):
        return infer_tube(measurement)
    if not _is_simple(measurement) and (joint := _try_joint_fit(measurement, device)):
        return joint
    if local is None:
        ((_, local),) = infer_in_batches([measurement], device)
    if (
        _needs_joint_fit(local)
        and (joint := _try_joint_fit(measurement, device))
        and joint.reasons[0] not in (*MISFIT_REASONS, Reason.NOT_CONVERGED)
        and (local.has_near_source or local.is_irregular or _depends_on_angle(joint))
    ):
        return joint
    return local.result


@torch.inference_mode()
def _try_joint_fit(measurement: Measurement, device: torch.device) -> PatchResult | None:
    frame = PatchFrame.from_measurement(measurement)
    if not is_supported(measurement, frame):
        return None
    (result,) = run_within_memory(
        lambda _, batch_device: [infer_jointly(measurement, frame, batch_device)],
        [measurement],
        device,
    )
    return result


def _depends_on_angle(result: PatchResult) -> bool:
    oblique = np.radians(60)
    change = abs(1 / result.get_zeta(oblique) - 1 / result.get_zeta(0))
    std = np.minimum(result.get_admittance_std(0), result.get_admittance_std(oblique))
    return bool(np.mean(change / std) > MIN_ANGLE_SIGNIFICANCE)


def _recover_lower_band(
    measurement: Measurement, result: PatchResult, device: torch.device
) -> PatchResult:
    """If the model does not fit, fit again without the top octave, where errors are largest."""
    frequencies = measurement.frequencies
    count = int(np.sum(frequencies <= frequencies[-1] / 2))
    if result.reasons[0] not in MISFIT_REASONS or count < MIN_REMAINING_BINS:
        return result
    is_small_array = len(measurement.positions) < MIN_SOURCE_TEST_MICROPHONES
    if result.reasons[0] == Reason.SOURCE_IN_ARRAY and is_small_array:
        return result
    lower = _infer_whole_band(measurement.select_bins(slice(count)), None, device)
    if not lower.trusted.any():
        return result
    logger.info("The model fits %s only up to %g Hz", measurement, frequencies[count - 1])

    def join_bands(low: np.ndarray, whole: np.ndarray) -> np.ndarray:
        return np.concatenate([low, whole[..., count:]], -1)

    arrays: dict[str, Any] = {
        name: join_bands(values, getattr(result, name))
        for name, values in vars(lower).items()
        if isinstance(values, np.ndarray)
    }
    assert lower.angular_response
    assert result.angular_response
    response = AngularResponse(
        join_bands(lower.angular_response.admittance, result.angular_response.admittance),
        join_bands(lower.angular_response.std, result.angular_response.std),
    )
    return replace(
        lower,
        **arrays,
        angular_response=response,
        input_index=result.input_index,
        pressure=lambda points: join_bands(lower.pressure(points), result.pressure(points)),
    )
