from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from zetafield import InputError
from zetafield.virtual_array.registration import validate_registration
from zetafield.virtual_array.sampling import sample
from zetafield.virtual_array.sound_speed import estimate_air

from tests.support.solver_cases import build_box


@pytest.fixture(params=["same mesh", "other mesh", "lower part", "porous layer"])
def field_points(request, box):
    """The points of a field that is aligned with `box`."""
    points = build_box("tetra").points
    is_low = points[:, 2] < 0.15
    return {
        "same mesh": box.points,
        "other mesh": points,
        "lower part": points[is_low],
        "porous layer": np.vstack([points, points[is_low & (points[:, 2] > 0)] * [1, 1, -0.5]]),
    }[request.param]


def test_accepts_an_aligned_field(box, field_points):
    assert validate_registration(box, KDTree(field_points.round(4))) is None


@pytest.mark.parametrize("offset", [[0.0, 0.0, 20.0], [0.0, 0.0, -2.0], [2.0, 0.0, 0.0]])
def test_reports_the_offset(box, field_points, offset):
    with pytest.raises(InputError) as error:
        validate_registration(box, KDTree(field_points + np.divide(offset, 1000)))
    assert f"by {np.linalg.norm(offset)} mm, {offset} mm" in str(error.value)


def test_reports_a_rotation(box):
    centre = box.points.mean(axis=0)
    points = Rotation.from_euler("y", 1, degrees=True).apply(box.points - centre) + centre
    with pytest.raises(InputError, match="rotated by 1°"):
        validate_registration(box, KDTree(points))


def test_accepts_a_grid_that_misses_the_walls(box):
    centroids = box.points[box.cells["hexahedron"]].mean(axis=1)
    assert validate_registration(box, KDTree(centroids)) is None


@pytest.mark.parametrize("function", [sample, estimate_air])
def test_rejects_an_offset_field_before_use(box, nodal_field, floor_placements, function):
    offset_field = replace(nodal_field, points=np.add(nodal_field.points, [0, 0, 0.002]))
    with pytest.raises(InputError, match=r"offset from the mesh by 2.0 mm"):
        function(box, offset_field, floor_placements)
