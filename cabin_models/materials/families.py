"""Families of trim with the priors of their parameters. Each is causal and passive."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from zetafield.cabin_models.air import Air
from zetafield.cabin_models.materials.lumped import compute_piston_zeta
from zetafield.cabin_models.materials.transfer_matrix import (
    AIR_FLUID,
    DYNAMIC_VISCOSITY,
    compute_jca_fluid,
    compute_miki_fluid,
    transfer_through_fluid,
    transfer_through_sheet,
)
from zetafield.cabin_models.validation import resolve_name, validate_range

MAX_COORDINATE = 6.0  # prior standard deviations
DIFFERENCE_STEP = 1e-6
WRONG_PRIOR_LOG_ODDS = -8.0

Parameters = Mapping[str, np.ndarray]
# For each variable that is log-normal a priori: its median, and the std of its logarithm.
Priors = Mapping[str, tuple[float, float]]
Transfer = Callable[[np.ndarray, Parameters, np.ndarray, np.ndarray, Air], np.ndarray]


@dataclass(frozen=True, eq=False)
class Component:
    """One layer of a family.

    Attributes
    ----------
    priors : mapping
        For each log-normal variable, its median and the std of its logarithm.
    transfer : callable
        (backing admittance, parameters, frequencies, sin²θ, air) to the admittance on top.
    convert : callable
        From those variables to as many physical parameters.
    """

    priors: Priors
    transfer: Transfer
    convert: Callable[[Parameters], Parameters] = dict


@dataclass(frozen=True, eq=False)
class Family:
    """A stack of components on a rigid backing.

    Attributes
    ----------
    name : str
    components : mapping
        From the air to the backing, by the prefix of their parameters' names.
    log_prior : float
        The logarithm of the family's prior odds.
    is_local : bool
        Whether no sound travels along the layers, so that β is the same at every angle.
    known_thickness : (float, float) or None
        The median of the stack's thickness in m, and the std of its logarithm. The components'
        own thicknesses then set only their proportions.
    """

    name: str
    components: Mapping[str, Component]
    log_prior: float = 0.0
    is_local: bool = False
    known_thickness: tuple[float, float] | None = None

    @property
    def parameter_count(self) -> int:
        """The number of coordinates."""
        count = sum(len(component.priors) for component in self.components.values())
        return count + (self.known_thickness is not None)

    def compute_parameters(self, coordinates: np.ndarray) -> dict[str, np.ndarray]:
        """Convert coordinates to physical parameters.

        Parameters
        ----------
        coordinates : (..., parameter_count) ndarray
            Standard normal under the prior.

        Returns
        -------
        dict of str to (...) ndarray
            In SI units.
        """
        return {
            prefix + name: value
            for prefix, parameters in self._split_parameters(coordinates).items()
            for name, value in parameters.items()
        }

    def compute_admittance(
        self, coordinates: np.ndarray, frequencies: np.ndarray, sine_squared: np.ndarray, air: Air
    ) -> np.ndarray:
        """Evaluate β.

        Parameters
        ----------
        coordinates : (..., parameter_count) ndarray
        frequencies : (F,) ndarray
            In Hz.
        sine_squared : (F, N) or (1, N) ndarray
        air : Air

        Returns
        -------
        (..., F, N) complex ndarray
        """
        parameters = self._split_parameters(coordinates[..., None, None, :])
        lateral = np.zeros((1, 1)) if self.is_local else sine_squared
        admittance = np.zeros(())
        for prefix, component in reversed(list(self.components.items())):
            admittance = component.transfer(
                admittance, parameters[prefix], frequencies[:, None], lateral, air
            )
        return np.broadcast_to(admittance, (*admittance.shape[:-1], sine_squared.shape[-1]))

    def _split_parameters(self, coordinates: np.ndarray) -> dict[str, Parameters]:
        columns = iter(np.moveaxis(coordinates.clip(-MAX_COORDINATE, MAX_COORDINATE), -1, 0))
        variables = {
            prefix: {
                name: median * np.exp(log_std * next(columns))
                for name, (median, log_std) in component.priors.items()
            }
            for prefix, component in self.components.items()
        }
        if self.known_thickness:
            median, log_std = self.known_thickness
            layers = [values for values in variables.values() if "thickness" in values]
            scale = median * np.exp(log_std * next(columns)) / sum(v["thickness"] for v in layers)
            for values in layers:
                values["thickness"] = scale * values["thickness"]
        return {prefix: self.components[prefix].convert(variables[prefix]) for prefix in variables}


@dataclass(frozen=True, kw_only=True)
class MaterialPrior:
    """What is known of the trim before it is measured. Data that contradicts it overrules it.

    Attributes
    ----------
    model : str, optional
        One of `FAMILIES`.
    thickness : float, optional
        From the surface to the rigid backing, in m.
    resistivity : float, optional
        Of the porous layer where there is only one, in Pa·s/m².
    relative_std : float
        The relative standard deviation of both values.
    """

    model: str | None = None
    thickness: float | None = None
    resistivity: float | None = None
    relative_std: float = 0.05

    def __post_init__(self) -> None:
        if self.model is not None:
            object.__setattr__(self, "model", resolve_name("model", self.model, FAMILIES))
        if self.thickness is not None:
            validate_range("The prior's thickness", self.thickness, 1e-3, 0.9, "m")
        if self.resistivity is not None:
            validate_range("The prior's resistivity", self.resistivity, 500, 1e8, "Pa·s/m²")
        validate_range("The prior's relative_std", self.relative_std, 1e-3, 1)


def build_difference_stencil(coordinates: np.ndarray) -> np.ndarray:
    """Return (..., 1 + P, P) points: the (..., P) coordinates, then a step along each axis."""
    count = coordinates.shape[-1]
    return coordinates[..., None, :] + DIFFERENCE_STEP * np.eye(count + 1, count, -1)


def compute_differences(values: np.ndarray) -> np.ndarray:
    """Turn (..., 1 + P, F, N) stencil values into the (..., F, N, 1 + P) value and gradient."""
    columns = np.moveaxis(values, -3, -1)
    return np.concatenate(
        [columns[..., :1], (columns[..., 1:] - columns[..., :1]) / DIFFERENCE_STEP], -1
    )


def select_families(prior: MaterialPrior | None) -> list[Family]:
    """List the families to search.

    Parameters
    ----------
    prior : MaterialPrior or None

    Returns
    -------
    list of Family
        Those that agree with the prior, and all trim at lower odds in case it is wrong.
    """
    if prior is None:
        return list(TRIM_FAMILIES.values())
    families = []
    for family in TRIM_FAMILIES.values():
        families.append(replace(family, log_prior=family.log_prior + WRONG_PRIOR_LOG_ODDS))
        components = dict(family.components)
        variables = {name for component in components.values() for name in component.priors}
        main_priors = components[""].priors if "" in components else {}
        if (
            prior.model not in (None, family.name)
            or (prior.thickness and "thickness" not in variables)
            or (prior.resistivity and "resistivity" not in main_priors)
        ):
            continue
        if prior.resistivity:
            known = {"resistivity": (prior.resistivity, prior.relative_std)}
            components[""] = replace(components[""], priors={**main_priors, **known})
        thickness = (prior.thickness, prior.relative_std) if prior.thickness else None
        families.append(replace(family, components=components, known_thickness=thickness))
    return families


def _convert_jca(variables: Parameters) -> Parameters:
    """The viscous length is Johnson's estimate from the resistivity, over a shape factor."""
    porosity = 1 / (1 + variables["solid_ratio"])
    tortuosity = 1 + variables["excess_tortuosity"]
    viscous_length = (
        np.sqrt(8 * DYNAMIC_VISCOSITY * tortuosity / (variables["resistivity"] * porosity))
        / variables["shape_factor"]
    )
    return {
        "thickness": variables["thickness"],
        "resistivity": variables["resistivity"],
        "porosity": porosity,
        "tortuosity": tortuosity,
        "viscous_length": viscous_length,
        "thermal_length": viscous_length * variables["length_ratio"],
    }


