"""Selection of the nodes and the sources of a wave fit."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from zetafield.cabin_models.air import Air
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.field import NodalField
from zetafield.cabin_models.mesh.subsampling import sample_farthest_points
from zetafield.cabin_models.validation import InputError
from zetafield.virtual_array.placement import Placement

MAX_FITTED_NODES = 110
MIN_FITTED_NODES = 28
MAX_CANDIDATE_NODES = 2000
MIN_MARGIN = 0.025  # m around the microphones that the nodes cover, however fine the mesh
MAX_SOURCES = 80
SOURCE_DEPTH = 0.4  # behind the wall, as a fraction of the radius of the nodes
MIN_NODES_PER_WAVELENGTH = 3.5


def select_array_nodes(cabin: Cabin, field: NodalField, placement: Placement) -> np.ndarray:
    """Select evenly distributed nodes in and around the array, none of them behind a wall."""
    centre = placement.positions.mean(axis=0)
    radius = np.linalg.norm(placement.positions - centre, axis=1).max() + MIN_MARGIN
    indices = np.array(field.tree.query_ball_point(centre, radius), int)
    if len(indices) > MAX_CANDIDATE_NODES:
        indices = np.random.default_rng(0).choice(indices, MAX_CANDIDATE_NODES, replace=False)
    _, nearest_indices = field.tree.query(centre, min(4 * MAX_FITTED_NODES, len(field.points)))
    indices = select_visible_nodes(cabin, field, np.union1d(indices, nearest_indices), centre)
    if len(indices) < MIN_FITTED_NODES:
        raise InputError(
            f"Only {len(indices)} of the field's points are in the air near "
            f"{centre.round(3).tolist()} m; expected at least {MIN_FITTED_NODES}. Export the field "
            "over the whole volume, in the mesh's coordinates, or at the points that "
            "`zetafield points` gives for this study."
        )

    distances = cdist(field.points[indices], placement.positions).min(axis=1)
    margin = max(MIN_MARGIN, np.sort(distances)[:MAX_FITTED_NODES][-1])
    indices = indices[distances <= margin]
    return indices[sample_farthest_points(field.points[indices], MAX_FITTED_NODES)]


def select_visible_nodes(
    cabin: Cabin, field: NodalField, indices: np.ndarray, viewpoint: np.ndarray
) -> np.ndarray:
    """Remove duplicates from `indices`, and the nodes that a wall hides from a (3,) `viewpoint`."""
    indices = indices[~cabin.boundary.is_occluded(viewpoint, field.points[indices])]
    # Exports repeat the nodes of interior boundaries, and a duplicate has no leave-one-out error.
    _, first_occurrences = np.unique(field.points[indices].round(6), axis=0, return_index=True)
    return indices[first_occurrences]


def compute_spacing(nodes: np.ndarray) -> float:
    """Compute the median distance from (N, 3) nodes to their three nearest neighbours, in m."""
    distances, _ = KDTree(nodes).query(nodes, [2, 3, 4])  # the first neighbour is the node itself
    return float(np.median(distances))


def select_sources(cabin: Cabin, points: np.ndarray) -> np.ndarray:
    """Select (Q, 3) source positions behind the walls near `points`, and clear of every point."""
    mesh = cabin.boundary.mesh
    centre = points.mean(axis=0)
    radius = np.linalg.norm(points - centre, axis=1).max()
    triangle_indices = cabin.boundary.find_nearby_triangles(centre, 1.2 * radius)
    # Each triangle gives three candidates, halfway between its centre and each corner.
    corners = mesh.triangles[triangle_indices]
    candidates = (corners + mesh.triangles_center[triangle_indices, None]).reshape(-1, 3) / 2
    candidates -= SOURCE_DEPTH * radius * np.repeat(mesh.face_normals[triangle_indices], 3, axis=0)

    relative_distances = KDTree(points).query(candidates)[0] / radius
    is_usable = (relative_distances > 0.7 * SOURCE_DEPTH) & (relative_distances < 2 * SOURCE_DEPTH)
    candidates = candidates[is_usable]
    if not len(candidates):
        return candidates
    return candidates[sample_farthest_points(candidates, MAX_SOURCES)]


def validate_resolution(
    nodes: np.ndarray, spacing: float, placement: Placement, frequency: float, air: Air
) -> None:
    """Check that the nodes are near every microphone and resolve the wavelength at `frequency`."""
    centre = placement.centre.round(3).tolist()
    max_distance = KDTree(nodes).query(placement.positions)[0].max()
    if max_distance > 2 * spacing + 0.005:
        raise InputError(
            f"The field has no point within {max_distance:.3g} m of a microphone near {centre} m. "
            "Export the field over the whole volume, in the mesh's coordinates."
        )
    validate_spacing(spacing, placement.centre, frequency, air)


def validate_spacing(spacing: float, centre: np.ndarray, frequency: float, air: Air) -> None:
    """Check that nodes `spacing` m apart, around a (3,) `centre`, resolve `frequency` in Hz."""
    max_frequency = air.sound_speed / (MIN_NODES_PER_WAVELENGTH * spacing)
    if frequency > max_frequency:
        raise InputError(
            f"The field's points near {centre.round(3).tolist()} m are {spacing:.3g} m apart, too "
            f"coarse for {frequency:g} Hz. Export a finer field, or end `band` below "
            f"{max_frequency:.0f} Hz."
        )
