"""Error and coverage on linear elements, at 6 to 11 cells a wavelength.

The solver is the tests' own, which shares no element matrices with the product. Each case runs with
the solver's cells, and without them, as for a field from another mesh.
"""

import argparse
from dataclasses import replace

import numpy as np

from zetafield.cabin_models.box import box_cabin
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.field import NodalField
from zetafield.cabin_models.materials import Constant, Miki

from benchmarks.metrics import compute_coverage
from tests.support.linear_solver import distort_box, solve_linear_field
from tests.support.meshes import build_tetrahedral_box
from tests.support.solver_cases import score_surfaces

CABIN_SIZE = (0.9, 0.7, 0.6)  # m
CELL_SIZE = 0.055  # m
DISTORTION = 0.15  # of the cell size
FREQUENCIES = np.linspace(570, 1040, 6)  # Hz
CARPET = {"floor": Miki(thickness=0.025, resistivity=40000)}
DOOR = {"left": Constant(35 - 50j)}
PATCH_COUNT = 3


def _format_scores(cabin: Cabin, field: NodalField) -> str:
    carpet, door = (score_surfaces(cabin, field, trim, PATCH_COUNT) for trim in (CARPET, DOOR))
    errors, stds, trusted = np.concatenate([carpet, door], axis=1)
    return (
        f"{carpet[0].mean():.5f} | {door[0].mean():.5f} | {trusted.mean():.0%} "
        f"| {compute_coverage(errors / stds):.0%}"
    )


def main() -> None:
    """Print one table row for each type of cell and of mass matrix."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=20)
    seed = parser.parse_args().seed
    source = np.random.default_rng(seed).uniform(0.3, 0.7, 3) * CABIN_SIZE * [0, 1, 1]
    print("| Cells | Mass |" + " Carpet | Door | Trusted | Coverage |" * 2)
    print("|---" * 10 + "|")
    for name, build_cabin in (("Tetrahedra", build_tetrahedral_box), ("Hexahedra", box_cabin)):
        cabin = build_cabin(CABIN_SIZE, cell_size=CELL_SIZE)
        cabin = distort_box(cabin, DISTORTION * CELL_SIZE, seed)
        for mass, lumping in (("consistent", 0), ("lumped", 1)):
            field = solve_linear_field(
                cabin, CARPET | DOOR, source, FREQUENCIES, lumping=lumping, wall_lumping=lumping
            )
            print(
                f"| {name} | {mass} | {_format_scores(cabin, field)} "
                f"| {_format_scores(replace(cabin, cells={}), field)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
