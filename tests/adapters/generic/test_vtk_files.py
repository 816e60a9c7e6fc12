import meshio
import numpy as np
import pytest
import pyvista as pv

from zetafield import InputError
from zetafield.adapters.fields import read_field
from zetafield.adapters.inspection import inspect_file
from zetafield.adapters.mesh_files import open_mesh
from zetafield.adapters.meshes import read_cabin
from zetafield.cabin_models.box import box_cabin
from zetafield.cabin_models.mesh.cells import CELL_SHAPES

from tests.support.msh_writer import BOX, assert_plane_wave, compute_pressure


@pytest.mark.parametrize("batch_size", [1, 5, 100])
def test_reads_a_written_field_in_any_batch_size(
    box_directory, box, nodal_field, batch_size, monkeypatch
):
    value_count = batch_size * len(box.points)
    monkeypatch.setattr("zetafield.adapters.generic.vtk_files.MAX_BATCH_VALUES", value_count)
    field = read_field(box_directory / "box.vtu")
    assert np.array_equal(field.values, nodal_field.values)
    assert np.array_equal(field.frequencies, nodal_field.frequencies)


def build_grid(cells, cell_type, points=BOX.points):
    sizes = np.full((len(cells), 1), cells.shape[1])
    return pv.UnstructuredGrid(np.hstack([sizes, cells]).ravel(), [cell_type] * len(cells), points)


def add_pressure(grid, frequency, suffix=""):
    (values,) = compute_pressure(grid.points, [frequency]).T
    grid[f"p_real{suffix}"], grid[f"p_imag{suffix}"] = values.real, values.imag
    return grid


def assert_box(path):
    cabin = read_cabin(path)
    assert (cabin.volume, cabin.get_area()) == pytest.approx((BOX.volume, BOX.get_area()))
    return cabin


@pytest.mark.parametrize("name", ["a.vtu", "a.vtk"])
@pytest.mark.parametrize("is_binary", [False, True])
def test_merges_the_points_of_unconnected_cells(tmp_path, name, is_binary):
    points = BOX.points[BOX.cells["tetra"]].reshape(-1, 3)
    points += np.random.default_rng(0).normal(0, 1e-9, points.shape)
    grid = build_grid(np.arange(24).reshape(6, 4), pv.CellType.TETRA, points)
    grid.cell_data["vtkOriginalCellIds"] = np.arange(6)
    grid.cell_data["label"] = ["air"] * 6
    add_pressure(grid, 100, "_100").save(tmp_path / name, binary=is_binary)
    assert len(assert_box(tmp_path / name).points) == 8
    assert open_mesh(tmp_path / name).domains == {}
    assert_plane_wave(read_field(tmp_path / name), [100])


def test_keeps_both_sides_of_a_thin_panel(tmp_path):
    box = box_cabin((2, 1, 2), cell_size=1)
    cells = box.cells["hexahedron"].copy()
    # Two cells get their own copies of the lower nodes of their common face.
    (nodes,) = np.nonzero((box.points[:, 0] == 1) & (box.points[:, 2] == 0))
    is_right = box.points[cells][..., 0].mean(axis=1) > 1
    for copy, node in enumerate(nodes, len(box.points)):
        cells[is_right[:, None] & (cells == node)] = copy
    grid = build_grid(cells, pv.CellType.HEXAHEDRON, np.vstack([box.points, box.points[nodes]]))
    grid["p_real_100"] = grid["p_imag_100"] = np.arange(grid.n_points, dtype=float)
    grid.save(tmp_path / "a.vtu")
    assert read_cabin(tmp_path / "a.vtu").get_area() == pytest.approx(box.get_area() + 2)
    assert len(read_field(tmp_path / "a.vtu").points) == grid.n_points


@pytest.mark.parametrize(
    ("cell_type", "node_count", "expected_type"),
    [
        (pv.CellType.LAGRANGE_TETRAHEDRON, 4, "tetra"),
        (pv.CellType.LAGRANGE_TETRAHEDRON, 10, "tetra10"),
        (pv.CellType.TETRA, 10, "tetra"),  # as linear_copy() leaves it
    ],
)
def test_reads_lagrange_cells_and_surplus_nodes(tmp_path, cell_type, node_count, expected_type):
    corners = BOX.points[BOX.cells["tetra"]]
    points = np.hstack([corners, corners[:, CELL_SHAPES["tetra"].edges].mean(axis=2)])
    cells = np.arange(60).reshape(6, 10)[:, :node_count]
    mesh = pv.UnstructuredGrid()
    mesh.points = points.reshape(-1, 3)
    mesh.SetCells(cell_type, pv.CellArray.from_regular_cells(cells))
    mesh.save(tmp_path / "a.vtk")
    assert list(assert_box(tmp_path / "a.vtk").cells) == [expected_type]


