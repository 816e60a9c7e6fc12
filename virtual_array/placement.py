"""Placement of an array on a cabin's surface, at specified points or spread over the surface."""

import logging
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.mesh.boundary import CREASE_ANGLE
from zetafield.cabin_models.validation import InputError, validate_array
from zetafield.virtual_array.geometry import TwoLayerArray, build_square_grid
from zetafield.virtual_array.smooth_surface import SmoothSurface, build_local_axes

FOOTPRINT_POINTS_PER_SIDE = 9
MAX_SURFACE_DISTANCE = 0.05  # m, from a specified point to the surface
MAX_ROUGHNESS = 0.001  # m
HOLDER_THICKNESS = 0.002  # m
CANDIDATE_COUNT = 1500
MAX_ATTEMPTS_PER_PLACEMENT = 25
TARGET_EDGE_CLEARANCE = 0.15  # m; the field is singular at a surface's perimeter and at creases

CREASE_REASON = "its footprint crosses a crease or an edge"
OTHER_SURFACE_REASON = "its footprint crosses onto another surface"
OUTSIDE_AIR_REASON = "its microphones leave the air"
ROUGHNESS_REASON = "the surface under it is too rough or too tightly curved for its mesh"

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Placement:
    """An array on a surface. Lengths are in m, and normals point into the air.

    Attributes
    ----------
    centre : (3,) ndarray
        On the surface.
    normal : (3,) ndarray
        The array's z axis.
    along : (3,) ndarray
        The array's x axis. Its y axis is normal × along.
    positions : (M, 3) ndarray
        Of the microphones.
    surface_points, surface_normals : (81, 3) ndarray
        A grid over the array's footprint.
    """

    centre: np.ndarray
    normal: np.ndarray
    along: np.ndarray
    positions: np.ndarray
    surface_points: np.ndarray
    surface_normals: np.ndarray

    def __repr__(self) -> str:
        return (
            f"<Placement: {len(self.positions)} microphones at {self.centre.round(3).tolist()} m>"
        )

    @property
    def radius(self) -> float:
        """The distance from `centre` to the farthest point of the footprint, in m."""
        return float(np.linalg.norm(self.surface_points - self.centre, axis=1).max())


@dataclass(frozen=True, eq=False)
class Rejection:
    """A position where the array does not fit.

    Attributes
    ----------
    centre : (3,) ndarray
        In m.
    reason : str
        A clause about the array, such as "its microphones leave the air".
    """

    centre: np.ndarray
    reason: str

    def __repr__(self) -> str:
        return f"<Rejection: array at {self.centre.round(3).tolist()} m, as {self.reason}>"


def place_at(
    cabin: Cabin,
    surface: str,
    array: TwoLayerArray,
    points: ArrayLike,
    along: ArrayLike | None = None,
) -> list[Placement | Rejection]:
    """Place an array at the projection of each point onto a surface.

    Parameters
    ----------
    cabin : Cabin
    surface : str
        The name of one of the cabin's surfaces.
    array : TwoLayerArray
    points : (N, 3) array_like
        In m, each within `MAX_SURFACE_DISTANCE` of the surface.
    along : (3,) array_like, optional
        A direction whose projection onto the surface is the array's x axis. The default is the
        principal direction of the surface's perimeter.

    Returns
    -------
    list of Placement or Rejection
        One for each point.
    """
    placer = _ArrayPlacer(cabin, surface, array)
    if along is not None:
        direction = validate_array("along", along, (3,))
        placer.x_direction = direction / np.linalg.norm(direction).clip(1e-12)
    candidate_indices = np.flatnonzero(placer.triangle_mask)
    results = []
    for point in validate_array("The placements", points, (None, 3)):
        surface_point, triangle_index = cabin.boundary.find_closest_point(point, candidate_indices)
        distance = np.linalg.norm(surface_point - point)
        if distance > MAX_SURFACE_DISTANCE:
            raise InputError(
                f"The placement at {point.tolist()} m is {distance:.3g} m from {surface!r}; "
                f"expected at most {MAX_SURFACE_DISTANCE:g} m. Give a point on the surface, in "
                f"metres: the nearest is {surface_point.round(3).tolist()}."
            )
        results.append(placer.place_array(surface_point, triangle_index))
    return results


