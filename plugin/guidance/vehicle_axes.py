"""The vehicle's directions in the mesh's coordinates."""

from dataclasses import dataclass

import numpy as np

from zetafield.cabin_models.validation import InputError, resolve_name

AXIS_VECTORS = {
    f"{sign}{name}": np.eye(3)[index] * (-1 if sign == "-" else 1)
    for sign in ("", "+", "-")
    for index, name in enumerate("xyz")
}
MAX_WALL_NORMAL_HEIGHT = 0.7  # |normal · up|; beyond it a surface counts as horizontal


@dataclass(frozen=True, kw_only=True)
class VehicleAxes:
    """The mesh's axes that point to the front and up. Left and right are the driver's.

    Attributes
    ----------
    front, up : str
        Such as "-x" or "z".
    """

    front: str = "-x"
    up: str = "z"

    def __post_init__(self) -> None:
        for key in ("front", "up"):
            object.__setattr__(self, key, resolve_name(key, getattr(self, key), AXIS_VECTORS))
        if self.front[-1] == self.up[-1]:
            raise InputError(
                f"`front` is {self.front} and `up` is {self.up}; expected two axes. Give both."
            )

    @property
    def directions(self) -> dict[str, np.ndarray]:
        """The (3,) unit vectors "front", "rear", "left", "right", "top" and "bottom"."""
        front, up = AXIS_VECTORS[self.front], AXIS_VECTORS[self.up]
        left = np.cross(up, front)
        return {
            "front": front,
            "rear": -front,
            "left": left,
            "right": -left,
            "top": up,
            "bottom": -up,
        }

    def name_direction(self, vector: np.ndarray) -> str:
        """Return the key of `directions` that is nearest to a (3,) `vector`."""
        directions = self.directions
        return max(directions, key=lambda name: directions[name] @ vector)

    def build_view_axes(self, normal: np.ndarray) -> np.ndarray:
        """Orient the view from the air: a wall upright, any other surface with the front on top.

        Parameters
        ----------
        normal : (3,) ndarray
            A unit vector into the air.

        Returns
        -------
        (2, 3) ndarray
            The unit vectors in the surface that point right and up in the view.
        """
        is_wall = abs(normal @ AXIS_VECTORS[self.up]) <= MAX_WALL_NORMAL_HEIGHT
        right = np.cross(AXIS_VECTORS[self.up if is_wall else self.front], normal)
        right /= np.linalg.norm(right)
        return np.array([right, np.cross(normal, right)])
