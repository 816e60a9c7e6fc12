"""MSH files of a box of six tetrahedra, with node tags that are neither sorted nor consecutive."""

import struct

import numpy as np

from tests.support.common import BOX_SIZE
from tests.support.meshes import build_tetrahedral_box

BOX = build_tetrahedral_box(BOX_SIZE, 1)
NODE_TAGS = np.array([40, 7, 19, 3, 88, 21, 5, 60])
FLOOR_AREA = BOX_SIZE[0] * BOX_SIZE[1]
# Dimension, entity tag, physical tag, element type and cells. The roof is in no group.
ENTITIES = [
    (2, 5, 11, 2, BOX.boundary.faces[BOX.surface("floor"), :6:2]),
    (2, 6, 0, 2, BOX.boundary.faces[BOX.surface("roof"), :6:2]),
    (3, 1, 11, 4, BOX.cells["tetra"]),
]
FIRST_CELL_TAG = 5  # after the four triangles


class MshWriter:
    """Builds the bytes of an MSH file, section by section."""

    def __init__(self, version, is_binary):
        self.version = version
        self.is_binary = is_binary
        header = f"{version:g} {is_binary:d} 8\n".encode()
        self.content = b""
        self.add_section("MeshFormat", header + (self.pack("i", 1) if is_binary else b""))

    def pack(self, codes, *values):
        """Format one row. Each of `codes` is i, q or d, for an int, a size or a double."""
        if self.is_binary:
            return struct.pack("<" + codes, *values)
        return (" ".join(map(str, values)) + "\n").encode()

    def add_section(self, name, *parts):
        content = b"".join(parts).removesuffix(b"" if self.is_binary else b"\n")
        self.content += f"${name}\n".encode() + content + f"\n$End{name}\n".encode()

    def add_mesh(self, *, name="Tür", parametric=False, partitioned=False, save_all=False):
        """Add the box. The floor and the volume have the same `name` and physical tag."""
        self.add_section("PhysicalNames", f'2\n2 11 "{name}"\n3 11 "{name}"'.encode("cp1252"))
        if self.version < 3:
            self._add_mesh_2(save_all, parametric)
            return
        self._add_entities(partitioned)
        self._add_nodes_4(parametric)
        self._add_elements_4(100 if partitioned else 0)

    def add_step(self, name, time, values, *, by_element=False):
        """Add one step with the (8,) real `values` at the box's points."""
        if by_element:
            rows = [
                self.pack("iidddd", tag, 4, *values[nodes])
                for tag, nodes in enumerate(BOX.cells["tetra"], FIRST_CELL_TAG)
            ]
        else:
            rows = [self.pack("id", NODE_TAGS[row], values[row]) for row in NODE_TAGS.argsort()]
        header = f'1\n"{name}"\n1\n{time}\n3\n0\n1\n{len(rows)}\n'.encode()
        self.add_section("ElementNodeData" if by_element else "NodeData", header, *rows)

    def _add_mesh_2(self, save_all, parametric):
        rows = []
        for tag, point, dimension in zip(
            NODE_TAGS, BOX.points, [0, 0, 1, 1, 2, 3, 2, 2], strict=True
        ):
            parameters = [0.5] * (dimension % 3)
            entity = [dimension, 9, *parameters] if parametric else []
            rows.append(self.pack("idddiidd"[: 4 + len(entity)], tag, *point, *entity))
        self.add_section("ParametricNodes" if parametric else "Nodes", b"8\n", *rows)
        rows = []
        for _, entity, physical, element_type, cells in ENTITIES:
            for nodes in NODE_TAGS[cells]:
                tag = len(rows) + 1
                header = (element_type, 1, 2, tag) if self.is_binary else (tag, element_type, 2)
                values = (*header, 0 if save_all else physical, entity, *nodes)
                rows.append(self.pack("i" * len(values), *values))
        self.add_section("Elements", b"10\n", *rows)

    def _add_entities(self, partitioned):
        rows, partition_rows = [], []
        for dimension, entity, physical, _, _ in ENTITIES:
            tags = [physical] if physical else []
            tail = self.pack(f"6dq{len(tags)}iq", *[0.0] * 6, len(tags), *tags, 0)
            rows.append(self.pack("i", entity) + tail)
            partition_rows.append(self.pack("iiiqi", 100 + entity, dimension, entity, 1, 1) + tail)
        counts = self.pack("4q", 0, 0, 2, 1)
        self.add_section("Entities", counts, *rows)
        if partitioned:
            self.add_section("PartitionedEntities", self.pack("qq", 1, 0), counts, *partition_rows)

    def _add_nodes_4(self, parametric):
        points = np.pad(BOX.points, ((0, 0), (0, 2 * parametric)))
        codes = "d" * points.shape[1]
        if self.version == 4:
            rows = [self.pack("qq", 1, 8), self.pack("iiiq", 5, 2, int(parametric), 8)]
            rows += [self.pack("i" + codes, *row) for row in zip(NODE_TAGS, *points.T, strict=True)]
        else:
            rows = [self.pack("4q", 1, 8, 3, 88), self.pack("iiiq", 2, 5, int(parametric), 8)]
            rows += [self.pack("8q", *NODE_TAGS), *(self.pack(codes, *point) for point in points)]
        self.add_section("Nodes", *rows)

    def _add_elements_4(self, entity_offset):
        is_version_4_0 = self.version == 4
        rows = [self.pack("qq", 3, 10) if is_version_4_0 else self.pack("4q", 3, 10, 1, 10)]
        tags = iter(range(1, 11))
        for dimension, entity, _, element_type, cells in ENTITIES:
            key = (dimension, entity + entity_offset)[:: -1 if is_version_4_0 else 1]
            rows.append(self.pack("iiiq", *key, element_type, len(cells)))
            codes = ("i" if is_version_4_0 else "q") * (1 + cells.shape[1])
            rows += [self.pack(codes, next(tags), *nodes) for nodes in NODE_TAGS[cells]]
        self.add_section("Elements", *rows)


def compute_pressure(points, frequencies):
    """Return the (n, F) pressure of a plane wave that is oblique to every axis."""
    return np.exp(-2j * np.pi * np.outer(points @ [0.6, 0.48, 0.64], frequencies) / 343)


def format_parsed_view(name, steps, times):
    """Format (S, 8) real `steps` at the box's points, as GetDP does by default."""
    lines = [f'View "{name}" {{']
    for nodes in BOX.cells["tetra"]:
        coordinates, values = BOX.points[nodes].ravel(), np.asarray(steps)[:, nodes].ravel()
        lines.append(f"SS({','.join(map(str, coordinates))}){{{','.join(map(str, values))}}};")
    return "\n".join([*lines, f"TIME{{{','.join(map(str, times))}}};", "};\n"])


def assert_plane_wave(field, frequencies):
    """Require the field of `compute_pressure` at each of the box's points, once."""
    assert field.frequencies.tolist() == list(frequencies)
    assert len(field.points) == len(BOX.points)
    np.testing.assert_allclose(field.values, compute_pressure(field.points, frequencies), atol=1e-6)
