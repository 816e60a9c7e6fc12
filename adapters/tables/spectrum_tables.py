"""Parsing of frequencies, positions and complex values from the columns of a table."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from zetafield.adapters.common.units import get_hertz_per_unit
from zetafield.adapters.tables.parser import (
    FREQUENCY_COLUMN_NAMES,
    Table,
    normalize_column_name,
    read_table,
)
from zetafield.cabin_models.validation import InputError, format_list

# The words in a column name that denote each part of a complex value.
PART_WORDS = {
    "real": ("real", "re"),
    "imag": ("imag", "im", "imaginary"),
    "magnitude": ("magnitude", "mag", "abs", "amplitude"),
    "phase": ("phase", "angle"),
}
IGNORED_WORDS = ("part", "pa", "db", "deg", "degrees", "rad")


def parse_frequencies(table: Table) -> np.ndarray:
    """Return the frequency in each row of `table`, in Hz."""
    column = table.require_column(*FREQUENCY_COLUMN_NAMES)
    return table.parse_numbers(column) * get_hertz_per_unit(table.get_unit(column) or "Hz")


def parse_positions(table: Table, axes: str = "xyz") -> tuple[np.ndarray | None, str | None]:
    """Parse the coordinate columns.

    Parameters
    ----------
    table : Table
    axes : str
        One letter for each column.

    Returns
    -------
    positions : (n, len(axes)) ndarray or None
        In the table's unit; None if any of the columns is missing.
    length_unit : str or None
        The unit in the column names.
    """
    columns = [column for axis in axes if (column := table.find_column(axis)) is not None]
    if len(columns) < len(axes):
        return None, None
    units = {table.get_unit(column).lower() for column in columns}
    if len(units) > 1:
        raise InputError(
            f"The coordinate columns have the units {sorted(units)}; expected one. Give all the "
            "same unit."
        )
    positions = np.column_stack([table.parse_numbers(column) for column in columns])
    return positions, units.pop() or None


def read_point_table(path: Path) -> tuple[Table, np.ndarray, str | None]:
    """Read a table that must have the columns x, y and z.

    Parameters
    ----------
    path : Path

    Returns
    -------
    table : Table
    positions : (n, 3) ndarray
        In the table's unit.
    length_unit : str or None
    """
    table = read_table(path, ["x"])
    positions, length_unit = parse_positions(table)
    if positions is None:
        raise InputError(
            f"The table has the columns {format_list(table.column_names)}; expected x, y and z "
            "among them. Add the missing column."
        )
    return table, positions, length_unit


def group_columns_by_channel(
    table: Table, excluded_column: int | None = None
) -> dict[str, dict[str, int]]:
    """Group columns such as "Re mic 3" and "Im mic 3" by the rest of their names.

    Parameters
    ----------
    table : Table
    excluded_column : int, optional

    Returns
    -------
    dict of str to dict of str to int
        Column indices by channel, then by part: a key of `PART_WORDS`, or "" for complex values.
    """
    groups: dict[str, dict[str, int]] = {}
    for column, name in enumerate(table.column_names):
        if column == excluded_column:
            continue
        channel, part = _split_column_name(name)
        parts = groups.setdefault(channel, {})
        if part in parts:
            raise InputError(f"The column {name!r} is given twice. Keep one.")
        parts[part] = column
    return groups


def parse_complex_values(table: Table, parts: Mapping[str, int]) -> np.ndarray:
    """Parse complex values from real and imaginary parts, magnitude and phase, or one column.

    Parameters
    ----------
    table : Table
    parts : mapping of str to int
        One group from `group_columns_by_channel`.

    Returns
    -------
    (n,) complex ndarray
    """
    if "real" in parts and "imag" in parts:
        return table.parse_numbers(parts["real"]) + 1j * table.parse_numbers(parts["imag"])
    if "magnitude" in parts and "phase" in parts:
        return _parse_polar_values(table, parts["magnitude"], parts["phase"])
    if "" in parts:
        return table.parse_complex_numbers(parts[""])
    raise InputError(
        f"The columns {format_list(table.column_names)} give only these parts of a complex value: "
        f"{format_list(parts)}. Give `real` and `imag`, or `magnitude` and `phase`."
    )


def parse_long_spectra(
    table: Table, frequencies: np.ndarray, spectrum_indices: np.ndarray, labels: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Parse the complex pressure of a table with one row per spectrum and frequency.

    Parameters
    ----------
    table : Table
    frequencies, spectrum_indices, labels
        See `pivot_spectra`.

    Returns
    -------
    frequencies : (F,) ndarray
    spectra : (S, F) complex ndarray
    """
    values = _parse_quantity(table, ("pressure", "p", ""))
    return pivot_spectra(frequencies, values, spectrum_indices, labels)


