"""The extension point for material models."""

from collections.abc import Mapping
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from zetafield.cabin_models.air import STANDARD_AIR, Air
from zetafield.cabin_models.registry import Registry


class Material(Protocol):
    """A model of a surface's impedance. Its ``repr`` is shown in the report's settings.

    The solver and the exact fields treat a wall as locally reacting and call only
    ``zeta(frequencies, air)``. An object that is passed to them needs nothing else. The exception
    is `Layers`, whose angle dependence the fields over a half space follow.
    """

    def zeta(
        self, frequencies: ArrayLike, air: Air = STANDARD_AIR, angle: float = 0.0
    ) -> np.ndarray:
        """Compute the normalized surface impedance ζ = Z/(ρc), for a time factor exp(+jωt).

        Parameters
        ----------
        frequencies : (F,) array_like
            In Hz.
        air : Air
        angle : float
            Angle of incidence from the normal, in radians. A locally reacting material ignores it.

        Returns
        -------
        (F,) complex ndarray
        """

    @classmethod
    def parse_parameters(cls, parameters: Mapping[str, Any]) -> Self:
        """Build the material from its entry in a study.

        Parameters
        ----------
        parameters : mapping
            The entry without `model`. Keys are in lower case, and text that spells a real number
            has been converted to a float, at any depth.

        Returns
        -------
        Material

        Raises
        ------
        InputError
            If a parameter is unknown, missing or invalid.
        """


MATERIALS = Registry[type[Material]](
    {
        "miki": "zetafield.cabin_models.materials.porous:Miki",
        "qunli": "zetafield.cabin_models.materials.porous:Qunli",
        "jca": "zetafield.cabin_models.materials.porous:JohnsonChampouxAllard",
        "layers": "zetafield.cabin_models.materials.layers:Layers",
        "panel": "zetafield.cabin_models.materials.lumped:ResonantPanel",
        "opening": "zetafield.cabin_models.materials.lumped:Opening",
        "constant": "zetafield.cabin_models.materials.prescribed:Constant",
        "table": "zetafield.cabin_models.materials.prescribed:Table",
    }
)
