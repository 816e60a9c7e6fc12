"""The stage for the level at the ears: its sensitivity to each surface, and its interval."""

from dataclasses import replace

from zetafield.cabin_models.air import STANDARD_AIR
from zetafield.cabin_models.broadband.extension import is_exportable
from zetafield.cabin_models.fem import solve_gradients
from zetafield.cabin_models.field import select_band
from zetafield.cabin_models.validation import InputError, error_context, format_list
from zetafield.config.schema import Study
from zetafield.guidance.ear_sensitivity import EarSensitivity
from zetafield.pipeline.geometry import Geometry
from zetafield.pipeline.progress import StageFactory
from zetafield.pipeline.solver_inputs import build_solver_arguments
from zetafield.results.material_fits import extend_surface_spectrum
from zetafield.results.results import StudyResult


def run_ear_stage(
    study: Study, geometry: Geometry | None, result: StudyResult, start_stage: StageFactory
) -> StudyResult:
    """Add the sensitivity of the level at the ears, if ``verify.sensitivity`` asks for it.

    Without that key, it is added to each plan of a study with `solve` and ``verify.ears``. A
    failure is then a note, as the study did not ask for it.

    Parameters
    ----------
    study : Study
    geometry : Geometry or None
    result : StudyResult
        Its inferred surfaces replace the study's materials, and give the uncertainties.
    start_stage : StageFactory

    Returns
    -------
    StudyResult
    """
    if study.verify and study.verify.sensitivity:
        with error_context("In verify.sensitivity"):
            return _add_sensitivity(study, geometry, result, start_stage)
    if not (study.verify and study.verify.sensitivity is None and study.solve and result.plan):
        return result
    try:
        return _add_sensitivity(study, geometry, result, start_stage)
    except InputError as error:
        note = f"No sensitivity of the level at the ears was computed. {error}"
        return replace(result, run_notes=[*result.run_notes, note])


def _add_sensitivity(
    study: Study, geometry: Geometry | None, result: StudyResult, start_stage: StageFactory
) -> StudyResult:
    assert study.verify
    if geometry is None:
        raise InputError("cabin.path is missing. Give a mesh of the cabin's air.")
    frequencies, air = result.frequencies, result.air
    if study.solve:
        frequencies = select_band(study.solve.frequencies, study.band)
        air = study.air.build_air() if study.air else STANDARD_AIR
    if isinstance(study.verify.sensitivity, tuple):
        frequencies = select_band(frequencies, study.verify.sensitivity)
    inferred_materials = {
        name: extend_surface_spectrum(surface.spectrum, study.export.angle_radians)
        for name, surface in result.surfaces.items()
        if surface.spectrum and is_exportable(surface.spectrum)
    }
    arguments = build_solver_arguments(study, geometry.cabin, inferred_materials)
    if not (arguments["materials"] or arguments["domains"]):
        raise InputError("Every wall is rigid. Give the surfaces an approximate `material`.")
    response = solve_gradients(
        **arguments,
        frequencies=frequencies,
        ears=study.verify.ears,
        surface_names=list(study.surfaces),
        air=air,
        on_frequency=start_stage("Solving for the ears", len(frequencies)),
    )
    stds = {
        name: material.compute_admittance_std(frequencies)
        for name, material in inferred_materials.items()
    }
    notes = [*result.run_notes]
    if missing_names := [name for name in result.surfaces if name not in stds]:
        notes.append(
            f"The interval of the level at the ears leaves out {format_list(missing_names)}, with "
            "too few trusted bins."
        )
    ears = EarSensitivity.from_gradients(response, stds, study.verify.tolerance)
    plan = result.plan and result.plan.rank_surfaces(ears)
    return replace(result, ears=ears, plan=plan, run_notes=notes)
