from dataclasses import replace

import numpy as np
import pytest

import zetafield as zf
from zetafield.cabin_models.broadband.extension import CABIN_ANGLE
from zetafield.cabin_models.materials import Constant
from zetafield.cabin_models.materials.fitted_layers import build_layers
from zetafield.cli import main

from tests.support.boundary_conditions import FOAM, measure_foam, measure_material

FREQUENCIES = np.linspace(200, 1600, 29)


def write_tube_table(path, zeta):
    rows = np.column_stack([FREQUENCIES, zeta.real, zeta.imag])
    np.savetxt(path, rows, delimiter=";", header="Frequency (Hz);Re;Im", comments="")
    return str(path)


def test_predicts_a_thicker_sample_from_a_tube_table(tmp_path, capsys):
    table = write_tube_table(tmp_path / "foam.csv", measure_material(FOAM, FREQUENCIES, 0.01).zeta)
    options = ["--out", str(tmp_path), "--thickness", "0,05", "--relative-std", "0.01"]
    assert main(["fit", table, *options, "--model", "JCA"]) == 0
    output = " ".join(capsys.readouterr().out.split())
    assert "porosity" in output.split("Not determined by the data:")[1]
    assert "resistivity" not in output.split("Not determined by the data:")[1]
    (layer,) = build_layers(zf.read_material(tmp_path / "foam.json").fit).layers
    expected = replace(FOAM, thickness=0.1).zeta(FREQUENCIES)
    assert replace(layer, thickness=0.1).zeta(FREQUENCIES) == pytest.approx(expected, rel=0.04)
    assert "Rf " in (tmp_path / "foam_poroacoustics.txt").read_text()


def test_refuses_the_other_time_convention_unless_it_is_specified(tmp_path):
    table = write_tube_table(tmp_path / "foam.csv", FOAM.zeta(FREQUENCIES).conj())
    with pytest.raises(zf.InputError, match="only the conjugate curve fits"):
        zf.fit_materials(table)
    material = zf.fit_materials(table, time_convention="exp(-jwt)").materials["foam"]
    assert material.zeta(FREQUENCIES) == pytest.approx(FOAM.zeta(FREQUENCIES), rel=0.03)


def test_writes_the_other_surfaces_where_one_has_no_model(tmp_path):
    constant = measure_material(Constant(1 - 3j), FREQUENCIES)
    result = zf.fit_materials({"seat": measure_foam(), "dash": constant, "roof": None}, tmp_path)
    assert [path.name for path in result.files] == ["seat.json", "seat_poroacoustics.txt"]
    assert list(result.failures) == ["dash", "roof"]
    assert zf.read_material(result.files[0]).angle == pytest.approx(CABIN_ANGLE)
    with pytest.raises(zf.InputError, match="fitted material already"):
        zf.fit_materials(result.files[0])


def test_fits_only_the_band():
    result = zf.fit_materials({"seat": measure_foam()}, band=(290, 810))
    assert result.materials["seat"].fit.band == (300, 800)
