"""The frequency sweep: which bins are factored, and which are solved in a reduced basis.

A window is a factored bin, its anchor, with the neighbours that its basis solves. The cost of a
neighbour rises with its distance, so a window ends where a further bin would cost more than the
window's mean. Costs are counted in preconditioned iterations.
"""

import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from zetafield.cabin_models.fem.helmholtz import HelmholtzSystem, ngsolve
from zetafield.cabin_models.fem.reduced_basis import ReducedBasis
from zetafield.cabin_models.threads import limit_blas_threads
from zetafield.cabin_models.validation import InputError

MAX_RELATIVE_RESIDUAL = 1e-5  # at an anchor
MIN_FIRST_WINDOW_BINS = 7  # fewer do not repay the assembly of the separate terms
MAX_RELATIVE_SPACING = 0.15  # of frequency; a bin that is farther from all others is factored
INITIAL_HALF_WIDTH = 0.7  # of the first frequency
MARGINAL_BIN_COUNT = 4  # latest bins, whose mean cost predicts that of the next
INITIAL_VECTOR_COUNT = 12  # solutions from the top of a window, which start the next basis
BACKOFF_FACTOR = 3  # growth of the number of bins to factor after a window without gain

# Takes a bin's index, and its (L, unknown_count) solutions.
SolutionCallback = Callable[[int, np.ndarray], None]

logger = logging.getLogger(__name__)


@dataclass(eq=False, kw_only=True)
class FrequencySweep:
    """The solution of one system at many frequencies, for constant loads.

    Attributes
    ----------
    system : HelmholtzSystem
    frequencies : (F,) ndarray
        In Hz, increasing.
    weights : (F, term_count) complex ndarray
    loads : (L, unknown_count) complex ndarray
    tolerance : float
        Maximum estimated relative error of a reduced solution. At 0, every bin is factored.
    on_solution : callable
        Called once for each bin, in any order, with its index and its solution for each load.
    """

    system: HelmholtzSystem
    frequencies: np.ndarray
    weights: np.ndarray
    loads: np.ndarray
    tolerance: float
    on_solution: SolutionCallback
    _is_pending: np.ndarray = field(init=False)
    _initial_vectors: deque[np.ndarray] = field(init=False)

    def solve_bins(self) -> None:
        """Solve every bin."""
        self._is_pending = np.ones(len(self.frequencies), bool)
        self._initial_vectors = deque(maxlen=max(INITIAL_VECTOR_COUNT, 2 * len(self.loads)))
        half_width = INITIAL_HALF_WIDTH * self.frequencies[0]
        direct_count, backoff_count, min_bin_count = 0, 1, MIN_FIRST_WINDOW_BINS
        # Idle threads of BLAS and of NGSolve spin, so the two pools would slow each other.
        with limit_blas_threads(), ngsolve.TaskManager():
            while self._is_pending.any():
                bins = self._find_pending_range()
                if direct_count or not self.tolerance or len(bins) < min_bin_count:
                    self._solve_anchor(bins[0])
                    direct_count = max(0, direct_count - 1)
                    continue
                half_width, has_gain = self._solve_window(bins, half_width)
                min_bin_count = 2
                direct_count = 0 if has_gain else backoff_count
                backoff_count = 1 if has_gain else BACKOFF_FACTOR * backoff_count

    def _find_pending_range(self) -> np.ndarray:
        """Find the first range of consecutive, closely spaced bins that are not solved."""
        start = self._is_pending.argmax()
        is_close = np.diff(self.frequencies) <= MAX_RELATIVE_SPACING * self.frequencies[:-1]
        continues = (self._is_pending[1:] & is_close)[start:]
        return start + np.arange(1 + np.append(continues, False).argmin())

    def _solve_anchor(self, bin_index: int) -> tuple[np.ndarray, float]:
        """Factor the matrix of one bin, and return its solutions and their cost."""
        logger.info("Factoring the matrix at %g Hz", self.frequencies[bin_index])
        self.system.factor_matrix(self.weights[bin_index])
        solutions, cost = np.empty_like(self.loads), self.system.factorization_cost
        for index, load in enumerate(self.loads):
            solutions[index], relative_residual, iteration_count = self.system.solve_load(load)
            if not relative_residual < MAX_RELATIVE_RESIDUAL:
                raise InputError(
                    f"The solve at {self.frequencies[bin_index]:g} Hz left a relative residual of "
                    f"{relative_residual:.1g}; expected under {MAX_RELATIVE_RESIDUAL:g}. Give the "
                    "walls some absorption, refine the mesh, or check it for degenerate cells."
                )
            cost += iteration_count
        self._finish_bin(bin_index, solutions)
        return solutions, cost

    def _solve_window(self, bins: np.ndarray, half_width: float) -> tuple[float, bool]:
        """Solve the first of `bins` outwards from an anchor up to `half_width` Hz above them.

        Returns the half-width in Hz for the next window, and whether this one cost less than
        factoring each of its bins.
        """
        frequencies = self.frequencies[bins]
        centre = min(frequencies[0] + half_width, (frequencies[0] + frequencies[-1]) / 2)
        anchor = bins[np.searchsorted(frequencies, centre, "right") - 1]
        solutions, anchor_cost = self._solve_anchor(anchor)
        vectors = np.array([*solutions, *self._initial_vectors])
        basis = ReducedBasis(self.system, self.weights[anchor], self.loads, vectors)
        fixed_cost = anchor_cost + basis.iteration_count

        distances = abs(self.frequencies - self.frequencies[anchor])
        costs: list[int] = []
        half_width, is_extending = 0.0, True
        for bin_index in bins[distances[bins].argsort(kind="stable")][1:]:
            if bin_index > anchor and not is_extending:
                continue  # the bins below the anchor are completed, so that no gap is left
            previous_count = basis.iteration_count
            result = basis.solve_loads(self.weights[bin_index], self.tolerance, anchor_cost)
            if result is None:
                break
            logger.debug("Estimated error %.1e at %g Hz", result[1], self.frequencies[bin_index])
            self._finish_bin(bin_index, result[0])
            if bin_index > anchor:
                self._initial_vectors.extend(result[0])
            costs.append(basis.iteration_count - previous_count)
            if is_extending:
                half_width = distances[bin_index]
                marginal_cost = np.mean(costs[-MARGINAL_BIN_COUNT:])
                mean_cost = (fixed_cost + sum(costs)) / (1 + len(costs))
                is_near_end = marginal_cost * np.sum(self._is_pending[bins]) < fixed_cost
                is_extending = bool(marginal_cost <= mean_cost or is_near_end)
        logger.info("Solved %d more bins in %d iterations", len(costs), basis.iteration_count)
        # The modal density rises with frequency, so the next window is narrower.
        half_width /= np.sqrt(1 + 2 * half_width / self.frequencies[anchor])
        return half_width, basis.iteration_count < len(costs) * anchor_cost

    def _finish_bin(self, bin_index: int, solutions: np.ndarray) -> None:
        self._is_pending[bin_index] = False
        self.on_solution(bin_index, solutions)
