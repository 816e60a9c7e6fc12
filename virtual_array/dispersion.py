"""A mesh's numerical dispersion, measured from a field's values without the solver's elements.

Near one array, the nodes' own errors hide the dispersion. So it is measured at several probes
far from the walls, and pooled.
"""

import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.stats import median_abs_deviation

from zetafield.cabin_models.air import Air
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.field import NodalField
from zetafield.cabin_models.mesh.subsampling import sample_farthest_points, subsample_indices
from zetafield.virtual_array.node_selection import (
    MAX_FITTED_NODES,
    MIN_FITTED_NODES,
    compute_spacing,
    select_visible_nodes,
)
from zetafield.virtual_array.ridge_regression import compute_rms
from zetafield.virtual_array.wave_fit import WaveFit

MAX_PROBES = 8
MAX_CANDIDATES = 2000
MIN_CLEARANCE_QUANTILE = 0.8  # of the candidates' distances from the walls
MAX_PROBE_BINS = 3
SEARCH_LIMIT = 0.7  # of the coefficient; a field's points may be closer than the solver's nodes
MAX_WAVENUMBER_ERROR = 0.3  # relative
SEARCH_TOLERANCE = 5e-4
NEGLIGIBLE_MISFIT = 2e-5  # of the pressure
MIN_COEFFICIENT = 0.002  # a smaller one changes β by under 0.001
SIGNIFICANT_ERRORS = 3.0  # standard errors

logger = logging.getLogger(__name__)


class Probe(NamedTuple):
    """N neighbouring nodes in the air.

    Attributes
    ----------
    centre : (3,) ndarray
        In m.
    fit : WaveFit
        Without targets.
    values : (N, F) complex ndarray
        In Pa.
    spacing : float
        See `compute_spacing`.
    """

    centre: np.ndarray
    fit: WaveFit
    values: np.ndarray
    spacing: float


class Dispersion(NamedTuple):
    """The coefficient a in the mesh's wavenumber k (1 + a (kh)²), for the node spacing h.

    Attributes
    ----------
    coefficient : float
        About −0.04 for linear elements with a consistent mass matrix, and 0.06 with a lumped one.
    std : float
    """

    coefficient: float = 0.0
    std: float = 0.0

    @property
    def is_significant(self) -> bool:
        """Whether the coefficient is large and certain enough to correct a wavenumber by."""
        return abs(self.coefficient) > max(MIN_COEFFICIENT, SIGNIFICANT_ERRORS * self.std)


def estimate_dispersion(cabin: Cabin, field: NodalField, air: Air) -> Dispersion:
    """Fit the dispersion in the top octave of a field's frequencies.

    Parameters
    ----------
    cabin : Cabin
    field : NodalField
    air : Air

    Returns
    -------
    Dispersion
    """
    wavenumbers = air.compute_wavenumber(field.frequencies)
    bins = np.flatnonzero(wavenumbers >= wavenumbers[-1] / 2)
    bins = bins[subsample_indices(len(bins), MAX_PROBE_BINS)]
    coefficients = [
        _fit_coefficient(probe, wavenumbers[bins], probe.values[:, bins])
        for probe in iterate_probes(cabin, field, air)
    ]
    dispersion = (
        Dispersion(*compute_median_and_error(coefficients)) if coefficients else Dispersion()
    )
    logger.info("The field's dispersion is (%.4f ± %.4f) (kh)²", *dispersion)
    return dispersion


def iterate_probes(cabin: Cabin, field: NodalField, air: Air) -> Iterator[Probe]:
    """Select groups of nodes in the air, far from each other and from the walls.

    Parameters
    ----------
    cabin : Cabin
    field : NodalField
    air : Air

    Yields
    ------
    Probe
        At most `MAX_PROBES`.
    """
    boundary = cabin.boundary
    candidates = field.points[subsample_indices(len(field.points), MAX_CANDIDATES)]
    distances, triangle_indices = boundary.tree.query(candidates)
    offsets = candidates - boundary.tree.data[triangle_indices]
    clearances = distances * np.sign(
        np.vecdot(offsets, boundary.mesh.face_normals[triangle_indices])
    )
    candidates = candidates[clearances >= np.quantile(clearances, MIN_CLEARANCE_QUANTILE)]
    for centre in candidates[sample_farthest_points(candidates, MAX_PROBES)]:
        _, indices = field.tree.query(centre, min(4 * MAX_FITTED_NODES, len(field.points)))
        indices = select_visible_nodes(cabin, field, indices, centre)
        distances = np.linalg.norm(field.points[indices] - centre, axis=1)
        indices = indices[distances.argsort()[:MAX_FITTED_NODES]]
        if len(indices) >= MIN_FITTED_NODES:
            nodes = field.points[indices]
            fit = WaveFit.from_points(
                nodes, nodes[:0], air.compute_wavenumber(field.frequencies)[-1]
            )
            yield Probe(centre, fit, field.values[indices], compute_spacing(nodes))


def compute_median_and_error(values: np.ndarray | list[float]) -> tuple[float, float]:
    """Compute the median of `values` and its standard error."""
    std = median_abs_deviation(values, axis=None, scale="normal")
    return float(np.median(values)), float(std * np.sqrt(np.pi / 2 / np.size(values)))


def _fit_coefficient(probe: Probe, wavenumbers: np.ndarray, values: np.ndarray) -> float:
    squares, values = (wavenumbers * probe.spacing) ** 2, values / compute_rms(values)

    def sum_squared_misfits(coefficient: float) -> float:
        mesh_wavenumbers = wavenumbers * (1 + coefficient * squares)
        return float(np.sum(probe.fit.compute_misfits(mesh_wavenumbers, values) ** 2))

    if sum_squared_misfits(0) < NEGLIGIBLE_MISFIT**2:
        return 0.0
    limit = min(SEARCH_LIMIT, MAX_WAVENUMBER_ERROR / squares[-1])
    options = {"xatol": SEARCH_TOLERANCE}
    return minimize_scalar(sum_squared_misfits, bounds=(-limit, limit), options=options).x
