"""The guidance stage: a study's map and plan, and their summary for each scenario."""

import logging
from collections.abc import Mapping

import numpy as np

from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.field import PressureField, get_capabilities
from zetafield.cabin_models.validation import InputError, error_context, format_list
from zetafield.config.schema import Study
from zetafield.guidance.map_values import GuidanceMap
from zetafield.guidance.plan import Plan, make_plan
from zetafield.guidance.plan_validation import add_engine_errors
from zetafield.guidance.scenario_summary import ScenarioSummary, summarize_scenario
from zetafield.guidance.surface_map import guidance_map
from zetafield.pipeline.field_sources import load_field
from zetafield.pipeline.geometry import Geometry
from zetafield.pipeline.progress import StageFactory

BASELINE_SCENARIO = "as given"  # the name of the unchanged study in scenarios.csv
MAX_LANDMARK_OFFSET = 0.3  # m outside the bounds of the air

logger = logging.getLogger(__name__)


def run_guidance(
    study: Study,
    geometry: Geometry,
    field: PressureField,
    microphone_positions: np.ndarray,
    device: str,
    start_stage: StageFactory,
) -> tuple[GuidanceMap, Plan, list[ScenarioSummary]]:
    """Compute the map and the plan, and repeat both for each scenario.

    Parameters
    ----------
    study : Study
    geometry : Geometry
    field : PressureField
        Covers the whole cabin.
    microphone_positions : (n, 3) ndarray
        In m.
    device : str
        Where the engine checks the planned positions.
    start_stage : StageFactory

    Returns
    -------
    guidance : GuidanceMap
        For the arrays that the plan selects.
    plan : Plan
    summaries : list of ScenarioSummary
        One for each scenario and surface, the unchanged study first. Empty without scenarios.
    """
    cabin, conditions = geometry.cabin, study.plan.build_conditions()
    _validate_landmarks(cabin, conditions.landmarks)
    arrays = {name: study.get_array(name) for name in study.virtual_surfaces}
    advance_progress = start_stage("Mapping and planning", 2 + len(study.scenarios))
    guidance = guidance_map(cabin, field, arrays, conditions)
    advance_progress(1)
    plan = add_engine_errors(make_plan(cabin, guidance), cabin, field, guidance.noise, device)
    advance_progress(1)

    summaries = summarize_scenario(BASELINE_SCENARIO, guidance, plan) if study.scenarios else []
    for name in study.scenarios:
        logger.info("Mapping the scenario %r", name)
        with error_context(f"In scenarios.{name}"):
            scenario = study.apply_scenario(name)
            scenario_field = load_field(scenario, geometry, microphone_positions, start_stage)
            _validate_scenario_field(scenario_field, field.frequencies)
        # The noise floor belongs to the microphones, so a quieter scenario has a lower SNR.
        scenario_map = guidance_map(cabin, scenario_field, arrays, conditions, guidance.noise)
        summaries += summarize_scenario(name, scenario_map, make_plan(cabin, scenario_map))
        advance_progress(1)
    return guidance.with_arrays(plan.arrays), plan, summaries


def _validate_landmarks(cabin: Cabin, landmarks: Mapping[str, tuple[float, float, float]]) -> None:
    lower, upper = cabin.boundary.mesh.bounds
    for name, point in landmarks.items():
        if np.max([lower - point, point - upper]) > MAX_LANDMARK_OFFSET:
            raise InputError(
                f"The landmark {name!r} is at {list(point)}, outside the cabin, which spans "
                f"{lower.round(2).tolist()} to {upper.round(2).tolist()} m. Give it in metres."
            )


def _validate_scenario_field(field: PressureField, expected_frequencies: np.ndarray) -> None:
    if not get_capabilities(field).covers_cabin:
        raise InputError(
            "`field` holds values at the microphones only. Export a field over the whole cabin."
        )
    if not np.array_equal(field.frequencies, expected_frequencies):
        raise InputError(
            f"The field has {len(field.frequencies)} frequencies ({format_list(field.frequencies)} "
            f"Hz); expected the study's {len(expected_frequencies)} "
            f"({format_list(expected_frequencies)} Hz)."
        )
