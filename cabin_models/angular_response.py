"""A surface's admittance under plane waves, tabulated over the angle of incidence."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline
from scipy.special import roots_sh_legendre

from zetafield.cabin_models.validation import InputError

ANGLES = np.radians(np.linspace(0, 90, 13))
DIFFUSE_NODE_COUNT = 48

# β is an even function of the angle about both ends of the table.
_ANGLE_SPLINE = CubicSpline(ANGLES, np.eye(len(ANGLES)), bc_type="clamped")
_DIFFUSE_QUADRATURE = roots_sh_legendre(DIFFUSE_NODE_COUNT)


@dataclass(frozen=True, eq=False)
class AngularResponse:
    """β = 1/ζ at each of `ANGLES`, 0° to 90° in steps of 7.5°.

    Attributes
    ----------
    admittance : (13, F) complex ndarray
    std : (13, F) ndarray
        The expected RMS error of `admittance`.
    """

    admittance: np.ndarray
    std: np.ndarray

    def __repr__(self) -> str:
        return f"<AngularResponse: {len(ANGLES)} angles, {self.admittance.shape[1]} bins>"

    @property
    def diffuse_absorption(self) -> np.ndarray:
        """(F,) Paris' mean of α(θ) over a diffuse field. NaN where Re β < 0 at normal incidence."""
        roots, weights = _DIFFUSE_QUADRATURE
        cosines = roots[:, None] ** 2  # dense near grazing, where α peaks on a hard wall
        admittance = self.get_admittance(np.arccos(roots**2))
        conductance = admittance.real.clip(min=0)
        alpha = 4 * cosines * conductance / abs(cosines + conductance + 1j * admittance.imag) ** 2
        return np.where(self.admittance[0].real < 0, np.nan, (4 * roots**3 * weights) @ alpha)

    def get_admittance(self, angle: ArrayLike) -> np.ndarray:
        """Interpolate β by a cubic spline, to (..., F) for (...) angles in radians."""
        return _ANGLE_SPLINE(angle) @ self.admittance

    def get_std(self, angle: float) -> np.ndarray:
        """Interpolate the (F,) error of β linearly, to an angle in radians."""
        weights = (1 - abs(angle - ANGLES) / ANGLES[1]).clip(min=0)
        return weights @ self.std


def validate_angle(angle: float) -> None:
    """Raise `InputError` unless `angle` is an angle of incidence in radians."""
    if not 0 <= angle <= np.pi / 2 + 1e-9:
        raise InputError(
            f"angle is {angle:g}; expected 0 to 1.571 rad from the normal. Convert degrees with "
            "numpy.radians."
        )
