"""Distances by which a position is found with a tape: from landmarks, or from a surface's edges."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from zetafield.cabin_models.cabin import Cabin
from zetafield.guidance.vehicle_axes import VehicleAxes
from zetafield.virtual_array.placement import Placement

MAX_LANDMARK_DISTANCE = 1.5  # m, the reach of one person with a tape
MAX_LANDMARK_CANDIDATES = 8
LANDMARK_COUNT = 3  # two distances leave a mirror image, which the third excludes
SIGHT_MARGIN = 0.02  # m at each end of a tape, within which a wall does not obstruct it
MAX_ERROR_GAIN = 4.0  # error of the position per error of the distances
LENGTH_PENALTY_OFFSET = 0.3  # m added to a pair's total length when pairs are compared
PLANE_OFFSET = 1e-7  # m, so that no vertex lies in a cutting plane
OUTERMOST_POINT_PHRASES = {
    "front": "behind the foremost",
    "rear": "ahead of the rearmost",
    "left": "right of the leftmost",
    "right": "left of the rightmost",
    "top": "below the highest",
    "bottom": "above the lowest",
}


@dataclass(frozen=True, eq=False)
class TapeDistance:
    """A distance to a position's centre.

    Attributes
    ----------
    length : float
        In m.
    origin : str
        A phrase that follows the length, such as "from the front edge (dashboard)".
    endpoint : (3,) ndarray
        Where the tape starts, in m.
    gradient : (3,) ndarray
        Of `length` with respect to the centre.
    """

    length: float
    origin: str
    endpoint: np.ndarray
    gradient: np.ndarray


def measure_from_landmarks(
    cabin: Cabin, placement: Placement, landmarks: Mapping[str, np.ndarray]
) -> list[TapeDistance]:
    """Measure straight from the nearest landmarks that a tape reaches without an obstruction.

    Parameters
    ----------
    cabin : Cabin
    placement : Placement
    landmarks : mapping of str to (3,) ndarray
        In m.

    Returns
    -------
    list of TapeDistance
        Two or three; none if the landmarks in reach do not determine the position.
    """
    viewpoint = placement.centre + SIGHT_MARGIN * placement.normal
    distances = []
    for name, point in landmarks.items():
        length = float(np.linalg.norm(placement.centre - point))
        if not 2 * SIGHT_MARGIN < length <= MAX_LANDMARK_DISTANCE:
            continue
        target = point + (viewpoint - point) * SIGHT_MARGIN / length
        if not cabin.boundary.is_occluded(viewpoint, target[None])[0]:
            gradient = (placement.centre - point) / length
            distances.append(TapeDistance(length, f"straight from {name}", point, gradient))
    distances = sorted(distances, key=lambda item: item.length)[:MAX_LANDMARK_CANDIDATES]
    pair = _select_pair(list(combinations(distances, 2)), placement.normal)
    others = [distance for distance in distances if distance not in pair]
    return [*pair, *others][:LANDMARK_COUNT] if pair else []


def measure_from_edges(
    cabin: Cabin, placement: Placement, region: np.ndarray, axes: VehicleAxes
) -> list[TapeDistance]:
    """Measure along the surface to two edges, in the directions of the position's view.

    Parameters
    ----------
    cabin : Cabin
    placement : Placement
    region : (T,) int ndarray
        The indices of the boundary's triangles that are connected to the position without a crease.
    axes : VehicleAxes

    Returns
    -------
    list of TapeDistance
        Two. Where the region has no suitable edges, as on a headrest, they are offsets from its
        outermost points.
    """
    right, up = axes.build_view_axes(placement.normal)
    horizontal, vertical = (
        _trace_both_directions(cabin, placement, region, direction, axes)
        for direction in (right, up)
    )
    if pair := _select_pair(list(product(horizontal, vertical)), placement.normal):
        return pair
    vertices = cabin.boundary.mesh.triangles[region].reshape(-1, 3)
    offsets = []
    for direction in (right, up):
        name = axes.name_direction(direction)
        vector = axes.directions[name]
        length = float(np.max((vertices - placement.centre) @ vector))
        origin = f"{OUTERMOST_POINT_PHRASES[name]} point of the part"
        offsets.append(TapeDistance(length, origin, placement.centre + length * vector, -vector))
    return offsets


def _select_pair(
    pairs: list[tuple[TapeDistance, TapeDistance]], normal: np.ndarray
) -> list[TapeDistance]:
    """Prefer short tapes whose errors shift the position least. Empty if no pair determines it."""
    costs = {}
    for pair in pairs:
        gradients = np.cross([distance.gradient for distance in pair], normal)
        min_singular_value = np.linalg.svd(gradients, compute_uv=False)[-1]
        if min_singular_value > 1 / MAX_ERROR_GAIN:
            total_length = sum(distance.length for distance in pair)
            costs[pair] = (total_length + LENGTH_PENALTY_OFFSET) / min(min_singular_value, 1)
    return list(min(costs, key=costs.__getitem__)) if costs else []


def _trace_both_directions(
    cabin: Cabin, placement: Placement, region: np.ndarray, direction: np.ndarray, axes: VehicleAxes
) -> list[TapeDistance]:
    """Follow the region's section through the centre, along ±`direction`, to its ends."""
    mesh, centre = cabin.boundary.mesh, placement.centre
    vertices = np.asarray(mesh.vertices)
    edges = np.sort(np.asarray(mesh.edges).reshape(-1, 3, 2)[region], axis=2)
    offsets = (vertices[edges] - centre) @ np.cross(placement.normal, direction) + PLANE_OFFSET
    is_crossed = offsets[..., 0] * offsets[..., 1] < 0
    # A triangle that the plane cuts has two crossed edges, which are the ends of its segment.
    triangle_indices = region[is_crossed.any(axis=1)]
    edges, offsets = edges[is_crossed], offsets[is_crossed]
    fractions = offsets[:, :1] / (offsets[:, :1] - offsets[:, 1:])
    points = (1 - fractions) * vertices[edges[:, 0]] + fractions * vertices[edges[:, 1]]
    rows_by_edge: dict[tuple[int, ...], list[int]] = {}
    for row, edge in enumerate(edges.tolist()):
        rows_by_edge.setdefault(tuple(edge), []).append(row)
    first_segment = _find_nearest_segment(points.reshape(-1, 2, 3), centre)

    distances = []
    first_rows = sorted([2 * first_segment, 2 * first_segment + 1], key=(points @ direction).item)
    for sign, row in zip((-1, 1), first_rows, strict=True):
        path = [centre, points[row]]
        while len(rows := rows_by_edge[tuple(edges[row])]) == 2 and len(path) <= len(points):
            row = (sum(rows) - row) ^ 1  # the other end of the adjacent triangle's segment
            path.append(points[row])
        length = float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())
        # A tape that has to wrap this far no longer ends in the direction that names the edge.
        if len(rows) == 2 or sign * (path[-1] - centre) @ direction < length / 2:
            continue
        origin = f"from the {axes.name_direction(sign * direction)} edge"
        if neighbour := _name_neighbour(cabin, triangle_indices[row // 2], edges[row]):
            origin += f" ({neighbour})"
        edge_normal = np.cross(np.diff(vertices[edges[row]], axis=0)[0], placement.normal)
        gradient = edge_normal / max(abs(edge_normal @ direction), 1e-12)
        distances.append(TapeDistance(length, origin, path[-1], gradient))
    return distances


def _find_nearest_segment(segments: np.ndarray, point: np.ndarray) -> int:
    starts, vectors = segments[:, 0], segments[:, 1] - segments[:, 0]
    fractions = np.vecdot(point - starts, vectors) / np.vecdot(vectors, vectors).clip(min=1e-30)
    closest_points = starts + fractions.clip(0, 1)[:, None] * vectors
    return int(np.linalg.norm(closest_points - point, axis=1).argmin())


def _name_neighbour(cabin: Cabin, triangle_index: int, edge: np.ndarray) -> str | None:
    """Name the surface on the other side of a triangle's edge, if it has a name of its own."""
    boundary = cabin.boundary
    first, second = np.asarray(boundary.mesh.face_adjacency_edges).T
    pair = boundary.mesh.face_adjacency[(first == edge[0]) & (second == edge[1])].ravel()
    neighbour_faces = boundary.parents[pair[pair != triangle_index]]
    for name, faces in list(cabin.surfaces.items())[::-1]:  # the study's names come last
        if np.isin(neighbour_faces, faces).any() and boundary.parents[triangle_index] not in faces:
            return name
    return None
