"""How far a measurement's set-up may differ from its description, and how far it did."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from zetafield.cabin_models.validation import validate_range

AIR_TEMPERATURE = 293.15  # K; the sound speed goes as its root
NOMINAL_DELAY = 8e-3  # s, the travel time of sound in a cabin, which a drift of the air scales


@dataclass(frozen=True, kw_only=True)
class SetupTolerances:
    """Standard deviations of the set-up. The defaults describe an array that was placed by hand.

    Attributes
    ----------
    standoff : float
        Of the array's distance from the surface, in m.
    tilt : float
        Of its angle to the surface about each axis, and of the skew between its layers, in rad.
    temperature : float
        Of the air, in K.
    layer_spacing : float
        Of the distance between the layers, in m.
    drift : float
        Of the air's temperature from the first take to the last, in K.
    """

    standoff: float = 7e-4
    tilt: float = 0.0175
    temperature: float = 2.0
    layer_spacing: float = 1e-4
    drift: float = 0.1

    def __post_init__(self) -> None:
        validate_range("tolerances.standoff", self.standoff, 0, 0.01, "m")
        validate_range("tolerances.tilt", self.tilt, 0, 0.1, "rad")
        validate_range("tolerances.temperature", self.temperature, 0, 20, "K")
        validate_range("tolerances.layer_spacing", self.layer_spacing, 0, 0.005, "m")
        validate_range("tolerances.drift", self.drift, 0, 2, "K")

    @classmethod
    def exact(cls) -> Self:
        """Return the tolerances of simulated data, which are all zero."""
        return cls(standoff=0, tilt=0, temperature=0, layer_spacing=0, drift=0)

    @property
    def is_exact(self) -> bool:
        """Whether every tolerance is zero."""
        return not any(vars(self).values())


HAND_PLACED = SetupTolerances()


class Estimate(NamedTuple):
    """A posterior mean and its standard deviation."""

    value: float
    std: float


NO_ERROR = Estimate(0.0, 0.0)


@dataclass(frozen=True, kw_only=True)
class SetupErrors:
    """The actual set-up minus the specified one, in the units of `SetupTolerances`.

    Attributes
    ----------
    standoff, temperature, layer_spacing, drift : Estimate
    tilt : Estimate
        The whole angle between the array and the surface, so it is never negative.
    skew : Estimate
        The whole angle between the array's axis and the direction in which its layers are offset.
    """

    standoff: Estimate = NO_ERROR
    tilt: Estimate = NO_ERROR
    skew: Estimate = NO_ERROR
    temperature: Estimate = NO_ERROR
    layer_spacing: Estimate = NO_ERROR
    drift: Estimate = NO_ERROR

    @classmethod
    def from_tolerances(cls, tolerances: SetupTolerances) -> Self:
        """Return the errors of a set-up of which nothing but `tolerances` is known."""
        stds = vars(tolerances) | {"skew": tolerances.tilt}
        return cls(**{name: Estimate(0.0, std) for name, std in stds.items()})
