"""The conditions of a planned measurement: target accuracy, noise, clearance and temperature."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from zetafield.cabin_models.air import REFERENCE_AMPLITUDE
from zetafield.cabin_models.validation import validate_range
from zetafield.guidance.vehicle_axes import VehicleAxes
from zetafield.virtual_array.geometry import TwoLayerArray
from zetafield.virtual_array.setup import HAND_PLACED, SetupTolerances

ROOM_TEMPERATURE = 293.0  # K
DEFAULT_ALTERNATIVE_ARRAYS = tuple(
    TwoLayerArray(size=size, d1=d1, d2=d2)
    for size in (4, 3)
    for d1, d2 in ((0.02, 0.03), (0.01, 0.03), (0.005, 0.03), (0.005, 0.01))
)


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """The keys of a study's `plan` section.

    Attributes
    ----------
    accuracy : float
        Target RMS error of 1/ζ, for one bin at one position.
    noise_floor : float or None
        Microphone self-noise per bin, in dB SPL.
    snr : float
        Each bin's RMS level on the surfaces above the noise, in dB. Used if `noise_floor` is None.
    holder : float
        Required free height above the upper layer, in m.
    temperature_range : float
        Maximum deviation of the air temperature from the model's, in K.
    arrays : tuple of TwoLayerArray
        Alternatives to recommend where the study's array does not reach `accuracy`.
    tolerances : SetupTolerances
    mismatch : float
        Standard deviation of the calibrated microphones' gains, in dB. Their phases are assumed
        to differ by 5° per dB.
    axes : VehicleAxes
    landmarks : mapping of str to (float, float, float)
        Points in m from which a tape can be laid, by name.
    """

    accuracy: float = 0.02
    noise_floor: float | None = None
    snr: float = 50.0
    holder: float = 0.1
    temperature_range: float = 3.0
    arrays: tuple[TwoLayerArray, ...] = DEFAULT_ALTERNATIVE_ARRAYS
    tolerances: SetupTolerances = HAND_PLACED
    mismatch: float = 0.1
    axes: VehicleAxes = field(default_factory=VehicleAxes)
    landmarks: Mapping[str, tuple[float, float, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        validate_range("accuracy", self.accuracy, 1e-5, 1)
        if self.noise_floor is not None:
            validate_range("noise_floor", self.noise_floor, -100, 160, "dB SPL")
        validate_range("snr", self.snr, 0, 120, "dB")
        validate_range("holder", self.holder, 0, 1, "m")
        validate_range("temperature_range", self.temperature_range, 0, 30, "K")
        validate_range("mismatch", self.mismatch, 0, 3, "dB")

    @property
    def detuning(self) -> float:
        """The relative wavenumber shift over the temperature range, ΔT / 2T."""
        return self.temperature_range / (2 * ROOM_TEMPERATURE)

    def compute_noise(self, rms_pressure: np.ndarray) -> np.ndarray:
        """Compute the noise amplitude from `noise_floor`, or else from `snr`.

        Parameters
        ----------
        rms_pressure : (F,) ndarray
            RMS of the pressure amplitude over the surfaces, in Pa.

        Returns
        -------
        (F,) ndarray
            In Pa.
        """
        if self.noise_floor is None:
            return rms_pressure * 10 ** (-self.snr / 20)
        return np.full(len(rms_pressure), REFERENCE_AMPLITUDE * 10 ** (self.noise_floor / 20))


DEFAULT_CONDITIONS = Conditions()