def _transfer_jca(
    backing: np.ndarray, values: Parameters, frequencies: np.ndarray, lateral: np.ndarray, air: Air
) -> np.ndarray:
    pores = {name: value for name, value in values.items() if name != "thickness"}
    fluid = compute_jca_fluid(frequencies, air, **pores)
    phase_thickness = air.compute_wavenumber(frequencies) * values["thickness"]
    return transfer_through_fluid(backing, fluid, phase_thickness, lateral)


def _transfer_miki(
    backing: np.ndarray, values: Parameters, frequencies: np.ndarray, lateral: np.ndarray, air: Air
) -> np.ndarray:
    fluid = compute_miki_fluid(frequencies, values["resistivity"])
    phase_thickness = air.compute_wavenumber(frequencies) * values["thickness"]
    return transfer_through_fluid(backing, fluid, phase_thickness, lateral)


def _transfer_gap(
    backing: np.ndarray, values: Parameters, frequencies: np.ndarray, lateral: np.ndarray, air: Air
) -> np.ndarray:
    phase_thickness = air.compute_wavenumber(frequencies) * values["thickness"]
    return transfer_through_fluid(backing, AIR_FLUID, phase_thickness, lateral)


def _transfer_sheet(
    backing: np.ndarray, values: Parameters, frequencies: np.ndarray, lateral: np.ndarray, air: Air
) -> np.ndarray:
    return transfer_through_sheet(backing, frequencies, air, **values)


