"""The command `comsol-check`: end-to-end tests of the installed COMSOL on two ducts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from zetafield.adapters.comsol import duct
from zetafield.adapters.comsol.datasets import list_datasets, select_dataset, select_mesh
from zetafield.adapters.comsol.exports import FIELD_FILE, MESH_FILE, ExportPlan, write_exports
from zetafield.adapters.comsol.live_field import LiveField
from zetafield.adapters.comsol.model import LiveModel
from zetafield.adapters.comsol.rational_admittance import (
    TRANSIENT_PHYSICS_TYPES,
    build_rational_boundary,
)
from zetafield.adapters.comsol.session import (
    DEFAULT_START_OPTIONS,
    StartOptions,
    remove_on_exit,
    save_model_copy,
    start_client,
    translate_comsol_errors,
)
from zetafield.adapters.comsol.write_back import write_rational_features
from zetafield.adapters.mesh_files import open_mesh
from zetafield.cabin_models.materials import Material
from zetafield.cabin_models.validation import InputError
from zetafield.config.schema import load_study
from zetafield.results.results import StudyResult
from zetafield.workflows.boundary_export import apply_impedance
from zetafield.workflows.desktop import plan_exports, substitute_exports
from zetafield.workflows.study import run_study

STUDY = {"surfaces": {duct.END_LABEL: {"placements": 1}}, "guidance": False}
LINING_PARAMETERS = {duct.RESISTIVITY_PARAMETER: duct.LINING_MATERIAL.resistivity}
LINING_BAND = (300, 900)  # Hz; excludes some solutions
LINING_STUDY = STUDY | {"comsol": {"parameters": LINING_PARAMETERS}, "band": LINING_BAND}
PROBES = np.linspace(0.1, 0.9, 7)[:, None] * duct.EXACT_FIELD.size  # m, on the duct's diagonal
LINING_PROBE = np.array([[0.43, 0.07, 0.07]])  # m

# A name, the limit, and a function of the model and a directory that returns the error.
CheckDefinition = tuple[str, float, Callable[[Any, Path], float]]


@dataclass(frozen=True)
class Check:
    """The result of one step of `check_comsol`.

    Attributes
    ----------
    name : str
    error : float
        Relative error of the pressure, or absolute error of 1/ζ. Infinite with a `failure`.
    limit : float
        Maximum error that passes; 0 for a step that compares no numbers.
    failure : str
        Why the step has no result, if so.
    """

    name: str
    error: float
    limit: float
    failure: str = ""

    @property
    def passed(self) -> bool:
        """Whether the error is within the limit."""
        return self.error <= self.limit

    def format_line(self) -> str:
        """Return the result as one line for the terminal."""
        line = f"{'ok' if self.passed else 'FAILED':7}{self.name}"
        if self.failure:
            return f"{line}: {self.failure}"
        return f"{line}: error {self.error:.2g}, limit {self.limit:g}" if self.limit else line


def check_comsol(options: StartOptions = DEFAULT_START_OPTIONS) -> Iterator[Check]:
    """Build and solve two ducts in new models, and test what zetafield assumes of COMSOL on them.

    Parameters
    ----------
    options : StartOptions

    Yields
    ------
    Check
        The result of each step, as soon as the step has finished.
    """
    client = start_client(options)
    yield from _run_checks(client, duct.build_duct, DUCT_CHECKS)
    yield from _run_checks(client, duct.build_lined_duct, LINED_DUCT_CHECKS)


def export_study(model: Any, study: Mapping[str, Any], directory: Path) -> ExportPlan:
    """Export what a study needs, with the calls that the method for COMSOL Desktop makes.

    Parameters
    ----------
    model : mph.Model
    study : mapping
    directory : Path

    Returns
    -------
    ExportPlan
    """
    live_model = LiveModel(model)
    plan = plan_exports(load_study(study), live_model.tree)
    write_exports(live_model, plan, directory)
    return plan


def _run_checks(
    client: Any, build_model: Callable[[Any], None], definitions: Sequence[CheckDefinition]
) -> Iterator[Check]:
    """A failed step does not stop the others, so that one run lists every difference."""
    with translate_comsol_errors("creating a model"):
        model = client.create()
    with remove_on_exit(client.java, model.java.tag()), TemporaryDirectory() as directory:
        build_model(model)
        for name, limit, compute_error in definitions:
            try:
                with translate_comsol_errors("checking"):
                    check = Check(name, compute_error(model, Path(directory)), limit)
            except InputError as error:
                check = Check(name, inf, limit, str(error))
            yield check


def _check_pressure(model: Any, _: Path) -> float:
    pressure = LiveField(LiveModel(model), PROBES).pressure(PROBES)
    return _compute_pressure_error(pressure, duct.EXACT_FIELD.pressure(PROBES))


def _check_live_inference(model: Any, _: Path) -> float:
    result = run_study(STUDY, model=model, progress=False)
    return _compute_admittance_error(result, duct.END_MATERIAL)


def _check_exported_inference(model: Any, directory: Path) -> float:
    export_study(model, STUDY, directory)
    study = STUDY | {
        "cabin": {"path": directory / MESH_FILE, "length_unit": "mm"},
        "field": {"path": directory / FIELD_FILE},
        "surfaces": {duct.END_LABEL: {"select": {"ids": duct.END_BOUNDARY}, "placements": 1}},
    }
    return _compute_admittance_error(run_study(study, progress=False), duct.END_MATERIAL)


def _check_exported_selections(model: Any, directory: Path) -> float:
    export_study(model, STUDY, directory)
    numbers = open_mesh(directory / MESH_FILE).selections.get(duct.END_LABEL)
    return _require_equal(numbers, [duct.END_BOUNDARY])


def _check_write_back(model: Any, _: Path) -> float:
    original_pressure = LiveField(LiveModel(model), PROBES).pressure(PROBES)
    result = run_study(STUDY, model=model, progress=False)
    duct.remove_reference_impedance(model)  # so that a write without effect cannot pass
    apply_impedance(STUDY, result, model=model)
    apply_impedance(STUDY, result, model=model)
    LiveField(LiveModel(model), PROBES).recompute_solution()
    pressure = LiveField(LiveModel(model), PROBES).pressure(PROBES)
    return _compute_pressure_error(pressure, original_pressure)


def _check_saved_copy(model: Any, directory: Path) -> float:
    name, path = model.name(), directory / "copy.mph"
    save_model_copy(model.java, path)
    return _require_equal((model.name(), path.is_file()), (name, True))


def _check_eigenfrequency_refusal(model: Any, _: Path) -> float:
    study = model.java.study().create("std2")
    study.create("eig", "Eigenfrequency")
    study.run()
    return _require_equal(_find_defects(model, "std2"), {"holds eigenmodes"})


def _check_rational_feature(model: Any, _: Path) -> float:
    physics = (
        model.java.component("comp1").physics().create("pate", TRANSIENT_PHYSICS_TYPES[-1], "geom1")
    )
    boundary = build_rational_boundary(
        duct.END_LABEL,
        [duct.END_BOUNDARY],
        constant=1e-3,
        complex_poles=[-2e3 + 5e3j],
        complex_residues=[1 + 2j],
    )
    write_rational_features(model.java, [boundary])
    feature = physics.feature(physics.feature().tags()[-1])
    arrays = {name: list(map(str, feature.getStringArray(name))) for name in boundary.arrays}
    return _require_equal(arrays, boundary.arrays)


def _check_domains(model: Any, _: Path) -> float:
    interface = LiveModel(model).interface
    lining_boundaries = interface.boundary_selections.get(duct.LINING_LABEL, [])
    lining_domains = interface.domain_selections.get(duct.LINING_LABEL)
    return _require_equal(
        (interface.air_domains, interface.porous_domains, lining_domains, len(lining_boundaries)),
        ([duct.AIR_DOMAIN], [duct.LINING_DOMAIN], [duct.LINING_DOMAIN], 6),
    )


def _check_dataset_selection(model: Any, _: Path) -> float:
    live_model = LiveModel(model)
    dataset = select_dataset(live_model.tree, live_model.interface)
    mesh = select_mesh(live_model.tree, live_model.interface)
    return _require_equal((dataset.study, mesh, dataset.frequency_unit), ("std2", "mesh2", "kHz"))


def _check_storage_setting(model: Any, _: Path) -> float:
    expected = {f'stores the pressure only on "{duct.END_LABEL}"'}
    return _require_equal(_find_defects(model, "std1"), expected)


def _check_unstored_pressure(model: Any, _: Path) -> float:
    step = model.java.study("std1").feature("freq")
    step.setEntry("outputmap", "acpr", "all")  # the solution stays as it was stored
    live_model = LiveModel(model)
    duct.store_on_selections(step, "sel1")
    datasets = list_datasets(live_model.tree, live_model.interface)
    tag = next((dataset.tag for dataset in datasets if dataset.study == "std1"), None)
    return _require_refusal(lambda: LiveField(live_model, PROBES, dataset=tag), "Store in Output")


def _check_dataset_domains(model: Any, _: Path) -> float:
    pressure = _open_lining_field(model).pressure(LINING_PROBE)
    return _require_equal(int(np.isfinite(pressure).sum()), 0)


def _check_lining_inference(model: Any, _: Path) -> float:
    result = run_study(LINING_STUDY, model=model, progress=False)
    return _compute_admittance_error(result, duct.LINING_MATERIAL)


def _check_desktop_exports(model: Any, directory: Path) -> float:
    plan = export_study(model, LINING_STUDY, directory)
    study = substitute_exports(load_study(LINING_STUDY), plan, directory, "mm")
    return _compute_admittance_error(run_study(study, progress=False), duct.LINING_MATERIAL)


def _check_lining_replacement(model: Any, _: Path) -> float:
    original_pressure = _open_lining_field(model).pressure(PROBES)
    result = run_study(LINING_STUDY, model=model, progress=False)
    _require_refusal(lambda: apply_impedance(LINING_STUDY, result, model=model), "interior")
    duct.remove_lining(model)
    apply_impedance(LINING_STUDY, result, model=model)
    LiveModel(model).solve_study("std2")
    return _compute_pressure_error(_open_lining_field(model).pressure(PROBES), original_pressure)


def _open_lining_field(model: Any) -> LiveField:
    return LiveField(LiveModel(model), PROBES, parameters=LINING_PARAMETERS, band=LINING_BAND)


def _find_defects(model: Any, study: str) -> set[str]:
    live_model = LiveModel(model)
    datasets = list_datasets(live_model.tree, live_model.interface)
    return {dataset.defect for dataset in datasets if dataset.study == study}


def _require_equal(actual: object, expected: object) -> float:
    if actual != expected:
        raise InputError(f"Found {actual}; expected {expected}.")
    return 0.0


def _require_refusal(operation: Callable[[], object], expected_text: str) -> float:
    try:
        operation()
    except InputError as error:
        if expected_text not in str(error):
            raise
        return 0.0
    raise InputError(f"The operation succeeded; expected a refusal with {expected_text!r}.")


def _compute_pressure_error(actual: np.ndarray, expected: np.ndarray) -> float:
    """Return the maximum over frequency of the relative RMS difference."""
    _require_equal(actual.shape, expected.shape)
    errors = np.linalg.norm(actual - expected, axis=0) / np.linalg.norm(expected, axis=0)
    return float(errors.max())


def _compute_admittance_error(result: StudyResult, material: Material) -> float:
    """Return the maximum over frequency of the absolute error of 1/ζ at the duct's end."""
    spectrum = result.surfaces[duct.END_LABEL].spectrum
    assert spectrum
    return float(abs(1 / spectrum.zeta - 1 / material.zeta(spectrum.frequencies)).max())


