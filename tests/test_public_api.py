"""Every name that the manual of a released version shows is imported and called here."""

import inspect
from importlib import import_module

import numpy as np
import pytest
from matplotlib.figure import Figure
from rich.console import Console

import zetafield as zf
from zetafield.adapters.comsol_table import write_comsol_table
from zetafield.adapters.fields import read_field, write_field
from zetafield.adapters.mesh_files import open_mesh
from zetafield.adapters.meshes import read_cabin, write_cabin
from zetafield.cabin_models import materials
from zetafield.cabin_models.absorption import absorption, random_incidence_absorption
from zetafield.cabin_models.box import BoxField, box_cabin
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.fem import Piston, PointSource, solve
from zetafield.cabin_models.field import NodalField, PressureField
from zetafield.cabin_models.half_space import Monopole, PlaneWaves
from zetafield.cabin_models.sedan import build_sedan, sedan_materials
from zetafield.cabin_models.selection import Selection
from zetafield.guidance.picture import draw_guidance
from zetafield.guidance.plan import make_plan
from zetafield.guidance.surface_map import guidance_map
from zetafield.report import plots
from zetafield.virtual_array.placement import place_at, spread_over
from zetafield.virtual_array.sampling import sample
from zetafield.virtual_array.sound_speed import estimate_air

from tests.support.common import FELT, needs_solver

# The leading parameters of each released callable, by "module:name".
RELEASED_SIGNATURES = {
    ":Air": "sound_speed density",
    ":Measurement": (
        "frequencies positions pressure surface_points surface_normals air noise_std channels"
    ),
    ":Prb": "iterations width layers features collocation_points data_weight physics_weight rate",
    ":Siren": "epochs seed width layers omega rate volume_points smooth",
    ":TwoLayerArray": "size d1 d2 spacing",
    ":apply_impedance": "study results out model to units only",
    ":export_microphones": "study out model",
    ":infer_impedance": "measurement engine device",
    ":infer_patches": "measurements engine device on_patch on_progress",
    ":open_results": "folder",
    ":fit_material": "frequencies zeta admittance_std angle air prior",
    ":fit_materials": "source out only band prior air time_convention",
    ":compare_results": "first second only band angle air time_convention",
    ":read_material": "path",
    ":write_material": "path fit angle",
    ":check_measurement": "description device",
    ":calibrate_microphones": "description out rigid",
    ":MaterialPrior": "model thickness resistivity relative_std",
    ":SetupTolerances": "standoff tilt temperature layer_spacing drift",
    ":plan_study": "study out model device progress",
    ":reconstruct_magnitude": "frequencies positions magnitudes engine air device seed",
    ":run_study": "study out model engine executor device progress",
    ":run_survey": "table out cabin length_unit cabin_unit level_unit narrow_band air device",
    ":verify_impedance": "study results model progress",
    "cabin_models.materials:Miki": "thickness resistivity",
    "cabin_models.materials:Qunli": "thickness resistivity",
    "cabin_models.materials:JohnsonChampouxAllard": (
        "thickness resistivity porosity tortuosity viscous_length thermal_length"
    ),
    "cabin_models.materials:ResonantPanel": "mass resonance resistance",
    "cabin_models.materials:Opening": "area",
    "cabin_models.materials:Constant": "value",
    "cabin_models.materials:Table": "frequencies values",
    "cabin_models.absorption:absorption": "zeta angle",
    "cabin_models.absorption:random_incidence_absorption": "zeta",
    "cabin_models.half_space:PlaneWaves": "frequencies material angles azimuths amplitudes air",
    "cabin_models.half_space:Monopole": "frequencies material source air",
    "cabin_models.box:BoxField": "frequencies materials size speaker speaker_radius velocity air",
    "cabin_models.box:box_cabin": "size cell_size",
    "cabin_models.sedan:build_sedan": "cell_size",
    "cabin_models.sedan:sedan_materials": "windows_open",
    "cabin_models.fem:solve": "cabin materials source frequencies air order on_frequency",
    "cabin_models.fem:Piston": "surface velocity",
    "cabin_models.fem:PointSource": "point volume_velocity",
    "cabin_models.cabin:Cabin": "points cells boundary surfaces",
    "cabin_models.selection:Selection": "ids box normal normal_angle crease_angle near",
    "cabin_models.field:NodalField": "frequencies points values air",
    "adapters.meshes:read_cabin": "path length_unit domains mesh air_point",
    "adapters.meshes:write_cabin": "path cabin",
    "adapters.mesh_files:open_mesh": "path tag",
    "adapters.fields:read_field": (
        "path length_unit time_convention air band expression parameters frequency_unit"
    ),
    "adapters.fields:write_field": "path cabin frequencies values",
    "adapters.comsol_table:write_comsol_table": "path spectrum",
    "virtual_array.placement:place_at": "cabin surface array points along",
    "virtual_array.placement:spread_over": "cabin surface array count",
    "virtual_array.sampling:sample": "cabin field placements bins",
    "virtual_array.sound_speed:estimate_air": "cabin field placements",
    "guidance.surface_map:guidance_map": "cabin field arrays conditions noise",
    "guidance.plan:make_plan": "cabin guidance",
    "guidance.picture:draw_guidance": "guidance arrays",
    "report.plots:plot_admittance": "spectrum reference ax",
    "report.plots:plot_zeta": "spectrum reference ax",
    "report.plots:plot_absorption": "spectrum reference ax",
    "report.plots:plot_map": "guidance layer band ax",
    "report.plots:plot_map_3d": "guidance layer band",
}
FREQUENCIES = np.array([400.0, 600.0, 800.0])
BOX_SIZE = (0.6, 0.5, 0.4)
EXPECTED_ZETA = FELT.zeta(FREQUENCIES)


