"""`zetafield verify`: solve the cabin again with the written tables, and compare the levels."""

import logging
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
from rich import box
from rich.console import Group
from rich.table import Table

from zetafield.adapters.common.impedance_table import ImpedanceBoundary
from zetafield.adapters.comsol.write_back import write_impedance_features
from zetafield.adapters.comsol_table import read_comsol_table
from zetafield.cabin_models import materials
from zetafield.cabin_models.air import REFERENCE_AMPLITUDE
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.fem import DEFAULT_TOLERANCE, solve
from zetafield.cabin_models.field import PressureField, get_capabilities
from zetafield.cabin_models.validation import InputError
from zetafield.config.loader import ConfigSource
from zetafield.config.schema import Study, load_study
from zetafield.pipeline.field_sources import load_field
from zetafield.pipeline.geometry import open_geometry
from zetafield.pipeline.progress import StageFactory, show_progress
from zetafield.pipeline.solver_inputs import build_solver_arguments
from zetafield.results.stored import StoredResults, open_results
from zetafield.workflows.boundary_export import attach_boundary_numbers, build_boundaries

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Verification:
    """The levels at the ears before and after the round trip. Rich prints it as a table.

    Attributes
    ----------
    frequencies : (F,) ndarray
        In Hz.
    ears : (E, 3) ndarray
        In m.
    original_levels, recomputed_levels : (E, F) ndarray
        In dB re 20 µPa: of the study's field, and of the field with the written tables.
    tolerance : float
        Maximum `mean_difference`, in dB.
    """

    frequencies: np.ndarray
    ears: np.ndarray
    original_levels: np.ndarray
    recomputed_levels: np.ndarray
    tolerance: float

    @property
    def level_differences(self) -> np.ndarray:
        """The (E, F) absolute differences, in dB."""
        return abs(self.recomputed_levels - self.original_levels)

    @property
    def mean_difference(self) -> float:
        """The mean of `level_differences`, in dB."""
        return float(self.level_differences.mean())

    @property
    def passed(self) -> bool:
        """Whether `mean_difference` is within the tolerance."""
        return self.mean_difference <= self.tolerance

    def __repr__(self) -> str:
        return (
            f"<Verification: {len(self.ears)} ears, {len(self.frequencies)} bins, "
            f"mean difference {self.mean_difference:.3f} dB, "
            f"{'passed' if self.passed else 'failed'}>"
        )

    def __rich__(self) -> Group:
        table = Table("ear (m)", "mean (dB)", "max (dB)", "at (Hz)", box=box.SIMPLE_HEAD)
        for ear, differences in zip(self.ears, self.level_differences, strict=True):
            table.add_row(
                ", ".join(f"{coordinate:g}" for coordinate in ear),
                f"{differences.mean():.3f}",
                f"{differences.max():.3f}",
                f"{self.frequencies[differences.argmax()]:g}",
            )
        relation = "within" if self.passed else "more than"
        return Group(
            table,
            f"With the written tables, the levels differ by {self.mean_difference:.3f} dB on "
            f"average: {relation} {self.tolerance:g} dB.",
        )


def verify_impedance(
    study: ConfigSource, results: str | PathLike[str], *, model: Any = None, progress: bool = True
) -> Verification:
    """Compare the study's field with the field that the written impedance tables give.

    A COMSOL model is solved again in COMSOL. Any other cabin is solved by the built-in solver,
    which needs the extra `fem`.

    Parameters
    ----------
    study : path or mapping
        Needs the section `verify`.
    results : path
        The output directory of a run.
    model : mph.Model, optional
        Supplies the cabin and the field. It keeps the new impedance and the new solution.
    progress : bool
        Whether to show progress bars on standard error, if that is a terminal.

    Returns
    -------
    Verification
    """
    settings, stored_results = load_study(study), open_results(results)
    settings.validate_field_source(has_model=model is not None)
    if settings.verify is None:
        raise InputError("The study has no `verify`. Add it, with `ears`, a list of points in m.")
    ears = np.array(settings.verify.ears)
    with open_geometry(settings, model) as geometry, show_progress(progress) as start_stage:
        boundaries = _read_boundaries(stored_results, settings, geometry.cabin)
        field = load_field(settings, geometry, ears, start_stage)
        original_levels = _compute_levels(field, ears)
        if geometry.live_model and (recompute := get_capabilities(field).recompute):
            logger.info("Solving the COMSOL model again with %d tables", len(boundaries))
            write_impedance_features(
                geometry.live_model, attach_boundary_numbers(geometry, boundaries)
            )
            recompute()
            new_field = load_field(settings, geometry, ears, start_stage)
        else:
            new_field = _solve_with_tables(settings, geometry.cabin, boundaries, field, start_stage)
        recomputed_levels = _compute_levels(new_field, ears)
    return Verification(
        field.frequencies, ears, original_levels, recomputed_levels, settings.verify.tolerance
    )


def _read_boundaries(results: StoredResults, study: Study, cabin: Cabin) -> list[ImpedanceBoundary]:
    """Take each impedance from the written COMSOL table, as that file is what is verified."""
    boundaries = []
    for boundary in build_boundaries(results, study, cabin):
        if (path := results.surfaces[boundary.name].table) is None:
            raise InputError(
                f"The results list no COMSOL table for {boundary.name!r}, as the run trusted fewer "
                "than half of its bins. Run the study again with better data for that surface."
            )
        frequencies, impedance = read_comsol_table(path)
        table = replace(boundary.table, frequencies=frequencies, impedance=impedance)
        boundaries.append(replace(boundary, table=table))
    return boundaries


def _solve_with_tables(
    study: Study,
    cabin: Cabin,
    boundaries: list[ImpedanceBoundary],
    original_field: PressureField,
    start_stage: StageFactory,
) -> PressureField:
    """Run the built-in solver. A surface without a table keeps its prescribed material."""
    air = original_field.air or boundaries[0].table.air
    materials_by_surface = {}
    for boundary in boundaries:
        table = boundary.table.add_margins()
        zeta = table.impedance / air.impedance
        materials_by_surface[boundary.name] = materials.Table(table.frequencies, zeta)
    cabin = cabin.with_surfaces({boundary.name: boundary.faces for boundary in boundaries})
    return solve(
        **build_solver_arguments(study, cabin, materials_by_surface),
        frequencies=original_field.frequencies,
        air=air,
        tolerance=study.solve.tolerance if study.solve else DEFAULT_TOLERANCE,
        on_frequency=start_stage("Solving again", len(original_field.frequencies)),
    )


def _compute_levels(field: PressureField, ears: np.ndarray) -> np.ndarray:
    pressure = field.pressure(ears)
    if (outside_ears := ears[~np.isfinite(pressure).all(axis=1)]).size:
        raise InputError(
            f"The field is unknown at the ear {outside_ears[0].tolist()} m. Give points in the "
            "air, in metres, and a field over the whole cabin."
        )
    return 20 * np.log10(abs(pressure) / REFERENCE_AMPLITUDE)
