"""A grid in one or more VTK files. This module runs in the parser's process."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

import numpy as np

from zetafield.adapters.common.mesh_data import TaggedBlock
from zetafield.adapters.generic.vtk_cells import convert_cells
from zetafield.adapters.generic.vtk_pieces import VtkPiece
from zetafield.cabin_models.validation import InputError


class Dataset(NamedTuple):
    """The files that together hold one grid.

    Attributes
    ----------
    paths : tuple of Path
        Absolute.
    time : float
        The grid's time value in a series.
    key : UUID
        Unique to each opening, so that the cache never returns a file's previous content.
    """

    paths: tuple[Path, ...]
    time: float
    key: UUID


def read_cells(dataset: Dataset) -> tuple[np.ndarray, list[TaggedBlock]]:
    """Return the (N, 3) points of all pieces of `dataset`, with ghosts, and their cells."""
    point_arrays: list[np.ndarray] = []
    tagged_blocks: list[TaggedBlock] = []
    for piece in map(VtkPiece, dataset.paths):
        first_row = sum(map(len, point_arrays))
        point_arrays.append(piece.read_points(include_ghosts=True))
        tagged_blocks += [
            (replace(block, nodes=block.nodes + first_row), tags)
            for block, tags in convert_cells(piece.load_grid())
        ]
    return np.concatenate(point_arrays), tagged_blocks


def list_array_names(dataset: Dataset) -> list[str]:
    """Return the names of the point arrays of `dataset`."""
    return max((piece.array_names for piece in _open_pieces(dataset)), key=len)


def read_points(dataset: Dataset) -> np.ndarray:
    """Return the (N, 3) points of `dataset`, without ghosts."""
    points = np.concatenate([piece.read_points() for piece in _open_pieces(dataset)])
    if not len(points):
        raise InputError("The file has no points. Export the file again.")
    return points


def read_array(dataset: Dataset, name: str, batch_names: Sequence[str]) -> np.ndarray:
    """Return the flat point array `name` of `dataset`, and keep all `batch_names` loaded."""
    parts = [piece.read_array(name, batch_names) for piece in _open_pieces(dataset)]
    return np.concatenate(parts, axis=None)


def close_pieces() -> None:
    """Free the memory of the most recent dataset."""
    _open_pieces.cache_clear()


@lru_cache(maxsize=1)
def _open_pieces(dataset: Dataset) -> list[VtkPiece]:
    return [VtkPiece(path) for path in dataset.paths]
