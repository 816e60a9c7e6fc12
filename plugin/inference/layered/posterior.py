"""β at any angle, averaged over families, discrepancies and set-up hypotheses by their evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.ndimage import uniform_filter1d
from scipy.special import softmax

from zetafield.cabin_models.materials.families import (
    build_difference_stencil,
    compute_differences,
)
from zetafield.inference.layered.discrepancy import (
    AMPLITUDES,
    build_curve_basis,
    compute_angle_terms,
    compute_discrepancy,
)
from zetafield.inference.layered.likelihood import AdmittanceLikelihood, MarginalLikelihood
from zetafield.inference.layered.search import (
    FamilyFit,
    SetupHypothesis,
    linearize_family,
)

FALLBACK_LOG_PRIOR = -3.0
EVIDENCE_TEMPER = 0.5  # no prior is exactly right, so none should win outright
MAX_CANDIDATES = 8
MAX_AMPLITUDE_DEFICIT = 2.5  # nats; the next larger discrepancy loses at least 5 more by its prior
# Squared residuals over their variance that chance explains: as a running mean, and in one bin.
CHANCE_SCATTER, CHANCE_OUTLIER = 1.6, 6.0


@dataclass(frozen=True, eq=False)
class Candidate:
    """The Gaussian posterior of one model.

    Its unknowns are the family's P coordinates, T curve weights and S set-up errors.

    Attributes
    ----------
    fit : FamilyFit or None
        None for the fallback, which has no coordinates.
    hypothesis : SetupHypothesis
    evidence : float
    curve_std : (T,) ndarray
        The prior std of the curve weights.
    mean : (P + T + S,) ndarray
    root : (P + T + S, K) ndarray
        The covariance is root·rootᵀ.
    """

    fit: FamilyFit | None
    hypothesis: SetupHypothesis
    evidence: float
    curve_std: np.ndarray
    mean: np.ndarray
    root: np.ndarray

    @property
    def coordinate_count(self) -> int:
        """P."""
        return len(self.fit.coordinates) if self.fit else 0

    @property
    def discrepancy(self) -> float:
        """The prior RMS value of what the family misses, relative to |β|."""
        return compute_discrepancy(self.curve_std)

    @property
    def setup_slice(self) -> slice:
        """The position of the set-up errors among the unknowns."""
        return slice(self.coordinate_count + len(self.curve_std), None)


class AdmittancePosterior:
    """The posterior of β and of the set-up errors.

    Parameters
    ----------
    likelihood : AdmittanceLikelihood
    fits : sequence of FamilyFit
    hypotheses : sequence of SetupHypothesis
    bin_variance : (F,) ndarray
        The variance of a discrepancy that is independent from bin to bin.
    allow_fallback : bool
        Whether a curve that follows no family is among the candidates.

    Attributes
    ----------
    widened_likelihood : AdmittanceLikelihood
        With that discrepancy integrated out.
    candidates : list of Candidate
        Best first.
    weights : ndarray
        Each candidate's probability.
    node_admittance, deviation : (F, N) complex ndarray
        The best candidate's β and δ at the likelihood's nodes.
    nuisances : (E,) ndarray
        The best candidate's.
    excess_variance : (F,) ndarray
        The `bin_variance` that the best candidate's residuals call for.
    """

    def __init__(
        self,
        likelihood: AdmittanceLikelihood,
        fits: Sequence[FamilyFit],
        hypotheses: Sequence[SetupHypothesis],
        bin_variance: np.ndarray,
        *,
        allow_fallback: bool = True,
    ) -> None:
        self.likelihood = likelihood
        self.basis = build_curve_basis(likelihood.frequencies, likelihood.reference[:, 0])
        self._bin_std = np.sqrt(bin_variance)[:, None, None]
        bin_root = build_bin_root(likelihood, bin_variance)
        self.widened_likelihood = likelihood.add_bin_errors(bin_root)
        marginal = MarginalLikelihood(self.widened_likelihood)
        features = self.basis.evaluate(likelihood.sine_squared)
        models: dict[FamilyFit | None, np.ndarray] = {
            fit: _build_model_columns(likelihood, fit) for fit in fits
        }
        if allow_fallback:
            models[None] = -likelihood.reference[..., None]
        self.candidates = self._select_candidates(marginal, models, features, hypotheses)
        self.weights = softmax([EVIDENCE_TEMPER * item.evidence for item in self.candidates])

        best = self.candidates[0]
        columns = np.concatenate([models[best.fit], features], -1)
        deviation = columns @ np.r_[1, best.mean[: best.setup_slice.start]]
        self.nuisances = marginal.estimate_nuisances(deviation, best.mean[best.setup_slice])
        residual_score = (
            likelihood.score
            - (likelihood.information @ deviation[..., None])[..., 0]
            - likelihood.coupling @ self.nuisances
        )
        self._bin_covariance = np.linalg.inv(
            np.eye(2) + bin_root.mT @ likelihood.information @ bin_root
        )
        self._bin_weights = self._bin_covariance @ bin_root.mT @ residual_score[..., None]
        self.deviation = deviation + (bin_root @ self._bin_weights)[..., 0]
        node_columns = np.concatenate(
            [self._expand_family(best.fit, likelihood.sine_squared), features], -1
        )
        self.node_admittance = (
            node_columns @ np.r_[1, best.mean[: best.setup_slice.start]]
            + (bin_root @ self._bin_weights)[..., 0]
        )
        self.excess_variance = _estimate_excess_variance(likelihood, residual_score)

    def compute_moments(
        self, sine_squared: np.ndarray, mixing: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Average linear functionals of β over the candidates.

        Parameters
        ----------
        sine_squared : (F, N) ndarray
        mixing : (F, A, N) ndarray
            The weight of each node in each of A functionals.

        Returns
        -------
        mean : (F, A) complex ndarray
        variance : (F, A) ndarray
        """
        features = mixing @ self.basis.evaluate(sine_squared)
        means, variances = [], []
        models: dict[FamilyFit | None, np.ndarray] = {}
        for candidate in self.candidates:
            if (fit := candidate.fit) not in models:
                models[fit] = mixing @ self._expand_family(fit, sine_squared)
            columns = np.concatenate([models[fit][..., 1:], features], -1)
            unknowns = slice(candidate.setup_slice.start)
            means.append(models[fit][..., 0] + columns @ candidate.mean[unknowns])
            flat = columns.reshape(-1, columns.shape[-1])
            root = candidate.root[unknowns]
            variance = np.sum((flat.real @ root) ** 2 + (flat.imag @ root) ** 2, axis=1)
            variances.append(variance.reshape(columns.shape[:2]))
        mean, variance = mix_moments(self.weights, means, variances)
        bin_terms = self._bin_std * (mixing @ compute_angle_terms(sine_squared)[..., :2])
        variance += np.sum((bin_terms @ self._bin_covariance * bin_terms.conj()).real, axis=-1)
        return mean + (bin_terms @ self._bin_weights)[..., 0], variance

    def compute_setup_moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the (S,) mean and variance of the set-up errors, averaged over the candidates."""
        means = [item.mean[item.setup_slice] for item in self.candidates]
        variances = [np.sum(item.root[item.setup_slice] ** 2, axis=1) for item in self.candidates]
        return mix_moments(self.weights, means, variances)

    def _expand_family(self, fit: FamilyFit | None, sine_squared: np.ndarray) -> np.ndarray:
        """(F, N, 1 + P): β's tangent plane, as its value at zero coordinates and its gradient."""
        if fit is None:
            return np.zeros((*sine_squared.shape, 1), complex)
        stencil = build_difference_stencil(fit.coordinates)
        frequencies, air = self.likelihood.frequencies, self.likelihood.air
        columns = compute_differences(
            fit.family.compute_admittance(stencil, frequencies, sine_squared, air)
        )
        columns[..., 0] -= columns[..., 1:] @ fit.coordinates
        return columns

    def _select_candidates(
        self,
        marginal: MarginalLikelihood,
        models: dict[FamilyFit | None, np.ndarray],
        features: np.ndarray,
        hypotheses: Sequence[SetupHypothesis],
    ) -> list[Candidate]:
        information, score = marginal.project(np.concatenate([*models.values(), features], -1))
        bounds = np.cumsum([0, *(columns.shape[-1] for columns in models.values())])
        scored: list[tuple[float, _LinearModel, np.ndarray, SetupHypothesis]] = []
        for fit, start, stop in zip(models, bounds[:-1], bounds[1:], strict=True):
            unknowns = np.r_[start + 1 : stop, bounds[-1] : len(score)]
            model = _LinearModel(
                fit,
                information[np.ix_(unknowns, unknowns)],
                score[unknowns] - information[unknowns, start],
                score[start] - information[start, start] / 2,
            )
            if fit:
                stds, log_priors = self.basis.build_discrepancy_stds(fit.family.is_local)
                scored += _score_amplitudes(model, fit, stds, log_priors)
            else:
                stds = self.basis.build_fallback_stds()
                scored += model.score_priors(
                    stds, hypotheses, np.full(len(stds), FALLBACK_LOG_PRIOR)
                )
        scored.sort(key=lambda item: -item[0])
        # Of priors that differ only in roughness the best stands for all, to leave room for others.
        distinct: dict[object, tuple[float, _LinearModel, np.ndarray, SetupHypothesis]] = {}
        for item in scored:
            _, model, curve_std, hypothesis = item
            distinct.setdefault((model, hypothesis, round(compute_discrepancy(curve_std), 4)), item)
        scored = list(distinct.values())
        return [
            model.condition(evidence, curve_std, hypothesis)
            for evidence, model, curve_std, hypothesis in scored[:MAX_CANDIDATES]
        ]


