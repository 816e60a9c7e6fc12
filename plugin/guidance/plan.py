"""The measurement plan: for each surface, an array and the fewest positions that cover the band."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.mesh.subsampling import subsample_indices
from zetafield.cabin_models.threads import limit_blas_threads
from zetafield.cabin_models.validation import format_list
from zetafield.guidance.bands import compute_band_rms, group_third_octaves
from zetafield.guidance.ear_sensitivity import EarSensitivity, SurfaceSensitivity
from zetafield.guidance.map_values import GuidanceMap
from zetafield.guidance.position_selection import Candidates, Position, select_positions
from zetafield.virtual_array.geometry import TwoLayerArray
from zetafield.virtual_array.placement import Placement

MAX_CANDIDATES = 2000  # per surface and array
MAX_ENGINE_ERROR_RATIO = 1.5  # engine error over expected error, above which a note is added
NOISE_REMEDY = "Raise the source level."
SETUP_REMEDY = "Hold the array in a jig and calibrate it, as a higher level would not help."

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class SurfacePlan:
    """The plan of one surface.

    Attributes
    ----------
    array : TwoLayerArray
        The study's array, unless an alternative reaches the accuracy in more bands.
    positions : list of Position
        The main positions, then their backups. Empty if no array fits.
    unreached_band_errors : dict of float to float
        The minimum expected error of 1/ζ in each band in which it exceeds the accuracy, by the
        band's nominal centre in Hz.
    sensitivity : SurfaceSensitivity or None
        Of the level at the ears; see `Plan.rank_surfaces`.
    """

    array: TwoLayerArray
    positions: list[Position]
    unreached_band_errors: dict[float, float]
    sensitivity: SurfaceSensitivity | None = None

    def __repr__(self) -> str:
        main_count = len(self.main_positions)
        return (
            f"<SurfacePlan: {main_count} main positions, {len(self.positions) - main_count} "
            f"backups, {len(self.unreached_band_errors)} unreached bands>"
        )

    @property
    def main_positions(self) -> list[Position]:
        """The positions without the backups."""
        return [position for position in self.positions if position.backup_for is None]


@dataclass(frozen=True, eq=False)
class Plan:
    """The positions at which to measure.

    Attributes
    ----------
    accuracy : float
        Target RMS error of 1/ζ, for one bin at one position.
    surfaces : dict of str to SurfacePlan
    """

    accuracy: float
    surfaces: dict[str, SurfacePlan]

    def __repr__(self) -> str:
        return (
            f"<Plan: {len(self.surfaces)} surfaces, {len(self.positions)} positions, "
            f"accuracy {self.accuracy:g}>"
        )

    @property
    def positions(self) -> list[Position]:
        """The positions of all surfaces, including the backups."""
        return [position for surface in self.surfaces.values() for position in surface.positions]

    @property
    def numbers(self) -> dict[Position, int]:
        """The number of each of `positions`, from 1, by which every file and page names it."""
        return {position: number for number, position in enumerate(self.positions, 1)}

    @property
    def arrays(self) -> dict[str, TwoLayerArray]:
        """The array of each surface, by its name."""
        return {name: surface.array for name, surface in self.surfaces.items()}

    @property
    def placements(self) -> list[Placement]:
        """The placement of each of `positions`."""
        return [position.placement for position in self.positions]

    def rank_surfaces(self, ears: EarSensitivity) -> Self:
        """Copy the plan with the surface first that the level at the ears depends on most.

        Parameters
        ----------
        ears : EarSensitivity
            With each of `surfaces`.

        Returns
        -------
        Plan
            Its `numbers` follow the new order.
        """
        surfaces = {
            name: replace(self.surfaces[name], sensitivity=sensitivity)
            for name, sensitivity in ears.surfaces.items()
            if name in self.surfaces
        }
        return replace(self, surfaces=surfaces)

    @property
    def notes(self) -> list[str]:
        """Warnings about the surfaces and positions that do not reach the accuracy."""
        return [
            f"{name}: {note}"
            for name, surface_plan in self.surfaces.items()
            for note in _generate_notes(surface_plan, self)
        ]


@limit_blas_threads()
def make_plan(cabin: Cabin, guidance: GuidanceMap) -> Plan:
    """Plan the positions from the map alone, without running an engine.

    Parameters
    ----------
    cabin : Cabin
    guidance : GuidanceMap
        Its `conditions` give the accuracy, the holder's height and the alternative arrays.

    Returns
    -------
    Plan
        `guidance.with_arrays(plan.arrays)` is the map that agrees with it. Every `engine_error` is
        NaN; `plan_validation.add_engine_errors` computes them.
    """
    surfaces = {}
    for name in guidance.surfaces:
        surfaces[name] = _plan_surface(cabin, guidance, name)
        logger.info("Planned %r with %s: %r.", name, surfaces[name].array, surfaces[name])
    return Plan(guidance.conditions.accuracy, surfaces)


def _plan_surface(cabin: Cabin, guidance: GuidanceMap, name: str) -> SurfacePlan:
    accuracy = guidance.conditions.accuracy
    for candidates in _rank_arrays(guidance, name):
        selection = select_positions(cabin, candidates, accuracy, guidance.conditions.axes)
        if selection is None:
            continue
        positions, min_errors = selection
        unreached_band_errors = {
            band: float(error)
            for band, error in zip(candidates.bands.tolist(), min_errors, strict=True)
            if error > accuracy
        }
        return SurfacePlan(candidates.array, positions, unreached_band_errors)
    return SurfacePlan(guidance.surfaces[name].array, [], {})


def _rank_arrays(guidance: GuidanceMap, name: str) -> Iterator[Candidates]:
    """Yield each array's candidates, by descending count of bands that reach the accuracy.

    Ties keep their order, with the surface's array first. An array that reaches every band is
    yielded before the later ones are evaluated.
    """

    def count_unreached_bands(candidates: Candidates) -> int:
        is_reached = candidates.errors.min(axis=0) <= guidance.conditions.accuracy
        return int(np.sum(~is_reached))

    deferred = []
    for array in dict.fromkeys([guidance.surfaces[name].array, *guidance.conditions.arrays]):
        candidates = _find_candidates(guidance, name, array)
        if candidates is None:
            continue
        if count_unreached_bands(candidates) == 0:
            yield candidates
        else:
            deferred.append(candidates)
    yield from sorted(deferred, key=count_unreached_bands)


def _find_candidates(guidance: GuidanceMap, name: str, array: TwoLayerArray) -> Candidates | None:
    """Find the points at which the field is known and `array` fits with its holder, if any."""
    surface = guidance.surfaces[name]
    points, normals = guidance.points[surface.point_slice], guidance.normals[surface.point_slice]
    is_valid = np.isfinite(guidance.error_by_bin[surface.point_slice]).all(axis=1)
    array_fits = surface.local_field.edge_distance >= array.footprint / 2
    indices = np.flatnonzero(is_valid & array_fits)
    indices = indices[subsample_indices(len(indices), MAX_CANDIDATES)]
    holder_fits = guidance.clearance.is_unobstructed(
        points[indices], normals[indices], array, guidance.conditions.holder
    )
    indices = indices[holder_fits]
    if not indices.size:
        return None
    bands = np.array(list(group_third_octaves(guidance.frequencies)))

    def predict_band_errors(*, noise_only: bool = False) -> np.ndarray:
        errors = guidance.predict_worst_error(name, array, indices, noise_only=noise_only)
        return compute_band_rms(errors, guidance.frequencies)

    return Candidates(
        name,
        array,
        points[indices],
        normals[indices],
        bands,
        predict_band_errors(),
        partial(predict_band_errors, noise_only=True),
    )


def _generate_notes(surface_plan: SurfacePlan, plan: Plan) -> Iterator[str]:
    accuracy = plan.accuracy
    if not surface_plan.positions:
        yield "no array fits with its holder, so no position is planned."
    if band_errors := surface_plan.unreached_band_errors:
        worst = max(surface_plan.main_positions, key=lambda position: position.errors.max())
        is_noise_limited = worst.noise_error > worst.rms_error / np.sqrt(2)
        yield (
            f"no position reaches the accuracy {accuracy:g} at {format_list(band_errors, 30)} Hz; "
            f"the best positions have an expected error of up to {max(band_errors.values()):.2g}. "
            + (NOISE_REMEDY if is_noise_limited else SETUP_REMEDY)
        )
    for position in surface_plan.main_positions:
        if position.engine_error > MAX_ENGINE_ERROR_RATIO * max(accuracy, position.noise_error):
            yield (
                f"at position {plan.numbers[position]} noise gives the engine an error of "
                f"{position.engine_error:.2g}, but the map predicts {position.noise_error:.2g}."
            )
