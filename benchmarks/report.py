"""The cost of writing and of using the report, for one patch and for a whole vehicle."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from zetafield.cabin_models.air import STANDARD_AIR
from zetafield.cabin_models.box import WALL_NAMES, BoxField, box_cabin
from zetafield.cabin_models.field import NodalField
from zetafield.config.schema import load_study
from zetafield.guidance.plan import make_plan
from zetafield.guidance.surface_map import guidance_map
from zetafield.results.report_file import write_report
from zetafield.results.results import StudyResult
from zetafield.virtual_array.geometry import TwoLayerArray

from tests.support.browser import launch_browser, open_tab
from tests.support.common import TRIM
from tests.support.reports import build_felt_surface

CABIN_SIZE = (2.2, 1.4, 1.1)  # m
MAP_BIN_COUNT = 8
VEHICLE_PATCH_COUNT = 1000
VEHICLE_BIN_COUNT = 300
PAGE_ACTIONS = {
    "Next bin": "document.getElementById('next-bin').click()",
    "Zoom the 3D view": "document.getElementById('zoom-in')?.click()",
}


def _build_patch_result() -> StudyResult:
    frequencies = np.linspace(200, 1500, 40)
    return StudyResult(frequencies, STANDARD_AIR, [], {"floor": build_felt_surface(frequencies, 1)})


def _build_vehicle_result() -> StudyResult:
    """The slowest case for the page: all patches are on one surface, and depend on the angle."""
    cabin = box_cabin(CABIN_SIZE, cell_size=0.05)
    exact_field = BoxField(np.linspace(200, 800, MAP_BIN_COUNT), TRIM, CABIN_SIZE)
    pressure = exact_field.pressure(cabin.points)
    field = NodalField(exact_field.frequencies, cabin.points, pressure, exact_field.air)
    arrays = {name: TwoLayerArray() for pair in WALL_NAMES for name in pair}
    guidance = guidance_map(cabin, field, arrays)
    plan = make_plan(cabin, guidance)
    template = plan.surfaces["floor"].positions[0].placement
    centres = np.random.default_rng(0).random((VEHICLE_PATCH_COUNT, 3)) * [*CABIN_SIZE[:2], 0]
    placements = [replace(template, centre=centre) for centre in centres]
    frequencies = np.linspace(100, 1500, VEHICLE_BIN_COUNT)
    surfaces = {"floor": build_felt_surface(frequencies, VEHICLE_PATCH_COUNT, placements)}
    return StudyResult(frequencies, STANDARD_AIR, [], surfaces, guidance, plan)


def _measure_report(path: Path, build_result: Callable[[], StudyResult]) -> list[float]:
    result = build_result()
    study = load_study({"surfaces": {name: {} for name in result.surfaces}})
    start_time = time.process_time()
    write_report(path, result, study, 1.0)
    figures = [time.process_time() - start_time, path.stat().st_size / 1e6]
    with launch_browser() as browser, open_tab(browser, path) as page:
        page.wait_for_selector("body.is-ready")
        figures.append(page.evaluate("performance.now()") / 1000)
        page.evaluate("document.getElementById('show-patch')?.click()")
        for action in PAGE_ACTIONS.values():
            script = f"() => {{ const start = Date.now(); {action}; return Date.now() - start; }}"
            figures.append(np.median([page.evaluate(script) for _ in range(5)]) / 1000)
    return figures


def main() -> None:
    """Print one row for each size. The browser's times are wall times."""
    column_names = ["Write (CPU s)", "MB", "Open (s)", *(f"{name} (s)" for name in PAGE_ACTIONS)]
    print("| | " + " | ".join(column_names) + " |\n" + "|---" * (len(column_names) + 1) + "|")
    builders = {"One patch": _build_patch_result, "Whole vehicle": _build_vehicle_result}
    with TemporaryDirectory() as directory_name:
        for label, build_result in builders.items():
            figures = _measure_report(Path(directory_name) / "report.html", build_result)
            print(f"| {label} | " + " | ".join(f"{value:.2f}" for value in figures) + " |")


if __name__ == "__main__":
    main()
