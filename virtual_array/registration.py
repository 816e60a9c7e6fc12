"""Registration of a field's points against the walls of a mesh, to detect an offset between them.

The outermost points of a solver's field lie on the walls, whichever mesh of the geometry it has.
A field is offset if a rigid motion puts clearly more of them there.
"""

import logging
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.field import POINT_TOLERANCE
from zetafield.cabin_models.mesh.boundary import CREASE_ANGLE, Boundary
from zetafield.cabin_models.mesh.cells import NO_NODE
from zetafield.cabin_models.mesh.subsampling import sample_farthest_points
from zetafield.cabin_models.validation import InputError

CANDIDATE_COUNT = 2000
SAMPLE_COUNT = 250
NEIGHBOUR_COUNT = 16  # points of the field near each sample
TRIANGLE_COUNT = 4  # candidates for the closest triangle of each point
MAX_POINT_DISTANCE = 0.2  # m from a sample; the field does not cover a more distant wall
MIN_NORMAL_COSINE = 0.7
CHORD_ERROR_FACTOR = 0.6  # of a triangle's radius times the angle to its neighbours
MAX_EXTENT_DIFFERENCE = 0.2  # relative, up to which the field is taken to fill the cabin
ITERATION_COUNT = 8
ANNEALING_SCALES = np.geomspace(0.1, POINT_TOLERANCE, 12)  # m
DAMPING = 1e-6  # leaves the motions at zero that the walls do not determine
MIN_ALIGNED_COUNT = 8  # samples that a motion has to put on the walls
MIN_GAIN_RATIO = 4  # of those, for each sample that it takes off the walls
MIN_ALIGNED_FRACTION = 0.3  # of the samples that were off the walls
HIGH_ALIGNED_FRACTION = 0.8
MAX_LAYER_FRACTION = 0.1  # of an unstructured mesh's points above a wall, at one height
MIN_REPORTED_ANGLE = 0.02  # degrees

logger = logging.getLogger(__name__)


class _Motion(NamedTuple):
    """The field's position relative to the mesh: a rotation about `centre`, then a translation."""

    centre: np.ndarray
    translation: np.ndarray
    rotation_vector: np.ndarray

    def move_points(self, points: np.ndarray) -> np.ndarray:
        rotation = Rotation.from_rotvec(self.rotation_vector)
        return rotation.apply(points - self.centre) + self.centre + self.translation

    def restore_points(self, points: np.ndarray) -> np.ndarray:
        rotation = Rotation.from_rotvec(-self.rotation_vector)
        return rotation.apply(points - self.centre - self.translation) + self.centre


class _Neighbours(NamedTuple):
    """K points of the field near each of S samples, measured from their closest triangles."""

    points: np.ndarray  # (S, K, 3)
    normals: np.ndarray  # (S, K, 3)
    heights: np.ndarray  # (S, K); infinite for a point that is far away or nearer to another wall
    tolerances: np.ndarray  # (S, K)

    @property
    def is_covered(self) -> np.ndarray:
        return np.isfinite(self.heights.min(axis=1))

    @property
    def is_on_wall(self) -> np.ndarray:
        return (abs(self.heights) - self.tolerances).min(axis=1) <= 0

    @property
    def protrusions(self) -> np.ndarray:
        """(S,) depth of the lowest point behind the wall, beyond its tolerance, in m."""
        return (-self.heights - self.tolerances).max(axis=1).clip(min=0)


