from dataclasses import replace

import numpy as np
import pytest
from scipy.interpolate import LinearNDInterpolator

from zetafield import InputError
from zetafield.cabin_models.box import box_cabin
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.field import NodalField
from zetafield.cabin_models.selection import Selection
from zetafield.virtual_array.sampling import sample
from zetafield.virtual_array.wall_flux import WallPoints

from tests.support.common import BOX_SIZE, FELT
from tests.support.solver_cases import MATERIALS, RADIUS_PER_STD, score_surfaces, solve_box


def add_noise(field, std):
    noise = np.random.default_rng(0).normal(size=(*field.values.shape, 2)) @ [1, 1j]
    return replace(field, values=field.values + std * noise)


def test_outperforms_linear_interpolation(box, nodal_field, floor_placements, exact_measurement):
    (resampled,) = sample(box, nodal_field, floor_placements)
    interpolated = LinearNDInterpolator(nodal_field.points, nodal_field.values)(
        exact_measurement.positions
    )
    resampling_error = np.linalg.norm(resampled.pressure - exact_measurement.pressure, axis=0)
    interpolation_error = np.linalg.norm(interpolated - exact_measurement.pressure, axis=0)
    assert (resampling_error < interpolation_error / 50).all()


def test_estimates_error_of_the_fit(
    box, nodal_field, floor_placements, exact_measurement, monkeypatch
):
    # The flux's correction moves the pressures on purpose, so it is not part of the fit's error.
    monkeypatch.setattr(WallPoints, "compute_correction", lambda *arguments: (0, None))
    (resampled,) = sample(box, add_noise(nodal_field, 0.01), floor_placements)
    rms_error = np.sqrt(np.mean(abs(resampled.pressure - exact_measurement.pressure) ** 2, axis=0))
    assert np.mean(resampled.noise_std / rms_error) == pytest.approx(2, rel=0.25)


def test_covers_admittance_from_noisy_nodes(box, nodal_field):
    errors, stds, _ = score_surfaces(box, add_noise(nodal_field, 0.01), {"floor": FELT})
    assert np.mean(errors < RADIUS_PER_STD * stds) >= 0.9
    assert np.median(errors / stds) > 0.25


def test_ignores_nodes_behind_thin_wall(box, nodal_field, floor_placements, exact_measurement):
    mirrored_points = box.points * [1, 1, -1] - [0, 0, 0.004]
    cells = box.cells["hexahedron"]
    cabin = Cabin.from_cells(
        np.vstack([box.points, mirrored_points]),
        {"hexahedron": np.vstack([cells, cells + len(mirrored_points)])},
    )
    cabin = cabin.with_surfaces({"floor": Selection(near=(0.3, 0.2, 0.001)).faces(cabin)})
    field = replace(
        nodal_field,
        points=cabin.points,
        values=np.vstack([nodal_field.values, -5 * nodal_field.values]),
    )
    (resampled,) = sample(cabin, field, floor_placements)
    assert resampled.pressure == pytest.approx(exact_measurement.pressure, rel=2e-3)


def test_rejects_field_too_coarse_for_band(box, exact_field, floor_placements):
    points = box_cabin(BOX_SIZE, cell_size=0.1).points
    coarse_field = NodalField(
        exact_field.frequencies, points, exact_field.pressure(points), exact_field.air
    )
    with pytest.raises(InputError, match=r"too coarse for 1200 Hz.*below 981 Hz"):
        next(sample(box, coarse_field, floor_placements))


@pytest.mark.parametrize("lumping", [0, 1])
def test_covers_admittance_without_the_solvers_cells(lumping):
    cabin, field = solve_box("hexahedron", lumping)
    errors, stds, _ = score_surfaces(replace(cabin, cells={}), field, MATERIALS)
    assert np.mean(errors < RADIUS_PER_STD * stds) >= 0.9
    assert np.median(errors / stds) > 0.25
    # The lumped mass matrix's dispersion alone changes the near-rigid wall's β by 0.03 to 0.17.
    assert np.median(errors[2:]) < 0.02