def pivot_spectra(
    frequencies: np.ndarray, values: np.ndarray, spectrum_indices: np.ndarray, labels: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Arrange one value per table row as spectra. Each spectrum must have every frequency.

    Parameters
    ----------
    frequencies : (n,) ndarray
        In Hz.
    values : (n,) ndarray
    spectrum_indices : (n,) int ndarray
        The spectrum that each row belongs to.
    labels : sequence of str
        A description of each of the S spectra, for error messages.

    Returns
    -------
    frequencies : (F,) ndarray
        Distinct and ascending.
    spectra : (S, F) ndarray
    """
    bin_frequencies, bin_indices = np.unique(frequencies, return_inverse=True)
    row_counts = np.bincount(spectrum_indices)
    if (incomplete := np.flatnonzero(row_counts != len(bin_frequencies))).size:
        raise InputError(
            f"The table has {row_counts[incomplete[0]]} rows for {labels[incomplete[0]]}; expected "
            f"{len(bin_frequencies)}. Give one row at every frequency."
        )
    spectra = np.full((len(labels), len(bin_frequencies)), np.nan, values.dtype)
    spectra[spectrum_indices, bin_indices] = values
    if (missing := np.argwhere(np.isnan(spectra))).size:
        spectrum_index, bin_index = missing[0]
        raise InputError(
            f"The table has no value for {labels[spectrum_index]} at "
            f"{bin_frequencies[bin_index]:g} Hz. Add that value."
        )
    return bin_frequencies, spectra


def _split_column_name(name: str) -> tuple[str, str]:
    """Return the channel and the part that a column name denotes."""
    text = normalize_column_name(name)
    if any(text in words for words in PART_WORDS.values()):
        text = name.lower()  # in "Re(3)", the brackets hold a channel and not a unit
    words = [word for word in re.findall(r"[^\W\d_]+|\d+", text) if word not in IGNORED_WORDS]
    for part, part_words in PART_WORDS.items():
        if any(word in part_words for word in words):
            return " ".join(word for word in words if word not in part_words), part
    return " ".join(words), ""


def _parse_quantity(table: Table, synonyms: Sequence[str]) -> np.ndarray:
    """Parse the complex quantity with one of these names. A later name takes precedence."""
    groups = group_columns_by_channel(table)
    parts: dict[str, int] = {}
    for synonym in synonyms:
        parts |= groups.get(synonym, {})
    return parse_complex_values(table, parts)


def _parse_polar_values(table: Table, magnitude_column: int, phase_column: int) -> np.ndarray:
    magnitude, phase = table.parse_numbers(magnitude_column), table.parse_numbers(phase_column)
    magnitude_unit = table.get_unit(magnitude_column).lower()
    phase_unit = table.get_unit(phase_column).lower()
    if not magnitude_unit or phase_unit[:3] not in ("deg", "°", "rad"):
        raise InputError(
            f"The columns {table.column_names[magnitude_column]!r} and "
            f"{table.column_names[phase_column]!r} must both specify a unit. Add (Pa) or (dB) to "
            "the magnitude, and (deg) or (rad) to the phase."
        )
    if magnitude_unit.startswith("db"):
        magnitude = 10 ** (magnitude / 20)
    if not phase_unit.startswith("rad"):
        phase = np.radians(phase)
    return magnitude * np.exp(1j * phase)
