"""The nodes, elements and physical groups of an MSH file of version 2, 4.0 or 4.1."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from zetafield.adapters.common.mesh_data import (
    Block,
    CellGroups,
    MeshData,
    TaggedBlock,
    find_row_indices,
    group_by_tag,
)
from zetafield.adapters.common.text_decoding import decode_text
from zetafield.adapters.gmsh.elements import convert_elements, get_node_count
from zetafield.adapters.gmsh.sections import NumberStream, Section
from zetafield.cabin_models.validation import InputError, format_list

PHYSICAL_NAME_PATTERN = re.compile(r'^[ \t]*([0-3])[ \t]+(\d{1,18})[ \t]+"(.*)"', re.MULTILINE)
NODE_LAYOUT = [("int", 1), ("double", 3)]  # the id and the coordinates, in version 2
NO_GROUP = 0  # the physical tag of an element that is in no group

Entity = tuple[int, int]  # dimension and tag


class ElementRun(NamedTuple):
    """Consecutive elements of one type, as the file lists them.

    Attributes
    ----------
    type_number : int
    ids : (n,) int ndarray
    node_ids : (n, node_count) int ndarray
    tags : (n,) int ndarray
        In version 2 each element's physical tag, and in version 4 the tag of its entity.
    """

    type_number: int
    ids: np.ndarray
    node_ids: np.ndarray
    tags: np.ndarray


def read_mesh(sections: Mapping[str, Section]) -> MeshData:
    """Read the mesh in `sections`, which are by name, with its physical groups."""
    node_ids, points = read_nodes(sections)
    tagged_blocks = [
        (
            convert_elements(
                run.type_number, find_row_indices(node_ids, run.node_ids, "node"), run.ids
            ),
            run.tags,
        )
        for run in read_elements(sections)
    ]
    names = _read_physical_names(sections)
    is_version_2 = sections["Elements"].file_format.version < 3
    physical_tags = {} if is_version_2 else _read_entity_groups(sections)
    has_groups = is_version_2 or bool(names) or any(physical_tags.values())
    groups: dict[int, CellGroups] = {2: {}, 3: {}}
    surface_tags = defaultdict(list)
    for dimension, named_groups in groups.items():
        groups_by_tag = group_by_tag(tagged_blocks, dimension)
        if has_groups and not is_version_2:
            groups_by_tag = _group_entities(groups_by_tag, physical_tags, dimension)
        groups_by_tag.pop(str(NO_GROUP), None)
        for tag, blocks in groups_by_tag.items():
            name = names.get((dimension, int(tag))) or tag
            named_groups.setdefault(name, []).extend(blocks)
            if dimension == 2 and has_groups:
                surface_tags[name].append(int(tag))
    return MeshData(
        points=points,
        blocks=[block for block, _ in tagged_blocks],
        surfaces=groups[2],
        domains=groups[3],
        physical_tags=dict(surface_tags),
        node_ids=node_ids,
        remarks=_describe_lost_groups(names, tagged_blocks) if is_version_2 else [],
    )


def read_nodes(sections: Mapping[str, Section]) -> tuple[np.ndarray, np.ndarray]:
    """Return the (N,) ids and the (N, 3) coordinates of the nodes in `sections`."""
    section = _require_section(sections, "Nodes")
    version = section.file_format.version
    if version < 3:
        stream = NumberStream(section, header_line_count=1)
        node_count = _parse_count(section, stream)
        if section.name == "ParametricNodes":
            blocks = list(_read_parametric_nodes(stream, node_count))
        else:
            blocks = [stream.read_rows(NODE_LAYOUT, node_count)]
    else:
        stream = NumberStream(section)
        block_count = stream.read_values("size", 2 if version == 4 else 4)[0]
        blocks = [_read_node_block(stream, version) for _ in range(block_count)]
    stream.validate_end()
    ids = np.concatenate([np.empty((0, 1), int), *(ids for ids, _ in blocks)])
    points = np.concatenate([np.empty((0, 3)), *(points[:, :3] for _, points in blocks)])
    return ids.ravel(), points


def read_elements(sections: Mapping[str, Section]) -> list[ElementRun]:
    """Return the elements in `sections`, with one run for each type."""
    section = _require_section(sections, "Elements")
    is_version_2 = section.file_format.version < 3
    stream = NumberStream(section, int(is_version_2), np.int64)
    runs_by_type = defaultdict(list)
    for run in (_read_runs_2 if is_version_2 else _read_runs_4)(stream, section):
        if len(run.ids):
            runs_by_type[run.type_number].append(run[1:])
    stream.validate_end()
    return [
        ElementRun(type_number, *map(np.concatenate, zip(*runs, strict=True)))
        for type_number, runs in runs_by_type.items()
    ]


def _require_section(sections: Mapping[str, Section], name: str) -> Section:
    section = sections.get(name) or sections.get(f"Parametric{name}")
    if section is None:
        raise InputError(f"The file has no ${name}. Export it again, with the mesh.")
    return section


def _parse_count(section: Section, stream: NumberStream) -> int:
    """In version 2, the count is a line of text even in a binary file."""
    line = b"".join(stream.header_lines)
    if not re.fullmatch(rb"\s*\d{1,18}\s*", line):
        raise section.make_error(f"the count {line[:20]!r}")
    return int(line)


def _read_parametric_nodes(stream: NumberStream, node_count: int) -> Iterator[list[np.ndarray]]:
    """Each node adds its entity's dimension and tag, and its parameters on a curve or a surface."""
    layout = [*NODE_LAYOUT, ("int", 2)]
    while node_count > 0:
        dimension = int(stream.peek_row(layout)[2][0])
        ids, points, *_ = stream.read_run(
            [*layout, ("double", dimension % 3)], [0], node_count, key_group=2
        )
        yield [ids, points]
        node_count -= len(ids)


