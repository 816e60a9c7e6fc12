"""Summary statistics of a map and its plan, for the comparison of scenarios."""

from dataclasses import dataclass

import numpy as np

from zetafield.guidance.map_values import GuidanceMap
from zetafield.guidance.nodal import MIN_NODAL_DEPTH
from zetafield.guidance.plan import Plan


@dataclass(frozen=True)
class ScenarioSummary:
    """Statistics of one surface in one scenario, over all bins and the points where the array fits.

    Attributes
    ----------
    scenario, surface : str
    median_error : float
        Median expected error of 1/ζ.
    accurate_fraction : float
        Fraction of points × bins that reach the plan's accuracy.
    nodal_fraction : float
        Fraction of points × bins on a nodal line.
    position_count : int
        Number of planned positions, without the backups.
    unreached_band_count : int
        Number of third octaves in which no position reaches the accuracy.
    """

    scenario: str
    surface: str
    median_error: float
    accurate_fraction: float
    nodal_fraction: float
    position_count: int
    unreached_band_count: int


def summarize_scenario(scenario: str, guidance: GuidanceMap, plan: Plan) -> list[ScenarioSummary]:
    """Summarize each surface of one scenario.

    Parameters
    ----------
    scenario : str
        The scenario's name.
    guidance : GuidanceMap
    plan : Plan
        Made from `guidance`.

    Returns
    -------
    list of ScenarioSummary
        Without the surfaces on which the array fits nowhere or the field is unknown.
    """
    is_usable = (
        guidance.array_fits & guidance.holder_fits & np.isfinite(guidance.error_by_bin[:, 0])
    )
    is_nodal = guidance.depth_by_bin >= MIN_NODAL_DEPTH
    summaries = []
    for name, surface in guidance.surfaces.items():
        indices = surface.point_slice.start + np.flatnonzero(is_usable[surface.point_slice])
        if not indices.size:
            continue
        errors, surface_plan = guidance.error_by_bin[indices], plan.surfaces[name]
        summaries.append(
            ScenarioSummary(
                scenario=scenario,
                surface=name,
                median_error=float(f"{np.median(errors):.3g}"),
                accurate_fraction=round(float(np.mean(errors <= plan.accuracy)), 3),
                nodal_fraction=round(float(is_nodal[indices].mean()), 3),
                position_count=len(surface_plan.main_positions),
                unreached_band_count=len(surface_plan.unreached_band_errors),
            )
        )
    return summaries
