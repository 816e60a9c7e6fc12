"""Estimation of the direction of the dominant plane wave, which is common to all bins.

An isotropic prior alone gives a biased admittance where one wave dominates the field.
"""

import torch
from torch import Tensor

from zetafield.inference.wave.flat_basis import compute_plane_wave_terms
from zetafield.inference.wave.patches import Patches

GRID_SPACING = 0.25  # in κ/k
GRID_RADIUS = 1.05  # in κ/k
STENCIL_SPACINGS = (0.1, 0.04, 0.01, 0.002)  # in κ/k, one per Newton step
MAX_NEWTON_STEP = 2  # stencil spacings


def estimate_direct_direction(patches: Patches) -> Tensor:
    """Find the plane wave that, with its reflection, explains the most power.

    A grid search is refined by Newton steps on a quadratic fitted to a 3 × 3 stencil.

    Parameters
    ----------
    patches : Patches
        Flat patches.

    Returns
    -------
    (P, 2) Tensor
        The lateral wavevector κ over k.
    """
    grid_axis = torch.arange(-1, 1.01, GRID_SPACING).to(patches.positions)
    grid = torch.cartesian_prod(grid_axis, grid_axis)
    grid = grid[grid.norm(dim=-1) < GRID_RADIUS]
    grid_residuals = _compute_residual_power(patches, grid.expand(patches.patch_count, -1, -1))
    direction = grid[grid_residuals.argmin(-1)]

    stencil_axis = grid.new_tensor([-1, 0, 1])
    stencil = torch.cartesian_prod(stencil_axis, stencil_axis)
    x, y = stencil.T
    monomials = torch.stack([x, y, x * x / 2, x * y, y * y / 2, torch.ones_like(x)], -1)
    pseudoinverse = monomials.pinverse()
    for spacing in STENCIL_SPACINGS:
        residuals = _compute_residual_power(patches, direction[:, None] + spacing * stencil)
        coefficients = residuals @ pseudoinverse.T
        gradient = coefficients[:, :2]
        hessian = coefficients[:, [2, 3, 3, 4]].view(-1, 2, 2)
        newton_step = torch.linalg.solve_ex(hessian, -gradient).result.nan_to_num()
        direction = direction + spacing * newton_step.clamp(-MAX_NEWTON_STEP, MAX_NEWTON_STEP)
    return direction


def _compute_residual_power(patches: Patches, directions: Tensor) -> Tensor:
    """Return the (P, D) mean fraction of power that a least-squares fit of A and B leaves."""
    normal_factors, phase = compute_plane_wave_terms(
        patches.wavenumbers, directions, patches.positions
    )
    steered_pressure = patches.pressure[:, :, None] * torch.complex(phase.cos(), phase.sin())
    # Gram-Schmidt orthonormalization of A and B over the microphones.
    rigid_part, release_part = normal_factors.unbind(3)
    rigid_part = torch.nn.functional.normalize(rigid_part, dim=-1)
    release_part = release_part - rigid_part * (rigid_part * release_part).sum(-1, keepdim=True)
    release_part = torch.nn.functional.normalize(release_part, dim=-1, eps=1e-6)
    projections = torch.stack([rigid_part, release_part], 3) @ torch.view_as_real(steered_pressure)
    explained_power = projections.square().sum((-2, -1))
    return (1 - explained_power / patches.microphone_count).mean(1)