def _read_node_block(stream: NumberStream, version: float) -> list[np.ndarray]:
    header = stream.read_values("int", 3)
    dimension, is_parametric = header[1 if version == 4 else 0], header[2]
    (node_count,) = stream.read_values("size", 1)
    coordinates = ("double", 3 + (dimension % 4 if is_parametric else 0))
    if version == 4:
        return stream.read_rows([("int", 1), coordinates], node_count)
    return stream.read_rows([("size", 1)], node_count) + stream.read_rows([coordinates], node_count)


def _read_runs_4(stream: NumberStream, section: Section) -> Iterator[ElementRun]:
    is_version_4_0 = section.file_format.version == 4
    id_type = "int" if is_version_4_0 else "size"
    for _ in range(stream.read_values("size", 2 if is_version_4_0 else 4)[0]):
        header = stream.read_values("int", 3)
        entity_tag, type_number = header[0 if is_version_4_0 else 1], header[2]
        (element_count,) = stream.read_values("size", 1)
        (rows,) = stream.read_rows([(id_type, 1 + get_node_count(type_number))], element_count)
        yield ElementRun(type_number, rows[:, 0], rows[:, 1:], np.full(len(rows), entity_tag))


def _read_runs_2(stream: NumberStream, section: Section) -> Iterator[ElementRun]:
    remaining_count = _parse_count(section, stream)
    while remaining_count > 0:
        # A binary header has the type, an element count and a tag count. A line of text has the
        # id, the type and the tag count.
        first, second, tag_count = stream.peek_values(3)
        is_binary = section.file_format.is_binary
        type_number, group_size = (first, second) if is_binary else (second, 1)
        if tag_count < 0 or group_size < 1:
            raise section.make_error(f"the element header {first} {second} {tag_count}")
        row_width = 1 + tag_count + get_node_count(type_number)
        if is_binary:
            _, rows = stream.read_run(
                [("int", 3), ("int", group_size * row_width)],
                [0, 1, 2],
                remaining_count // group_size,
            )
            rows = rows.reshape(-1, row_width)
            ids, rows = rows[:, 0], rows[:, 1:]
        else:
            headers, rows = stream.read_run(
                [("int", 3), ("int", row_width - 1)], [1, 2], remaining_count
            )
            ids = headers[:, 0]
        tags = abs(rows[:, 0]) if tag_count else np.full(len(rows), NO_GROUP)
        yield ElementRun(type_number, ids, rows[:, tag_count:], tags)
        remaining_count -= len(rows)


def _read_physical_names(sections: Mapping[str, Section]) -> dict[Entity, str]:
    if "PhysicalNames" not in sections:
        return {}
    matches = PHYSICAL_NAME_PATTERN.findall(decode_text(sections["PhysicalNames"].read_bytes()))
    return {(int(dimension), int(tag)): name for dimension, tag, name in matches}


def _read_entity_groups(sections: Mapping[str, Section]) -> dict[Entity, list[int]]:
    """Return the physical tags of each entity, including those of a partitioned mesh."""
    physical_tags = {}
    for name in filter(sections.__contains__, ("Entities", "PartitionedEntities")):
        stream = NumberStream(sections[name])
        is_version_4_0 = sections[name].file_format.version == 4
        is_partitioned = name == "PartitionedEntities"
        if is_partitioned:
            _, ghost_count = stream.read_values("size", 2)
            stream.read_values("int", 2 * ghost_count)
        for dimension, entity_count in enumerate(stream.read_values("size", 4)):
            for _ in range(entity_count):
                (tag,) = stream.read_values("int", 1)
                parent_dimension = dimension
                if is_partitioned:
                    parent_dimension, _ = stream.read_values("int", 2)
                    _read_tag_list(stream)  # the partitions
                stream.read_rows([("double", 6 if dimension or is_version_4_0 else 3)], 1)
                tags = _read_tag_list(stream)
                if dimension:
                    _read_tag_list(stream)  # the bounding entities
                # An interface between partitions inherits the tags of the volume that it cuts.
                physical_tags[dimension, tag] = tags if parent_dimension == dimension else []
    return physical_tags


def _read_tag_list(stream: NumberStream) -> list[int]:
    """A tag's sign is an orientation."""
    return [abs(tag) for tag in stream.read_values("int", stream.read_values("size", 1)[0])]


def _group_entities(
    entity_groups: CellGroups, physical_tags: Mapping[Entity, list[int]], dimension: int
) -> CellGroups:
    groups: dict[int, list[Block]] = defaultdict(list)
    for entity_tag, blocks in entity_groups.items():
        for tag in physical_tags.get((dimension, int(entity_tag)), []):
            groups[tag] += blocks
    return {str(tag): groups[tag] for tag in sorted(groups)}


def _describe_lost_groups(
    names: Mapping[Entity, str], tagged_blocks: list[TaggedBlock]
) -> list[str]:
    if not names or any(tags.any() for _, tags in tagged_blocks):
        return []
    return [
        f"The physical groups {format_list(names.values())} have no elements, as Mesh.SaveAll "
        "clears them in MSH version 2. Export with Mesh.SaveAll = 0, or in version 4.1."
    ]
