import json

import numpy as np
import pytest

import zetafield as zf
from zetafield.adapters.material_files import read_reference_curve
from zetafield.cabin_models.materials import AirGap, Layers, Miki, Sheet
from zetafield.config.schema import load_study

from tests.support.boundary_conditions import FOAM, measure_foam
from tests.support.common import STORED_DIRECTORY

FREQUENCIES = np.array([50.0, 500, 1500])


@pytest.fixture
def path(tmp_path):
    zf.write_material(tmp_path / "foam.json", measure_foam().material_fit, np.radians(45))
    return tmp_path / "foam.json"


def test_restores_the_fit_and_its_interval(path):
    fit, material = measure_foam().material_fit, zf.read_material(path)
    assert material.zeta(FREQUENCIES) == pytest.approx(fit.get_zeta(FREQUENCIES, np.pi / 4))
    assert material.fit.get_admittance_std(FREQUENCIES) == pytest.approx(
        fit.get_admittance_std(FREQUENCIES)
    )
    with pytest.raises(zf.InputError, match="would be overwritten"):
        zf.write_material(path, fit)


def test_serves_as_the_material_and_the_reference_of_a_study(path):
    study_path = path.with_name("study.yaml")
    study_path.write_text("surfaces: {seat: {material: foam.json}}")
    study = load_study(study_path)
    expected = FOAM.zeta(FREQUENCIES, angle=np.pi / 4)
    assert study.surfaces["seat"].material.zeta(FREQUENCIES) == pytest.approx(expected, rel=0.02)
    assert study.input_paths == [path]
    frequencies, zeta = read_reference_curve(path)
    assert zeta == pytest.approx(FOAM.zeta(frequencies, angle=np.pi / 4), rel=0.01)


def test_reads_layers_from_a_study(tmp_path):
    (tmp_path / "study.yaml").write_text(
        "surfaces:\n  roof:\n    material:\n      model: Layers\n      layers:\n"
        "        - {model: sheet, resistance: 400}\n"
        "        - {Model: MIKI, thickness: '0,01', resistivity: 6e4}\n"
        "        - {model: gap, thickness: 0.03}\n"
    )
    layers = [Sheet(resistance=400), Miki(thickness=0.01, resistivity=6e4), AirGap(thickness=0.03)]
    assert load_study(tmp_path / "study.yaml").surfaces["roof"].material == Layers(layers)


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (["format"], 2, "Upgrade zetafield"),
        (["type"], "results", "not a valid material file"),
        (["angle"], 120, "angle"),
        (["model"], "panel", "model is 'panel'"),
        (["parameters", "thickness"], 0.1, "thickness is 0.1.*model: layers"),
        (["posterior", "models"], [], "damaged"),
        (["posterior", "band"], [900, 200], "damaged"),
        (["posterior", "models", 0, "coordinates"], [0], "damaged"),
        (["posterior", "models", 0, "priors", "", "thickness"], [-1, 1], "damaged"),
    ],
)
def test_rejects_an_edit_that_it_cannot_honour(path, keys, value, message):
    parent = content = json.loads(path.read_text())
    for key in keys[:-1]:
        parent = parent[key]
    parent[keys[-1]] = value
    path.write_text(json.dumps(content))
    with pytest.raises(zf.InputError, match=f"foam.json: .*{message}"):
        zf.read_material(path)


def test_reads_a_file_of_format_1():
    material = zf.read_material(STORED_DIRECTORY / "material-1.json")
    expected = FOAM.zeta(FREQUENCIES, angle=np.pi / 4)
    assert material.zeta(FREQUENCIES) == pytest.approx(expected, rel=0.02)
