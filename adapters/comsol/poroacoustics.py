"""A porous layer's parameters under the names and units of COMSOL's Poroacoustics feature."""

from typing import Any, NamedTuple

from zetafield.adapters.common.impedance_table import ImpedanceTable
from zetafield.cabin_models.materials.fitted import MaterialFit
from zetafield.cabin_models.materials.fitted_layers import FRAME_PREFIX, build_layers
from zetafield.cabin_models.materials.layers import AirGap, Layer, Sheet
from zetafield.cabin_models.materials.porous import JohnsonChampouxAllard, Miki, PorousLayer, Qunli
from zetafield.cabin_models.validation import InputError, format_list

FILE_SUFFIX = "_poroacoustics.txt"


class PoroacousticsInput(NamedTuple):
    """One numeric input of the feature.

    Attributes
    ----------
    name : str
        The property in COMSOL's API.
    description : str
        The field in COMSOL Desktop.
    unit : str
        In COMSOL's syntax; "" for a dimensionless input.
    """

    name: str
    description: str
    unit: str


# By the attribute of the layer. The thickness is not an input: it is that of the domain.
INPUTS = {
    "resistivity": PoroacousticsInput("Rf", "Flow resistivity", "Pa*s/m^2"),
    "porosity": PoroacousticsInput("epsilon_p", "Porosity", ""),
    "tortuosity": PoroacousticsInput("tau", "Tortuosity factor", ""),
    "viscous_length": PoroacousticsInput("Lv", "Viscous characteristic length", "m"),
    "thermal_length": PoroacousticsInput("Lth", "Thermal characteristic length", "m"),
}
MODEL_PROPERTIES: dict[type[PorousLayer], dict[str, str]] = {
    Miki: {"FluidModel": "EmpiricalPorous", "Constants": "Miki"},
    Qunli: {"FluidModel": "EmpiricalPorous", "Constants": "Qunli"},
    JohnsonChampouxAllard: {"FluidModel": "JohnsonChampouxAllard"},
}


def format_poroacoustics_properties(layer: PorousLayer) -> dict[str, str]:
    """Convert a layer to the properties of a Poroacoustics feature.

    Parameters
    ----------
    layer : Miki, Qunli or JohnsonChampouxAllard

    Returns
    -------
    dict of str to str
        Values by property, in the order in which to set them. Numbers have their units.
    """
    if type(layer) not in MODEL_PROPERTIES:
        raise InputError(
            f"The material is {type(layer).__name__}; COMSOL's Poroacoustics feature takes "
            f"{format_list(model.__name__ for model in MODEL_PROPERTIES)}. Write its impedance."
        )
    properties = dict(MODEL_PROPERTIES[type(layer)])
    for attribute, (name, _, unit) in INPUTS.items():
        if hasattr(layer, attribute):
            properties[f"{name}_mat"] = "userdef"  # otherwise the domain's material is used
            properties[name] = f"{getattr(layer, attribute):.10g}" + (f"[{unit}]" if unit else "")
    return properties


def configure_poroacoustics(feature: Any, layer: PorousLayer) -> None:
    """Give a Poroacoustics feature the model and the parameters of a layer.

    Parameters
    ----------
    feature : Java object
        Of the type PoroacousticsModel. The fluid in the pores is not changed.
    layer : Miki, Qunli or JohnsonChampouxAllard
    """
    for name, value in format_poroacoustics_properties(layer).items():
        feature.set(name, value)


def render_poroacoustics_files(table: ImpedanceTable, units: str) -> dict[str, str]:
    """Return the layers of the material fitted to `table`, in SI `units`, by file suffix."""
    fit = table.source.spectrum.material_fit
    if not (fit and fit.is_adequate):
        raise InputError(
            "No material model describes the spectrum, so there are no parameters. Write its "
            "impedance, and name the other surfaces with --only."
        )
    return {FILE_SUFFIX: render_layer_settings(fit)}


def render_layer_settings(fit: MaterialFit) -> str:
    """List the COMSOL feature and the settings of each layer of a fitted material.

    Parameters
    ----------
    fit : MaterialFit

    Returns
    -------
    str
        Comments, and rows of a property's name, its value and its description.
    """
    lines = [
        "% zetafield layer parameters, format 1",
        f"% Model '{fit.model}', fitted from {fit.band[0]:g} to {fit.band[1]:g} Hz",
        f"% Not determined by the data: {format_list(fit.undetermined_parameters, 20)}",
    ]
    try:
        layers = build_layers(fit, omits_frame=True).layers
    except InputError as error:
        return "\n".join([*lines, f"% {error}", ""])
    if FRAME_PREFIX in fit.models[0].family.components:
        lines.append("% The frame is taken as rigid, so the fitted resonance is missing")
    if fit.models[0].family.is_local:
        lines.append("% The trim reacts locally, so a domain matches it only at normal incidence")
    lines.append("% The layers run from the air to a rigid backing")
    for number, layer in enumerate(layers, 1):
        feature, rows = _list_layer_settings(layer)
        lines += ["", f"% Layer {number}: {feature}"]
        lines += [f'{name} {value} "{description}"' for name, value, description in rows]
    return "\n".join(lines) + "\n"


def _list_layer_settings(layer: Layer) -> tuple[str, list[tuple[str, str, str]]]:
    if isinstance(layer, Sheet):
        expression = (
            f"1/(1/{layer.resistance:.6g}[Pa*s/m]+1/(2*pi*i*freq*{layer.mass:.6g}[kg/m^2]))"
        )
        return "Interior Impedance", [("impedance", expression, "User-defined transfer impedance")]
    rows = [("thickness", f"{layer.thickness:.6g}[m]", "Thickness of the domain")]
    if isinstance(layer, AirGap):
        return "Pressure Acoustics (air)", rows
    descriptions = {item.name: item.description for item in INPUTS.values()}
    descriptions |= {"FluidModel": "Poroacoustics model", "Constants": "Empirical constants"}
    return "Poroacoustics", rows + [
        (name, value, descriptions[name])
        for name, value in format_poroacoustics_properties(layer).items()
        if name in descriptions
    ]
