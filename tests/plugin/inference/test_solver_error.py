from dataclasses import replace

import numpy as np
import pytest

import zetafield as zf
from zetafield.inference.reasons import Reason
from zetafield.virtual_array.placement import place_at
from zetafield.virtual_array.sampling import sample


@pytest.fixture(scope="module")
def measurement(box, exact_field):
    return next(
        sample(box, exact_field, place_at(box, "floor", zf.TwoLayerArray(), [(0.3, 0.2, 0)]))
    )


def test_widens_the_interval_and_distrusts_uncertain_bins(measurement):
    solver_std = np.array([0.002, 0.002, 0.002, 0.002, 0.002, 0.2])
    exact = zf.infer_impedance(measurement)
    widened = zf.infer_impedance(replace(measurement, solver_std=solver_std))
    assert widened.zeta == pytest.approx(exact.zeta)
    assert widened.admittance_std == pytest.approx(np.hypot(exact.admittance_std, solver_std))
    expected_std = np.hypot(exact.get_admittance_std(0.0), solver_std)
    assert widened.get_admittance_std(0.0) == pytest.approx(expected_std)
    assert widened.reasons.tolist() == [""] * 5 + [Reason.TOO_NOISY]


def test_retains_a_sign_error_beyond_the_solvers_error(measurement):
    conjugated = replace(measurement, pressure=measurement.pressure.conj())
    result = zf.infer_impedance(replace(conjugated, solver_std=np.full(6, 0.002)))
    assert set(result.reasons) == {Reason.CONJUGATED}


def test_rejects_a_negative_std(measurement):
    with pytest.raises(zf.InputError, match="solver_std holds -1"):
        replace(measurement, solver_std=np.full(6, -1.0))
