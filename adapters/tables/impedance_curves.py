"""An impedance curve from a table, such as the export of an impedance tube."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from zetafield.adapters.common.input_files import input_file_context
from zetafield.adapters.tables.parser import FREQUENCY_COLUMN_NAMES, Table, read_table
from zetafield.adapters.tables.spectrum_tables import PART_WORDS, parse_frequencies
from zetafield.cabin_models.air import STANDARD_AIR, Air
from zetafield.cabin_models.validation import (
    InputError,
    format_list,
    validate_array,
    validate_frequencies,
)

MAX_ROWS = 200_000
# Values without a unit are ζ up to this median magnitude, which is too low for Z in Pa·s/m.
MAX_UNLABELLED_ZETA = 25.0
WORDS_BY_PART = {
    "real": {*PART_WORDS["real"], "resistance"},
    "imag": {*PART_WORDS["imag"], "reactance"},
    "magnitude": {*PART_WORDS["magnitude"], "modulus"},
    "phase": {*PART_WORDS["phase"], "arg"},
}
REFLECTION_WORDS = {"reflection", "r"}
IMPEDANCE_WORDS = {"impedance", "z", "zs", "zn", "zeta", "ζ"}
# A column with one of these words holds another quantity.
OTHER_WORDS = {
    "admittance", "y", "beta", "β", "absorption", "alpha", "α", "characteristic", "zc", "k",
    "wavenumber", "h", "frf", "transfer", "pressure", "p", "std", "error", "uncertainty",
}  # fmt: skip
# In a run's spectrum, the columns at normal incidence, and those of the effective value.
NORMAL_COLUMNS = {
    "zeta_normal_real": "zeta_real",
    "zeta_normal_imag": "zeta_imag",
    "admittance_normal_std": "admittance_std",
}
NORMALIZED_PATTERN = re.compile(r"zeta|ζ|norm|ratio|rho|ρ|/\W*z_?[0₀]|[(\[]\s*[-1]\s*[)\]]")
IMPEDANCE_UNIT_PATTERN = re.compile(r"(?<![a-z])(?:(k?)(?:pa\W*s|n\W*s\W*m|rayl)|kg)")


@dataclass(frozen=True, eq=False)
class ImpedanceCurve:
    """The usable rows of a table.

    Attributes
    ----------
    frequencies : (F,) ndarray
        In Hz, increasing.
    zeta : (F,) complex ndarray
        In the table's time convention.
    admittance_std : (F,) ndarray or None
        If the table has that column.
    """

    frequencies: np.ndarray
    zeta: np.ndarray
    admittance_std: np.ndarray | None


def read_impedance_curve(
    path: Path,
    air: Air = STANDARD_AIR,
    band: Sequence[float] | None = None,
    *,
    prefers_normal: bool = True,
) -> ImpedanceCurve:
    """Read ζ, Z in Pa·s/m, or the complex reflection factor at normal incidence.

    Rows at 0 Hz, and those whose `trusted` is 0 or whose `origin` is "extrapolated", are skipped.

    Parameters
    ----------
    path : Path
    air : Air
        Normalizes a Z in Pa·s/m.
    band : (float, float), optional
        In Hz. Rows outside it are skipped.
    prefers_normal : bool
        Of a spectrum that a run wrote, read ζ at normal incidence, and not the effective ζ.

    Returns
    -------
    ImpedanceCurve
    """
    with input_file_context(path):
        table = _select_rows(read_table(path, FREQUENCY_COLUMN_NAMES), band)
        table = _select_result_columns(table, prefers_normal=prefers_normal)
        frequencies = validate_frequencies(parse_frequencies(table))
        zeta = validate_array("The impedance", _parse_zeta(table, air), (None,), complex)
        if not zeta.all():
            raise InputError(
                f"The impedance is 0 at {frequencies[zeta == 0][0]:g} Hz. Remove that row."
            )
        column = table.find_column("admittance_std")
        return ImpedanceCurve(
            frequencies, zeta, None if column is None else table.parse_numbers(column)
        )


def _select_rows(table: Table, band: Sequence[float] | None) -> Table:
    """Sort and filter before the values are parsed, as an unusable row may hold NaN."""
    if len(table.rows) > MAX_ROWS:
        raise InputError(f"The table has {len(table.rows)} rows; expected at most {MAX_ROWS}.")
    frequencies = parse_frequencies(table)
    is_selected = frequencies != 0
    if band is not None:
        is_selected &= frequencies == frequencies.clip(band[0], band[1])
    if (column := table.find_column("trusted")) is not None:
        is_selected &= table.parse_numbers(column) != 0
    if (column := table.find_column("origin")) is not None:
        is_selected &= np.char.lower(table.get_texts(column)) != "extrapolated"
    if not is_selected.any():
        raise InputError(
            f"The rows run from {frequencies.min():g} to {frequencies.max():g} Hz, and none is "
            "both trusted and in the band. Check the band and the frequency unit."
        )
    indices = [index for index in frequencies.argsort() if is_selected[index]]
    return replace(
        table,
        rows=[table.rows[index] for index in indices],
        line_numbers=[table.line_numbers[index] for index in indices],
    )


def _select_result_columns(table: Table, *, prefers_normal: bool) -> Table:
    """Leave one of the two curves of a run's spectrum, under the effective curve's names."""
    names = [name.casefold() for name in table.column_names]
    if not {*NORMAL_COLUMNS, *NORMAL_COLUMNS.values()} <= set(names):
        return table
    if prefers_normal:
        swapped = NORMAL_COLUMNS | {value: key for key, value in NORMAL_COLUMNS.items()}
        names = [swapped.get(name, name) for name in names]
    return replace(table, column_names=["" if name in NORMAL_COLUMNS else name for name in names])


def _parse_zeta(table: Table, air: Air) -> np.ndarray:
    groups: dict[str, list[tuple[str, int]]] = {}
    for column, name in enumerate(table.column_names):
        if classification := _classify_column(name.casefold()):
            quantity, part = classification
            groups.setdefault(quantity, []).append((part, column))
    for quantity in ("zeta", "Pa·s/m", "kPa·s/m", "unlabelled", "reflection"):
        if (values := _parse_values(table, groups.get(quantity, []))) is None:
            continue
        if quantity == "reflection":
            with np.errstate(divide="ignore"):
                return (1 + values) / (1 - values)
        if quantity == "unlabelled" and np.median(abs(values)) > MAX_UNLABELLED_ZETA:
            raise InputError(
                "The impedance has no unit, and a median magnitude of "
                f"{np.median(abs(values)):.3g}, so it may be Z or Z/(rho c). Add (Pa*s/m) or the "
                "word zeta to the columns' names."
            )
        scales = {"Pa·s/m": 1 / air.impedance, "kPa·s/m": 1000 / air.impedance}
        return values * scales.get(quantity, 1)
    raise InputError(
        f"The table has the columns {format_list(table.column_names)}; expected the real and "
        "imaginary parts of the impedance or of the reflection factor, such as zeta_real and "
        "zeta_imag. An absorption coefficient alone does not determine them."
    )


def _classify_column(name: str) -> tuple[str, str] | None:
    """Return the quantity and the part, which is "" for complex numbers."""
    words = set(re.findall(r"[^\W\d_]+", name))
    parts = [part for part, part_words in WORDS_BY_PART.items() if words & part_words]
    part = "magnitude" if name.count("|") == 2 else next(iter(parts), "")
    if words & OTHER_WORDS or not (part or words & IMPEDANCE_WORDS):
        return None
    if words & REFLECTION_WORDS and not words & {*IMPEDANCE_WORDS, "resistance"}:
        return "reflection", part
    if match := IMPEDANCE_UNIT_PATTERN.search(name):
        return f"{match[1] or ''}Pa·s/m", part
    return "zeta" if NORMALIZED_PATTERN.search(name) else "unlabelled", part


def _parse_values(table: Table, columns: list[tuple[str, int]]) -> np.ndarray | None:
    parts = dict(columns)
    if len(parts) < len(columns):
        names = format_list(table.column_names[column] for _, column in columns)
        raise InputError(f"The columns {names} hold more than one curve. Keep one in each file.")
    if {"real", "imag"} <= parts.keys():
        return table.parse_numbers(parts["real"]) + 1j * table.parse_numbers(parts["imag"])
    if "" in parts:
        values = table.parse_complex_numbers(parts[""])
        return values if values.imag.any() else None  # otherwise it is a magnitude
    if "magnitude" in parts:
        return _parse_polar_values(table, parts["magnitude"], parts.get("phase"))
    return None


def _parse_polar_values(
    table: Table, magnitude_column: int, phase_column: int | None
) -> np.ndarray | None:
    """A phase column has an angle's unit, so it may have been grouped with unlabelled values."""
    names = [name.casefold() for name in table.column_names]
    unlabelled = [
        i for i, name in enumerate(names) if _classify_column(name) == ("unlabelled", "phase")
    ]
    if phase_column is None:
        if len(unlabelled) != 1:
            return None
        (phase_column,) = unlabelled
    unit = re.search("deg|°|rad", names[phase_column])
    if unit is None or "db" in names[magnitude_column]:
        raise InputError(
            f"The columns are {table.column_names[magnitude_column]!r} and "
            f"{table.column_names[phase_column]!r}; expected a linear magnitude, and (deg) or "
            "(rad) in the phase's name."
        )
    phase = table.parse_numbers(phase_column)
    radians = phase if unit[0] == "rad" else np.radians(phase)
    return table.parse_numbers(magnitude_column) * np.exp(1j * radians)
