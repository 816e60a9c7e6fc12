"""The Helmholtz equation on one mesh at one polynomial order, through NGSolve."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from zetafield.cabin_models.fem.netgen_mesh import AIR_REGION
from zetafield.cabin_models.fem.solver_import import load_ngsolve
from zetafield.cabin_models.validation import InputError

ngsolve = load_ngsolve()

MAX_UNKNOWNS = 1_000_000
# A larger factorization takes minutes, so a lower order is factored to precondition GMRES.
MAX_DIRECT_UNKNOWNS = 100_000
MAX_FACTORED_UNKNOWNS = 300_000  # at order 1, where no lower order is left
MAX_GMRES_ITERATIONS = 300
GMRES_TOLERANCE = 1e-8
# Nonzeros per row of the factor at which factoring takes as long as one substitution with it.
BREAK_EVEN_ROW_LENGTH = 8.0

logger = logging.getLogger(__name__)


class ConstantMatrix:
    """The real, symmetric matrix of one integral.

    Parameters
    ----------
    integral : ngsolve.SumOfIntegrals

    Attributes
    ----------
    support : int ndarray
        The indices of the rows that have an entry.
    """

    def __init__(self, integral: Any) -> None:
        self._matrix = ngsolve.BilinearForm(integral).Assemble().mat
        self.support = np.flatnonzero(np.diff(self._matrix.CSR()[2]))

    def multiply_vectors(self, vectors: np.ndarray) -> np.ndarray:
        """Multiply each row of the (L, unknown_count) `vectors` by the matrix."""
        return _apply_operator(self._matrix, vectors)


class HelmholtzSystem:
    """The matrix of ∫ (∇p·∇w/ρ − k²Cpw) dV + ∮ jkβpw dS, as a weighted sum of constant terms.

    w is a test function. The density ρ and the compressibility C are relative to the air's. The
    terms are the stiffness and the mass of each region of the mesh, then the mass of each surface.

    Parameters
    ----------
    mesh : ngsolve.Mesh
    order : int
        Polynomial order of the basis.
    surfaces : sequence of int ndarray
        The face indices of each surface with an admittance. The rest of the boundary is rigid.

    Attributes
    ----------
    space : ngsolve.H1
    factored_space : ngsolve.H1
        The space whose matrix is factored: `space`, or a lower order for a large system.
    """

    def __init__(self, mesh: Any, order: int, surfaces: Sequence[np.ndarray]) -> None:
        self.space = ngsolve.H1(mesh, order=order, complex=True)
        self.factored_space = self.space
        factored_order = order
        while self.factored_space.ndof > MAX_DIRECT_UNKNOWNS and factored_order > 1:
            factored_order -= 1
            self.factored_space = ngsolve.H1(mesh, order=factored_order, complex=True)
        if self.space.ndof > MAX_UNKNOWNS or self.factored_space.ndof > MAX_FACTORED_UNKNOWNS:
            raise InputError(
                f"The problem has {self.space.ndof} unknowns on {mesh.nv} corner nodes; the limits "
                f"are {MAX_UNKNOWNS} and {MAX_FACTORED_UNKNOWNS}. Coarsen the mesh, lower the "
                "frequencies, or give a field from another solver."
            )
        logger.info(
            "Order %d has %d unknowns; order %d is factored", order, self.space.ndof, factored_order
        )
        self._surface_measures = [_build_surface_measure(mesh, faces) for faces in surfaces]
        term_count = 2 * len(mesh.GetMaterials()) + len(surfaces)
        self._weights = [ngsolve.ParameterC(1) for _ in range(term_count)]
        self.release_matrices()

    def release_matrices(self) -> None:
        """Free the memory of all matrices. They are assembled again on demand."""
        self._form = self._build_weighted_form(self.space)
        self._coarse_form = None
        if self.factored_space is not self.space:
            self._coarse_form = self._build_weighted_form(self.factored_space)
        self._term_matrices: list[ConstantMatrix] = []
        self._factor: Any = None
        self._prolongation: Any = None
        self._matrix: Any = None
        self._preconditioner: Any = None

    @property
    def term_matrices(self) -> list[ConstantMatrix]:
        """The matrix of each term."""
        if not self._term_matrices:
            self._term_matrices = [
                ConstantMatrix(integrand * measure)
                for integrand, measure in self._build_terms(self.space)
            ]
        return self._term_matrices

    @cached_property
    def air_vertices(self) -> np.ndarray:
        """The indices of the unknowns that are the pressure at a corner node of the air."""
        mesh = self.space.mesh
        return np.flatnonzero(list(self.space.GetDofs(mesh.Materials(AIR_REGION)))[: mesh.nv])

    @property
    def factorization_cost(self) -> float:
        """The estimated time of `factor_matrix`, in preconditioned iterations."""
        # Counts, unlike timings, give every run the same sequence of operations.
        factor_size = self._factor.nze
        substitution_fraction = factor_size / (factor_size + 2 * self._matrix.nze)
        row_length = factor_size / self.factored_space.ndof
        return float(substitution_fraction * row_length / BREAK_EVEN_ROW_LENGTH)

    def assemble_surface_mass(self, faces: np.ndarray) -> ConstantMatrix:
        """Integrate the product of each pair of basis functions over a part of the boundary.

        Parameters
        ----------
        faces : int ndarray
            Indices into the cabin's boundary faces.

        Returns
        -------
        ConstantMatrix
            In m².
        """
        trial, test = self.space.TnT()
        measure = _build_surface_measure(self.space.mesh, faces)
        return ConstantMatrix(trial * test * measure)

    def assemble_surface_load(self, faces: np.ndarray) -> np.ndarray:
        """Integrate each basis function over a part of the boundary.

        Parameters
        ----------
        faces : int ndarray
            Indices into the cabin's boundary faces.

        Returns
        -------
        (unknown_count,) complex ndarray
            In m².
        """
        measure = _build_surface_measure(self.space.mesh, faces)
        return self._assemble_load(self.space.TestFunction() * measure)

    def assemble_point_load(self, point: Sequence[float]) -> np.ndarray:
        """Evaluate each basis function at a point.

        Parameters
        ----------
        point : (3,) sequence of float
            In the mesh, in m.

        Returns
        -------
        (unknown_count,) complex ndarray
        """
        return self._assemble_load(self.space.TestFunction()(*point))

    def factor_matrix(self, weights: np.ndarray) -> None:
        """Assemble the weighted sum of the terms, and build its exact or approximate inverse.

        Parameters
        ----------
        weights : (term_count,) complex ndarray
        """
        for parameter, weight in zip(self._weights, weights, strict=True):
            parameter.Set(complex(weight))
        self._matrix = factored_matrix = self._form.Assemble().mat
        if self._coarse_form is not None:
            factored_matrix = self._coarse_form.Assemble().mat
        if self._factor is None:
            self._factor = factored_matrix.Inverse(inverse="sparsecholesky")
        else:
            self._factor.Update()  # reuses the elimination order
        self._preconditioner = (
            self._factor if self._coarse_form is None else self._build_two_level_preconditioner()
        )

    def apply_preconditioner(self, vectors: np.ndarray) -> np.ndarray:
        """Apply the inverse from `factor_matrix` to each row of (L, unknown_count) `vectors`."""
        return _apply_operator(self._preconditioner, vectors)

    def solve_load(
        self, load: np.ndarray, tolerance: float = GMRES_TOLERANCE
    ) -> tuple[np.ndarray, float, int]:
        """Solve the system from `factor_matrix` for one load.

        Parameters
        ----------
        load : (unknown_count,) complex ndarray
        tolerance : float
            The relative residual to iterate to.

        Returns
        -------
        solution : (unknown_count,) complex ndarray
        relative_residual : float
        iteration_count : int
        """
        right_hand_side, solution, residual = (self._matrix.CreateColVector() for _ in range(3))
        right_hand_side.FV().NumPy()[:] = load
        solution.data = self._preconditioner * right_hand_side
        residual.data = right_hand_side - self._matrix * solution
        iteration_count = 1
        # The factorization does not pivot, so even a direct solve may need refinement.
        if not residual.Norm() < tolerance * right_hand_side.Norm():
            solver = ngsolve.krylovspace.GMResSolver(
                self._matrix, pre=self._preconditioner, tol=tolerance, maxiter=MAX_GMRES_ITERATIONS
            )
            solver.Solve(right_hand_side, solution)
            residual.data = right_hand_side - self._matrix * solution
            iteration_count += solver.iterations
        relative_residual = residual.Norm() / right_hand_side.Norm()
        return solution.FV().NumPy().copy(), relative_residual, iteration_count

    def _build_terms(self, space: Any) -> list[tuple[Any, Any]]:
        """List the integrand and the measure of each term."""
        trial, test = space.TnT()
        terms = []
        for region in space.mesh.GetMaterials():
            # NGSolve integrates gradients with a rule two orders lower, which suits straight cells.
            stiffness_measure = ngsolve.dx(region, bonus_intorder=2)
            terms.append((ngsolve.grad(trial) * ngsolve.grad(test), stiffness_measure))
            terms.append((trial * test, ngsolve.dx(region)))
        return terms + [(trial * test, measure) for measure in self._surface_measures]

    def _build_weighted_form(self, space: Any) -> Any:
        form = ngsolve.BilinearForm(space, symmetric=True)
        terms = self._build_terms(space)
        for weight, (integrand, measure) in zip(self._weights, terms, strict=True):
            form += weight * integrand * measure
        return form

    def _assemble_load(self, integrand: Any) -> np.ndarray:
        form = ngsolve.LinearForm(self.space)
        form += integrand
        return form.Assemble().vec.FV().NumPy().copy()

    def _build_two_level_preconditioner(self) -> Any:
        """Combine a forward Gauss-Seidel sweep, a direct coarse solve and a backward sweep."""
        matrix = self._matrix
        if self._prolongation is None:
            self._prolongation = ngsolve.ConvertOperator(self.factored_space, self.space)
        prolongation = self._prolongation
        coarse_correction = prolongation @ self._factor @ prolongation.CreateTranspose()
        smoother = matrix.CreateSmoother()
        residual = matrix.CreateColVector()

        class TwoLevelPreconditioner(ngsolve.BaseMatrix):  # type: ignore[name-defined]
            """The method names are NGSolve's interface of a linear operator."""

            def Mult(self, right_hand_side: Any, solution: Any) -> None:
                solution[:] = 0
                smoother.Smooth(solution, right_hand_side)
                residual.data = right_hand_side - matrix * solution
                solution.data += coarse_correction * residual
                smoother.SmoothBack(solution, right_hand_side)

            def Shape(self) -> tuple[int, int]:
                return matrix.shape

            def CreateVector(self, is_column: bool) -> Any:
                return matrix.CreateColVector()

        return TwoLevelPreconditioner()


def _apply_operator(operator: Any, vectors: np.ndarray) -> np.ndarray:
    argument, product = (ngsolve.BaseVector(vectors.shape[1], complex=True) for _ in range(2))
    products = np.empty(vectors.shape, complex)
    for index, vector in enumerate(vectors):
        argument.FV().NumPy()[:] = vector
        product.data = operator * argument
        products[index] = product.FV().NumPy()
    return products


def _build_surface_measure(mesh: Any, faces: np.ndarray) -> Any:
    is_selected = np.isin(np.arange(mesh.GetNE(ngsolve.BND)), faces)
    return ngsolve.ds(definedonelements=ngsolve.BitArray(is_selected.tolist()))
