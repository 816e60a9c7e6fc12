"""The `material` entry of a study file."""

import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationInfo

from zetafield.adapters.common.units import parse_number
from zetafield.adapters.material_files import is_material_file, read_material
from zetafield.cabin_models.materials.fitted_layers import FittedMaterial
from zetafield.cabin_models.materials.registry import MATERIALS, Material
from zetafield.cabin_models.validation import InputError, resolve_name
from zetafield.config.values import normalize_keys, parse_path


def parse_material_entry(entry: Any, info: ValidationInfo) -> Material | FittedMaterial:
    """Read the material file that `entry` names relative to the study in `info`, or parse it."""
    if isinstance(entry, str | Path) and is_material_file(Path(entry)):
        return read_material(parse_path(entry, info))
    return parse_material(entry)


def parse_material(entry: Any) -> Material:
    """Build the material that an entry describes, with the model registered in `MATERIALS`.

    Parameters
    ----------
    entry : mapping
        `model` and that model's parameters. Keys may be in any letter case, and numbers may be
        text with a decimal comma.

    Returns
    -------
    Material
    """
    parameters = _normalize_mapping(entry) if isinstance(entry, Mapping) else {}
    model_name = parameters.pop("model", None)
    if not isinstance(model_name, str):
        raise InputError(
            f"The material is {reprlib.repr(entry)}; expected a mapping with a `model`. Give one "
            f"of {', '.join(MATERIALS)}, and its parameters; or a .json file from `fit`."
        )
    material_type = MATERIALS[resolve_name("model", model_name, MATERIALS)]
    return material_type.parse_parameters(parameters)


def _normalize_mapping(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    """Convert keys to lower case and numeric text to floats, at any depth."""
    lower_case_keys = {str(key).strip().casefold() for key in mapping}
    raw_values = normalize_keys(dict(mapping), sorted(lower_case_keys))
    return {key: _normalize_value(key, value) for key, value in raw_values.items()}


def _normalize_value(name: str, raw_value: Any) -> Any:
    if isinstance(raw_value, Mapping):
        return _normalize_mapping(raw_value)
    if isinstance(raw_value, list | tuple):
        return [_normalize_value(f"{name}[{index}]", item) for index, item in enumerate(raw_value)]
    if isinstance(raw_value, str) and _is_numeric(raw_value):
        return parse_number(raw_value, name)
    return raw_value


def _is_numeric(text: str) -> bool:
    try:
        float(text.replace(",", "."))
    except ValueError:
        return False
    return True
