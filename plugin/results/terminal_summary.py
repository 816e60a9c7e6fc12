"""The summary of a study's result on a terminal."""

import numpy as np
from rich.console import Group
from rich.table import Table
from rich.text import Text

from zetafield.guidance.ear_sensitivity import EarSensitivity
from zetafield.guidance.plan import Plan
from zetafield.guidance.scenario_summary import ScenarioSummary
from zetafield.report.ear_tables import build_ranking_table
from zetafield.report.terminal_tables import build_table
from zetafield.results.surface_result import SurfaceResult

MAX_FREQUENCY_MISMATCH = 0.02  # relative; a measured surface has its own frequencies
EMPTY_CELL = "-"


def build_terminal_summary(
    frequencies: np.ndarray,
    surfaces: dict[str, SurfaceResult],
    plan: Plan | None,
    scenarios: list[ScenarioSummary],
    notes: list[str],
    ears: EarSensitivity | None,
) -> Group:
    """Lay out the impedances, or the plan if there are none, then the ears, scenarios and notes.

    Parameters
    ----------
    frequencies : (F,) ndarray
        In Hz. The table shows ζ at the middle one.
    surfaces : dict of str to SurfaceResult
    plan : Plan or None
    scenarios : list of ScenarioSummary
    notes : list of str
    ears : EarSensitivity or None

    Returns
    -------
    rich.console.Group
    """
    tables = []
    if surfaces:
        tables.append(_build_impedance_table(frequencies, surfaces))
    elif plan:
        tables.append(_build_plan_table(plan))
        notes = notes + plan.notes
    if ears:
        tables.append(build_ranking_table(ears))
    if scenarios:
        tables.append(_build_scenario_table(scenarios))
    return Group(*tables, *map(Text, notes))


def _build_plan_table(plan: Plan) -> Table:
    rows = {}
    for name, surface_plan in plan.surfaces.items():
        primary_count = sum(position.backup_for is None for position in surface_plan.positions)
        array = surface_plan.array
        rows[name] = [
            str(primary_count),
            str(len(surface_plan.positions) - primary_count),
            f"{array.size}x{array.size}, {1000 * array.d1:g}, {1000 * array.d2:g}",
            str(len(surface_plan.unreached_band_errors)),
        ]
    column_names = ["positions", "backups", "array, d1,\nd2 (mm)", "bands not\nreached"]
    return build_table("surface", column_names, rows)


def _build_scenario_table(scenarios: list[ScenarioSummary]) -> Table:
    rows = {}
    for name in dict.fromkeys(summary.scenario for summary in scenarios):
        summaries = [summary for summary in scenarios if summary.scenario == name]
        rows[name] = [
            f"{np.median([summary.median_error for summary in summaries]):.2g}",
            f"{np.mean([summary.accurate_fraction for summary in summaries]):.0%}",
            f"{np.mean([summary.nodal_fraction for summary in summaries]):.1%}",
            str(sum(summary.position_count for summary in summaries)),
            str(sum(summary.unreached_band_count for summary in summaries)),
        ]
    column_names = [
        "median\nerror",
        "accurate",
        "on nodal\nlines",
        "positions",
        "bands not\nreached",
    ]
    return build_table("scenario", column_names, rows)


def _build_impedance_table(frequencies: np.ndarray, surfaces: dict[str, SurfaceResult]) -> Table:
    frequency = frequencies[len(frequencies) // 2]
    column_names = {
        "patch_count": "patches",
        "trusted": "trusted\nbins",
        "zeta": f"zeta at\n{frequency:.0f} Hz",
    }
    if any(surface.mean_absolute_errors for surface in surfaces.values()):
        column_names |= {
            "prescribed": "prescribed",
            "absorption_error": "MAE\nalpha",
            "admittance_error": "error of\n1/zeta",
        }
    else:
        column_names["absorption"] = "mean\nalpha"
    rows = {}
    for name, surface in surfaces.items():
        cells = _format_surface_cells(surface, frequency)
        rows[name] = [cells.get(key, EMPTY_CELL) for key in column_names]
    return build_table("surface", list(column_names.values()), rows)


def _format_surface_cells(surface: SurfaceResult, frequency: float) -> dict[str, str]:
    """Return the cells that have a value, by column key."""
    cells = {"patch_count": str(len(surface.patches))}
    if (spectrum := surface.spectrum) is None:
        return cells
    cells["trusted"] = f"{spectrum.trusted.sum()}/{len(spectrum.trusted)}"
    cells["absorption"] = f"{spectrum.absorption.mean():.3f}"
    index = abs(spectrum.frequencies - frequency).argmin()
    if abs(spectrum.frequencies[index] / frequency - 1) < MAX_FREQUENCY_MISMATCH:
        marker = "" if spectrum.trusted[index] else "?"
        cells["zeta"] = f"{spectrum.zeta[index]:.2f}{marker}"
        if surface.prescribed_zeta is not None:
            cells["prescribed"] = f"{surface.prescribed_zeta[index]:.2f}"
    if errors := surface.mean_absolute_errors:
        cells["absorption_error"] = f"{errors[0]:.4f}"
        cells["admittance_error"] = f"{errors[1]:.4f}"
    return cells
