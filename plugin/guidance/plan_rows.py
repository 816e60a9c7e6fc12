"""The rows of plan.csv."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from zetafield.guidance.ear_sensitivity import SurfaceSensitivity
from zetafield.guidance.locations import Location
from zetafield.guidance.plan import Plan
from zetafield.virtual_array.placement import Placement

Row = dict[str, Any]  # cells by column name


def build_plan_rows(plan: Plan, locations: Sequence[Location], metres_per_unit: float) -> list[Row]:
    """Build the rows of plan.csv, whose columns docs/planning.md defines.

    Parameters
    ----------
    plan : Plan
    locations : sequence of Location
        One for each of `plan.positions`.
    metres_per_unit : float
        Length unit of the columns x, y and z. The array's dimensions are in m.

    Returns
    -------
    list of dict
        One row for each position, and one for each surface without a position.
    """
    rows: list[Row] = []
    numbers = plan.numbers
    for name, surface_plan in plan.surfaces.items():
        if not surface_plan.positions:
            rows.append({"surface": name, "role": "no array fits"})
        for position in surface_plan.positions:
            main_index, location = position.backup_for, locations[numbers[position] - 1]
            main_number = "" if main_index is None else numbers[surface_plan.positions[main_index]]
            unreached_bands = np.array(position.bands)[position.errors > plan.accuracy]
            rows.append(
                {
                    "surface": name,
                    "position": numbers[position],
                    "backup_for": main_number,
                    **_build_placement_cells(position.placement, metres_per_unit),
                    **vars(surface_plan.array),
                    "bands": _format_bands(position.bands),
                    "bands_not_reached": _format_bands(unreached_bands),
                    "expected_error": float(f"{position.rms_error:.3g}"),
                    "engine_error": float(f"{position.engine_error:.3g}"),
                    "role": "main" if main_index is None else "backup",
                    "location": location.summary,
                    "tape": "; ".join(location.instructions),
                    "noise_error": float(f"{position.noise_error:.3g}"),
                    **_build_sensitivity_cells(surface_plan.sensitivity),
                }
            )
    return rows


def _build_sensitivity_cells(sensitivity: SurfaceSensitivity | None) -> Row:
    if sensitivity is None:
        return {"rank": "", "required_accuracy": ""}
    required_accuracy = float(f"{sensitivity.required_accuracy.min():.3g}")
    return {"rank": sensitivity.rank, "required_accuracy": required_accuracy}


def _build_placement_cells(placement: Placement, metres_per_unit: float) -> Row:
    vectors_by_prefix = {
        "": placement.centre / metres_per_unit,
        "normal_": placement.normal,
        "along_": placement.along,
    }
    return {
        prefix + axis: round(float(value), 4) + 0.0  # the sum turns -0.0 into 0.0
        for prefix, vector in vectors_by_prefix.items()
        for axis, value in zip("xyz", vector, strict=True)
    }


def _format_bands(centres: Iterable[float]) -> str:
    return " ".join(f"{centre:g}" for centre in centres)
