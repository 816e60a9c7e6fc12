import numpy as np
import pytest

from zetafield.cabin_models.mesh.cells import CELL_SHAPES
from zetafield.cabin_models.mesh.elements import (
    ELEMENT_FAMILIES,
    compute_cell_matrices,
    compute_face_matrices,
    get_element,
    lump_matrices,
)

CELL_TYPES = sorted({cell_type for family in ELEMENT_FAMILIES for cell_type in family.values()})
# Of the reference cells: the integrals of 1, x², x⁴ over the volume, and of 1 over the boundary.
INTEGRALS = {
    "tetra": (1 / 6, 1 / 60, 1 / 210, 1.5 + np.sqrt(3) / 2),
    "wedge": (1 / 2, 1 / 12, 1 / 30, 3 + np.sqrt(2)),
    "hexahedron": (1, 1 / 3, 1 / 5, 6),
}


@pytest.mark.parametrize("cell_type", CELL_TYPES)
def test_integrates_polynomials_on_a_rotated_cell(cell_type):
    element = get_element(cell_type)
    volume, second_moment, fourth_moment, area = INTEGRALS[element.linear_type]
    rotation, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))
    coordinates = 2 * element.nodes[None] @ rotation
    (stiffness,), (mass,) = compute_cell_matrices(element, element, coordinates)

    values = element.nodes[:, 0] ** element.order
    expected = (volume, second_moment) if element.order == 1 else (4 * second_moment, fourth_moment)
    assert values @ stiffness @ values == pytest.approx(2 * expected[0])
    assert values @ mass @ values == pytest.approx(8 * expected[1])
    lumped_diagonal = lump_matrices(mass[None], element.order)[0].diagonal()
    assert lumped_diagonal.min() > 0
    assert lumped_diagonal.sum() == pytest.approx(8 * volume)
    faces = CELL_SHAPES[element.linear_type].faces
    face_areas = [
        compute_face_matrices(element, element, coordinates, face).sum() for face in faces
    ]
    assert sum(face_areas) == pytest.approx(4 * area)
