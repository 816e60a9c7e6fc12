"""Export of results as boundary conditions: into a live COMSOL model, or as files for a solver."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from zetafield.adapters.common.export_target import ExportTarget
from zetafield.adapters.common.impedance_table import (
    ImpedanceBoundary,
    ImpedanceTable,
)
from zetafield.adapters.common.output_directory import OutputDirectory
from zetafield.adapters.common.output_files import make_file_stems
from zetafield.adapters.common.unit_systems import SI_NAME, UNIT_SYSTEMS
from zetafield.adapters.comsol.file_writer import convert_to_rational, pair_with_boundary_numbers
from zetafield.adapters.comsol.session import save_model_copy, validate_new_model_file
from zetafield.adapters.comsol.write_back import write_impedance_features, write_rational_features
from zetafield.adapters.registry import (
    DEFAULT_WRITER,
    FORMATS_WITH_UNITS,
    TABLE_WRITERS,
    TRANSIENT_WRITER,
    WRITERS,
)
from zetafield.cabin_models.broadband.extension import MIN_TRUSTED_FRACTION, is_exportable
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.validation import InputError, error_context, format_list, resolve_name
from zetafield.config.export_keys import ExportSection
from zetafield.config.loader import ConfigSource
from zetafield.config.schema import Study, load_study
from zetafield.pipeline.geometry import Geometry, open_geometry
from zetafield.results.material_fits import extend_surface_spectrum
from zetafield.virtual_array.placement import MAX_SURFACE_DISTANCE
from zetafield.workflows.spectrum_sources import (
    OpenedSource,
    SpectrumSource,
    identify_source,
    open_source,
    select_spectra,
)

DEFAULT_OUTPUT_DIRECTORY = "boundary_conditions"
MAX_VALIDATED_CENTRES = 4  # patch centres per surface that are compared with the study's cabin
MAX_LISTED_BINS = 40  # interpolated frequencies in a note
RATIONAL_FORMATS = (TRANSIENT_WRITER, "rational")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ExportResult:
    """The outcome of `apply_impedance`.

    Attributes
    ----------
    files : list of Path
        The files that were written.
    notes : list of str
        For each surface, its measured and written bands, its model and its interpolated bins.
    """

    files: list[Path]
    notes: list[str]

    def __repr__(self) -> str:
        return f"<ExportResult: {len(self.notes)} surfaces, {len(self.files)} files>"


def apply_impedance(
    study: ConfigSource | Study | None,
    results: SpectrumSource,
    out: str | PathLike[str] | None = None,
    *,
    model: Any = None,
    to: str | None = None,
    units: str | None = None,
    only: Sequence[str] = (),
    band: Sequence[float] | None = None,
    angle: float | None = None,
) -> ExportResult:
    """Write the impedances in `results` as boundary conditions on the study's surfaces.

    Parameters
    ----------
    study : path, mapping, Study or None
        None is allowed for a format in `TABLE_WRITERS`, which needs no mesh.
    results : StudyResult, StoredResults, mapping or path
        The result of a run or its output directory, spectra by name, or a material file that is
        named after its surface.
    out : path, optional
        For a COMSOL model, a new .mph file to save it to. Otherwise the output directory.
    model : mph.Model, optional
        A model to modify in memory, instead of the study's `cabin.path`.
    to : str, optional
        A name in `WRITERS` or `TABLE_WRITERS`. By default, the solver of the study's mesh.
    units : str, optional
        The unit system of a deck, such as "mm-t-s".
    only : sequence of str
        The surfaces to write. By default, all.
    band : (float, float), optional
        In Hz. By default the study's `export.band`, or 20 Hz to twice the top bin.
    angle : float, optional
        The angle of incidence in radians, for trim that does not react locally. By default the
        study's `export.angle`, or 54.7°.

    Returns
    -------
    ExportResult
    """
    settings = None if study is None else load_study(study)
    export = (settings.export if settings else ExportSection()).override_values(band, angle)
    solver = resolve_name("solver", to, [*WRITERS, *TABLE_WRITERS]) if to else None
    output_path = None if out is None else Path(out)
    directory = output_path or Path(DEFAULT_OUTPUT_DIRECTORY)
    sources, results = identify_source(results, directory), open_source(results)
    if solver and solver in TABLE_WRITERS:
        tables = build_tables(results, export, only)
        files = _write_files(settings, sources, directory, _render_tables(tables, solver, units))
    elif settings:
        settings = settings.model_copy(update={"export": export})
        files, tables = _apply_to_cabin(settings, results, output_path, model, solver, units, only)
    else:
        raise InputError(
            f"The study is missing, which --to {solver or 'SOLVER'} needs for its mesh. Give it, "
            f"or one of these formats as --to: {format_list(TABLE_WRITERS)}."
        )
    notes = [describe_table(name, table) for name, table in tables.items()]
    if solver in RATIONAL_FORMATS:
        summaries = [table.rational_fit.summary for table in tables.values()]
        notes = [f"{note} {summary}" for note, summary in zip(notes, summaries, strict=True)]
    return ExportResult(files, notes)


def build_tables(
    results: OpenedSource, export: ExportSection, only: Sequence[str] = ()
) -> dict[str, ImpedanceTable]:
    """Build the table of each surface in the results.

    Parameters
    ----------
    results : StudyResult, StoredResults or mapping
    export : ExportSection
    only : sequence of str
        The surfaces to include. By default, all.

    Returns
    -------
    dict of str to ImpedanceTable
    """
    tables = {}
    for name, spectrum in select_spectra(results, only).items():
        if spectrum is None or not is_exportable(spectrum):
            trusted_fraction = 0 if spectrum is None else spectrum.trusted.mean()
            raise InputError(
                f"Only {trusted_fraction:.0%} of the bins of {name!r} are trusted; a boundary "
                f"condition needs {MIN_TRUSTED_FRACTION:.0%}. Measure the surface again, or name "
                "the other surfaces with --only."
            )
        source = extend_surface_spectrum(spectrum, export.angle_radians)
        tables[name] = ImpedanceTable.from_source(source, export.band)
    return tables


def build_boundaries(
    results: OpenedSource, study: Study, cabin: Cabin, only: Sequence[str] = ()
) -> list[ImpedanceBoundary]:
    """Build the boundary condition of each surface in the results.

    Parameters
    ----------
    results : StudyResult, StoredResults or mapping
    study : Study
    cabin : Cabin
        With the study's surfaces. Its mesh may differ from the one that gave the results.
    only : sequence of str
        The surfaces to include. By default, all.

    Returns
    -------
    list of ImpedanceBoundary
    """
    boundaries = []
    for name, table in build_tables(results, study.export, only).items():
        faces = cabin.surface(resolve_name("surface", name, study.surfaces))
        if not isinstance(results, Mapping):
            _validate_patch_centres(name, results.surfaces[name].centres, cabin, faces)
        boundaries.append(ImpedanceBoundary(name, faces, table))
    return boundaries


def attach_boundary_numbers(
    geometry: Geometry, boundaries: Sequence[ImpedanceBoundary]
) -> list[tuple[ImpedanceBoundary, list[int]]]:
    """Pair each boundary condition with its COMSOL boundary numbers in a study's geometry.

    Parameters
    ----------
    geometry : Geometry
    boundaries : sequence of ImpedanceBoundary

    Returns
    -------
    list of (ImpedanceBoundary, list of int)
        The lists are empty if the mesh is not from COMSOL.
    """
    return pair_with_boundary_numbers(boundaries, geometry.mesh, geometry.mesh_cabin)


def describe_table(surface_name: str, table: ImpedanceTable) -> str:
    """Return one line with the bands, the model and the untrusted bins of a surface's `table`."""
    source, (low, high) = table.source, table.source.band
    untrusted = source.spectrum.frequencies[~source.spectrum.trusted]
    interpolated = untrusted[(untrusted > low) & (untrusted < high)].tolist()
    incidence = "" if source.angle is None else f", at {np.degrees(source.angle):.3g}° incidence"
    return (
        f"{surface_name}: measured from {low:g} to {high:g} Hz{incidence}; written from "
        f"{table.band[0]:g} to {table.band[1]:g} Hz with {source.model_description}. "
        f"Interpolated, as not trusted (Hz): {format_list(interpolated, MAX_LISTED_BINS)}."
    )


