"""Table rows for the level at the ears, and for the surfaces that it depends on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from rich.table import Table

from zetafield.guidance.ear_sensitivity import EarSensitivity
from zetafield.report.terminal_tables import build_table

ADMITTANCE_STEP = 0.01  # the RMS error of 1/ζ for which a sensitivity is listed
LEVEL_DECIMALS = 3


def build_ranking_rows(ears: EarSensitivity) -> list[dict[str, Any]]:
    """Summarize each surface over all third octaves.

    Parameters
    ----------
    ears : EarSensitivity

    Returns
    -------
    list of dict
        In the order of the ranks. `required_accuracy` is the minimum, which `band` needs.
        `level_std` is the RMS over the bands in dB, or "" for a surface that was not inferred.
    """
    rows = []
    for name, surface in ears.surfaces.items():
        stds = surface.level_std
        rows.append(
            {
                "rank": surface.rank,
                "surface": name,
                "sensitivity": _round_value(ADMITTANCE_STEP * surface.mean_sensitivity),
                "required_accuracy": _round_value(surface.required_accuracy.min()),
                "band": ears.bands[surface.required_accuracy.argmin()],
                "level_std": "" if stds is None else _round_value(np.sqrt(np.mean(stds**2))),
            }
        )
    return rows


def build_ranking_table(ears: EarSensitivity) -> Table:
    """Lay out the rows of `build_ranking_rows` for a terminal."""
    column_names = {
        "sensitivity": f"dB at the ears\nper {ADMITTANCE_STEP:g} of 1/zeta",
        "required_accuracy": f"error allowed\nfor {ears.tolerance:g} dB",
        "band": "in the band\n(Hz)",
    }
    if ears.has_interval:
        column_names["level_std"] = "std of the\nlevel (dB)"
    rows = {
        row["surface"]: ["-" if row[key] == "" else f"{row[key]:g}" for key in column_names]
        for row in build_ranking_rows(ears)
    }
    return build_table("surface", list(column_names.values()), rows)


def build_sensitivity_rows(ears: EarSensitivity) -> list[dict[str, Any]]:
    """Build the rows of ear_sensitivity.csv: one for each surface and third octave."""
    return [
        {
            "rank": surface.rank,
            "surface": name,
            "band": band,
            "sensitivity": _round_value(ADMITTANCE_STEP * surface.sensitivity[index]),
            "required_accuracy": _round_value(surface.required_accuracy[index]),
            "level_std": ""
            if surface.level_std is None
            else _round_value(surface.level_std[index]),
        }
        for name, surface in ears.surfaces.items()
        for index, band in enumerate(ears.bands)
    ]


def build_level_rows(ears: EarSensitivity) -> list[dict[str, Any]]:
    """Build the rows of ear_levels.csv: one for each ear and bin."""
    frequencies = ears.frequencies.tolist()
    return _build_rows(ears, "frequency", frequencies, ears.levels, ears.level_interval)


def build_band_level_rows(ears: EarSensitivity) -> list[dict[str, Any]]:
    """Build the rows of ear_bands.csv: one for each ear and third octave."""
    return _build_rows(ears, "band", ears.bands, ears.band_levels, ears.band_level_interval)


def _build_rows(
    ears: EarSensitivity,
    column_name: str,
    frequencies: Sequence[float],
    levels: np.ndarray,
    interval: np.ndarray,
) -> list[dict[str, Any]]:
    """Leave a bound empty if there is no interval, or if it is not finite."""
    bounds = interval if ears.has_interval else np.full_like(interval, np.nan)
    values = np.stack([levels, *bounds], axis=-1).round(LEVEL_DECIMALS)
    rows = []
    for ear_index, ear_values in enumerate(values):
        for frequency, bin_values in zip(frequencies, ear_values.tolist(), strict=True):
            cells = [value if np.isfinite(value) else "" for value in bin_values]
            level_cells = dict(zip(("level", "lower", "upper"), cells, strict=True))
            rows.append({"ear": ear_index + 1, column_name: frequency, **level_cells})
    return rows


def _round_value(value: float) -> float:
    return float(f"{value:.3g}")
