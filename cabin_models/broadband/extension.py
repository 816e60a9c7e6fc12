"""The trusted bins of a spectrum, continued to every frequency by a causal and passive model."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from zetafield.cabin_models.air import STANDARD_AIR, Air
from zetafield.cabin_models.angular_response import ANGLES, validate_angle
from zetafield.cabin_models.broadband.model_spectrum import ModelSpectrum
from zetafield.cabin_models.broadband.passive_network import fit_passive_network
from zetafield.cabin_models.materials.fitted import MaterialFit
from zetafield.cabin_models.spectrum import ImpedanceSpectrum
from zetafield.cabin_models.validation import InputError

# A layer's β is nearly linear in sin²θ, whose mean over the modes of a cabin is 2/3.
CABIN_ANGLE = float(np.arcsin(np.sqrt(2 / 3)))  # rad
JOIN_WIDTH = 1 / 3  # octaves, over which the curve passes from a measured value to the model
MIN_CONDUCTANCE = 1e-6  # Re β, dimensionless
MIN_TRUSTED_FRACTION = 0.5  # of the bins


class AdmittanceModel(Protocol):
    """A causal curve of β = 1/ζ."""

    def compute_admittance(self, frequencies: np.ndarray) -> np.ndarray:
        """Compute the (F,) β at `frequencies` in Hz."""

    def compute_admittance_std(self, frequencies: np.ndarray) -> np.ndarray:
        """Compute the (F,) expected RMS error of β at `frequencies` in Hz."""


@dataclass(frozen=True)
class _PlaneWaveModel:
    fit: MaterialFit
    air: Air
    angle: float

    def compute_admittance(self, frequencies: np.ndarray) -> np.ndarray:
        return 1 / self.fit.zeta(frequencies, self.air, self.angle)

    def compute_admittance_std(self, frequencies: np.ndarray) -> np.ndarray:
        return self.fit.get_admittance_std(frequencies, self.angle)


@dataclass(frozen=True, eq=False, kw_only=True)
class ExtendedSpectrum:
    """A locally reacting, passive boundary condition at every frequency. It is a `Material`.

    It is the model plus the model's residual at the trusted bins. The residual is linear between
    these bins, and falls to zero within `JOIN_WIDTH` beyond them.

    Attributes
    ----------
    spectrum : ImpedanceSpectrum
    angle : float or None
        The angle of incidence in radians. None if the spectrum reacts locally within its errors.
    frequencies : (T,) ndarray
        Of the trusted bins, in Hz.
    admittance, admittance_std : (T,) ndarray
        β at the trusted bins, and its expected RMS error.
    model : AdmittanceModel
    """

    spectrum: ImpedanceSpectrum
    angle: float | None
    frequencies: np.ndarray
    admittance: np.ndarray
    admittance_std: np.ndarray
    model: AdmittanceModel

    @property
    def air(self) -> Air:
        """The air that β is normalized with."""
        return self.spectrum.air

    @property
    def band(self) -> tuple[float, float]:
        """The lowest and the highest trusted frequency, in Hz."""
        return float(self.frequencies[0]), float(self.frequencies[-1])

    @property
    def model_description(self) -> str:
        """The model, as ASCII text for a message."""
        if isinstance(self.model, _PlaneWaveModel):
            return f"the fitted model '{self.model.fit.model}'"
        return "a passive network of resonators"

    def compute_admittance(self, frequencies: ArrayLike) -> np.ndarray:
        """Compute the (F,) β at `frequencies` in Hz, with Re β ≥ `MIN_CONDUCTANCE`."""
        frequencies = np.asarray(frequencies, float)
        residuals = self.admittance - self.model.compute_admittance(self.frequencies)
        weights = _compute_join_weights(frequencies, frequencies.clip(*self.band))
        admittance = self.model.compute_admittance(frequencies)
        admittance = admittance + weights * np.interp(frequencies, self.frequencies, residuals)
        # A trusted bin may be active within its uncertainty, and so is Miki's model at a low f/σ.
        return admittance.real.clip(min=MIN_CONDUCTANCE) + 1j * admittance.imag

    def compute_admittance_std(self, frequencies: ArrayLike) -> np.ndarray:
        """Compute the (F,) expected RMS error of β at `frequencies` in Hz."""
        frequencies = np.asarray(frequencies, float)
        midpoints = np.sqrt(self.frequencies[1:] * self.frequencies[:-1])
        nearest = self.frequencies[np.searchsorted(midpoints, frequencies)]
        weights = _compute_join_weights(frequencies, nearest)
        measured_std = np.interp(frequencies, self.frequencies, self.admittance_std)
        model_std = self.model.compute_admittance_std(frequencies)
        return np.sqrt(weights * measured_std**2 + (1 - weights) * model_std**2)

    def zeta(
        self, frequencies: ArrayLike, air: Air = STANDARD_AIR, angle: float = 0.0
    ) -> np.ndarray:
        """Compute the (F,) Z/(ρc) of `air` at `frequencies` in Hz; `angle` is ignored."""
        return self.air.impedance / air.impedance / self.compute_admittance(frequencies)

    def __repr__(self) -> str:
        low, high = self.band
        return f"<ExtendedSpectrum: {low:g} to {high:g} Hz, and {self.model_description}>"


def extend_spectrum(spectrum: ImpedanceSpectrum, angle: float | None = None) -> ExtendedSpectrum:
    """Continue a spectrum with its `material_fit`, or with a passive network if none is adequate.

    Parameters
    ----------
    spectrum : ImpedanceSpectrum
    angle : float, optional
        The angle of incidence, in radians, whose ζ stands for trim that does not react locally. By
        default `CABIN_ANGLE`, or the angle of a saved material.

    Returns
    -------
    ExtendedSpectrum
    """
    trusted = spectrum.trusted
    if not is_exportable(spectrum):
        raise InputError(
            f"Only {trusted.sum()} of {len(trusted)} bins are trusted; a boundary condition "
            f"needs {MIN_TRUSTED_FRACTION:.0%}. See `reasons`, and measure again."
        )
    angle = select_angle(spectrum, angle)
    frequencies = spectrum.frequencies[trusted]
    admittance = 1 / (spectrum.zeta if angle is None else spectrum.get_zeta(angle))[trusted]
    std = spectrum.admittance_std if angle is None else spectrum.get_admittance_std(angle)
    model: AdmittanceModel
    if (fit := spectrum.material_fit) and fit.is_adequate:
        model_angle = find_equivalent_angle(spectrum, fit) if angle is None else angle
        model = _PlaneWaveModel(fit, spectrum.air, model_angle)
    else:
        model = fit_passive_network(frequencies, admittance, std[trusted])
    return ExtendedSpectrum(
        spectrum=spectrum,
        angle=angle,
        frequencies=frequencies,
        admittance=admittance,
        admittance_std=std[trusted],
        model=model,
    )


def select_angle(spectrum: ImpedanceSpectrum, angle: float | None = None) -> float | None:
    """Return `angle` or the default in radians, or None if `spectrum` reacts locally."""
    if angle is not None:
        validate_angle(angle)
    if isinstance(spectrum, ModelSpectrum):
        return spectrum.angle if angle is None else angle
    change = abs(1 / spectrum.get_zeta(CABIN_ANGLE) - 1 / spectrum.get_zeta(0.0))
    std = np.minimum(spectrum.get_admittance_std(CABIN_ANGLE), spectrum.get_admittance_std(0.0))
    if np.median((change - std)[spectrum.trusted]) <= 0:
        return None
    return CABIN_ANGLE if angle is None else angle


def find_equivalent_angle(spectrum: ImpedanceSpectrum, fit: MaterialFit) -> float:
    """Find the angle in radians at which `fit` is closest to the `zeta` of a local `spectrum`.

    Data at a single angle cannot show local reaction, so its model may depend on the angle.
    """
    if spectrum.angular_response is None or fit.models[0].family.is_local:
        return 0.0
    frequencies, zeta = spectrum.frequencies[spectrum.trusted], spectrum.zeta[spectrum.trusted]
    errors = [abs(1 - zeta / fit.zeta(frequencies, spectrum.air, item)).mean() for item in ANGLES]
    return float(ANGLES[np.argmin(errors)])


def is_exportable(spectrum: ImpedanceSpectrum) -> bool:
    """Return whether enough bins of `spectrum` are trusted for a boundary condition."""
    return bool(spectrum.trusted.mean() >= MIN_TRUSTED_FRACTION)


def _compute_join_weights(frequencies: np.ndarray, references: np.ndarray) -> np.ndarray:
    """Fall smoothly from 1 at the reference frequencies to 0 at a distance of `JOIN_WIDTH`."""
    distances = abs(np.log2(frequencies / references)) / JOIN_WIDTH
    return (1 + np.cos(np.pi * distances.clip(max=1))) / 2
