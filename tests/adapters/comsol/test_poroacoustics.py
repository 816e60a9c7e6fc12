"""A porous layer's parameters in a Poroacoustics feature."""

import pytest

import zetafield as zf
from zetafield.adapters.comsol.poroacoustics import (
    configure_poroacoustics,
    format_poroacoustics_properties,
)
from zetafield.cabin_models.materials import Constant, JohnsonChampouxAllard, Miki, Qunli

from tests.support.comsol_duct import get_physics
from tests.support.stand_in.gallery import SEAT_LABEL, SEAT_STUDY, store_pressure

FOAM = JohnsonChampouxAllard(
    thickness=0.05,
    resistivity=9000,
    porosity=0.9,
    tortuosity=1.4,
    viscous_length=6e-5,
    thermal_length=2.5e-4,
)
AIR_PROPERTIES = {
    "dynamicviscosity": "1.82e-5",
    "ratioofspecificheat": "1.4",
    "heatcapacity": "1005",
    "thermalconductivity": "0.0258",
}


@pytest.mark.parametrize("layer", [FOAM, Miki(thickness=0.05, resistivity=45000)])
def test_gives_the_domain_the_impedance_of_the_layer(gallery_model, layer):
    for name, value in AIR_PROPERTIES.items():
        gallery_model.java.component("comp1").material("mat1").propertyGroup("def").set(name, value)
    configure_poroacoustics(get_physics(gallery_model).feature("pom1"), layer)
    store_pressure(gallery_model, "std3")
    spectrum = zf.run_study(SEAT_STUDY, model=gallery_model).surfaces[SEAT_LABEL].spectrum
    assert 1 / spectrum.zeta == pytest.approx(1 / layer.zeta(spectrum.frequencies), abs=0.005)


def test_writes_units_and_overrides_the_material():
    assert format_poroacoustics_properties(Qunli(thickness=0.007, resistivity=20000)) == {
        "FluidModel": "EmpiricalPorous",
        "Constants": "Qunli",
        "Rf_mat": "userdef",
        "Rf": "20000[Pa*s/m^2]",
    }
    assert format_poroacoustics_properties(FOAM)["Lv"] == "6e-05[m]"


def test_refuses_a_material_that_is_not_a_porous_layer():
    with pytest.raises(zf.InputError, match=r"is Constant; .* takes Miki, Qunli"):
        format_poroacoustics_properties(Constant(2 - 1j))
