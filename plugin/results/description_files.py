"""The descriptions that `plan` writes for the measurement: one for each position, and a study."""

import math
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from zetafield.cabin_models.validation import InputError
from zetafield.config.schema import Study
from zetafield.guidance.plan import Plan
from zetafield.results.results import StudyResult
from zetafield.virtual_array.geometry import TwoLayerArray
from zetafield.virtual_array.placement import Placement
from zetafield.virtual_array.setup import HAND_PLACED
from zetafield.virtual_array.signals.sweeps import ExponentialSweep

DESCRIPTION_DIRECTORY = "measurement"
STUDY_FILE = "study.yaml"
SETUP_FILE = "setup.yaml"
SWEEP_FILE = "sweep.wav"
POSITION_STEM = "position_{:02d}"
LAYER_SUFFIX_PATTERN = re.compile("_(lower|upper)$")
SAMPLE_RATE = 48_000  # Hz
SWEEP_DURATION = 2.0  # s
SWEEP_MARGIN = 1.5  # ratio by which the sweep extends beyond each end of the band
SWEEP_FADE_DURATION = 0.02  # s
SWEEP_AMPLITUDE = 2**14  # half of full scale
MIN_BAND_RATIO = 1.25  # of the band's ends

SETUP_HEADER = """\
# The keys that all positions share. Enter the air of the day, as in `air: {temperature: 22}`.
# Play sweep.wav three times or more at each position, with a pause of 1 s after each.
# Add the lines that `zetafield calibrate` prints. `reference` is the channel of a fixed microphone
# or of a loopback, if there is one.
"""
POSITION_HEADER = """\
# Position {number} of plan.html. Enter the names of its recordings, or save them under these.
"""
STUDY_HEADER = """\
# For `zetafield infer` and `zetafield apply`. Replace a position by its backup if that was used.
"""


