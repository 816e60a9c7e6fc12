"""The `export` section of a study file."""

from collections.abc import Sequence
from math import degrees, radians
from typing import Annotated, Self

from pydantic import Field, model_validator

from zetafield.adapters.common.impedance_table import validate_band
from zetafield.cabin_models.angular_response import validate_angle
from zetafield.config.values import Number, Section


class ExportSection(Section):
    """The band and the angle of every boundary condition that is written.

    Attributes
    ----------
    band : (float, float) or None
        In Hz. By default from 20 Hz to twice the top bin.
    angle : float or None
        The angle of incidence in degrees, for trim that does not react locally.
    """

    band: tuple[Number, Number] | None = None
    angle: Annotated[Number, Field(ge=0, le=90)] | None = None

    @model_validator(mode="after")
    def _validate_band(self) -> Self:
        if self.band:
            validate_band(self.band)
        return self

    @property
    def angle_radians(self) -> float | None:
        """`angle` in radians."""
        return None if self.angle is None else radians(self.angle)

    def override_values(self, band: Sequence[float] | None, angle: float | None) -> Self:
        """Copy the section with a `band` in Hz and an `angle` in radians, where these are given."""
        changes: dict[str, object] = {}
        if band is not None:
            validate_band(band)
            changes["band"] = tuple(band)
        if angle is not None:
            validate_angle(angle)
            changes["angle"] = degrees(angle)
        return self.model_copy(update=changes)
