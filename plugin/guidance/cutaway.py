"""Cutaway views of a cabin: back-face culling and the painter's algorithm, without OpenGL."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import TriMesh
from matplotlib.tri import Triangulation
from scipy.spatial import KDTree

from zetafield.cabin_models.validation import resolve_name

LINE_COLOUR = (0.3, 1.0, 1.0)  # RGB
LINE_WIDTH = 0.004  # fraction of the projected cabin's extent
OCCLUSION_NEIGHBOUR_COUNT = 12  # triangles tested around each marker
OCCLUSION_TOLERANCE = 0.1  # m
# Directions towards the viewer. They are opposite, so every wall is visible in one view.
VIEWS = {"from above": np.array([-0.5, -0.62, 0.6]), "from below": np.array([0.5, 0.62, -0.6])}


def draw_cutaway(
    ax: Axes,
    triangles: np.ndarray,
    colours: np.ndarray,
    view: str,
    *,
    markers: np.ndarray | None = None,
    labels: Sequence[str] = (),
    lines: tuple[np.ndarray, np.ndarray] | None = None,
) -> None:
    """Draw the triangles whose air side faces the viewer, in orthographic projection with z up.

    Parameters
    ----------
    ax : Axes
    triangles : (T, 3, 3) ndarray
        Vertex coordinates in m, ordered so that the normals point into the air.
    colours : (C, 3) ndarray
        RGB colours of the first C triangles. The others are grey.
    view : str
        A key of `VIEWS`.
    markers : (P, 3) ndarray, optional
        Points on the triangles, in m. Occluded ones are omitted.
    labels : sequence of str
        One for each marker, or empty.
    lines : tuple of ndarray, optional
        (S, 2, 3) segments in m, and the (S,) indices of the triangles that contain them.
    """
    Cutaway(triangles, view, markers).draw(ax, colours, labels=labels, lines=lines)


class Cutaway:
    """The projection of one view, which can be drawn in several colourings.

    Parameters
    ----------
    triangles, view, markers
        As for `draw_cutaway`.
    """

    def __init__(self, triangles: np.ndarray, view: str, markers: np.ndarray | None = None) -> None:
        self._view = resolve_name("view", view, VIEWS)
        view_direction = VIEWS[self._view] / np.linalg.norm(VIEWS[self._view])
        right = np.cross([0, 0, 1], view_direction) / np.hypot(*view_direction[:2])
        self._projection = np.array([right, np.cross(view_direction, right)]).T

        centres = triangles.mean(axis=1)
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True).clip(min=1e-30)
        self._grey_levels = 0.8 + 0.15 * (normals @ (view_direction + right / 2)).clip(0, 1)
        self._is_front_facing = normals @ view_direction > 0
        self._depths = centres @ view_direction
        projected = triangles.reshape(-1, 3) @ self._projection
        self._bounds = projected.min(axis=0), projected.max(axis=0)
        self._polygons = projected.reshape(-1, 3, 2)[self._is_front_facing]

        self._marker_positions, self._is_marker_visible = np.empty((0, 2)), np.empty(0, bool)
        if markers is not None and self._polygons.size:
            self._marker_positions = markers @ self._projection
            self._is_marker_visible = self._is_front_facing[KDTree(centres).query(markers)[1]]
            self._is_marker_visible &= _is_unoccluded(
                self._marker_positions,
                markers @ view_direction,
                self._polygons,
                self._depths[self._is_front_facing],
            )

    def draw(
        self,
        ax: Axes,
        colours: np.ndarray,
        *,
        labels: Sequence[str] = (),
        lines: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        """Draw the view into `ax`, with `colours`, `labels` and `lines` as for `draw_cutaway`."""
        grey_colours = np.repeat(self._grey_levels[len(colours) :, None], 3, axis=1)
        colours = np.vstack([colours, grey_colours])[self._is_front_facing]
        polygons, depths = self._polygons, self._depths[self._is_front_facing]
        if self._is_marker_visible.size:
            visible_labels = (
                np.array(labels)[self._is_marker_visible].tolist() if len(labels) else []
            )
            _draw_markers(ax, self._marker_positions[self._is_marker_visible], visible_labels)

        if lines is not None:
            segments, triangle_indices = lines
            is_visible = self._is_front_facing[triangle_indices]
            extent = np.ptp(self._bounds, axis=0).max()
            projected_segments = segments[is_visible] @ self._projection
            strokes = _triangulate_segments(projected_segments, LINE_WIDTH * extent)
            polygons = np.concatenate([polygons, strokes])
            colours = np.vstack([colours, np.tile(LINE_COLOUR, (len(strokes), 1))])
            # The depth offset keeps a line in front of the wall that it lies on.
            segment_depths = self._depths[triangle_indices[is_visible]] + extent / 50
            depths = np.concatenate([depths, np.tile(segment_depths, 2)])

        _draw_back_to_front(ax, polygons, colours, depths)
        _draw_coordinate_axes(ax, self._projection, *self._bounds)
        ax.text(0, 1, self._view, transform=ax.transAxes, va="top", fontsize=10)


def _is_unoccluded(
    screen_positions: np.ndarray,
    marker_depths: np.ndarray,
    polygons: np.ndarray,
    depths: np.ndarray,
) -> np.ndarray:
    """Test whether each marker is at the depth of the foremost triangle at its screen position."""
    ranks = range(1, OCCLUSION_NEIGHBOUR_COUNT + 1)
    _, neighbours = KDTree(polygons.mean(axis=1)).query(screen_positions, ranks)
    foremost_depths = depths[neighbours.clip(max=len(depths) - 1)].max(axis=1)
    return abs(foremost_depths - marker_depths) < OCCLUSION_TOLERANCE


def _triangulate_segments(segments: np.ndarray, width: float) -> np.ndarray:
    """Convert (S, 2, 2) segments to (2 S, 3, 2) triangles, to be depth-sorted with the walls."""
    start, end = segments.transpose(1, 0, 2)
    offset = (end - start)[:, ::-1] * [1, -1]
    offset *= width / 2 / np.linalg.norm(offset, axis=1, keepdims=True).clip(min=1e-12)
    first_halves = np.stack([start - offset, start + offset, end + offset], axis=1)
    second_halves = np.stack([start - offset, end + offset, end - offset], axis=1)
    return np.concatenate([first_halves, second_halves])


def _draw_back_to_front(
    ax: Axes, polygons: np.ndarray, colours: np.ndarray, depths: np.ndarray
) -> None:
    if not depths.size:
        return
    order = depths.argsort()
    x, y = polygons[order].reshape(-1, 2).T
    triangulation = Triangulation(x, y, np.arange(len(x)).reshape(-1, 3))
    # With `in_layout`, the layout engine would build a path for each triangle.
    mesh = TriMesh(triangulation, facecolors=colours[order].repeat(3, 0), in_layout=False)
    ax.add_collection(mesh, autolim=False)


def _draw_markers(ax: Axes, screen_positions: np.ndarray, labels: Sequence[str]) -> None:
    x, y = screen_positions.T
    ax.scatter(x, y, s=190 if labels else 30, facecolors="white", edgecolors="black", zorder=3)
    for position, label in zip(screen_positions, labels, strict=False):
        ax.annotate(label, tuple(position), ha="center", va="center", fontsize=7, zorder=4)


def _draw_coordinate_axes(
    ax: Axes, projection: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> None:
    """Draw the x, y and z axes as a scale, and fit the view to the bounds `lower` and `upper`."""
    length = float(f"{np.max(upper - lower) / 7:.1g}")
    for name, direction in zip("xyz", projection, strict=True):
        ax.plot(*np.transpose([lower, lower + length * direction]), color="black", linewidth=1)
        label_position = tuple(lower + 1.3 * length * direction)
        ax.annotate(name, label_position, ha="center", va="center", fontsize=9)
    caption = f"axes {length:g} m long"
    ax.text(lower[0], lower[1] - length / 2, caption, ha="center", va="top", fontsize=8)
    ax.update_datalim([lower - length, upper])
    ax.autoscale_view()
    ax.set_aspect("equal")
    ax.set_axis_off()
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_visible(False)  # else Matplotlib still lays out the ticks
