"""`zetafield run`, `infer` and `plan`: the stages of a study, from its settings to its files."""

from collections.abc import Mapping
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from zetafield.adapters.comsol.model import validate_model_type
from zetafield.adapters.material_files import read_reference_curve
from zetafield.cabin_models.air import STANDARD_AIR
from zetafield.cabin_models.threads import limit_blas_threads
from zetafield.config.loader import ConfigSource, is_measurement_description
from zetafield.config.measured_keys import DEFAULT_SURFACE_NAME
from zetafield.config.schema import Study, load_study
from zetafield.inference.api import select_device
from zetafield.inference.engine_selection import select_engine
from zetafield.inference.registry import DEFAULT_ENGINE
from zetafield.pipeline.ear_stage import run_ear_stage
from zetafield.pipeline.geometry import Geometry, open_geometry
from zetafield.pipeline.measured_stage import infer_measured_surfaces
from zetafield.pipeline.progress import StageFactory, show_progress
from zetafield.pipeline.scheduler import Scheduler
from zetafield.results.outputs import prepare_output, write_results
from zetafield.results.results import StudyResult


def run_study(
    study: ConfigSource | Study,
    out: str | PathLike[str] | None = None,
    *,
    model: Any = None,
    engine: object = None,
    executor: Executor | None = None,
    device: str = "auto",
    progress: bool = True,
) -> StudyResult:
    """Infer the impedance of a study's surfaces, and compute its map and its plan.

    Finished patches are cached, so a rerun resumes from them.

    Parameters
    ----------
    study : path, mapping or Study
        A study file, or a mapping with the same keys. The description of a measured patch counts
        as a study of one surface, which is named after the file.
    out : path, optional
        The output directory. Only unedited files of the same study are replaced.
    model : mph.Model, optional
        A solved COMSOL model that supplies the cabin and the field. It is not changed.
    engine : str or settings, optional
        Replaces the study's engine: a name in `ENGINES`, or settings such as a `Siren`.
    executor : concurrent.futures.Executor, optional
        Runs the inference on its workers.
    device : str
        "cpu", "cuda" or "cuda:N". "auto" selects a CUDA GPU if there is one.
    progress : bool
        Whether to show progress bars on standard error, if that is a terminal.

    Returns
    -------
    StudyResult
    """
    if not isinstance(study, Study) and is_measurement_description(study):
        name = DEFAULT_SURFACE_NAME if isinstance(study, Mapping) else Path(study).stem
        description = dict(study) if isinstance(study, Mapping) else Path(study)
        study = {"surfaces": {name: {"measured": description}}}
    settings = load_study(study)
    if engine is not None:
        settings = settings.model_copy(update={"engine": select_engine(engine)})
    scheduler = Scheduler(settings.engine, device, executor)
    return _run_workflow(settings, out, model, scheduler, progress, plan_only=False)


def plan_study(
    study: ConfigSource | Study,
    out: str | PathLike[str] | None = None,
    *,
    model: Any = None,
    device: str = "auto",
    progress: bool = True,
) -> StudyResult:
    """Compute only a study's map, plan and scenarios. Approximate materials are sufficient.

    Parameters
    ----------
    study, out, model, device, progress
        As for `run_study`.

    Returns
    -------
    StudyResult
        With no `surfaces`.
    """
    scheduler = Scheduler(select_engine(DEFAULT_ENGINE), device)
    return _run_workflow(load_study(study), out, model, scheduler, progress, plan_only=True)


def _run_workflow(
    study: Study,
    out: str | PathLike[str] | None,
    model: Any,
    scheduler: Scheduler,
    progress: bool,
    *,
    plan_only: bool,
) -> StudyResult:
    # The inputs and the output directory are validated before the expensive stages.
    if model is not None:
        validate_model_type(model)
    if plan_only or study.virtual_surfaces:
        study.validate_field_source(has_model=model is not None)
    select_device(scheduler.local_device)
    output = None
    if out is not None:
        model_name = None if model is None else model.name()
        output = prepare_output(Path(out), study, model_name, plan_only=plan_only)
    reference_air = study.air.build_air() if study.air else STANDARD_AIR
    reference_curves = {
        name: read_reference_curve(surface.reference, reference_air)
        for name, surface in study.surfaces.items()
        if surface.reference
    }
    needs_cabin = model is not None or study.needs_cabin or plan_only
    with (
        limit_blas_threads(),  # every stage is many small operations
        open_geometry(study, model) if needs_cabin else nullcontext() as geometry,
        show_progress(progress) as start_stage,
    ):
        result = _run_stages(study, geometry, scheduler, start_stage, plan_only=plan_only)
        surfaces = {
            name: replace(
                surface, reference_curve=reference_curves.get(name, surface.reference_curve)
            )
            for name, surface in result.surfaces.items()
        }
        result = run_ear_stage(study, geometry, replace(result, surfaces=surfaces), start_stage)
        if output:
            advance_progress = start_stage("Writing", 1)
            write_results(output, result, study, geometry.metres_per_unit if geometry else 1.0)
            advance_progress(1)
    return result


def _run_stages(
    study: Study,
    geometry: Geometry | None,
    scheduler: Scheduler,
    start_stage: StageFactory,
    *,
    plan_only: bool,
) -> StudyResult:
    """Merge the measured and the virtual surfaces, in the order of the study."""
    surfaces = {} if plan_only else infer_measured_surfaces(study, geometry, scheduler, start_stage)
    if geometry and (plan_only or study.virtual_surfaces):
        from zetafield.pipeline.virtual_stage import run_virtual_stage  # loads trimesh

        result = run_virtual_stage(study, geometry, scheduler, start_stage, plan_only=plan_only)
        surfaces |= result.surfaces
    else:
        first_patch = next(iter(surfaces.values())).patches[0]
        result = StudyResult(first_patch.frequencies, first_patch.air, [], {})
    ordered_surfaces = {name: surfaces[name] for name in study.surfaces if name in surfaces}
    return replace(result, surfaces=ordered_surfaces, run_notes=scheduler.notes)
