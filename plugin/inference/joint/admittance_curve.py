"""The β about which the array's likelihood is expanded."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy.interpolate import CubicSpline
from torch import Tensor

from zetafield.cabin_models.air import Air
from zetafield.cabin_models.materials.families import build_difference_stencil, compute_differences
from zetafield.inference.layered.discrepancy import compute_angle_terms
from zetafield.inference.layered.posterior import AdmittancePosterior
from zetafield.inference.layered.search import FamilyFit

# The values of sin²θ at which the likelihood is expanded. Those above 1 are evanescent.
NODE_SINES = np.expm1([0, 0.2, 0.39, 0.56, 0.72, 0.95, 1.35, 2.0, 3.0, 4.5])
# The priors of a change of β that does not follow the family.
SMOOTH_CHANGE_STD = 1.0
ROUGH_CHANGE_STD = 0.02  # a smaller value gives large weights, with which the iteration diverges

_NODE_SPLINE = CubicSpline(
    np.log1p(NODE_SINES), np.eye(len(NODE_SINES)), bc_type=("not-a-knot", "natural")
)


@dataclass(frozen=True, eq=False)
class AdmittanceCurve:
    """A family's β, plus a correction that is a spline over sin²θ in each bin.

    Attributes
    ----------
    frequencies : (F,) ndarray
        In Hz.
    air : Air
    fit : FamilyFit or None
    corrections : (F, N) complex ndarray
        At `NODE_SINES`.
    """

    frequencies: np.ndarray
    air: Air
    fit: FamilyFit | None
    corrections: np.ndarray

    @classmethod
    def from_posterior(cls, posterior: AdmittancePosterior) -> Self:
        """Take the best candidate of a `posterior`."""
        likelihood, nodes = posterior.likelihood, posterior.node_admittance
        curve = cls(likelihood.frequencies, likelihood.air, posterior.candidates[0].fit, nodes)
        return replace(curve, corrections=nodes - curve._evaluate_family(NODE_SINES[None]))

    def evaluate(self, sine_squared: Tensor) -> Tensor:
        """Return β at (F, Q) values of sin²θ."""
        values = sine_squared.numpy(force=True)
        corrections = _compute_spline_weights(values) @ self.corrections.view(float).reshape(
            len(values), -1, 2
        )
        admittance = self._evaluate_family(values) + corrections.view(complex)[..., 0]
        # An active β would move the surface wave's pole across the path of Sommerfeld's integral.
        admittance.real[(values > 1) & (admittance.real < 0)] = 0
        return torch.from_numpy(admittance).to(sine_squared.device)

    def build_node_weights(self, sine_squared: Tensor) -> Tensor:
        """Interpolate a change of β from the nodes to (F, Q) values of sin²θ, by (F, Q, N) weights.

        A spline alone misses the resonances of a thick layer between the nodes, and would claim
        information that the data lacks. So it is corrected, by kriging, to reproduce the family's
        own derivatives.
        """
        values = sine_squared.numpy(force=True)
        weights = _compute_spline_weights(values) + 0j
        if self.fit and not self.fit.family.is_local:
            at_nodes, projection = self._node_derivatives
            weights += (self._differentiate_family(values) - weights @ at_nodes) @ projection
        return torch.from_numpy(weights).to(sine_squared.device)

    def resample(self, frequencies: np.ndarray) -> Self:
        """Interpolate the corrections linearly to other `frequencies` in Hz."""
        columns = [np.interp(frequencies, self.frequencies, node) for node in self.corrections.T]
        return replace(self, frequencies=frequencies, corrections=np.column_stack(columns))

    @cached_property
    def _node_derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """The family's (F, N, P) derivatives, and the (F, P, N) map from a change of β to them."""
        derivatives = self._differentiate_family(NODE_SINES[None])
        terms = compute_angle_terms(NODE_SINES)
        other_changes = SMOOTH_CHANGE_STD**2 * terms @ terms.T
        other_changes += np.diag(ROUGH_CHANGE_STD**2 * (1 + NODE_SINES))
        covariance = derivatives @ derivatives.conj().mT + other_changes
        return derivatives, np.linalg.solve(covariance, derivatives).conj().mT

    def _differentiate_family(self, sine_squared: np.ndarray) -> np.ndarray:
        assert self.fit
        stencil = build_difference_stencil(self.fit.coordinates)
        values = self.fit.family.compute_admittance(
            stencil, self.frequencies, sine_squared, self.air
        )
        return compute_differences(values)[..., 1:]

    def _evaluate_family(self, sine_squared: np.ndarray) -> np.ndarray:
        if self.fit is None:
            return np.zeros(())
        return self.fit.family.compute_admittance(
            self.fit.coordinates, self.frequencies, sine_squared, self.air
        )


def _compute_spline_weights(sine_squared: np.ndarray) -> np.ndarray:
    """Return the (..., N) weights of the spline from `NODE_SINES` to these values of sin²θ."""
    return _NODE_SPLINE(np.log1p(sine_squared.clip(max=NODE_SINES[-1])))
