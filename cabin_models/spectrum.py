"""An impedance spectrum with its uncertainty."""

from dataclasses import dataclass

import numpy as np

from zetafield.cabin_models.absorption import absorption, random_incidence_absorption
from zetafield.cabin_models.air import Air
from zetafield.cabin_models.angular_response import AngularResponse, validate_angle
from zetafield.cabin_models.materials.fitted import MaterialFit

# Frequencies in Hz and ζ, to compare a spectrum with.
ReferenceCurve = tuple[np.ndarray, np.ndarray] | None


@dataclass(frozen=True, eq=False, kw_only=True)
class ImpedanceSpectrum:
    """A surface impedance over frequency, for a time factor exp(+jωt).

    Attributes
    ----------
    frequencies : (F,) ndarray
        In Hz.
    zeta : (F,) complex ndarray
        Z/(ρc). On trim that does not react locally, the effective value in the measured field.
    admittance_std : (F,) ndarray
        Expected RMS error of 1/ζ. The 95 % confidence circle has √3 times this radius.
    reasons : (F,) ndarray of str
        Why each bin is not trusted, or "" if it is.
    air : Air
    angular_response : AngularResponse or None
        The admittance under plane waves. Without it, `zeta` holds at every angle.
    material_fit : MaterialFit or None
        None where no material model fits, or none was fitted.
    """

    frequencies: np.ndarray
    zeta: np.ndarray
    admittance_std: np.ndarray
    reasons: np.ndarray
    air: Air
    angular_response: AngularResponse | None = None
    material_fit: MaterialFit | None = None

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {format_bins(self.frequencies)}, "
            f"{np.count_nonzero(self.trusted)} trusted>"
        )

    @property
    def trusted(self) -> np.ndarray:
        """(F,) mask of the bins without a reason for distrust."""
        return self.reasons == ""

    @property
    def impedance(self) -> np.ndarray:
        """(F,) Z, in Pa·s/m."""
        return self.zeta * self.air.impedance

    @property
    def absorption(self) -> np.ndarray:
        """(F,) α at normal incidence."""
        return absorption(self.get_zeta(0.0))

    @property
    def random_incidence_absorption(self) -> np.ndarray:
        """(F,) α in a diffuse field."""
        if self.angular_response is None:
            return random_incidence_absorption(self.zeta)
        return self.angular_response.diffuse_absorption

    def get_zeta(self, angle: float = 0.0) -> np.ndarray:
        """Return ζ under a plane wave.

        Parameters
        ----------
        angle : float
            From the normal, in radians.

        Returns
        -------
        (F,) complex ndarray
        """
        validate_angle(angle)
        response = self.angular_response
        return self.zeta if response is None else 1 / response.get_admittance(angle)

    def get_admittance_std(self, angle: float = 0.0) -> np.ndarray:
        """Return the expected RMS error of ``1 / get_zeta(angle)``.

        Parameters
        ----------
        angle : float
            From the normal, in radians.

        Returns
        -------
        (F,) ndarray
        """
        validate_angle(angle)
        response = self.angular_response
        return self.admittance_std if response is None else response.get_std(angle)


def format_bins(frequencies: np.ndarray) -> str:
    """Summarize frequency bins for a ``repr``, as in "16 bins from 100 to 1000 Hz".

    Parameters
    ----------
    frequencies : (F,) ndarray
        In Hz.

    Returns
    -------
    str
    """
    if np.size(frequencies) == 0:
        return "0 bins"
    if np.size(frequencies) == 1:
        return f"1 bin at {np.min(frequencies):g} Hz"
    return f"{len(frequencies)} bins from {np.min(frequencies):g} to {np.max(frequencies):g} Hz"
