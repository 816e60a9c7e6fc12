"""The sections of a study file. Lengths are in metres, whatever the mesh's unit."""

from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PlainValidator, TypeAdapter, model_validator

from zetafield.adapters.common.units import INTERNAL_TIME_CONVENTION
from zetafield.adapters.comsol.interface import AcousticInterface
from zetafield.adapters.comsol.session import StartOptions
from zetafield.cabin_models.fem import (
    DEFAULT_TOLERANCE,
    MAX_ORDER,
    MAX_TOLERANCE,
    Piston,
    PointSource,
)
from zetafield.cabin_models.selection import Selection
from zetafield.cabin_models.validation import InputError, validate_frequencies
from zetafield.config.array_keys import ArraySection
from zetafield.config.domain_keys import DomainValue
from zetafield.config.material_keys import parse_material_entry
from zetafield.config.measured_keys import MeasuredPatches
from zetafield.config.values import Angle, Names, Number, Point, Section, StudyPath, wrap_scalar

MAX_POINT_COUNT = 1000  # placements on one surface, or ears
MAX_FREQUENCY_COUNT = 5000  # frequencies to solve

PointList = Annotated[list[Point], Field(min_length=1, max_length=MAX_POINT_COUNT)]
PlacementCount = Annotated[int, Field(ge=0, le=MAX_POINT_COUNT)]
FrequencyList = Annotated[list[Number], Field(max_length=MAX_FREQUENCY_COUNT)]
MaterialValue = Annotated[Any, PlainValidator(parse_material_entry)]


class CabinSection(Section):
    """The cabin's mesh.

    Attributes
    ----------
    path : Path or None
        A mesh file or a COMSOL model.
    length_unit : str
    domains : tuple of str
        The domains that hold air.
    porous_domains : tuple of str
        The domains that are not air, and whose faces towards the air are surfaces.
    mesh : str or None
        The tag of the mesh, where the file has several.
    air_point : (float, float, float) or None
        A point in the air in m, which orients walls that are not closed.
    """

    path: StudyPath | None = None
    length_unit: str = "m"
    domains: Names = ()
    porous_domains: Names = ()
    mesh: str | None = None
    air_point: Point | None = None
    _interface: AcousticInterface | None = None

    @property
    def interface(self) -> AcousticInterface | None:
        """The interface of the mesh in `path`, if the method for COMSOL Desktop exported it."""
        return self._interface

    @property
    def is_model(self) -> bool:
        """Whether `path` is a COMSOL model."""
        return self.path is not None and self.path.suffix.lower() == ".mph"

    def substitute_mesh(
        self, path: Path, length_unit: str, interface: AcousticInterface | None
    ) -> Self:
        """Copy the section with a mesh that was exported from a COMSOL model.

        Parameters
        ----------
        path : Path
        length_unit : str
        interface : AcousticInterface or None
            Supplies what the file lacks: the air, and possibly the selections.

        Returns
        -------
        CabinSection
        """
        section = self.model_copy(update={"path": path, "length_unit": length_unit, "mesh": None})
        section._interface = interface
        return section


class FieldSection(Section):
    """An exported pressure field.

    Attributes
    ----------
    path, length_unit, time_convention, expression, parameters, frequency_unit, frequencies
        The arguments of `zetafield.adapters.fields.read_field`.
    """

    path: StudyPath
    length_unit: str | None = None
    time_convention: str = INTERNAL_TIME_CONVENTION
    expression: str | None = None
    parameters: dict[str, Number] | None = None
    frequency_unit: str = "Hz"
    frequencies: FrequencyList | None = None


class ComsolSection(Section):
    """The solution to read from a COMSOL model that has several, and how to start COMSOL.

    Attributes
    ----------
    physics, dataset : str or None
        The acoustics interface and the solution dataset.
    parameters : dict of str to float or None
        The values of swept parameters.
    transient_physics : str or None
        The time-domain acoustics interface that `apply` writes to.
    version, cores, classkit
        The fields of `StartOptions`.
    """

    physics: str | None = None
    dataset: str | None = None
    parameters: dict[str, Number] | None = None
    transient_physics: str | None = None
    version: str | None = None
    cores: int | None = None
    classkit: bool = False

    @model_validator(mode="after")
    def _validate_start_options(self) -> Self:
        self.build_start_options()
        return self

    def build_start_options(self) -> StartOptions:
        """Return the options that this section specifies."""
        version = self.version and self.version.replace(",", ".")  # a decimal comma
        return StartOptions(version, self.cores, self.classkit)


class SelectSection(Section):
    """The conditions that select a surface's faces.

    Attributes
    ----------
    ids, box, normal, normal_angle, crease_angle, near
        The fields of `Selection`. Angles are in degrees.
    """

    ids: Names = ()
    box: tuple[Point, Point] | None = None
    normal: Point | None = None
    normal_angle: Angle = Selection.normal_angle
    crease_angle: Angle | None = None
    near: Point | None = None

    def build_selection(self) -> Selection:
        """Return the selection that this section specifies."""
        return Selection(**self.model_dump())


def _parse_placements(raw_value: Any) -> int | list[Point]:
    if isinstance(raw_value, list):
        return TypeAdapter(PointList).validate_python(raw_value)
    return TypeAdapter(PlacementCount).validate_python(raw_value)


