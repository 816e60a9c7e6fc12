"""The output files of the level at the ears."""

from pathlib import Path

from zetafield.adapters.common.output_files import write_csv
from zetafield.guidance.ear_sensitivity import EarSensitivity
from zetafield.report.ear_tables import (
    build_band_level_rows,
    build_level_rows,
    build_sensitivity_rows,
)

EAR_FILES = {
    "ear_levels.csv": build_level_rows,
    "ear_bands.csv": build_band_level_rows,
    "ear_sensitivity.csv": build_sensitivity_rows,
}


def write_ear_files(directory: Path, ears: EarSensitivity) -> None:
    """Write each of `EAR_FILES` into an existing `directory`."""
    for file_name, build_rows in EAR_FILES.items():
        write_csv(directory / file_name, build_rows(ears))
