"""An impedance prepared for a solver: passive rows over a whole band, each with its origin."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from zetafield.cabin_models.air import Air
from zetafield.cabin_models.broadband.extension import MIN_CONDUCTANCE, ExtendedSpectrum
from zetafield.cabin_models.broadband.frequency_runs import format_runs
from zetafield.cabin_models.broadband.model_spectrum import ModelSpectrum
from zetafield.cabin_models.broadband.rational_fit import RationalFit, fit_rational_admittance
from zetafield.cabin_models.validation import InputError

DEFAULT_MIN_FREQUENCY = 20.0  # Hz
DEFAULT_BAND_RATIO = 2.0  # of the table's last frequency to the top bin
FULL_BAND = (1.0, 20_000.0)  # Hz; the limits of a requested band, and of the margins
# Solvers interpolate Z linearly, which misses a 1/f reactance by 0.02 % and 1.3 % at these steps.
ROWS_PER_OCTAVE = 24
MARGIN_ROWS_PER_OCTAVE = 3
MIN_ROW_DISTANCE = 1e-6  # relative; closer frequencies would be equal in a deck


@dataclass(frozen=True, eq=False)
class ImpedanceTable:
    """The impedance of one surface by frequency.

    Attributes
    ----------
    frequencies : (F,) ndarray
        In Hz.
    impedance : (F,) complex ndarray
        In Pa·s/m, for exp(+jωt).
    source : ExtendedSpectrum
        The curve that the rows sample.
    """

    frequencies: np.ndarray
    impedance: np.ndarray
    source: ExtendedSpectrum

    @classmethod
    def from_source(cls, source: ExtendedSpectrum, band: Sequence[float] | None = None) -> Self:
        """Sample a curve at the bins of its spectrum, and between and beyond them.

        Parameters
        ----------
        source : ExtendedSpectrum
        band : (float, float), optional
            The first and the last frequency, in Hz. By default 20 Hz and twice the top bin.

        Returns
        -------
        ImpedanceTable
        """
        bins = source.spectrum.frequencies
        if band is None:
            band = min(DEFAULT_MIN_FREQUENCY, bins[0]), DEFAULT_BAND_RATIO * bins[-1]
        else:
            validate_band(band)
        frequencies = _list_frequencies(band[0], band[1], bins, ROWS_PER_OCTAVE)
        return cls(*_sample_impedance(source, frequencies), source)

    def add_margins(self) -> Self:
        """Copy the table with coarse rows out to `FULL_BAND`, as a solver holds its end rows."""
        (low, high), bins = self.band, self.source.frequencies
        below = _list_frequencies(min(low, FULL_BAND[0]), low, bins, MARGIN_ROWS_PER_OCTAVE)
        above = _list_frequencies(high, max(high, FULL_BAND[1]), bins, MARGIN_ROWS_PER_OCTAVE)
        lower, upper = (_sample_impedance(self.source, rows) for rows in (below, above))
        return replace(
            self,
            frequencies=np.r_[lower[0][:-1], self.frequencies, upper[0][1:]],
            impedance=np.r_[lower[1][:-1], self.impedance, upper[1][1:]],
        )

    @property
    def air(self) -> Air:
        """The air of the measurement."""
        return self.source.air

    @property
    def band(self) -> tuple[float, float]:
        """The first and the last frequency, in Hz."""
        return float(self.frequencies[0]), float(self.frequencies[-1])

    @cached_property
    def rational_fit(self) -> RationalFit:
        """The passive poles and residues that reproduce the table."""
        return fit_rational_admittance(self.source, self.band)

    @property
    def origins(self) -> np.ndarray:
        """(F,) "measured", "interpolated" or "extrapolated" for each row."""
        is_measured = np.isin(self.frequencies, self.source.frequencies)
        is_measured &= not isinstance(self.source.spectrum, ModelSpectrum)
        is_inside = self.frequencies == self.frequencies.clip(*self.source.band)
        return np.select([is_measured, is_inside], ["measured", "interpolated"], "extrapolated")

    @property
    def remarks(self) -> list[str]:
        """ASCII header lines with the air, the angle and the origin of the rows."""
        origins, (low, high) = self.origins, self.source.band
        is_clamped = (self.air.impedance / self.impedance).real < 1.001 * MIN_CONDUCTANCE
        return [
            describe_conditions(self.source),
            f"Measured rows (Hz): {format_runs(self.frequencies, origins == 'measured')}",
            f"Interpolated rows: all others from {low:g} to {high:g} Hz",
            f"Extrapolated rows (Hz): {format_runs(self.frequencies, origins == 'extrapolated')}",
            f"Interpolated and extrapolated by {self.source.model_description}",
            f"Resistance clamped to be passive (Hz): {format_runs(self.frequencies, is_clamped)}",
        ]

    def __repr__(self) -> str:
        low, high = self.band
        return f"<ImpedanceTable: {len(self.frequencies)} rows from {low:g} to {high:g} Hz>"


@dataclass(frozen=True, eq=False)
class ImpedanceBoundary:
    """The boundary condition of one surface.

    Attributes
    ----------
    name : str
        The surface's name in the study.
    faces : (n,) int ndarray
        Indices into the faces of the cabin's boundary.
    table : ImpedanceTable
    """

    name: str
    faces: np.ndarray
    table: ImpedanceTable

    def __repr__(self) -> str:
        return f"<ImpedanceBoundary: {self.name!r}, {len(self.faces)} faces, {self.table!r}>"


def validate_band(band: Sequence[float]) -> None:
    """Raise `InputError` unless `band` is two increasing frequencies within `FULL_BAND`."""
    if len(band) != 2 or not FULL_BAND[0] <= band[0] < band[1] <= FULL_BAND[1]:
        raise InputError(
            f"band is {np.asarray(band).tolist()}; expected two increasing frequencies from "
            f"{FULL_BAND[0]:g} to {FULL_BAND[1]:g} Hz."
        )


def describe_conditions(source: ExtendedSpectrum) -> str:
    """Return an ASCII line with the air and the angle of incidence of `source`."""
    air = f"rho = {source.air.density:.6g} kg/m^3, c = {source.air.sound_speed:.6g} m/s"
    if source.angle is None:
        return f"{air}; measured as locally reacting"
    return f"{air}; for a plane wave at {np.degrees(source.angle):.3g} degrees from the normal"


def _list_frequencies(
    low: float, high: float, bins: np.ndarray, rows_per_octave: int
) -> np.ndarray:
    """Both ends and the bins between them, with rounded frequencies in each wider interval."""
    interior = bins[(bins > low * (1 + MIN_ROW_DISTANCE)) & (bins < high * (1 - MIN_ROW_DISTANCE))]
    frequencies = [low, *interior, high]
    for start, stop in pairwise(frequencies.copy()):
        count = int(np.ceil(rows_per_octave * np.log2(stop / start)))
        if count > 1:
            frequencies += [
                float(f"{value:.4g}") for value in np.geomspace(start, stop, count + 1)[1:-1]
            ]
    return np.unique(np.array(frequencies, float))


def _sample_impedance(
    source: ExtendedSpectrum, frequencies: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Add a row wherever a nearly lossless β changes the sign of its imaginary part.

    Z passes through infinity there, but a solver's linear interpolation would pass through zero.
    """
    admittance = source.compute_admittance(frequencies)
    indices = np.flatnonzero((admittance[:-1] * admittance[1:].conj()).real < 0)
    before, after = admittance[indices], admittance[indices + 1]
    fractions = (before.imag / (before - after).imag).clip(0.05, 0.95)
    crossings = frequencies[indices] + fractions * np.diff(frequencies)[indices]
    conductances = (before + fractions * (after - before)).real
    return (
        np.insert(frequencies, indices + 1, crossings),
        source.air.impedance / np.insert(admittance, indices + 1, conductances),
    )
