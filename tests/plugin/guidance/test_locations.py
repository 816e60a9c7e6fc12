from dataclasses import replace

import numpy as np
import pytest
import trimesh

import zetafield as zf
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.mesh.boundary import Boundary
from zetafield.guidance.conditions import Conditions
from zetafield.guidance.locations import locate_positions
from zetafield.guidance.plan import Plan, SurfacePlan
from zetafield.guidance.position_selection import Position
from zetafield.guidance.vehicle_axes import VehicleAxes
from zetafield.virtual_array.placement import place_at

ARRAY = zf.TwoLayerArray()


def locate_point(cabin, surface, point, along=None, **conditions):
    (placement,) = place_at(cabin, surface, ARRAY, [point], along)
    surface_plan = SurfacePlan(ARRAY, [Position(placement, [500], np.ones(1))], {})
    plan = Plan(0.02, {surface: surface_plan})
    return locate_positions(cabin, plan, Conditions(**conditions))[0]


def test_measures_from_the_nearest_edges_in_the_vehicles_directions(box):
    location = locate_point(box, "floor", [0.15, 0.38, 0], along=[0, 1, 0])
    assert location.instructions == [
        "120 mm from the right edge (right)",
        "150 mm from the front edge (front)",
    ]
    assert location.summary == (
        "0.15 m behind the front end, 0.13 m right of the centre, 0.00 m above the bottom; "
        "facing up"
    )
    assert location.rotation == pytest.approx(0, abs=1e-6)


def test_follows_the_specified_axes(box):
    axes = VehicleAxes(front="+Z", up="y")
    location = locate_point(box, "floor", [0.15, 0.38, 0], along=[1, 1, 0], axes=axes)
    assert location.instructions == [
        "150 mm from the right edge (front)",
        "120 mm from the top edge (right)",
    ]
    assert location.summary.endswith("facing the front")
    assert location.rotation == pytest.approx(45)
    with pytest.raises(zf.InputError, match="expected two axes"):
        VehicleAxes(up="x")


def test_measures_from_landmarks_only_if_they_determine_the_position(box):
    landmarks = {"bolt": (0.15, 0.08, 0), "hook": (0.15, 0.18, 0), "outside": (0.15, 0.7, 0.1)}
    location = locate_point(box, "floor", [0.15, 0.38, 0], landmarks=landmarks)
    assert "edge" in location.instructions[0]
    landmarks["pedal"] = (0.55, 0.38, 0)
    assert locate_point(box, "floor", [0.15, 0.38, 0], landmarks=landmarks).instructions == [
        "200 mm straight from hook",
        "400 mm straight from pedal",
        "300 mm straight from bolt",
    ]


def test_lays_the_tape_along_a_curved_surface(box):
    radius, points = 0.5, box.points.copy()
    angles = (points[:, 0] - 0.3) / radius
    points[:, [0, 2]] = (radius + points[:, 2:]) * np.c_[np.sin(angles), np.cos(angles)]
    cabin = Cabin.from_cells(points, box.cells).with_surfaces(box.surfaces)
    location = locate_point(cabin, "floor", [radius * np.sin(-0.2), 0.1, radius * np.cos(-0.2)])
    assert [item.length for item in location.distances] == pytest.approx([0.1, 0.2], abs=1e-3)


def test_measures_from_the_outermost_points_of_a_part_without_edges(box):
    sphere = trimesh.creation.icosphere(3, radius=0.2)
    faces = np.full((len(sphere.faces), 8), -1)
    faces[:, :6:2] = sphere.faces
    boundary = Boundary.from_faces(sphere.vertices, faces)
    cabin = replace(box, boundary=boundary, surfaces={"headrest": np.arange(len(faces))})
    location = locate_point(cabin, "headrest", [-0.19, 0, 0.06])
    assert [item.length for item in location.distances] == pytest.approx([0.2, 0.14], abs=2e-3)
    assert location.instructions[1].endswith("below the highest point of the part")