class SurfaceSection(Section):
    """One surface of the study.

    Attributes
    ----------
    select : SelectSection or None
        Without it, the mesh's surface of the same name is used.
    array : ArraySection
        Overrides the study's array.
    placements : int or list of (float, float, float)
        The number of virtual arrays, or their centres in m.
    material : Material or None
        For the solver and for comparison. Inference never sees it.
    measured : tuple of MeasuredSection
        Measured patches, which replace the virtual arrays.
    reference : Path or None
        A table of ζ, or a material file, that the report draws for comparison.
    """

    select: SelectSection | None = None
    array: ArraySection = ArraySection()
    placements: Annotated[Any, PlainValidator(_parse_placements)] = 4
    material: MaterialValue = None
    measured: MeasuredPatches = ()
    reference: StudyPath | None = None

    @model_validator(mode="after")
    def _validate_key_combination(self) -> Self:
        if self.measured and self.placements and "placements" in self.model_fields_set:
            raise InputError("`measured` and `placements` are both given. Remove one.")
        return self


class SourceSection(Section):
    """A vibrating surface or a point source.

    Attributes
    ----------
    surface : str or None
    velocity : float
        Normal velocity of `surface`, in m/s.
    point : (float, float, float) or None
        In m.
    volume_velocity : float
        Strength of the source at `point`, in m³/s.
    """

    surface: str | None = None
    velocity: Number = Piston.velocity
    point: Point | None = None
    volume_velocity: Number = PointSource.volume_velocity

    @model_validator(mode="after")
    def _validate_source(self) -> Self:
        self.build_source()
        return self

    def build_source(self) -> Piston | PointSource:
        """Return the source that this section specifies."""
        has_only_piston_keys = self.model_fields_set <= {"surface", "velocity"}
        has_only_point_keys = self.model_fields_set <= {"point", "volume_velocity"}
        if has_only_piston_keys and self.surface is not None and self.velocity:
            return Piston(self.surface, self.velocity)
        if has_only_point_keys and self.point is not None and self.volume_velocity:
            return PointSource(self.point, self.volume_velocity)
        raise InputError(
            f"`source` is {self.model_dump(exclude_unset=True)}; expected either a surface with a "
            "nonzero velocity, or a point with a nonzero volume_velocity."
        )


class FrequencyRangeSection(Section):
    """Evenly spaced frequencies.

    Attributes
    ----------
    start, stop : float
        The first and the last frequency, in Hz.
    count : int
    """

    start: Number
    stop: Number
    count: Annotated[int, Field(ge=1, le=MAX_FREQUENCY_COUNT)]


def _parse_frequencies(raw_value: Any) -> np.ndarray:
    if isinstance(raw_value, dict):
        section = FrequencyRangeSection.model_validate(raw_value)
        return validate_frequencies(np.linspace(section.start, section.stop, section.count))
    frequencies = TypeAdapter(FrequencyList).validate_python(wrap_scalar(raw_value))
    return validate_frequencies(sorted(frequencies))


class SolveSection(Section):
    """The settings of the built-in solver.

    Attributes
    ----------
    frequencies : (F,) ndarray
        In Hz, increasing.
    source : SourceSection
    order : int or None
        Polynomial order of the elements. By default it depends on the frequency.
    domains : dict of str to FluidModel
        The equivalent fluid of each porous domain that is solved.
    tolerance : float
        Maximum estimated relative error of a bin that is solved in a reduced basis.
    """

    frequencies: Annotated[Any, PlainValidator(_parse_frequencies)]
    source: SourceSection
    order: Annotated[int, Field(ge=1, le=MAX_ORDER)] | None = None
    domains: dict[str, DomainValue] = Field(default_factory=dict)
    tolerance: Annotated[Number, Field(ge=0, le=MAX_TOLERANCE)] = DEFAULT_TOLERANCE


class NoiseSection(Section):
    """Noise that is added to the virtual microphones.

    Attributes
    ----------
    snr : float
        Signal-to-noise ratio in dB.
    seed : int
    """

    snr: Annotated[Number, Field(ge=0, le=300)]
    seed: Annotated[int, Field(ge=0)] = 0


def _parse_sensitivity(raw_value: Any) -> bool | tuple[float, float]:
    if isinstance(raw_value, list | tuple):
        return TypeAdapter(tuple[Number, Number]).validate_python(raw_value)
    return TypeAdapter(bool).validate_python(raw_value)


class VerifySection(Section):
    """The ears, for `verify_impedance` and for the sensitivity of their level.

    Attributes
    ----------
    ears : list of (float, float, float)
        The points at which levels are compared, in m.
    source : SourceSection or None
        The source of an exported field.
    tolerance : float
        Maximum mean level difference, in dB. The accuracy that each surface requires refers to it.
    sensitivity : bool, (float, float) or None
        Whether `run` and `plan` compute the sensitivity of the level at the ears, or the band in Hz
        to compute it in. By default it is part of the plan of a study with `solve`.
    """

    ears: PointList
    source: SourceSection | None = None
    tolerance: Annotated[Number, Field(gt=0)] = 0.5
    sensitivity: Annotated[Any, PlainValidator(_parse_sensitivity)] = None


class ScenarioSection(Section):
    """A variant of the study, for which the map and the plan are computed again.

    Attributes
    ----------
    source : SourceSection or None
        Replaces ``solve.source``.
    materials : dict of str to Material
        Replaces the materials of these surfaces.
    field : FieldSection or None
        Replaces the study's field.
    comsol : ComsolSection or None
        Selects another solution of the COMSOL model.
    """

    source: SourceSection | None = None
    materials: dict[str, MaterialValue] = Field(default_factory=dict)
    field: FieldSection | None = None
    comsol: ComsolSection | None = None

    @model_validator(mode="after")
    def _validate_comsol_keys(self) -> Self:
        if self.comsol and self.comsol.build_start_options() != StartOptions():
            raise InputError(
                "A scenario's `comsol` has version, cores or classkit, but COMSOL starts only "
                "once. Move them to the study's `comsol`."
            )
        return self
