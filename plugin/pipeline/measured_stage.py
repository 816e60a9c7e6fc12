"""The stage for measured surfaces: load each patch, position it in the cabin and infer it."""

from dataclasses import dataclass, field, replace

from zetafield.cabin_models.validation import error_context
from zetafield.config.schema import Study
from zetafield.inference.result import PatchResult
from zetafield.pipeline.array_placement import attach_to_surface
from zetafield.pipeline.geometry import Geometry
from zetafield.pipeline.measurement_loader import LoadedPatch, load_patch
from zetafield.pipeline.progress import StageFactory
from zetafield.pipeline.scheduler import PatchJob, Scheduler
from zetafield.results.surface_result import SurfaceResult
from zetafield.virtual_array.geometry import TwoLayerArray
from zetafield.virtual_array.placement import Placement
from zetafield.virtual_array.signals.takes import validate_same_bins


@dataclass(eq=False)
class _MeasuredSurface:
    array: TwoLayerArray
    patches: list[LoadedPatch] = field(default_factory=list)
    placements: dict[int, Placement] = field(default_factory=dict)  # by the index of the patch
    is_assumed_flat: bool = False


def infer_measured_surfaces(
    study: Study, geometry: Geometry | None, scheduler: Scheduler, start_stage: StageFactory
) -> dict[str, SurfaceResult]:
    """Infer the surfaces that have measured patches.

    A patch that fails gets a note. If all patches of a surface fail, the first error is raised.

    Parameters
    ----------
    study : Study
    geometry : Geometry or None
        None for measurements without a cabin.
    scheduler : Scheduler
    start_stage : StageFactory

    Returns
    -------
    dict of str to SurfaceResult
        A surface has `placements` only if each of its patches has one.
    """
    # All files are read before any inference, so that bad input is reported at once.
    surfaces = {
        name: _load_surface(study, geometry, name)
        for name, section in study.surfaces.items()
        if section.measured
    }
    results = {}
    for name, surface in surfaces.items():
        patches = _infer_patches(name, surface.patches, scheduler, start_stage)
        is_positioned = patches.keys() <= surface.placements.keys()
        placements = [surface.placements[index] for index in patches] if is_positioned else []
        result = SurfaceResult.from_patches(
            surface.array, placements, [], list(patches.values()), study.surfaces[name].material
        )
        results[name] = replace(result, is_assumed_flat=surface.is_assumed_flat)
    return results


def _load_surface(study: Study, geometry: Geometry | None, name: str) -> _MeasuredSurface:
    surface = _MeasuredSurface(study.get_array(name))
    for patch in study.get_measured_patches(name):
        with error_context(f"In surfaces.{name}" if geometry else name):
            loaded = load_patch(patch)
            surface.array = patch.array.override_array(surface.array)
            if geometry and patch.at:
                measurement, placement = attach_to_surface(
                    loaded.measurement, geometry.cabin, name, surface.array, patch
                )
                surface.placements[len(surface.patches)] = placement
                loaded = replace(loaded, measurement=measurement)
            elif geometry and patch.curvature is None:
                surface.is_assumed_flat = True
            surface.patches.append(loaded)
            validate_same_bins(surface.patches[0].measurement, loaded.measurement)
    return surface


def _infer_patches(
    name: str, loaded_patches: list[LoadedPatch], scheduler: Scheduler, start_stage: StageFactory
) -> dict[int, PatchResult]:
    """Return the results by the index of their patch. The notes number them as the files do."""
    jobs = [PatchJob.from_measurement(loaded.measurement) for loaded in loaded_patches]
    bin_count = len(loaded_patches[0].measurement.frequencies)
    outcomes = scheduler.run_jobs([jobs], bin_count, start_stage("Inferring", len(jobs)))
    patches, errors = dict[int, PatchResult](), []
    for index, (job, loaded) in enumerate(zip(jobs, loaded_patches, strict=True)):
        outcome = outcomes[job]
        if isinstance(outcome, Exception):
            errors.append(outcome)
            subject = f"{name}, entry {index + 1} of `measured`"
            notes = [*loaded.notes, f"inference failed, so it has no patch number: {outcome}"]
        else:
            patches[index] = loaded.name_channel_faults(outcome)
            subject = f"{name}, patch {len(patches)}" if len(jobs) > 1 else name
            notes = loaded.describe_result(outcome)
        scheduler.notes.extend(f"{subject}: {note}" for note in notes)
    if not patches:
        raise errors[0]
    return patches
