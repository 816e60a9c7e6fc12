"""The stage for virtual arrays: place them, sample the field and infer each patch."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from zetafield.cabin_models import cache
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.field import NodalField, PressureField, get_capabilities
from zetafield.cabin_models.validation import InputError
from zetafield.config.schema import Study
from zetafield.inference.reasons import Reason
from zetafield.inference.result import PatchResult
from zetafield.pipeline.array_placement import (
    collect_microphone_positions,
    flatten_placements,
    place_arrays,
)
from zetafield.pipeline.field_sources import load_field
from zetafield.pipeline.geometry import Geometry
from zetafield.pipeline.guidance_stage import run_guidance
from zetafield.pipeline.progress import StageFactory
from zetafield.pipeline.scheduler import PatchJob, Scheduler
from zetafield.results.results import StudyResult
from zetafield.results.surface_result import SurfaceResult
from zetafield.virtual_array.measurement import Measurement
from zetafield.virtual_array.placement import Placement, Rejection
from zetafield.virtual_array.sampling import build_samplers
from zetafield.virtual_array.sound_speed import estimate_air

SIGN_ERROR_REASONS = (Reason.CONJUGATED, Reason.FLIPPED_NORMAL)

logger = logging.getLogger(__name__)


def run_virtual_stage(
    study: Study,
    geometry: Geometry,
    scheduler: Scheduler,
    start_stage: StageFactory,
    *,
    plan_only: bool,
) -> StudyResult:
    """Infer the surfaces that have virtual arrays, and compute the map and the plan.

    Parameters
    ----------
    study : Study
    geometry : Geometry
    scheduler : Scheduler
    start_stage : StageFactory
    plan_only : bool
        Whether inference is skipped.

    Returns
    -------
    StudyResult
        Without the measured surfaces.
    """
    cabin = geometry.cabin
    placements, rejections = place_arrays(study, cabin)
    microphone_positions = collect_microphone_positions(placements)
    field = load_field(study, geometry, microphone_positions, start_stage)
    capabilities = get_capabilities(field)
    if nodal_field := capabilities.nodal_field:
        # The estimate also validates a sound speed that the study specifies.
        air = estimate_air(cabin, nodal_field, flatten_placements(placements))
        field = nodal_field if nodal_field.air else replace(nodal_field, air=air)
    assert field.air
    logger.info("The field has %d frequencies, with %s", len(field.frequencies), field.air)
    if not capabilities.covers_cabin and (plan_only or study.scenarios):
        raise InputError(
            "`field` holds values at the microphones only, but a plan and scenarios need the whole "
            "cabin. Export a field over the whole cabin."
        )

    surfaces = {}
    if not plan_only:
        outcomes = _infer_placements(study, cabin, field, placements, scheduler, start_stage)
        for name in placements:
            surface_outcomes = {placement: outcomes[placement] for placement in placements[name]}
            surfaces[name] = _build_surface_result(study, name, surface_outcomes, rejections[name])
        _validate_time_convention(study, surfaces.values())
    result = StudyResult(field.frequencies, field.air, study.unspecified_air_properties, surfaces)
    if not capabilities.covers_cabin or not (study.guidance or plan_only):
        return result
    guidance, plan, scenarios = run_guidance(
        study, geometry, field, microphone_positions, scheduler.local_device, start_stage
    )
    return replace(result, guidance=guidance, plan=plan, scenarios=scenarios)


def _infer_placements(
    study: Study,
    cabin: Cabin,
    field: PressureField,
    placements: Mapping[str, list[Placement]],
    scheduler: Scheduler,
    start_stage: StageFactory,
) -> dict[Placement, PatchResult | Exception]:
    jobs = _create_jobs(study, cabin, field, flatten_placements(placements))
    jobs_by_surface = [[jobs[placement] for placement in placements[name]] for name in placements]
    advance_progress = start_stage("Inferring", len(jobs))
    job_outcomes = scheduler.run_jobs(jobs_by_surface, len(field.frequencies), advance_progress)
    outcomes = {placement: job_outcomes[job] for placement, job in jobs.items()}
    errors = [outcome for outcome in outcomes.values() if isinstance(outcome, Exception)]
    if len(errors) > len(jobs) / 2:  # the cause is then common to all patches
        raise errors[0]
    return outcomes


def _create_jobs(
    study: Study, cabin: Cabin, field: PressureField, placements: Sequence[Placement]
) -> dict[Placement, PatchJob]:
    samplers, noise = build_samplers(cabin, field, placements), study.noise

    def sample_measurement(index: int) -> Measurement:
        measurement = samplers[index]()
        if noise is None:
            return measurement
        return measurement.with_noise(noise.snr, seed=np.random.default_rng([noise.seed, index]))

    # Resampling a nodal field costs as much as inference, so its jobs are keyed by their inputs.
    nodal_field = get_capabilities(field).nodal_field
    field_digest = _compute_field_digest(cabin, nodal_field) if nodal_field else None
    jobs = {}
    for index, placement in enumerate(placements):
        noise_key = (noise, index) if noise else None
        key = cache.compute_digest(field_digest, *vars(placement).values(), noise_key)
        jobs[placement] = PatchJob(key, partial(sample_measurement, index))
        if field_digest is None:
            with suppress(InputError):  # the error recurs, and is reported, when the job runs
                jobs[placement] = PatchJob.from_measurement(sample_measurement(index))
    return jobs


def _compute_field_digest(cabin: Cabin, field: NodalField) -> str:
    return cache.compute_digest(
        cabin.points,
        cabin.boundary.faces,
        *cabin.cells.values(),
        *cabin.surfaces.values(),
        *(domain.faces for domain in cabin.porous_domains.values()),
        field.frequencies,
        field.points,
        field.values,
        field.air,
    )


def _build_surface_result(
    study: Study,
    name: str,
    outcomes: Mapping[Placement, PatchResult | Exception],
    rejections: list[Rejection],
) -> SurfaceResult:
    """Aggregate the inferred patches. A failed patch is reported as a rejected placement."""
    placements, patches, failures = [], [], []
    for placement, outcome in outcomes.items():
        if isinstance(outcome, Exception):
            message = str(outcome).rstrip(".") or repr(outcome)
            failures.append(Rejection(placement.centre, f"inference failed: {message}"))
        else:
            placements.append(placement)
            patches.append(outcome)
    material = study.surfaces[name].material
    return SurfaceResult.from_patches(
        study.get_array(name), placements, rejections + failures, patches, material
    )


def _validate_time_convention(study: Study, surfaces: Iterable[SurfaceResult]) -> None:
    patches = [patch for surface in surfaces for patch in surface.patches]
    active_count = sum(patch.reasons[0] in SIGN_ERROR_REASONS for patch in patches)
    if study.field and active_count > len(patches) / 2:
        raise InputError(
            f"{active_count} of {len(patches)} patches radiate sound, so the field likely has the "
            f"other time_convention than {study.field.time_convention}. Change the sign in "
            "field.time_convention."
        )
