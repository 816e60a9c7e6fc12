"""Solutions of the box cabin on linear elements, and the score of their inference."""

from functools import cache

import numpy as np

import zetafield as zf
from zetafield.cabin_models.box import box_cabin
from zetafield.cabin_models.materials import Constant
from zetafield.virtual_array.placement import spread_over
from zetafield.virtual_array.sampling import sample

from tests.support.common import BOX_SIZE, FELT
from tests.support.linear_solver import distort_box, solve_linear_field
from tests.support.meshes import build_tetrahedral_box

CELL_SIZE = 0.05  # m
FREQUENCIES = np.array([620.0, 790, 950, 1130])  # Hz; 11 to 6 cells a wavelength
MATERIALS = {"floor": FELT, "rear": Constant(45 - 30j)}
SOURCE = (0, 0.3, 0.25)  # m
RADIUS_PER_STD = np.sqrt(3)  # of the 95 % circle


@cache
def build_box(cell_type):
    """Build the box cabin in distorted cells of the type "tetra" or "hexahedron"."""
    build_cabin = build_tetrahedral_box if cell_type == "tetra" else box_cabin
    return distort_box(build_cabin(BOX_SIZE, cell_size=CELL_SIZE), 0.15 * CELL_SIZE, seed=0)


@cache
def solve_box(cell_type, lumping):
    """Return `build_box` and its field, with the fraction `lumping` of each mass matrix lumped."""
    cabin = build_box(cell_type)
    return cabin, solve_linear_field(
        cabin, MATERIALS, SOURCE, FREQUENCIES, lumping=lumping, wall_lumping=lumping
    )


def score_surfaces(cabin, field, materials, patch_count=2):
    """Return each patch's errors of 1/ζ, their stated stds and `trusted`, as (P, F) arrays."""
    rows = []
    for name, material in materials.items():
        placements = spread_over(cabin, name, zf.TwoLayerArray(), patch_count)
        expected = 1 / material.zeta(field.frequencies, field.air)
        rows += [
            (abs(1 / result.zeta - expected), result.admittance_std, result.trusted)
            for result in zf.infer_patches(sample(cabin, field, placements))
        ]
    return tuple(map(np.array, zip(*rows, strict=True)))
