"""The geometry of the plan sheet's drawings, in SVG coordinates: x to the right and y down."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.mesh.boundary import CREASE_ANGLE
from zetafield.guidance.locations import Location
from zetafield.guidance.vehicle_axes import VehicleAxes
from zetafield.virtual_array.geometry import TwoLayerArray

OVERVIEW_WIDTH = 720  # px
MAX_OVERVIEW_HEIGHT = 440  # px
OVERVIEW_MARGIN = 40  # px
MAX_LABEL_PITCH = 22.0  # px between the centres of an overview's labels
SLOTS_PER_LABEL = 4
# For each overview, the vehicle's directions that are right and up in it.
OVERVIEWS = {"From above": ("rear", "right"), "From the left": ("rear", "top")}
CLOSE_UP_SIZE = np.array([300, 180])  # px
CLOSE_UP_MARGIN = 26  # px
MIN_CLOSE_UP_RADIUS = 1.1  # footprints around the centre
MAX_DRAWN_TAPE_LENGTH = 0.45  # m; a longer tape runs out of the close-up
LABEL_OFFSET = 11  # px from a tape to its label


@dataclass(frozen=True, eq=False)
class Overview:
    """An orthographic wireframe of the cabin, in which nothing hides a point.

    Attributes
    ----------
    title : str
    size : (2,) ndarray
        In px, like all coordinates.
    side_names : list of str
        The vehicle's directions at the drawing's left, right, top and bottom.
    outline : str
        SVG path data.
    points, label_points : (P, 2) ndarray
        The marked points, and the centres of their labels, which do not overlap.
    label_radius : float
    scale : float
        In px/m.
    """

    title: str
    size: np.ndarray
    side_names: list[str]
    outline: str
    points: np.ndarray
    label_points: np.ndarray
    label_radius: float
    scale: float


@dataclass(frozen=True, eq=False)
class CloseUp:
    """One position, seen from the air along its normal.

    Attributes
    ----------
    side_names : list of str
        The vehicle's directions at the drawing's left, right, top and bottom.
    outline : str
        SVG path data of the surface.
    centre : (2,) ndarray
        In px, like all coordinates.
    scale : float
        In px/m.
    tapes : list of ((2,) ndarray, (2,) ndarray, str)
        Each tape's endpoint, the centre of its label, and its length in mm.
    """

    side_names: list[str]
    outline: str
    centre: np.ndarray
    scale: float
    tapes: list[tuple[np.ndarray, np.ndarray, str]]


def build_overviews(
    cabin: Cabin, surface_names: Sequence[str], axes: VehicleAxes, points: np.ndarray
) -> list[Overview]:
    """Draw the cabin's creases, silhouettes and surface borders in each of `OVERVIEWS`.

    Parameters
    ----------
    cabin : Cabin
    surface_names : sequence of str
        The surfaces whose borders are drawn.
    axes : VehicleAxes
    points : (P, 3) ndarray
        The points to label, in m.

    Returns
    -------
    list of Overview
    """
    boundary, mesh = cabin.boundary, cabin.boundary.mesh
    labels = np.zeros(len(boundary.faces), int)
    for number, name in enumerate(surface_names, 1):
        labels[cabin.surface(name)] = number
    pairs = mesh.face_adjacency
    is_feature = np.ptp(labels[boundary.parents[pairs]], axis=1) > 0
    is_feature |= mesh.face_adjacency_angles >= np.radians(CREASE_ANGLE)
    views = {
        title: np.array([axes.directions[name] for name in names])
        for title, names in OVERVIEWS.items()
    }
    scale = _fit_overview_scale(mesh.extents, views)
    overviews = []
    for title, view_axes in views.items():
        projection = scale * view_axes.T * [1, -1]
        size = np.array([OVERVIEW_WIDTH, abs(mesh.extents @ projection)[1] + 2 * OVERVIEW_MARGIN])
        shift = size / 2 - mesh.bounds.mean(axis=0) @ projection
        is_front_facing = mesh.face_normals @ np.cross(*view_axes) > 0.02
        is_silhouette = is_front_facing[pairs[:, 0]] != is_front_facing[pairs[:, 1]]
        segments = np.asarray(mesh.vertices)[mesh.face_adjacency_edges[is_feature | is_silhouette]]
        outline = _format_segments(segments @ projection + shift)
        projected = points @ projection + shift
        label_points, pitch = _place_labels(projected, size)
        side_names = _name_sides(axes, view_axes)
        overviews.append(
            Overview(title, size, side_names, outline, projected, label_points, pitch / 2.2, scale)
        )
    return overviews


def build_close_up(
    cabin: Cabin, location: Location, array: TwoLayerArray, axes: VehicleAxes
) -> CloseUp:
    """Fit the array and its tapes into `CLOSE_UP_SIZE`, over the surface around them.

    Parameters
    ----------
    cabin : Cabin
    location : Location
    array : TwoLayerArray
    axes : VehicleAxes

    Returns
    -------
    CloseUp
    """
    origin, projection = location.placement.centre, location.view_axes.T * [1, -1]
    endpoints = (np.array([item.endpoint for item in location.distances]) - origin) @ projection
    lengths = np.linalg.norm(endpoints, axis=1, keepdims=True).clip(min=1e-9)
    radius = MIN_CLOSE_UP_RADIUS * array.footprint
    drawn_endpoints = endpoints * np.minimum(1, MAX_DRAWN_TAPE_LENGTH / lengths)
    extremes = np.vstack([drawn_endpoints, [[-radius] * 2, [radius] * 2]])
    scale = float(np.min((CLOSE_UP_SIZE - 2 * CLOSE_UP_MARGIN) / np.ptp(extremes, axis=0)))
    centre = CLOSE_UP_SIZE / 2 - scale * (extremes.min(axis=0) + extremes.max(axis=0)) / 2

    directions = endpoints / lengths
    label_points = centre + scale * (drawn_endpoints + directions * array.width / 2) / 2
    label_points += directions[:, ::-1] * [LABEL_OFFSET, -LABEL_OFFSET / 1.5] * [1.5, 1]
    tapes = [
        (centre + scale * endpoint, label_point, f"{1000 * item.length:.0f}")
        for endpoint, label_point, item in zip(
            endpoints, label_points, location.distances, strict=True
        )
    ]
    loops = _find_visible_border(cabin, location, float(np.linalg.norm(CLOSE_UP_SIZE)) / scale)
    outline = "".join(
        _format_polygon(centre + scale * (loop - origin) @ projection) for loop in loops
    )
    return CloseUp(_name_sides(axes, location.view_axes), outline, centre, scale, tapes)


def _fit_overview_scale(extents: np.ndarray, views: Mapping[str, np.ndarray]) -> float:
    capacity = np.array([OVERVIEW_WIDTH, MAX_OVERVIEW_HEIGHT]) - 2 * OVERVIEW_MARGIN
    return float(min(np.min(capacity / abs(view_axes @ extents)) for view_axes in views.values()))


def _place_labels(points: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, float]:
    """Assign each point a cell of a grid, beside the points. Return the centres and the pitch."""
    inner_size = size - OVERVIEW_MARGIN
    pitch = min(MAX_LABEL_PITCH, np.sqrt(inner_size.prod() / (SLOTS_PER_LABEL * len(points) + 1)))
    x, y = (np.arange(pitch / 2, length - pitch / 2, pitch) for length in inner_size)
    slots = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2) + OVERVIEW_MARGIN / 2
    distances = cdist(points, slots)
    covers_point = distances.min(axis=0, initial=np.inf) < 0.65 * pitch
    # The least total length of the leader lines leaves none crossing another.
    _, slot_indices = linear_sum_assignment(distances + size.max() * covers_point)
    return slots[slot_indices], float(pitch)


def _find_visible_border(cabin: Cabin, location: Location, radius: float) -> list[np.ndarray]:
    """Return the (K, 3) loops that bound the region's near side within `radius` in m."""
    mesh, placement = cabin.boundary.mesh, location.placement
    indices = location.region[mesh.face_normals[location.region] @ placement.normal > 0]
    distances = np.linalg.norm(cabin.boundary.tree.data[indices] - placement.centre, axis=1)
    indices = indices[distances < radius + cabin.boundary.bounding_radii[indices]]
    edges = np.asarray(mesh.edges).reshape(-1, 3, 2)[indices].reshape(-1, 2).astype(np.int64)
    keys, reversed_keys = (ends @ [len(mesh.vertices), 1] for ends in (edges, edges[:, ::-1]))
    successors: dict[int, list[int]] = {}
    for start, end in edges[~np.isin(keys, reversed_keys)].tolist():
        successors.setdefault(start, []).append(end)
    loops = []
    for vertex in successors:
        loop = []
        while successors.get(vertex):
            loop.append(vertex := successors[vertex].pop())
        loops.append(np.asarray(mesh.vertices)[loop])
    return [loop for loop in loops if len(loop)]


def _name_sides(axes: VehicleAxes, view_axes: np.ndarray) -> list[str]:
    right, up = view_axes
    return [axes.name_direction(vector) for vector in (-right, right, up, -up)]


def _format_polygon(points: np.ndarray) -> str:
    return "M" + " ".join(f"{value:.1f}" for value in points.ravel().tolist()) + "Z"


def _format_segments(segments: np.ndarray) -> str:
    """Rounding to half a pixel bounds the size of the path for a fine mesh."""
    rows = np.unique(np.round(2 * segments.reshape(-1, 4)) / 2, axis=0)
    rows = rows[(rows[:, :2] != rows[:, 2:]).any(axis=1)]
    return "".join("M{:g} {:g}L{:g} {:g}".format(*row) for row in rows.tolist())