@dataclass(frozen=True, eq=False)
class _WallSamples:
    """S points on the walls, and for each of the T triangles its distance from the true surface."""

    boundary: Boundary
    points: np.ndarray
    triangle_indices: np.ndarray
    tolerances: np.ndarray

    @classmethod
    def from_boundary(cls, boundary: Boundary) -> Self:
        mesh = boundary.mesh
        points, indices = trimesh.sample.sample_surface(mesh, CANDIDATE_COUNT, seed=0)
        # Spreading the samples over the normals too gives a small wall, like a duct's end, enough.
        features = np.hstack(
            [points / np.ptp(points, axis=0).clip(min=0.01), mesh.face_normals[indices]]
        )
        selected = sample_farthest_points(features, SAMPLE_COUNT)

        is_smooth = mesh.face_adjacency_angles < np.radians(CREASE_ANGLE)
        vertex_angles = np.zeros(len(mesh.vertices))
        edges, angles = mesh.face_adjacency_edges[is_smooth], mesh.face_adjacency_angles[is_smooth]
        np.maximum.at(vertex_angles, edges, angles[:, None])
        chord_errors = (
            CHORD_ERROR_FACTOR * boundary.bounding_radii * vertex_angles[mesh.faces].max(1)
        )
        return cls(boundary, points[selected], indices[selected], POINT_TOLERANCE + chord_errors)

    def find_neighbours(self, tree: KDTree, motion: _Motion) -> _Neighbours:
        """Measure the field's nearest points, after undoing `motion`."""
        mesh, shape = self.boundary.mesh, (len(self.points), NEIGHBOUR_COUNT)
        distances, indices = tree.query(motion.move_points(self.points), NEIGHBOUR_COUNT)
        points = motion.restore_points(tree.data.take(indices.ravel(), axis=0, mode="clip"))
        _, candidates = self.boundary.tree.query(points, TRIANGLE_COUNT)
        sample_triangles = np.repeat(self.triangle_indices, NEIGHBOUR_COUNT)
        candidates = np.column_stack([sample_triangles, candidates.clip(max=len(mesh.faces) - 1)])
        projections = trimesh.triangles.closest_point(
            mesh.triangles[candidates.ravel()], np.repeat(points, TRIANGLE_COUNT + 1, axis=0)
        )
        offsets = points[:, None] - projections.reshape(*candidates.shape, 3)
        gaps = np.nan_to_num(np.linalg.norm(offsets, axis=2), nan=np.inf)
        closest = np.arange(len(points)), gaps.argmin(axis=1)
        normals = mesh.face_normals[candidates[closest]]
        is_valid = np.vecdot(normals, mesh.face_normals[sample_triangles]) > MIN_NORMAL_COSINE
        is_valid &= distances.ravel() < MAX_POINT_DISTANCE
        return _Neighbours(
            points.reshape(*shape, 3),
            normals.reshape(*shape, 3),
            np.where(is_valid, np.vecdot(offsets[closest], normals), np.inf).reshape(shape),
            self.tolerances[candidates[closest]].reshape(shape),
        )


def validate_registration(cabin: Cabin, tree: KDTree) -> None:
    """Raise `InputError` if a field is translated or rotated relative to a cabin's mesh.

    Parameters
    ----------
    cabin : Cabin
    tree : KDTree
        Of the field's points, in m. They may cover only part of the cabin, include porous domains,
        or lie on a grid that misses the walls.
    """
    motion = _match_nodes(cabin, tree) or _match_walls(cabin, tree)
    if motion is None:
        return
    millimetres = 1000 * motion.translation
    angle = np.degrees(np.linalg.norm(motion.rotation_vector))
    if np.linalg.norm(motion.translation) <= POINT_TOLERANCE and angle <= MIN_REPORTED_ANGLE:
        return
    rotation_text = f", and rotated by {angle:.2g}°" if angle > MIN_REPORTED_ANGLE else ""
    raise InputError(
        f"The field is offset from the mesh by {np.linalg.norm(millimetres):.1f} mm, "
        f"{(millimetres.round(1) + 0.0).tolist()} mm along x, y and z{rotation_text}; expected its "
        "outermost points on the mesh's walls. Export both from the same geometry, in the same "
        "coordinate system."
    )


def _match_nodes(cabin: Cabin, tree: KDTree) -> _Motion | None:
    """Find one translation that moves every corner of the walls to the field's nearest point.

    On a field from the same mesh, this resolves an offset below the chord error of curved walls.
    """
    corners = cabin.points[np.setdiff1d(cabin.boundary.faces[:, ::2], NO_NODE)]
    offsets = tree.data[tree.query(corners)[1]] - corners
    translation = np.median(offsets, axis=0)
    if abs(offsets - translation).max() > POINT_TOLERANCE:
        return None
    return _Motion(np.zeros(3), translation, np.zeros(3))


