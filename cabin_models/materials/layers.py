"""Trim that is a stack of porous layers, air gaps and sheets on a rigid backing."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from zetafield.cabin_models.air import STANDARD_AIR, Air
from zetafield.cabin_models.materials.parameters import (
    RealParameterModel,
    require_parameters,
)
from zetafield.cabin_models.materials.porous import JohnsonChampouxAllard, Miki, PorousLayer, Qunli
from zetafield.cabin_models.materials.transfer_matrix import (
    AIR_FLUID,
    Fluid,
    transfer_through_fluid,
    transfer_through_sheet,
)
from zetafield.cabin_models.validation import (
    InputError,
    error_context,
    resolve_name,
    validate_range,
)

MAX_LAYERS = 50


@dataclass(frozen=True, kw_only=True)
class AirGap(RealParameterModel):
    """A layer of air.

    Attributes
    ----------
    thickness : float
        In m.
    """

    thickness: float

    def __post_init__(self) -> None:
        validate_range("thickness", self.thickness, 1e-4, 0.9, "m")

    def compute_fluid(self, frequencies: np.ndarray, air: Air) -> Fluid:
        """Return the properties of `air` relative to itself, which hold at all `frequencies`."""
        return AIR_FLUID


@dataclass(frozen=True, kw_only=True)
class Sheet(RealParameterModel):
    """A thin limp sheet: a fabric with a `resistance`, or an impervious skin with only a `mass`.

    Attributes
    ----------
    resistance : float
        Flow resistance in Pa·s/m. By default the sheet is impervious.
    mass : float
        In kg/m². By default the sheet does not move.
    """

    resistance: float = np.inf
    mass: float = np.inf

    def __post_init__(self) -> None:
        if self.resistance == self.mass == np.inf:
            raise InputError("The sheet has neither resistance nor mass. Give one or both.")
        if self.resistance != np.inf:
            validate_range("resistance", self.resistance, 1, 1e8, "Pa·s/m")
        if self.mass != np.inf:
            validate_range("mass", self.mass, 1e-3, 500, "kg/m²")

    @classmethod
    def parse_parameters(cls, parameters: Mapping[str, Any]) -> Self:
        """Build the sheet from `parameters` with either key or both."""
        return super().parse_parameters({"resistance": np.inf, "mass": np.inf, **parameters})


Layer = PorousLayer | AirGap | Sheet
LAYER_TYPES: dict[str, type[Layer]] = {
    "miki": Miki,
    "qunli": Qunli,
    "jca": JohnsonChampouxAllard,
    "gap": AirGap,
    "sheet": Sheet,
}


@dataclass(frozen=True)
class Layers:
    """A stack on a rigid backing. Sound travels along it, so ζ depends on the angle.

    Attributes
    ----------
    layers : sequence of PorousLayer, AirGap or Sheet
        From the cabin's air to the backing.
    """

    layers: tuple[Layer, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", tuple(self.layers))
        if not 1 <= len(self.layers) <= MAX_LAYERS:
            raise InputError(f"layers has {len(self.layers)} entries; expected 1 to {MAX_LAYERS}.")
        if isinstance(self.layers[-1], Sheet):
            raise InputError(
                "The last of the layers is a sheet, which has no effect on a rigid backing. List "
                "the layers from the air to the backing, or add a gap."
            )

    @classmethod
    def parse_parameters(cls, parameters: Mapping[str, Any]) -> Self:
        """Build the stack from `parameters` whose `layers` each have a `model` and its keys."""
        entries = require_parameters(parameters, ["layers"])["layers"]
        if not isinstance(entries, list) or not all(
            isinstance(entry, Mapping) for entry in entries
        ):
            raise InputError(
                f"layers is {reprlib.repr(entries)}; expected a list of mappings, each with a "
                f"`model`."
            )
        layers = []
        for index, entry in enumerate(entries):
            values = dict(entry)
            with error_context(f"layers[{index}]"):
                name = resolve_name("model", str(values.pop("model", "")), LAYER_TYPES)
                layers.append(LAYER_TYPES[name].parse_parameters(values))
        return cls(tuple(layers))

    def compute_admittance(
        self, frequencies: ArrayLike, air: Air, sine_squared: ArrayLike
    ) -> np.ndarray:
        """Compute β for any lateral wavenumber.

        Parameters
        ----------
        frequencies : (F,) array_like
            In Hz.
        air : Air
        sine_squared : (..., F) or (..., 1) array_like
            sin²θ; above 1 for an evanescent wave.

        Returns
        -------
        (..., F) complex ndarray
        """
        frequencies, admittance = np.asarray(frequencies, float), np.zeros(())
        for layer in reversed(self.layers):
            if isinstance(layer, Sheet):
                admittance = transfer_through_sheet(admittance, frequencies, air, **vars(layer))
            else:
                fluid = layer.compute_fluid(frequencies, air)
                phase_thickness = air.compute_wavenumber(frequencies) * layer.thickness
                admittance = transfer_through_fluid(
                    admittance, fluid, phase_thickness, sine_squared
                )
        return admittance

    def zeta(
        self, frequencies: ArrayLike, air: Air = STANDARD_AIR, angle: float = 0.0
    ) -> np.ndarray:
        """Compute the (F,) ζ at `frequencies` in Hz, in `air`, at an `angle` in radians."""
        return 1 / self.compute_admittance(frequencies, air, np.sin(angle) ** 2)
