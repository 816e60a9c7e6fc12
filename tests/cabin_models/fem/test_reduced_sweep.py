import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

from zetafield import InputError
from zetafield.cabin_models.box import box_cabin
from zetafield.cabin_models.fem import DEFAULT_TOLERANCE, Piston, PointSource, solve
from zetafield.cabin_models.materials import Constant, ResonantPanel, Table

from tests.support.common import BOX_SIZE, TRIM, needs_solver

pytestmark = needs_solver
FREQUENCIES = np.linspace(400, 800, 40)
POINTS = np.random.default_rng(0).random((60, 3)) * BOX_SIZE
NOISY_ZETA = 3 - 2j + np.random.default_rng(1).normal(scale=0.3, size=(40, 2)) @ [1, 1j]
MATERIAL_CASES = {
    "trim": TRIM,
    "nearly undamped": {"floor": Constant(2000 - 500j)},
    "sharp resonance": {"rear": ResonantPanel(mass=3, resonance=650, resistance=0.05)},
    "noisy table": {"floor": Table(FREQUENCIES, NOISY_ZETA)},
}


@pytest.fixture
def factored_weights(monkeypatch, tmp_path):
    """The weights of each factorization, which is made as costly as in a cabin."""
    from zetafield.cabin_models.fem.helmholtz import HelmholtzSystem

    calls, factor_matrix = [], HelmholtzSystem.factor_matrix

    def record_call(system, weights):
        calls.append(weights)
        factor_matrix(system, weights)

    monkeypatch.setenv("ZETAFIELD_CACHE", str(tmp_path))
    monkeypatch.setattr(HelmholtzSystem, "factor_matrix", record_call)
    monkeypatch.setattr(HelmholtzSystem, "factorization_cost", 30.0)
    return calls


def solve_pressure(materials, frequencies=FREQUENCIES, source=None, **options):
    cabin = box_cabin(BOX_SIZE, cell_size=0.2)
    field = solve(cabin, materials, source or Piston("front"), frequencies, order=2, **options)
    return field.pressure(POINTS)


def compute_errors(actual, expected):
    return np.linalg.norm(actual - expected, axis=0) / np.linalg.norm(expected, axis=0)


@pytest.mark.parametrize("case", MATERIAL_CASES)
def test_meets_tolerance_with_few_factorizations(factored_weights, case):
    source = PointSource((0.1, 0.13, 0.3))
    actual = solve_pressure(MATERIAL_CASES[case], source=source)
    assert len(factored_weights) <= len(FREQUENCIES) / 6
    expected = solve_pressure(MATERIAL_CASES[case], source=source, tolerance=0)
    assert 0 < compute_errors(actual, expected).max() < 2 * DEFAULT_TOLERANCE


def test_reduces_error_with_tolerance(factored_weights):
    frequencies = FREQUENCIES[:16]
    expected = solve_pressure(TRIM, frequencies, tolerance=0)
    assert len(factored_weights) == len(frequencies)
    for tolerance in (1e-2, 1e-6):
        error = compute_errors(
            solve_pressure(TRIM, frequencies, tolerance=tolerance), expected
        ).max()
        assert tolerance / 100 < error < 2 * tolerance


def test_meets_tolerance_with_two_level_preconditioner(factored_weights, monkeypatch):
    expected = solve_pressure(TRIM, FREQUENCIES[:12], tolerance=0)
    monkeypatch.setattr("zetafield.cabin_models.fem.helmholtz.MAX_DIRECT_UNKNOWNS", 200)
    factored_weights.clear()
    actual = solve_pressure(TRIM, FREQUENCIES[:12])
    assert len(factored_weights) < 6
    assert compute_errors(actual, expected).max() < 2 * DEFAULT_TOLERANCE


def test_meets_tolerance_when_basis_is_full(factored_weights, monkeypatch):
    monkeypatch.setattr("zetafield.cabin_models.fem.reduced_basis.MAX_BASIS_SIZE", 6)
    frequencies = FREQUENCIES[:12]
    actual, expected = (
        solve_pressure(TRIM, frequencies),
        solve_pressure(TRIM, frequencies, tolerance=0),
    )
    errors = compute_errors(actual, expected)
    assert errors.max() < 2 * DEFAULT_TOLERANCE


@pytest.mark.parametrize("frequencies", [np.geomspace(100, 800, 10), FREQUENCIES[:6]])
def test_factors_each_of_widely_spaced_or_few_bins(factored_weights, frequencies):
    solve_pressure(TRIM, frequencies)
    assert len(factored_weights) == len(frequencies)


def test_resumes_interrupted_sweep(factored_weights):
    def interrupt_sweep():
        solved_bins.append(None)
        if len(solved_bins) == 20:
            raise KeyboardInterrupt

    solved_bins = []
    with pytest.raises(KeyboardInterrupt):
        solve_pressure(TRIM, on_frequency=interrupt_sweep)
    actual = solve_pressure(TRIM, on_frequency=interrupt_sweep)
    assert len(solved_bins) == 20 + len(FREQUENCIES)
    assert compute_errors(actual, solve_pressure(TRIM, tolerance=0)).max() < 2 * DEFAULT_TOLERANCE


@pytest.mark.parametrize("tolerance", [-1e-3, 0.5, np.nan])
def test_rejects_invalid_tolerance(tolerance):
    with pytest.raises(InputError, match="tolerance is"):
        solve_pressure(TRIM, tolerance=tolerance)


def test_keeps_blas_on_one_thread_beside_the_solvers_threads(factored_weights):
    blas, thread_counts = ThreadpoolController().select(prefix="libscipy_openblas"), set()

    def record_counts():
        thread_counts.update(library["num_threads"] for library in blas.info())

    with blas.limit(limits=2):
        solve_pressure(TRIM, FREQUENCIES[:2], on_frequency=record_counts)
        assert thread_counts == {1}
        assert {library["num_threads"] for library in blas.info()} == {2}
