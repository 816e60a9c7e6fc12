from dataclasses import replace

import pytest

from zetafield import InputError
from zetafield.virtual_array.sound_speed import estimate_air

from tests.support.solver_cases import solve_box


@pytest.fixture(scope="module")
def faster_field(nodal_field):
    """The values of a field whose sound speed is 2 % above that of its `air`."""
    return replace(nodal_field, frequencies=nodal_field.frequencies * 1.02)


def test_estimates_unspecified_sound_speed(box, faster_field, floor_placements):
    air = estimate_air(box, replace(faster_field, air=None), floor_placements)
    assert air.sound_speed == pytest.approx(350.06, abs=0.1)


def test_returns_specified_air_if_consistent(box, nodal_field, floor_placements):
    assert estimate_air(box, nodal_field, floor_placements) == nodal_field.air


def test_rejects_inconsistent_sound_speed(box, faster_field, floor_placements):
    with pytest.raises(InputError, match=r"given as 343.2 m/s, but the field shows 350.[01]"):
        estimate_air(box, faster_field, floor_placements)


@pytest.mark.parametrize("cell_type", ["tetra", "hexahedron"])
@pytest.mark.parametrize("lumping", [0, 1])
def test_estimates_sound_speed_of_a_linear_mesh(cell_type, lumping, floor_placements):
    cabin, field = solve_box(cell_type, lumping)
    assert estimate_air(cabin, field, floor_placements) == field.air
    faster_field = replace(field, frequencies=field.frequencies * 1.01)
    with pytest.raises(InputError, match=r"the field shows 346.6"):
        estimate_air(cabin, faster_field, floor_placements)


def test_accepts_true_speed_without_the_solvers_cells(floor_placements):
    cabin, field = solve_box("tetra", 0)
    cabin = replace(cabin, cells={})
    assert estimate_air(cabin, field, floor_placements) == field.air
    with pytest.raises(InputError, match="give `air`"):
        estimate_air(cabin, replace(field, air=None), floor_placements)