def _add_resonator(
    backing: np.ndarray, values: Parameters, frequencies: np.ndarray, lateral: np.ndarray, air: Air
) -> np.ndarray:
    detuning = frequencies - values["resonance"] ** 2 / frequencies
    reactance = 2 * np.pi * values["mass"] * detuning / air.impedance
    return backing + 1 / (values["resistance"] + 1j * reactance)


def _add_hard_wall(
    backing: np.ndarray, values: Parameters, frequencies: np.ndarray, lateral: np.ndarray, air: Air
) -> np.ndarray:
    return (
        backing + values["conductance"] + 1j * air.compute_wavenumber(frequencies) * values["depth"]
    )


def _add_opening(
    backing: np.ndarray, values: Parameters, frequencies: np.ndarray, lateral: np.ndarray, air: Air
) -> np.ndarray:
    return backing + 1 / compute_piston_zeta(frequencies, air, values["area"])


_LAYER_PRIORS = {"thickness": (0.03, 0.8), "resistivity": (20_000.0, 1.2)}
JCA = Component(
    _LAYER_PRIORS
    | {
        "solid_ratio": (0.035, 0.8),
        "excess_tortuosity": (0.2, 1.2),
        "shape_factor": (1.0, 0.5),
        "length_ratio": (2.0, 0.45),
    },
    _transfer_jca,
    _convert_jca,
)
MIKI = Component(_LAYER_PRIORS, _transfer_miki)
GAP = Component({"thickness": (0.02, 0.9)}, _transfer_gap)
FABRIC = Component({"resistance": (500.0, 1.3), "mass": (0.3, 1.2)}, _transfer_sheet)
SKIN = Component({"resistance": (1e5, 2.0), "mass": (0.5, 1.1)}, _transfer_sheet)
RESONATOR = Component(
    {"mass": (1.0, 1.3), "resonance": (600.0, 0.9), "resistance": (1.5, 1.3)}, _add_resonator
)
# The depth is that of an air layer with the same compliance.
HARD_WALL = Component({"conductance": (0.02, 1.8), "depth": (1e-4, 2.0)}, _add_hard_wall)
RADIATION = Component({"area": (0.1, 1.5)}, _add_opening)

TRIM_FAMILIES = {
    family.name: family
    for family in (
        Family("jca", {"": JCA}),
        Family("miki", {"": MIKI}),
        Family("local jca", {"": JCA}, is_local=True),
        Family("local miki", {"": MIKI}, is_local=True),
        Family("fabric on jca", {"sheet_": FABRIC, "": JCA}, -1.0),
        Family("skin on jca", {"sheet_": SKIN, "": JCA}, -1.0),
        Family("jca over gap", {"": JCA, "gap_": GAP}, -1.0),
        Family("fabric on jca over gap", {"sheet_": FABRIC, "": JCA, "gap_": GAP}, -2.0),
        Family("two jca layers", {"top_": JCA, "bottom_": JCA}, -2.0),
        Family("jca with resonance", {"frame_": RESONATOR, "": JCA}, -3.0),
        Family("panel", {"": RESONATOR}, is_local=True),
        Family("hard wall", {"": HARD_WALL}, is_local=True),
    )
}
# An array does not search this one: data with an inverted layer would resemble it.
OPENING = Family("opening", {"": RADIATION}, -2.0, is_local=True)
FAMILIES = TRIM_FAMILIES | {OPENING.name: OPENING}
