import numpy as np
import pytest

from zetafield import InputError
from zetafield.adapters.inspection import inspect_file
from zetafield.adapters.mesh_files import open_mesh, open_meshes
from zetafield.adapters.meshes import build_cabin, read_cabin

from tests.support.common import BOX_SIZE, SHARED_DIRECTORY, needs_shared
from tests.support.comsol_writers import write_comsol_mesh

SAMPLES = SHARED_DIRECTORY / "samples/comsol"
# The header of a 3D mesh of version 4, up to the vertex count.
MESH_HEADER = "0 1 1 1 m 1 3 obj 0 0 1 4 Mesh 4 3\n"


@pytest.mark.parametrize("suffix", [".mphtxt", ".mphbin"])
@pytest.mark.parametrize(("version", "first_index"), [(2, 0), (4, 1), (8, 0)])
def test_reads_selections_and_desktop_boundary_numbers(
    tmp_path, tetrahedral_box, suffix, version, first_index
):
    path = tmp_path / f"box{suffix}"
    write_comsol_mesh(
        path, tetrahedral_box, version=version, scale=1000, first_vertex_index=first_index
    )
    cabin = read_cabin(path, length_unit="mm")
    assert cabin.points == pytest.approx(tetrahedral_box.points)
    for number, (name, faces) in enumerate(tetrahedral_box.surfaces.items(), 1):
        assert cabin.surface(name).tolist() == cabin.surface(str(number)).tolist() == faces.tolist()


def test_selects_one_of_several_meshes_without_boundary_elements(tmp_path, tetrahedral_box):
    path = tmp_path / "two.mphtxt"
    write_comsol_mesh(path, tetrahedral_box, mesh_count=2, include_surfaces=False)
    assert inspect_file(path)["domains"] == ["mesh1: 1", "mesh2: 1"]
    with pytest.raises(InputError, match=r"mesh1, mesh2\. Name one as `cabin.mesh`"):
        read_cabin(path)
    cabin = read_cabin(path, mesh="mesh2")
    assert cabin.boundary.volume == pytest.approx(8 * np.prod(BOX_SIZE))
    assert not cabin.surfaces


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2000000000 0 0 0 0", "expected 6000000000 more values. The file is truncated"),
        ("-1 0 0 0 0", "the count -1 at line 2"),
        ("2 0\n0 0 0\n1 O.5 0\n", r"'O\.5' at line 4; expected a number"),
    ],
)
def test_reports_a_corrupt_value(tmp_path, text, message):
    (tmp_path / "a.mphtxt").write_text(MESH_HEADER + text)
    with pytest.raises(InputError, match=message):
        read_cabin(tmp_path / "a.mphtxt")


@needs_shared
@pytest.mark.parametrize(
    (
        "name",
        "point_count",
        "cell_counts",
        "boundary_count",
        "domain_count",
        "face_count",
        "volume",
    ),
    [
        ("busbar_with_selections", 232, [52, 177, 510, 638], 43, 7, 438, 4.91980865e-5),
        ("boundary_selections_utf8", 37, [15, 34, 68, 77], 12, 2, 66, 1.544e-9),
        ("second_order_v4", 113, [12, 20, 44, 48], 11, 2, 40, 2),
        ("tetrap2_v2", 63, [8, 12, 24, 24], 6, 1, 24, 1),
        ("isogrid_v1", 1067, [44, 330, 2074, 3129], 24, 1, 2074, 1.8829048e-6),
        ("shear_device", 2823, [24, 192, 1940, 13851], 14, 1, 1940, 0.384),
        ("plate_mixed_elements", 1647, [32, 410, 685, 1506, 91, 266, 3077, 162], 30, 5, None, None),
    ],
)
def test_reads_real_meshes(
    name, point_count, cell_counts, boundary_count, domain_count, face_count, volume
):
    mesh = open_mesh(SAMPLES / f"{name}.mphtxt")
    assert len(mesh.points) == point_count
    assert [len(block.nodes) for block in mesh.blocks] == cell_counts
    for groups, count in ((mesh.surfaces, boundary_count), (mesh.domains, domain_count)):
        assert [int(group) for group in groups if group.isdigit()] == list(range(1, count + 1))
    scale = 1 / np.ptp(mesh.points)
    cabin = build_cabin(mesh, scale)
    named_faces = np.unique(np.concatenate(list(cabin.surfaces.values())))
    assert len(named_faces) == len(cabin.boundary.faces)  # no interior face is taken as a wall
    if volume is not None:
        assert len(named_faces) == face_count
        assert cabin.boundary.volume / scale**3 == pytest.approx(volume, rel=1e-7)


@needs_shared
def test_reads_real_selections():
    selections = inspect_file(SAMPLES / "boundary_selections_utf8.mphtxt")["selections"]
    assert selections["Box1 (导入 1)"] == [1, 2, 3, 4, 5, 8, 11]
    assert selections["Box2 (导入 1)"] == [6, 7, 8, 9, 10, 12]
    busbar = open_mesh(SAMPLES / "busbar_with_selections.mphtxt")
    assert busbar.selections["Single Bolt (domains)"] == [2, 3]
    expected_point = [0.10499999999999998, -0.020757360945348007, 0.059242642319585946]
    assert busbar.points[0].tolist() == expected_point


@needs_shared
def test_reads_the_same_mesh_from_real_text_and_binary_files():
    (text_mesh,) = open_meshes(SAMPLES / "motor_2d.mphtxt").values()
    (binary_mesh,) = open_meshes(SAMPLES / "motor_2d.mphbin").values()
    assert (len(text_mesh.surfaces), len(text_mesh.domains)) == (314, 22)
    assert np.array_equal(text_mesh.points, binary_mesh.points)
    assert np.array_equal(text_mesh.blocks[2].nodes, binary_mesh.blocks[2].nodes)


@needs_shared
@pytest.mark.parametrize(
    ("name", "message"), [("motor_2d.mphbin", "2D mesh"), ("geometry_not_mesh.mphtxt", "geometry")]
)
def test_rejects_real_files_that_are_not_a_cabin(name, message):
    with pytest.raises(InputError, match=message):
        read_cabin(SAMPLES / name)
