"""The direct sound: a point source near the array, or else a plane wave."""

import torch
from torch import Tensor

from zetafield.inference.wave.patches import Patches

INVERSE_RANGES = (0.01, 0.3, 0.6, 1.0, 1.5, 2.2, 3.0, 4.0, 5.5, 8.0)  # 1/m
MIN_INVERSE_RANGE = 0.25  # 1/m; a source further away gives a plane wave
MAX_SINE = 0.96  # of a point source's angle from the normal
DIRECTION_STEP = 0.25  # in sin θ
REFINEMENT_STEP_COUNT = 9
# A point source has to lower the logarithm of the residual power by this much.
MIN_CURVATURE_GAIN = 0.15


def get_source_position(source: Tensor) -> Tensor:
    """Convert (..., 3) values of kₓ/k, k_y/k and 1/range to the source's position in m."""
    lateral = source[..., :2]
    height = (1 - lateral.square().sum(-1, keepdim=True)).clamp(min=1 - MAX_SINE**2).sqrt()
    return torch.cat([-lateral, height], -1) / source[..., 2:]


def build_direction_grid(step: float, like: Tensor) -> Tensor:
    """Return (D, 2) values of (kₓ, k_y)/k in the unit disc, `step` apart, on `like`'s device."""
    axis = torch.arange(-1, 1.001, step).to(like)
    grid = torch.cartesian_prod(axis, axis)
    return grid[grid.norm(dim=-1) < 0.99]


def locate_source(patches: Patches, direction: Tensor) -> Tensor:
    """Find the point source that, with its mirror image, explains the most power.

    Parameters
    ----------
    patches : Patches
        The clusters, at a few bins.
    direction : (2,) Tensor
        (kₓ, k_y)/k of the best plane wave.

    Returns
    -------
    (3,) Tensor
        kₓ/k, k_y/k and 1/range in 1/m. The last is 0 where a plane wave is as good.
    """
    directions = torch.cat([direction[None], build_direction_grid(DIRECTION_STEP, direction)])
    ranges = direction.new_tensor(INVERSE_RANGES)
    trials = torch.cat(
        [directions.repeat(len(ranges), 1), ranges.repeat_interleave(len(directions))[:, None]], 1
    )
    residuals = torch.cat([_compute_residual(patches, part) for part in trials.split(128)])
    plane_residual, best = residuals[: len(directions)].min(), trials[residuals.argmin()]
    stencil = torch.cartesian_prod(*[direction.new_tensor([0, -1, 1])] * 3)
    stencil = stencil * direction.new_tensor([0.1, 0.1, 0.4])
    for _ in range(REFINEMENT_STEP_COUNT):
        trials = best + stencil
        trials[:, 2].clamp_(min=INVERSE_RANGES[0])
        residuals = _compute_residual(patches, trials)
        best, stencil = trials[residuals.argmin()], 0.6 * stencil
    far_residual = _compute_residual(patches, torch.cat([best[:2], ranges[:1]])[None])[0]
    is_near = residuals.min() < plane_residual.minimum(far_residual) - MIN_CURVATURE_GAIN
    if is_near and best[2] > MIN_INVERSE_RANGE and best[:2].norm() < MAX_SINE:
        return best
    return torch.nn.functional.pad(direction, (0, 1))


def _compute_residual(patches: Patches, sources: Tensor) -> Tensor:
    """(D,) mean logarithm of the power that a source and its image leave, for (D, 3) sources."""
    positions, k = get_source_position(sources), patches.wavenumbers[..., None, None]
    weights = (patches.specified_noise_variance[:, :, None] < 1).to(k)  # 0 for a dropped microphone
    waves = []
    for mirror in (1, -1):
        offsets = patches.positions[:, None] - (positions * k.new_tensor([1, 1, mirror]))[:, None]
        distance = offsets.norm(dim=-1)[:, None]
        waves.append(
            torch.complex((k * distance).cos(), -(k * distance).sin()) * (weights / distance)
        )
    direct, image = waves
    pressure = patches.pressure[:, :, None] * weights
    vecdot = torch.linalg.vecdot
    direct_power = vecdot(direct, direct).real
    image = image - direct * (vecdot(direct, image) / direct_power)[..., None]
    explained = vecdot(direct, pressure).abs().square() / direct_power
    explained += vecdot(image, pressure).abs().square() / vecdot(image, image).real.clamp(min=1e-30)
    return (1 - explained / vecdot(pressure, pressure).real).clamp(min=1e-9).log().mean((0, 1))
