"""Selection of main and backup positions among the candidate points of one surface."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from zetafield.cabin_models.cabin import Cabin
from zetafield.guidance.set_cover import solve_set_cover
from zetafield.guidance.vehicle_axes import VehicleAxes
from zetafield.virtual_array.geometry import TwoLayerArray
from zetafield.virtual_array.placement import Placement, place_at

MAX_REJECTIONS = 30  # of placements, before the main positions are abandoned
MAX_REJECTIONS_WITH_BACKUPS = 60  # in total, before the remaining backups are abandoned
REJECTION_RADIUS = 1 / 3  # footprints around a rejected point, in which candidates are excluded
MIN_BACKUP_DISTANCE = 1.5  # footprints from every other position

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Position:
    """One planned position of the array.

    Attributes
    ----------
    placement : Placement
    bands : list of float
        Nominal centres of the third octaves assigned to this position, in Hz.
    errors : (len(bands),) ndarray
        Expected error of 1/ζ in each of `bands`.
    backup_for : int or None
        For a backup, the index of its main position in the surface's positions.
    noise_error : float
        The part of `rms_error` that remains with an exact set-up and matched microphones.
    engine_error : float
        That part as the engine reports it on a simulated measurement; NaN if not run.
    """

    placement: Placement
    bands: list[float]
    errors: np.ndarray
    backup_for: int | None = None
    noise_error: float = np.nan
    engine_error: float = np.nan

    def __repr__(self) -> str:
        x, y, z = self.placement.centre
        role = "main" if self.backup_for is None else f"backup for {self.backup_for}"
        return f"<Position: at ({x:.3f}, {y:.3f}, {z:.3f}) m, {len(self.bands)} bands, {role}>"

    @property
    def rms_error(self) -> float:
        """The RMS of `errors`."""
        return float(np.sqrt(np.mean(self.errors**2)))


@dataclass(frozen=True, eq=False)
class Candidates:
    """The points of one surface at which, according to the map, one array fits.

    Attributes
    ----------
    surface_name : str
    array : TwoLayerArray
    points : (P, 3) ndarray
        In m.
    normals : (P, 3) ndarray
        Into the air.
    bands : (B,) ndarray
        Nominal centres of the third octaves, in Hz.
    errors : (P, B) ndarray
        Expected error of 1/ζ.
    predict_noise_errors : callable
        Gives the (P, B) part of `errors` that is due to noise.
    """

    surface_name: str
    array: TwoLayerArray
    points: np.ndarray
    normals: np.ndarray
    bands: np.ndarray
    errors: np.ndarray
    predict_noise_errors: Callable[[], np.ndarray]


def select_positions(
    cabin: Cabin, candidates: Candidates, accuracy: float, axes: VehicleAxes
) -> tuple[list[Position], np.ndarray] | None:
    """Select the fewest positions that cover the bands, and a backup for each where possible.

    The map only estimates where an array fits, so each position is confirmed with `place_at`.

    Parameters
    ----------
    cabin : Cabin
    candidates : Candidates
    accuracy : float
        Target error of 1/ζ.
    axes : VehicleAxes
        The array's rows are level wherever it fits so.

    Returns
    -------
    tuple or None
        The positions, main ones first, and the (B,) minimum error over the candidates that were
        not rejected. None if the array cannot be placed.
    """
    pool = _CandidatePool(cabin, candidates, axes)
    errors = candidates.errors
    selected = _select_main_indices(pool, errors, accuracy)
    if not selected:
        return None
    min_errors = errors[pool.is_available].min(axis=0)

    # Each band is assigned to the position with the lowest error. The order is by lowest band.
    best_slots = errors[selected].argmin(axis=0)
    assignments = [(index, best_slots == slot) for slot, index in enumerate(selected)]
    assignments.sort(key=lambda assignment: assignment[1].argmax())
    positions = [pool.take_position(index, band_mask) for index, band_mask in assignments]

    for main_index, (_, band_mask) in enumerate(assignments):
        target_errors = min_errors[band_mask].clip(min=accuracy)
        costs = np.max(errors[:, band_mask] / target_errors, axis=1)
        while pool.is_available.any() and pool.rejection_count <= MAX_REJECTIONS_WITH_BACKUPS:
            index = int(np.where(pool.is_available, costs, np.inf).argmin())
            if pool.try_placement(index):
                positions.append(pool.take_position(index, band_mask, backup_for=main_index))
                break
    return positions, min_errors


class _CandidatePool:
    """The candidates that are still available, with the placements that were confirmed."""

    def __init__(self, cabin: Cabin, candidates: Candidates, axes: VehicleAxes) -> None:
        self._axes = axes
        self._noise_errors = candidates.predict_noise_errors()
        self._cabin = cabin
        self._candidates = candidates
        self._placements: dict[int, Placement] = {}
        self.is_available = np.ones(len(candidates.points), bool)
        self.rejection_count = 0

    def try_placement(self, index: int) -> bool:
        """Return whether the array can be placed at a candidate. If not, exclude its vicinity."""
        if index in self._placements:
            return True
        name, array = self._candidates.surface_name, self._candidates.array
        level_direction = self._axes.build_view_axes(self._candidates.normals[index])[0]
        for along in (level_direction, None):
            (result,) = place_at(self._cabin, name, array, self._candidates.points[[index]], along)
            if isinstance(result, Placement):
                self._placements[index] = result
                return True
        logger.debug("Rejected a candidate on %r: %s", name, result)
        self.rejection_count += 1
        self._exclude_vicinity(index, REJECTION_RADIUS)
        return False

    def take_position(
        self, index: int, band_mask: np.ndarray, backup_for: int | None = None
    ) -> Position:
        """Build the position of a confirmed candidate, and exclude its vicinity for backups."""
        self._exclude_vicinity(index, MIN_BACKUP_DISTANCE)
        bands = self._candidates.bands[band_mask].tolist()
        errors = self._candidates.errors[index, band_mask]
        noise_error = np.sqrt(np.mean(self._noise_errors[index, band_mask] ** 2))
        return Position(self._placements[index], bands, errors, backup_for, float(noise_error))

    def _exclude_vicinity(self, index: int, radius_in_footprints: float) -> None:
        points = self._candidates.points
        radius = radius_in_footprints * self._candidates.array.footprint
        self.is_available[np.linalg.norm(points - points[index], axis=1) < radius] = False


def _select_main_indices(pool: _CandidatePool, errors: np.ndarray, accuracy: float) -> list[int]:
    """Solve the set cover until all of its candidates can be placed. Empty if that fails."""
    while pool.is_available.any() and pool.rejection_count <= MAX_REJECTIONS:
        available = np.flatnonzero(pool.is_available)
        selected = available[solve_set_cover(errors[available], accuracy)].tolist()
        # No short circuit: every rejection is recorded before the cover is solved again.
        is_placed = [pool.try_placement(index) for index in selected]
        if all(is_placed):
            return selected
    return []
