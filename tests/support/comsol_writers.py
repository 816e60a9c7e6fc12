"""Writers of COMSOL's mesh and data files."""

import numpy as np

from tests.support.meshes import collect_surface_faces


def write_comsol_mesh(
    path, cabin, *, version=4, scale=1, include_surfaces=True, mesh_count=1, first_vertex_index=0
):
    """Write a tetrahedral cabin as a COMSOL mesh.

    Parameters
    ----------
    path : Path
        A .mphtxt or .mphbin file.
    cabin : Cabin
    version : {2, 4, 8}
        The version of the Mesh class.
    scale : float
        File units per metre.
    include_surfaces : bool
        Whether each surface is written, as a boundary and as a selection.
    mesh_count : int
        Number of meshes. Mesh n, counted from 1, is enlarged n times.
    first_vertex_index : int
        Index of the first vertex.
    """
    blocks = [("tet", cabin.cells["tetra"], np.ones(len(cabin.cells["tetra"]), int))]
    surface_names = []
    if include_surfaces:
        blocks.append(("tri", *collect_surface_faces(cabin)))
        surface_names = list(cabin.surfaces)
    tags = [f"mesh{index + 1}" for index in range(mesh_count)]
    tags += [f"sel{index}" for index in range(len(surface_names))]

    with path.open("wb") as file:
        writer = _ComsolMeshWriter(file, is_binary=path.suffix == ".mphbin", version=version)
        writer.write_header(tags)
        for index in range(mesh_count):
            writer.write_mesh(cabin.points * float(scale) * (index + 1), blocks, first_vertex_index)
        for index, name in enumerate(surface_names):
            writer.write_selection(name, index)


def write_comsol_data(path, points, columns, *, layout="spreadsheet", separator=" ", unit="m"):
    """Write values at points as a COMSOL text export.

    Parameters
    ----------
    path : Path
    points : (n, 3) ndarray
        In the length unit `unit`. In a grid, x varies fastest.
    columns : mapping of str to (n,) ndarray
        The values, by column name.
    layout : {"spreadsheet", "sectionwise", "grid"}
    separator : str
    unit : str
    """
    header = {"Model": "box.mph", "Dimension": 3, "Nodes": len(points), "Expressions": len(columns)}
    if layout == "sectionwise":
        header["Elements"] = 1
    header["Length unit"] = unit
    header_separator = "," if path.suffix == ".csv" else ":    "
    lines = [f"% {key}{header_separator}{value}" for key, value in header.items()]

    def format_rows(table):
        return [separator.join(map(_format_comsol_number, row)) for row in table]

    if layout == "spreadsheet":
        lines.append("% " + separator.join(["x", "y", "z", *columns]))
        lines += format_rows(np.column_stack([points, *columns.values()]))
    elif layout == "sectionwise":
        lines += ["% Coordinates", *format_rows(points), "% Elements (tetrahedra)", "1 2 3 4"]
        for name, values in columns.items():
            lines += [f"% Data ({name})", *format_rows(values[:, None])]
    else:
        axes = [np.unique(axis) for axis in points.T]
        lines += ["% Grid", *format_rows(axes)]
        for name, values in columns.items():
            lines += ["% Data", f"% {name}", *format_rows(values.reshape(-1, len(axes[0])))]
    path.write_text("\n".join(lines) + "\n", "utf-8")


def _format_comsol_number(value):
    if np.isnan(value):
        return "NaN"
    if value.imag:
        return f"{value.real:.17G}{value.imag:+.17G}i"
    return f"{value.real:.17G}"


class _ComsolMeshWriter:
    """Serializes the objects of a COMSOL mesh file, as text or in binary."""

    def __init__(self, file, *, is_binary, version):
        self._file = file
        self._is_binary = is_binary
        self._version = version

    def write_header(self, tags):
        self._write_values([[0, 1]], "Created by a test")
        for strings in (tags, ["obj"] * len(tags)):
            self._write_values(len(tags), "number of tags")
            for string in strings:
                self._write_string(string)

    def write_mesh(self, points, blocks, first_index):
        self._start_object("Mesh", self._version)
        self._write_values(3, "sdim")
        if self._version == 8:
            self._write_values(int(not self._is_binary), "has a geometric model")
            if not self._is_binary:
                self._write_values([[4, 8, 12, 6, 1], [0, 0, 0, 0, 0]], "entities, voids and so on")
        self._write_values(len(points), "number of mesh vertices")
        if self._version < 8:
            self._write_values(first_index, "lowest mesh vertex index")
        self._write_values(points, "coordinates")
        self._write_values(len(blocks), "number of element types")
        for element_type, connectivity, entities in blocks:
            self._write_block(element_type, connectivity + first_index, entities)

    def write_selection(self, label, boundary_index):
        self._start_object("Selection", 0)
        self._write_string(label)
        self._write_string("mesh1")
        self._write_values([[2, 1, boundary_index]], "dimension, count and entities")

    def _write_block(self, element_type, connectivity, entities):
        element_count, corner_count = connectivity.shape
        self._write_string(element_type)
        self._write_values([[corner_count, element_count]], "vertices per element, and elements")
        self._write_values(connectivity, "elements")
        if self._version < 4:
            row_count = element_count if element_type == "tri" else 0
            self._write_values([[corner_count, row_count]], "parameters")
            if self._is_binary:
                self._write_values(np.zeros((row_count, 15), int))
            else:
                self._write_values(np.full((row_count, 9), 0.5), "values")
        self._write_values(len(entities), "number of geometric entity indices")
        self._write_values(entities, "indices")
        if self._version < 4:
            self._write_values(0, "number of up/down pairs")

    def _start_object(self, class_name, version):
        self._write_values([[0, 0, 1]], "--------- Object ----------")
        self._write_string(class_name)
        self._write_values(version, "version")

    def _write_string(self, string):
        if self._is_binary:
            self._write_values([len(string), *map(ord, string)])
        else:
            self._file.write(f"{len(string.encode())} {string} # text\n".encode())

    def _write_values(self, values, comment=""):
        values = np.asarray(values)
        is_float = values.dtype.kind == "f"
        if self._is_binary:
            self._file.write(values.astype("<f8" if is_float else "<i4").tobytes())
        elif values.ndim:
            self._file.write(f"# {comment}\n".encode())
            np.savetxt(self._file, values, "%.17g" if is_float else "%d")
        else:
            self._file.write(f"{values} # {comment}\n".encode())
