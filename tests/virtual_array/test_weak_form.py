from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import zetafield as zf
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.field import NodalField
from zetafield.cabin_models.materials import Constant
from zetafield.virtual_array.placement import place_at
from zetafield.virtual_array.sampling import sample

from tests.support.common import FELT
from tests.support.linear_solver import solve_linear_field
from tests.support.solver_cases import (
    FREQUENCIES,
    MATERIALS,
    RADIUS_PER_STD,
    SOURCE,
    build_box,
    score_surfaces,
    solve_box,
)


@pytest.mark.parametrize("cell_type", ["tetra", "hexahedron"])
@pytest.mark.parametrize("lumping", [0, 1])
def test_recovers_felt_and_near_rigid_trim(cell_type, lumping):
    errors, stds, trusted = score_surfaces(*solve_box(cell_type, lumping), MATERIALS)
    assert errors.mean() < 5e-4
    assert trusted.all()
    assert np.mean(errors < RADIUS_PER_STD * stds) >= 0.9


def test_identifies_blended_mass_with_consistent_walls():
    cabin = build_box("hexahedron")
    field = solve_linear_field(cabin, MATERIALS, SOURCE, FREQUENCIES, lumping=0.5)
    errors, _, _ = score_surfaces(cabin, field, {"floor": FELT})
    assert errors.mean() < 5e-4


def test_accepts_reordered_and_rounded_nodes():
    cabin, field = solve_box("tetra", 0)
    order = np.random.default_rng(0).permutation(len(field.points))
    decimals = 4 - int(np.log10(abs(field.values).mean()))
    points, values = field.points[order].round(5), field.values[order].round(decimals)
    rounded_field = NodalField(field.frequencies, points, values, field.air)
    errors, stds, _ = score_surfaces(cabin, rounded_field, MATERIALS, 1)
    assert errors.mean() < 5e-4
    assert np.mean(errors < RADIUS_PER_STD * stds) >= 0.85


def test_ignores_points_that_a_linear_solution_interpolates():
    cabin, field = solve_box("tetra", 0)
    edges = np.sort(cabin.cells["tetra"][:, list(combinations(range(4), 2))].reshape(-1, 2))
    edges = np.unique(edges, axis=0)
    points, values = (
        np.vstack([array, array[edges].mean(axis=1)]) for array in (field.points, field.values)
    )
    errors, _, _ = score_surfaces(cabin, replace(field, points=points, values=values), MATERIALS)
    assert errors.max() < 1e-3


def test_reports_a_change_of_material_within_one_surface():
    cabin = build_box("hexahedron")
    floor = cabin.surface("floor")
    is_front = cabin.points[cabin.boundary.faces[floor, ::2]].mean(axis=1)[:, 0] < 0.3
    halves = replace(cabin, surfaces={"a": floor[is_front], "b": floor[~is_front]})
    field = solve_linear_field(halves, {"a": FELT, "b": Constant(30 - 9j)}, SOURCE, FREQUENCIES)
    placements = place_at(cabin, "floor", zf.TwoLayerArray(), [(0.3, 0.25, 0)])
    (result,) = zf.infer_patches(sample(cabin, field, placements))
    assert not result.trusted.any()


def test_is_independent_of_the_cabins_orientation():
    cabin, field = solve_box("tetra", 0)
    rotation, _ = np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))
    points = cabin.points @ rotation + [2, -1, 0.5]
    moved_cabin = Cabin.from_cells(points, cabin.cells)
    floor = moved_cabin.find_faces(cabin.boundary.faces[cabin.surface("floor"), :6:2])
    moved_cabin = moved_cabin.with_surfaces({"floor": floor})
    errors, _, _ = score_surfaces(moved_cabin, replace(field, points=points), {"floor": FELT}, 1)
    assert errors.mean() < 5e-4