DUCT_CHECKS: list[CheckDefinition] = [
    ("pressure against the closed form", 0.01, _check_pressure),
    ("1/zeta from the live model", 0.01, _check_live_inference),
    ("1/zeta from exported files", 0.02, _check_exported_inference),
    ("selections in an exported mesh", 0, _check_exported_selections),
    ("pressure after writing back twice", 0.03, _check_write_back),
    ("the model's name after saving a copy", 0, _check_saved_copy),
    ("an eigenfrequency dataset is refused", 0, _check_eigenfrequency_refusal),
    ("the properties of a time-domain Impedance feature", 0, _check_rational_feature),
]
LINED_DUCT_CHECKS: list[CheckDefinition] = [
    ("air and porous domains, and selections of one label", 0, _check_domains),
    ("study, mesh and frequency unit of a sweep", 0, _check_dataset_selection),
    ("the setting Store in Output is read", 0, _check_storage_setting),
    ("pressure that was not stored is refused", 0, _check_unstored_pressure),
    ("no pressure is read in the porous domain", 0, _check_dataset_domains),
    ("1/zeta of the porous domain, from the live model", 0.02, _check_lining_inference),
    (
        "1/zeta of the porous domain, from the Desktop method's exports",
        0.02,
        _check_desktop_exports,
    ),
    ("pressure after replacing the porous domain", 0.03, _check_lining_replacement),
]