@dataclass(frozen=True, eq=False)
class _LinearModel:
    """log L = constant + scoreᵀx − xᵀ·information·x/2, over the unknowns of a `Candidate`."""

    fit: FamilyFit | None
    information: np.ndarray
    score: np.ndarray
    constant: float

    def score_priors(
        self, curve_stds: np.ndarray, hypotheses: Sequence[SetupHypothesis], log_priors: np.ndarray
    ) -> Iterator[tuple[float, "_LinearModel", np.ndarray, SetupHypothesis]]:
        setup_stds = np.array([hypothesis.std for hypothesis in hypotheses])
        setup_count = setup_stds.shape[1]
        setup = np.arange(len(self.score) - setup_count, len(self.score))
        for curve_std, log_prior in zip(curve_stds, log_priors, strict=True):
            used, std = self._select_unknowns(curve_std, np.zeros(setup_count))
            factor = self._factor_system(used, std)
            terms = np.column_stack([self.information[np.ix_(used, setup)], self.score[used]])
            whitened = solve_triangular(
                factor, std[:, None] * terms, lower=True, check_finite=False
            )
            products = whitened.T @ whitened
            evidence = self.constant + log_prior + products[-1, -1] / 2
            evidence -= np.log(factor.diagonal()).sum()
            reduced = self.information[np.ix_(setup, setup)] - products[:-1, :-1]
            systems = setup_stds[:, :, None] * reduced * setup_stds[:, None] + np.eye(setup_count)
            scores = setup_stds * (self.score[setup] - products[:-1, -1])
            gains = np.vecdot(scores, np.linalg.solve(systems, scores[..., None])[..., 0])
            gains -= np.linalg.slogdet(systems)[1]
            for hypothesis, gain in zip(hypotheses, gains, strict=True):
                yield evidence + gain / 2 + hypothesis.log_prior, self, curve_std, hypothesis

    def condition(
        self, evidence: float, curve_std: np.ndarray, hypothesis: SetupHypothesis
    ) -> Candidate:
        used, std = self._select_unknowns(curve_std, hypothesis.std)
        root = np.zeros((len(self.score), len(used)))
        root[used] = solve_triangular(self._factor_system(used, std), np.diag(std), lower=True).T
        mean = root @ (root.T @ self.score)
        return Candidate(self.fit, hypothesis, evidence, curve_std, mean, root)

    def _select_unknowns(
        self, curve_std: np.ndarray, setup_std: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        std = np.r_[np.ones(len(self.fit.coordinates) if self.fit else 0), curve_std, setup_std]
        used = np.flatnonzero(std > 1e-9)
        return used, std[used]

    def _factor_system(self, used: np.ndarray, std: np.ndarray) -> np.ndarray:
        system = std[:, None] * self.information[used][:, used] * std
        system[np.diag_indices_from(system)] += 1 + 1e-10 * system.diagonal()
        return np.linalg.cholesky(system)


def _score_amplitudes(
    model: _LinearModel, fit: FamilyFit, curve_stds: np.ndarray, log_priors: np.ndarray
) -> list[tuple[float, _LinearModel, np.ndarray, SetupHypothesis]]:
    """Score discrepancies of rising size, until the evidence has fallen far below its peak."""
    scored: list[tuple[float, _LinearModel, np.ndarray, SetupHypothesis]] = []
    peak = -np.inf
    for rows in np.split(np.arange(len(curve_stds)), len(AMPLITUDES)):
        odds = log_priors[rows] + fit.family.log_prior
        scores = list(model.score_priors(curve_stds[rows], [fit.hypothesis], odds))
        scored += scores
        best = max(evidence for evidence, *_ in scores)
        if best < (peak := max(peak, best)) - MAX_AMPLITUDE_DEFICIT:
            break
    return scored


def mix_moments(
    weights: np.ndarray, means: Sequence[np.ndarray], variances: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and variance of a mixture with these `weights`, `means` and `variances`."""
    mean = np.average(means, 0, weights)
    return mean, np.average(np.add(variances, abs(np.subtract(means, mean)) ** 2), 0, weights)


def build_bin_root(likelihood: AdmittanceLikelihood, bin_variance: np.ndarray) -> np.ndarray:
    """Return the (F, N, 2) root for an offset and a gradient over sin²θ, of (F,) `bin_variance`."""
    terms = compute_angle_terms(likelihood.sine_squared)[..., :2]
    return np.sqrt(bin_variance)[:, None, None] * terms


def _build_model_columns(likelihood: AdmittanceLikelihood, fit: FamilyFit) -> np.ndarray:
    """(F, N, 1 + P): δ's tangent plane, as its value at zero coordinates and its gradient."""
    columns = linearize_family(likelihood, fit.family, fit.coordinates)
    columns[..., 0] -= columns[..., 1:] @ fit.coordinates
    return columns


def _estimate_excess_variance(
    likelihood: AdmittanceLikelihood, residual_score: np.ndarray
) -> np.ndarray:
    """The variance of an offset of β in each bin that the residuals show beyond chance."""
    information = likelihood.information.sum(axis=(1, 2)).real + 1
    squared_residual = abs(residual_score.sum(axis=1)) ** 2 / information
    running_mean = uniform_filter1d(np.minimum(squared_residual, 10 * CHANCE_OUTLIER), 11)
    excess = np.maximum(running_mean - CHANCE_SCATTER, squared_residual - CHANCE_OUTLIER)
    return excess.clip(min=0) / information
