"""The most probable parameters of each family, by Levenberg-Marquardt from many starts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from zetafield.cabin_models.materials.families import (
    MAX_COORDINATE,
    Family,
    build_difference_stencil,
    compute_differences,
)
from zetafield.inference.layered.likelihood import AdmittanceLikelihood, MarginalLikelihood

SEARCH_BIN_COUNT = 28
DRAWS_PER_PARAMETER = 24
SEARCH_STEP_COUNT = 25
POLISH_STEP_COUNT = 10
# During the search each bin's β may be off by this fraction, which widens the basins.
SEARCH_TOLERANCE = 0.01
CONVERGED_GAIN = 0.05  # nats
MAX_STEP = 1.5  # prior standard deviations
# A fit that is this many nats behind the best is not followed up.
MAX_EVIDENCE_DEFICIT = 30.0


@dataclass(frozen=True, eq=False)
class SetupHypothesis:
    """A prior for the set-up errors.

    Attributes
    ----------
    name : str
        The error that is outside its tolerance; empty if none is.
    std : (S,) ndarray
    log_prior : float
    """

    name: str
    std: np.ndarray
    log_prior: float = 0.0


@dataclass(frozen=True, eq=False)
class FamilyFit:
    """One local optimum of a family.

    Attributes
    ----------
    family : Family
    hypothesis : SetupHypothesis
    coordinates : (P,) ndarray
    hessian : (P, P) ndarray
        The inverse of the coordinates' posterior covariance.
    evidence : float
        By Laplace's approximation, in nats.
    """

    family: Family
    hypothesis: SetupHypothesis
    coordinates: np.ndarray
    hessian: np.ndarray
    evidence: float


def search_families(
    likelihood: AdmittanceLikelihood,
    families: Iterable[Family],
    hypotheses: Sequence[SetupHypothesis],
) -> list[FamilyFit]:
    """Find the optima of each family on a subset of the bins.

    Parameters
    ----------
    likelihood : AdmittanceLikelihood
    families : iterable of Family
    hypotheses : sequence of SetupHypothesis
        The first is the nominal one.

    Returns
    -------
    list of FamilyFit
        The plausible ones, best first.
    """
    subset = likelihood.select_bins(select_search_bins(likelihood.frequencies))
    tolerance = SEARCH_TOLERANCE * abs(subset.reference[:, :1, None])
    marginal = MarginalLikelihood(
        subset.add_bin_errors(tolerance * np.ones(subset.score.shape)[..., None])
    )
    nominal = hypotheses[0]
    widest = SetupHypothesis("any", np.max([hypothesis.std for hypothesis in hypotheses], axis=0))
    fits, wide_fits = [], []
    for family in families:
        draws = np.random.default_rng(0).normal(
            size=(DRAWS_PER_PARAMETER * family.parameter_count, family.parameter_count)
        )
        start_count = 1 + family.parameter_count // 3
        projection = marginal.project(
            _compute_deviation(marginal.likelihood, family, draws)[..., None]
        )
        starts = draws[_rank_draws(projection, nominal)[:start_count]]
        priors = [nominal] * start_count
        if len(hypotheses) > 1:
            starts = np.vstack([starts, draws[_rank_draws(projection, widest)[:2]]])
            priors += [widest] * 2
        optima = optimize_family(marginal, family, starts, priors, SEARCH_STEP_COUNT)
        fits.append(max(optima[:start_count], key=_get_evidence))
        if optima[start_count:]:
            wide_fits.append(max(optima[start_count:], key=_get_evidence))
    best_evidence = max(map(_get_evidence, fits + wide_fits))
    for fit in wide_fits:
        if fit.evidence > best_evidence - MAX_EVIDENCE_DEFICIT:
            starts = np.tile(fit.coordinates, (len(hypotheses), 1))
            fits += optimize_family(marginal, fit.family, starts, hypotheses, SEARCH_STEP_COUNT)
    return _select_plausible_fits(fits)


def polish_fits(
    marginal: MarginalLikelihood, fits: Sequence[FamilyFit], hypotheses: Sequence[SetupHypothesis]
) -> list[FamilyFit]:
    """Follow optima to another likelihood.

    Parameters
    ----------
    marginal : MarginalLikelihood
    fits : sequence of FamilyFit
    hypotheses : sequence of SetupHypothesis
        The current version of each fit's hypothesis.

    Returns
    -------
    list of FamilyFit
        The plausible ones, best first.
    """
    by_name, polished = {hypothesis.name: hypothesis for hypothesis in hypotheses}, []
    for family in dict.fromkeys(fit.family for fit in fits):
        members = [fit for fit in fits if fit.family is family]
        starts = np.array([fit.coordinates for fit in members])
        priors = [by_name[fit.hypothesis.name] for fit in members]
        polished += optimize_family(marginal, family, starts, priors, POLISH_STEP_COUNT)
    return _select_plausible_fits(polished)


def _select_plausible_fits(fits: Iterable[FamilyFit]) -> list[FamilyFit]:
    """Keep the best fit of each family and hypothesis if it is near the best of all; best first."""
    ordered = sorted(fits, key=_get_evidence, reverse=True)
    distinct = {(fit.family, fit.hypothesis.name): fit for fit in reversed(ordered)}
    min_evidence = ordered[0].evidence - MAX_EVIDENCE_DEFICIT
    return [fit for fit in ordered if fit in distinct.values() and fit.evidence >= min_evidence]


def optimize_family(
    marginal: MarginalLikelihood,
    family: Family,
    starts: np.ndarray,
    hypotheses: Sequence[SetupHypothesis],
    max_steps: int,
) -> list[FamilyFit]:
    """Run Levenberg-Marquardt from several starts at once.

    Parameters
    ----------
    marginal : MarginalLikelihood
    family : Family
    starts : (B, P) ndarray
    hypotheses : sequence of SetupHypothesis
        One for each start.
    max_steps : int

    Returns
    -------
    list of FamilyFit
        One for each start.
    """
    setup_std = np.array([hypothesis.std for hypothesis in hypotheses])
    coordinates, identity = starts.copy(), np.eye(family.parameter_count)
    cost, gradient, hessian = _expand_cost(marginal, family, coordinates, setup_std)
    damping, active = np.ones(len(starts)), np.arange(len(starts))
    for _ in range(max_steps):
        newton = np.linalg.solve(hessian[active], gradient[active, :, None])[..., 0]
        active = active[np.vecdot(newton, gradient[active]) > 2 * CONVERGED_GAIN]
        if not active.size:
            break
        system = hessian[active] + damping[active, None, None] * identity
        step = -np.linalg.solve(system, gradient[active, :, None])[..., 0]
        step *= np.minimum(1, MAX_STEP / abs(step).max(axis=1, keepdims=True))
        trial = (coordinates[active] + step).clip(-MAX_COORDINATE + 0.01, MAX_COORDINATE - 0.01)
        expansion = _expand_cost(marginal, family, trial, setup_std[active])
        is_better = expansion[0] < cost[active]
        for state, values in zip(
            (coordinates, cost, gradient, hessian), (trial, *expansion), strict=True
        ):
            state[active[is_better]] = values[is_better]
        damping[active] = np.where(is_better, damping[active] / 4, 10 * damping[active] + 10)
    evidence = family.log_prior - cost - np.linalg.slogdet(hessian)[1] / 2
    return [
        FamilyFit(
            family, hypothesis, coordinates[row], hessian[row], evidence[row] + hypothesis.log_prior
        )
        for row, hypothesis in enumerate(hypotheses)
    ]


def linearize_family(
    likelihood: AdmittanceLikelihood, family: Family, coordinates: np.ndarray
) -> np.ndarray:
    """Return δ and its derivatives by the coordinates.

    Parameters
    ----------
    likelihood : AdmittanceLikelihood
    family : Family
    coordinates : (..., P) ndarray

    Returns
    -------
    (..., F, N, 1 + P) complex ndarray
    """
    shifted = build_difference_stencil(coordinates)
    return compute_differences(_compute_deviation(likelihood, family, shifted))


def _get_evidence(fit: FamilyFit) -> float:
    return fit.evidence


def select_search_bins(frequencies: np.ndarray) -> np.ndarray:
    """Return the indices of at most `SEARCH_BIN_COUNT` of these frequencies, evenly in √f."""
    axis = np.sqrt(frequencies)
    targets = np.linspace(axis[0], axis[-1], SEARCH_BIN_COUNT)
    if len(axis) <= SEARCH_BIN_COUNT:
        return np.arange(len(axis))
    return np.unique(abs(axis - targets[:, None]).argmin(axis=1))


def _compute_deviation(
    likelihood: AdmittanceLikelihood, family: Family, coordinates: np.ndarray
) -> np.ndarray:
    return likelihood.compute_deviation(
        family.compute_admittance(
            coordinates, likelihood.frequencies, likelihood.sine_squared, likelihood.air
        )
    )


def _rank_draws(
    projection: tuple[np.ndarray, np.ndarray], hypothesis: SetupHypothesis
) -> np.ndarray:
    information, score, _ = _integrate_setup(*projection, hypothesis.std[None])
    return np.argsort(information[:, 0, 0] / 2 - score[:, 0])


def _expand_cost(
    marginal: MarginalLikelihood, family: Family, coordinates: np.ndarray, setup_std: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The negative log posterior (B,), its gradient (B, P) and Gauss-Newton Hessian (B, P, P)."""
    columns = linearize_family(marginal.likelihood, family, coordinates)
    information, score, constant = _integrate_setup(*marginal.project(columns), setup_std)
    cost = information[:, 0, 0] / 2 - score[:, 0] - constant + np.sum(coordinates**2, axis=1) / 2
    gradient = information[:, 1:, 0] - score[:, 1:] + coordinates
    return cost, gradient, information[:, 1:, 1:] + np.eye(family.parameter_count)


def _integrate_setup(
    information: np.ndarray, score: np.ndarray, setup_std: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Integrate the set-up out of the results of `project`; last comes the constant it adds."""
    count = score.shape[-1] - setup_std.shape[1]
    system = setup_std[:, :, None] * information[:, count:, count:] * setup_std[:, None]
    factor = np.linalg.cholesky(system + np.eye(setup_std.shape[1]))
    terms = np.concatenate([information[:, count:, :count], score[:, count:, None]], -1)
    whitened = np.linalg.solve(factor, setup_std[:, :, None] * terms)
    products = whitened.mT @ whitened
    constant = products[:, -1, -1] / 2 - np.log(np.diagonal(factor, 0, 1, 2)).sum(axis=1)
    return (
        information[:, :count, :count] - products[:, :-1, :-1],
        score[:, :count] - products[:, :-1, -1],
        constant,
    )
