"""VTK files: legacy, VTU and VTP, the parallel PVTU, and the PVD series."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

from zetafield.adapters.common.input_files import MAX_STREAMED_GIGABYTES
from zetafield.adapters.common.mesh_data import MeshData, group_by_tag
from zetafield.adapters.common.parser_process import ParserProcess
from zetafield.adapters.common.point_merging import join_pieces
from zetafield.adapters.common.point_values import (
    LocatedColumn,
    PointValues,
    number_steps,
    wrap_located_columns,
)
from zetafield.adapters.generic import vtk_datasets
from zetafield.adapters.generic.vtk_datasets import Dataset
from zetafield.adapters.generic.xml_files import find_referenced_file, parse_time, parse_xml
from zetafield.adapters.registry import ContentType, Reader
from zetafield.cabin_models.validation import InputError

MAX_BATCH_VALUES = 2**25  # points × arrays that are loaded together
PARSER = ParserProcess("VTK")
Result = TypeVar("Result")


class VtkReader(Reader):
    """See `zetafield.adapters.registry.Reader`."""

    suffixes = (".vtu", ".pvtu", ".pvd", ".vtp", ".vtk")
    content_types = (ContentType.MESH, ContentType.FIELD)
    max_gigabytes = MAX_STREAMED_GIGABYTES

    def read_contents(
        self, path: Path, content_type: ContentType
    ) -> dict[str, MeshData] | PointValues:
        """Return the point arrays, or the mesh of the first step."""
        is_series = path.suffix.lower() == ".pvd"
        datasets = _read_series(path) if is_series else [_build_dataset([path], 0.0)]
        if content_type is ContentType.FIELD:
            return _open_point_arrays(datasets, is_series)
        return {"": _read_mesh(datasets[0])}


def _read_series(path: Path) -> list[Dataset]:
    steps: list[tuple[dict[str, Path], float]] = []  # the files by part number, and the time
    for element in parse_xml(path, "PVD").iter("DataSet"):
        time, part = parse_time(element.get("timestep", "0")), element.get("part", "")
        if not steps or steps[-1][1] != time or part in steps[-1][0]:
            steps.append(({}, time))
        steps[-1][0][part] = find_referenced_file(path, element.get("file", ""))
    if not steps:
        raise InputError("The collection has no DataSet. Export the results again.")
    return [_build_dataset(list(paths.values()), time) for paths, time in steps]


def _build_dataset(paths: Sequence[Path], time: float) -> Dataset:
    piece_paths = tuple(piece.absolute() for path in paths for piece in _list_pieces(path))
    return Dataset(piece_paths, time, uuid4())


def _list_pieces(path: Path) -> list[Path]:
    if path.suffix.lower() != ".pvtu":
        return [path]
    elements = parse_xml(path, "PVTU").iter("Piece")
    paths = [find_referenced_file(path, element.get("Source", "")) for element in elements]
    if not paths:
        raise InputError(f"{path.name} has no Piece. Export the results again.")
    return paths


def _call_parser(function: Callable[..., Result], dataset: Dataset, *arguments: object) -> Result:
    byte_count = sum(path.stat().st_size for path in dataset.paths)
    return PARSER.call_function(function, dataset, *arguments, byte_count=byte_count)


def _read_mesh(dataset: Dataset) -> MeshData:
    points, tagged_blocks = join_pieces(*_call_parser(vtk_datasets.read_cells, dataset))
    return MeshData(
        points=points,
        blocks=[block for block, _ in tagged_blocks],
        surfaces=group_by_tag(tagged_blocks, 2),
        domains=group_by_tag(tagged_blocks, 3),
    )


def _open_point_arrays(datasets: Sequence[Dataset], is_series: bool) -> PointValues:
    columns = [
        (dataset, name)
        for dataset in datasets
        for name in _call_parser(vtk_datasets.list_array_names, dataset)
    ]

    def read_columns(indices: Sequence[int]) -> Iterator[LocatedColumn]:
        for dataset, group in groupby(indices, lambda index: columns[index][0]):
            yield from _read_arrays(dataset, [columns[index][1] for index in group])
        PARSER.call_function(vtk_datasets.close_pieces)

    names = [name for _, name in columns]
    steps = number_steps(names, [dataset.time for dataset, _ in columns]) if is_series else ()
    read_points = partial(_call_parser, vtk_datasets.read_points, datasets[0])
    return wrap_located_columns(read_points, names, read_columns, steps=steps)


def _read_arrays(dataset: Dataset, names: Sequence[str]) -> Iterator[LocatedColumn]:
    points = _call_parser(vtk_datasets.read_points, dataset)
    batch_size = max(1, MAX_BATCH_VALUES // len(points))
    for start in range(0, len(names), batch_size):
        batch_names = names[start : start + batch_size]
        for name in batch_names:
            yield points, _call_parser(vtk_datasets.read_array, dataset, name, batch_names)


READER = VtkReader()
