import numpy as np
import pytest

from zetafield import InputError
from zetafield.adapters.fields import read_field
from zetafield.adapters.mesh_files import open_mesh

from tests.support.common import SHARED_DIRECTORY, needs_shared
from tests.support.deck_writers import FIRST_GRID_ID, write_nastran, write_punch
from tests.support.msh_writer import BOX, assert_plane_wave, compute_pressure

GRID_IDS = FIRST_GRID_ID + np.arange(8)[::-1]
FREQUENCIES = np.array([100.0, 250])
PRESSURE = compute_pressure(BOX.points[::-1], FREQUENCIES)


@pytest.fixture
def punch_path(tmp_path):
    """The path of a punch file to write, beside a deck in mm-t-s."""
    write_nastran(tmp_path / "job.bdf", BOX)
    return tmp_path / "job.pch"


@pytest.mark.parametrize("sort", [1, 2])
@pytest.mark.parametrize("polar", [False, True])
def test_reads_each_sort_order_and_number_format(punch_path, sort, polar, monkeypatch):
    monkeypatch.setattr("zetafield.adapters.nastran.punch.CHUNK_BYTES", 1000)
    write_punch(punch_path, GRID_IDS, FREQUENCIES, PRESSURE / 1e6, sort=sort, polar=polar)
    assert_plane_wave(read_field(punch_path), FREQUENCIES)


def test_converts_kilohertz_and_gigapascals_with_the_given_deck(tmp_path):
    write_nastran(tmp_path / "cabin.bdf", BOX, density=1.2e-9, sound_speed=343.2)
    write_punch(tmp_path / "job.pch", GRID_IDS, FREQUENCIES / 1000, PRESSURE / 1e9)
    field = read_field(tmp_path / "job.pch", mesh=open_mesh(tmp_path / "cabin.bdf"))
    assert_plane_wave(field, FREQUENCIES)
    with pytest.raises(InputError, match=r"no deck job\.bdf beside it"):
        read_field(tmp_path / "job.pch")


def test_selects_a_subcase_and_ignores_other_results(punch_path):
    write_punch(punch_path, GRID_IDS, FREQUENCIES, PRESSURE, subcase=2)
    punch_path.write_text(punch_path.read_text().replace("$DISPLACEMENTS", "$VELOCITY     "))
    write_punch(punch_path, GRID_IDS, FREQUENCIES, PRESSURE, subcase=1)
    write_punch(punch_path, GRID_IDS, FREQUENCIES, PRESSURE / 1e6, subcase=2)
    write_punch(punch_path, GRID_IDS + 8, FREQUENCIES, PRESSURE, subcase=2)  # the shells' grids
    assert_plane_wave(read_field(punch_path, parameters={"subcase": 2}), FREQUENCIES)
    with pytest.raises(InputError, match="sweeps subcase over 1, 2"):
        read_field(punch_path)


@pytest.mark.parametrize(
    ("edit_text", "message"),
    [
        (lambda text: text[:-81], "does not have 4 lines"),
        (lambda text: text[: -4 * 81], "250 Hz has 1 values that are NaN"),
        (lambda text: text.replace("1003       S", "1003       G"), "1003 .* structural result"),
        (lambda text: text.replace("      100", "      200"), "no pressure at the air's grids"),
    ],
)
def test_rejects_a_truncated_file_or_another_deck(punch_path, edit_text, message):
    write_punch(punch_path, GRID_IDS, FREQUENCIES, PRESSURE)
    punch_path.write_text(edit_text(punch_path.read_text()))
    with pytest.raises(InputError, match=message):
        read_field(punch_path)


@needs_shared
def test_reads_the_records_of_a_real_file_only_as_a_frequency_response(tmp_path):
    path = SHARED_DIRECTORY / "samples/cae/nastran/fsi.pch"
    with pytest.raises(InputError, match="has the results EIGENVECTOR"):
        read_field(path)
    block = "$TITLE" + path.read_text().split("$TITLE")[1].replace("EIGENVECTOR", "DISPLACEMENTS")
    (tmp_path / "a.pch").write_text(block.replace("$EIGENVALUE = (", "$FREQUENCY = 100. "))
    with pytest.raises(InputError, match="no imaginary part at 100 Hz"):  # the mode is real
        read_field(tmp_path / "a.pch", mesh=open_mesh(path.with_suffix(".bdf")))
