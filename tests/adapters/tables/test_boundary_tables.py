import json

import numpy as np
import pytest

import zetafield as zf
from zetafield.cabin_models.broadband.extension import CABIN_ANGLE
from zetafield.cli import main

from tests.support.boundary_conditions import FOAM, build_reference_spectrum, measure_foam


def write_files(directory, to, **options):
    return zf.apply_impedance(None, {"seat": measure_foam()}, directory, to=to, **options).files


def compute_admittance(frequencies, angle=CABIN_ANGLE):
    return 1 / (411.84 * FOAM.zeta(frequencies, angle=angle))


def test_writes_an_admittance_for_actran_in_the_units_of_the_model(tmp_path):
    (path,) = write_files(tmp_path, "actran", units="mm-kg-ms", band=(50, 1500), angle=0)
    rows = np.loadtxt(path, comments="//")
    assert rows[[0, -1], 0] == pytest.approx([0.05, 1.5])
    expected = 1e9 * compute_admittance(1000 * rows[:, 0], 0)
    assert rows[:, 1:] @ [1, 1j] == pytest.approx(expected, rel=0.02)
    assert "at 0 degrees" in path.read_text()


def test_writes_poles_and_residues_by_their_stated_definition(tmp_path):
    content = json.loads(write_files(tmp_path, "rational")[0].read_text())
    poles, residues = (
        np.r_[content[f"real_{name}"], pairs, pairs.conj()]
        for name in ("poles", "residues")
        for pairs in [np.reshape(content[f"complex_{name}"], (-1, 2)) @ [1, 1j]]
    )
    frequencies = np.geomspace(50, 2000, 30)
    terms = residues / (2j * np.pi * frequencies[:, None] - poles)
    actual = content["constant"] + terms.sum(axis=1)
    assert actual == pytest.approx(compute_admittance(frequencies), rel=0.04)
    assert content["min_conductance"] > 0


def test_writes_absorption_and_rows_with_their_origin(tmp_path):
    options = {"delimiter": ",", "names": True, "dtype": None}
    octaves, thirds = (
        np.genfromtxt(path, **options) for path in write_files(tmp_path, "absorption")
    )
    assert (octaves["frequency"][0], thirds["frequency"][0]) == (31.5, 20)
    assert octaves["origin"][2:5].tolist() == ["extrapolated", "partly extrapolated", "measured"]
    expected = thirds["absorption_random"][13:16].mean()
    assert octaves["absorption_random"][4] == pytest.approx(expected, abs=1e-4)
    rows = np.genfromtxt(write_files(tmp_path, "csv")[0], **options)
    assert rows["frequency"][rows["origin"] == "measured"] == pytest.approx(
        measure_foam().frequencies
    )


def test_writes_the_layer_for_poroacoustics(tmp_path):
    lines = write_files(tmp_path, "poroacoustics")[0].read_text().splitlines()
    values = dict(line.split()[:2] for line in lines if line and line[0] != "%")
    assert values["FluidModel"] == "JohnsonChampouxAllard"
    assert float(values["Rf"].removesuffix("[Pa*s/m^2]")) == pytest.approx(9000, rel=0.05)
    assert float(values["thickness"].removesuffix("[m]")) == pytest.approx(0.05, rel=0.05)


def test_exports_a_material_file_from_the_command_line(tmp_path, capsys):
    zf.write_material(tmp_path / "seat.json", measure_foam().material_fit)
    options = ["--results", str(tmp_path / "seat.json"), "--out", str(tmp_path), "--to"]
    assert main(["apply", *options, "comsol-table", "--band", "50", "1500", "--angle", "30,0"]) == 0
    rows = np.loadtxt(tmp_path / "seat.txt", comments="%")
    expected = 1 / compute_admittance(rows[:, 0], np.radians(30))
    assert rows[:, 1:] @ [1, 1j] == pytest.approx(expected, rel=0.02)
    assert "Measured rows (Hz): none" in (tmp_path / "seat.txt").read_text()
    assert main(["apply", *options, "nastran"]) == 2
    assert "The study is missing" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"to": "rational", "units": "mm-t-s"}, "always in m-kg-s"),
        ({"to": "csv", "angle": 45}, "Convert degrees"),
        ({"to": "poroacoustics"}, "rear: No material model"),
    ],
)
def test_rejects_what_a_format_cannot_hold(tmp_path, options, message):
    spectrum = build_reference_spectrum()
    spectrum.reasons[0] = "too noisy"
    with pytest.raises(zf.InputError, match=message):
        zf.apply_impedance(None, {"rear": spectrum}, tmp_path, **options)
