"""The wave basis of a flat patch, which meets the boundary condition for any admittance.

Each wave is A + jβB. For a lateral wavevector κ and kz² = k² − |κ|², its parts are

    A = cos(kz z) f(κ·x)         (rigid part: ∂A/∂z = 0 at z = 0)
    B = k sin(kz z)/kz f(κ·x)    (pressure-release part: B = 0 and ∂B/∂z = kA at z = 0)

so ∂p/∂z = jkβp at z = 0. Opposite directions are paired as f = cos and f = sin, which keeps A and
B real. Waves with kz² < 0 are evanescent.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from math import pi, sqrt

import torch
from scipy.special import roots_sh_legendre
from torch import Tensor

from zetafield.inference.complex_algebra import split_complex
from zetafield.inference.wave.sources import sample_disc
from zetafield.inference.wave.tensor_batch import TensorBatch

EVANESCENT_RATES = (0.3, 0.8, 1.6, 3.2)  # |kz| × patch radius, for each evanescent ring
# The beam surrounds the direct wave, and represents the wavefront curvature of a nearby source.
BEAM_DIRECTION_COUNT = 10
BEAM_HALF_WIDTH = 0.2  # in |κ|/k
MIN_NORMAL_WAVENUMBER = 1e-6  # rad/m; avoids 0/0 at grazing incidence

_get_quadrature = cache(roots_sh_legendre)


@dataclass(frozen=True)
class FlatBasis(TensorBatch):
    """Waves over the plane z = 0.

    The groups are the direct wave, its beam, the diffuse field near grazing incidence, the diffuse
    field near normal incidence, and one group per evanescent ring. The diffuse field is split
    because an absorber attenuates grazing waves. A ring is a set of waves with equal |κ|.

    Attributes
    ----------
    radius : (P,) Tensor
        Patch radius in m.
    direct_direction : (P, 2) Tensor
        κ/k of the direct wave.
    azimuth_count : int
        Azimuths per half circle, in each ring.
    """

    radius: Tensor
    direct_direction: Tensor
    azimuth_count: int

    @property
    def group_sizes(self) -> list[int]:
        """The number of waves in each group."""
        ring_size = 2 * self.azimuth_count
        grazing_ring_count = self.azimuth_count // 4
        steep_ring_count = self.azimuth_count // 2 - grazing_ring_count
        diffuse_sizes = [ring_size * grazing_ring_count, ring_size * steep_ring_count]
        evanescent_sizes = [ring_size] * len(EVANESCENT_RATES)
        return [2, 2 * BEAM_DIRECTION_COUNT, *diffuse_sizes, *evanescent_sizes]

    @property
    def initial_variances(self) -> list[float]:
        """The initial prior variance of each group, relative to a bin's power."""
        return [0.5, 0.1, 0.3, 0.7, 1e-2, 1e-3, 1e-4, 1e-6]

    def build_design_matrix(self, wavenumbers: Tensor, microphone_positions: Tensor) -> Tensor:
        """Build the design matrix, which needs no rows for the boundary condition.

        Parameters
        ----------
        wavenumbers : (P, F) Tensor
            In rad/m.
        microphone_positions : (P, M, 3) Tensor
            In m.

        Returns
        -------
        (P, F, 2, M, J) Tensor
            The parts A and B.
        """
        return self.evaluate_waves(wavenumbers, microphone_positions)

    def build_gradient_matrices(
        self, wavenumbers: Tensor, microphone_positions: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Build the design matrix, and its part B with each wave multiplied by its sin²θ.

        Parameters
        ----------
        wavenumbers : (P, F) Tensor
            In rad/m.
        microphone_positions : (P, M, 3) Tensor
            In m.

        Returns
        -------
        design : (P, F, 2, R, J) Tensor
        gradient_matrix : (P, F, R, J) Tensor
        """
        design = self.build_design_matrix(wavenumbers, microphone_positions)
        beam_sines = self._compute_beam_directions().square().sum(-1).repeat_interleave(2, -1)
        k = wavenumbers[..., None]
        ring_sines = 1 - self._compute_ring_normals(k) / k**2
        sines = [
            beam_sines[:, None].expand(-1, k.shape[1], -1),
            ring_sines.repeat_interleave(2 * self.azimuth_count, -1),
        ]
        return design, design[:, :, 1] * torch.cat(sines, -1)[:, :, None]

    def evaluate_waves(self, wavenumbers: Tensor, points: Tensor) -> Tensor:
        """Evaluate all waves. On z = 0, A has unit power in each group but the two diffuse ones.

        Parameters
        ----------
        wavenumbers : (P, F) Tensor
            In rad/m.
        points : (P, N, 3) Tensor
            In m.

        Returns
        -------
        (P, F, 2, N, J) Tensor
            The parts A and B. The two diffuse groups have unit power together.
        """
        # With the points on the last axis, each product runs over long contiguous rows.
        waves = points.new_empty(*wavenumbers.shape, sum(self.group_sizes), 2, points.shape[1])
        for columns, normal_factors, lateral_factors in self._compute_factors(wavenumbers, points):
            output = waves[:, :, columns].unflatten(2, lateral_factors.shape[2:4])
            torch.mul(normal_factors[:, :, :, None], lateral_factors[..., None, :], out=output)
        return waves.movedim(2, -1)

    def sum_waves(
        self, wavenumbers: Tensor, points: Tensor, part_weights: Tensor, amplitudes: Tensor
    ) -> Tensor:
        """Evaluate a field, without storing each wave.

        Parameters
        ----------
        wavenumbers : (P, F) Tensor
            In rad/m.
        points : (P, N, 3) Tensor
            In m.
        part_weights : (P, F, 2) complex Tensor
        amplitudes : (P, F, J) complex Tensor

        Returns
        -------
        (P, F, N) complex Tensor
        """
        parts = points.new_zeros(*wavenumbers.shape, 2, 2, points.shape[1])
        for columns, normal_factors, lateral_factors in self._compute_factors(wavenumbers, points):
            rows = split_complex(amplitudes[..., columns].unflatten(2, lateral_factors.shape[2:4]))
            parts += (normal_factors[..., None, :] * (rows @ lateral_factors)[:, :, :, None]).sum(2)
        return (part_weights[..., None] * torch.complex(*parts.unbind(3))).sum(2)

    def compute_subsurface_points(self, lateral_points: Tensor, depth: float) -> Tensor:
        """Compute points at a constant depth behind the surface.

        Parameters
        ----------
        lateral_points : (N, 2) Tensor
            x and y in patch radii.
        depth : float
            In patch radii; negative for points in the air.

        Returns
        -------
        (P, N, 3) Tensor
            In m.
        """
        points = torch.nn.functional.pad(lateral_points, (0, 1), value=-depth)
        return self.radius[:, None, None] * points

    def _compute_beam_directions(self) -> Tensor:
        """Return (P, 1 + BEAM_DIRECTION_COUNT, 2) values of κ/k. The direct wave is first."""
        offsets = BEAM_HALF_WIDTH * sample_disc(BEAM_DIRECTION_COUNT, self.radius)
        return self.direct_direction[:, None] + torch.nn.functional.pad(offsets, (0, 0, 1, 0))

    def _compute_ring_normals(self, k: Tensor) -> Tensor:
        """Return kz² of the diffuse rings, then the evanescent rings, for (P, F, 1) wavenumbers."""
        cosines = k.new_tensor(_get_quadrature(self.azimuth_count // 2)[0])
        rates = k.new_tensor(EVANESCENT_RATES) / self.radius[:, None, None]
        return torch.cat([(k * cosines) ** 2, -(rates.expand(-1, k.shape[1], -1) ** 2)], -1)

    def _compute_factors(
        self, wavenumbers: Tensor, points: Tensor
    ) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """Yield the columns and the factors of the beam, then of the rings.

        D directions or rings have W waves each. The normal factors have the shape (P, F, D, 2, N),
        and the lateral factors (P, F, D, W, N).
        """
        beam_size = sum(self.group_sizes[:2])
        yield slice(beam_size), *self._compute_beam_factors(wavenumbers, points)
        yield slice(beam_size, None), *self._compute_ring_factors(wavenumbers, points)

    def _compute_beam_factors(self, wavenumbers: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """Return the normal and lateral factors of the direct wave and its beam."""
        directions = self._compute_beam_directions()
        normal_factors, phase = compute_plane_wave_terms(wavenumbers, directions, points)
        normal_factors[:, :, 1:] /= sqrt(BEAM_DIRECTION_COUNT)
        return normal_factors, torch.stack([phase.cos(), phase.sin()], -2)

    def _compute_ring_factors(self, wavenumbers: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """Return the normal and lateral factors of the diffuse rings, then the evanescent rings."""
        k = wavenumbers[..., None]
        # The diffuse field is a Gauss-Legendre quadrature over the cosine of the incidence angle.
        quadrature_weights = _get_quadrature(self.azimuth_count // 2)[1]
        kz_squared = self._compute_ring_normals(k)
        ring_powers = torch.cat(
            [k.new_tensor(quadrature_weights), k.new_ones(len(EVANESCENT_RATES))]
        )
        amplitudes = (ring_powers / self.azimuth_count).sqrt()
        normal_factors = _compute_normal_factors(k, kz_squared, points[..., 2])
        normal_factors *= amplitudes[:, None, None]

        azimuths = (torch.arange(self.azimuth_count).to(k) + 0.5) * pi / self.azimuth_count
        projections = torch.stack([azimuths.cos(), azimuths.sin()], -1) @ points[..., :2].mT
        lateral_wavenumbers = (k**2 - kz_squared).sqrt()[..., None, None, None]
        # A cosine that lags by π/2 is the sine.
        lags = k.new_tensor([0, pi / 2])[:, None, None]
        phase = torch.addcmul(-lags, lateral_wavenumbers, projections[:, None, None, None])
        return normal_factors, phase.cos_().flatten(3, 4)


def compute_plane_wave_terms(
    wavenumbers: Tensor, directions: Tensor, points: Tensor
) -> tuple[Tensor, Tensor]:
    """Compute the normal factors and the lateral phase of plane waves in D directions.

    Parameters
    ----------
    wavenumbers : (P, F) Tensor
        In rad/m.
    directions : (P, D, 2) Tensor
        κ/k.
    points : (P, N, 3) Tensor
        In m.

    Returns
    -------
    normal_factors : (P, F, D, 2, N) Tensor
        cos(kz z) and k sin(kz z)/kz.
    phase : (P, F, D, N) Tensor
        κ·x in rad.
    """
    k = wavenumbers[..., None]
    kz_squared = k**2 * (1 - directions.square().sum(-1))[:, None]
    phase = k[..., None] * (directions @ points[..., :2].mT)[:, None]
    return _compute_normal_factors(k, kz_squared, points[..., 2]), phase


def _compute_normal_factors(k: Tensor, kz_squared: Tensor, z: Tensor) -> Tensor:
    """Return cos(kz z) and k sin(kz z)/kz as (P, F, D, 2, N), for (P, F, D) kz² of either sign."""
    kz_magnitude = kz_squared.abs().sqrt().clamp(min=MIN_NORMAL_WAVENUMBER)[..., None]
    is_propagating = (kz_squared > 0).to(k)[..., None]
    heights = z[:, None, None]
    # One of the two arguments is zero, so the sum has either circular or hyperbolic functions.
    phase = is_propagating * kz_magnitude * heights
    growing = ((1 - is_propagating) * kz_magnitude * heights).exp_()
    hyperbolic_sine = (growing - growing.reciprocal()).mul_(0.5)
    even_part = (growing - hyperbolic_sine).mul_(phase.cos())
    odd_part = hyperbolic_sine.add_(phase.sin_()).mul_(k[..., None] / kz_magnitude)
    return torch.stack([even_part, odd_part], 3)
