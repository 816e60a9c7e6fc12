"""Writing of a study's files, which replace only those of the same job."""

import csv
import logging
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from zetafield.adapters.common.output_directory import OutputDirectory, make_other_job_error
from zetafield.adapters.common.output_files import (
    make_file_stems,
    read_summary_files,
    write_summary,
)
from zetafield.adapters.comsol_table import write_comsol_table
from zetafield.cabin_models.broadband.extension import is_exportable
from zetafield.cabin_models.spectrum import ImpedanceSpectrum
from zetafield.cabin_models.validation import InputError
from zetafield.config.export_keys import ExportSection
from zetafield.config.schema import Study
from zetafield.inference.reasons import Reason
from zetafield.inference.result import PatchResult
from zetafield.results.angle_file import write_angle_file
from zetafield.results.description_files import write_descriptions
from zetafield.results.ear_files import EAR_FILES, write_ear_files
from zetafield.results.file_format import (
    ANGLES_FILE,
    PATCHES_FILE,
    RESULTS_FORMAT,
    SPECTRUM_FILE,
    SUMMARY_FILE,
    TABLE_FILE,
)
from zetafield.results.guidance_files import GUIDANCE_FILES, write_guidance
from zetafield.results.results import StudyResult
from zetafield.results.surface_result import SurfaceResult

SURFACE_FILES = (SPECTRUM_FILE, PATCHES_FILE, ANGLES_FILE, TABLE_FILE)

logger = logging.getLogger(__name__)


def prepare_output(
    directory: Path, study: Study, model_name: str | None, *, plan_only: bool
) -> OutputDirectory:
    """Check, before any work is done, that the study's results can be written without a loss.

    Parameters
    ----------
    directory : Path
    study : Study
    model_name : str or None
        The name of a live COMSOL model, which is part of the job's identity.
    plan_only : bool
        Whether no impedances will be written.

    Returns
    -------
    OutputDirectory
    """
    previous_files = read_summary_files(
        directory / SUMMARY_FILE,
        lambda summary: _list_possible_files(summary["file_names"].values()),
    )
    if plan_only and previous_files - {SUMMARY_FILE, *GUIDANCE_FILES, *EAR_FILES}:
        raise InputError(
            f"{directory} holds impedances, which a plan would remove. Give another directory."
        )
    sources = study.get_job_sources(directory)
    output = OutputDirectory(
        path=directory,
        output_type="results",
        sources=sources if model_name is None else sources | {f"model {model_name}"},
        input_paths=study.input_paths,
        unverified_files=previous_files,
    )
    names = _list_possible_files(study.surfaces)
    # Without a manifest, only the surfaces tell one job from another.
    if not output.has_record(SUMMARY_FILE) and (other_files := previous_files - names):
        raise make_other_job_error(directory, {Path(name).stem for name in other_files})
    output.validate_files(names)
    return output


def write_results(
    output: OutputDirectory, result: StudyResult, study: Study, metres_per_unit: float
) -> None:
    """Write the tables, the map, the plan, the report and the summary.

    The previous files are replaced only once all of these have been written.

    Parameters
    ----------
    output : OutputDirectory
        From `prepare_output`.
    result : StudyResult
    study : Study
    metres_per_unit : float
        The mesh's length unit, which the map and the plan are written in.
    """
    logger.info("Writing the results of %d surfaces to %s", len(result.surfaces), output.path)
    stems = make_file_stems(study.surfaces)
    with output.publish_files() as staging_directory:
        for name, surface in result.surfaces.items():
            _write_surface(staging_directory, stems[name], surface, study.export)
        write_guidance(staging_directory, result, study, metres_per_unit)
        if result.ears:
            write_ear_files(staging_directory, result.ears)
        write_descriptions(staging_directory, output.path, result, study)
        summary = _build_summary(result, stems)
        write_summary(staging_directory / SUMMARY_FILE, RESULTS_FORMAT, summary)


