"""A Galerkin subspace that solves the frequencies near one factorization."""

import numpy as np
from scipy.linalg import lu_factor, lu_solve

from zetafield.cabin_models.fem.helmholtz import HelmholtzSystem

MAX_BASIS_SIZE = 400  # vectors
MAX_BASIS_BYTES = 2**31
PROBE_COUNT = 8  # the estimated norm then has a standard deviation of 18 %
PROBE_TOLERANCE = 1e-2  # relative residual
MAX_SAMPLE_COUNT = 2000  # corner nodes at which the error is estimated
POWER_ITERATION_COUNT = 6
MAX_SPARSE_FRACTION = 0.25  # of the unknowns; a smaller term is projected on its support alone


class ReducedBasis:
    """An orthonormal basis that grows by preconditioned residuals until a solution is accurate.

    Let A₀ be the factored matrix, and r the residual of the Galerkin solution for a matrix A. The
    error is (A⁻¹A₀) A₀⁻¹r. The RMS of A₀⁻¹r over the air's corner nodes is estimated from Gaussian
    probes g as the RMS of (A₀⁻¹g)ᵀr, which needs no operation of the full size. The factor A⁻¹A₀
    is large only for resonant modes. The basis contains those, so their error is of second order,
    and the estimate is multiplied by the square root of that factor's spectral radius.

    Parameters
    ----------
    system : HelmholtzSystem
        With a factored matrix.
    factored_weights : (term_count,) complex ndarray
        The weights of that matrix.
    loads : (L, unknown_count) complex ndarray
    initial_vectors : (n, unknown_count) complex ndarray
        The solutions for that matrix, and then any for nearby matrices.

    Attributes
    ----------
    iteration_count : int
        The number of applications of the preconditioner so far.
    """

    def __init__(
        self,
        system: HelmholtzSystem,
        factored_weights: np.ndarray,
        loads: np.ndarray,
        initial_vectors: np.ndarray,
    ) -> None:
        self._system, self._factored_weights, self._loads = system, factored_weights, loads
        self._random = np.random.default_rng(0)
        self._sample_indices = self._random.permutation(system.air_vertices)[:MAX_SAMPLE_COUNT]
        self.iteration_count = 0
        self._size = 0
        unknown_count = system.space.ndof
        max_size = min(MAX_BASIS_SIZE, MAX_BASIS_BYTES // (16 * unknown_count), unknown_count)
        self._capacity = capacity = max(len(loads), max_size)
        row_count = PROBE_COUNT + capacity
        # The test vectors are the probes and then the basis, as are the rows of the projections.
        self._test_vectors = np.empty((row_count, unknown_count), complex)
        self._projected_terms = np.empty((len(factored_weights), row_count, capacity), complex)
        self._projected_loads = np.empty((row_count, len(loads)), complex)
        self._samples = np.empty((len(self._sample_indices), capacity), complex)
        self._set_test_vectors(0, np.array([self._solve_probe() for _ in range(PROBE_COUNT)]))
        self._extend_basis(initial_vectors[:capacity])

    @property
    def _vectors(self) -> np.ndarray:
        return self._test_vectors[PROBE_COUNT : PROBE_COUNT + self._size]

    def solve_loads(
        self, weights: np.ndarray, tolerance: float, max_iteration_count: float
    ) -> tuple[np.ndarray, float] | None:
        """Solve for another matrix, and extend the basis as far as that needs.

        Parameters
        ----------
        weights : (term_count,) complex ndarray
        tolerance : float
            Maximum estimated RMS error of each solution, over its median magnitude.
        max_iteration_count : float
            Maximum number of vectors to add.

        Returns
        -------
        ((L, unknown_count) complex ndarray, float) or None
            The solutions and their maximum estimated error. None if the tolerance is not reached.
        """
        remaining_count = min(self._capacity - self._size, max_iteration_count)
        while True:
            coordinates, errors = self._solve_projected(weights)
            inaccurate_indices = np.flatnonzero(~(errors <= tolerance))
            if not inaccurate_indices.size:
                return coordinates.T @ self._vectors, errors.max()
            remaining_count -= len(inaccurate_indices)
            if remaining_count < 0 or not np.isfinite(errors).all():
                return None
            solutions = coordinates.T[inaccurate_indices] @ self._vectors
            residuals = self._loads[inaccurate_indices]
            for weight, matrix in zip(weights, self._system.term_matrices, strict=True):
                residuals -= weight * matrix.multiply_vectors(solutions)
            self._extend_basis(self._system.apply_preconditioner(residuals))
            self.iteration_count += len(residuals)

    def _solve_probe(self) -> np.ndarray:
        """Compute the conjugate of A₀⁻¹g for a random g, whose samples have unit variance."""
        probe = np.zeros(self._system.space.ndof, complex)
        parts = self._random.normal(scale=np.sqrt(0.5), size=(len(self._sample_indices), 2))
        probe[self._sample_indices] = parts @ [1, 1j]
        solution, _, iteration_count = self._system.solve_load(probe, PROBE_TOLERANCE)
        self.iteration_count += iteration_count
        return solution.conj()

    def _solve_projected(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Compute the (size, L) coordinates of the solutions, and their (L,) estimated errors."""
        row_count = PROBE_COUNT + self._size
        terms = self._projected_terms[:, :row_count, : self._size]
        matrix, factored_matrix = np.tensordot([weights, self._factored_weights], terms, 1)
        loads = self._projected_loads[:row_count]
        factors = lu_factor(matrix[PROBE_COUNT:])
        coordinates = lu_solve(factors, loads[PROBE_COUNT:])

        residuals = loads[:PROBE_COUNT] - matrix[:PROBE_COUNT] @ coordinates
        rms_errors = np.linalg.norm(residuals, axis=0) / np.sqrt(PROBE_COUNT * len(self._samples))
        # The median ignores the singularity at a point source.
        magnitudes = np.median(abs(self._samples[:, : self._size] @ coordinates), axis=0)
        mode = self._random.normal(size=self._size)
        for _ in range(POWER_ITERATION_COUNT):
            mode = lu_solve(factors, factored_matrix[PROBE_COUNT:] @ mode / np.linalg.norm(mode))
        return coordinates, np.sqrt(np.maximum(1, np.linalg.norm(mode))) * rms_errors / magnitudes

    def _set_test_vectors(self, start: int, vectors: np.ndarray) -> None:
        rows = slice(start, start + len(vectors))
        self._test_vectors[rows] = vectors
        self._projected_loads[rows] = vectors.conj() @ self._loads.T

    def _extend_basis(self, vectors: np.ndarray) -> None:
        """Orthonormalize `vectors`, and add their rows and columns to each projected term."""
        vectors = vectors - (vectors.conj() @ self._vectors.T).conj() @ self._vectors
        vectors = np.linalg.qr(vectors.T).Q.T
        start, stop = self._size, self._size + len(vectors)
        self._size = stop
        self._set_test_vectors(PROBE_COUNT + start, vectors)
        self._samples[:, start:stop] = vectors[:, self._sample_indices].T
        test_vectors = self._test_vectors[: PROBE_COUNT + stop]
        for term, matrix in zip(self._projected_terms, self._system.term_matrices, strict=True):
            is_sparse = len(matrix.support) < MAX_SPARSE_FRACTION * vectors.shape[1]
            columns = matrix.support if is_sparse else slice(None)
            products = matrix.multiply_vectors(vectors)[:, columns]
            block = products.conj() @ test_vectors[:, columns].T
            term[PROBE_COUNT + start : PROBE_COUNT + stop, :stop] = block[:, PROBE_COUNT:]
            term[: PROBE_COUNT + stop, start:stop] = block.conj().T
