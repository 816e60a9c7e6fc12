"""The frequency response of any cabin, by high-order finite elements. Needs the extra `fem`."""

from zetafield.cabin_models.fem.adjoint import PressureGradients, solve_gradients
from zetafield.cabin_models.fem.element_order import MAX_ORDER
from zetafield.cabin_models.fem.porous_domains import FluidModel
from zetafield.cabin_models.fem.solved_field import SolvedField
from zetafield.cabin_models.fem.solver import DEFAULT_TOLERANCE, MAX_TOLERANCE, solve
from zetafield.cabin_models.fem.sources import Piston, PointSource

__all__ = [
    "DEFAULT_TOLERANCE",
    "MAX_ORDER",
    "MAX_TOLERANCE",
    "FluidModel",
    "Piston",
    "PointSource",
    "PressureGradients",
    "SolvedField",
    "solve",
    "solve_gradients",
]
