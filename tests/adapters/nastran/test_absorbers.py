import numpy as np
import pytest
import trimesh

import zetafield as zf

from tests.support.boundary_conditions import (
    DECK_UNITS,
    EXPECTED_IMPEDANCE,
    build_reference_results,
    select_measured_rows,
)
from tests.support.common import BOX_SIZE
from tests.support.deck_writers import FIRST_GRID_ID, write_nastran


@pytest.mark.parametrize("unit_system", DECK_UNITS)
def test_writes_absorbers_that_pynastran_reads(tmp_path, tetrahedral_box, read_bdf, unit_system):
    units = DECK_UNITS[unit_system]
    deck = tmp_path / "box.bdf"
    write_nastran(deck, tetrahedral_box, scale=units.length_factor, density=units.air_density)
    name = "rear\nENDDATA"  # must stay inside its comment
    study = {
        "cabin": {"path": deck, "length_unit": units.length_unit},
        "surfaces": {name: {"select": {"ids": "rear"}}},
    }
    results = build_reference_results(name)
    export = zf.apply_impedance(study, results, tmp_path, units=unit_system)
    assert "not trusted (Hz): 200." in export.notes[0]

    deck.write_text(deck.read_text().replace("ENDDATA", "INCLUDE 'absorbers.bdf'\nENDDATA"))
    model = read_bdf(deck, xref=False)
    faces = [element for element in model.elements.values() if element.type == "CAABSF"]
    grid_ids = np.array([face.nodes[:3] for face in faces])
    corners = np.array([[model.nodes[grid].xyz for grid in row] for row in grid_ids])
    corners /= units.length_factor
    assert corners[..., 0] == pytest.approx(BOX_SIZE[0])
    assert trimesh.triangles.area(corners).sum() == pytest.approx(BOX_SIZE[1] * BOX_SIZE[2])
    assert grid_ids.max() < FIRST_GRID_ID + len(tetrahedral_box.points)  # the fluid's grids

    absorber = model.properties[faces[0].pid]
    resistance, reactance = model.tables_d[absorber.tzreid], model.tables_d[absorber.tzimid]
    frequencies = resistance.x / units.frequency_factor
    assert frequencies[[0, -1]] == pytest.approx([1, 20000])
    assert resistance.y.min() > 0
    impedance = (resistance.y + 1j * reactance.y) / units.impedance_factor
    assert select_measured_rows(frequencies, impedance) == pytest.approx(
        EXPECTED_IMPEDANCE, rel=1e-6
    )

    with pytest.raises(zf.InputError, match="would add up"):
        zf.apply_impedance(study, results, tmp_path, units=unit_system)
