"""Locally reacting lumped-element models: a resonant panel and an open window."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import j1, struve

from zetafield.cabin_models.air import STANDARD_AIR, Air
from zetafield.cabin_models.materials.parameters import RealParameterModel
from zetafield.cabin_models.validation import validate_range


@dataclass(frozen=True, kw_only=True)
class ResonantPanel(RealParameterModel):
    """A damped mass-spring system.

    Attributes
    ----------
    mass : float
        Mass per area m, in kg/m².
    resonance : float
        Resonance frequency f₀, in Hz.
    resistance : float
        r = Re ζ.
    """

    mass: float
    resonance: float
    resistance: float

    def __post_init__(self) -> None:
        validate_range("mass", self.mass, 1e-3, 500, "kg/m²")
        validate_range("resonance", self.resonance, 1, 2e4, "Hz")
        validate_range("resistance", self.resistance, 1e-3, 1e4)

    def zeta(
        self, frequencies: ArrayLike, air: Air = STANDARD_AIR, angle: float = 0.0
    ) -> np.ndarray:
        """Compute ζ = r + 2πjm (f − f₀²/f) / (ρc).

        Parameters
        ----------
        frequencies : (F,) array_like
            In Hz.
        air : Air
        angle : float
            Ignored.

        Returns
        -------
        (F,) complex ndarray
        """
        frequencies = np.asarray(frequencies, float)
        detuning = frequencies - self.resonance**2 / frequencies
        reactance = 2 * np.pi * self.mass * detuning / air.impedance
        return self.resistance + 1j * reactance


@dataclass(frozen=True, kw_only=True)
class Opening(RealParameterModel):
    """An open window, as the radiation impedance of a baffled circular piston.

    Attributes
    ----------
    area : float
        πa², in m².
    """

    area: float

    def __post_init__(self) -> None:
        validate_range("area", self.area, 1e-4, 10, "m²")

    def zeta(
        self, frequencies: ArrayLike, air: Air = STANDARD_AIR, angle: float = 0.0
    ) -> np.ndarray:
        """Compute ζ = 1 − 2 (J₁(x) − jH₁(x)) / x, with x = 2ka and the Struve function H₁.

        Parameters
        ----------
        frequencies : (F,) array_like
            In Hz.
        air : Air
        angle : float
            Ignored.

        Returns
        -------
        (F,) complex ndarray
        """
        return compute_piston_zeta(frequencies, air, self.area)


def compute_piston_zeta(frequencies: ArrayLike, air: Air, area: float | np.ndarray) -> np.ndarray:
    """Compute ζ of an `Opening` in `air`. `frequencies` in Hz and `area` in m² broadcast."""
    x = 2 * air.compute_wavenumber(frequencies) * np.sqrt(area / np.pi)
    return 1 - 2 * (j1(x) - 1j * struve(1, x)) / x
