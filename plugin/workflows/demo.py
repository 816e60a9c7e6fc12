"""Demo studies: the sedan, and the box cabin, which needs no solver."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from zetafield.adapters.common.output_files import create_files
from zetafield.adapters.fields import write_field
from zetafield.adapters.meshes import write_cabin
from zetafield.cabin_models.air import STANDARD_AIR
from zetafield.cabin_models.box import BoxField, box_cabin
from zetafield.cabin_models.materials import Constant, Material
from zetafield.cabin_models.materials.registry import MATERIALS
from zetafield.cabin_models.sedan import (
    EAR_POSITIONS,
    SPEAKER_SURFACE,
    build_sedan,
    sedan_materials,
)

STUDY_FILE = "study.yaml"
FREQUENCY_SWEEP = {"start": 100, "stop": 1000, "count": 101}  # start and stop in Hz
BOX_FREQUENCY_COUNT = 16
SENSITIVITY_BAND = [100, 350]  # Hz; the whole sweep would take longer than the rest of the demo
SEDAN_SURFACE_BY_BOX_WALL = {
    "floor": "floor mat",
    "roof": "headlining",
    "left": "door lining",
    "right": "seat cushion",
    "rear": "back shelf",
}
NEAR_RIGID_ZETA = 15.0  # above this |ζ|, the array is placed close to the wall

logger = logging.getLogger(__name__)


def write_sedan_demo(output_directory: Path, *, windows_open: bool = False) -> Path:
    """Write the sedan's mesh, and a study that solves its field.

    Parameters
    ----------
    output_directory : Path
    windows_open : bool
        Whether the side windows are openings instead of glass.

    Returns
    -------
    Path
        The study file.
    """

    def write_inputs(staging_directory: Path) -> dict[str, Any]:
        write_cabin(staging_directory / "sedan.msh", build_sedan())
        surfaces = _build_surface_entries(sedan_materials(windows_open=windows_open))
        if windows_open:
            surfaces["side windows"]["placements"] = 0
        return {
            "cabin": {"path": "sedan.msh"},
            "solve": {"frequencies": FREQUENCY_SWEEP, "source": {"surface": SPEAKER_SURFACE}},
            "surfaces": surfaces,
            "verify": {
                "ears": [list(position) for position in EAR_POSITIONS],
                "sensitivity": SENSITIVITY_BAND,
            },
        }

    return _write_demo(output_directory, write_inputs)


def write_box_demo(output_directory: Path) -> Path:
    """Write the box cabin's mesh, its exact field and a study.

    Parameters
    ----------
    output_directory : Path

    Returns
    -------
    Path
        The study file.
    """

    def write_inputs(staging_directory: Path) -> dict[str, Any]:
        sedan_trim = sedan_materials()
        materials = {wall: sedan_trim[name] for wall, name in SEDAN_SURFACE_BY_BOX_WALL.items()}
        cabin = box_cabin(cell_size=0.04)
        frequencies = np.linspace(
            FREQUENCY_SWEEP["start"], FREQUENCY_SWEEP["stop"], BOX_FREQUENCY_COUNT
        )
        pressure = BoxField(frequencies, materials).pressure(cabin.points)
        write_cabin(staging_directory / "box.msh", cabin)
        write_field(staging_directory / "box.vtu", cabin, frequencies, pressure)
        return {
            "cabin": {"path": "box.msh"},
            "field": {"path": "box.vtu"},
            "surfaces": _build_surface_entries(materials),
        }

    return _write_demo(output_directory, write_inputs)


def _write_demo(output_directory: Path, write_inputs: Callable[[Path], dict[str, Any]]) -> Path:
    """Write the input files, then the study that `write_inputs` returns for them."""
    study_path = output_directory / STUDY_FILE
    remedy = f"Give another directory with --out, or run: zetafield run {study_path}"
    with create_files(output_directory, remedy) as staging_directory:
        study = write_inputs(staging_directory) | {"air": asdict(STANDARD_AIR)}
        study_text = yaml.safe_dump(study, sort_keys=False, default_flow_style=None)
        (staging_directory / STUDY_FILE).write_text(study_text)
    logger.info("Wrote the demo study %s", study_path)
    return study_path


def _build_surface_entries(materials: Mapping[str, Material]) -> dict[str, dict[str, Any]]:
    surfaces: dict[str, dict[str, Any]] = {}
    for name, material in materials.items():
        surfaces[name] = {"material": _serialize_material(material)}
        if abs(material.zeta(FREQUENCY_SWEEP["stop"])) > NEAR_RIGID_ZETA:
            surfaces[name]["array"] = {"d1": 0.005, "d2": 0.01}
    return surfaces


def _serialize_material(material: Material) -> dict[str, Any]:
    model_name = next(name for name in MATERIALS if MATERIALS[name] is type(material))
    if isinstance(material, Constant):
        return {"model": model_name, "zeta": f"{material.value:g}"}
    return {"model": model_name, **vars(material)}
