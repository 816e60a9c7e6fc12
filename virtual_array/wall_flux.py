"""The normal gradient of a solver's field at the wall, and its imposition on sampled pressures.

A solver's nodal values are accurate to a few percent on a coarse mesh, which is more than the
differences that determine the impedance. The wall's flux can be known far better than that, so the
microphones get the nearest solution of the Helmholtz equation that has this flux.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from zetafield.cabin_models.mesh.subsampling import sample_farthest_points
from zetafield.virtual_array.placement import Placement
from zetafield.virtual_array.ridge_regression import compute_rms
from zetafield.virtual_array.wave_fit import WaveFit, build_interpolation_matrix

WALL_POINT_COUNT = 33
DIFFERENCE_STEP = 1e-3  # as a fraction of the footprint's radius
CONTINUATION_STEP = 1e-2  # the same, for the correction, which needs less accuracy
CONTINUATION_RIDGE = 1e-13
CONTINUATION_ERROR = 0.01  # relative; the correction has the flux at the wall's points only
MAX_CONTINUATION_KNOTS = 8


@dataclass(frozen=True, eq=False)
class WallFlux:
    """The gradient ∂p/∂n = jkβp + g at S wall points, with n into the air.

    Attributes
    ----------
    admittance : (F,) complex ndarray
        The β that fits best.
    remainder : (S, F) complex ndarray
        g, in Pa/m. Zero on a homogeneous wall that reacts locally.
    std : (F,) ndarray
        The systematic RMS error of the wall's effective β.
    """

    admittance: np.ndarray
    remainder: np.ndarray
    std: np.ndarray


@dataclass(frozen=True, eq=False)
class WallPoints:
    """S points that cover an array's footprint.

    Attributes
    ----------
    points : (S, 3) ndarray
        In m. The first is the footprint's centre.
    normals : (S, 3) ndarray
        Into the air.
    radius : float
        Of the footprint, in m.
    """

    points: np.ndarray
    normals: np.ndarray
    radius: float

    @classmethod
    def from_placement(cls, placement: Placement) -> Self:
        """Select evenly distributed points of a placement's surface."""
        indices = sample_farthest_points(placement.surface_points, WALL_POINT_COUNT)
        normals = placement.surface_normals[indices]
        return cls(placement.surface_points[indices], normals, placement.radius)

    @property
    def stencil(self) -> np.ndarray:
        """(2 S, 3) points just in front of the wall, then just behind it, in m."""
        return self._offset_points(DIFFERENCE_STEP)

    def differentiate_pressure(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Convert (2 S, F) values at `stencil` to the (S, F) pressure and ∂p/∂n at the wall."""
        front, back = np.split(values, 2)
        return (front + back) / 2, (front - back) / (2 * DIFFERENCE_STEP * self.radius)

    def compute_correction(
        self, flux: WallFlux, wavenumbers: np.ndarray, values: np.ndarray, positions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Compute the field that is zero at the wall, and that gives another field a given flux.

        Parameters
        ----------
        flux : WallFlux
        wavenumbers : (F,) ndarray
            In rad/m, ascending.
        values : (2 S, F) complex ndarray
            The other field at `stencil`, in Pa.
        positions : (M, 3) ndarray
            In m.

        Returns
        -------
        correction : (M, F) complex ndarray
            At `positions`, in Pa.
        std : (F,) ndarray
            The RMS error of the corrected field's β, including that of `flux`.
        """
        pressure, gradient = self.differentiate_pressure(values)
        missing_gradient = 1j * wavenumbers * flux.admittance * pressure + flux.remainder - gradient
        knots = wavenumbers
        if len(knots) > MAX_CONTINUATION_KNOTS:
            knots = np.linspace(wavenumbers[0], wavenumbers[-1], MAX_CONTINUATION_KNOTS)
        fit = WaveFit.from_points(self._offset_points(CONTINUATION_STEP), positions, knots[-1])
        weights = fit.compute_weights(knots, np.full(len(knots), CONTINUATION_RIDGE))
        front_weights, back_weights = np.split(weights, 2, axis=2)
        responses = CONTINUATION_STEP * self.radius * (front_weights - back_weights)
        interpolation = build_interpolation_matrix(knots, wavenumbers, degree=5)
        correction = np.einsum("fk,kmf->mf", interpolation, responses @ missing_gradient)
        admittance_change = compute_rms(missing_gradient) / (wavenumbers * compute_rms(pressure))
        return correction, np.hypot(flux.std, CONTINUATION_ERROR * admittance_change)

    def _offset_points(self, step: float) -> np.ndarray:
        offsets = step * self.radius * self.normals
        return np.vstack([self.points + offsets, self.points - offsets])


def fit_admittance(
    wavenumbers: np.ndarray, pressure: np.ndarray, gradient: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit ``gradient = jkβ pressure`` by least squares.

    Parameters
    ----------
    wavenumbers : (F,) ndarray
        In rad/m.
    pressure, gradient : (S, F) complex ndarray

    Returns
    -------
    admittance : (F,) complex ndarray
    residual : (S, F) complex ndarray
        In the unit of `gradient`.
    """
    ratio = np.vecdot(pressure.T, gradient.T) / np.vecdot(pressure.T, pressure.T)
    return ratio / (1j * wavenumbers), gradient - ratio * pressure
