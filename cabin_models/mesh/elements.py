"""Lagrange elements of first and second order: their nodes, shape functions and matrices.

A pyramid is treated as a hexahedron whose top face is collapsed, as most solvers treat it.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np
from scipy.special import roots_sh_jacobi

from zetafield.cabin_models.mesh.cells import CELL_SHAPES, get_linear_type

COLLAPSED_PYRAMID = [0, 1, 2, 3, 4, 4, 4, 4]  # the nodes of the equivalent hexahedron
TRIANGLE = [(0, 0), (1, 0), (0, 1)]
SQUARE = [(0, 0), (1, 0), (1, 1), (0, 1)]
CORNERS = {
    "tetra": [*((x, y, 0) for x, y in TRIANGLE), (0, 0, 1)],
    "wedge": [(x, y, z) for z in (0, 1) for x, y in TRIANGLE],
    "hexahedron": [(x, y, z) for z in (0, 1) for x, y in SQUARE],
}
SIMPLEX_DIMENSIONS = {"tetra": 3, "wedge": 2, "hexahedron": 1}  # of the leading coordinates
# The corners around each node that follows the midside nodes, in VTK's order.
CENTRE_NODES: dict[str, list[tuple[int, ...]]] = {
    "wedge18": [(0, 1, 4, 3), (1, 2, 5, 4), (2, 0, 3, 5)],
    "hexahedron27": [
        *((0, 3, 7, 4), (1, 2, 6, 5), (0, 1, 5, 4), (3, 2, 6, 7), (0, 1, 2, 3), (4, 5, 6, 7)),
        tuple(range(8)),
    ],
}
# Cell types that can share a mesh: linear, quadratic Lagrange, and quadratic serendipity.
ELEMENT_FAMILIES = (
    {"tetra": "tetra", "wedge": "wedge", "hexahedron": "hexahedron"},
    {"tetra": "tetra10", "wedge": "wedge18", "hexahedron": "hexahedron27"},
    {"tetra": "tetra10", "wedge": "wedge15", "hexahedron": "hexahedron20"},
)


@dataclass(frozen=True, eq=False)
class Element:
    """A reference cell with n nodes.

    Attributes
    ----------
    linear_type : str
        "tetra", "wedge" or "hexahedron".
    order : int
    nodes : (n, 3) ndarray
        Reference coordinates, in VTK's order.
    exponents : (n, 3) int ndarray
        Of the monomials that span the shape functions.
    """

    linear_type: str
    order: int
    nodes: np.ndarray
    exponents: np.ndarray

    def evaluate_shapes(self, points: np.ndarray) -> np.ndarray:
        """Evaluate the (Q, n) shape functions at (Q, 3) reference coordinates."""
        return np.prod(points[:, None] ** self.exponents, axis=-1) @ self._coefficients

    def evaluate_gradients(self, points: np.ndarray) -> np.ndarray:
        """Evaluate the (Q, 3, n) reference gradients at (Q, 3) reference coordinates."""
        exponents = (self.exponents - np.eye(3, dtype=int)[:, None]).clip(min=0)
        monomials = np.prod(points[:, None, None] ** exponents, axis=-1)
        return (self.exponents.T * monomials) @ self._coefficients

    def mark_face_nodes(self, face: tuple[int, ...]) -> np.ndarray:
        """Mark the (n,) nodes on the face with the corners `face`."""
        offsets = self.nodes - self.nodes[face[0]]
        return offsets @ np.cross(offsets[face[1]], offsets[face[-1]]) == 0

    @cached_property
    def _coefficients(self) -> np.ndarray:
        return np.linalg.inv(np.prod(self.nodes[:, None] ** self.exponents, axis=-1))


@cache
def get_element(cell_type: str) -> Element:
    """Look up the reference cell of a meshio type in `ELEMENT_FAMILIES`.

    Parameters
    ----------
    cell_type : str

    Returns
    -------
    Element
    """
    linear_type = get_linear_type(cell_type)
    order = 1 if cell_type == linear_type else 2
    corners = np.array(CORNERS[linear_type], float)
    groups = [*CELL_SHAPES[linear_type].edges, *CENTRE_NODES.get(cell_type, [])]
    extra_nodes = [corners[list(group)].mean(axis=0) for group in groups]
    nodes = np.vstack([corners, *extra_nodes]) if order == 2 else corners
    # A node's lattice indices are the exponents of one monomial, except in serendipity cells.
    exponents = (order * nodes).round().astype(int)
    if cell_type in ("wedge15", "hexahedron20"):
        dimension = SIMPLEX_DIMENSIONS[linear_type]
        exponents = np.array(list(product(range(3), repeat=3)))
        degrees = np.column_stack([exponents[:, :dimension].sum(axis=1), exponents[:, dimension:]])
        exponents = exponents[(degrees.max(axis=1) <= 2) & ((degrees == 2).sum(axis=1) <= 1)]
    return Element(linear_type, order, nodes, exponents)


def compute_cell_matrices(
    element: Element, geometry: Element, coordinates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Integrate ∇Nᵢ·∇Nⱼ and NᵢNⱼ over cells, for the shape functions N of `element`.

    Parameters
    ----------
    element : Element
        With n nodes.
    geometry : Element
        With g nodes. Its shape functions map the reference cell to each cell.
    coordinates : (C, g, 3) ndarray
        In m.

    Returns
    -------
    stiffness : (C, n, n) ndarray
        In m.
    mass : (C, n, n) ndarray
        In m³.
    """
    points, weights = _build_quadrature(3, SIMPLEX_DIMENSIONS[element.linear_type], element.order)
    jacobians = geometry.evaluate_gradients(points) @ coordinates[:, None]
    # Cross products give the adjugate, which also exists for a degenerate cell.
    adjugates = np.cross(np.roll(jacobians, -1, axis=-2), np.roll(jacobians, -2, axis=-2)).mT
    determinants = abs(np.sum(jacobians[..., 0, :] * adjugates[..., 0], axis=-1)).clip(min=1e-30)
    gradients = adjugates @ element.evaluate_gradients(points)
    gradients *= np.sqrt(weights / determinants)[..., None, None]
    gradients = gradients.reshape(len(coordinates), 3 * len(points), len(element.nodes))
    shapes = element.evaluate_shapes(points)
    return gradients.mT @ gradients, (shapes.T * (weights * determinants)[:, None]) @ shapes


