import numpy as np
import pytest

from zetafield import Air, InputError
from zetafield.cabin_models.box import BoxField, box_cabin
from zetafield.cabin_models.fem import Piston, PointSource, solve
from zetafield.cabin_models.fem.porous_domains import remove_covered_domains
from zetafield.cabin_models.materials import AirGap, Constant, Table
from zetafield.cabin_models.materials.transfer_matrix import AIR_FLUID, transfer_through_fluid
from zetafield.cabin_models.sedan import sedan_materials

from tests.support.common import FELT, needs_solver
from tests.support.porous_box import AIR_SIZE, build_porous_box

pytestmark = needs_solver
FOAM = sedan_materials()["seat cushion"]
FREQUENCIES = np.array([300.0, 700.0])
POINTS = np.random.default_rng(0).random((20, 3)) * AIR_SIZE
LINER_MODELS = {"felt": FELT, "gap": AirGap(thickness=0.03)}
LINER_THICKNESSES = {name: model.thickness for name, model in LINER_MODELS.items()}


def compute_liner_admittance(sine_squared):
    k = Air().compute_wavenumber(FREQUENCIES)
    backing = transfer_through_fluid(0, AIR_FLUID, k * LINER_THICKNESSES["gap"], sine_squared)
    fluid = FELT.compute_fluid(FREQUENCIES, Air())
    return transfer_through_fluid(backing, fluid, k * FELT.thickness, sine_squared)


def compute_duct_pressure(material):
    return BoxField(FREQUENCIES, {"rear": material}, AIR_SIZE, speaker_radius=np.inf).pressure(
        POINTS
    )


def test_matches_surface_impedance_of_foam_at_normal_incidence():
    cabin = build_porous_box({"seat": FOAM.thickness})
    field = solve(cabin, {}, Piston("front"), FREQUENCIES, domains={"Seat": FOAM}, order=3)
    assert field.pressure(POINTS) == pytest.approx(compute_duct_pressure(FOAM), rel=0.01)
    assert np.isnan(field.pressure([[AIR_SIZE[0] + 0.01, 0.1, 0.1]])).all()


@pytest.mark.parametrize("shares_nodes", [True, False])
def test_matches_layer_over_gap_at_default_order(shares_nodes):
    cabin = build_porous_box(LINER_THICKNESSES, shares_nodes)
    field = solve(cabin, {}, Piston("front"), FREQUENCIES, domains=LINER_MODELS)
    expected = compute_duct_pressure(Table(FREQUENCIES, 1 / compute_liner_admittance(0)))
    assert np.linalg.norm(field.pressure(POINTS) - expected) < 0.01 * np.linalg.norm(expected)


def test_reacts_nonlocally_to_first_transverse_mode():
    cabin = build_porous_box(LINER_THICKNESSES)
    fractions = (np.arange(12) + 0.5) / 12
    section = np.array([(0, y, z) for y in fractions for z in fractions]) * AIR_SIZE
    field = solve(
        cabin, {}, PointSource((0.05, 0.04, 0.1)), FREQUENCIES, domains=LINER_MODELS, order=3
    )
    k, lateral_k, distance = Air().compute_wavenumber(FREQUENCIES), np.pi / AIR_SIZE[1], 0.1
    mode = np.cos(lateral_k * section[:, 1])
    wall_amplitude, amplitude = (
        mode @ field.pressure(np.add(section, [AIR_SIZE[0] - offset, 0, 0]))
        for offset in (1e-5, distance)
    )
    normal_k = np.sqrt(k**2 - lateral_k**2 + 0j)
    phase = normal_k * distance
    actual = (amplitude / wall_amplitude - np.cos(phase)) * normal_k / (1j * k * np.sin(phase))
    assert actual == pytest.approx(compute_liner_admittance((lateral_k / k) ** 2), rel=0.01)
    assert abs(actual - compute_liner_admittance(0)).min() > 0.05


def test_applies_surface_material_to_domain_without_model():
    cabin = build_porous_box(LINER_THICKNESSES)
    field = solve(cabin, {"felt": FOAM}, Piston("front"), FREQUENCIES, order=3)
    assert field.pressure(POINTS) == pytest.approx(compute_duct_pressure(FOAM), rel=0.01)


def test_warns_of_rigid_domain(caplog):
    solve(build_porous_box(LINER_THICKNESSES), {}, Piston("front"), [300], order=1)
    assert "'felt' has no model" in caplog.text


def test_removes_domains_behind_surface_impedance():
    cabin = build_porous_box(LINER_THICKNESSES)
    assert remove_covered_domains(cabin, LINER_MODELS, cabin.surface("felt")) == {}
    assert remove_covered_domains(cabin, LINER_MODELS, cabin.surface("front")) == LINER_MODELS


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"domains": {"felt": Constant(2)}}, "only a surface impedance"),
        ({"domains": {"flet": FELT}}, "'flet'"),
        ({"domains": {"gap": LINER_MODELS["gap"]}}, "share no face with the air"),
        ({"materials": {"felt": FELT}}, "solved as a fluid"),
        ({"source": PointSource((AIR_SIZE[0] + 0.02, 0.1, 0.1))}, "not in the air"),
        ({"cabin": box_cabin(AIR_SIZE, cell_size=0.2)}, "no porous domains"),
    ],
)
def test_rejects_invalid_domains(arguments, message):
    defaults = {
        "cabin": build_porous_box(LINER_THICKNESSES),
        "materials": {},
        "source": Piston("front"),
        "domains": LINER_MODELS,
    }
    with pytest.raises(InputError, match=message):
        solve(frequencies=[300], **defaults | arguments)
