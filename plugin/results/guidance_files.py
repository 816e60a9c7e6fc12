"""The output files of a study's guidance map, plan, scenarios and report."""

from functools import partial
from pathlib import Path

import numpy as np

from zetafield.adapters.common.output_files import write_csv
from zetafield.cabin_models.cabin import Cabin
from zetafield.config.schema import Study
from zetafield.guidance.locations import locate_positions
from zetafield.guidance.map_files import write_map, write_nodal_lines
from zetafield.guidance.map_values import GuidanceMap
from zetafield.guidance.plan import Plan
from zetafield.guidance.plan_rows import build_plan_rows
from zetafield.guidance.sheet import SheetSubject, render_plan_sheet
from zetafield.report.tables import build_scenario_rows
from zetafield.results.report_file import write_report
from zetafield.results.results import StudyResult
from zetafield.virtual_array.placement import Placement

MAP_FILE = "guidance.vtu"
NODAL_LINES_FILE = "nodal_lines.vtu"
MAP_FIGURE_FILE = "guidance.png"
PLAN_FILE = "plan.csv"
PLAN_SHEET_FILE = "plan.html"
SCENARIOS_FILE = "scenarios.csv"
REPORT_FILE = "report.html"
GUIDANCE_FILES = (
    MAP_FILE,
    NODAL_LINES_FILE,
    MAP_FIGURE_FILE,
    PLAN_FILE,
    PLAN_SHEET_FILE,
    SCENARIOS_FILE,
    REPORT_FILE,
)


def write_guidance(
    directory: Path, result: StudyResult, study: Study, metres_per_unit: float
) -> None:
    """Write the report, and those of the other `GUIDANCE_FILES` for which the result has data.

    Parameters
    ----------
    directory : Path
        An existing directory.
    result : StudyResult
    study : Study
        Its settings and input files are listed in the report.
    metres_per_unit : float
        Length unit of the coordinates in the files.
    """
    guidance, plan = result.guidance, result.plan
    placements = [
        placement for surface in result.surfaces.values() for placement in surface.placements
    ]
    if guidance and plan:
        _write_map_files(directory, guidance, placements or plan.placements, metres_per_unit)
        _write_plan_files(directory, guidance, plan, study, metres_per_unit)
    scenario_rows = build_scenario_rows(result.scenarios)
    if scenario_rows:
        write_csv(directory / SCENARIOS_FILE, scenario_rows)
    write_report(directory / REPORT_FILE, result, study, metres_per_unit)


def _write_map_files(
    directory: Path, guidance: GuidanceMap, placements: list[Placement], metres_per_unit: float
) -> None:
    """Write the map, its nodal lines and its figure with `placements` marked."""
    from zetafield.guidance.picture import draw_guidance  # Matplotlib takes long to import

    write_map(directory / MAP_FILE, guidance, metres_per_unit)
    write_nodal_lines(directory / NODAL_LINES_FILE, guidance, metres_per_unit)
    centres = np.array([placement.centre for placement in placements]) if placements else None
    draw_guidance(guidance, centres).savefig(directory / MAP_FIGURE_FILE)


def _write_plan_files(
    directory: Path, guidance: GuidanceMap, plan: Plan, study: Study, metres_per_unit: float
) -> None:
    """Write the plan's table and its sheet."""
    locations = locate_positions(guidance.cabin, plan, guidance.conditions)
    plan_rows = build_plan_rows(plan, locations, metres_per_unit)
    write_csv(directory / PLAN_FILE, plan_rows)
    sheet = render_plan_sheet(guidance, plan, locations, _describe_subject(study, guidance.cabin))
    (directory / PLAN_SHEET_FILE).write_text(sheet, "utf-8")


def _describe_subject(study: Study, cabin: Cabin) -> SheetSubject:
    vehicle = study.plan.vehicle or (study.cabin.path.stem if study.cabin.path else "COMSOL model")
    build_subject = partial(
        SheetSubject, vehicle=vehicle, sequential_layers=study.plan.sequential_layers
    )
    section = study.solve.source if study.solve else study.verify and study.verify.source
    if not section:
        origin = study.field.path.name if study.field else "the COMSOL model"
        return build_subject(source=f"That of the field in {origin}")
    if section.surface is None:
        point = np.array(section.point)
        return build_subject(source="A loudspeaker at S", source_point=point)
    mesh = cabin.boundary.mesh
    mask = cabin.boundary.get_triangle_mask(cabin.surface(section.surface))
    point = np.average(mesh.triangles_center, axis=0, weights=mesh.area_faces * mask)
    source = f"The surface “{section.surface}”, at S"
    return build_subject(source=source, source_point=point)
