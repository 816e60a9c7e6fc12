"""Sampling of a field that can be evaluated at the microphones, such as a live model's.

Inside its elements, a finite-element solution is far less accurate than at their nodes. So a
linear or quadratic one is evaluated at the nodes, and resampled like an export.
"""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from zetafield.cabin_models.air import Air
from zetafield.cabin_models.field import NodalField, PressureField, get_capabilities
from zetafield.cabin_models.mesh.elements import ELEMENT_FAMILIES, get_element
from zetafield.cabin_models.mesh.subsampling import subsample_indices
from zetafield.cabin_models.validation import InputError
from zetafield.virtual_array.local_cells import CellIndex
from zetafield.virtual_array.placement import Placement
from zetafield.virtual_array.resampling import ArraySamples, Resampler
from zetafield.virtual_array.ridge_regression import compute_rms
from zetafield.virtual_array.wave_fit import WaveFit

MAX_TESTED_MICROPHONES = 24
MAX_TESTED_PLACEMENTS = 4
STENCIL = np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])
DIFFERENCE_STEP = 2e-4  # m; it causes a residual of 3e-5 at 5 kHz
MAX_EXACT_RESIDUAL = 1e-3  # of the Helmholtz equation, relative to k²p
MAX_CELL_SIZE = 0.2  # m; a larger face is from a surface mesh, not from the solver's
PROBE_OFFSET = 0.5  # of the probes from the upper layer, as a fraction of the array's radius
MIN_PROBE_COUNT = 5  # in the air
# These factors were fitted to solutions of orders 1 to 4 on tetrahedra.
TWO_LAYER_FACTOR = 0.65
SMOOTH_ERROR_FACTOR = 2.0
LAYER_ERROR_FACTOR = 0.2

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class DirectSampler:
    """A field's values at several arrays, at F of its frequencies.

    Attributes
    ----------
    cells : CellIndex
    wavenumbers : (F,) ndarray
        In rad/m.
    pressures : mapping of Placement to (M, F) complex ndarray
        In Pa.
    is_exact : bool
        Whether the field is known to satisfy the Helmholtz equation.
    resampler : Resampler or None
        Of the values at the nodes, if those satisfy the equations of linear or quadratic elements.
    probe_pressures : mapping of Placement to (M/2, F) complex ndarray, or None
        In Pa, at a third layer above each array; NaN outside the air. None if the field is exact or
        is known at the microphones only.
    """

    cells: CellIndex
    wavenumbers: np.ndarray
    pressures: Mapping[Placement, np.ndarray]
    is_exact: bool = False
    resampler: Resampler | None = None
    probe_pressures: Mapping[Placement, np.ndarray] | None = None

    @classmethod
    def from_field(
        cls,
        cells: CellIndex,
        field: PressureField,
        placements: Sequence[Placement],
        air: Air,
        bins: np.ndarray,
    ) -> Self:
        """Evaluate a field for all placements together, as each call may be slow.

        Parameters
        ----------
        cells : CellIndex
        field : PressureField
        placements : sequence of Placement
        air : Air
        bins : (F,) int ndarray
            Ascending indices into the field's frequencies.

        Returns
        -------
        DirectSampler
        """
        logger.debug("Evaluating the field at %d placements", len(placements))
        wavenumbers = air.compute_wavenumber(field.frequencies)
        positions = np.concatenate([placement.positions for placement in placements])
        stops = np.cumsum([len(placement.positions) for placement in placements])
        covers_cabin = get_capabilities(field).covers_cabin
        stencil = _build_stencil(positions) if covers_cabin else positions[:0]
        *arrays, stencil_values = np.split(field.pressure(np.vstack([positions, stencil])), stops)
        pressures = dict(zip(placements, (array[:, bins] for array in arrays), strict=True))
        if not covers_cabin:
            return cls(cells, wavenumbers[bins], pressures)
        if _compute_helmholtz_residual(stencil_values[:, -1], wavenumbers[-1]) < MAX_EXACT_RESIDUAL:
            return cls(cells, wavenumbers[bins], pressures, is_exact=True)
        probe_pressures = _evaluate_probes(field, placements, bins)
        sampler = cls(cells, wavenumbers[bins], pressures, probe_pressures=probe_pressures)
        if not cells.cabin.cells:
            return sampler

        indices = subsample_indices(len(placements), MAX_TESTED_PLACEMENTS)
        subset = [placements[index] for index in indices]
        resampler = Resampler(cells, _evaluate_nodes(cells, field, subset), air, bins)
        if not any(_is_matched(resampler, placement) for placement in subset):
            return sampler
        logger.info("The field is of first or second order; evaluating it at the mesh's nodes")
        if len(subset) < len(placements):
            resampler = Resampler(cells, _evaluate_nodes(cells, field, placements), air, bins)
        return replace(sampler, resampler=resampler)

    def sample_array(self, placement: Placement) -> ArraySamples:
        """Return the samples of one of the placements.

        Parameters
        ----------
        placement : Placement

        Returns
        -------
        ArraySamples
        """
        if self.resampler and _is_matched(self.resampler, placement):
            with suppress(InputError):  # the nodes are too few or too far apart for a wave fit
                return self.resampler.sample_array(placement)
        pressure = self.pressures[placement]
        # `Measurement` reports values that are not finite, and bins that are zero.
        if self.is_exact or not (np.isfinite(pressure).all() and pressure.any(axis=0).all()):
            return ArraySamples(pressure)
        return ArraySamples(pressure, solver_std=self._estimate_error(placement, pressure))

    def _estimate_error(self, placement: Placement, pressure: np.ndarray) -> np.ndarray:
        """Scale the misfit of a wave fit to the (F,) error of β, most of which is smooth."""
        positions, radius = placement.positions, placement.radius
        cell_size = min(self.cells.compute_face_size(placement), MAX_CELL_SIZE)
        layer_phases = self.wavenumbers * np.ptp(positions @ placement.normal)
        probe_pressure = self.probe_pressures[placement] if self.probe_pressures else pressure[:0]
        is_inside = np.isfinite(probe_pressure).all(axis=1)
        if is_inside.sum() < MIN_PROBE_COUNT:
            # Two layers do not reveal the elements' order, so the factor allows for the lowest.
            misfit = self._compute_misfit(positions, pressure / compute_rms(pressure))
            return TWO_LAYER_FACTOR * misfit * cell_size / radius / layer_phases**1.5

        misfit = self._compute_misfit(
            np.vstack([positions, _locate_probes(placement)[is_inside]]),
            np.vstack([pressure, probe_pressure[is_inside]]) / compute_rms(pressure),
        )
        smooth_std = SMOOTH_ERROR_FACTOR * misfit * cell_size / (self.wavenumbers * radius**2)
        # Closely spaced layers amplify only the large misfit of low-order or coarse elements.
        layer_std = LAYER_ERROR_FACTOR * misfit**1.5 / layer_phases**3
        return np.hypot(smooth_std, layer_std)

    def _compute_misfit(self, points: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Compute the (F,) RMS leave-one-out residual of the (N, F) `values` at `points`."""
        fit = WaveFit.from_points(points, points[:0], self.wavenumbers[-1])
        return fit.predict_pressure(self.wavenumbers, values).misfit


def _locate_probes(placement: Placement) -> np.ndarray:
    """Compute the (M/2, 3) points of a third layer above an array.

    Any smooth values on two layers fit some solution of the Helmholtz equation, so without a third
    the misfit misses the error within one large element.
    """
    heights = placement.positions @ placement.normal
    upper_layer = placement.positions[heights > heights.mean()]
    return upper_layer + PROBE_OFFSET * placement.radius * placement.normal


def _evaluate_probes(
    field: PressureField, placements: Sequence[Placement], bins: np.ndarray
) -> dict[Placement, np.ndarray]:
    """Evaluate a field at `_locate_probes` of all placements in one call."""
    layers = [_locate_probes(placement) for placement in placements]
    stops = np.cumsum([len(layer) for layer in layers])
    values = field.pressure(np.concatenate(layers))[:, bins]
    return dict(zip(placements, np.split(values, stops[:-1]), strict=True))


def _build_stencil(positions: np.ndarray) -> np.ndarray:
    """Build the (7 n, 3) points of a finite-difference Laplacian at a subset of `positions`."""
    centres = positions[subsample_indices(len(positions), MAX_TESTED_MICROPHONES)]
    return (DIFFERENCE_STEP * STENCIL[:, None] + centres).reshape(-1, 3)


def _compute_helmholtz_residual(stencil_values: np.ndarray, wavenumber: float) -> float:
    """Compute |∇²p + k²p| / |k²p| from the (7 n,) pressure at the points of `_build_stencil`."""
    pressure = stencil_values.reshape(len(STENCIL), -1)
    laplacian = np.sum(pressure[1:] - pressure[0], axis=0) / DIFFERENCE_STEP**2
    mass_term = wavenumber**2 * pressure[0]
    return np.linalg.norm(laplacian + mass_term) / np.linalg.norm(mass_term).clip(min=1e-300)


def _evaluate_nodes(
    cells: CellIndex, field: PressureField, placements: Sequence[Placement]
) -> NodalField:
    """Evaluate a field at the nodes of the quadratic cells around each array."""
    point_sets = []
    for placement in placements:
        for block in cells.select_cells(placement):
            element = get_element(ELEMENT_FAMILIES[1][block.geometry.linear_type])
            point_sets.append(np.unique(block.locate_nodes(element).reshape(-1, 3), axis=0))
    points = np.unique(np.concatenate(point_sets), axis=0)
    values = field.pressure(points)
    is_inside = np.isfinite(values).all(axis=1)
    return NodalField(field.frequencies, points[is_inside], values[is_inside], field.air)


def _is_matched(resampler: Resampler, placement: Placement) -> bool:
    weak_form = resampler.fit_weak_form(placement)
    return weak_form is not None and weak_form.is_matched
