"""Text of the values in the report's tables."""

from math import ceil, log10

import numpy as np

COORDINATE_RESOLUTION = 0.001  # m
EMPTY_CELL = "–"
MAX_FREQUENCY_RANGES = 8


def format_number(value: float, digit_count: int = 4) -> str:
    """Round to significant digits, with an exponent only below 1e-4 and from 1e6."""
    return f"{float(f'{value:.{digit_count}g}') + 0.0:g}" if np.isfinite(value) else EMPTY_CELL


def format_count(count: int, noun: str) -> str:
    """Write a count with its regular noun, as in "1 bin" and "2 bins"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def count_coordinate_decimals(metres_per_unit: float) -> int:
    """Count the decimals that resolve `COORDINATE_RESOLUTION` in a length unit."""
    return max(ceil(round(log10(metres_per_unit / COORDINATE_RESOLUTION), 6)), 0)


def format_point(point: np.ndarray, metres_per_unit: float) -> str:
    """Write a (3,) point in m as "x, y, z" in a length unit."""
    decimal_count = count_coordinate_decimals(metres_per_unit)
    return ", ".join(f"{value:z.{decimal_count}f}" for value in point / metres_per_unit)


def format_frequency_ranges(frequencies: np.ndarray, mask: np.ndarray) -> str:
    """Write the runs of the bins in an (F,) `mask`, as in "100–220, 400"."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    ranges = [
        "–".join(dict.fromkeys(f"{frequencies[index]:g}" for index in (start, stop - 1)))
        for start, stop in edges
    ]
    if len(ranges) > MAX_FREQUENCY_RANGES:
        ranges[MAX_FREQUENCY_RANGES - 1 : -1] = ["…"]
    return ", ".join(ranges)
