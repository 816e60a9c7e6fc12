"""What the data says of β, as a Gaussian likelihood about a reference curve."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from zetafield.cabin_models.air import Air


@dataclass(frozen=True, eq=False, kw_only=True)
class AdmittanceLikelihood:
    """A log-likelihood that is quadratic in the deviation δ of β and in real nuisances η.

    log L = 2 Re(gᴴδ) − δᴴHδ − 2 Re(δᴴCη) + hᵀη − ηᵀQη/2, summed over F bins with N angle nodes
    each. The first `setup_count` nuisances are set-up errors, whose prior the caller supplies. The
    prior of the others is part of Q.

    Attributes
    ----------
    frequencies : (F,) ndarray
        In Hz.
    air : Air
    sine_squared : (F, N) ndarray
        sin²θ at the nodes.
    reference : (F, N) complex ndarray
        The β about which the likelihood was expanded.
    score, information, coupling : complex ndarray
        g (F, N), H (F, N, N) and C (F, N, E).
    nuisance_score, nuisance_information : ndarray
        h (E,) and Q (E, E).
    setup_count : int
    is_linear : bool
        Whether δ is exactly β − reference; see `compute_deviation`.
    """

    frequencies: np.ndarray
    air: Air
    sine_squared: np.ndarray
    reference: np.ndarray
    score: np.ndarray
    information: np.ndarray
    coupling: np.ndarray
    nuisance_score: np.ndarray
    nuisance_information: np.ndarray
    setup_count: int
    is_linear: bool = False

    @property
    def effective_weights(self) -> np.ndarray:
        """(F, N) weight of each node in the β that a locally reacting fit would find."""
        weights = self.information.sum(axis=1) + np.eye(self.score.shape[1])[0] * 1e-9
        return weights / weights.sum(axis=1, keepdims=True)

    def compute_deviation(self, admittance: np.ndarray) -> np.ndarray:
        """Map β to δ, which is β − reference to first order.

        The map is the Möbius transformation in which a wave is linear, so δ stays finite at a
        pole of β.

        Parameters
        ----------
        admittance : (..., F, N) complex ndarray

        Returns
        -------
        (..., F, N) complex ndarray
        """
        difference = admittance - self.reference
        if self.is_linear:
            return difference
        weight = self.reference.conj() / (
            compute_admittance_scale(self.sine_squared) ** 2 + abs(self.reference) ** 2
        )
        return difference / (1 + weight * difference)

    def add_bin_errors(self, root: np.ndarray) -> Self:
        """Integrate out an error of δ that is independent from bin to bin.

        Parameters
        ----------
        root : (F, N, K) ndarray
            The error of each bin has the covariance root·rootᴴ.

        Returns
        -------
        AdmittanceLikelihood
        """
        system = np.eye(root.shape[-1]) + root.conj().mT @ self.information @ root
        whitening = np.linalg.inv(np.linalg.cholesky(system)) @ root.conj().mT
        information, coupling = whitening @ self.information, whitening @ self.coupling
        score = whitening @ self.score[..., None]
        return replace(
            self,
            score=self.score - (information.conj().mT @ score)[..., 0],
            information=self.information - information.conj().mT @ information,
            coupling=self.coupling - information.conj().mT @ coupling,
            nuisance_score=self.nuisance_score - compute_real_products(coupling, score)[:, 0],
            nuisance_information=self.nuisance_information
            - compute_real_products(coupling, coupling),
        )

    def add_shared_errors(self, columns: np.ndarray) -> Self:
        """Add an error of δ that all bins share, as further nuisances.

        Parameters
        ----------
        columns : (F, N, K) complex ndarray
            Each has a real, standard normal weight.

        Returns
        -------
        AdmittanceLikelihood
        """
        weighted = self.information @ columns
        cross = compute_real_products(self.coupling, columns)
        own = compute_real_products(columns, weighted) + np.eye(columns.shape[-1])
        score = compute_real_products(columns, self.score[..., None])[:, 0]
        return replace(
            self,
            coupling=np.concatenate([self.coupling, weighted], -1),
            nuisance_score=np.concatenate([self.nuisance_score, score]),
            nuisance_information=np.block([[self.nuisance_information, cross], [cross.T, own]]),
        )

    def select_bins(self, indices: np.ndarray) -> Self:
        """Keep the bins at `indices`, and let β be free in all others."""
        is_free = ~np.isin(np.arange(len(self.frequencies)), indices)
        freed = self.add_bin_errors(is_free[:, None, None] * np.eye(self.score.shape[1]))
        names = ("frequencies", "sine_squared", "reference", "score", "information", "coupling")
        return replace(freed, **{name: getattr(freed, name)[indices] for name in names})


class MarginalLikelihood:
    """An `AdmittanceLikelihood` with every nuisance but the set-up errors integrated out.

    Parameters
    ----------
    likelihood : AdmittanceLikelihood
    """

    def __init__(self, likelihood: AdmittanceLikelihood) -> None:
        self.likelihood, count = likelihood, likelihood.setup_count
        information, score = likelihood.nuisance_information, likelihood.nuisance_score
        self._whitening = np.linalg.inv(np.linalg.cholesky(information[count:, count:]))
        self._setup_coupling = self._whitening @ information[count:, :count]
        self._score = self._whitening @ score[count:]
        linear_terms = np.concatenate([likelihood.score[..., None], likelihood.coupling], -1)
        rows = 2 * _stack_parts(linear_terms)
        self._sensor_rows = self._whitening @ rows[1 + count :]
        self._setup_rows = rows[1 : 1 + count] - self._setup_coupling.T @ self._sensor_rows
        self._score_row = rows[0] - self._score @ self._sensor_rows
        self._setup_score = score[:count] - self._setup_coupling.T @ self._score
        self._setup_information = (
            information[:count, :count] - self._setup_coupling.T @ self._setup_coupling
        )

    def project(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Restrict the likelihood to δ = columns·w, with real weights w.

        Parameters
        ----------
        columns : (..., F, N, P) complex ndarray

        Returns
        -------
        information : (..., P + S, P + S) ndarray
        score : (..., P + S) ndarray
            log L = scoreᵀx − xᵀ·information·x/2, where x holds w and then the S set-up errors.
        """
        stacked, count = _stack_parts(columns), columns.shape[-1]
        flat = stacked.reshape(-1, stacked.shape[-1])
        sensor_terms = (flat @ self._sensor_rows.T).reshape(*stacked.shape[:-1], len(self._score))
        size = count + self.likelihood.setup_count
        information = np.empty((*stacked.shape[:-2], size, size))
        weighted = _stack_parts(self.likelihood.information @ columns)
        information[..., :count, :count] = (
            2 * stacked @ weighted.mT - sensor_terms @ sensor_terms.mT
        )
        information[..., :count, count:] = stacked @ self._setup_rows.T
        information[..., count:, :count] = information[..., :count, count:].mT
        information[..., count:, count:] = self._setup_information
        score = np.empty(information.shape[:-1])
        score[..., :count], score[..., count:] = stacked @ self._score_row, self._setup_score
        return information, score

    def estimate_nuisances(self, deviation: np.ndarray, setup: np.ndarray) -> np.ndarray:
        """Return all (E,) nuisances that are most probable given δ (F, N) and the set-up (S,)."""
        whitened = (
            self._score
            - self._setup_coupling @ setup
            - self._sensor_rows @ _stack_parts(deviation[..., None])[0]
        )
        return np.concatenate([setup, self._whitening.T @ whitened])


def compute_admittance_scale(sine_squared: np.ndarray) -> np.ndarray:
    """Return the natural size of β for a wave: 1, or its decay rate over k if that is larger."""
    return np.sqrt(np.maximum(sine_squared - 1, 1))


def compute_real_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return 2 Re Σ leftᴴ·right over bins and nodes, as (P, Q) from (F, N, P) and (F, N, Q)."""
    return 2 * _stack_parts(left) @ _stack_parts(right).T


def _stack_parts(columns: np.ndarray) -> np.ndarray:
    """(..., P, 2FN) real rows from (..., F, N, P) complex columns."""
    rows = np.ascontiguousarray(np.moveaxis(columns, -1, -3), complex)
    return rows.view(float).reshape(*rows.shape[:-2], 2 * rows.shape[-2] * rows.shape[-1])