def _list_possible_files(surface_names: Iterable[str]) -> set[str]:
    stems = make_file_stems(surface_names).values()
    return {
        SUMMARY_FILE,
        *GUIDANCE_FILES,
        *EAR_FILES,
        *(template.format(stem) for stem in stems for template in SURFACE_FILES),
    }


def _write_surface(
    directory: Path, stem: str, surface: SurfaceResult, export: ExportSection
) -> None:
    if (spectrum := surface.spectrum) is None:
        return
    paths = [directory / template.format(stem) for template in SURFACE_FILES]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
    spectrum_path, patches_path, angles_path, table_path = paths
    columns = _build_columns(spectrum, spread=spectrum.spread, patches=spectrum.patch_count)
    _write_column_blocks(spectrum_path, [columns])
    patch_blocks = [
        _build_columns(
            patch, complexity=patch.complexity, input_index=patch.input_index, patch=number
        )
        for number, patch in enumerate(surface.patches, 1)
    ]
    _write_column_blocks(patches_path, patch_blocks)
    write_angle_file(angles_path, [spectrum, *surface.patches])
    if is_exportable(spectrum):
        write_comsol_table(table_path, spectrum, band=export.band, angle=export.angle_radians)


def _build_columns(spectrum: ImpedanceSpectrum, **extra_columns: Any) -> dict[str, Any]:
    normal_zeta = spectrum.get_zeta(0.0)
    return {
        "frequency": spectrum.frequencies,
        "zeta_real": spectrum.zeta.real,
        "zeta_imag": spectrum.zeta.imag,
        "absorption": spectrum.absorption,
        "absorption_random": spectrum.random_incidence_absorption,
        "admittance_std": spectrum.admittance_std,
        **extra_columns,
        "trusted": spectrum.trusted.astype(int),
        "reason": [Reason(reason).cause if reason else "" for reason in spectrum.reasons],
        "zeta_normal_real": normal_zeta.real,
        "zeta_normal_imag": normal_zeta.imag,
        "admittance_normal_std": spectrum.get_admittance_std(0.0),
    }


def _write_column_blocks(path: Path, blocks: list[dict[str, Any]]) -> None:
    """Write a CSV file for programs: no byte-order mark, and no user text that needs escaping."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(blocks[0].keys())
        for block in blocks:
            columns = [column.tolist() for column in np.broadcast_arrays(*block.values())]
            writer.writerows(zip(*columns, strict=True))


def _build_summary(result: StudyResult, stems: Mapping[str, str]) -> dict[str, Any]:
    return {
        "air": {**asdict(result.air), "assumed": result.assumed_air_properties},
        "surfaces": {
            name: {
                "array": asdict(surface.array),
                "air": asdict(surface.spectrum.air if surface.spectrum else result.air),
                "patches": [
                    {"centre": placement.centre.tolist(), "normal": placement.normal.tolist()}
                    for placement in surface.placements
                ],
                "rejected": [
                    {"centre": rejection.centre.tolist(), "reason": rejection.reason}
                    for rejection in surface.rejections
                ],
                "material": _describe_material(surface.spectrum),
                "patch_fits": [_describe_patch_fit(patch) for patch in surface.patches],
            }
            for name, surface in result.surfaces.items()
        },
        "notes": result.notes,
        "file_names": stems,
    }


def _describe_patch_fit(patch: PatchResult) -> dict[str, Any]:
    setup_errors = {name: error._asdict() for name, error in vars(patch.setup_errors).items()}
    return {
        "air": asdict(patch.air),
        "material": _describe_material(patch),
        "setup_errors": setup_errors,
    }


def _describe_material(spectrum: ImpedanceSpectrum | None) -> dict[str, Any] | None:
    if spectrum is None or (fit := spectrum.material_fit) is None:
        return None
    return {
        "model": fit.model,
        "parameters": fit.parameters,
        "parameter_std": fit.parameter_std,
        "undetermined_parameters": fit.undetermined_parameters,
        "posterior": fit.serialize(),
    }