def _apply_to_cabin(
    study: Study,
    results: OpenedSource,
    output_path: Path | None,
    model: Any,
    solver: str | None,
    units: str | None,
    only: Sequence[str],
) -> tuple[list[Path], dict[str, ImpedanceTable]]:
    has_model = model is not None or study.cabin.is_model
    modifies_model = has_model and solver in (None, DEFAULT_WRITER, TRANSIENT_WRITER)
    if modifies_model:
        if model is None and output_path is None and study.cabin.path:
            output_path = Path(f"{study.cabin.path.stem}_zetafield.mph")
        if output_path:
            validate_new_model_file(output_path)
    with open_geometry(study, model) as geometry:
        boundaries = build_boundaries(results, study, geometry.cabin, only)
        if modifies_model:
            files = _write_into_model(study, geometry, boundaries, solver, output_path)
        else:
            texts = _render_files(study, geometry, boundaries, solver, units)
            directory = output_path or Path(DEFAULT_OUTPUT_DIRECTORY)
            files = _write_files(study, frozenset(), directory, texts)
    return files, {boundary.name: boundary.table for boundary in boundaries}


def _render_tables(
    tables: Mapping[str, ImpedanceTable], format_name: str, units: str | None
) -> dict[str, str]:
    units = resolve_name("unit system", units or SI_NAME, UNIT_SYSTEMS)
    if units != SI_NAME and format_name not in FORMATS_WITH_UNITS:
        raise InputError(
            f"--units is {units}, but {format_name} is always in {SI_NAME}. Omit --units."
        )
    texts: dict[str, str] = {}
    stems = make_file_stems(tables)
    for name, table in tables.items():
        with error_context(name):
            files = TABLE_WRITERS[format_name](table, units)
        texts |= {stems[name] + suffix: text for suffix, text in files.items()}
    return texts


