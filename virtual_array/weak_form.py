"""The wall's flux from the solver's own equations: (K − k²M) p = −B ∂p/∂n at the wall's nodes.

This has none of the mesh's dispersion, but holds only with the solver's element matrices. The
interior rows, whose right-hand side is zero, identify the mass matrix and measure the match.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from zetafield.cabin_models.field import NodalField
from zetafield.cabin_models.mesh.subsampling import sample_farthest_points, subsample_indices
from zetafield.virtual_array.local_cells import CellBlock
from zetafield.virtual_array.local_system import LocalSystem, assemble_systems
from zetafield.virtual_array.ridge_regression import compute_rms, select_ridges
from zetafield.virtual_array.wall_flux import WallFlux, WallPoints, fit_admittance

MAX_INTERIOR_ROWS = 40
MAX_FITTED_BINS = 16
MIN_WALL_ROWS = 16
MAX_WALL_ROWS = 32
REWEIGHTING_COUNT = 6
RESIDUAL_QUANTILE = 0.75  # over the interior rows, a few of which may hold a source
SCALE_PRIOR_WEIGHT = 1e-4  # of the specified sound speed, relative to the data
DECISIVE_RESIDUAL_RATIO = 0.1
MAX_MISMATCH = 0.01
CORRELATION_LENGTH = 1.5  # of the remainder, in radii of the wall's rows

# The error of β. The factors were fitted to solutions with other elements, and with porous layers.
RESIDUAL_FACTOR = 0.25  # over the change of β that one row's residual amounts to
BIAS_PER_MISMATCH = 1.5  # relative
MAX_BIAS = 0.1  # relative, over (kh)² for the node spacing h
ROUGHNESS_FACTOR = 0.7  # over the change of β that the remainder's misfit amounts to
TRIM_BIAS = 0.2  # relative, over kh for linear and (kh)³ for quadratic elements
SIGNIFICANT_RESIDUALS = 3.0
MAX_LOCAL_REMAINDER = 1e-4  # as a change of β


@dataclass(frozen=True, eq=False)
class WeakForm:
    """A solver's equations around one array, fitted to its field at F wavenumbers.

    Attributes
    ----------
    system : LocalSystem
    points : (N, 3) ndarray
        In m.
    values : (N, F) complex ndarray
        In Pa.
    wavenumbers : (F,) ndarray
        In rad/m.
    mass_factors : (2,) complex ndarray
        Of the consistent and the lumped mass matrix. Their sum is the square of the solver's
        wavenumber over the specified one.
    residual : (F,) ndarray
        Of a typical interior row, in Pa·m.
    mismatch : (F,) ndarray
        `residual` relative to the mass term k²Mp.
    """

    system: LocalSystem
    points: np.ndarray
    values: np.ndarray
    wavenumbers: np.ndarray
    mass_factors: np.ndarray
    residual: np.ndarray
    mismatch: np.ndarray

    @classmethod
    def from_system(
        cls, system: LocalSystem, field: NodalField, wavenumbers: np.ndarray, bins: np.ndarray
    ) -> Self:
        """Fit the mass matrix to the interior rows, at the `wavenumbers` of a field's `bins`."""
        points = field.points[system.node_indices]
        values = field.values[np.ix_(system.node_indices, bins)]
        rows = system.interior_rows
        rows = rows[sample_farthest_points(points[rows], MAX_INTERIOR_ROWS)]
        stiffness_term = system.stiffness[rows] @ values
        mass_terms = np.stack([system.mass[rows] @ values, system.lumped_mass[rows] @ values], -1)
        mass_terms *= wavenumbers[:, None] ** 2
        scale = compute_rms(mass_terms[..., 0])
        subset = subsample_indices(len(bins), MAX_FITTED_BINS)
        factors = _fit_mass_factors(
            mass_terms[:, subset] / scale[subset, None], (stiffness_term / scale)[:, subset]
        )
        residual = np.quantile(
            abs(stiffness_term - mass_terms @ factors), RESIDUAL_QUANTILE, axis=0
        )
        return cls(system, points, values, wavenumbers, factors, residual, residual / scale)

    @property
    def is_matched(self) -> bool:
        """Whether the field satisfies the equations, up to rounding and the quadrature rule."""
        return bool(self.mismatch.min() < MAX_MISMATCH)

    def compute_flux(self, wall: WallPoints, *, is_porous: bool) -> tuple[WallFlux, np.ndarray]:
        """Solve the wall's rows for the flux.

        Parameters
        ----------
        wall : WallPoints
        is_porous : bool
            Whether the wall is known to be the interface with a meshed domain.

        Returns
        -------
        flux : WallFlux
        mismatch_std : (F,) ndarray
            The part of `flux.std` that is due to `residual`. The rest is due to the mesh of the
            trim, and any other estimate of the flux has it too.
        """
        system, wavenumbers = self.system, self.wavenumbers
        rows = self._select_wall_rows(wall)
        consistent_factor, lumped_factor = self.mass_factors
        mass = consistent_factor * system.mass[rows] + lumped_factor * system.lumped_mass[rows]
        loads = wavenumbers**2 * (mass @ self.values) - system.stiffness[rows] @ self.values
        wall_mass = self._select_wall_mass(rows, loads)
        weighted_pressure = wall_mass @ self.values
        admittance, remaining_loads = fit_admittance(wavenumbers, weighted_pressure, loads)
        remainder, misfit = self._fit_remainder(wall, rows, wall_mass, remaining_loads)

        unit_load = wavenumbers * compute_rms(weighted_pressure)  # that of |β| = 1
        squares = wavenumbers**2 * np.median(system.lumped_wall_mass.diagonal()[rows])  # (kh)²
        bias = np.minimum(BIAS_PER_MISMATCH * self.mismatch, MAX_BIAS * squares) * abs(admittance)
        mismatch_std = np.hypot(RESIDUAL_FACTOR * self.residual / unit_load, bias)
        trim_std = ROUGHNESS_FACTOR * misfit / unit_load
        # A boundary condition leaves no remainder, so one indicates trim with a mesh of its own.
        threshold = SIGNIFICANT_RESIDUALS * self.residual + MAX_LOCAL_REMAINDER * unit_load
        if is_porous or np.median(compute_rms(remaining_loads) / threshold) > 1:
            # In porous trim, the square of the wavenumber grows more slowly than k².
            trim_bias = TRIM_BIAS * squares ** (system.order - 0.5)
            trim_std = np.maximum(trim_std, trim_bias * abs(admittance))
        return WallFlux(admittance, remainder, np.hypot(mismatch_std, trim_std)), mismatch_std

    def _fit_remainder(
        self, wall: WallPoints, rows: np.ndarray, wall_mass: np.ndarray, loads: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit a smooth g to B g = `loads`. Return it at `wall`, (S, F), and the (F,) misfit."""
        radius = max(cdist(self.points[rows], wall.points[:1]).max(), wall.radius)
        columns = np.flatnonzero(wall_mass.any(axis=0))
        points, wall_mass = self.points[columns], wall_mass[:, columns]
        distances = cdist(np.vstack([wall.points, points]), points) / (CORRELATION_LENGTH * radius)
        kernel = np.exp(-(distances**2)) @ wall_mass.T
        target_kernel, node_kernel = np.split(kernel, [len(wall.points)])
        _, coefficients, misfit = select_ridges(wall_mass @ node_kernel, loads)
        return target_kernel @ coefficients, misfit

    def _select_wall_rows(self, wall: WallPoints) -> np.ndarray:
        """Select evenly distributed rows under the array, or else the nearest."""
        rows = self.system.wall_rows
        distances = np.linalg.norm(self.points[rows] - wall.points[0], axis=1)
        rows = rows[distances <= max(wall.radius, np.sort(distances)[:MIN_WALL_ROWS][-1])]
        return rows[sample_farthest_points(self.points[rows], MAX_WALL_ROWS)]

    def _select_wall_mass(self, rows: np.ndarray, loads: np.ndarray) -> np.ndarray:
        """Lump B like the mass matrix, unless the loads clearly fit a consistent or a lumped B."""
        consistent = self.system.wall_mass[rows].toarray()
        lumped = self.system.lumped_wall_mass[rows].toarray()
        fraction = np.clip((self.mass_factors[1] / self.mass_factors.sum()).real, 0, 1)
        candidates = [consistent + fraction * (lumped - consistent), consistent, lumped]
        residuals = [
            compute_rms(fit_admittance(self.wavenumbers, candidate @ self.values, loads)[1]).sum()
            for candidate in candidates
        ]
        residuals[0] *= DECISIVE_RESIDUAL_RATIO
        return candidates[np.argmin(residuals)]


def fit_weak_form(
    blocks: Sequence[CellBlock], field: NodalField, wavenumbers: np.ndarray, bins: np.ndarray
) -> WeakForm | None:
    """Find the family of elements whose equations a field satisfies best.

    Parameters
    ----------
    blocks : sequence of CellBlock
    field : NodalField
    wavenumbers : (F,) ndarray
        In rad/m.
    bins : (F,) int ndarray
        Indices into the field's frequencies.

    Returns
    -------
    WeakForm or None
        None if the field's points are not the nodes of these cells.
    """
    systems = assemble_systems(blocks, field)
    forms = [WeakForm.from_system(system, field, wavenumbers, bins) for system in systems]
    return min(forms, key=lambda form: np.median(form.mismatch), default=None)


def _fit_mass_factors(mass_terms: np.ndarray, stiffness_term: np.ndarray) -> np.ndarray:
    """Fit (R, F, 2) `mass_terms` to the (R, F) `stiffness_term`, downweighting outliers."""
    # One plane wave on a uniform mesh determines a single factor; the prior then fixes their sum.
    prior_row = np.full(2, SCALE_PRIOR_WEIGHT * np.sqrt(stiffness_term.size))
    weights = np.ones(stiffness_term.shape)
    for _ in range(REWEIGHTING_COUNT):
        design = np.vstack([(weights[..., None] * mass_terms).reshape(-1, 2), prior_row])
        target = np.append(weights * stiffness_term, prior_row[0])
        factors = np.linalg.lstsq(design, target)[0]
        residuals = abs(stiffness_term - mass_terms @ factors) + 1e-15
        weights = 1 / (residuals + np.median(residuals, axis=0))
        weights /= np.median(weights)
    return factors
