from dataclasses import dataclass

import numpy as np
import pytest

import zetafield as zf
from zetafield.cabin_models.box import BoxField
from zetafield.cabin_models.half_space import Monopole, PlaneWaves
from zetafield.cabin_models.materials import Constant, Miki
from zetafield.cabin_models.materials.registry import MATERIALS
from zetafield.config.schema import load_study

FREQUENCIES = np.array([200.0, 800.0])
LAYER_PARAMETERS = {"thickness": 0.03, "resistivity": 2e4}
PORE_PARAMETERS = {
    "porosity": 0.97,
    "tortuosity": 1.2,
    "viscous_length": 1e-4,
    "thermal_length": 2e-4,
}
PARAMETERS_BY_MODEL = {
    "miki": LAYER_PARAMETERS,
    "qunli": LAYER_PARAMETERS,
    "jca": LAYER_PARAMETERS | PORE_PARAMETERS,
    "layers": {"layers": [{"model": "miki", **LAYER_PARAMETERS}]},
    "panel": {"mass": 1, "resonance": 500, "resistance": 2},
    "opening": {"area": 0.5},
    "constant": {"zeta": "2-1j"},
    "table": {"frequencies": [100, 900], "zeta": ["1-6j", 2]},
}


@dataclass(frozen=True)
class ToyMaterial:
    resistance: float
    reactance: float

    @classmethod
    def parse_parameters(cls, parameters):
        return cls(parameters["resistance"], sum(part["x"] for part in parameters["parts"]))

    def zeta(self, frequencies, air=None, angle=0.0):
        return np.full(np.shape(frequencies), complex(self.resistance, self.reactance))


def load_material(entry):
    study = load_study({"field": {"path": "box.vtu"}, "surfaces": {"rear": {"material": entry}}})
    return study.surfaces["rear"].material


def test_runs_study_with_material_added_through_registry(monkeypatch, box_directory):
    monkeypatch.setitem(MATERIALS, "toy", ToyMaterial)
    entry = {"Model": "TOY", "Resistance": "4,0", "parts": [{"X": "-1,5"}, {"x": -1.5}]}
    assert load_material(entry) == ToyMaterial(4, -3)
    result = zf.run_study(
        {
            "cabin": {"path": box_directory / "box.msh"},
            "field": {"path": box_directory / "box.vtu"},
            "surfaces": {"rear": {"material": entry, "placements": 1}},
        }
    )
    assert result.surfaces["rear"].reference_curve[1] == pytest.approx(4 - 3j)
    with pytest.raises(zf.InputError, match="Did you mean 'toy'"):
        load_material({"model": "toys"})


@pytest.mark.parametrize("model_name", MATERIALS)
def test_uses_angle_only_in_porous_layers(model_name):
    material = MATERIALS[model_name].parse_parameters(PARAMETERS_BY_MODEL[model_name])
    oblique_zeta = material.zeta(FREQUENCIES, zf.Air(), 1.0)
    is_locally_reacting = np.array_equal(oblique_zeta, material.zeta(FREQUENCIES))
    assert is_locally_reacting == (model_name not in ("miki", "qunli", "jca", "layers"))


@pytest.mark.parametrize(
    "build_field",
    [
        lambda material: PlaneWaves(FREQUENCIES, material, angles=0.5),
        lambda material: Monopole(FREQUENCIES, material, (0.1, 0.0, 0.3)),
        lambda material: BoxField(FREQUENCIES, {"floor": material}, (0.6, 0.5, 0.4)),
    ],
)
def test_accepts_user_material_without_angle(build_field):
    class UserMaterial:
        def zeta(self, frequencies, air):
            return np.full(np.shape(frequencies), 2 - 1j)

    points = np.array([[0.3, 0.2, 0.1]])
    expected = build_field(Constant(2 - 1j)).pressure(points)
    assert np.array_equal(build_field(UserMaterial()).pressure(points), expected)


def test_parses_decimal_commas_and_any_letter_case():
    layer = load_material({"MODEL": "Miki", "Thickness": "0,03", "resistivity": "2e4"})
    assert layer == Miki(**LAYER_PARAMETERS)
    assert repr(layer) == "Miki(thickness=0.03, resistivity=20000.0)"
    table = load_material({"model": "table", "frequencies": ["99,5", 900], "Zeta": ["1 - 6I", 2]})
    assert (table.frequencies.tolist(), table.values.tolist()) == ([99.5, 900], [1 - 6j, 2])


@pytest.mark.parametrize(
    ("entry", "expected_message"),
    [
        ("miki", "is 'miki'; expected a mapping with a `model`.*miki, qunli"),
        ({"area": 1}, "expected a mapping with a `model`"),
        ({"model": "opening", "aera": 1}, "Did you mean 'area'"),
        ({"model": "opening", "area": None}, "needs area"),
        ({"model": "opening", "area": 1, "AREA": 2}, "AREA"),
        ({"model": "opening", "area": "1 m2"}, "area is '1 m2'; expected a real number"),
        ({"model": "opening", "area": "1,500"}, "area is '1,500'.*thousands"),
        ({"model": "opening", "area": np.nan}, "area is nan"),
        ({"model": "constant", "zeta": [2, 1]}, r"zeta is \[2, 1\]; expected one complex number"),
        ({"model": "constant", "zeta": "-2+1j"}, "Re ζ ≥ 0"),
        ({"model": "table", "frequencies": 100, "zeta": [2]}, "is 100; expected a list"),
        ({"model": "table", "frequencies": [100], "zeta": ["x"]}, r"zeta\[0\] is 'x'"),
        ({"model": "table", "frequencies": [100], "zeta": [-1]}, "Re ζ ≥ 0"),
    ],
)
def test_rejects_invalid_entry(entry, expected_message):
    with pytest.raises(zf.InputError, match=rf"surfaces\.rear\.material.*{expected_message}"):
        load_material(entry)
