"""Selection of a cabin's cells around one array."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array, csr_array

from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.mesh.cells import CELL_SHAPES, NO_NODE, get_linear_type, hash_node_sets
from zetafield.cabin_models.mesh.elements import COLLAPSED_PYRAMID, Element, get_element
from zetafield.cabin_models.mesh.subsampling import sample_farthest_points
from zetafield.virtual_array.placement import Placement

MIN_WALL_CORNERS = 14
MAX_WALL_CORNERS = 24
MAX_INTERIOR_CORNERS = 12
MIN_NORMAL_COSINE = 0.3  # between the array's normal and that of a face of its wall


@dataclass(frozen=True, eq=False)
class CellBlock:
    """C cells of one type.

    Attributes
    ----------
    geometry : Element
        With g nodes.
    coordinates : (C, g, 3) ndarray
        In m.
    is_enclosed : (C, corner_count) bool ndarray
        Whether every cell at that corner was selected.
    is_wall, is_boundary : (C, face_count) bool ndarray
        Whether each face is on the array's wall, and whether it is on any wall.
    """

    geometry: Element
    coordinates: np.ndarray
    is_enclosed: np.ndarray
    is_wall: np.ndarray
    is_boundary: np.ndarray

    def locate_nodes(self, element: Element) -> np.ndarray:
        """Compute the (C, n, 3) positions of the nodes of `element` in each cell, in m."""
        # Rounding makes a node's position identical in all of its cells.
        return (self.geometry.evaluate_shapes(element.nodes) @ self.coordinates).round(11)


@dataclass(frozen=True, eq=False)
class CellIndex:
    """An index of a cabin's cells by their corners, built on first use."""

    cabin: Cabin

    @property
    def corners(self) -> np.ndarray:
        """(n, 3) positions of the cells' corners, in m."""
        indices = [_get_corners(*block).ravel() for block in self.cabin.cells.items()]
        return self.cabin.points[np.unique(np.concatenate(indices))]

    def select_cells(self, placement: Placement) -> list[CellBlock]:
        """Select the cells at the wall's corners under an array, and at some corners above those.

        Parameters
        ----------
        placement : Placement

        Returns
        -------
        list of CellBlock
            Empty if the cabin has no cells.
        """
        if not self.cabin.cells:
            return []
        points, boundary = self.cabin.points, self.cabin.boundary
        is_wall = self._mark_wall_faces(placement)
        corners = np.setdiff1d(boundary.faces[is_wall, ::2], NO_NODE)
        distances = np.linalg.norm(points[corners] - placement.centre, axis=1)
        radius = max(placement.radius, np.sort(distances)[:MIN_WALL_CORNERS][-1])
        corners = corners[distances <= radius]
        corners = corners[sample_farthest_points(points[corners], MAX_WALL_CORNERS)]

        neighbours = self._find_neighbours(self._find_neighbours(corners))
        neighbours = neighbours[~self._is_boundary_node[neighbours]]
        distances = np.linalg.norm(points[neighbours] - placement.centre, axis=1)
        corners = np.concatenate([corners, neighbours[distances.argsort()[:MAX_INTERIOR_CORNERS]]])
        return [
            self._build_block(cell_type, cells, corners, is_wall)
            for cell_type, cells in self._find_cells(corners).items()
            if len(cells)
        ]

    def is_porous(self, placement: Placement) -> bool:
        """Test whether an array is on the interface with one of the cabin's porous domains."""
        face_index = self._find_face(placement)
        return any(face_index in domain.faces for domain in self.cabin.porous_domains.values())

    def compute_face_size(self, placement: Placement) -> float:
        """Compute the mean edge length of the face under an array's centre, in m."""
        corners = self.cabin.boundary.faces[self._find_face(placement), ::2]
        points = self.cabin.points[corners[corners != NO_NODE]]
        return float(np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1).mean())

    def _find_face(self, placement: Placement) -> int:
        boundary = self.cabin.boundary
        indices = boundary.find_nearby_triangles(placement.centre, placement.radius)
        indices = indices[self._triangle_normals[indices] @ placement.normal > MIN_NORMAL_COSINE]
        return boundary.parents[boundary.find_closest_point(placement.centre, indices)[1]]

    def _mark_wall_faces(self, placement: Placement) -> np.ndarray:
        """Mark the faces that belong to the same surfaces as the array's, and that face its way."""
        boundary = self.cabin.boundary
        is_aligned = self._triangle_normals @ placement.normal > MIN_NORMAL_COSINE
        is_wall = np.zeros(len(boundary.faces), bool)
        is_wall[boundary.parents[is_aligned]] = True
        return is_wall & (self._face_labels == self._face_labels[self._find_face(placement)])

    def _find_cells(self, corners: np.ndarray) -> dict[str, np.ndarray]:
        return {
            cell_type: self.cabin.cells[cell_type][np.unique(incidence[:, corners].indices)]
            for cell_type, incidence in self._incidences.items()
        }

    def _find_neighbours(self, corners: np.ndarray) -> np.ndarray:
        blocks = self._find_cells(corners).items()
        return np.unique(np.concatenate([_get_corners(*block).ravel() for block in blocks]))

    def _build_block(
        self, cell_type: str, cells: np.ndarray, enclosed_corners: np.ndarray, is_wall: np.ndarray
    ) -> CellBlock:
        if get_linear_type(cell_type) == "pyramid":
            cell_type, cells = "hexahedron", cells[:, COLLAPSED_PYRAMID]
        face_hashes = []
        for face in CELL_SHAPES[get_linear_type(cell_type)].faces:
            nodes = cells[:, face]
            is_repeated = nodes == np.roll(nodes, 1, axis=1)  # in a collapsed cell
            face_hashes.append(hash_node_sets(np.where(is_repeated, NO_NODE, nodes)))
        hashes = np.transpose(face_hashes)
        order, boundary_hashes = self._hash_order, self.cabin.boundary.face_hashes
        face_indices = order.take(boundary_hashes.searchsorted(hashes, sorter=order), mode="clip")
        is_boundary = boundary_hashes[face_indices] == hashes
        return CellBlock(
            geometry=get_element(cell_type),
            coordinates=self.cabin.points[cells],
            is_enclosed=np.isin(_get_corners(cell_type, cells), enclosed_corners),
            is_wall=is_boundary & is_wall[face_indices],
            is_boundary=is_boundary,
        )

    @cached_property
    def _incidences(self) -> dict[str, csc_array]:
        """For each cell type, the (cell_count, point_count) pattern of the cells' corners."""
        incidences = {}
        for cell_type, cells in self.cabin.cells.items():
            corners = _get_corners(cell_type, cells)
            row_starts = np.arange(0, corners.size + 1, corners.shape[1])
            entries = np.ones(corners.size, bool), corners.ravel(), row_starts
            incidences[cell_type] = csr_array(entries, (len(cells), len(self.cabin.points))).tocsc()
        return incidences

    @cached_property
    def _face_labels(self) -> np.ndarray:
        """Equal for the boundary faces that belong to the same set of surfaces."""
        labels = np.zeros(len(self.cabin.boundary.faces), int)
        for faces in self.cabin.surfaces.values():
            labels[faces] = labels.max() + 1 + np.unique(labels[faces], return_inverse=True)[1]
        return labels

    @cached_property
    def _is_boundary_node(self) -> np.ndarray:
        return np.isin(np.arange(len(self.cabin.points)), self.cabin.boundary.faces)

    @cached_property
    def _hash_order(self) -> np.ndarray:
        return self.cabin.boundary.face_hashes.argsort()

    @cached_property
    def _triangle_normals(self) -> np.ndarray:
        return np.asarray(self.cabin.boundary.mesh.face_normals)


def _get_corners(cell_type: str, cells: np.ndarray) -> np.ndarray:
    return cells[:, : CELL_SHAPES[get_linear_type(cell_type)].corner_count]