def _validate_patch_centres(
    name: str, centres: np.ndarray, cabin: Cabin, faces: np.ndarray
) -> None:
    """Reject results whose patches are not on these faces, as they are of another cabin."""
    triangles = np.flatnonzero(cabin.boundary.get_triangle_mask(faces))
    for centre in centres[:MAX_VALIDATED_CENTRES]:
        closest_point = cabin.boundary.find_closest_point(centre, triangles)[0]
        distance = np.linalg.norm(closest_point - centre)
        if distance > MAX_SURFACE_DISTANCE:
            raise InputError(
                f"The results for {name!r} have a patch at {centre.round(3).tolist()} m, "
                f"{distance:.2g} m from that surface in this study; expected at most "
                f"{MAX_SURFACE_DISTANCE:g} m. Give the study that produced the results."
            )


def _render_files(
    study: Study,
    geometry: Geometry,
    boundaries: Sequence[ImpedanceBoundary],
    solver: str | None,
    units: str | None,
) -> dict[str, str]:
    deck = geometry.mesh.deck
    if solver is None:
        solver = resolve_name("solver", deck.solver, WRITERS) if deck else DEFAULT_WRITER
    target = ExportTarget(
        cabin=geometry.mesh_cabin,
        mesh=geometry.mesh,
        metres_per_unit=geometry.metres_per_unit,
        units=units,
        air_domains=study.cabin.domains,
        physics=study.comsol.physics,
        transient_physics=study.comsol.transient_physics,
    )
    writer = WRITERS[solver]
    writer.validate_target(target)
    logger.info("Rendering %d boundary conditions for %s.", len(boundaries), solver)
    return writer.render_files(boundaries, target)


def _write_files(
    study: Study | None, result_sources: frozenset[str], directory: Path, texts: Mapping[str, str]
) -> list[Path]:
    """The job is identified by the study or, without one, by `result_sources`."""
    output = OutputDirectory(
        path=directory,
        output_type="boundary conditions",
        sources=study.get_job_sources(directory) if study else result_sources,
        input_paths=study.input_paths if study else (),
        unverified_files={name for name in texts if _has_zetafield_header(directory / name)},
        removes_stale_files=False,  # a deck may include a file from a run with another `only`
    )
    with output.publish_files() as staging_directory:
        for name, text in texts.items():
            (staging_directory / name).write_text(text, "utf-8")
    return [directory / name for name in texts]


def _has_zetafield_header(path: Path) -> bool:
    return path.is_file() and path.read_bytes().lstrip(b"%$*/! ").startswith(b"zetafield ")


def _write_into_model(
    study: Study,
    geometry: Geometry,
    boundaries: Sequence[ImpedanceBoundary],
    solver: str | None,
    model_path: Path | None,
) -> list[Path]:
    """Modify the live model, and save it if there is a `model_path`."""
    assert geometry.live_model
    if model_path:
        model_path.parent.mkdir(parents=True, exist_ok=True)
    logger.info("Writing %d boundary conditions into the COMSOL model.", len(boundaries))
    numbered_boundaries = attach_boundary_numbers(geometry, boundaries)
    if solver == TRANSIENT_WRITER:
        rational_boundaries = convert_to_rational(numbered_boundaries)
        physics = study.comsol.transient_physics
        write_rational_features(geometry.live_model.java, rational_boundaries, physics)
    else:
        write_impedance_features(geometry.live_model, numbered_boundaries)
    if model_path is None:
        return []
    save_model_copy(geometry.live_model.java, model_path)
    return [model_path]
