import meshio
import numpy as np
import pytest

from zetafield import InputError, apply_impedance
from zetafield.adapters.mesh_files import open_mesh
from zetafield.adapters.meshes import read_cabin

from tests.support.boundary_conditions import build_reference_results
from tests.support.deck_writers import write_abaqus_assembly

TRIANGLE = "*NODE\n1, 0., 0., 0.\n2, 1., 0., 0.\n3, 0., 1., 0.\n*ELEMENT, TYPE=S3\n1, 1, 2, 3\n"
INSTANCE = "*PART, NAME=a\n*END PART\n*INSTANCE, NAME=b, PART=a\n{}\n*END INSTANCE"


def compute_surface_centre(cabin, name):
    mask = cabin.boundary.get_triangle_mask(cabin.surface(name))
    return cabin.boundary.mesh.triangles_center[mask].mean(axis=0)


def test_transforms_instances_and_keeps_their_surfaces(tmp_path):
    path = write_abaqus_assembly(tmp_path)
    cabin = read_cabin(path)
    assert cabin.boundary.volume == pytest.approx(2)
    assert compute_surface_centre(cabin, "top") == pytest.approx([-0.5, 3.5, 1])
    assert compute_surface_centre(cabin, "sides") == pytest.approx([0.75, 0.25, 0.5])
    assert read_cabin(path, domains=["Cube-1.Air"]).boundary.volume == pytest.approx(1)


def test_reads_shell_sets_as_surfaces(tmp_path, box):
    quads = box.boundary.faces[box.surface("floor")][:, ::2]
    quads[::2] = quads[::2, ::-1].copy()  # the winding must not matter
    cell_sets = {"Carpet": [np.arange(len(quads)), np.array([], int)]}
    path = tmp_path / "cabin.inp"
    meshio.Mesh(box.points, [("quad", quads), *box.cells.items()], cell_sets=cell_sets).write(path)
    assert np.array_equal(read_cabin(path).surface("carpet"), box.surface("floor"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("*SYSTEM\n1., 0., 0.\n*NODE\n1, 0., 0., 0.", r"\*SYSTEM in line 1 .* not supported"),
        ("*PART, NAME=a\n*NODE\n1, 0., 0., 0.", "truncated"),
        ("**\n*NODE\n1, 0., O., 0.", r"\*NODE in line 2 of a\.inp has 'O\.'; expected a number"),
        (TRIANGLE + "2, 1, 2.5, 3", r"\*ELEMENT in line 5 .* '2\.5'; expected an integer"),
        (TRIANGLE + "2, 1, 2", "record of 3 values; expected an id and 3 nodes"),
        (TRIANGLE + "*ELSET, ELSET=a, GENERATE\n1, 5, 0", r"data line \[1, 5, 0\]"),
        (TRIANGLE + "*ELSET, ELSET=a\na", "'A' contains itself"),
        (TRIANGLE + "*ELSET, ELSET=a, INSTANCE=b\n1", "Unknown instance 'B'"),
        (INSTANCE.format("0, 0, 0, 0, 0, 0, 90"), "two distinct points and an angle"),
        ("*ACOUSTIC MEDIUM\n*DENSITY", r"\*DENSITY in line 2 .* expected a number"),
    ],
)
def test_rejects_an_invalid_input_file(tmp_path, text, message):
    (tmp_path / "a.inp").write_text(text)
    with pytest.raises(InputError, match=message):
        open_mesh(tmp_path / "a.inp")


def write_column(directory, text, encoding="utf-8"):
    """Write the nodes of two unit cubes, 1 to 8 below and 5 to 12 above, followed by `text`."""
    corners = [(x, y, z) for z in (0, 1, 2) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))]
    nodes = "".join(f"{row}, {x}.0D0, {y}0.d-1, {z}\n" for row, (x, y, z) in enumerate(corners, 1))
    (directory / "a.inp").write_text(f"*NODE, NSET=all,\n{nodes}{text}", encoding)
    return directory / "a.inp"


