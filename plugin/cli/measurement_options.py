"""Conversion of the options of `infer`, `check` and `calibrate` to descriptions."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from zetafield.adapters.recordings.file_sets import WILDCARD
from zetafield.cabin_models.validation import InputError, format_list
from zetafield.config.loader import is_study
from zetafield.config.measured_keys import DEFAULT_SURFACE_NAME

DESCRIPTION_SUFFIXES = (".yaml", ".yml")
TOP_LEVEL_KEYS = (
    "channels",
    "length_unit",
    "sweep",
    "reference",
    "time_convention",
    "band",
    "impulse_responses",
    "synchronised",
    "tolerances",
    "tube_diameter",
)
KEYS_BY_SECTION = {
    "air": ("temperature", "humidity"),
    "array": ("d1", "d2", "spacing"),
    "calibration": ("magnitude_db", "phase_deg"),
    "prior": ("model", "thickness", "resistivity"),
}


def build_study(options: Namespace) -> Path | dict[str, Any]:
    """Build a study in which each surface is named after its file.

    Parameters
    ----------
    options : Namespace
        `files` holds one study, YAML descriptions, or the recordings of one patch, which the other
        options describe.

    Returns
    -------
    Path or dict
        The path of a study is returned as it is.
    """
    descriptions = _build_descriptions(options)
    first, *others = descriptions.values()
    if isinstance(first, Path) and not others and is_study(first):
        return first
    return {"surfaces": {name: {"measured": value} for name, value in descriptions.items()}}


def build_single_description(options: Namespace) -> Path | dict[str, Any]:
    """Return the description of the one patch that `options` gives, as for `build_study`."""
    first, *others = _build_descriptions(options).values()
    if others:
        raise InputError(
            f"The descriptions are {format_list(path.name for path in options.files)}; expected "
            "one. Run the command for each."
        )
    return first


def _build_descriptions(options: Namespace) -> dict[str, Path | dict[str, Any]]:
    paths, description = options.files, _build_description(options)
    description_paths = [path for path in paths if path.suffix.lower() in DESCRIPTION_SUFFIXES]
    if not description_paths and len(paths) <= 2:
        description["layers" if len(paths) == 2 else "recording"] = paths
        is_pattern = WILDCARD in paths[0].stem
        name = paths[0].stem.replace(WILDCARD, "").strip(" _-") if is_pattern else paths[0].stem
        return {name or DEFAULT_SURFACE_NAME: description}
    file_names = format_list(path.name for path in paths)
    if description_paths != paths:
        raise InputError(
            f"The files are {file_names}; expected only YAML descriptions, or one recording, or "
            "two recordings for the lower and the upper layer. For a file for each channel, give "
            'one name in quotes, as "mic*.wav"; for more takes, write a description.'
        )
    if description:
        raise InputError(
            f"Options for {format_list(description)} are given with YAML descriptions. Put those "
            "keys in the descriptions."
        )
    if len({path.stem for path in paths}) < len(paths):
        raise InputError(
            f"The descriptions are {file_names}; expected distinct names, as each names a surface. "
            "Rename one."
        )
    return {path.stem: path for path in paths}


def _build_description(options: Namespace) -> dict[str, Any]:
    description = _get_specified_options(options, TOP_LEVEL_KEYS)
    for section, keys in KEYS_BY_SECTION.items():
        if values := _get_specified_options(options, keys):
            description[section] = values
    if options.calibration_files:
        description.setdefault("calibration", {})["files"] = options.calibration_files
    return description


def _get_specified_options(options: Namespace, keys: Iterable[str]) -> dict[str, Any]:
    return {key: value for key in keys if (value := getattr(options, key)) is not None}
