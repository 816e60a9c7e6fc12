"""The entries of `solve.domains` in a study file."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import PlainValidator

from zetafield.cabin_models.fem import FluidModel
from zetafield.cabin_models.materials import AirGap
from zetafield.cabin_models.materials.porous import PorousLayer
from zetafield.cabin_models.materials.registry import MATERIALS
from zetafield.cabin_models.validation import InputError, resolve_name
from zetafield.config.material_keys import parse_material

AIR_MODEL = "air"
UNUSED_THICKNESS = 0.05  # m; a layer requires one, but the mesh gives a domain's shape


def parse_domain(entry: Any) -> FluidModel:
    """Build the equivalent fluid that an entry describes.

    Parameters
    ----------
    entry : str or mapping
        "air", or a porous `model` and its parameters, where `thickness` may be omitted.

    Returns
    -------
    FluidModel
    """
    raw_values = entry if isinstance(entry, Mapping) else {"model": entry}
    values = {str(key).strip().casefold(): value for key, value in raw_values.items()}
    model_names = [name for name in MATERIALS if issubclass(MATERIALS[name], PorousLayer)]
    model_names.append(AIR_MODEL)
    if values.get("model") is None:
        raise InputError(f"The domain has no `model`. Give one of {', '.join(model_names)}.")
    model_name = resolve_name("fluid model", str(values["model"]), model_names)
    if model_name != AIR_MODEL:
        defaults = {} if "thickness" in values else {"thickness": UNUSED_THICKNESS}
        material = parse_material({**defaults, **raw_values})
        assert isinstance(material, PorousLayer)
        return material
    if other_keys := values.keys() - {"model"}:
        raise InputError(f"The model 'air' has no parameter {min(other_keys)!r}. Remove it.")
    return AirGap(thickness=UNUSED_THICKNESS)


DomainValue = Annotated[Any, PlainValidator(parse_domain)]
