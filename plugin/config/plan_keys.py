"""The `plan` section of a study."""

from dataclasses import fields
from typing import Annotated, Self

from pydantic import Field, model_validator

from zetafield.cabin_models.validation import InputError
from zetafield.config.array_keys import ArraySection
from zetafield.config.tolerance_keys import TolerancesValue
from zetafield.config.values import Number, Point, Section
from zetafield.guidance.conditions import Conditions
from zetafield.guidance.vehicle_axes import VehicleAxes
from zetafield.virtual_array.geometry import TwoLayerArray
from zetafield.virtual_array.setup import HAND_PLACED

MAX_ARRAY_COUNT = 50
MAX_LANDMARK_COUNT = 200
CONDITION_KEYS = {field.name for field in fields(Conditions)}


class PlanSection(Section):
    """The conditions that a measurement is planned for.

    Attributes
    ----------
    accuracy, noise_floor, snr, holder, temperature_range, arrays, tolerances, mismatch, landmarks
        The fields of `Conditions`. None selects a field's default.
    front, up : str
        The fields of `VehicleAxes`.
    vehicle : str or None
        The name on the sheet; by default that of the cabin's file.
    sequential_layers : bool
        Whether one grid is recorded at both heights in turn.
    """

    accuracy: Number | None = None
    noise_floor: Number | None = None
    snr: Number | None = None
    holder: Number | None = None
    temperature_range: Number | None = None
    arrays: Annotated[tuple[ArraySection, ...], Field(max_length=MAX_ARRAY_COUNT)] | None = None
    tolerances: TolerancesValue = HAND_PLACED
    mismatch: Number | None = None
    landmarks: Annotated[dict[str, Point], Field(max_length=MAX_LANDMARK_COUNT)] | None = None
    front: str = VehicleAxes.front
    up: str = VehicleAxes.up
    vehicle: str | None = None
    sequential_layers: bool = False

    @model_validator(mode="after")
    def _validate_conditions(self) -> Self:
        if self.noise_floor is not None and self.snr is not None:
            raise InputError("`noise_floor` and `snr` are both given. Remove one.")
        self.build_conditions()
        return self

    def build_conditions(self) -> Conditions:
        """Return the conditions that this section specifies."""
        values = {key: value for key, value in self if key in CONDITION_KEYS and value is not None}
        if self.arrays is not None:
            values["arrays"] = tuple(array.override_array(TwoLayerArray()) for array in self.arrays)
        return Conditions(**values, axes=VehicleAxes(front=self.front, up=self.up))
