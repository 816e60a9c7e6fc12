"""The key `tolerances`, which a measurement's description and a study's `plan` share."""

import math
from typing import Annotated, Any

from pydantic import Field, PlainValidator

from zetafield.cabin_models.validation import resolve_name
from zetafield.config.values import Number, Section
from zetafield.virtual_array.setup import HAND_PLACED, SetupTolerances

NAMED_TOLERANCES = {"hand-placed": HAND_PLACED, "exact": SetupTolerances.exact()}
MAX_TILT = 5.0  # degrees


class TolerancesSection(Section):
    """Standard deviations of the set-up. An omitted one is that of a hand-placed array.

    Attributes
    ----------
    standoff, layer_spacing : float or None
        In m.
    tilt : float or None
        In degrees, like every angle in a file.
    temperature, drift : float or None
        In K.
    """

    standoff: Number | None = None
    tilt: Annotated[Number, Field(ge=0, le=MAX_TILT)] | None = None
    temperature: Number | None = None
    layer_spacing: Number | None = None
    drift: Number | None = None


def _parse_tolerances(raw_value: Any) -> SetupTolerances:
    if isinstance(raw_value, SetupTolerances):
        return raw_value
    if isinstance(raw_value, str):
        return NAMED_TOLERANCES[resolve_name("set-up", raw_value, NAMED_TOLERANCES)]
    values = TolerancesSection.model_validate(raw_value).model_dump(exclude_none=True)
    if "tilt" in values:
        values["tilt"] = math.radians(values["tilt"])
    return SetupTolerances(**values)


TolerancesValue = Annotated[Any, PlainValidator(_parse_tolerances)]
