"""A finite-element solution as a `PressureField`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from zetafield.cabin_models import cache
from zetafield.cabin_models.air import Air
from zetafield.cabin_models.fem.netgen_mesh import locate_points
from zetafield.cabin_models.fem.solver_import import load_ngsolve
from zetafield.cabin_models.spectrum import format_bins
from zetafield.cabin_models.validation import InputError


@dataclass(frozen=True, eq=False)
class SolvedField:
    """A solution whose coefficients stay in the cache, in one file for each frequency.

    Attributes
    ----------
    frequencies : (F,) ndarray
        In Hz.
    air : Air
    mesh : ngsolve.Mesh
    solutions : list of (ngsolve.GridFunction, Path)
        For each frequency, a buffer of the solution's order and the file of its coefficients.
    """

    frequencies: np.ndarray
    air: Air
    mesh: Any
    solutions: list[tuple[Any, Path]]

    def __repr__(self) -> str:
        return f"<SolvedField: {self.mesh.ne} cells, {format_bins(self.frequencies)}>"

    def pressure(self, points: np.ndarray) -> np.ndarray:
        """Evaluate the pressure, for a time factor exp(+jωt).

        Parameters
        ----------
        points : (N, 3) ndarray
            In m.

        Returns
        -------
        (N, F) complex ndarray
            In Pa. NaN outside the air, and so in porous domains.
        """
        points = np.asarray(points, float)
        pressure = np.full((len(points), len(self.frequencies)), np.nan, complex)
        with load_ngsolve().TaskManager():
            point_indices, mesh_points = locate_points(self.mesh, points)
            if not point_indices.size:
                return pressure
            for bin_index, (function, path) in enumerate(self.solutions):
                function.vec.FV().NumPy()[:] = load_solution(path)["coefficients"]
                pressure[point_indices, bin_index] = function(mesh_points)[:, 0]
        return pressure


def load_solution(path: Path) -> dict[str, np.ndarray]:
    """Read the arrays that a sweep cached for one bin."""
    arrays = cache.load_arrays(path)
    if arrays is None:
        raise InputError(f"The cached solution {path} was removed or damaged. Solve again.")
    return arrays
