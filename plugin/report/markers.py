"""The marks of the 3D view: the planned positions and the inferred patches."""

from dataclasses import dataclass

import numpy as np

from zetafield.guidance.plan import Plan
from zetafield.report.content import ReportContent
from zetafield.report.formatting import (
    EMPTY_CELL,
    format_frequency_ranges,
    format_number,
    format_point,
)
from zetafield.virtual_array.placement import Placement


@dataclass(frozen=True, eq=False)
class Marker:
    """An array in the 3D view.

    Attributes
    ----------
    group : {"position", "patch"}
    number : int
        As in plan.csv or in the surface's table of patches.
    row_id : str
        The element id of its table row.
    surface_name : str
    placement : Placement
    """

    group: str
    number: int
    row_id: str
    surface_name: str
    placement: Placement


def collect_markers(content: ReportContent) -> list[Marker]:
    """List the planned positions of `content`, and then the patches that have a position."""
    surface_plans = content.plan.surfaces if content.plan else {}
    numbers = content.plan.numbers if content.plan else {}
    return [
        Marker("position", numbers[item], f"position-{numbers[item]}", name, item.placement)
        for name, surface_plan in surface_plans.items()
        for item in surface_plan.positions
    ] + [
        Marker("patch", number, f"patch-{surface_index}-{number}", surface.name, placement)
        for surface_index, surface in enumerate(content.surfaces)
        for number, placement in enumerate(surface.placements, 1)
    ]


def build_position_rows(plan: Plan, metres_per_unit: float) -> list[dict[str, str]]:
    """Build one row for each planned position, in the order of their numbers.

    Parameters
    ----------
    plan : Plan
    metres_per_unit : float
        Length unit of the centres.

    Returns
    -------
    list of dict
        With the keys "surface", "backup_for", "centre", "bands" and "error".
    """
    rows, numbers = [], plan.numbers
    for name, surface_plan in plan.surfaces.items():
        positions = surface_plan.positions
        bands = np.unique([band for position in positions for band in position.bands])
        for position in positions:
            main_index = position.backup_for
            main_number = EMPTY_CELL if main_index is None else numbers[positions[main_index]]
            rows.append(
                {
                    "surface": name,
                    "backup_for": str(main_number),
                    "centre": format_point(position.placement.centre, metres_per_unit),
                    "bands": format_frequency_ranges(bands, np.isin(bands, position.bands)),
                    "error": format_number(position.rms_error, 2),
                }
            )
    return rows
