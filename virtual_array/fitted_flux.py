"""The wall's flux from a wave fit, for a field whose solver's equations are not known.

The factors of its error were fitted to linear and quadratic solutions on tetrahedra and hexahedra.
"""

import numpy as np

from zetafield.virtual_array.dispersion import Dispersion
from zetafield.virtual_array.ridge_regression import compute_rms
from zetafield.virtual_array.wall_flux import WallFlux, WallPoints, fit_admittance
from zetafield.virtual_array.wave_fit import Prediction

MAX_SCATTER = 2.0  # of the gradient, that a solver's error can cause, in misfits per node spacing
ANISOTROPY_FACTOR = 0.8  # the error of β over the relative error of k
FLUX_BIAS_FACTOR = 5.5  # the relative error of β over that of k


def estimate_flux(
    wall: WallPoints,
    prediction: Prediction,
    wavenumbers: np.ndarray,
    spacing: float,
    dispersion: Dispersion,
) -> WallFlux:
    """Take the flux from a wave fit, without the scatter that the solver's error explains.

    An engine would take that scatter for a dependence on the angle of incidence.

    Parameters
    ----------
    wall : WallPoints
    prediction : Prediction
        At the mesh's wavenumbers. Its last targets are the wall's `stencil`.
    wavenumbers : (F,) ndarray
        Of the air, in rad/m.
    spacing : float
        Of the nodes, in m.
    dispersion : Dispersion

    Returns
    -------
    WallFlux
    """
    pressure, gradient = wall.differentiate_pressure(prediction.pressure[-len(wall.stencil) :])
    admittance, remainder = fit_admittance(wavenumbers, pressure, gradient)
    scatter = compute_rms(remainder).clip(min=np.finfo(float).tiny)
    solver_scatter = np.minimum(scatter, MAX_SCATTER * prediction.misfit / spacing)
    std = compute_dispersion_std(dispersion, wavenumbers * spacing, admittance)
    return WallFlux(admittance, remainder * (1 - (solver_scatter / scatter) ** 2), std)


def compute_dispersion_std(
    dispersion: Dispersion, helmholtz_numbers: np.ndarray, admittance: np.ndarray
) -> np.ndarray:
    """Compute the error of β that remains after the correction of the wavenumber.

    Dispersion depends on a wave's direction, and the same elements bias the flux at the wall.

    Parameters
    ----------
    dispersion : Dispersion
    helmholtz_numbers : (F,) ndarray
        kh, for the node spacing h.
    admittance : (F,) complex ndarray

    Returns
    -------
    (F,) ndarray
    """
    wavenumber_errors = np.hypot(*dispersion) * helmholtz_numbers**2
    return wavenumber_errors * np.hypot(ANISOTROPY_FACTOR, FLUX_BIAS_FACTOR * abs(admittance))
