"""A cabin with its materials as finite-element systems, one for each polynomial order."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from zetafield.cabin_models import cache
from zetafield.cabin_models.air import Air
from zetafield.cabin_models.cabin import Cabin, validate_disjoint
from zetafield.cabin_models.fem.element_order import select_orders
from zetafield.cabin_models.fem.helmholtz import HelmholtzSystem, ngsolve
from zetafield.cabin_models.fem.netgen_mesh import build_ngsolve_mesh, locate_points
from zetafield.cabin_models.fem.porous_domains import (
    FluidModel,
    connect_domains,
    resolve_domains,
    validate_interfaces,
)
from zetafield.cabin_models.fem.reduced_sweep import FrequencySweep, SolutionCallback
from zetafield.cabin_models.fem.solved_field import SolvedField
from zetafield.cabin_models.fem.sources import Piston, PointSource
from zetafield.cabin_models.materials import Material
from zetafield.cabin_models.validation import InputError, validate_frequencies


class Discretization:
    """The systems of one problem, and the cache of their solutions.

    Parameters
    ----------
    cabin, materials, source, frequencies, air, order, domains
        See `solve`.
    resolves_arrays : bool
        See `select_orders`.

    Attributes
    ----------
    frequencies : (F,) ndarray
        In Hz.
    wavenumbers : (F,) ndarray
        Of the air, in rad/m.
    source_scales : (F,) complex ndarray
        The factor from the solution for `assemble_source_load` to the pressure in Pa.
    """

    def __init__(
        self,
        cabin: Cabin,
        materials: Mapping[str, Material],
        source: Piston | PointSource,
        frequencies: ArrayLike,
        *,
        air: Air,
        order: int | None,
        domains: Mapping[str, FluidModel],
        resolves_arrays: bool = True,
    ) -> None:
        if not cabin.cells:
            raise InputError("The mesh has walls only. To solve a field, give a mesh of the air.")
        self.frequencies = validate_frequencies(frequencies)
        self.wavenumbers = k = air.compute_wavenumber(self.frequencies)
        self._cabin, self._source, self._air = cabin, source, air
        strength = source.velocity if isinstance(source, Piston) else source.volume_velocity
        self.source_scales = 1j * k * air.impedance * strength
        surfaces = {name: cabin.surface(name) for name in materials}
        validate_disjoint(surfaces)
        walls = dict(surfaces)
        if isinstance(source, Piston):
            walls[source.surface] = cabin.surface(source.surface)
        domains = resolve_domains(cabin, domains)
        validate_interfaces(cabin, domains, walls)
        domain_cells = connect_domains(cabin, domains)

        weights: list[ArrayLike] = [1, -(k**2)]
        domain_wavenumbers = {}
        for name, model in domains.items():
            density, compressibility = model.compute_fluid(self.frequencies, air)
            weights += [1 / density, -(k**2) * compressibility]
            domain_wavenumbers[name] = k * np.sqrt(density * compressibility)
        weights += [1j * k / model.zeta(self.frequencies, air) for model in materials.values()]
        self._weights = np.stack(np.broadcast_arrays(*weights), axis=1).astype(complex)

        self._mesh = build_ngsolve_mesh(cabin, domain_cells)
        if isinstance(source, PointSource):
            self.validate_points("source", np.array([source.point], float))
        if order is None:
            self._orders = select_orders(
                cabin, self.frequencies, k, domain_wavenumbers, resolves_arrays=resolves_arrays
            )
        else:
            self._orders = np.full(len(k), order)
        self._systems = {
            bin_order: HelmholtzSystem(self._mesh, bin_order, list(surfaces.values()))
            for bin_order in np.unique(self._orders).tolist()
        }
        self._cache_directory = cache.get_cache_directory() / cache.compute_digest(
            cache.compute_source_digest("cabin_models"),
            ngsolve.__version__,
            cabin.points,
            *cabin.cells.values(),
            [len(cells) for cells in domain_cells],
            *(nodes for cells in domain_cells for nodes in cells.values()),
            *walls.values(),
            source,
            air,
        )

    def validate_points(self, description: str, points: np.ndarray) -> None:
        """Raise `InputError` unless all (N, 3) `points`, named `description`, are in the air."""
        inside_indices, _ = locate_points(self._mesh, points)
        if (outside_points := np.delete(points, inside_indices, axis=0)).size:
            raise InputError(
                f"The {description} at {outside_points[0].tolist()} m is not in the air. Give a "
                "point inside the cabin."
            )

    def get_system(self, bin_index: int) -> HelmholtzSystem:
        """Return the system that solves the bin `bin_index`."""
        return self._systems[self._orders[bin_index]]

    def assemble_source_load(self, system: HelmholtzSystem) -> np.ndarray:
        """Assemble the source's (1, unknown_count) load for `system`, without `source_scales`."""
        if isinstance(self._source, Piston):
            return system.assemble_surface_load(self._cabin.surface(self._source.surface))[None]
        return system.assemble_point_load(self._source.point)[None]

    def compute_cache_paths(self, *key_parts: object) -> list[Path]:
        """Name a file for each bin, after all of its inputs and after `key_parts`."""
        key = cache.compute_digest(*key_parts)
        return [
            self._cache_directory / f"{cache.compute_digest(weights, int(order), key)}.npz"
            for weights, order in zip(self._weights, self._orders, strict=True)
        ]

    def sweep_bins(
        self,
        paths: Sequence[Path],
        assemble_loads: Callable[[HelmholtzSystem], np.ndarray],
        compute_arrays: Callable[[int, np.ndarray], Mapping[str, np.ndarray]],
        tolerance: float,
        on_frequency: Callable[[], object],
    ) -> None:
        """Solve each bin whose file is missing from the cache, and write that file.

        Parameters
        ----------
        paths : sequence of Path
            The file of each bin.
        assemble_loads : callable
            Gives the (L, unknown_count) loads for a system.
        compute_arrays : callable
            Gives the content of a file from the bin's index and its solution for each load.
        tolerance, on_frequency
            See `solve`.
        """

        def build_callback(bin_indices: np.ndarray) -> SolutionCallback:
            def store_solutions(index: int, solutions: np.ndarray) -> None:
                bin_index = bin_indices[index]
                cache.store_arrays(paths[bin_index], compute_arrays(bin_index, solutions))
                on_frequency()

            return store_solutions

        is_missing = np.array([cache.load_arrays(path) is None for path in paths])
        for _ in range(np.count_nonzero(~is_missing)):
            on_frequency()
        for order in np.unique(self._orders[is_missing]):
            system = self._systems[order]
            bin_indices = np.flatnonzero(is_missing & (self._orders == order))
            FrequencySweep(
                system=system,
                frequencies=self.frequencies[bin_indices],
                weights=self._weights[bin_indices],
                loads=assemble_loads(system),
                tolerance=tolerance,
                on_solution=build_callback(bin_indices),
            ).solve_bins()
            system.release_matrices()

    def solve_field(self, tolerance: float, on_frequency: Callable[[], object]) -> SolvedField:
        """Solve the field of the source. See `solve` for `tolerance` and `on_frequency`."""

        def scale_solution(bin_index: int, solutions: np.ndarray) -> dict[str, np.ndarray]:
            return {"coefficients": self.source_scales[bin_index] * solutions[0]}

        paths = self.compute_cache_paths(float(tolerance))
        self.sweep_bins(paths, self.assemble_source_load, scale_solution, tolerance, on_frequency)
        functions = {
            order: ngsolve.GridFunction(system.space) for order, system in self._systems.items()
        }
        solutions = [
            (functions[order], path) for order, path in zip(self._orders, paths, strict=True)
        ]
        return SolvedField(self.frequencies, self._air, self._mesh, solutions)
