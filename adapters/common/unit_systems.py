"""The consistent unit systems of solvers' decks."""

from dataclasses import dataclass

import numpy as np

from zetafield.adapters.common.impedance_table import ImpedanceTable
from zetafield.adapters.common.mesh_data import Fluid
from zetafield.cabin_models.air import DENSITY_RANGE, SOUND_SPEED_RANGE

SI_NAME = "m-kg-s"


@dataclass(frozen=True)
class UnitSystem:
    """The base units of a deck.

    Attributes
    ----------
    length, mass, time : float
        The size of each unit in m, kg and s.
    """

    length: float
    mass: float
    time: float = 1.0

    @property
    def pressure(self) -> float:
        """The size of the pressure unit in Pa."""
        return self.mass / self.length / self.time**2

    def convert_rows(self, table: ImpedanceTable) -> tuple[np.ndarray, np.ndarray]:
        """Return the (F,) frequencies and the (F,) complex impedance of `table` in these units."""
        impedance = table.impedance * self.length**2 * self.time / self.mass
        return table.frequencies * self.time, impedance

    def is_air_density(self, density: float) -> bool:
        """Return whether `density`, in these units, is within the range of air."""
        min_density, max_density = DENSITY_RANGE
        return min_density < density * self.mass / self.length**3 < max_density


UNIT_SYSTEMS = {
    SI_NAME: UnitSystem(1, 1),
    "mm-t-s": UnitSystem(1e-3, 1e3),
    "mm-kg-s": UnitSystem(1e-3, 1),
    "mm-kg-ms": UnitSystem(1e-3, 1, 1e-3),
    "in-lbf-s": UnitSystem(0.0254, 4.4482216152605 / 0.0254),
}


def identify_unit_system(air: Fluid | None) -> UnitSystem | None:
    """Return the system in which `air` has the density and the sound speed of air, if any."""
    if air is None:
        return None
    min_speed, max_speed = SOUND_SPEED_RANGE
    for units in UNIT_SYSTEMS.values():
        sound_speed = air.sound_speed * units.length / units.time
        if units.is_air_density(air.density) and min_speed < sound_speed < max_speed:
            return units
    return None
