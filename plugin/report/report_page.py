"""report.html: one file with its data, its scripts and plotly.js, which opens offline."""

import platform
from datetime import datetime
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from zetafield.adapters.common.units import get_length_unit_name
from zetafield.cabin_models.broadband.extension import is_exportable
from zetafield.cabin_models.spectrum import format_bins
from zetafield.report.content import ReportContent, ReportSurface
from zetafield.report.ear_tables import build_ranking_rows
from zetafield.report.findings import collect_findings
from zetafield.report.formatting import format_count, format_number, format_point
from zetafield.report.markers import build_position_rows, collect_markers
from zetafield.report.plot_data import ANGLES, encode_ears, encode_surfaces
from zetafield.report.surface_tables import (
    build_band_rows,
    build_parameter_rows,
    build_patch_rows,
    build_reason_rows,
    build_setup_rows,
    compute_fit_deviation,
)

REPORTED_PACKAGES = ("zetafield", "numpy", "scipy", "torch")
ASSET_DIRECTORY = "interactive"
# Joined into one module, in this order.
SCRIPT_FILES = (
    "common.js",
    "intervals.js",
    "spectrum_plots.js",
    "spectra.js",
    "ears.js",
    "rasterizer.js",
    "markers.js",
    "viewer.js",
    "main.js",
)


def render_report(content: ReportContent) -> str:
    """Render report.html. A section without content is omitted.

    Parameters
    ----------
    content : ReportContent

    Returns
    -------
    str
        An HTML document.
    """
    environment = Environment(
        loader=PackageLoader(__package__, ASSET_DIRECTORY),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {
        "format_number": format_number,
        "format_count": format_count,
        "format_bins": format_bins,
        "format_point": lambda point: format_point(point, content.metres_per_unit),
    }
    plan, ears = content.plan, content.ears
    has_spectra = any(surface.spectrum for surface in content.surfaces)
    assets = files(__package__) / ASSET_DIRECTORY
    return environment.get_template("report.html").render(
        content=content,
        findings=collect_findings(content),
        surfaces=[_describe_surface(item, content.metres_per_unit) for item in content.surfaces],
        has_spectra=has_spectra,
        angles=ANGLES,
        position_rows=build_position_rows(plan, content.metres_per_unit) if plan else [],
        ranking_rows=build_ranking_rows(ears) if ears else [],
        length_unit=get_length_unit_name(content.metres_per_unit),
        input_rows=[
            _describe_file(path) for path in dict.fromkeys(content.input_paths) if path.is_file()
        ],
        settings=yaml.safe_dump(
            dict(content.settings), sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
        date=datetime.now().isoformat(" ", "minutes"),
        versions=_format_versions(),
        page_data={
            "spectra": encode_surfaces(content.surfaces) if has_spectra else None,
            "ears": encode_ears(ears) if ears else None,
            "scene": _encode_map(content),
        },
        plot_library=get_plotlyjs() if has_spectra or ears else "",
        script="\n".join((assets / name).read_text("utf-8") for name in SCRIPT_FILES),
        style=(assets / "report.css").read_text("utf-8"),
    )


def _encode_map(content: ReportContent) -> dict[str, Any] | None:
    if content.guidance is None:
        return None
    # The scene's palettes come from Matplotlib, which is slow to import.
    from zetafield.report.scene import encode_scene

    return encode_scene(content.guidance, collect_markers(content), content.metres_per_unit)


def _describe_surface(surface: ReportSurface, metres_per_unit: float) -> dict[str, Any]:
    if (spectrum := surface.spectrum) is None:
        return {"name": surface.name, "spectrum": None, "depends_on_angle": False}
    fit = spectrum.material_fit
    return {
        **vars(surface),
        "depends_on_angle": surface.depends_on_angle,
        "is_exportable": is_exportable(spectrum),
        "used_patch_count": len(surface.patches) - len(surface.discarded_patch_numbers),
        "reason_rows": build_reason_rows(spectrum),
        "patch_rows": build_patch_rows(surface, metres_per_unit),
        "setup_rows": build_setup_rows(surface),
        "parameter_rows": build_parameter_rows(fit) if fit else [],
        "fit_deviation": compute_fit_deviation(spectrum, fit) if fit else None,
        "band_rows": build_band_rows(spectrum),
    }


def _describe_file(path: Path) -> dict[str, str]:
    status = path.stat()
    modified = datetime.fromtimestamp(status.st_mtime).isoformat(" ", "seconds")
    return {"File": path.name, "Bytes": f"{status.st_size:,}", "Modified": modified}


def _format_versions() -> str:
    package_versions = [f"{name} {version(name)}" for name in REPORTED_PACKAGES]
    return ", ".join([*package_versions, f"Python {platform.python_version()}"])
