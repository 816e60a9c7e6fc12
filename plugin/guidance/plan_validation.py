"""Validation of a plan by running the engine on a simulated measurement at each position."""

import logging
from dataclasses import replace

import numpy as np

from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.field import PressureField
from zetafield.cabin_models.mesh.subsampling import subsample_indices
from zetafield.cabin_models.threads import limit_blas_threads
from zetafield.cabin_models.validation import InputError
from zetafield.guidance.bands import compute_band_rms, group_third_octaves
from zetafield.guidance.plan import Plan
from zetafield.guidance.position_selection import Position
from zetafield.inference.api import select_device
from zetafield.inference.engine_selection import select_engine
from zetafield.inference.result import PatchResult
from zetafield.inference.solver_error import add_solver_error
from zetafield.inference.wave.batching import infer_in_batches
from zetafield.virtual_array.measurement import Measurement
from zetafield.virtual_array.sampling import build_samplers

MAX_SUBSAMPLED_BINS = 24  # in addition to the first bin of each third octave

logger = logging.getLogger(__name__)


@limit_blas_threads()
def add_engine_errors(
    plan: Plan, cabin: Cabin, field: PressureField, noise: np.ndarray, device: str
) -> Plan:
    """Compute each position's `engine_error` from one seeded realization of the noise.

    Parameters
    ----------
    plan : Plan
    cabin : Cabin
    field : PressureField
        The field from which the plan was made, at F frequencies.
    noise : (F,) ndarray
        Noise amplitude, in Pa.
    device : str
        As for `infer_patches`.

    Returns
    -------
    Plan
        A copy. `engine_error` stays NaN where the field cannot be sampled.
    """
    if not plan.positions:
        return plan
    bands = group_third_octaves(field.frequencies)
    first_bins = [band.start for band in bands.values()]
    bins = np.union1d(subsample_indices(len(noise), MAX_SUBSAMPLED_BINS), first_bins)
    measurements = _simulate_measurements(plan, cabin, field, noise, bins)
    logger.info("Validating %d planned positions at %d bins.", len(measurements), len(bins))
    results = _fit_locally(list(measurements.values()), device)

    validated = {}
    for position, result in zip(measurements, results, strict=True):
        band_errors = compute_band_rms(result.admittance_std_unpooled, field.frequencies[bins])
        assigned_errors = band_errors[np.isin(list(bands), position.bands)]
        engine_error = float(np.sqrt(np.mean(assigned_errors**2)))
        validated[position] = replace(position, engine_error=engine_error)

    surfaces = {}
    for name, surface_plan in plan.surfaces.items():
        positions = [validated.get(position, position) for position in surface_plan.positions]
        surfaces[name] = replace(surface_plan, positions=positions)
    return replace(plan, surfaces=surfaces)


def _fit_locally(measurements: list[Measurement], device: str) -> list[PatchResult]:
    """Run only the local fit, whose error the map predicts. A joint fit takes 50 times as long."""
    torch_device = select_device(select_engine("wave").refine_device(device, measurements))
    fits = dict(infer_in_batches(measurements, torch_device))
    return [
        add_solver_error(fits[index].result, measurement.solver_std)
        for index, measurement in enumerate(measurements)
    ]


def _simulate_measurements(
    plan: Plan, cabin: Cabin, field: PressureField, noise: np.ndarray, bins: np.ndarray
) -> dict[Position, Measurement]:
    generator = np.random.default_rng(0)
    samplers = build_samplers(cabin, field, plan.placements, bins)
    measurements = {}
    for position, sampler in zip(plan.positions, samplers, strict=True):
        try:
            measurements[position] = sampler().with_noise_floor(noise[bins], seed=generator)
        except InputError as error:  # an exported field may be too coarse there, or end nearby
            logger.info("Cannot validate %r: %s", position, error)
    return measurements
