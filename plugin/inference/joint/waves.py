"""Waves that obey Helmholtz and a wall condition whose β depends on their lateral wavenumber.

Coordinates follow the surface: x and y are arc lengths along its principal directions, and z is the
distance from it. With the curvatures κ₁ and κ₂ and h = 1 + κz, a wave is exp(−j(kₓx + k_y·y))·Z(z),
where (h₁h₂Z')' + (k²h₁h₂ − kₓ²h₂/h₁ − k_y²h₁/h₂)Z = 0 and Z'(0) = jkβZ(0). That is exact on a plane
and on a cylinder. Z is summed as a power series, which is faster than its closed form on a plane.
"""

from dataclasses import dataclass
from functools import cached_property
from math import pi

import numpy as np
import torch
from scipy.special import roots_sh_legendre
from torch import Tensor

from zetafield.inference.wave.flat_basis import EVANESCENT_RATES

METRIC_ORDER = 8  # terms of the series of h₂/h₁
# Compliant trim guides waves that are slower than sound. Without them, they read as colder air.
GUIDED_SLOWNESS = 1.15  # lateral wavenumber over k
GUIDED_POWER = 0.1  # of the diffuse field


@dataclass(frozen=True, eq=False)
class WaveColumns:
    """J waves at M points, in C clusters and F bins. Each property is summed on first use.

    Attributes
    ----------
    phase : (C, F, M, J) complex Tensor
    powers, power_derivatives : (C, M, order) Tensor
        Of the height.
    profile, profile_derivative : (F, order, J) complex Tensor
        The coefficients of Z, and of its derivative by β.
    """

    phase: Tensor
    powers: Tensor
    power_derivatives: Tensor
    profile: Tensor
    profile_derivative: Tensor

    @cached_property
    def value(self) -> Tensor:
        """(C, F, M, J) pressure."""
        return self._sum_series(self.powers, self.profile)

    @cached_property
    def admittance_derivative(self) -> Tensor:
        """(C, F, M, J) derivative of the pressure by the wave's β."""
        return self._sum_series(self.powers, self.profile_derivative)

    @cached_property
    def normal_derivative(self) -> Tensor:
        """(C, F, M, J) derivative of the pressure by the height, in 1/m."""
        return self._sum_series(self.power_derivatives, self.profile)

    def _sum_series(self, basis: Tensor, coefficients: Tensor) -> Tensor:
        summed = basis[:, None] @ torch.view_as_real(coefficients).flatten(-2)
        return torch.view_as_complex(summed.unflatten(-1, (-1, 2))).mul_(self.phase)


def build_rings(
    wavenumbers: Tensor, radius: float, resolution: int, has_guided_waves: bool
) -> tuple[Tensor, Tensor, list[int]]:
    """Lay out the diffuse field and the evanescent rings.

    Parameters
    ----------
    wavenumbers : (F,) Tensor
        In rad/m.
    radius : float
        Of the array, in m.
    resolution : int
        Azimuths in a half circle.
    has_guided_waves : bool

    Returns
    -------
    lateral : (F, J, 2) Tensor
        Lateral wavenumbers in rad/m.
    powers : (J,) Tensor
        They sum to about 1 in each group.
    group_sizes : list of int
        Guided and grazing waves, steep waves, then each evanescent ring.
    """
    ring_count, azimuth_count = resolution // 2 + 1, 2 * resolution
    cosines, weights = (wavenumbers.new_tensor(part) for part in roots_sh_legendre(ring_count))
    sines, grazing_count = (1 - cosines**2).sqrt(), ring_count // 2
    if has_guided_waves:
        sines = torch.nn.functional.pad(sines, (1, 0), value=GUIDED_SLOWNESS)
        weights = torch.nn.functional.pad(weights, (1, 0), value=GUIDED_POWER)
        grazing_count += 1
    k, decays = wavenumbers[:, None], wavenumbers.new_tensor(EVANESCENT_RATES) / radius
    radial = torch.cat([k * sines, (k**2 + decays**2).sqrt()], 1)
    azimuths = (torch.arange(azimuth_count).to(k) + 0.5) * 2 * pi / azimuth_count
    lateral = radial[..., None, None] * torch.stack([azimuths.cos(), azimuths.sin()], -1)
    powers = torch.cat([weights, torch.ones_like(decays)]).repeat_interleave(azimuth_count)
    ring_counts = [grazing_count, len(sines) - grazing_count, *[1] * len(EVANESCENT_RATES)]
    return lateral.flatten(1, 2), powers / azimuth_count, [n * azimuth_count for n in ring_counts]


