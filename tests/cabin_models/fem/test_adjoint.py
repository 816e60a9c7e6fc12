import numpy as np
import pytest

from zetafield import InputError
from zetafield.cabin_models.box import BoxField, box_cabin
from zetafield.cabin_models.fem import Piston, PointSource, solve, solve_gradients
from zetafield.cabin_models.materials import Table

from tests.support.common import BOX_SIZE, FELT, TRIM, needs_solver
from tests.support.porous_box import AIR_SIZE, build_porous_box

pytestmark = needs_solver
EARS = np.array([[0.31, 0.22, 0.2], [0.2, 0.09, 0.1]])
STEP = 1e-5 * (1 + 2j)  # of 1/ζ


def compute_differences(compute_pressure, materials, name, frequencies):
    """Differentiate by the admittance of `name`, which is rigid if it has no material."""
    admittance = 1 / materials[name].zeta(frequencies) if name in materials else 0 * frequencies
    changed_materials = materials | {name: Table(frequencies, 1 / (admittance + STEP))}
    return (compute_pressure(changed_materials) - compute_pressure(materials)) / STEP


def compute_errors(actual, expected):
    return np.linalg.norm(actual - expected, axis=0) / np.linalg.norm(expected, axis=0)


def test_matches_finite_differences_in_reduced_basis(monkeypatch):
    monkeypatch.setattr(
        "zetafield.cabin_models.fem.helmholtz.HelmholtzSystem.factorization_cost", 30.0
    )
    cabin, source = box_cabin(BOX_SIZE, cell_size=0.2), PointSource((0.5, 0.4, 0.3))
    frequencies, names = np.linspace(400, 600, 12), ["floor", "roof"]
    result = solve_gradients(cabin, TRIM, source, frequencies, EARS, names, order=2)

    def compute_pressure(materials):
        return solve(cabin, materials, source, frequencies, order=2, tolerance=0).pressure(EARS)

    assert 1e-8 < compute_errors(result.pressure, compute_pressure(TRIM)).max() < 0.01
    for name in names:
        expected = compute_differences(compute_pressure, TRIM, name, frequencies)
        assert compute_errors(result.gradients[name], expected).max() < 0.01


def test_matches_finite_differences_of_exact_field_at_default_order():
    frequencies = np.array([150.0, 500.0])
    cabin = box_cabin(BOX_SIZE, cell_size=0.15)
    result = solve_gradients(cabin, TRIM, Piston("front"), frequencies, EARS, ["rear"])

    def compute_pressure(materials):
        return BoxField(frequencies, materials, BOX_SIZE, speaker_radius=np.inf).pressure(EARS)

    expected = compute_differences(compute_pressure, TRIM, "rear", frequencies)
    assert compute_errors(result.gradients["rear"], expected).max() < 0.01
    assert repr(result) == "<PressureGradients: 2 points, 1 surfaces, 2 bins from 150 to 500 Hz>"


def test_treats_face_of_porous_domain_as_surface():
    frequencies, cabin = np.array([300.0]), build_porous_box({"felt": FELT.thickness})
    result = solve_gradients(
        cabin, {}, Piston("front"), frequencies, EARS, ["felt"], domains={"felt": FELT}, order=3
    )

    def compute_pressure(materials):
        return BoxField(frequencies, materials, AIR_SIZE, speaker_radius=np.inf).pressure(EARS)

    expected = compute_differences(compute_pressure, {"rear": FELT}, "rear", frequencies)
    assert compute_errors(result.gradients["felt"], expected).max() < 0.01


@pytest.mark.parametrize(
    ("ears", "message"), [([[4, 3, 2]], "ear at .* not in the air"), ([EARS[0]] * 33, "33 ears")]
)
def test_rejects_invalid_ears(ears, message):
    with pytest.raises(InputError, match=message):
        solve_gradients(
            box_cabin(BOX_SIZE, cell_size=0.2), TRIM, Piston("front"), [300], ears, ["rear"]
        )
