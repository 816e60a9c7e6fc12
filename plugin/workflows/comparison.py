"""`zetafield compare`: two results side by side, and where they differ significantly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from zetafield.adapters.common.impedance_table import validate_band
from zetafield.cabin_models.air import STANDARD_AIR, Air
from zetafield.cabin_models.angular_response import validate_angle
from zetafield.cabin_models.broadband.extension import ExtendedSpectrum, is_exportable
from zetafield.cabin_models.broadband.frequency_runs import format_runs
from zetafield.cabin_models.broadband.model_spectrum import ModelSpectrum
from zetafield.cabin_models.spectrum import ImpedanceSpectrum, format_bins
from zetafield.cabin_models.validation import InputError, format_list
from zetafield.report.terminal_tables import build_table
from zetafield.results.material_fits import extend_surface_spectrum
from zetafield.workflows.spectrum_sources import (
    Spectra,
    SpectrumSource,
    TableOptions,
    open_source,
    select_spectra,
)

SIGNIFICANCE_LEVEL = 0.05
ROWS_PER_OCTAVE = 3  # of the printed table


@dataclass(frozen=True, eq=False)
class SpectrumComparison:
    """Two spectra at the bins that both cover.

    Attributes
    ----------
    frequencies : (F,) ndarray
        In Hz.
    zeta : (2, F) complex ndarray
        Both normalized with the air of the first.
    difference_std : (F,) ndarray
        The expected RMS difference of 1/ζ, if both measure one surface with independent errors.
    """

    frequencies: np.ndarray
    zeta: np.ndarray
    difference_std: np.ndarray

    @property
    def differences(self) -> np.ndarray:
        """(F,) |1/ζ₂ − 1/ζ₁|."""
        return abs(1 / self.zeta[1] - 1 / self.zeta[0])

    @property
    def limits(self) -> np.ndarray:
        """(F,) the radius of each difference's 95 % confidence circle."""
        return np.sqrt(-np.log(SIGNIFICANCE_LEVEL)) * self.difference_std

    @property
    def differs(self) -> bool:
        """Whether a difference is significant after Bonferroni's correction for the bin count."""
        factor = np.sqrt(np.log(len(self.frequencies) / SIGNIFICANCE_LEVEL))
        return bool((self.differences > factor * self.difference_std).any())

    def __repr__(self) -> str:
        status = "different" if self.differs else "consistent"
        return f"<SpectrumComparison: {format_bins(self.frequencies)}, {status}>"


@dataclass(frozen=True, eq=False)
class Comparison:
    """The outcome of `compare_results`. Rich prints it as a table for each surface.

    Attributes
    ----------
    surfaces : dict of str to SpectrumComparison
    notes : list of str
        The surfaces that were not compared, and why.
    """

    surfaces: dict[str, SpectrumComparison]
    notes: list[str]

    @property
    def differs(self) -> bool:
        """Whether any surface differs by more than its errors explain."""
        return any(surface.differs for surface in self.surfaces.values())

    def __repr__(self) -> str:
        count = sum(surface.differs for surface in self.surfaces.values())
        return f"<Comparison: {len(self.surfaces)} surfaces, {count} different>"

    def __rich__(self) -> Group:
        parts: list[RenderableType] = []
        for name, surface in self.surfaces.items():
            parts += _describe_comparison(name, surface)
        return Group(*parts, *map(Text, self.notes))


def compare_results(
    first: SpectrumSource,
    second: SpectrumSource,
    *,
    only: Sequence[str] = (),
    band: Sequence[float] | None = None,
    angle: float = 0.0,
    air: Air = STANDARD_AIR,
    time_convention: str | None = None,
) -> Comparison:
    """Compare the surfaces of the same name, or the only surface of each source.

    Parameters
    ----------
    first, second : StudyResult, StoredResults, mapping or path
        The result of a run or its output directory, spectra by name, a material file or a table.
    only : sequence of str
        The surfaces to compare. By default, all.
    band : (float, float), optional
        In Hz. By default, where both are trusted.
    angle : float
        The angle of incidence, in radians.
    air : Air
        Of a table.
    time_convention : str, optional
        Of a table; by default "exp(+jwt)".

    Returns
    -------
    Comparison
    """
    validate_angle(angle)
    if band is not None:
        validate_band(band)
    options = TableOptions(air=air, band=band, time_convention=time_convention)
    sources = [select_spectra(open_source(source, options)) for source in (first, second)]
    # `only` does not apply to a single surface, as the name of a file need not be the surface's.
    pairs, notes = _match_surfaces(
        *(select_spectra(spectra, only if len(spectra) > 1 else ()) for spectra in sources)
    )
    surfaces = {}
    for name, spectra in pairs.items():
        try:
            curves = [_extend_spectrum(spectrum, angle) for spectrum in spectra]
            surfaces[name] = _compare_curves(curves[0], curves[1], band)
        except InputError as error:
            notes.append(f"{name}: {error}")
    if not surfaces:
        raise InputError(f"No surface can be compared. {' '.join(notes)}")
    return Comparison(surfaces, notes)


