"""Trim materials. A material gives ζ = Z/(ρc) for a time factor exp(+jωt)."""

from zetafield.cabin_models.materials.layers import AirGap, Layers, Sheet
from zetafield.cabin_models.materials.lumped import Opening, ResonantPanel
from zetafield.cabin_models.materials.porous import JohnsonChampouxAllard, Miki, Qunli
from zetafield.cabin_models.materials.prescribed import Constant, Table
from zetafield.cabin_models.materials.registry import Material

__all__ = [
    "AirGap",
    "Constant",
    "JohnsonChampouxAllard",
    "Layers",
    "Material",
    "Miki",
    "Opening",
    "Qunli",
    "ResonantPanel",
    "Sheet",
    "Table",
]