def evaluate_waves(
    wavenumbers: Tensor,
    lateral: Tensor,
    admittance: Tensor,
    points: Tensor,
    curvatures: tuple[float, float],
) -> WaveColumns:
    """Evaluate waves whose mixture of rigid and soft part has unit length.

    Parameters
    ----------
    wavenumbers : (F,) Tensor
    lateral : (F, J, 2) Tensor
        In rad/m.
    admittance : (F, J) complex Tensor
    points : (C, M, 3) Tensor
        In m.
    curvatures : (float, float)
        In 1/m, positive where the surface is convex.

    Returns
    -------
    WaveColumns
    """
    k, height = wavenumbers[:, None], float(points[..., 2].abs().max().clamp(min=1e-3))
    rigid, soft = _compute_series(k * height, lateral * height, np.multiply(curvatures, height))
    scale_squared = ((lateral / k[..., None]).square().sum(-1) - 1).clamp(min=1)
    length_squared = 1 + admittance.abs().square() / scale_squared
    norm = length_squared.rsqrt()[:, None]
    soft = soft * (1j * k * height)[:, None]
    profile = (rigid + admittance[:, None] * soft) * norm
    # The derivative is orthogonal to the wave's own mixture, so that it leaves the power alone.
    turned = (soft - (admittance.conj() / scale_squared)[:, None] * rigid) * norm**3

    orders = torch.arange(profile.shape[1]).to(k)
    powers = (points[..., 2:] / height) ** orders
    power_derivatives = orders * powers.roll(1, -1) / height
    angle = -(points[:, None, :, :2] @ lateral.mT)
    phase = torch.complex(angle.cos(), angle.sin())
    return WaveColumns(phase, powers, power_derivatives, profile, turned)


def _compute_series(k: Tensor, lateral: Tensor, curvatures: np.ndarray) -> tuple[Tensor, Tensor]:
    """(F, order, J) Taylor coefficients of the solutions with Z = 1, Z' = 0 and Z = 0, Z' = 1."""
    first, second = ([1, curvature] for curvature in curvatures)
    area = np.convolve(first, second)
    reciprocals = (-curvatures[:, None]) ** np.arange(METRIC_ORDER)
    metric = [
        np.pad(area, (0, METRIC_ORDER - len(area))),
        -np.convolve(second, reciprocals[0])[:METRIC_ORDER],
        -np.convolve(first, reciprocals[1])[:METRIC_ORDER],
    ]
    squares = torch.cat([k[..., None].expand_as(lateral[..., :1]), lateral], -1).square()
    potential = (squares @ k.new_tensor(np.array(metric))).movedim(-1, 0)
    potential = potential[: METRIC_ORDER if curvatures.any() else 1]
    order_count = int(14 + 2.7 * float(potential[0].abs().max().sqrt()))
    series = k.new_zeros(order_count, 2, *lateral.shape[:2])
    series[0, 0] = series[1, 1] = 1
    for order in range(order_count - 2):
        total = series[order + 2]
        for power, coefficient in enumerate(potential[: order + 1]):
            total.addcmul_(coefficient, series[order - power])
        if curvatures.any():
            total.add_(series[order + 1], alpha=area[1] * (order + 1) ** 2)
            total.add_(series[order], alpha=area[2] * (order + 1) * order)
        total /= -(order + 1) * (order + 2)
    rigid, soft = series.permute(1, 2, 0, 3).contiguous()
    return rigid, soft
