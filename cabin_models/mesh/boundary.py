"""The boundary of a cabin's air, and geometric queries on it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from zetafield.cabin_models.mesh.cells import hash_node_sets, triangulate_faces

if TYPE_CHECKING:
    import trimesh  # slow to import, and a study of recordings has no mesh

CREASE_ANGLE = 30.0  # degrees between the normals of adjacent triangles
BARYCENTRIC_TOLERANCE = 1e-9
MAX_OCCLUDING_FRACTION = 0.999  # of a line of sight, so that a point on a wall is visible
EDGE_SAMPLE_COUNT = 9


@dataclass(frozen=True, eq=False)
class Boundary:
    """Faces, and the T triangles that cover them. Every normal points into the air.

    Attributes
    ----------
    faces : (face_count, 8) int ndarray
        Rings; see `cells`.
    face_hashes : (face_count,) uint64 ndarray
        `hash_node_sets` of each face's corners.
    mesh : trimesh.Trimesh
        The triangles, over all of the cabin's points.
    parents : (T,) int ndarray
        The index of each triangle's face.
    tree : KDTree
        The spatial index of the triangles' centres.
    bounding_radii : (T,) ndarray
        The distance from each triangle's centre to its farthest corner, in m.
    """

    faces: np.ndarray
    face_hashes: np.ndarray
    mesh: trimesh.Trimesh
    parents: np.ndarray
    tree: KDTree
    bounding_radii: np.ndarray

    def __repr__(self) -> str:
        return f"<Boundary: {len(self.faces)} faces, {len(self.parents)} triangles>"

    @classmethod
    def from_faces(cls, points: np.ndarray, faces: np.ndarray) -> Self:
        """Triangulate faces and build their spatial index.

        Parameters
        ----------
        points : (N, 3) ndarray
            In m.
        faces : (face_count, 8) int ndarray
            Rings whose normals point into the air.

        Returns
        -------
        Boundary
        """
        import trimesh

        triangles, parents = triangulate_faces(faces)
        mesh = trimesh.Trimesh(points, triangles, process=False)
        centres = mesh.triangles_center
        radii = np.linalg.norm(mesh.triangles - centres[:, None], axis=2).max(axis=1)
        return cls(faces, hash_node_sets(faces[:, ::2]), mesh, parents, KDTree(centres), radii)

    @property
    def volume(self) -> float:
        """The volume of the air, in m³."""
        return -float(self.mesh.volume)

    def get_triangle_mask(self, face_indices: np.ndarray) -> np.ndarray:
        """Mark the triangles that cover a set of faces.

        Parameters
        ----------
        face_indices : int ndarray

        Returns
        -------
        (T,) bool ndarray
        """
        return np.isin(self.parents, face_indices)

    def compute_area(self, face_indices: np.ndarray) -> float:
        """Compute the total area of a set of faces.

        Parameters
        ----------
        face_indices : int ndarray

        Returns
        -------
        float
            In m².
        """
        return float(self.mesh.area_faces[self.get_triangle_mask(face_indices)].sum())

    def refine_triangles(
        self, max_edge_length: float, triangle_mask: np.ndarray | slice = slice(None)
    ) -> trimesh.Trimesh:
        """Subdivide triangles until no edge exceeds a length.

        Parameters
        ----------
        max_edge_length : float
            In m.
        triangle_mask : (T,) bool ndarray, optional
            The triangles to include. The default is all.

        Returns
        -------
        trimesh.Trimesh
            Without unused vertices.
        """
        import trimesh

        vertices, triangles = trimesh.remesh.subdivide_to_size(
            self.mesh.vertices, self.mesh.faces[triangle_mask], max_edge_length, max_iter=20
        )
        refined_mesh = trimesh.Trimesh(vertices, triangles)
        refined_mesh.remove_unreferenced_vertices()
        return refined_mesh

    def find_nearby_triangles(self, point: np.ndarray, radius: float) -> np.ndarray:
        """Find the triangles whose bounding spheres intersect a sphere.

        Parameters
        ----------
        point : (3,) ndarray
            The sphere's centre, in m.
        radius : float
            In m.

        Returns
        -------
        int ndarray
            Triangle indices, a superset of those within `radius` of `point`.
        """
        search_radius = radius + self.bounding_radii.max()
        candidate_indices = np.array(self.tree.query_ball_point(point, search_radius), int)
        centre_distances = np.linalg.norm(self.tree.data[candidate_indices] - point, axis=1)
        min_distances = centre_distances - self.bounding_radii[candidate_indices]
        return candidate_indices[min_distances <= radius]

    def find_closest_point(
        self, point: np.ndarray, candidate_indices: np.ndarray
    ) -> tuple[np.ndarray, int]:
        """Project a point onto a set of triangles.

        Parameters
        ----------
        point : (3,) ndarray
            In m.
        candidate_indices : int ndarray
            Triangle indices.

        Returns
        -------
        surface_point : (3,) ndarray
            In m.
        triangle_index : int
        """
        import trimesh

        centre_distances = np.linalg.norm(self.tree.data[candidate_indices] - point, axis=1)
        min_distances = centre_distances - self.bounding_radii[candidate_indices]
        candidate_indices = candidate_indices[min_distances <= centre_distances.min()]
        surface_points = trimesh.triangles.closest_point(
            self.mesh.triangles[candidate_indices], np.tile(point, (len(candidate_indices), 1))
        )
        closest_index = np.nanargmin(np.linalg.norm(surface_points - point, axis=1))
        return surface_points[closest_index], int(candidate_indices[closest_index])

    def intersect_segments(
        self, start_points: np.ndarray, end_points: np.ndarray, candidate_indices: np.ndarray
    ) -> np.ndarray:
        """Intersect every line segment with every candidate triangle.

        Parameters
        ----------
        start_points, end_points : (S, 3) ndarray
            In m.
        candidate_indices : (C,) int ndarray
            Triangle indices.

        Returns
        -------
        (S, C) ndarray
            The position of the intersection as a fraction of the segment, or infinity for none.
        """
        first, second, third = self.mesh.triangles[candidate_indices].transpose(1, 0, 2)
        first_edge, second_edge = second - first, third - first
        normals = np.cross(first_edge, second_edge)
        directions = end_points - start_points
        moments = np.cross(start_points, end_points)
        with np.errstate(divide="ignore", invalid="ignore"):
            scale = 1 / (directions @ normals.T)
            fractions = (np.sum(first * normals, axis=1) - start_points @ normals.T) * scale
            # Plücker products of the segment with two edges give the barycentric coordinates.
            u = -(moments @ second_edge.T + directions @ np.cross(first, third).T) * scale
            v = (moments @ first_edge.T + directions @ np.cross(first, second).T) * scale
            is_in_triangle = (
                (u > -BARYCENTRIC_TOLERANCE)
                & (v > -BARYCENTRIC_TOLERANCE)
                & (u + v < 1 + BARYCENTRIC_TOLERANCE)
            )
            is_in_segment = (fractions >= 0) & (fractions <= 1)
        return np.where(is_in_triangle & is_in_segment, fractions, np.inf)

    def is_occluded(self, viewpoint: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Test whether a wall lies between a viewpoint and each point.

        Parameters
        ----------
        viewpoint : (3,) ndarray
            In m.
        points : (N, 3) ndarray
            In m.

        Returns
        -------
        (N,) bool ndarray
        """
        radius = np.linalg.norm(points - viewpoint, axis=1).max()
        candidate_indices = self.find_nearby_triangles(viewpoint, radius)
        start_points = np.broadcast_to(viewpoint, points.shape)
        fractions = self.intersect_segments(start_points, points, candidate_indices)
        return fractions.min(axis=1, initial=np.inf) < MAX_OCCLUDING_FRACTION

    def label_smooth_regions(
        self, triangle_mask: np.ndarray, crease_angle: float = CREASE_ANGLE
    ) -> np.ndarray:
        """Label the regions of selected triangles that are connected without a crease.

        Parameters
        ----------
        triangle_mask : (T,) bool ndarray
        crease_angle : float
            Minimum angle of a crease, in degrees.

        Returns
        -------
        (T,) int ndarray
            A triangle outside the mask is a region of its own.
        """
        pairs = self.mesh.face_adjacency
        is_smooth = self.mesh.face_adjacency_angles < np.radians(crease_angle)
        connected_pairs = pairs[is_smooth & triangle_mask[pairs].all(axis=1)]
        shape = (len(triangle_mask), len(triangle_mask))
        graph = coo_array((np.ones(len(connected_pairs)), connected_pairs.T), shape=shape)
        _, labels = connected_components(graph, directed=False)
        return labels

    def compute_edge_distance(self, triangle_mask: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Approximate the distance to the nearest perimeter edge or crease of selected triangles.

        Parameters
        ----------
        triangle_mask : (T,) bool ndarray
        points : (N, 3) ndarray
            In m.

        Returns
        -------
        (N,) ndarray
            In m, to the nearest of `EDGE_SAMPLE_COUNT` points on each edge.
        """
        selected_counts = triangle_mask[self.mesh.face_adjacency].sum(axis=1)
        is_sharp = self.mesh.face_adjacency_angles >= np.radians(CREASE_ANGLE)
        is_perimeter = selected_counts == 1
        is_crease = (selected_counts == 2) & is_sharp
        endpoints = self.mesh.vertices[self.mesh.face_adjacency_edges[is_perimeter | is_crease]]
        fractions = np.linspace(0, 1, EDGE_SAMPLE_COUNT)[:, None, None]
        edge_points = fractions * endpoints[:, 0] + (1 - fractions) * endpoints[:, 1]
        distances, _ = KDTree(edge_points.reshape(-1, 3)).query(points)
        return distances
