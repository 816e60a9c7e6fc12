import numpy as np
import pytest

from zetafield import InputError
from zetafield.adapters.inspection import inspect_file
from zetafield.adapters.mesh_files import open_mesh
from zetafield.adapters.meshes import read_cabin, write_cabin
from zetafield.cabin_models.mesh.cells import CELL_SHAPES

from tests.support.common import BOX_SIZE
from tests.support.msh_writer import FLOOR_AREA, MshWriter

SQUARE = [(0, 0), (1, 0), (1, 1), (0, 1)]
CORNERS = {
    "tetra": [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)],
    "hexahedron": [(x, y, z) for z in (0, 1) for x, y in SQUARE],
    "wedge": [(x, y, z) for z in (0, 1) for x, y in ((0, 0), (1, 0), (0, 1))],
    "pyramid": [*((x, y, 0) for x, y in SQUARE), (0.5, 0.5, 1)],
}
VOLUMES = {"tetra": 1 / 6, "hexahedron": 1, "wedge": 1 / 2, "pyramid": 1 / 3}
# The corners that each further node lies between, from "Node ordering" in Gmsh's manual.
GMSH_NODES = {
    "tetra": "01 12 02 03 23 13",
    "hexahedron": "01 03 04 12 15 23 26 37 45 47 56 67 0123 0145 0347 1256 2367 4567 01234567",
    "wedge": "01 02 03 12 14 25 34 35 45 0134 0235 1245",
    "pyramid": "01 03 04 12 14 23 24 34 0123",
}


def write_box(directory, version, is_binary=False, **options):
    writer = MshWriter(version, is_binary)
    writer.add_mesh(**options)
    (directory / "a.msh").write_bytes(writer.content)
    return directory / "a.msh"


@pytest.mark.parametrize("is_binary", [False, True])
@pytest.mark.parametrize(
    ("version", "options"),
    [
        (2.2, {}),
        (2.2, {"parametric": True}),
        (4, {}),
        (4.1, {}),
        (4.1, {"parametric": True}),
        (4.1, {"partitioned": True}),
    ],
)
def test_reads_the_groups_of_every_variant(tmp_path, version, is_binary, options):
    path = write_box(tmp_path, version, is_binary, **options)
    cabin = read_cabin(path, domains=["Tür"])
    assert list(cabin.surfaces) == ["Tür"]
    assert (cabin.volume, cabin.get_area("Tür")) == pytest.approx((np.prod(BOX_SIZE), FLOOR_AREA))
    assert open_mesh(path).physical_tags == {"Tür": [11]}


@pytest.mark.parametrize(
    ("linear_type", "type_number", "node_count"),
    [
        ("tetra", 11, 10), ("hexahedron", 17, 20), ("hexahedron", 12, 27), ("wedge", 18, 15),
        ("wedge", 13, 18), ("pyramid", 19, 13), ("pyramid", 14, 14),
    ],
)  # fmt: skip
def test_converts_midside_nodes_to_vtk_order(tmp_path, linear_type, type_number, node_count):
    corners = np.array(CORNERS[linear_type], float)
    others = [corners[list(map(int, word))].mean(0) for word in GMSH_NODES[linear_type].split()]
    writer = MshWriter(2.2, False)
    rows = [writer.pack("", tag, *point) for tag, point in enumerate([*corners, *others], 1)]
    writer.add_section("Nodes", b"%d\n" % len(rows), *rows)
    writer.add_section(
        "Elements", b"1\n", writer.pack("", 1, type_number, 0, *range(1, node_count + 1))
    )
    (tmp_path / "a.msh").write_bytes(writer.content)
    cabin = read_cabin(tmp_path / "a.msh")
    edges = list(CELL_SHAPES[linear_type].edges)
    (nodes,) = cabin.cells[f"{linear_type}{node_count}"]
    assert cabin.points[nodes[len(corners) :][: len(edges)]] == pytest.approx(
        corners[edges].mean(1)
    )
    assert cabin.volume == pytest.approx(VOLUMES[linear_type])
    write_cabin(tmp_path / "copy.msh", cabin)
    (copied_nodes,) = read_cabin(tmp_path / "copy.msh").cells[f"{linear_type}{node_count}"]
    assert np.array_equal(copied_nodes, nodes)


def test_reports_the_names_that_save_all_has_cleared(tmp_path):
    summary = inspect_file(write_box(tmp_path, 2.2, name="floor", save_all=True))
    assert summary["surfaces"] == []
    assert "floor, floor have no elements, as Mesh.SaveAll" in summary["remarks"][0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"2.2 0", b"3 0", "MSH version 3; expected 2.2"),
        (b"$MeshFormat", b"(0 Fluent)", "Fluent's .msh format is not supported"),
        (b"$Nodes\n8", b"$Nodes\n9999999999", "fewer numbers than it declares"),
        (b"$Elements\n10", b"$Elements\n9", "more numbers than it declares"),
        (b"\n1 2 2 11", b"\n1 34 2 11", "element type 34 is not supported"),
        (b"\n40 ", b"\n41 ", "node 40 is used but not defined"),
    ],
)
def test_rejects_an_invalid_file(tmp_path, old, new, message):
    path = write_box(tmp_path, 2.2)
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(InputError, match=message):
        open_mesh(path)
