"""The report of a study's result."""

import logging
from dataclasses import asdict
from pathlib import Path

from zetafield.adapters.common.output_files import make_file_stems
from zetafield.config.schema import Study
from zetafield.report.content import ReportContent, ReportSurface
from zetafield.report.report_page import render_report
from zetafield.results.file_format import SPECTRUM_FILE
from zetafield.results.results import StudyResult
from zetafield.results.surface_result import SurfaceResult

logger = logging.getLogger(__name__)


def write_report(path: Path, result: StudyResult, study: Study, metres_per_unit: float) -> None:
    """Write the report.

    Parameters
    ----------
    path : Path
        The HTML file, in the directory of the other results.
    result : StudyResult
    study : Study
        Its settings and input files are listed in the report.
    metres_per_unit : float
        Length unit of the coordinates in the report.
    """
    stems = make_file_stems(study.surfaces)
    content = ReportContent(
        surfaces=[
            _convert_surface(name, surface, stems[name])
            for name, surface in result.surfaces.items()
        ],
        guidance=result.guidance,
        plan=result.plan,
        scenarios=result.scenarios,
        ears=result.ears,
        notes=result.notes + (result.plan.notes if result.plan else []),
        settings={**study.serialize_settings(), "air in use": asdict(result.air)},
        input_paths=study.input_paths,
        metres_per_unit=metres_per_unit,
    )
    character_count = path.write_text(render_report(content), "utf-8")
    logger.debug("Wrote %s: %d characters.", path.name, character_count)


def _convert_surface(name: str, surface: SurfaceResult, stem: str) -> ReportSurface:
    # A measured patch may lack a position, and the others then cannot be matched by their index.
    has_all_placements = len(surface.placements) == len(surface.patches)
    return ReportSurface(
        name=name,
        spectrum=surface.spectrum,
        patches=surface.patches,
        placements=surface.placements if has_all_placements else [],
        rejection_count=len(surface.rejections),
        reference=surface.reference_curve,
        spectrum_file=SPECTRUM_FILE.format(stem),
    )
