"""A box cabin whose rear is a stack of porous domains."""

import numpy as np

from zetafield.cabin_models.box import build_grid_cells
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.selection import Selection

AIR_SIZE = (0.4, 0.3, 0.3)  # m
CELL_SIZE = 0.1  # m, in the air


def build_porous_box(thicknesses, shares_nodes=True):
    """Mesh the air in hexahedra, and add one layer of cells along x for each domain.

    Parameters
    ----------
    thicknesses : dict of str to float
        In m, by domain name, from the air outwards.
    shares_nodes : bool
        Whether neighbouring domains share their nodes, or each has its own copies.

    Returns
    -------
    Cabin
        With the surface "front" at x = 0.
    """
    x, y, z = (np.linspace(0, size, round(size / CELL_SIZE) + 1) for size in AIR_SIZE)
    x = np.concatenate([x, x[-1] + np.cumsum(list(thicknesses.values()))])
    grid = np.stack(np.meshgrid(x, y, z, indexing="ij"), -1)
    points, layers = grid.reshape(-1, 3), np.split(build_grid_cells(grid.shape[:3]), len(x) - 1)
    air_layer_count, offset = len(layers) - len(thicknesses), 0 if shares_nodes else len(points)
    cabin = Cabin.from_cells(
        points if shares_nodes else np.tile(points, (1 + len(thicknesses), 1)),
        {"hexahedron": np.concatenate(layers[:air_layer_count])},
    )
    for index, name in enumerate(thicknesses):
        nodes = layers[air_layer_count + index] + (index + 1) * offset
        cabin = cabin.with_porous_domain(name, {"hexahedron": nodes})
    return cabin.with_surfaces({"front": Selection(normal=(1, 0, 0)).faces(cabin)})