def spread_over(
    cabin: Cabin, surface: str, array: TwoLayerArray, count: int
) -> list[Placement | Rejection]:
    """Place arrays on a surface, far from each other and from its edges.

    Parameters
    ----------
    cabin : Cabin
    surface : str
        The name of one of the cabin's surfaces.
    array : TwoLayerArray
    count : int
        Maximum number of placements.

    Returns
    -------
    list of Placement or Rejection
        Every attempt, in order.
    """
    import trimesh  # slow to import, and a study of recordings places no array

    placer, boundary = _ArrayPlacer(cabin, surface, array), cabin.boundary
    weights = boundary.mesh.area_faces * placer.triangle_mask
    points, triangle_indices = trimesh.sample.sample_surface(
        boundary.mesh, CANDIDATE_COUNT, face_weight=weights, seed=0
    )
    clearance = boundary.compute_edge_distance(placer.triangle_mask, points)
    clearance = clearance.clip(max=10 * TARGET_EDGE_CLEARANCE)
    # The score saturates at the target clearance; beyond that, only the separation matters.
    target_clearance = min(TARGET_EDGE_CLEARANCE, 0.8 * clearance.max())
    clearance_score = (clearance / target_clearance).clip(max=1) ** 4
    separation = clearance + array.footprint
    is_available = np.ones(len(points), bool)

    results: list[Placement | Rejection] = []
    placed_count = 0
    max_attempts = MAX_ATTEMPTS_PER_PLACEMENT * count
    while placed_count < count and is_available.any() and len(results) < max_attempts:
        best_index = np.argmax(is_available * clearance_score * separation)
        result = placer.place_array(points[best_index], triangle_indices[best_index])
        results.append(result)
        distances = np.linalg.norm(points - points[best_index], axis=1)
        if isinstance(result, Placement):
            separation = np.minimum(separation, distances) if placed_count else distances
            is_available &= distances > array.footprint / 2
            placed_count += 1
        else:
            is_available &= distances > array.footprint / 4
    logger.info(
        "Placed %d of %d arrays on %r in %d attempts", placed_count, count, surface, len(results)
    )
    return results


