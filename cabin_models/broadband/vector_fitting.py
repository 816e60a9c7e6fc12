"""Weighted vector fitting (Gustavsen and Semlyen, 1999), with passivity as a constraint."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag, solve_triangular
from scipy.optimize import nnls

from zetafield.cabin_models.broadband.extension import MIN_CONDUCTANCE
from zetafield.cabin_models.broadband.rational_model import RationalAdmittance

RELOCATION_COUNT = 10
# The range of |p|, over the lowest and the highest ω. A fast pole limits an explicit time step.
POLE_RANGE = (0.1, 10.0)
MIN_DAMPING_RATIO = 0.02  # −Re p / |p|
# The prior std of a term's peak value, over the maximum of |β|. It prevents cancelling terms.
MAX_TERM_RATIO = 30.0
CONSTRAINT_COUNT = 120  # initial frequencies at which Re β is constrained
MAX_CONSTRAINT_ITERATIONS = 12


def fit_passive_rational(
    frequencies: np.ndarray, admittance: np.ndarray, std: np.ndarray, order: int
) -> RationalAdmittance:
    """Fit a stable rational function with Re β > 0 at all frequencies.

    Parameters
    ----------
    frequencies : (F,) ndarray
        In Hz.
    admittance : (F,) complex ndarray
    std : (F,) ndarray
        The reciprocal weights.
    order : int
        The number of poles.

    Returns
    -------
    RationalAdmittance
    """
    bounds = 2 * np.pi * np.multiply(POLE_RANGE, [frequencies.min(), frequencies.max()])
    poles = -2 * np.pi * np.geomspace(frequencies.min(), frequencies.max(), order + 2)[1:-1] + 0j
    for _ in range(RELOCATION_COUNT if order else 0):
        poles = _limit_poles(_relocate_poles(frequencies, admittance, std, poles), *bounds)
    penalty = np.eye(order + 1) / (MAX_TERM_RATIO * abs(admittance).max())
    design = np.vstack([_split_parts(_build_basis(frequencies, poles) / std[:, None]), penalty])
    orthogonal, triangular = np.linalg.qr(design)
    projection = orthogonal.T @ np.r_[_split_parts(admittance / std), np.zeros(order + 1)]

    low, high = bounds / (2 * np.pi)
    constrained = np.r_[0, np.geomspace(low / 10, high * 100, CONSTRAINT_COUNT)]
    for _ in range(MAX_CONSTRAINT_ITERATIONS):
        constraints = np.vstack([_build_basis(constrained, poles).real, np.eye(1, order + 1)])
        model = _build_model(poles, _solve_constrained(triangular, projection, constraints))
        candidates = model.find_test_frequencies(MIN_CONDUCTANCE / 2)
        violations = candidates[model.compute_admittance(candidates).real < MIN_CONDUCTANCE / 2]
        if not violations.size:
            break
        constrained = np.r_[constrained, violations]
    deficit = max(MIN_CONDUCTANCE - model.compute_min_conductance(), 0)
    return replace(model, constant=model.constant + deficit)


def _build_basis(frequencies: np.ndarray, poles: np.ndarray) -> np.ndarray:
    """Columns for real coefficients, each with a peak near 1: the constant, then each pole's."""
    laplace = 2j * np.pi * frequencies
    columns = [np.ones_like(laplace)]
    for pole in poles:
        term, conjugate_term = (-pole.real / (laplace - item) for item in (pole, pole.conjugate()))
        columns += [term + conjugate_term, 1j * (term - conjugate_term)] if pole.imag else [term]
    return np.column_stack(columns)


def _build_model(poles: np.ndarray, coefficients: np.ndarray) -> RationalAdmittance:
    values = iter(coefficients[1:])
    gains = [complex(next(values), next(values) if pole.imag else 0) for pole in poles]
    return RationalAdmittance(float(coefficients[0]), poles, -poles.real * np.array(gains, complex))


def _relocate_poles(
    frequencies: np.ndarray, admittance: np.ndarray, std: np.ndarray, poles: np.ndarray
) -> np.ndarray:
    """Fit σβ and σ = 1 + Σ c/(s − p) with the same poles. The zeros of σ are the new poles."""
    basis = _build_basis(frequencies, poles)
    design = np.hstack([basis, -admittance[:, None] * basis[:, 1:]]) / std[:, None]
    solution = np.linalg.lstsq(_split_parts(design), _split_parts(admittance / std))[0]
    state = block_diag(
        *([[p.real, p.imag], [-p.imag, p.real]] if p.imag else p.real for p in poles)
    )
    inputs = np.concatenate([[-2 * p.real, 0] if p.imag else [-p.real] for p in poles])
    zeros = np.linalg.eigvals(state - np.outer(inputs, solution[basis.shape[1] :])) + 0j
    return zeros[zeros.imag >= 0]


def _limit_poles(poles: np.ndarray, min_magnitude: float, max_magnitude: float) -> np.ndarray:
    """Reflect unstable poles, and limit the damping ratios and the magnitudes."""
    angles = np.arctan2(poles.imag, abs(poles.real)).clip(max=np.arccos(MIN_DAMPING_RATIO))
    return -abs(poles).clip(min_magnitude, max_magnitude) * np.exp(-1j * angles)


def _solve_constrained(
    triangular: np.ndarray, projection: np.ndarray, constraints: np.ndarray
) -> np.ndarray:
    """Minimize |Rx − b| with Gx ≥ `MIN_CONDUCTANCE`, as a least distance problem."""
    transformed = solve_triangular(triangular, constraints.T, trans="T")
    deficits = MIN_CONDUCTANCE - projection @ transformed
    if deficits.max() > 0:
        norms = np.linalg.norm(transformed, axis=0)
        scale = (deficits / norms).max()
        matrix = np.vstack([transformed, deficits / scale]) / norms
        target = np.eye(len(matrix))[-1]
        residual = matrix @ nnls(matrix, target, maxiter=100 * len(norms))[0] - target
        projection = projection - scale * residual[:-1] / residual[-1]
    return solve_triangular(triangular, projection)


def _split_parts(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values.real, values.imag])
