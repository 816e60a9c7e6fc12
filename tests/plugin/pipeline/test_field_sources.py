import numpy as np
import pytest

import zetafield as zf
from zetafield.adapters.fields import read_field, write_field
from zetafield.cabin_models.cabin import Cabin
from zetafield.pipeline import field_sources


def test_reads_a_large_file_near_the_surfaces_only(box_directory, box, monkeypatch):
    def read_and_count_points(**arguments):
        field = read_field(**arguments)
        point_counts.append(len(field.points))
        return field

    study = {
        "cabin": {"path": box_directory / "box.msh"},
        "field": {"path": box_directory / "box.vtu"},
        "air": {"sound_speed": 343.2, "density": 1.2},
        "surfaces": ["rear"],
        "guidance": False,
    }
    expected = zf.run_study(study).surfaces["rear"].patches[0]
    point_counts = []
    monkeypatch.setattr(field_sources, "MAX_UNFILTERED_FILE_SIZE", 0)
    monkeypatch.setattr(field_sources, "read_field", read_and_count_points)
    actual = zf.run_study(study).surfaces["rear"].patches[0]
    assert actual.zeta == pytest.approx(expected.zeta, rel=1e-3)
    assert point_counts[0] < 0.4 * len(box.points)


def test_rejects_a_large_file_that_is_offset(
    tmp_path, box_directory, box, nodal_field, monkeypatch
):
    offset_box = Cabin.from_cells(np.add(box.points, [0.02, 0, 0]), box.cells)
    write_field(tmp_path / "offset.vtu", offset_box, nodal_field.frequencies, nodal_field.values)
    monkeypatch.setattr(field_sources, "MAX_UNFILTERED_FILE_SIZE", 0)
    study = {
        "cabin": {"path": box_directory / "box.msh"},
        "field": {"path": tmp_path / "offset.vtu"},
        "surfaces": ["floor"],
    }
    with pytest.raises(zf.InputError, match=r"offset from the mesh by 20.0 mm"):
        zf.run_study(study)
