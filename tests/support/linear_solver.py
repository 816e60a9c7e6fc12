"""A solver on linear elements, written independently of the product's element matrices."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array, diags_array
from scipy.sparse.linalg import splu

from zetafield.cabin_models.air import STANDARD_AIR
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.field import NodalField

HEXAHEDRON_SIGNS = np.array(
    [(x, y, z) for z in (-1, 1) for x, y in [(-1, -1), (1, -1), (1, 1), (-1, 1)]]
)


def solve_linear_field(
    cabin, materials, source, frequencies, *, lumping=0.0, wall_lumping=0.0, air=STANDARD_AIR
):
    """Solve a cabin of linear tetrahedra or hexahedra.

    Parameters
    ----------
    cabin : Cabin
    materials : dict of str to Material
        By surface name.
    source : (3,) array_like
        In m. The nearest node has a unit load.
    frequencies : (F,) ndarray
        In Hz.
    lumping, wall_lumping : float
        The lumped fraction of the mass matrix, and of the walls' matrices.
    air : Air

    Returns
    -------
    NodalField
    """
    stiffness, mass = assemble_cells(cabin.points, *cabin.cells.values())
    mass = blend_lumped(mass, lumping)
    walls = {name: blend_lumped(assemble_wall(cabin, name), wall_lumping) for name in materials}
    load = np.zeros(len(cabin.points), complex)
    load[np.linalg.norm(cabin.points - source, axis=1).argmin()] = 1
    columns = []
    for frequency, k in zip(frequencies, air.compute_wavenumber(frequencies), strict=True):
        matrix = stiffness - k**2 * mass
        for name, wall in walls.items():
            matrix = matrix + 1j * k / materials[name].zeta(np.array([frequency]), air)[0] * wall
        columns.append(solve_symmetric(matrix, load))
    return NodalField(frequencies, cabin.points, np.transpose(columns), air)


def solve_symmetric(matrix, load):
    """Solve a sparse system with a symmetric pattern."""
    options = {"SymmetricMode": True, "DiagPivotThresh": 0.01}
    return splu(matrix.tocsc(), permc_spec="MMD_AT_PLUS_A", options=options).solve(load)


def distort_box(cabin, amplitude, seed):
    """Move each node of a box cabin by up to `amplitude` m along each axis, within its walls."""
    points = cabin.points
    is_free = (points > points.min(axis=0) + 1e-9) & (points < points.max(axis=0) - 1e-9)
    shifts = np.random.default_rng(seed).uniform(-amplitude, amplitude, points.shape) * is_free
    return replace(Cabin.from_cells(points + shifts, cabin.cells), surfaces=cabin.surfaces)


def assemble_cells(points, cells):
    """Return the sparse stiffness and mass matrices of (C, 4) or (C, 8) cells."""
    corners = points[cells]
    if cells.shape[1] == 4:
        vandermonde = np.pad(corners, ((0, 0), (0, 0), (1, 0)), constant_values=1)
        volumes = abs(np.linalg.det(vandermonde))[:, None, None] / 6
        gradients = np.linalg.inv(vandermonde)[:, 1:]
        blocks = volumes * gradients.mT @ gradients, volumes * (1 + np.eye(4)) / 20
    else:
        blocks = integrate_multilinear(corners, HEXAHEDRON_SIGNS)
    return [scatter_blocks(block, cells, len(points)) for block in blocks]


def assemble_wall(cabin, name):
    """Return the sparse mass matrix of a surface."""
    faces = cabin.boundary.faces[cabin.surface(name), ::2]
    if faces[0, 3] < 0:
        faces = faces[:, :3]
        edges = cabin.points[faces[:, 1:]] - cabin.points[faces[:, :1]]
        areas = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1) / 2
        blocks = areas[:, None, None] * (1 + np.eye(3)) / 12
    else:
        _, blocks = integrate_multilinear(cabin.points[faces], HEXAHEDRON_SIGNS[:4, :2])
    return scatter_blocks(blocks, faces, len(cabin.points))


def integrate_multilinear(corners, signs):
    """Integrate quadrilaterals or hexahedra with two Gauss points along each axis."""
    stiffness = mass = 0
    for point in signs / np.sqrt(3):
        factors = (1 + signs * point) / 2
        shapes = factors.prod(axis=1)
        gradients = (shapes[:, None] * signs / (2 * factors)).T
        jacobians = gradients @ corners
        metrics = jacobians @ jacobians.mT
        weights = np.sqrt(np.linalg.det(metrics))[:, None, None]
        stiffness = stiffness + weights * (gradients.T @ np.linalg.inv(metrics) @ gradients)
        mass = mass + weights * np.outer(shapes, shapes)
    return stiffness, mass


def scatter_blocks(blocks, nodes, node_count):
    """Sum (C, n, n) blocks into a sparse matrix."""
    rows, columns = np.broadcast_arrays(nodes[:, :, None], nodes[:, None])
    shape = (node_count, node_count)
    return coo_array((blocks.ravel(), (rows.ravel(), columns.ravel())), shape).tocsr()


def blend_lumped(matrix, fraction):
    """Move a fraction of each row onto the diagonal."""
    return (1 - fraction) * matrix + fraction * diags_array(matrix.sum(axis=1))
