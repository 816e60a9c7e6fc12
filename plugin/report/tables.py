"""Table rows for the scenarios."""

from collections.abc import Iterable
from typing import Any

from zetafield.guidance.scenario_summary import ScenarioSummary

Row = dict[str, Any]  # cells by column name


def build_scenario_rows(summaries: Iterable[ScenarioSummary]) -> list[Row]:
    """Build the rows of scenarios.csv.

    Parameters
    ----------
    summaries : iterable of ScenarioSummary

    Returns
    -------
    list of dict
        One row for each summary. The column names are part of the file format.
    """
    return [
        {
            "scenario": summary.scenario,
            "surface": summary.surface,
            "median_error": summary.median_error,
            "accurate_share": summary.accurate_fraction,
            "nodal_share": summary.nodal_fraction,
            "positions": summary.position_count,
            "bands_not_reached": summary.unreached_band_count,
        }
        for summary in summaries
    ]
