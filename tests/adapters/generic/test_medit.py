import numpy as np
import pytest

from zetafield import InputError
from zetafield.adapters.meshes import read_cabin
from zetafield.cabin_models.mesh.cells import CELL_SHAPES


def write_tetrahedron(directory, keyword, nodes):
    corners = np.eye(4, 3)
    points = np.vstack([corners, corners[list(CELL_SHAPES["tetra"].edges)].mean(axis=1)])
    vertices = "".join(f"{x} {y} {z} 0\n" for x, y, z in points)
    (directory / "a.mesh").write_text(
        f"MeshVersionFormatted 2\n# Hexahedra\nDimension\n3\nVertices\n10\n{vertices}"
        f"TrianglesP2\n1\n1 2 4 5 9 8 7\n{keyword}\n1\n{nodes} 1\nEnd\n"
    )
    return directory / "a.mesh"


@pytest.mark.parametrize(
    ("keyword", "cell_type"), [("TetrahedraP2", "tetra10"), ("Tetrahedra", "tetra")]
)
def test_reads_second_order_cells(tmp_path, keyword, cell_type):
    cabin = read_cabin(write_tetrahedron(tmp_path, keyword, "1 2 3 4 5 6 7 8 9 10"))
    assert list(cabin.cells) == [cell_type]
    assert (cabin.volume, cabin.get_area("7")) == pytest.approx((1 / 6, 1 / 2))


def test_rejects_midside_nodes_in_another_order(tmp_path):
    with pytest.raises(InputError, match="tetra10 cells a midside node is far from its edge"):
        read_cabin(write_tetrahedron(tmp_path, "TetrahedraP2", "1 2 3 4 5 6 7 8 10 9"))


def test_rejects_a_mesh_whose_pyramids_were_omitted(tmp_path):
    vertices = "0 0 0 1\n1 0 0 1\n1 1 0 1\n0 1 0 1\n.5 .5 1 1\n.5 -1 1 1"
    text = f"Dimension 3\nVertices 6\n{vertices}\nQuadrilaterals 1\n1 2 3 4 7\n"
    text += "Tetrahedra 1\n1 2 5 6 1\n"
    path = tmp_path / "a.mesh"
    path.write_text(text + "Pyramids 1\n1 2 3 4 5 1\n")
    assert read_cabin(path).get_area("7") == pytest.approx(1)
    path.write_text(text)
    with pytest.raises(InputError, match="1 faces belong to no cell"):
        read_cabin(path)
