import csv

import pytest

from zetafield.results.ear_files import write_ear_files

from tests.support.ears import build_example_sensitivity


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_writes_levels_intervals_and_ranks(tmp_path):
    ears = build_example_sensitivity(["floor", "=rear"])
    ears.response.pressure[0, 0] = 1e-6
    write_ear_files(tmp_path, ears)
    rows = read_rows(tmp_path / "ear_levels.csv")
    assert (len(rows), rows[0]["lower"]) == (80, "")
    expected = [2, 1000, ears.levels[1, -1], *ears.level_interval[:, 1, -1]]
    assert [float(cell) for cell in rows[-1].values()] == pytest.approx(expected, abs=1e-3)
    row = read_rows(tmp_path / "ear_bands.csv")[-1]
    assert float(row["upper"]) == pytest.approx(ears.band_level_interval[1, 1, -1], abs=1e-3)
    first_row, *_, last_row = read_rows(tmp_path / "ear_sensitivity.csv")
    assert (first_row["rank"], first_row["surface"], last_row["level_std"]) == ("1", "'=rear", "")
    expected = 0.01 * ears.surfaces["=rear"].sensitivity[0]
    assert float(first_row["sensitivity"]) == pytest.approx(expected, rel=0.01)


def test_leaves_bounds_empty_without_uncertainty(tmp_path):
    write_ear_files(tmp_path, build_example_sensitivity(has_interval=False))
    assert {row["upper"] for row in read_rows(tmp_path / "ear_bands.csv")} == {""}
