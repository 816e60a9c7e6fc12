"""A point source over a plane whose admittance depends on the angle: Sommerfeld's integral.

With g(r) = exp(−jkr)/r, p = g(r₁) + g(r₂) + jk ∫ 2β/(c + β) J₀(kρ√(1 − c²)) exp(−jkcH) dc.
r₂ is the distance from the mirror image, H the sum of both heights and ρ the lateral distance.
The cosine c runs from −j∞ to 0 and on to 1.
"""

from dataclasses import dataclass

import torch
from scipy.special import roots_sh_legendre
from torch import Tensor

from zetafield.inference.joint.admittance_curve import AdmittanceCurve

MAX_DECAY = 14.0  # nepers over the source's height; steeper waves are left out
MIN_CONDUCTANCE = 1e-3  # keeps the pole on its own side of the path


@dataclass(frozen=True)
class SourceField:
    """A point source's field at M points, in C clusters and F bins.

    Attributes
    ----------
    value : (C, F, M) complex Tensor
    gradient : (C, F, M, 3) complex Tensor
        By the point's position.
    source_gradient : (C, F, M, 3) complex Tensor
        By the source's position.
    node_derivatives : (C, F, M, N) complex Tensor
        By β at each node.
    """

    value: Tensor
    gradient: Tensor
    source_gradient: Tensor
    node_derivatives: Tensor


def evaluate_point_source(
    wavenumbers: Tensor,
    source: Tensor,
    points: Tensor,
    curve: AdmittanceCurve,
) -> SourceField:
    """Evaluate the field and its derivatives.

    Parameters
    ----------
    wavenumbers : (F,) Tensor
        In rad/m.
    source : (3,) Tensor
        In m.
    points : (C, M, 3) Tensor
    curve : AdmittanceCurve

    Returns
    -------
    SourceField
    """
    k, offsets = wavenumbers[:, None], (points - source)[:, None]
    radial = offsets[..., :2].norm(dim=-1, keepdim=True).clamp(min=1e-9)
    height = offsets[..., 2:] + 2 * source[2]
    cosines, weights = _build_contour(k, float(radial.max()), height, curve)
    sine_squared = (1 - cosines**2).real
    admittance = curve.evaluate(sine_squared)
    # A lossless or active estimate would put the pole on the path; moving it adds a valid wave.
    denominator = cosines + torch.complex(
        admittance.real.clamp(min=MIN_CONDUCTANCE), admittance.imag
    )
    amplitudes = 2j * k * weights / denominator
    lateral = k * sine_squared.sqrt()
    argument = radial * lateral[:, None]
    angle, decay = -height * (k * cosines.real)[:, None], height * (k * cosines.imag)[:, None]
    vertical = torch.complex(angle.cos(), angle.sin()) * decay.exp()
    reflected = amplitudes * admittance
    by_node = (amplitudes * cosines / denominator)[..., None] * curve.build_node_weights(
        sine_squared
    )
    columns = torch.cat([torch.stack([reflected, -1j * k * cosines * reflected], -1), by_node], -1)
    integrals = (torch.special.bessel_j0(argument) * vertical) @ columns
    radial_derivative = (torch.special.bessel_j1(argument) * vertical) @ (-lateral * reflected)[
        ..., None
    ]

    direct, direct_gradient = _evaluate_monopole(k, offsets)
    image, image_gradient = _evaluate_monopole(k, torch.cat([offsets[..., :2], height], -1))
    image_gradient += torch.cat(
        [radial_derivative * offsets[..., :2] / radial, integrals[..., 1:2]], -1
    )
    return SourceField(
        direct + image + integrals[..., 0],
        direct_gradient + image_gradient,
        image_gradient * k.new_tensor([-1, -1, 1]) - direct_gradient,
        integrals[..., 2:],
    )


def _evaluate_monopole(k: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
    distance = offsets.norm(dim=-1)
    value = torch.exp(-1j * k * distance) / distance
    return value, (value * (-1j * k - 1 / distance) / distance)[..., None] * offsets


def _build_contour(
    k: Tensor, max_radial: float, height: Tensor, curve: AdmittanceCurve
) -> tuple[Tensor, Tensor]:
    """(F, Q) cosines and weights. The nodes crowd around the surface wave's pole, c = −β."""
    min_height, max_height = float(height.min()), float(height.max())
    phase_span = float(k.max()) * (max_height**2 + max_radial**2) ** 0.5
    real, real_weights = (
        k.new_tensor(part) for part in roots_sh_legendre(int(14 + 0.45 * phase_span))
    )
    unit, unit_weights = (
        k.new_tensor(part) for part in roots_sh_legendre(int(36 + 12 * max_radial / min_height))
    )
    max_decay, centre = MAX_DECAY / (k * min_height), torch.zeros_like(k)
    for _ in range(3):
        pole = curve.evaluate(1 + centre**2)
        centre = pole.imag.clamp(min=0).minimum(max_decay / 2)
    width = (pole - 1j * centre).abs().clamp(min=MIN_CONDUCTANCE)
    low, high = (-centre / width).asinh(), ((max_decay - centre) / width).asinh()
    mapped = low + (high - low) * unit
    cosines = [(real + 0j).expand(len(k), -1), -1j * (centre + width * mapped.sinh())]
    weights = [
        (real_weights + 0j).expand(len(k), -1),
        1j * (high - low) * width * mapped.cosh() * unit_weights,
    ]
    return torch.cat(cosines, 1), torch.cat(weights, 1)