def test_reads_continued_keywords_surplus_nodes_beams_and_combined_surfaces(tmp_path):
    text = (
        "*ELEMENT,\n TYPE=C3D8,\n ELSET=Air\n1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,\n"
        "2, 5, 6, 7, 8, 9, 10, 11, 12, 1, 1, 1, 1, 1, 1, 1,\n1, 1\n"
        "*ELEMENT, TYPE=B31, ELSET=Beams\n3, 1, 2\n*ELSET, ELSET=All,\nAir, Beams\n"
        '*SURFACE, NAME="Tür, links"\nAll, S3\n*SURFACE, NAME=lower\n1, S3\n1, S1\n'
        "*SURFACE, NAME=upper\n2, S3\n2, S2\n*SURFACE, NAME=both, COMBINE=UNION\nlower, upper\n"
        "*SURFACE, NAME=rest, COMBINE=DIFFERENCE\nboth, upper\n"
        "*SURFACE, NAME=common, COMBINE=INTERSECTION\nboth, upper\n"
        "*SURFACE, NAME=tie, TYPE=NODE\nall"
    )
    path = write_column(tmp_path, text, "cp1252")
    cabin = read_cabin(path)
    assert (cabin.volume, cabin.get_area("Tür, links"), cabin.get_area("both")) == pytest.approx(
        (2, 2, 4)
    )
    assert np.array_equal(cabin.surface("rest"), cabin.surface("lower"))
    assert np.array_equal(cabin.surface("common"), cabin.surface("upper"))
    assert "surfaces tie are not read" in open_mesh(path).remarks[0]


def test_converts_collapsed_hexahedra(tmp_path):
    text = (
        "*ELEMENT, TYPE=AC3D8, ELSET=Air\n1, 1, 2, 3, 3, 5, 6, 7, 7\n2, 1, 3, 4, 1, 5, 7, 8, 5\n"
        "3, 5, 6, 7, 7, 9, 9, 9, 9\n*SURFACE, NAME=floor\nAir, S1"
    )
    cabin = read_cabin(write_column(tmp_path, text))
    assert {name: len(nodes) for name, nodes in cabin.cells.items()} == {"wedge": 2, "tetra": 1}
    assert (cabin.volume, cabin.get_area("floor")) == pytest.approx((7 / 6, 1))


@pytest.mark.parametrize(
    ("density", "medium", "is_air"),
    [
        (12, "\n141344.", False),
        (1.2, "\n50000.", False),
        (1.2, "\n141344.\n*ACOUSTIC MEDIUM, VOLUMETRIC DRAG\n20000.", False),
        (1.2, "\n141344.\n*ACOUSTIC MEDIUM, POROUS MODEL=MIKI\n20000.", False),
        (1.25, "\n141344.\n*ACOUSTIC MEDIUM, VOLUMETRIC DRAG\n30.", True),
    ],
)
def test_separates_a_second_fluid_from_the_air(tmp_path, density, medium, is_air):
    text = (
        "*ELEMENT, TYPE=AC3D8, ELSET=Seat\n1, 1, 2, 3, 4, 5, 6, 7, 8\n"
        "*ELEMENT, TYPE=AC3D8, ELSET=Cavity\n2, 5, 6, 7, 8, 9, 10, 11, 12\n"
        "*SOLID SECTION, ELSET=Seat, MATERIAL=Foam\n*SOLID SECTION, ELSET=Cavity, MATERIAL=Air\n"
        f"*MATERIAL, NAME=Foam\n*DENSITY\n{density}\n*ACOUSTIC MEDIUM{medium}\n"
        "*MATERIAL, NAME=Air\n*DENSITY\n1.2\n*ACOUSTIC MEDIUM\n141344."
    )
    path = write_column(tmp_path, text)
    cabin = read_cabin(path)
    assert cabin.volume == pytest.approx(2 if is_air else 1)
    if not is_air:
        assert compute_surface_centre(cabin, "Seat") == pytest.approx([0.5, 0.5, 1])
        study = {"cabin": {"path": path}, "surfaces": ["Seat"]}
        with pytest.raises(InputError, match="covers the porous domain 'Seat'"):
            apply_impedance(study, build_reference_results("Seat"), tmp_path, units="m-kg-s")