@pytest.mark.parametrize(("target", "parameter_names"), RELEASED_SIGNATURES.items())
def test_keeps_released_parameter_names_and_order(target, parameter_names):
    module, name = target.split(":")
    function = getattr(import_module(f"zetafield.{module}".rstrip(".")), name)
    expected = parameter_names.split()
    assert list(inspect.signature(function).parameters)[: len(expected)] == expected


def test_calls_material_and_absorption_functions():
    pores = {"porosity": 0.97, "tortuosity": 1.2, "viscous_length": 1e-4, "thermal_length": 2e-4}
    for material in (
        materials.Miki(thickness=0.03, resistivity=2e4),
        materials.Qunli(thickness=0.03, resistivity=2e4),
        materials.JohnsonChampouxAllard(thickness=0.03, resistivity=2e4, **pores),
        materials.ResonantPanel(mass=1, resonance=500, resistance=2),
        materials.Opening(area=0.5),
        materials.Constant(2 - 1j),
        materials.Table(FREQUENCIES, EXPECTED_ZETA),
        *sedan_materials(windows_open=True).values(),
    ):
        zeta = material.zeta(FREQUENCIES, zf.Air.from_conditions(temperature=23, humidity=40))
        for alpha in (absorption(zeta, angle=0.3), random_incidence_absorption(zeta)):
            assert ((alpha > 0) & (alpha <= 1)).all()
    with pytest.raises(zf.InputError):
        zf.Air(sound_speed=1)


def test_calls_patch_inference_and_reads_each_attribute():
    positions = zf.TwoLayerArray(size=4, d1=0.02, d2=0.03).positions
    pressure = Monopole(FREQUENCIES, FELT, source=(0.2, 0.1, 1.0)).pressure(positions)
    pressure[5] = 0
    measurement = zf.Measurement(FREQUENCIES, positions, pressure).with_noise(70, seed=0)
    result = zf.infer_impedance(measurement, engine="wave", device="cpu")
    for zeta in (result.zeta, result.zeta_unpooled, result.impedance / 411.84):
        assert zeta == pytest.approx(EXPECTED_ZETA, rel=0.1)
    for name in (
        "absorption", "random_incidence_absorption", "admittance_std", "admittance_std_unpooled",
        "complexity", "input_index",
    ):  # fmt: skip
        assert np.all(getattr(result, name) > 0), name
    assert result.trusted.tolist() == [reason == "" for reason in result.reasons]
    (fault,) = (fault for fault in result.channel_faults if fault.dropped)
    assert (fault.channel, abs(fault.gain) < 0.01, fault.shift < 0.001) == (5, True, True)
    assert result.pressure(positions[:3]) == pytest.approx(pressure[:3], rel=0.01)

    pressure = PlaneWaves(FREQUENCIES, FELT).pressure(positions)
    engine = zf.Siren(epochs=100, width=8, layers=1)
    (result,) = zf.infer_patches([zf.Measurement(FREQUENCIES, positions, pressure)], engine=engine)
    assert result.zeta.shape == (3,)


