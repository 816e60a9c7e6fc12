"""Resampling of a nodal field at an array, with the correction of its solver's error."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zetafield.cabin_models.air import Air
from zetafield.cabin_models.field import POINT_TOLERANCE, NodalField
from zetafield.virtual_array.dispersion import Dispersion, estimate_dispersion
from zetafield.virtual_array.fitted_flux import compute_dispersion_std, estimate_flux
from zetafield.virtual_array.local_cells import CellIndex
from zetafield.virtual_array.node_selection import (
    compute_spacing,
    select_array_nodes,
    select_sources,
    validate_resolution,
)
from zetafield.virtual_array.placement import Placement
from zetafield.virtual_array.ridge_regression import compute_rms
from zetafield.virtual_array.wall_flux import WallFlux, WallPoints
from zetafield.virtual_array.wave_fit import WaveFit
from zetafield.virtual_array.weak_form import WeakForm, fit_weak_form

CORRELATION_FACTOR = 2.0  # a solver's errors correlate between nodes, so they average out less
GRADIENT_GAIN = 0.3  # the error of a fit's gradient at the wall, in misfits per node spacing
MAX_CORNER_FRACTION = 0.5  # of a field's points; with more, it was exported at the corners
NOISE_FRACTION = 0.3  # of the weak form's error, declared as noise so that an engine tolerates it

logger = logging.getLogger(__name__)


class ArraySamples(NamedTuple):
    """The fields of a `Measurement` that come from the sound field, for M microphones and F bins.

    Attributes
    ----------
    pressure : (M, F) complex ndarray
    noise_std : (M, F) ndarray or None
    solver_std : (F,) ndarray or None
    """

    pressure: np.ndarray
    noise_std: np.ndarray | None = None
    solver_std: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Resampler:
    """What all arrays in one nodal field have in common.

    Attributes
    ----------
    cells : CellIndex
    field : NodalField
    air : Air
    bins : (F,) int ndarray
        Ascending indices into the field's frequencies.
    """

    cells: CellIndex
    field: NodalField
    air: Air
    bins: np.ndarray

    def sample_array(self, placement: Placement) -> ArraySamples:
        """Predict the pressure at an array's microphones from the surrounding nodes.

        Parameters
        ----------
        placement : Placement

        Returns
        -------
        ArraySamples
        """
        wall, positions = WallPoints.from_placement(placement), placement.positions
        weak_form = self.fit_weak_form(placement)
        is_linear = weak_form is not None and weak_form.is_matched and weak_form.system.order == 1
        fit, values, spacing = self._fit_nodes(
            self._corner_field if is_linear else self.field,
            placement,
            np.vstack([positions, wall.stencil]),
        )
        wavenumbers = self.wavenumbers
        prediction = fit.predict_pressure(wavenumbers, values)
        pressure, wall_values = np.split(prediction.pressure, [len(positions)])

        # The nodes' misfit limits the accuracy of the fit's own gradient, and so of β.
        gradient_std = GRADIENT_GAIN * prediction.misfit / spacing
        fit_std = gradient_std / (wavenumbers * compute_rms(wall_values))
        flux = weak_form and self._compute_weak_flux(weak_form, placement, wall, spacing, fit_std)
        if flux:
            height = np.mean((positions - placement.centre) @ placement.normal)
            noise_std = NOISE_FRACTION * flux.std * wavenumbers * height * compute_rms(pressure)
            noise_std = np.broadcast_to(noise_std, pressure.shape)
        else:
            dispersion = self._dispersion
            if dispersion.is_significant:
                errors = dispersion.coefficient * (wavenumbers * spacing) ** 2
                prediction = fit.predict_pressure(wavenumbers * (1 + errors), values)
            flux = estimate_flux(wall, prediction, wavenumbers, spacing, dispersion)
            noise_gain = prediction.noise_gain[: len(positions)]
            noise_std = CORRELATION_FACTOR * prediction.misfit * noise_gain
        correction, solver_std = wall.compute_correction(flux, wavenumbers, wall_values, positions)
        return ArraySamples(pressure + correction, noise_std, solver_std)

    @property
    def wavenumbers(self) -> np.ndarray:
        """(F,) k of the selected bins, in rad/m."""
        return self.air.compute_wavenumber(self.field.frequencies[self.bins])

    def fit_weak_form(self, placement: Placement) -> WeakForm | None:
        """Fit the solver's equations around an array. None if the field is from another mesh."""
        blocks = self.cells.select_cells(placement)
        return fit_weak_form(blocks, self.field, self.wavenumbers, self.bins)

    def _compute_weak_flux(
        self,
        weak_form: WeakForm,
        placement: Placement,
        wall: WallPoints,
        spacing: float,
        fit_std: np.ndarray,
    ) -> WallFlux | None:
        """Return the flux from the solver's equations, if it is more accurate than the fit's."""
        flux, std = weak_form.compute_flux(wall, is_porous=self.cells.is_porous(placement))
        logger.debug("The weak form's mismatch is %.1e at %r", weak_form.mismatch[-1], placement)
        if np.median(fit_std - std) > 0:
            return flux
        helmholtz_numbers = self.wavenumbers * spacing
        dispersion_std = compute_dispersion_std(
            self._dispersion, helmholtz_numbers, flux.admittance
        )
        return flux if np.median(np.hypot(fit_std, dispersion_std) - std) > 0 else None

    def _fit_nodes(
        self, field: NodalField, placement: Placement, targets: np.ndarray
    ) -> tuple[WaveFit, np.ndarray, float]:
        """Return the fit from N nodes to `targets`, their (N, F) values and their spacing."""
        cabin = self.cells.cabin
        node_indices = select_array_nodes(cabin, field, placement)
        nodes, values = field.points[node_indices], field.values[node_indices]
        spacing = compute_spacing(nodes)
        validate_resolution(nodes, spacing, placement, field.frequencies[-1], self.air)
        wavenumbers = self.air.compute_wavenumber(field.frequencies)
        sources = select_sources(cabin, np.vstack([nodes, placement.positions]))
        logger.debug("Fitting %d nodes and %d sources for %r", len(nodes), len(sources), placement)
        fit = WaveFit.from_points(nodes, targets, wavenumbers[-1], sources)
        return fit.tune_scattering(wavenumbers, values), values[:, self.bins], spacing

    @cached_property
    def _corner_field(self) -> NodalField:
        """The field at the corners only: a wave fit overfits a linear solution between them."""
        field = self.field
        _, indices = field.tree.query(self.cells.corners, distance_upper_bound=POINT_TOLERANCE)
        indices = np.setdiff1d(indices, len(field.points))
        if len(indices) > MAX_CORNER_FRACTION * len(field.points):
            return field
        return replace(field, points=field.points[indices], values=field.values[indices])

    @cached_property
    def _dispersion(self) -> Dispersion:
        return estimate_dispersion(self.cells.cabin, self.field, self.air)
