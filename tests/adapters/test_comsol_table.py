import numpy as np
import pytest

from zetafield import InputError
from zetafield.adapters.comsol_table import write_comsol_table

from tests.support.boundary_conditions import select_measured_rows
from tests.support.common import build_spectrum


def test_writes_a_passive_interpolated_impedance_in_si_units(tmp_path):
    path = tmp_path / "z.txt"
    spectrum = build_spectrum([2 - 1j, 99, 0.4 - 0.8j, -1e-3 - 5j], ["", "noisy", "", ""])
    write_comsol_table(path, spectrum)
    frequencies, resistance, reactance = np.loadtxt(path, comments="%").T
    assert frequencies[[0, -1]].tolist() == [20, 800]
    impedance = select_measured_rows(frequencies, resistance + 1j * reactance)
    assert impedance == pytest.approx([850 - 425j, 170 - 340j, -2125j], abs=0.02)
    assert resistance.min() > 0
    assert "Measured rows (Hz): 100, 300, 400\n" in path.read_text()


def test_rejects_a_spectrum_with_too_few_trusted_bins(tmp_path):
    with pytest.raises(InputError, match="Only 1 of 4"):
        write_comsol_table(tmp_path / "z.txt", build_spectrum([2 - 1j] * 4, ["", "a", "b", "c"]))
