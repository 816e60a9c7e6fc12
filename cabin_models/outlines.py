"""Plane outlines of segments and arcs, and the OpenCASCADE prisms that are extruded from them."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

RIGID_SURFACE = "body"  # the name of a face that no edge names

# For each edge of an anticlockwise outline: its start in m, its surface name, and its outward
# sagitta in m, which is 0 for a straight edge.
Outline = Sequence[tuple[tuple[float, float], str, float]]


def build_layer_outline(path: Outline, inner_depth: float, outer_depth: float) -> Outline:
    """Enclose the area between two distances in m outside an open part of an outline."""
    *outer_edges, (outer_end, _, _) = offset_path(path, outer_depth)
    inner_path = offset_path(path, inner_depth)
    reversed_edges = [
        (end, name, -sagitta) for (_, name, sagitta), (end, _, _) in pairwise(inner_path)
    ]
    end_edge, start_edge = (outer_end, RIGID_SURFACE, 0.0), (inner_path[0][0], RIGID_SURFACE, 0.0)
    return [*outer_edges, end_edge, *reversed_edges[::-1], start_edge]


def offset_path(path: Outline, distance: float) -> Outline:
    """Move the edges of an open path outwards by `distance` m, with mitred corners."""
    corners = np.array([corner for corner, _, _ in path])
    normals = np.pad(_compute_normals(np.diff(corners, axis=0)), [(1, 1), (0, 0)], "edge")
    mitres = (normals[:-1] + normals[1:]) / (1 + np.vecdot(normals[:-1], normals[1:]))[:, None]
    return [
        ((x, y), name, sagitta)
        for (x, y), (_, name, sagitta) in zip(corners + distance * mitres, path, strict=True)
    ]


def _compute_normals(chords: np.ndarray) -> np.ndarray:
    """Compute the outward unit normals of the (..., 2) chords of an anticlockwise outline."""
    return chords[..., ::-1] * [1, -1] / np.linalg.norm(chords, axis=-1, keepdims=True)


def extrude_outline(outline: Outline, axis: int, start: float, length: float) -> Any:
    """Build a prism from the coordinate `start` along `axis`, which is 0 for x and 1 for y."""
    from netgen import occ

    def embed_point(point: np.ndarray, length_fraction: float = 0.0) -> tuple[float, ...]:
        return tuple(np.insert(point, axis, start + length_fraction * length))

    corners = np.array([corner for corner, _, _ in outline])
    next_corners = np.roll(corners, -1, 0)
    edges, midpoints = [], []
    for corner, next_corner, (_, _, sagitta) in zip(corners, next_corners, outline, strict=True):
        midpoint = (corner + next_corner) / 2 + sagitta * _compute_normals(next_corner - corner)
        midpoints.append(midpoint)
        if sagitta:
            edges.append(occ.ArcOfCircle(*map(embed_point, (corner, midpoint, next_corner))))
        else:
            edges.append(occ.Segment(embed_point(corner), embed_point(next_corner)))
    prism = occ.Prism(occ.Face(occ.Wire(edges)), occ.Vec(*np.eye(3)[axis] * length))
    prism.faces.name = RIGID_SURFACE
    for midpoint, (_, name, _) in zip(midpoints, outline, strict=True):
        prism.faces.Nearest(embed_point(midpoint, 0.5)).name = name
    return prism
