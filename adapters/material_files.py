"""A fitted material as a small JSON file."""

import json
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from zetafield.adapters.common.input_files import input_file_context
from zetafield.adapters.common.output_files import create_files
from zetafield.adapters.common.text_decoding import decode_text
from zetafield.adapters.tables.impedance_curves import read_impedance_curve
from zetafield.cabin_models.air import STANDARD_AIR, Air
from zetafield.cabin_models.angular_response import validate_angle
from zetafield.cabin_models.materials.fitted import MaterialFit
from zetafield.cabin_models.materials.fitted_layers import FittedMaterial
from zetafield.cabin_models.validation import InputError

MATERIAL_FORMAT = 1
MATERIAL_SUFFIX = ".json"
MAX_GIGABYTES = 0.002
PARAMETER_TOLERANCE = 1e-4  # relative; the listed parameters have six digits
REFERENCE_POINT_COUNT = 200
REMEDY = "Restore the file, or write it again with `zetafield fit`."


class _Header(BaseModel):
    type: Literal["zetafield material"]
    format: Annotated[int, Field(ge=1)]


class _Content(BaseModel):
    model: str
    angle: Annotated[float, Field(ge=0, le=90)]
    parameters: dict[str, FiniteFloat]
    posterior: dict[str, Any]


def write_material(path: str | PathLike[str], fit: MaterialFit, angle: float = 0.0) -> None:
    """Save a fit. An existing file with other content is not overwritten.

    Parameters
    ----------
    path : path
        Ends in .json.
    fit : MaterialFit
    angle : float
        The angle of incidence, in radians, whose ζ a solver uses for this material.
    """
    path = Path(path)
    validate_angle(angle)
    if not is_material_file(path):
        raise InputError(f"The material file is {path.name}; expected the suffix .json.")
    with create_files(path.parent, "Give another name.") as staging_directory:
        (staging_directory / path.name).write_text(render_material(FittedMaterial(fit, angle)))


def render_material(material: FittedMaterial) -> str:
    """Return the ASCII text of the file for `material`, with one line for each key."""
    fit = material.fit
    content = {
        "type": "zetafield material",
        "format": MATERIAL_FORMAT,
        "zetafield": version("zetafield"),
        "model": fit.model,
        "angle": min(round(float(np.degrees(material.angle)), 6), 90),
        "parameters": {name: float(f"{value:.6g}") for name, value in fit.parameters.items()},
        "parameter_std": {name: float(f"{value:.3g}") for name, value in fit.parameter_std.items()},
        "undetermined_parameters": fit.undetermined_parameters,
        "posterior": fit.serialize(),
    }
    lines = (f' "{key}": {json.dumps(value)}' for key, value in content.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def read_material(path: str | PathLike[str]) -> FittedMaterial:
    """Read a file from `write_material` or `zetafield fit`.

    Parameters
    ----------
    path : path

    Returns
    -------
    FittedMaterial
        A material for the solver, with the `MaterialFit` as `fit`.
    """
    path = Path(path)
    with input_file_context(path, MAX_GIGABYTES):
        content = _parse_content(decode_text(path.read_bytes()))
        fit = MaterialFit.deserialize(content.posterior)
        _validate_summary(content, fit)
    return FittedMaterial(fit, float(np.radians(content.angle)), path)


def is_material_file(path: Path) -> bool:
    """Return whether `path` has the suffix of a material file."""
    return path.suffix.lower() == MATERIAL_SUFFIX


def read_reference_curve(path: Path, air: Air = STANDARD_AIR) -> tuple[np.ndarray, np.ndarray]:
    """Read the curve that a spectrum is compared with.

    Parameters
    ----------
    path : Path
        A table, or a material file, which is evaluated over the band of its data.
    air : Air

    Returns
    -------
    frequencies : (F,) ndarray
        In Hz.
    zeta : (F,) complex ndarray
    """
    if not is_material_file(path):
        curve = read_impedance_curve(path, air, prefers_normal=False)
        return curve.frequencies, curve.zeta
    material = read_material(path)
    frequencies = np.geomspace(*material.fit.band, REFERENCE_POINT_COUNT)
    return frequencies, material.zeta(frequencies, air)


def _parse_content(text: str) -> _Content:
    try:
        if (file_format := _Header.model_validate_json(text).format) > MATERIAL_FORMAT:
            raise InputError(
                f"The material has format {file_format}; this release reads up to "
                f"{MATERIAL_FORMAT}. Upgrade zetafield."
            )
        return _Content.model_validate_json(text)
    except ValidationError as error:
        detail = error.errors()[0]
        location = ".".join(map(str, detail["loc"])) or "the text"
        raise InputError(
            f"The file is not a valid material file ({location}: {detail['msg']}). {REMEDY}"
        ) from None


def _validate_summary(content: _Content, fit: MaterialFit) -> None:
    """The posterior defines the material, so an edit of its summary would be ignored."""
    actual: dict[str, Any] = {"model": content.model, **content.parameters}
    expected: dict[str, Any] = {"model": fit.model, **fit.parameters}
    for name, value in expected.items():
        tolerance = 0 if name == "model" else PARAMETER_TOLERANCE * value
        if actual.get(name) != value and not (
            tolerance and abs(actual.get(name, np.inf) - value) <= tolerance
        ):
            raise InputError(
                f"{name} is {actual.get(name)!r}, but the file's fit has {value!r}. Restore the "
                "value. To change a parameter, give the layers in the study, with `model: layers`."
            )
