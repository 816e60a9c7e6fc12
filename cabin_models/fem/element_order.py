"""Selection of the polynomial order for each frequency."""

from collections.abc import Mapping

import numpy as np

from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.fem.netgen_mesh import Cells
from zetafield.cabin_models.mesh.cells import CELL_SHAPES, get_linear_type
from zetafield.cabin_models.validation import InputError

MAX_ORDER = 8
MAX_SIZE_PER_ORDER = 0.075  # m, cell size over order; resolves an array and the near field at it
BASE_ORDER = 1.2
AIR_ORDER_PER_RADIAN = 0.65  # of phase across a cell
# A wave in a domain decays before its phase error accumulates, so it needs a lower order.
DOMAIN_ORDER_PER_RADIAN = 0.4


def select_orders(
    cabin: Cabin,
    frequencies: np.ndarray,
    air_wavenumbers: np.ndarray,
    domain_wavenumbers: Mapping[str, np.ndarray],
    *,
    resolves_arrays: bool,
) -> np.ndarray:
    """Select for each frequency the lowest order that resolves every wavelength.

    Parameters
    ----------
    cabin : Cabin
    frequencies : (F,) ndarray
        In Hz.
    air_wavenumbers : (F,) ndarray
        In rad/m.
    domain_wavenumbers : mapping of str to (F,) complex ndarray
        In rad/m, for each solved domain in `cabin.porous_domains`.
    resolves_arrays : bool
        Whether the order also has to resolve the distances within a microphone array.

    Returns
    -------
    (F,) int ndarray
    """
    regions = [("the air", cabin.cells, AIR_ORDER_PER_RADIAN * air_wavenumbers)]
    regions += [
        (f"the domain {name!r}", cabin.porous_domains[name].cells, DOMAIN_ORDER_PER_RADIAN * abs(k))
        for name, k in domain_wavenumbers.items()
    ]
    orders = np.ones(len(frequencies))
    if resolves_arrays:
        orders *= _estimate_cell_size(cabin, cabin.cells) / MAX_SIZE_PER_ORDER
    for description, cells, orders_per_metre in regions:
        cell_size = _estimate_cell_size(cabin, cells)
        orders = np.maximum(orders, BASE_ORDER + orders_per_metre * cell_size)
        if orders.max() > MAX_ORDER:
            raise InputError(
                f"Cells of {cell_size:.3g} m in {description} are too coarse for "
                f"{frequencies[orders.argmax()]:g} Hz, even at order {MAX_ORDER}. Refine the mesh "
                "or solve lower frequencies."
            )
    return np.ceil(orders).astype(int)


def _estimate_cell_size(cabin: Cabin, cells: Cells) -> float:
    """Compute the 90th percentile of the cells' mean edge lengths, in m."""
    mean_edge_lengths = []
    for cell_type, nodes in cells.items():
        endpoints = cabin.points[nodes[:, CELL_SHAPES[get_linear_type(cell_type)].edges]]
        edge_lengths = np.linalg.norm(endpoints[:, :, 1] - endpoints[:, :, 0], axis=2)
        mean_edge_lengths.append(edge_lengths.mean(axis=1))
    return float(np.quantile(np.concatenate(mean_edge_lengths), 0.9))
