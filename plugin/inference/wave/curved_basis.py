"""The wave basis of a curved patch: plane waves and equivalent sources.

No closed form meets the boundary condition on a general surface, so ∂p/∂n − jkβp = 0 is imposed
by collocation, with one row of the design matrix per surface point. Like the waves of a flat
patch, these rows have the form A + jβB, with A = ∂p/∂n and B = −kp, both times the patch radius.
"""

from dataclasses import dataclass
from math import pi, sqrt
from typing import Self

import torch
from torch import Tensor

from zetafield.inference.complex_algebra import multiply_by_real
from zetafield.inference.wave.sources import sample_disc, sample_sphere
from zetafield.inference.wave.tensor_batch import TensorBatch

SOURCES_PER_GROUP = 48
SOURCE_LAYERS = ((0.5, 1.3), (1.2, 2.0))  # depth behind the surface and extent, in patch radii
# Sources on a sphere that encloses the array represent the scattering from nearby trim.
SPHERE_RADIUS = 3.0  # patch radii
SPHERE_CENTRE = (0, 0, 0.5)  # patch radii
CURVATURE_STEP = 0.01  # patch radii, of the second difference
DIFFERENCE_STEP = 1e-4  # patch radii; the central difference then has a relative error of 1e-8


@dataclass(frozen=True)
class CurvedBasis(TensorBatch):
    """Waves near a curved surface.

    The groups are the diffuse field, the enclosing sphere of sources, and one group per layer of
    sources behind the surface.

    Attributes
    ----------
    radius : (P,) Tensor
        Patch radius in m.
    surface : (P, 2, B, 3) Tensor
        Surface points in m, then their normals into the air.
    source_positions : (P, Q, 3) Tensor
        The equivalent sources in m: the sphere, then each layer.
    azimuth_count : int
        Angular resolution; its square is the number of plane-wave directions per hemisphere.
    """

    radius: Tensor
    surface: Tensor
    source_positions: Tensor
    azimuth_count: int

    @classmethod
    def from_surface(cls, radius: Tensor, surface: Tensor, azimuth_count: int) -> Self:
        """Position the sources for a `radius`, `surface` and `azimuth_count`, as in the class."""
        sphere = SPHERE_RADIUS * sample_sphere(SOURCES_PER_GROUP, radius)
        sphere = radius[:, None, None] * (sphere + sphere.new_tensor(SPHERE_CENTRE))
        basis, disc = (
            cls(radius, surface, sphere, azimuth_count),
            sample_disc(SOURCES_PER_GROUP, radius),
        )
        layers = [
            basis.compute_subsurface_points(extent * disc, depth) for depth, extent in SOURCE_LAYERS
        ]
        return cls(radius, surface, torch.cat([sphere, *layers], 1), azimuth_count)

    @property
    def group_sizes(self) -> list[int]:
        """The number of waves in each group."""
        layer_sizes = [SOURCES_PER_GROUP] * len(SOURCE_LAYERS)
        return [2 * self.azimuth_count**2, SOURCES_PER_GROUP, *layer_sizes]

    @property
    def initial_variances(self) -> list[float]:
        """The initial prior variance of each group, relative to a bin's power."""
        return [3.0, 1e-3, 1e-2, 0.1]

    def build_design_matrix(self, wavenumbers: Tensor, microphone_positions: Tensor) -> Tensor:
        """Build the design matrix: the boundary condition's rows, then the microphones' rows.

        Parameters
        ----------
        wavenumbers : (P, F) Tensor
            In rad/m.
        microphone_positions : (P, M, 3) Tensor
            In m.

        Returns
        -------
        (P, F, 2, R, J) Tensor
            The parts A and B.
        """
        points, normals = self.surface.unbind(1)
        surface_point_count = points.shape[1]
        waves = self._evaluate_rigid_part(wavenumbers, torch.cat([points, microphone_positions], 1))
        rigid_part, release_part = waves[..., :surface_point_count].unbind(3)
        k, radius = wavenumbers[..., None, None], self.radius[:, None, None]
        torch.mul(rigid_part, -k * radius[..., None], out=release_part)

        # The central differences of the paths and of the amplitudes do not depend on k.
        offsets = DIFFERENCE_STEP * radius * normals
        paths, lags, amplitudes = self._compute_wave_terms(
            torch.cat([points, points + offsets, points - offsets], 1)
        )
        path, air_path, solid_path = paths.chunk(3, -1)
        amplitude, air_amplitude, solid_amplitude = amplitudes.chunk(3, -1)
        rigid_part *= (air_amplitude - solid_amplitude) / (2 * DIFFERENCE_STEP * amplitude)
        path_factor = amplitude * (solid_path - air_path) / (2 * DIFFERENCE_STEP)
        rigid_part.addcmul_(torch.addcmul(-lags, k, path).sin_().mul_(k), path_factor)
        return waves.movedim(2, -1)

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
        # On the surface, sin²θ·p is p + (∂²p/∂n²)/k², but for a term that an offset of β absorbs.
        points, normals = self.surface.unbind(1)
        offsets = CURVATURE_STEP * self.radius[:, None, None] * normals
        span = (wavenumbers * self.radius[:, None])[..., None, None]
        sides = self.evaluate_waves(wavenumbers, torch.cat([points + offsets, points - offsets], 1))
        centre = design[:, :, 1, : points.shape[1]] / -span
        curvature = (sum(sides[:, :, 0].chunk(2, -2)) - 2 * centre) / (CURVATURE_STEP * span) ** 2
        rows = -span * (centre + curvature)
        return design, torch.nn.functional.pad(rows, (0, 0, 0, microphone_positions.shape[1]))

    def evaluate_waves(self, wavenumbers: Tensor, points: Tensor) -> Tensor:
        """Evaluate all waves in the air, where they do not depend on β.

        Parameters
        ----------
        wavenumbers : (P, F) Tensor
            In rad/m.
        points : (P, N, 3) Tensor
            In m.

        Returns
        -------
        (P, F, 2, N, J) Tensor
            The part A, which is the pressure, and the part B, which is zero.
        """
        return self._evaluate_rigid_part(wavenumbers, points).movedim(2, -1)

    def sum_waves(
        self, wavenumbers: Tensor, points: Tensor, part_weights: Tensor, amplitudes: Tensor
    ) -> Tensor:
        """Evaluate a field.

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
        pressure = multiply_by_real(amplitudes, self._evaluate_pressure(wavenumbers, points))
        return part_weights[..., :1] * pressure

    def compute_subsurface_points(self, lateral_points: Tensor, depth: float) -> Tensor:
        """Compute points behind the paraboloid that is fitted to the surface normals.

        The paraboloid extrapolates the surface beyond its outermost points.

        Parameters
        ----------
        lateral_points : (N, 2) Tensor
            x and y in patch radii.
        depth : float
            Along −z, in patch radii; negative for points in the air.

        Returns
        -------
        (P, N, 3) Tensor
            In m.
        """
        surface_xy, normals_xy = self.surface[..., :2].unbind(1)
        radius = self.radius[:, None, None]
        xy = radius * lateral_points
        fitted_normals_xy = xy @ surface_xy.pinverse() @ normals_xy
        surface_z = -(fitted_normals_xy * xy).sum(-1, keepdim=True) / 2
        return torch.cat([xy, surface_z - depth * radius], -1)

    def _evaluate_rigid_part(self, wavenumbers: Tensor, points: Tensor) -> Tensor:
        """Return (P, F, J, 2, N) waves whose part A is the pressure, and whose part B is zero."""
        pressure = self._evaluate_pressure(wavenumbers, points)
        return torch.nn.functional.pad(pressure[:, :, :, None], (0, 0, 0, 1))

    def _evaluate_pressure(self, wavenumbers: Tensor, points: Tensor) -> Tensor:
        """Return the real (P, F, J, N) pressure of each wave."""
        paths, lags, amplitudes = self._compute_wave_terms(points)
        return torch.addcmul(-lags, wavenumbers[..., None, None], paths).cos_().mul_(amplitudes)

    def _compute_wave_terms(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the terms of each wave's pressure, amplitude × cos(k × path − lag).

        The paths and the amplitudes have the shape (P, 1, J, N), and the lags (J, 1).
        """
        plane_paths = self._sample_directions() @ points.mT
        distances = (points[:, None] - self.source_positions[:, :, None]).norm(dim=-1)
        strengths = self.source_positions.norm(dim=-1, keepdim=True) / sqrt(SOURCES_PER_GROUP)
        # The plane waves span a monopole's regular part, sin(kr)/r.
        paths = torch.cat([plane_paths, distances], 1)
        plane_amplitudes = torch.full_like(plane_paths, 1 / self.azimuth_count)
        amplitudes = torch.cat([plane_amplitudes, strengths / distances], 1)
        lags = points.new_zeros(paths.shape[1], 1)
        lags[self.azimuth_count**2 : 2 * self.azimuth_count**2] = pi / 2
        return paths[:, None], lags, amplitudes[:, None]

    def _sample_directions(self) -> Tensor:
        """Return the direction of each cosine wave, then of each sine wave."""
        # A cosine and a sine span a direction and its opposite, so one hemisphere is sufficient.
        direction_count = self.azimuth_count**2
        return sample_sphere(2 * direction_count, self.radius)[:direction_count].repeat(2, 1)
