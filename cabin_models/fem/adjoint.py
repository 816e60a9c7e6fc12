"""The derivative of the pressure at points by the admittance of surfaces, from reciprocity."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from zetafield.cabin_models.air import STANDARD_AIR, Air
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.fem.porous_domains import FluidModel
from zetafield.cabin_models.fem.solved_field import load_solution
from zetafield.cabin_models.fem.solver import MAX_TOLERANCE
from zetafield.cabin_models.fem.sources import Piston, PointSource
from zetafield.cabin_models.materials import Material
from zetafield.cabin_models.spectrum import format_bins
from zetafield.cabin_models.validation import InputError, validate_array, validate_range

DEFAULT_GRADIENT_TOLERANCE = 3e-3  # relative error of each reduced solution
MAX_POINT_COUNT = 32  # each is one more load


@dataclass(frozen=True, eq=False)
class PressureGradients:
    """The pressure at E points, and its derivatives, for a time factor exp(+jωt).

    Attributes
    ----------
    frequencies : (F,) ndarray
        In Hz.
    points : (E, 3) ndarray
        In m.
    pressure : (E, F) complex ndarray
        In Pa.
    gradients : dict of str to (E, F) complex ndarray
        ∂p/∂β in Pa, for a uniform change of a surface's β = 1/ζ. By surface name.
    """

    frequencies: np.ndarray
    points: np.ndarray
    pressure: np.ndarray
    gradients: dict[str, np.ndarray]

    def __repr__(self) -> str:
        return (
            f"<PressureGradients: {len(self.points)} points, {len(self.gradients)} surfaces, "
            f"{format_bins(self.frequencies)}>"
        )


def solve_gradients(
    cabin: Cabin,
    materials: Mapping[str, Material],
    source: Piston | PointSource,
    frequencies: ArrayLike,
    ears: ArrayLike,
    surface_names: Sequence[str],
    *,
    air: Air = STANDARD_AIR,
    order: int | None = None,
    on_frequency: Callable[[], object] = lambda: None,
    domains: Mapping[str, FluidModel] | None = None,
    tolerance: float = DEFAULT_GRADIENT_TOLERANCE,
) -> PressureGradients:
    """Solve for the pressure at the ears, and for its derivative by each surface's admittance.

    The derivative is −jk ∫ G p dS over the surface, where G is the response to a unit load at the
    ear. So each ear costs one more load, for any number of surfaces. Results are cached.

    Parameters
    ----------
    cabin, materials, source, frequencies, air, on_frequency, domains, tolerance
        As for `solve`.
    ears : (E, 3) array_like
        In the air, in m.
    surface_names : sequence of str
        Surfaces of `cabin`. Each may have a material, be rigid, or be the face of a domain.
    order : int, optional
        Polynomial order. By default, the lowest that resolves the wavelength.

    Returns
    -------
    PressureGradients
    """
    from zetafield.cabin_models.fem.discretization import Discretization  # loads NGSolve

    validate_range("tolerance", tolerance, 0, MAX_TOLERANCE)
    points = validate_array("ears", ears, (None, 3))
    if len(points) > MAX_POINT_COUNT:
        raise InputError(
            f"There are {len(points)} ears; the limit for sensitivities is {MAX_POINT_COUNT}. Give "
            "fewer ears."
        )
    surfaces = [cabin.surface(name) for name in surface_names]
    discretization = Discretization(
        cabin,
        materials,
        source,
        frequencies,
        air=air,
        order=order,
        domains=domains or {},
        resolves_arrays=False,
    )
    discretization.validate_points("ear", points)

    @lru_cache(maxsize=1)
    def assemble_loads(system: Any) -> np.ndarray:
        ear_loads = [system.assemble_point_load(point) for point in points]
        return np.vstack([discretization.assemble_source_load(system), *ear_loads])

    @lru_cache(maxsize=1)
    def assemble_masses(system: Any) -> list[Any]:
        return [system.assemble_surface_mass(faces) for faces in surfaces]

    def compute_outputs(bin_index: int, solutions: np.ndarray) -> dict[str, np.ndarray]:
        system = discretization.get_system(bin_index)
        field = discretization.source_scales[bin_index] * solutions[:1]
        products = np.vstack([mass.multiply_vectors(field) for mass in assemble_masses(system)])
        return {
            "pressure": assemble_loads(system)[1:] @ field[0],
            "gradients": -1j * discretization.wavenumbers[bin_index] * (products @ solutions[1:].T),
        }

    paths = discretization.compute_cache_paths(float(tolerance), points, *surfaces)
    discretization.sweep_bins(paths, assemble_loads, compute_outputs, tolerance, on_frequency)
    outputs = [load_solution(path) for path in paths]
    pressure, gradients = (
        np.stack([output[key] for output in outputs], axis=-1) for key in ("pressure", "gradients")
    )
    gradients_by_name = dict(zip(surface_names, gradients, strict=True))
    return PressureGradients(discretization.frequencies, points, pressure, gradients_by_name)
