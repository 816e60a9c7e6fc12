"""Reading of the results that a run wrote."""

import csv
import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from io import StringIO
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError

from zetafield.adapters.common.input_files import input_file_context
from zetafield.cabin_models.air import Air
from zetafield.cabin_models.materials.fitted import MaterialFit
from zetafield.cabin_models.spectrum import ImpedanceSpectrum
from zetafield.cabin_models.validation import (
    InputError,
    error_context,
    format_list,
    validate_frequencies,
)
from zetafield.config.validation_errors import format_validation_error
from zetafield.results.aggregation import SurfaceSpectrum
from zetafield.results.angle_file import AngleFile
from zetafield.results.file_format import (
    ANGLES_FILE,
    PATCHES_FILE,
    SPECTRUM_FILE,
    SUMMARY_FILE,
    TABLE_FILE,
    MaterialRecord,
    PatchFitRecord,
    PatchRow,
    SpectrumRow,
    Summary,
    SummaryHeader,
    SurfaceRow,
)
from zetafield.virtual_array.setup import SetupErrors

DEFAULT_REASON = "not trusted"  # for a bin whose `trusted` a user has set to 0
RESTORE_REMEDY = "Restore the file, or run the study again."

RowType = TypeVar("RowType", bound=SpectrumRow)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class StoredPatch(ImpedanceSpectrum):
    """The stored spectrum of one patch.

    Attributes
    ----------
    complexity : (F,) ndarray
        The score C of the fitted field.
    input_index : float
        The index I of the measured pressures; NaN without two layers.
    setup_errors : SetupErrors or None
        None before format 3.
    """

    complexity: np.ndarray
    input_index: float
    setup_errors: SetupErrors | None = None


@dataclass(frozen=True, eq=False)
class StoredSurface:
    """The stored result of one surface.

    Attributes
    ----------
    spectrum : SurfaceSpectrum or None
        None if the surface has no patch.
    patches : list of StoredPatch
    centres : (n, 3) ndarray
        In m, of the patches that have a position in the cabin.
    table : Path or None
        The COMSOL table, if one was written.
    """

    spectrum: SurfaceSpectrum | None
    patches: list[StoredPatch]
    centres: np.ndarray
    table: Path | None

    def __repr__(self) -> str:
        bin_count = len(self.spectrum.frequencies) if self.spectrum else 0
        return f"<StoredSurface: {len(self.patches)} patches, {bin_count} bins>"


@dataclass(frozen=True, eq=False)
class StoredResults:
    """The stored results of a run. Their `reasons` hold the cause without the remedy.

    Attributes
    ----------
    surfaces : dict of str to StoredSurface
    notes : list of str
    summary : dict
        The content of results.json.
    """

    surfaces: dict[str, StoredSurface]
    notes: list[str]
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return f"<StoredResults: surfaces [{format_list(self.surfaces)}], {len(self.notes)} notes>"


def open_results(folder: str | PathLike[str]) -> StoredResults:
    """Read what `zetafield run` or `zetafield infer` wrote, in this release or an earlier one.

    Parameters
    ----------
    folder : path
        The run's output directory.

    Returns
    -------
    StoredResults
    """
    directory = Path(folder)
    summary_path = directory / SUMMARY_FILE
    if not summary_path.is_file():
        raise InputError(f"{directory} has no {SUMMARY_FILE}. Give the output directory of a run.")
    logger.info("Reading the results in %s", directory)
    content = _read_json(summary_path)
    with _translate_validation_errors(str(summary_path)):
        SummaryHeader.model_validate(content)  # first, as a later format may have other keys
        summary = Summary.model_validate(content)
    surfaces = {name: _read_surface(directory, summary, name) for name in summary.surfaces}
    return StoredResults(surfaces, summary.notes, content)


