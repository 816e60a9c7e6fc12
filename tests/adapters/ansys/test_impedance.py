import re

import numpy as np
import pytest

import zetafield as zf
from zetafield.adapters.meshes import read_cabin
from zetafield.cabin_models.selection import Selection

from tests.support.boundary_conditions import (
    DECK_UNITS,
    EXPECTED_IMPEDANCE,
    build_reference_results,
    select_measured_rows,
)
from tests.support.deck_writers import FIRST_GRID_ID, write_ansys_archive


def find_loaded_faces(macro, cabin):
    """Run the macro's NSEL and SF commands. SF loads each face whose nodes are all selected."""
    corner_ids = cabin.boundary.faces[:, :6:2] + FIRST_GRID_ID
    selected, faces = [], set()
    for command, *fields in (line.split(",") for line in macro.splitlines()):
        if command == "NSEL":
            selected = selected if fields[0] == "A" else []
            selected += range(int(fields[3]), int(fields[4]) + 1)
        elif command == "SF":
            assert fields == ["ALL", "IMPD", "%ZF1_RE%", "%ZF1_IM%"]
            faces.update(np.flatnonzero(np.isin(corner_ids, selected).all(axis=1)))
    return sorted(faces)


@pytest.mark.parametrize("unit_system", ["m-kg-s", "mm-t-s"])
def test_writes_tables_and_loads_exactly_the_surface(tmp_path, tetrahedral_box, unit_system):
    units, path = DECK_UNITS[unit_system], tmp_path / "box.cdb"
    write_ansys_archive(path, tetrahedral_box, scale=units.length_factor, density=units.air_density)
    # The nodes of these walls enclose faces in the corners of the floor and the roof.
    ids, name = ["front", "rear", "left", "right"], "walls\n$/EXIT"
    study = {
        "cabin": {"path": path, "length_unit": units.length_unit},
        "surfaces": {name: {"select": {"ids": ids}}},
    }
    export = zf.apply_impedance(study, build_reference_results(name), tmp_path, units=unit_system)
    macro = export.files[0].read_text()
    assert "$" not in macro
    cabin = read_cabin(path, length_unit=units.length_unit)
    assert find_loaded_faces(macro, cabin) == Selection(ids=ids).faces(cabin).tolist()
    assert macro.count("\nSF,") > 1

    real, imag = (
        np.array(re.findall(rf"\*SET,ZF1_{part}\(.*\),(.*)", macro), float).reshape(-1, 2)
        for part in ("RE", "IM")
    )
    assert f"*DEL,ZF1_RE,,NOPR\n*DIM,ZF1_RE,TABLE,{len(real)},1,1,FREQ" in macro
    assert real[[0, -1], 0] == pytest.approx([1, 20000])
    impedance = (real[:, 1] + 1j * imag[:, 1]) / units.impedance_factor
    assert select_measured_rows(real[:, 0], impedance) == pytest.approx(
        EXPECTED_IMPEDANCE, rel=1e-6
    )