def write_descriptions(
    staging_directory: Path, output_directory: Path, result: StudyResult, study: Study
) -> None:
    """Write `DESCRIPTION_DIRECTORY` for a result that has a plan and no inferred surface.

    Parameters
    ----------
    staging_directory : Path
        Receives the files.
    output_directory : Path
        Where they will be, to which their paths are relative.
    result : StudyResult
    study : Study
    """
    plan = result.plan
    if result.surfaces or not (plan and plan.positions):
        return
    final_directory = output_directory / DESCRIPTION_DIRECTORY
    band = _select_band(result.frequencies)
    sweep = ExponentialSweep(
        max(math.floor(band[0] / SWEEP_MARGIN), 1),
        min(math.ceil(band[1] * SWEEP_MARGIN), SAMPLE_RATE // 2),
        SWEEP_DURATION,
    )
    # The parameters, unlike the file, describe the sweep at any sample rate of the recorder.
    air = {key: round(value, 4) for key, value in vars(result.air).items()}
    setup: dict[str, Any] = {"air": air, "sweep": vars(sweep), "band": band}
    if study.plan.sequential_layers:
        setup["reference"] = max(array.size for array in plan.arrays.values()) ** 2 + 1
    if study.plan.tolerances != HAND_PLACED:
        tolerances = vars(study.plan.tolerances)
        setup["tolerances"] = tolerances | {"tilt": round(math.degrees(tolerances["tilt"]), 6)}
    texts = {
        STUDY_FILE: STUDY_HEADER + _format_yaml(_build_study(plan, study, final_directory)),
        SETUP_FILE: SETUP_HEADER + _format_yaml(setup),
    }
    numbers = plan.numbers
    for surface_plan in plan.surfaces.values():
        for position in surface_plan.positions:
            stem = POSITION_STEM.format(numbers[position])
            description = _name_recordings(stem, is_sequential=study.plan.sequential_layers)
            description |= _describe_position(position.placement, surface_plan.array)
            header = POSITION_HEADER.format(number=numbers[position])
            texts[f"{stem}.yaml"] = header + _format_yaml(description)
    _validate_no_recordings(final_directory, texts)
    (directory := staging_directory / DESCRIPTION_DIRECTORY).mkdir()
    for name, text in texts.items():
        (directory / name).write_text(text, "utf-8")
    _write_sweep(directory / SWEEP_FILE, sweep)


def _select_band(frequencies: np.ndarray) -> list[float]:
    centre = math.sqrt(frequencies[0] * frequencies[-1])
    half_ratio = math.sqrt(MIN_BAND_RATIO)
    low, high = min(frequencies[0], centre / half_ratio), max(frequencies[-1], centre * half_ratio)
    return [math.floor(low), math.ceil(high)]


def _name_recordings(stem: str, *, is_sequential: bool) -> dict[str, Any]:
    if is_sequential:
        return {"layers": [f"{stem}_lower.wav", f"{stem}_upper.wav"]}
    return {"recording": f"{stem}.wav"}


def _describe_position(placement: Placement, array: TwoLayerArray) -> dict[str, Any]:
    return {
        "setup": SETUP_FILE,
        "array": vars(array).copy(),
        "at": _round_vector(placement.centre, 4),
        "along": _round_vector(placement.along, 4),
        "curvature": _round_vector(_fit_curvature(placement), 3),
    }


def _fit_curvature(placement: Placement) -> np.ndarray:
    """Return ∂²z/∂x², ∂²z/∂x∂y and ∂²z/∂y² of the surface in the array's axes, in 1/m."""
    axes = [placement.along, np.cross(placement.normal, placement.along), placement.normal]
    x, y, z = axes @ (placement.surface_points - placement.centre).T
    return np.linalg.lstsq(np.column_stack([x * x / 2, x * y, y * y / 2]), z)[0]


def _round_vector(vector: np.ndarray, decimals: int) -> list[float]:
    return (vector.round(decimals) + 0.0).tolist()  # the sum turns -0.0 into 0.0


def _build_study(plan: Plan, study: Study, directory: Path) -> dict[str, Any]:
    cabin = study.cabin.model_dump(mode="json", exclude_unset=True)
    if study.cabin.path:
        path, directory = study.cabin.path.resolve(), directory.resolve()
        is_same_drive = path.drive == directory.drive
        cabin["path"] = Path(os.path.relpath(path, directory) if is_same_drive else path).as_posix()
    numbers, surfaces = plan.numbers, {}
    for name, surface_plan in plan.surfaces.items():
        stems = [POSITION_STEM.format(numbers[item]) for item in surface_plan.main_positions]
        if stems:
            keys = study.surfaces[name].model_dump(
                mode="json", include={"select"}, exclude_unset=True
            )
            surfaces[name] = keys | {"measured": [f"{stem}.yaml" for stem in stems]}
    comsol = study.comsol.model_dump(mode="json", exclude_unset=True)
    sections = {"cabin": cabin, "comsol": comsol, "surfaces": surfaces}
    return {key: section for key, section in sections.items() if section}


def _format_yaml(content: dict[str, Any]) -> str:
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _validate_no_recordings(directory: Path, texts: dict[str, str]) -> None:
    """A recording that is named after a position must not get another position's description."""
    for recording_path in sorted(directory.glob("*.wav")):
        path = directory / f"{LAYER_SUFFIX_PATTERN.sub('', recording_path.stem)}.yaml"
        expected_lines = texts.get(path.name, "").encode().splitlines()
        if path.is_file() and path.read_bytes().splitlines() != expected_lines:
            raise InputError(
                f"{recording_path} was recorded for another plan, whose description would be "
                "lost. Give another directory with --out."
            )


def _write_sweep(path: Path, sweep: ExponentialSweep) -> None:
    from scipy.io import wavfile

    samples = sweep.generate_samples(SAMPLE_RATE)
    times = np.arange(len(samples)) / SAMPLE_RATE
    samples *= SWEEP_AMPLITUDE * (np.minimum(times, times[::-1]) / SWEEP_FADE_DURATION).clip(max=1)
    wavfile.write(path, SAMPLE_RATE, samples.round().astype(np.int16))