@pytest.mark.parametrize("name", ["a.vtk", "a.vtp"])
def test_reads_walls_of_polygons_and_strips(tmp_path, name):
    pv.Box((0, 0.6, 0, 0.5, 0, 0.4)).triangulate().strip().save(tmp_path / name)
    assert_box(tmp_path / name)
    outline = [(2, 1), (1, 1), (1, 2), (0, 2), (0, 0), (2, 0)]  # concave
    points = [(x, y, z) for z in (0.0, 1.0) for x, y in outline]
    sides = [[index, (index + 1) % 6, (index + 1) % 6 + 6, index + 6] for index in range(6)]
    faces = [list(range(6)), list(range(6, 12)), *sides]
    pv.PolyData.from_irregular_faces(points, faces).save(tmp_path / name)
    cabin = read_cabin(tmp_path / name)
    assert (cabin.volume, cabin.get_area()) == pytest.approx((3, 14))


def test_reads_a_legacy_grid_of_voxels(tmp_path):
    pv.ImageData(dimensions=(3, 2, 2), spacing=(0.3, 0.5, 0.4)).save(tmp_path / "a.vtk")
    assert_box(tmp_path / "a.vtk")


def test_reads_the_integer_types_of_meshio(tmp_path):
    tags = {"part": [np.full(6, 7, np.int32)]}
    meshio.Mesh(BOX.points, list(BOX.cells.items()), cell_data=tags).write(tmp_path / "a.vtk")
    assert list(open_mesh(tmp_path / "a.vtk").domains) == ["7"]


def test_reads_a_parallel_series_without_its_ghosts(tmp_path):
    datasets = ""
    for frequency in (100, 200):
        for rank, owned in enumerate((np.arange(8) < 4, np.arange(8) >= 4)):
            grid = add_pressure(build_grid(BOX.cells["tetra"], pv.CellType.TETRA), frequency)
            grid["p_real"][~owned] = 99  # a value that was not updated
            grid.point_data["vtkGhostType"] = (~owned).astype(np.uint8)
            grid.cell_data["vtkGhostType"] = (np.arange(6) % 2 == rank).astype(np.uint8)
            grid.save(tmp_path / f"{frequency}_{rank}.vtu")
        pieces = "".join(f'<Piece Source="{frequency}_{rank}.vtu"/>' for rank in (0, 1))
        (tmp_path / f"{frequency}.pvtu").write_text(f"<VTKFile>{pieces}</VTKFile>")
        datasets += f'<DataSet timestep="{frequency}" part="0" file="{frequency}.pvtu"/>'
    path = tmp_path / "p.pvd"
    path.write_text(f"<VTKFile><Collection>{datasets}</Collection></VTKFile>")
    assert_box(path)
    assert_plane_wave(read_field(path), [100, 200])
    (tmp_path / "200_1.vtu").unlink()
    with pytest.raises(InputError, match=r"'200_1\.vtu' does not exist"):
        read_field(path)


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "message"),
    [
        ("a.vtu", 'Components="3"', 'Components="9999999999"', "NumberOfComponents is '9999"),
        ("a.vtu", 'Points="8"', 'Points="999999999"', "NumberOfPoints is '9999"),
        ("a.vtu", "AQAAAACA", "AQ1e999A", "block count"),
        ("a.vtk", "POINTS 8", "POINTS 999999999", "POINTS is '9999"),
        ("a.vtk", "Version 5.1", "Version 4.2", "version"),
    ],
)
def test_rejects_sizes_that_would_abort_vtk(tmp_path, name, pattern, replacement, message):
    path = tmp_path / name
    meshio.Mesh(BOX.points, list(BOX.cells.items())).write(path)
    path.write_bytes(path.read_bytes().replace(pattern.encode(), replacement.encode()))
    with pytest.raises(InputError, match=message):
        read_cabin(path)


def test_survives_a_file_that_crashes_vtk(tmp_path):
    grid = build_grid(BOX.cells["tetra"], pv.CellType.TETRA)
    grid.field_data["t"] = [1.0]
    grid.save(tmp_path / "a.vtk")
    content = (tmp_path / "a.vtk").read_bytes()
    (tmp_path / "b.vtk").write_bytes(content.replace(b"t 1 1 double", b"t x 1 double"))
    with pytest.raises(InputError, match=r"b\.vtk: The file is not a valid VTK file"):
        read_cabin(tmp_path / "b.vtk")
    assert_box(tmp_path / "a.vtk")


def test_reads_a_relative_path_that_was_written_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for frequency in (100, 200):
        grid = build_grid(BOX.cells["tetra"], pv.CellType.TETRA)
        add_pressure(grid, frequency, f"_{frequency}").save("a.vtu")
        assert inspect_file("a.vtu")["frequencies"] == [frequency]
