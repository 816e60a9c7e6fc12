"""The spectra that `fit`, `compare` and `apply` take: results, a material file or a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from zetafield.adapters.common.output_directory import format_source_path
from zetafield.adapters.common.units import needs_conjugation
from zetafield.adapters.material_files import is_material_file, read_material
from zetafield.adapters.tables.impedance_curves import read_impedance_curve
from zetafield.cabin_models.air import STANDARD_AIR, Air
from zetafield.cabin_models.broadband.model_spectrum import sample_material
from zetafield.cabin_models.spectrum import ImpedanceSpectrum
from zetafield.cabin_models.validation import InputError, error_context, resolve_name
from zetafield.inference.material_fit import MIN_BINS, estimate_curve_std, fit_material
from zetafield.results.file_format import SUMMARY_FILE
from zetafield.results.results import StudyResult
from zetafield.results.stored import StoredResults, open_results

Spectra = Mapping[str, ImpedanceSpectrum | None]  # by surface; None for one without a result
OpenedSource = StudyResult | StoredResults | Spectra
SpectrumSource = OpenedSource | str | PathLike[str]


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """What a table of impedances does not say about itself.

    Attributes
    ----------
    air : Air
        Of the measurement.
    band : (float, float) or None
        The rows to read, in Hz.
    time_convention : str or None
        By default exp(+jwt). A curve that fits a material only in the other convention is refused.
    """

    air: Air = STANDARD_AIR
    band: Sequence[float] | None = None
    time_convention: str | None = None


DEFAULT_TABLE_OPTIONS = TableOptions()


def open_source(
    source: SpectrumSource, options: TableOptions = DEFAULT_TABLE_OPTIONS
) -> OpenedSource:
    """Read a source that is a path.

    Parameters
    ----------
    source : StudyResult, StoredResults, mapping or path
        A path is the output directory of a run, a material file or a table. A file is one surface,
        which is named by the file's stem.
    options : TableOptions

    Returns
    -------
    StudyResult, StoredResults or mapping
    """
    if not isinstance(source, str | PathLike):
        return source
    path = Path(source)
    if path.name == SUMMARY_FILE:
        return open_results(path.parent)
    if is_material_file(path):
        return {path.stem: sample_material(read_material(path))}
    if path.is_file() or (path.suffix and not path.is_dir()):
        return {path.stem: _read_table_spectrum(path, options)}
    return open_results(path)


def select_spectra(source: OpenedSource, only: Sequence[str] = ()) -> Spectra:
    """Return the spectra of `source` that `only` names, or all of them if it is empty."""
    if not isinstance(source, Mapping):
        source = {name: surface.spectrum for name, surface in source.surfaces.items()}
    names = [resolve_name("surface", name, source) for name in only]
    return {name: source[name] for name in names or source}


def identify_source(source: SpectrumSource, directory: Path) -> frozenset[str]:
    """Return the identity of a job that reads `source` and writes to `directory`."""
    if isinstance(source, str | PathLike):
        return frozenset({format_source_path(Path(source), directory)})
    return frozenset(select_spectra(source))


def _read_table_spectrum(path: Path, options: TableOptions) -> ImpedanceSpectrum:
    curve = read_impedance_curve(path, options.air, options.band)
    frequencies, zeta, std = curve.frequencies, curve.zeta, curve.admittance_std
    if options.time_convention and needs_conjugation(options.time_convention):
        zeta = zeta.conj()
    with error_context(path.name):
        if std is None:
            std = estimate_curve_std(frequencies, 1 / zeta)
        elif std.min() <= 0:
            raise InputError(f"admittance_std holds {std.min():g}; expected values above 0.")
        if not options.time_convention and _needs_other_convention(frequencies, zeta, options.air):
            raise InputError(
                "The reactance is positive at low frequencies, and only the conjugate curve fits "
                'a material. Give --time-convention "exp(-jwt)", or "exp(+jwt)" if that is right.'
            )
    reasons = np.full(len(frequencies), "")
    return ImpedanceSpectrum(
        frequencies=frequencies, zeta=zeta, admittance_std=std, reasons=reasons, air=options.air
    )


def _needs_other_convention(frequencies: np.ndarray, zeta: np.ndarray, air: Air) -> bool:
    """Trim acts as a spring at low frequencies, so only Im ζ > 0 there is suspect."""
    if len(zeta) < MIN_BINS or np.median(zeta.imag[: len(zeta) // 4 + 1]) <= 0:
        return False
    return (
        not fit_material(frequencies, zeta, air=air).is_adequate
        and fit_material(frequencies, zeta.conj(), air=air).is_adequate
    )
