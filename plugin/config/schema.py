"""The top level of a study file, and the checks that span its sections."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from zetafield.adapters.common.output_directory import format_source_path
from zetafield.cabin_models.materials.fitted_layers import FittedMaterial
from zetafield.cabin_models.validation import InputError, error_context, resolve_name
from zetafield.config.array_keys import AirSection, ArraySection
from zetafield.config.engine_keys import parse_engine
from zetafield.config.export_keys import ExportSection
from zetafield.config.loader import ConfigSource, load_section
from zetafield.config.measured_keys import MeasuredSection
from zetafield.config.plan_keys import PlanSection
from zetafield.config.sections import (
    CabinSection,
    ComsolSection,
    FieldSection,
    NoiseSection,
    ScenarioSection,
    SolveSection,
    SurfaceSection,
    VerifySection,
)
from zetafield.config.values import Number, Section, wrap_scalar
from zetafield.inference.registry import DEFAULT_ENGINE
from zetafield.virtual_array.geometry import TwoLayerArray

MAX_SCENARIO_COUNT = 50


def _normalize_surfaces(raw_value: Any) -> Any:
    """Convert a name or a list of names to a mapping from each name to its settings."""
    surfaces = wrap_scalar(raw_value)
    if isinstance(surfaces, list) and all(isinstance(name, str | int) for name in surfaces):
        surfaces = dict.fromkeys(surfaces)
    if not isinstance(surfaces, dict):
        raise InputError("Expected a list of names, or a mapping from each name to its settings.")
    return {str(name): {} if entry is None else entry for name, entry in surfaces.items()}


class Study(Section):
    """The validated settings of a study.

    Attributes
    ----------
    cabin : CabinSection
    field : FieldSection or None
    solve : SolveSection or None
    comsol : ComsolSection
    surfaces : dict of str to SurfaceSection
    array : ArraySection
        The default for all surfaces.
    band : (float, float) or None
        In Hz.
    air : AirSection or None
    noise : NoiseSection or None
    engine : EngineSelection
    guidance : bool
        Whether a run also computes the map and the plan.
    plan : PlanSection
    scenarios : dict of str to ScenarioSection
    verify : VerifySection or None
    export : ExportSection
    """

    cabin: CabinSection = CabinSection()
    field: FieldSection | None = None
    solve: SolveSection | None = None
    comsol: ComsolSection = ComsolSection()
    surfaces: Annotated[
        dict[str, SurfaceSection], BeforeValidator(_normalize_surfaces), Field(min_length=1)
    ]
    array: ArraySection = ArraySection()
    band: tuple[Number, Number] | None = None
    air: AirSection | None = None
    noise: NoiseSection | None = None
    engine: Annotated[Any, PlainValidator(parse_engine)] = Field(
        DEFAULT_ENGINE, validate_default=True
    )
    guidance: bool = True
    plan: PlanSection = PlanSection()
    scenarios: dict[str, ScenarioSection] = Field(
        default_factory=dict, max_length=MAX_SCENARIO_COUNT
    )
    verify: VerifySection | None = None
    export: ExportSection = ExportSection()
    _path: Path | None = None  # of the study file; None for a mapping

    @model_validator(mode="after")
    def _validate_sections(self) -> Self:
        if self.field and self.solve:
            raise InputError("`field` and `solve` are both given. Remove one.")
        if not any(surface.placements or surface.measured for surface in self.surfaces.values()):
            raise InputError(
                "Every surface has placements: 0; expected at least one with `placements` or "
                "`measured`."
            )
        for name in self.surfaces:
            with error_context(f"In the array of {name!r}"):
                self.get_array(name)
        for name in self.scenarios:
            with error_context(f"In scenarios.{name}"):
                self.apply_scenario(name)
        return self

    @property
    def virtual_surfaces(self) -> list[str]:
        """The names of the surfaces that get virtual arrays."""
        return [
            name
            for name, surface in self.surfaces.items()
            if surface.placements and not surface.measured
        ]

    @property
    def needs_cabin(self) -> bool:
        """Whether a run has to open the cabin."""
        has_positioned_patch = any(
            patch.at and patch.curvature is None
            for surface in self.surfaces.values()
            for patch in surface.measured
        )
        return bool(self.cabin.path or self.virtual_surfaces or has_positioned_patch)

    @property
    def unspecified_air_properties(self) -> list[str]:
        """The properties of an exported field's air that have to be estimated or assumed."""
        if not self.field or (self.air and self.air.temperature is not None):
            return []
        return [key for key in ("sound_speed", "density") if not getattr(self.air, key, None)]

    @property
    def input_paths(self) -> list[Path]:
        """The paths of all inputs that the study names."""
        fields = [self.field, *(scenario.field for scenario in self.scenarios.values())]
        paths = [self.cabin.path]
        paths += [field.path for field in fields if field]
        paths += [surface.reference for surface in self.surfaces.values()]
        materials = [surface.material for surface in self.surfaces.values()]
        materials += [
            item for scenario in self.scenarios.values() for item in scenario.materials.values()
        ]
        paths += [item.path for item in materials if isinstance(item, FittedMaterial)]
        for surface in self.surfaces.values():
            paths += [path for patch in surface.measured for path in patch.input_paths]
        return [path for path in paths if path]

    def validate_field_source(self, *, has_model: bool) -> None:
        """Raise `InputError` if nothing supplies a pressure field.

        Parameters
        ----------
        has_model : bool
            Whether the caller passed a live COMSOL model.
        """
        if not (self.field or self.solve or has_model or self.cabin.is_model):
            raise InputError("The study has no field. Give either `field`, an export, or `solve`.")

    def get_job_sources(self, directory: Path) -> frozenset[str]:
        """Identify the job: by the study file, or for a mapping by each surface and its data.

        Parameters
        ----------
        directory : Path
            The output directory.

        Returns
        -------
        frozenset of str
        """
        if self._path:
            return frozenset({format_source_path(self._path, directory)})
        model_paths = [
            section.path for section in (self.cabin, self.field) if section and section.path
        ]
        sources: set[str] = set()
        for name, surface in self.surfaces.items():
            recording_paths = [path for patch in surface.measured for path in patch.recording_paths]
            if paths := recording_paths or model_paths:
                sources |= {f"{name} from {format_source_path(path, directory)}" for path in paths}
            else:
                sources.add(name)
        return frozenset(sources)

    def apply_scenario(self, name: str) -> Self:
        """Copy the study with the changes of one scenario.

        Parameters
        ----------
        name : str
            A key of `scenarios`.

        Returns
        -------
        Study
        """
        scenario = self.scenarios[name]
        if (scenario.source or scenario.materials) and not self.solve:
            raise InputError(
                "`source` and `materials` need `solve`, which the study lacks. Give the scenario "
                "a `field` instead."
            )
        surfaces = dict(self.surfaces)
        for raw_name, material in scenario.materials.items():
            surface = resolve_name("surface", raw_name, surfaces)
            surfaces[surface] = surfaces[surface].model_copy(update={"material": material})
        changes: dict[str, Any] = {"surfaces": surfaces, "comsol": scenario.comsol or self.comsol}
        if scenario.field:
            changes |= {"field": scenario.field, "solve": None}
        elif self.solve and scenario.source:
            changes["solve"] = self.solve.model_copy(update={"source": scenario.source})
        return self.model_copy(update=changes)

    def serialize_settings(self) -> dict[str, Any]:
        """Return the specified settings as built-in types, for display in the report."""
        return _serialize_value(self)

    def get_array(self, surface: str) -> TwoLayerArray:
        """Merge a surface's array settings with the study's and the defaults.

        Parameters
        ----------
        surface : str
            A key of `surfaces`.

        Returns
        -------
        TwoLayerArray
        """
        study_array = self.array.override_array(TwoLayerArray())
        return self.surfaces[surface].array.override_array(study_array)

    def get_measured_patches(self, surface: str) -> list[MeasuredSection]:
        """List a surface's measured patches, with the study's air, band and array as defaults.

        Parameters
        ----------
        surface : str
            A key of `surfaces`.

        Returns
        -------
        list of MeasuredSection
        """
        section = self.surfaces[surface]
        array_defaults = self.array.specified_values | section.array.specified_values
        patches = []
        for patch in section.measured:
            changes = {
                "air": patch.air or self.air,
                "band": patch.band or self.band,
                "array": ArraySection(**(array_defaults | patch.array.specified_values)),
            }
            patches.append(patch.model_copy(update=changes))
        return patches


def _serialize_value(value: Any) -> Any:
    if isinstance(value, Section):
        value = {key: item for key, item in value if key in value.model_fields_set}
    if isinstance(value, dict):
        return {key: _serialize_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_serialize_value(item) for item in value]
    if isinstance(value, float):
        return float(value)  # np.float64 is a subclass
    if isinstance(value, Path):
        return value.name  # a report may be shared, so it shows no directory
    if isinstance(value, str | int):
        return value
    return " ".join(str(value).split())


def load_study(study: ConfigSource | Study) -> Study:
    """Load and validate a study.

    Parameters
    ----------
    study : path, mapping or Study
        A YAML file, or a mapping with the same keys. A `Study` is returned unchanged.

    Returns
    -------
    Study
    """
    if isinstance(study, Study):
        return study
    settings = load_section(Study, study)
    settings._path = None if isinstance(study, Mapping) else Path(study)
    return settings
