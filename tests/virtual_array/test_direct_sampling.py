import numpy as np
import pytest

import zetafield as zf
from zetafield.cabin_models.fem import PointSource, solve
from zetafield.cabin_models.field import NodalField, SampledField
from zetafield.cabin_models.materials import Constant
from zetafield.virtual_array.placement import spread_over
from zetafield.virtual_array.sampling import sample

from tests.support.common import BOX_SIZE, needs_solver
from tests.support.meshes import build_tetrahedral_box
from tests.support.solver_cases import MATERIALS, RADIUS_PER_STD, score_surfaces


def test_leaves_an_exact_field_unchanged(exact_field, exact_measurement):
    assert exact_measurement.solver_std is None
    expected = exact_field.pressure(exact_measurement.positions)
    assert exact_measurement.pressure == pytest.approx(expected, rel=1e-12)


def test_states_a_larger_error_for_rougher_samples(box, exact_measurement, floor_placements):
    stds = []
    for measurement in (exact_measurement, exact_measurement.with_noise(40)):
        samples = NodalField(
            measurement.frequencies, measurement.positions, measurement.pressure, measurement.air
        )
        (sampled,) = sample(box, SampledField.from_nodal_field(samples), floor_placements)
        stds.append(sampled.solver_std)
    assert stds[0].max() < 1e-3 < stds[1].min()


@needs_solver
def test_corrects_a_coarse_quadratic_solution():
    cabin = build_tetrahedral_box(BOX_SIZE, 0.1)
    field = solve(cabin, MATERIALS, PointSource((0.05, 0.3, 0.25)), [350.0, 520, 680], order=2)
    errors, stds, trusted = score_surfaces(cabin, field, MATERIALS)
    assert errors.mean() < 5e-4
    assert trusted.all()
    assert np.mean(errors < RADIUS_PER_STD * stds) >= 0.9


@needs_solver
def test_calibrates_the_std_for_close_layers_in_a_high_order_solution():
    cabin, zeta = build_tetrahedral_box(BOX_SIZE, 0.2), 150 - 60j
    materials = MATERIALS | {"rear": Constant(zeta)}
    field = solve(cabin, materials, PointSource((0.05, 0.3, 0.25)), [250.0, 400, 550], order=4)
    placements = spread_over(cabin, "rear", zf.TwoLayerArray(d1=0.005, d2=0.01), 3)
    results = zf.infer_patches(sample(cabin, field, placements))
    errors = np.array([abs(1 / result.zeta - 1 / zeta) for result in results])
    stds = np.array([result.admittance_std for result in results])
    assert all(result.trusted.all() for result in results)
    assert np.mean(errors < RADIUS_PER_STD * stds) >= 0.85
    assert stds.mean() < 3 * errors.mean()
