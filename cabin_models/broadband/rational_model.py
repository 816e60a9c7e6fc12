"""An admittance as poles and residues, with an algebraic test of passivity."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigvals

from zetafield.cabin_models.air import Air

MAX_LEVEL_ITERATIONS = 50


@dataclass(frozen=True, eq=False)
class RationalAdmittance:
    """β(s) = d + Σ r/(s − p), with s = jω, and the conjugate term of each complex pole.

    Attributes
    ----------
    constant : float
        d, dimensionless.
    poles : (K,) complex ndarray
        p in rad/s, with Re p < 0. Of a conjugate pair, only the pole with Im p > 0.
    residues : (K,) complex ndarray
        r in rad/s; real for a real pole.
    """

    constant: float
    poles: np.ndarray
    residues: np.ndarray

    @property
    def order(self) -> int:
        """The number of poles, with both of each conjugate pair."""
        return len(self.poles) + int(np.count_nonzero(self.poles.imag))

    def compute_admittance(self, frequencies: ArrayLike) -> np.ndarray:
        """Compute the (F,) β at `frequencies` in Hz."""
        poles, residues = self._expand_pairs()
        laplace = 2j * np.pi * np.asarray(frequencies, float)[:, None]
        return self.constant + (residues / (laplace - poles)).sum(axis=1)

    def split_terms(self, air: Air) -> dict[str, Any]:
        """Return the constant, the real and the complex terms of Y = β/(ρc) in `air`, in SI."""
        is_real, residues = self.poles.imag == 0, self.residues / air.impedance
        return {
            "constant": self.constant / air.impedance,
            "real_poles": self.poles[is_real].real,
            "real_residues": residues[is_real].real,
            "complex_poles": self.poles[~is_real],
            "complex_residues": residues[~is_real],
        }

    def find_test_frequencies(self, level: float) -> np.ndarray:
        """Find a frequency in every interval of 0 ≤ f < ∞ on which Re β − `level` keeps its sign.

        The sign changes only at zeros of β(s) + β(−s) − 2·level, which are the eigenvalues of a
        matrix pencil. Every eigenvalue bounds an interval, so no tolerance has to decide which of
        them are imaginary.

        Parameters
        ----------
        level : float

        Returns
        -------
        (n,) ndarray
            In Hz.
        """
        poles, residues = self._expand_pairs()
        scale = abs(poles).max(initial=1.0)
        pencil = np.diag(np.r_[poles / scale, -poles / scale, 2 * (self.constant - level)])
        pencil[:-1, -1], pencil[-1, :-1] = 1, np.r_[residues, -residues] / scale
        zeros = eigvals(pencil, np.diag(np.r_[np.ones(2 * len(poles)), 0]))
        bounds = np.unique(abs(np.r_[0, scale * zeros[np.isfinite(zeros)].imag, poles])) / (
            2 * np.pi
        )
        return np.r_[0, (bounds[1:] + bounds[:-1]) / 2, 2 * bounds[-1]]

    def compute_min_conductance(self) -> float:
        """Compute the minimum of Re β over all frequencies. The model is passive if it is ≥ 0."""
        level = self.constant  # the limit at infinite frequency
        for _ in range(MAX_LEVEL_ITERATIONS):
            minimum = self.compute_admittance(self.find_test_frequencies(level)).real.min()
            if minimum >= level:
                break
            level = float(minimum)
        return level

    def _expand_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        is_pair = self.poles.imag != 0
        return (
            np.r_[self.poles, self.poles[is_pair].conj()],
            np.r_[self.residues, self.residues[is_pair].conj()],
        )

    def __repr__(self) -> str:
        return f"<RationalAdmittance: order {self.order}>"