def _match_surfaces(
    first: Spectra, second: Spectra
) -> tuple[dict[str, list[ImpedanceSpectrum | None]], list[str]]:
    if len(first) == len(second) == 1:
        name = " and ".join(dict.fromkeys([*first, *second]))
        return {name: [*first.values(), *second.values()]}, []
    remaining = {name.casefold(): name for name in second}
    pairs = {
        name: [spectrum, second[remaining.pop(name.casefold())]]
        for name, spectrum in first.items()
        if name.casefold() in remaining
    }
    unmatched = [*(name for name in first if name not in pairs), *remaining.values()]
    note = f"Only one source has: {format_list(unmatched)}. To pair with a file, give --only."
    return pairs, [note] if unmatched else []


def _extend_spectrum(spectrum: ImpedanceSpectrum | None, angle: float) -> ExtendedSpectrum:
    if spectrum is None or not is_exportable(spectrum):
        raise InputError("Fewer than half of the bins of one source are trusted.")
    return extend_surface_spectrum(spectrum, angle)


def _compare_curves(
    first: ExtendedSpectrum, second: ExtendedSpectrum, band: Sequence[float] | None
) -> SpectrumComparison:
    """Compare at the coarser set of measured bins, without those that either does not trust."""
    bands = np.array([first.band, second.band, first.band if band is None else band])
    low, high = bands[:, 0].max(), bands[:, 1].min()
    measured_curves = [
        curve for curve in (first, second) if not isinstance(curve.spectrum, ModelSpectrum)
    ]
    candidates = [
        curve.frequencies[(curve.frequencies >= low) & (curve.frequencies <= high)]
        for curve in measured_curves or (first, second)
    ]
    frequencies = min(filter(len, candidates), key=len, default=np.empty(0))
    for spectrum in (first.spectrum, second.spectrum):
        is_trusted = np.interp(frequencies, spectrum.frequencies, spectrum.trusted) > 0.5
        frequencies = frequencies[is_trusted]
    if not frequencies.size:
        raise InputError(
            "The trusted bins run from {:g} to {:g} Hz and from {:g} to {:g} Hz; expected common "
            "ones in the band.".format(*first.band, *second.band)
        )
    scale = first.air.impedance / second.air.impedance
    return SpectrumComparison(
        frequencies,
        np.array([curve.zeta(frequencies, first.air) for curve in (first, second)]),
        np.hypot(
            first.compute_admittance_std(frequencies),
            scale * second.compute_admittance_std(frequencies),
        ),
    )


def _describe_comparison(name: str, comparison: SpectrumComparison) -> Iterator[RenderableType]:
    frequencies, differences, limits = (
        comparison.frequencies,
        comparison.differences,
        comparison.limits,
    )
    is_outside = differences > limits
    status = "different" if comparison.differs else "consistent"
    yield Text(
        f"{name}: {status}. {is_outside.sum()} of {len(frequencies)} bins are outside the 95 % "
        f"interval (Hz): {format_runs(frequencies, is_outside)}."
    )
    # Each row is the most significant bin of its band.
    band_numbers, rows = np.round(ROWS_PER_OCTAVE * np.log2(frequencies / 1000)), {}
    for number in np.unique(band_numbers):
        index = np.argmax(np.where(band_numbers == number, differences - limits, -np.inf))
        rows[f"{frequencies[index]:.5g}"] = [
            *(f"{zeta:.3g}" for zeta in comparison.zeta[:, index]),
            f"{differences[index]:.4f}",
            f"{limits[index]:.4f}",
            "outside" if is_outside[index] else "",
        ]
    yield build_table("Hz", ["first ζ", "second ζ", "Δ(1/ζ)", "95 % limit", ""], rows)
    yield Text("")