def compute_face_matrices(
    element: Element, geometry: Element, coordinates: np.ndarray, face: tuple[int, ...]
) -> np.ndarray:
    """Integrate NᵢNⱼ over one face of each cell.

    Parameters
    ----------
    element, geometry, coordinates
        See `compute_cell_matrices`.
    face : tuple of int
        One of the shape's `faces` in `CELL_SHAPES`.

    Returns
    -------
    (C, m, m) ndarray
        In m², for the m nodes of `Element.mark_face_nodes`.
    """
    face_points, weights = _build_quadrature(2, 2 if len(face) == 3 else 1, element.order)
    origin = element.nodes[face[0]]
    edges = element.nodes[[face[1], face[-1]]] - origin
    points = origin + face_points @ edges
    tangents = edges @ geometry.evaluate_gradients(points) @ coordinates[:, None]
    areas = np.linalg.norm(np.cross(tangents[:, :, 0], tangents[:, :, 1]), axis=-1)
    shapes = element.evaluate_shapes(points)[:, element.mark_face_nodes(face)]
    return (shapes.T * (weights * areas)[:, None]) @ shapes


def lump_matrices(matrices: np.ndarray, order: int) -> np.ndarray:
    """Lump (C, n, n) mass matrices onto their diagonals, preserving each one's sum.

    Parameters
    ----------
    matrices : (C, n, n) ndarray
    order : int
        Linear elements are lumped by row sums. Those are not positive in quadratic elements,
        whose diagonal is scaled instead.

    Returns
    -------
    (C, n, n) ndarray
    """
    diagonals = matrices.sum(axis=2)
    if order > 1:
        totals = diagonals.sum(axis=1, keepdims=True)
        diagonals = matrices.diagonal(axis1=1, axis2=2)
        diagonals = diagonals * totals / diagonals.sum(axis=1, keepdims=True).clip(min=1e-30)
    return diagonals[:, None] * np.eye(matrices.shape[1])


@cache
def _build_quadrature(
    dimension: int, simplex_dimension: int, order: int
) -> tuple[np.ndarray, np.ndarray]:
    """Build the Gauss rule that is exact for the mass matrix of an affine cell.

    The leading `simplex_dimension` coordinates form a simplex, and the others run from 0 to 1.
    """
    powers = [max(simplex_dimension - 1 - axis, 0) for axis in range(dimension)]
    roots, weights = zip(
        *(roots_sh_jacobi(order + 1, power + 1, 1) for power in powers), strict=True
    )
    points = np.array(list(product(*roots)))
    for axis in range(1, simplex_dimension):
        points[:, axis] *= 1 - points[:, :axis].sum(axis=1)
    return points, np.prod(list(product(*weights)), axis=1)
