"""The meshes that the test files hold."""

import numpy as np

from zetafield.cabin_models.box import box_cabin
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.mesh.cells import NO_NODE

# The corner indices of the six tetrahedra of a hexahedron.
HEXAHEDRON_TETRAHEDRA = [
    [0, 1, 2, 6],
    [0, 2, 3, 6],
    [0, 3, 7, 6],
    [0, 7, 4, 6],
    [0, 4, 5, 6],
    [0, 5, 1, 6],
]


def build_tetrahedral_box(size, cell_size):
    """Build the box cabin with each hexahedron split into six tetrahedra.

    Parameters
    ----------
    size : (3,) array_like
        In m.
    cell_size : float
        In m.

    Returns
    -------
    Cabin
    """
    box = box_cabin(size, cell_size=cell_size)
    cells = box.cells["hexahedron"][:, HEXAHEDRON_TETRAHEDRA].reshape(-1, 4)
    cabin = Cabin.from_cells(box.points, {"tetra": cells})
    corners = cabin.boundary.faces[:, :6:2]
    surfaces = {
        name: np.flatnonzero(np.isin(corners, box.boundary.faces[faces]).all(axis=1))
        for name, faces in box.surfaces.items()
    }
    return cabin.with_surfaces(surfaces)


def collect_surface_faces(cabin):
    """Return the corner nodes of all faces of named surfaces, and each face's surface index."""
    corners_by_surface = [cabin.boundary.faces[faces, ::2] for faces in cabin.surfaces.values()]
    corners = np.concatenate(corners_by_surface)
    face_counts = list(map(len, corners_by_surface))
    surface_indices = np.repeat(np.arange(len(face_counts)), face_counts)
    return corners[:, corners[0] != NO_NODE], surface_indices