def _read_surface(directory: Path, summary: Summary, name: str) -> StoredSurface:
    record, stem = summary.surfaces[name], summary.file_names[name]
    centres = np.array([placement.centre for placement in record.patches]).reshape(-1, 3)
    if SPECTRUM_FILE.format(stem) not in summary.files:
        return StoredSurface(None, [], centres, None)
    air = (record.air or summary.air).build_air()
    spectrum = _read_surface_spectrum(directory / SPECTRUM_FILE.format(stem), air)
    patches = _read_patches(directory / PATCHES_FILE.format(stem), air)
    if ANGLES_FILE.format(stem) in summary.files:
        angle_file = AngleFile(directory / ANGLES_FILE.format(stem))
        fit_records = dict(enumerate(record.patch_fits, 1))
        with error_context(f"{directory / SUMMARY_FILE}, surface {name!r}"):
            spectrum = replace(spectrum, material_fit=_build_material_fit(record.material))
            spectrum = angle_file.attach_response(spectrum, 0)
            patches = [
                (
                    number,
                    angle_file.attach_response(_attach_fit(patch, fit_records.get(number)), number),
                )
                for number, patch in patches
            ]
    table_name = TABLE_FILE.format(stem)
    table_path = directory / table_name if table_name in summary.files else None
    return StoredSurface(spectrum, [patch for _, patch in patches], centres, table_path)


def _attach_fit(patch: StoredPatch, record: PatchFitRecord | None) -> StoredPatch:
    if record is None:
        return patch
    return replace(
        patch,
        air=record.air.build_air(),
        material_fit=_build_material_fit(record.material),
        setup_errors=SetupErrors(**record.setup_errors),
    )


def _build_material_fit(record: MaterialRecord | None) -> MaterialFit | None:
    return MaterialFit.deserialize(record.posterior) if record else None


def _read_surface_spectrum(path: Path, air: Air) -> SurfaceSpectrum:
    rows = _read_rows(path, SurfaceRow)
    with error_context(str(path)):
        return SurfaceSpectrum(
            **_collect_spectrum_fields(rows, air),
            spread=np.array([row.spread for row in rows]),
            patch_count=np.array([row.patches for row in rows]),
        )


def _read_patches(path: Path, air: Air) -> list[tuple[int, StoredPatch]]:
    patches = []
    for number, row_group in groupby(_read_rows(path, PatchRow), lambda row: row.patch):
        rows = list(row_group)
        with error_context(f"{path}, patch {number}"):
            patch = StoredPatch(
                **_collect_spectrum_fields(rows, air),
                complexity=np.array([row.complexity for row in rows]),
                input_index=rows[0].input_index,
            )
        patches.append((number, patch))
    return patches


def _collect_spectrum_fields(rows: Sequence[SpectrumRow], air: Air) -> dict[str, Any]:
    reasons = ["" if row.trusted else row.reason or DEFAULT_REASON for row in rows]
    return {
        "frequencies": validate_frequencies([row.frequency for row in rows]),
        "zeta": np.array([complex(row.zeta_real, row.zeta_imag) for row in rows]),
        "admittance_std": np.array([row.admittance_std for row in rows]),
        "reasons": np.array(reasons, object),
        "air": air,
    }


def _read_rows(path: Path, row_type: type[RowType]) -> list[RowType]:
    reader = csv.reader(StringIO(_read_text(path), newline=""))
    rows = []
    try:
        column_names = next(reader, [])
        for values in filter(None, reader):
            with _translate_validation_errors(f"{path}, line {reader.line_num}"):
                rows.append(_parse_row(column_names, values, row_type))
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. {RESTORE_REMEDY}") from None
    if not rows:
        raise InputError(f"{path} has no rows; expected one for each bin. {RESTORE_REMEDY}")
    return rows


def _parse_row(column_names: list[str], values: list[str], row_type: type[RowType]) -> RowType:
    if len(values) != len(column_names):
        raise InputError(
            f"The row has {len(values)} values; expected {len(column_names)}, as in the header. "
            "Separate values with commas, and use decimal points."
        )
    return row_type.model_validate(dict(zip(column_names, values, strict=True)))


def _read_json(path: Path) -> Any:
    content = _read_bytes(path)
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). {RESTORE_REMEDY}") from None


def _read_text(path: Path) -> str:
    try:
        return _read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} has an invalid byte at offset {error.start}; expected UTF-8 text. Save the "
            "file as UTF-8."
        ) from None


def _read_bytes(path: Path) -> bytes:
    with input_file_context(path):
        return path.read_bytes()


@contextmanager
def _translate_validation_errors(location: str) -> Iterator[None]:
    with error_context(location):
        try:
            yield
        except ValidationError as error:
            raise InputError(format_validation_error(error)) from None