def _match_walls(cabin: Cabin, tree: KDTree) -> _Motion | None:
    """Find a motion whose inverse puts clearly more of the field's points on the walls."""
    boundary = cabin.boundary
    samples = _WallSamples.from_boundary(boundary)
    centre, extents = boundary.mesh.bounds.mean(axis=0), boundary.mesh.extents
    identity = _Motion(centre, np.zeros(3), np.zeros(3))
    initial = samples.find_neighbours(tree, identity)
    if np.sum(~initial.is_on_wall) < MIN_ALIGNED_COUNT:
        return None
    # The lowest points are the field's boundary, unless it continues into porous domains.
    fits = [_fit_motion(samples, tree, identity, rank) for rank in (np.positive, np.abs)]
    if np.allclose(tree.maxes - tree.mins, extents, rtol=MAX_EXTENT_DIFFERENCE):
        centred = identity._replace(translation=(tree.mins + tree.maxes) / 2 - centre)
        fits.append(_fit_motion(samples, tree, centred, np.abs))
    motion, final = max(fits, key=lambda fit: fit[1].is_on_wall.sum())
    logger.debug("The field fits the walls best at an offset of %s m", motion.translation)
    is_porous = np.zeros(len(samples.points), bool)
    for domain in cabin.porous_domains.values():
        is_porous |= np.isin(boundary.parents[samples.triangle_indices], domain.faces)
    return motion if _is_improvement(initial, final, is_porous) else None


def _fit_motion(
    samples: _WallSamples, tree: KDTree, motion: _Motion, rank: np.ufunc
) -> tuple[_Motion, _Neighbours]:
    """Move each sample's point of the lowest `rank(height)` onto the wall, by robust regression."""
    neighbours = samples.find_neighbours(tree, motion)
    for _ in range(ITERATION_COUNT):
        rows = np.flatnonzero(neighbours.is_covered)
        selected = rows, rank(neighbours.heights[rows]).argmin(axis=1)
        points, normals, heights, tolerances = (array[selected] for array in neighbours)
        design = np.hstack([normals, np.cross(points - motion.centre, normals)])
        step = np.zeros(6)
        for scale in ANNEALING_SCALES:
            variances = scale**2 + tolerances**2
            weights = scale**2 * variances / (variances + (heights - design @ step) ** 2) ** 2
            normal_matrix = design.T * weights @ design + DAMPING * np.eye(6)
            step += np.linalg.solve(normal_matrix, design.T * weights @ (heights - design @ step))
        motion = motion._replace(
            translation=motion.translation + step[:3],
            rotation_vector=motion.rotation_vector + step[3:],
        )
        neighbours = samples.find_neighbours(tree, motion)
        if abs(step).max() < POINT_TOLERANCE / 10:
            break
    return motion, neighbours


def _is_improvement(initial: _Neighbours, final: _Neighbours, is_porous: np.ndarray) -> bool:
    """Test whether a motion aligns the field so clearly that the field was offset."""
    is_off_wall = ~initial.is_on_wall & (initial.is_covered | final.is_covered)
    is_gained = is_off_wall & final.is_on_wall
    is_lost = initial.is_on_wall & ~final.is_on_wall
    is_lost |= (final.protrusions > 0) & (initial.protrusions == 0) & ~is_gained
    min_count = max(MIN_ALIGNED_COUNT, MIN_ALIGNED_FRACTION * is_off_wall.sum())
    if is_gained.sum() < max(min_count, MIN_GAIN_RATIO * is_lost.sum()):
        return False
    was_protruding = (final.protrusions < initial.protrusions - POINT_TOLERANCE) & ~is_porous
    heights = final.heights[is_gained]
    heights = heights[np.isfinite(heights) & (heights > final.tolerances[is_gained])]
    _, layer_sizes = np.unique((heights / POINT_TOLERANCE).round(), return_counts=True)
    # Any two suffice. The first layer of a regular grid is parallel to a flat wall without being a
    # boundary, so points in layers need both of the others.
    indications = [
        is_gained.sum() > HIGH_ALIGNED_FRACTION * is_off_wall.sum(),
        was_protruding.sum() >= MIN_ALIGNED_COUNT,
        layer_sizes.max(initial=0) < MAX_LAYER_FRACTION * len(heights),
    ]
    return sum(indications) >= 2