class _ArrayPlacer:
    """The geometry that all placements of one array on one surface have in common."""

    def __init__(self, cabin: Cabin, surface: str, array: TwoLayerArray) -> None:
        self.boundary = cabin.boundary
        self.array = array
        self.triangle_mask = self.boundary.get_triangle_mask(cabin.surface(surface))
        self.region_labels = self.boundary.label_smooth_regions(self.triangle_mask)
        grid = build_square_grid(FOOTPRINT_POINTS_PER_SIDE, array.footprint)
        self.footprint_grid = np.pad(grid, ((0, 0), (0, 1)))

        mesh = self.boundary.mesh
        # Indexing trimesh's tracked arrays makes it hash the whole mesh again.
        self.points = np.asarray(mesh.vertices)
        self.triangles = np.asarray(mesh.faces)
        is_crease = mesh.face_adjacency_angles >= np.radians(CREASE_ANGLE)
        self.crease_pairs = mesh.face_adjacency[is_crease]

        # Arrays align with the principal direction of the perimeter, so that they fit on a strip.
        is_perimeter = self.triangle_mask[mesh.face_adjacency].sum(axis=1) == 1
        edge_vectors = np.diff(self.points[mesh.face_adjacency_edges[is_perimeter]], axis=1)[:, 0]
        self.x_direction = np.linalg.eigh(edge_vectors.T @ edge_vectors).eigenvectors[:, -1]

    def place_array(self, point: np.ndarray, triangle_index: int) -> Placement | Rejection:
        """Place the array over a point of the triangle `triangle_index`."""
        smooth_surface, centre, normal = self._fit_surface(point, triangle_index)
        axes = build_local_axes(normal, self.x_direction)
        footprint_points = centre + self.footprint_grid @ axes
        positions = centre + self.array.positions @ axes
        if reason := self._find_footprint_fault(centre, axes, footprint_points):
            return Rejection(point, reason)
        if smooth_surface.roughness > MAX_ROUGHNESS:
            return Rejection(point, ROUGHNESS_REASON)
        if self._is_obstructed(centre, normal, positions):
            return Rejection(point, OUTSIDE_AIR_REASON)
        surface_points, surface_normals = smooth_surface.project_points(footprint_points)
        return Placement(centre, normal, axes[0], positions, surface_points, surface_normals)

    def _fit_surface(
        self, point: np.ndarray, triangle_index: int
    ) -> tuple[SmoothSurface, np.ndarray, np.ndarray]:
        """Fit a smooth surface near `point`, and return it with the projected point and normal."""
        triangle_normals = self.boundary.mesh.face_normals
        centre, normal = np.asarray(point), triangle_normals[triangle_index]
        is_same_region = self.region_labels == self.region_labels[triangle_index]
        # Triangles that face away belong to the far side of an object such as a headrest.
        is_same_side = is_same_region & (triangle_normals @ normal > 0.3)
        nodes = self.points[np.flatnonzero(np.bincount(self.triangles[is_same_side].ravel()))]
        radius = self.array.footprint / np.sqrt(2)
        for _ in range(2):  # the second fit uses the tangent plane of the first
            axes = build_local_axes(normal, self.x_direction)
            smooth_surface = SmoothSurface.from_nodes(nodes, centre, axes, radius)
            (centre,), (normal,) = smooth_surface.project_points(centre[None])
        return smooth_surface, centre, normal

    def _find_footprint_fault(
        self, centre: np.ndarray, axes: np.ndarray, footprint_points: np.ndarray
    ) -> str | None:
        """Return the reason why the footprint is not on one smooth region of the surface."""
        boundary, width = self.boundary, self.array.footprint
        triangle_normals = boundary.mesh.face_normals
        candidate_indices = boundary.find_nearby_triangles(centre, width)
        candidate_indices = candidate_indices[triangle_normals[candidate_indices] @ axes[2] > 0.05]

        # A segment along the normal through each footprint point finds the triangle beneath it.
        half_segment = 0.6 * width * axes[2]
        fractions = boundary.intersect_segments(
            footprint_points + half_segment, footprint_points - half_segment, candidate_indices
        )
        plane_offsets = abs(fractions - 0.5)
        if not candidate_indices.size or np.isinf(plane_offsets.min(axis=1)).any():
            return CREASE_REASON
        hit_indices = candidate_indices[plane_offsets.argmin(axis=1)]
        if _has_normal_discontinuity(triangle_normals[hit_indices]):
            return CREASE_REASON

        # Triangles between the footprint points count too, so that a narrow seam is detected.
        local_centres = (boundary.tree.data[candidate_indices] - centre) @ axes.T
        is_in_footprint = (abs(local_centres) < [width / 2, width / 2, self.array.d1]).all(axis=1)
        covered_indices = np.union1d(hit_indices, candidate_indices[is_in_footprint])
        is_on_surface = self.triangle_mask[covered_indices]
        if len(set(self.region_labels[covered_indices[is_on_surface]])) > 1:
            return CREASE_REASON
        if not is_on_surface.all():
            return OTHER_SURFACE_REASON
        # A crease that ends inside a region does not divide it, so the labels do not show it.
        if np.isin(self.crease_pairs, hit_indices).all(axis=1).any():
            return CREASE_REASON
        return None

    def _is_obstructed(self, centre: np.ndarray, normal: np.ndarray, positions: np.ndarray) -> bool:
        """Test whether a wall is inside the array or within a holder's thickness of it."""
        viewpoint = centre + (self.array.d1 + self.array.d2 / 2) * normal
        offsets = positions - viewpoint
        margin = min(HOLDER_THICKNESS, self.array.d1 / 2)
        padded_positions = positions + margin * offsets / np.linalg.norm(offsets, axis=1)[:, None]
        lower_layer_centre = centre + self.array.d1 * normal
        targets = np.vstack([padded_positions, lower_layer_centre])
        return bool(self.boundary.is_occluded(viewpoint, targets).any())


def _has_normal_discontinuity(normals: np.ndarray) -> bool:
    """Test whether the (81, 3) normals change by over 1.5 crease angles in one grid step.

    The margin is for a step that spans several small triangles, whose angles add up with no crease.
    """
    grid = normals.reshape(FOOTPRINT_POINTS_PER_SIDE, FOOTPRINT_POINTS_PER_SIDE, 3)
    max_chord = max(np.linalg.norm(np.diff(grid, axis=axis), axis=2).max() for axis in (0, 1))
    return bool(max_chord > 2 * np.sin(np.radians(CREASE_ANGLE) * 0.75))
