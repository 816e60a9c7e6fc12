"""plan.html: the printable sheet that a technician takes to the vehicle."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from zetafield.guidance.locations import Location, describe_point
from zetafield.guidance.map_values import GuidanceMap
from zetafield.guidance.plan import Plan
from zetafield.guidance.sheet_drawings import CLOSE_UP_SIZE, build_close_up, build_overviews


@dataclass(frozen=True, kw_only=True)
class SheetSubject:
    """What a plan was made for.

    Attributes
    ----------
    vehicle : str
    source : str
        A phrase for the source of the model's field.
    source_point : (3,) ndarray or None
        In m, if known.
    sequential_layers : bool
        Whether one grid is recorded at both heights in turn.
    """

    vehicle: str
    source: str
    source_point: np.ndarray | None = None
    sequential_layers: bool = False


def render_plan_sheet(
    guidance: GuidanceMap, plan: Plan, locations: Sequence[Location], subject: SheetSubject
) -> str:
    """Render the summary, two overviews with every position, and a close-up of each.

    Parameters
    ----------
    guidance : GuidanceMap
    plan : Plan
    locations : sequence of Location
        One for each of `plan.positions`.
    subject : SheetSubject

    Returns
    -------
    str
        A self-contained HTML document.
    """
    cabin, conditions = guidance.cabin, guidance.conditions
    references: list[dict[str, Any]] = [
        {"label": f"L{number}", "name": name, "point": np.array(point)}
        for number, (name, point) in enumerate(conditions.landmarks.items(), 1)
    ]
    if subject.source_point is not None:
        references.insert(0, {"label": "S", "name": "Source", "point": subject.source_point})
    points = [placement.centre for placement in plan.placements]
    points += [reference["point"] for reference in references]
    environment = Environment(
        loader=PackageLoader("zetafield.guidance", "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["px"] = lambda values: " ".join(f"{value:.1f}" for value in values)
    environment.filters["mm"] = lambda length: f"{1000 * length:g}"
    environment.filters["hertz"] = lambda bands: ", ".join(f"{band:g}" for band in bands)
    return environment.get_template("sheet.html").render(
        subject=subject,
        date=date.today().isoformat(),
        version=version("zetafield"),
        frequencies=guidance.frequencies,
        conditions=conditions,
        plan=plan,
        arrays=list(dict.fromkeys(item.array for item in plan.surfaces.values() if item.positions)),
        references=references,
        describe_point=lambda point: describe_point(cabin, conditions.axes, point),
        overviews=build_overviews(
            cabin, list(plan.surfaces), conditions.axes, np.reshape(points, (-1, 3))
        ),
        cards=_build_cards(guidance, plan, locations),
        close_up_size=CLOSE_UP_SIZE,
    )


def _build_cards(
    guidance: GuidanceMap, plan: Plan, locations: Sequence[Location]
) -> list[dict[str, Any]]:
    cards, numbers = [], plan.numbers
    for name, surface_plan in plan.surfaces.items():
        for position in surface_plan.positions:
            location, main_index = locations[numbers[position] - 1], position.backup_for
            main_position = None if main_index is None else surface_plan.positions[main_index]
            cards.append(
                {
                    "number": numbers[position],
                    "main_number": main_position and numbers[main_position],
                    "surface": name,
                    "array": surface_plan.array,
                    "position": position,
                    "unreached_bands": np.array(position.bands)[position.errors > plan.accuracy],
                    "location": location,
                    "close_up": build_close_up(
                        guidance.cabin, location, surface_plan.array, guidance.conditions.axes
                    ),
                }
            )
    return cards
