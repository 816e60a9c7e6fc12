import numpy as np
import pytest

import zetafield as zf

from tests.support.boundary_conditions import (
    DECK_UNITS,
    EXPECTED_IMPEDANCE,
    build_reference_results,
    select_measured_rows,
)
from tests.support.deck_writers import write_abaqus_assembly


@pytest.mark.parametrize("unit_system", DECK_UNITS)
def test_writes_surfaces_properties_and_step(tmp_path, unit_system):
    units = DECK_UNITS[unit_system]
    deck = write_abaqus_assembly(tmp_path, units.length_factor, units.air_density)
    study = {
        "cabin": {"path": deck, "length_unit": units.length_unit},
        "surfaces": ["Top", "Sides"],
    }
    results = build_reference_results("Top", "Sides")
    export = zf.apply_impedance(study, results, tmp_path, units=unit_system)
    surfaces, properties, step = export.files
    assert surfaces.read_text().splitlines()[2::2] == ['"Cube 2".7, S2', "Cube-1.7, S3"]
    assert "*IMPEDANCE PROPERTY, NAME=ZF1_Top, DATA=ADMITTANCE" in properties.read_text()
    assert "*SIMPEDANCE, PROPERTY=ZF1_Top\nZF1_Top" in step.read_text()
    rows = np.loadtxt(properties, delimiter=",", comments="*")
    # The outward velocity is (1/k1) dp/dt + (1/c1) p, with 1/k1 and 1/c1 in the first two columns.
    compliance, conductance, frequencies = rows.T
    impedance = 1 / (2j * np.pi * frequencies * compliance + conductance) / units.impedance_factor
    frequencies = frequencies / units.frequency_factor
    assert select_measured_rows(frequencies, impedance) == pytest.approx([EXPECTED_IMPEDANCE] * 6)
    assert frequencies[[0, -1]] == pytest.approx([1, 20000])

    text = deck.read_text().replace("*End Assembly", "*Include, input=surfaces.inp\n*End Assembly")
    deck.write_text(text + "*Include, input=step.inp")
    with pytest.raises(zf.InputError, match="would add up"):
        zf.apply_impedance(study, results, tmp_path, units=unit_system)