def test_calls_each_stage_of_a_study(tmp_path):
    write_cabin(tmp_path / "box.msh", box_cabin(BOX_SIZE, cell_size=0.05))
    cabin = read_cabin(tmp_path / "box.msh")
    assert isinstance(cabin, Cabin)
    assert len(open_mesh(tmp_path / "box.msh").points) == len(cabin.points)
    assert Selection(normal=(0, 0, 1)).faces(cabin).tolist() == cabin.surface("floor").tolist()
    analytic: PressureField = BoxField(FREQUENCIES, {"floor": FELT}, BOX_SIZE, (0.2, 0.2), 0.04)
    write_field(tmp_path / "box.vtu", cabin, FREQUENCIES, analytic.pressure(cabin.points))
    field, array = read_field(tmp_path / "box.vtu"), zf.TwoLayerArray()
    placements = [
        *place_at(cabin, "floor", array, [[0.4, 0.25, 0]]),
        *spread_over(cabin, "floor", array, 1),
    ]
    air = estimate_air(cabin, field, placements)
    field = NodalField(field.frequencies, field.points, field.values, air)
    result = zf.infer_patches(sample(cabin, field, placements))[0]
    write_comsol_table(tmp_path / "floor.txt", result)
    table = np.loadtxt(tmp_path / "floor.txt", comments="%")
    impedance = np.interp(FREQUENCIES, table[:, 0], table[:, 1:] @ [1, 1j])
    assert impedance == pytest.approx(411.84 * EXPECTED_ZETA, rel=0.02)

    guidance = guidance_map(cabin, analytic, {"floor": array})
    assert guidance.complexity_by_bin.shape == guidance.depth_by_bin.shape
    assert set(guidance.arrays(600.0)) <= set(guidance.to_pyvista().point_data)
    position = make_plan(cabin, guidance).surfaces["floor"].positions[0]
    assert (position.placement.centre[2], len(position.bands) > 0) == (pytest.approx(0), True)
    assert draw_guidance(guidance).axes
    for plot in (plots.plot_zeta, plots.plot_absorption):
        plot(result, ax=(axes := Figure().subplots()), reference=(FREQUENCIES, EXPECTED_ZETA))
        assert axes.lines
    plots.plot_map(guidance, "nodal", 600.0, ax=(axes := Figure().subplots()))
    assert axes.has_data()
    assert plots.plot_map_3d(guidance, "expected_error").actors


@needs_solver
def test_calls_each_workflow(tmp_path, tetrahedral_box):
    write_cabin(tmp_path / "box.msh", tetrahedral_box)
    study = {
        "cabin": {"path": tmp_path / "box.msh"},
        "solve": {"frequencies": [400, 600], "source": {"point": [0.1, 0.1, 0.3]}, "order": 4},
        "surfaces": {"rear": {"material": {"model": "constant", "zeta": "2-1j"}, "placements": 1}},
        "verify": {"ears": [[0.4, 0.3, 0.2]]},
    }
    out = tmp_path / "results"
    result = zf.run_study(study, out=out, engine="wave", executor=None, device="cpu")
    surface = result.surfaces["rear"]
    assert surface.spectrum.zeta == pytest.approx(2 - 1j, rel=0.02)
    assert (len(surface.placements), len(surface.patches), surface.rejections) == (1, 1, [])
    assert all(isinstance(note, str) for note in result.notes)
    assert result.guidance.complexity_by_bin.shape[1] == 2
    assert zf.plan_study(study).plan.surfaces.keys() == result.plan.surfaces.keys()
    (console := Console(record=True)).print(result)
    assert "rear" in console.export_text()

    stored = zf.open_results(folder=out).surfaces["rear"]
    assert (stored.centres.shape, stored.table.name, len(stored.patches)) == ((1, 3), "rear.txt", 1)
    paths = zf.apply_impedance(study, out, tmp_path / "out", to="comsol", only=["rear"]).files
    assert {"apply_impedance.java", "rear.txt"} <= {path.name for path in paths}
    assert zf.verify_impedance(study, out).passed
    assert zf.export_microphones(study, tmp_path / "points.txt").shape == (32, 3)


@needs_solver
def test_calls_the_solver():
    sedan = build_sedan(cell_size=0.3)
    for source in (Piston("speaker"), PointSource((1.4, 0.0, 0.9))):
        field = solve(sedan, sedan_materials(), source, [60.0], order=1)
        assert abs(field.pressure(np.array([[2.0, 0.0, 0.9]]))) > 0


def test_calls_magnitude_functions(tmp_path):
    points = np.random.default_rng(0).uniform(0, 0.4, (12, 3))
    magnitudes = abs(PlaneWaves(FREQUENCIES[:1], FELT).pressure(points))
    field = zf.reconstruct_magnitude(FREQUENCIES[:1], points, magnitudes)
    assert field.magnitude(points) == pytest.approx(magnitudes, rel=0.2)
    for low, high in (field.interval(points, 0.9), field.interval_db(points)):
        assert (low <= high).all()
    assert field.nodal_probability(points).shape == field.reaches(points).shape == (12, 1)
    assert field.next_positions(points + 0.05).shape == (5, 3)
    for engine in ("nearest", zf.Prb(iterations=10)):
        field = zf.reconstruct_magnitude(FREQUENCIES[:1], points, magnitudes, engine=engine)
        assert field.magnitude(points).shape == (12, 1)
    assert zf.Prb.paper().width == 256
    table = np.column_stack([points, magnitudes])
    np.savetxt(tmp_path / "a.csv", table, "%.5f", ",", header="x,y,z,400 Hz (Pa)", comments="")
    survey = zf.run_survey(tmp_path / "a.csv", tmp_path / "survey", narrow_band=True)
    assert survey.next_positions.shape == (5, 3)
