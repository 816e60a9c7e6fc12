"""A fitted model as a stack of layers, and as a wall for a solver."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from zetafield.cabin_models.air import STANDARD_AIR, Air
from zetafield.cabin_models.materials.fitted import MaterialFit
from zetafield.cabin_models.materials.layers import AirGap, Layer, Layers, Sheet
from zetafield.cabin_models.materials.porous import JohnsonChampouxAllard, Miki
from zetafield.cabin_models.validation import InputError

FRAME_PREFIX = "frame_"
LAYER_TYPES_BY_PARAMETERS: dict[frozenset[str], type[Layer]] = {
    frozenset(field.name for field in fields(layer_type)): layer_type
    for layer_type in (JohnsonChampouxAllard, Miki, AirGap, Sheet)
}


@dataclass(frozen=True, eq=False)
class FittedMaterial:
    """A fit with the angle of incidence at which it stands for a locally reacting wall.

    Attributes
    ----------
    fit : MaterialFit
    angle : float
        In radians.
    path : Path or None
        The file that it was read from.
    """

    fit: MaterialFit
    angle: float = 0.0
    path: Path | None = None

    def zeta(
        self, frequencies: ArrayLike, air: Air = STANDARD_AIR, angle: float | None = None
    ) -> np.ndarray:
        """Compute the (F,) ζ at `frequencies` in Hz, in `air`, at `angle` or else its own angle."""
        return self.fit.zeta(frequencies, air, self.angle if angle is None else angle)

    def __repr__(self) -> str:
        return f"<FittedMaterial: {self.fit!r} at {np.degrees(self.angle):.3g}°>"


def build_layers(fit: MaterialFit, *, omits_frame: bool = False) -> Layers:
    """Convert the most probable model to layers, whose parameters can then be changed.

    Parameters
    ----------
    fit : MaterialFit
    omits_frame : bool
        Leave out the resonance of an elastic frame, which no layer has, instead of refusing it.

    Returns
    -------
    Layers
    """
    parameters, layers = fit.parameters, []
    for prefix, component in fit.models[0].family.components.items():
        if omits_frame and prefix == FRAME_PREFIX:
            continue
        names = frozenset(component.convert(dict.fromkeys(component.priors, np.ones(()))))
        if names not in LAYER_TYPES_BY_PARAMETERS:
            raise InputError(
                f"The fitted model is {fit.model!r}; expected only porous layers, gaps and sheets. "
                "Use its impedance."
            )
        values = {name: parameters[prefix + name] for name in names}
        layers.append(LAYER_TYPES_BY_PARAMETERS[names](**values))
    return Layers(tuple(layers))
