"""The description of a measured patch, in a file of its own or inside a study."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)

from zetafield.adapters.common.units import (
    INTERNAL_TIME_CONVENTION,
    get_metres_per_unit,
    parse_number,
)
from zetafield.adapters.recordings.channel_tables import read_take_table
from zetafield.adapters.recordings.file_sets import FileSet
from zetafield.cabin_models.materials.families import MaterialPrior
from zetafield.cabin_models.validation import InputError
from zetafield.config.array_keys import AirSection, ArraySection
from zetafield.config.loader import RECORDING_KEYS, load_section
from zetafield.config.tolerance_keys import TolerancesValue
from zetafield.config.values import (
    Names,
    Number,
    Point,
    Section,
    StudyPath,
    parse_path,
    wrap_scalar,
)
from zetafield.virtual_array.measurement import MAX_BINS
from zetafield.virtual_array.setup import HAND_PLACED
from zetafield.virtual_array.signals.sweeps import ExponentialSweep
from zetafield.virtual_array.signals.takes import normalize_channel_name, validate_distinct_channels

DEFAULT_SURFACE_NAME = "patch"  # for a description that no file names
MAX_TAKE_COUNT = 1024
MAX_OFFSET = 1.5  # m
MAX_CURVATURE = 50.0  # 1/m
# The offset and the factor that convert a temperature to °C.
TEMPERATURE_SCALES = {"C": (0.0, 1.0), "F": (-32.0, 5 / 9), "K": (-273.15, 1.0)}
TEMPERATURE_PATTERN = re.compile(r"(.*\d)\s*(?:°|º|deg)?\s*([CFK])", re.IGNORECASE)
MAX_UNITLESS_TEMPERATURE = 50.0  # °C; a higher number is more probably in °F


def _parse_file_set(raw_value: Any, info: ValidationInfo) -> FileSet:
    if not isinstance(raw_value, dict):
        return parse_path(raw_value, info)
    channels = [normalize_channel_name(name) for name in raw_value]
    validate_distinct_channels(channels)
    if not channels:
        raise InputError("The mapping is empty; expected a file for each channel.")
    paths = [parse_path(raw_path, info) for raw_path in raw_value.values()]
    return dict(zip(channels, paths, strict=True))


def _wrap_single_item(raw_value: Any) -> Any:
    return [raw_value] if isinstance(raw_value, dict) else wrap_scalar(raw_value)


FileSetValue = Annotated[Any, PlainValidator(_parse_file_set)]
Repeats = Annotated[
    tuple[FileSetValue, ...], BeforeValidator(_wrap_single_item), Field(min_length=1)
]
Length = Annotated[Number, Field(ge=-MAX_OFFSET, le=MAX_OFFSET)]  # m
Curvature = Annotated[Number, Field(ge=-MAX_CURVATURE, le=MAX_CURVATURE)]


def validate_celsius(temperature: float) -> None:
    """Raise `InputError` if a `temperature` without a unit is too high to be taken as °C."""
    if temperature > MAX_UNITLESS_TEMPERATURE:
        unit = "F" if temperature < 200 else "K"
        offset, factor = TEMPERATURE_SCALES[unit]
        raise InputError(
            f"The temperature is {temperature:g}; expected at most {MAX_UNITLESS_TEMPERATURE:g} "
            f"°C. If it is in {'Fahrenheit' if unit == 'F' else 'kelvin'}, give "
            f"{(temperature + offset) * factor:.1f}; or add the unit in the measurement's `air`, "
            f"as in `{temperature:g} {unit}` or `{temperature:g} C`."
        )


class MeasuredAirSection(AirSection):
    """The air during a measurement. Its temperature may end in the unit C, F or K."""

    @field_validator("temperature", mode="before")
    @classmethod
    def _convert_temperature(cls, raw_value: Any) -> Any:
        if isinstance(raw_value, str) and (match := TEMPERATURE_PATTERN.fullmatch(raw_value)):
            offset, factor = TEMPERATURE_SCALES[match[2].upper()]
            return (parse_number(match[1], "The value") + offset) * factor
        temperature = TypeAdapter(Number).validate_python(raw_value)
        validate_celsius(temperature)
        return temperature


class SweepSection(Section):
    """An exponential sweep.

    Attributes
    ----------
    start, stop : float
        In Hz.
    duration : float
        In s.
    """

    start: Number
    stop: Number
    duration: Number


class CalibrationSection(Section):
    """The microphones' responses.

    Attributes
    ----------
    magnitude_db, phase_deg : Path or None
        Tables of each channel's gain in dB and phase in degrees.
    files : FileSet or None
        A maker's file for each microphone, or Acoular's XML file for all.
    """

    magnitude_db: StudyPath | None = None
    phase_deg: StudyPath | None = None
    files: FileSetValue = None


class PriorSection(Section):
    """What is known of the trim.

    Attributes
    ----------
    model, thickness, resistivity, relative_std
        The fields of `MaterialPrior`.
    """

    model: str | None = None
    thickness: Number | None = None
    resistivity: Number | None = None
    relative_std: Number = MaterialPrior.relative_std


def _parse_prior(raw_value: Any) -> MaterialPrior:
    if isinstance(raw_value, MaterialPrior):
        return raw_value
    return MaterialPrior(**PriorSection.model_validate(raw_value).model_dump())


def _parse_sweep(raw_value: Any, info: ValidationInfo) -> ExponentialSweep | Path:
    if isinstance(raw_value, dict):
        return ExponentialSweep(**SweepSection.model_validate(raw_value).model_dump())
    return parse_path(raw_value, info)


def _parse_channels(raw_value: Any, info: ValidationInfo) -> tuple[str, ...] | Path:
    if isinstance(raw_value, list | tuple):
        return tuple(map(str, TypeAdapter(list[str | int]).validate_python(raw_value)))
    return parse_path(raw_value, info)


ChannelsValue = Annotated[Any, PlainValidator(_parse_channels)]


class TakeSection(Section):
    """The recording of the microphones at one set of positions.

    Attributes
    ----------
    recording : tuple of FileSet
        The repeats.
    channels : tuple of str, Path or None
        Replaces the description's.
    positions : tuple of (float, float, float) or None
        Of the channels, in m over the surface z = 0. By default, the channel map's or the grid's.
    turn : float or None
        In degrees, from x towards y, about the normal through the centre of the positions.
    offset : (float, float, float)
        Added to the positions after the turn, in m.
    reference : str or None
        Replaces the description's.
    """

    recording: Repeats
    channels: ChannelsValue = None
    positions: tuple[tuple[Length, Length, Length], ...] | None = Field(None, min_length=1)
    turn: Annotated[Number, Field(ge=-360, le=360)] | None = None
    offset: tuple[Length, Length, Length] = (0.0, 0.0, 0.0)
    reference: str | None = None

    @field_validator("channels", mode="before")
    @classmethod
    def _wrap_channel_number(cls, raw_value: Any) -> Any:
        return [raw_value] if str(raw_value).isdecimal() else raw_value

    @field_validator("positions", mode="before")
    @classmethod
    def _wrap_single_position(cls, raw_value: Any) -> Any:
        raw_value = raw_value.tolist() if isinstance(raw_value, np.ndarray) else raw_value
        is_list = isinstance(raw_value, list | tuple) and len(raw_value) > 0
        return [raw_value] if is_list and np.isscalar(raw_value[0]) else raw_value


def _expand_take_table(raw_value: Any, info: ValidationInfo) -> Any:
    """Replace the path of a table by its takes, in the order of their first rows."""
    if not isinstance(raw_value, str | Path):
        return raw_value
    table_path = parse_path(raw_value, info)
    paths, channels, positions, unit = read_take_table(table_path)
    setup = info.data.get("setup") or SetupSection()
    unit = unit or info.data.get("length_unit") or setup.length_unit
    positions = positions * get_metres_per_unit(unit or "m")
    if (extent := abs(positions).max()) > MAX_OFFSET:
        raise InputError(
            f"{table_path.name} has coordinates of up to {extent:g} m; expected at most "
            f"{MAX_OFFSET:g} m. Give their length_unit, such as mm."
        )
    rows_by_path: dict[Path, list[int]] = {}
    for row, path in enumerate(paths):
        rows_by_path.setdefault(path, []).append(row)
    return [
        {
            "recording": path.absolute(),
            "channels": channels and [channels[row] for row in rows],
            "positions": positions[rows],
        }
        for path, rows in rows_by_path.items()
    ]


Takes = Annotated[
    tuple[TakeSection, ...],
    BeforeValidator(_expand_take_table),
    Field(min_length=1, max_length=MAX_TAKE_COUNT),
]


class SetupSection(Section):
    """The keys of a description that several patches can share.

    Attributes
    ----------
    length_unit : str or None
        The unit of positions that are read from a file.
    sweep : ExponentialSweep, Path or None
        The excitation of time signals.
    impulse_responses : bool
        Whether time signals are impulse responses.
    window : float
        Retained length of an impulse response, in s.
    reference : str or None
        The channel that gives all takes a common phase.
    synchronised : bool
        Whether all takes have the same timing and level.
    channels : tuple of str, Path or None
        Channel names in grid order, or a channel map.
    exclude : tuple of str
        Channels to ignore.
    array : ArraySection
    calibration : CalibrationSection
    air : MeasuredAirSection or None
    time_convention : str
        The time factor of spectra.
    band : (float, float) or None
        In Hz.
    bins : int or None
        Number of frequencies.
    tolerances : SetupTolerances
    prior : MaterialPrior or None
    tube_diameter : float or None
        In m, if the microphones are in an impedance tube.
    """

    length_unit: str | None = None  # validated before `takes`, whose table may need it
    sweep: Annotated[Any, PlainValidator(_parse_sweep)] = None
    impulse_responses: bool = False
    window: Annotated[Number, Field(ge=0.02, le=20)] = 0.5
    reference: str | None = None
    synchronised: bool = False
    channels: ChannelsValue = None
    exclude: Names = ()
    array: ArraySection = ArraySection()
    calibration: CalibrationSection = CalibrationSection()
    air: MeasuredAirSection | None = None
    time_convention: str = INTERNAL_TIME_CONVENTION
    band: tuple[Number, Number] | None = None
    bins: Annotated[int, Field(ge=2, le=MAX_BINS)] | None = None
    tolerances: TolerancesValue = HAND_PLACED
    prior: Annotated[Any, PlainValidator(_parse_prior)] = None
    tube_diameter: Number | None = None


def _load_setup_file(raw_value: Any, info: ValidationInfo) -> Any:
    return load_section(SetupSection, parse_path(raw_value, info))


class MeasuredSection(SetupSection):
    """One measured patch.

    Attributes
    ----------
    setup : SetupSection or None
        Read from a file. It supplies the keys that the description omits.
    recording : tuple of FileSet or None
        Repeats of a recording with all microphones.
    layers : (tuple of FileSet, tuple of FileSet) or None
        Repeats of the lower and of the upper layer, for a grid that is moved between them.
    takes : tuple of TakeSection or None
        In the order of recording.
    at, along : (float, float, float) or None
        The array's centre in the cabin in m, and the direction of its x axis.
    curvature : (float, float, float) or None
        ∂²z/∂x², ∂²z/∂x∂y and ∂²z/∂y² of the surface under the array's centre, in 1/m. With `at`
        and a cabin, the mesh's shape is used instead.
    """

    setup: Annotated[SetupSection, BeforeValidator(_load_setup_file)] | None = None
    recording: Repeats | None = None
    layers: tuple[Repeats, Repeats] | None = None
    takes: Takes | None = None
    at: Point | None = None
    along: Point | None = None
    curvature: tuple[Curvature, Curvature, Curvature] | None = None

    @model_validator(mode="after")
    def _inherit_setup(self) -> Self:
        if self.setup:
            inherited_keys = self.setup.model_fields_set - self.model_fields_set
            # The section is frozen, and a validator cannot return a copy.
            vars(self).update({key: getattr(self.setup, key) for key in inherited_keys})
        return self

    @model_validator(mode="after")
    def _validate_key_combination(self) -> Self:
        specified_keys = [key for key in RECORDING_KEYS if getattr(self, key)]
        if len(specified_keys) != 1:
            raise InputError(
                f"Of the keys that name recordings, the description has {specified_keys}; expected "
                "exactly one of `recording` (all microphones at once), `layers` (the lower and the "
                "upper layer) and `takes`."
            )
        if self.sweep is not None and self.impulse_responses:
            raise InputError("`sweep` and `impulse_responses` are both given. Remove one.")
        if (self.at is None) != (self.along is None) or (self.along and not any(self.along)):
            raise InputError(
                f"`at` is {self.at} and `along` is {self.along}; expected both: the array's "
                "centre, and the nonzero direction of its x axis."
            )
        return self

    @property
    def recording_paths(self) -> list[Path]:
        """The paths or patterns of all repeats of all takes."""
        takes = [*(take.recording for take in self.takes or ()), *(self.layers or ())]
        return [
            path
            for repeats in takes or [self.recording or ()]
            for files in repeats
            for path in _list_paths(files)
        ]

    @property
    def input_paths(self) -> list[Path]:
        """The recordings, and the files of the sweep, the channel maps and the calibration."""
        values = [self.sweep, self.channels, *dict(self.calibration).values()]
        values += [take.channels for take in self.takes or ()]
        return self.recording_paths + [path for value in values for path in _list_paths(value)]


def _list_paths(value: object) -> list[Path]:
    if isinstance(value, dict):
        return list(value.values())
    return [value] if isinstance(value, Path) else []


def _load_description_file(raw_value: Any, info: ValidationInfo) -> Any:
    """Replace a path by the description that its file holds."""
    if isinstance(raw_value, str | Path):
        return load_section(MeasuredSection, parse_path(raw_value, info))
    return raw_value


MeasuredPatches = Annotated[
    tuple[Annotated[MeasuredSection, BeforeValidator(_load_description_file)], ...],
    BeforeValidator(_wrap_single_item),
]
