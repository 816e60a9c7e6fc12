import numpy as np
import pytest
from mapdl_archive import examples

from zetafield import InputError
from zetafield.adapters.meshes import read_cabin

from tests.support.deck_writers import write_ansys_archive
from tests.support.msh_writer import BOX, FLOOR_AREA


def test_reads_an_archive_that_ansys_wrote():
    cabin = read_cabin(examples.hexarchivefile)
    assert (list(cabin.cells), cabin.volume, cabin.get_area()) == (
        ["hexahedron20"],
        pytest.approx(5),
        pytest.approx(22),
    )
    assert read_cabin(examples.hexarchivefile, domains=["ecomp1"]).volume == pytest.approx(22 / 8)


def test_reads_collapsed_bricks_and_node_components(tmp_path):
    write_ansys_archive(tmp_path / "a.cdb", BOX, scale=1000, density=1.2e-12)
    cabin = read_cabin(tmp_path / "a.cdb", length_unit="mm")
    assert list(cabin.cells) == ["tetra"]
    assert (cabin.volume, cabin.get_area("floor")) == pytest.approx((BOX.volume, FLOOR_AREA))


def test_separates_a_second_fluid_from_the_air(tmp_path):
    write_ansys_archive(tmp_path / "a.cdb", BOX, seat_cell_count=3)
    cabin = read_cabin(tmp_path / "a.cdb")
    diagonal_area = 0.6 * np.hypot(0.5, 0.4)
    assert (cabin.volume, cabin.get_area("seat")) == pytest.approx((BOX.volume / 2, diagonal_area))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ET,        1", "ET,        2", "type 1 has no ET"),
        ("EBLOCK", "! BLOCK", "0 EBLOCK"),
        ("\n        -1\n", "\n", "does not end in -1"),
        ("FINISH", "", "no FINISH"),
    ],
)
def test_rejects_an_invalid_archive(tmp_path, old, new, message):
    path = tmp_path / "a.cdb"
    write_ansys_archive(path, BOX)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_cabin(path)
