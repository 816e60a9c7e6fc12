"""The method for COMSOL Desktop, compiled and run against the stand-in."""

import csv
import shutil
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import pytest
import yaml

import zetafield as zf
from zetafield.adapters.comsol import duct
from zetafield.adapters.comsol.datasets import list_datasets
from zetafield.adapters.comsol.exports import MESH_FILE, TREE_FILE
from zetafield.adapters.comsol.interface import select_interface
from zetafield.adapters.comsol.model import LiveModel
from zetafield.adapters.comsol.model_tree import parse_model_tree
from zetafield.adapters.mesh_files import open_mesh
from zetafield.cli import main
from zetafield.workflows.comsol_check import export_study
from zetafield.workflows.desktop import handle_method_call

from tests.support.comsol_duct import (
    DUCT_STUDY,
    DUCT_ZETA,
    assert_impedance_written,
    get_node_tags,
    get_physics,
    run_java_method,
    sweep_impedance_scale,
)
from tests.support.stand_in.gallery import (
    CARPET_LABEL,
    SEAT_LABEL,
    SEAT_STUDY,
    assert_seat_impedance,
    open_gallery_model,
    store_pressure,
)

QUICK_DUCT_STUDY = DUCT_STUDY | {"guidance": False}


def capture_output(arguments):
    with redirect_stdout(StringIO()) as output:
        assert main(list(map(str, arguments))) == 0
    return output.getvalue()


class DesktopMethod:
    """One compiled method. Its calls run in this process, and a copy of its exports is retained."""

    def __init__(self, stand_in_directory, directory):
        self.stand_in_directory = stand_in_directory
        self.study_path = directory / "a study.yaml"
        self.output_directory = directory / "out"
        self.export_directory = directory / "exports"
        self.study_path.write_text(yaml.safe_dump(DUCT_STUDY))
        arguments = ["comsol-method", self.study_path, "--out", self.output_directory]
        self.body = capture_output(arguments)

    def run_study(self, model, study, *, in_subprocess=False):
        self.study_path.write_text(yaml.safe_dump(study))
        handler = None if in_subprocess else self.handle_command
        return run_java_method(self.stand_in_directory, model, self.body, handler)

    def handle_command(self, arguments):
        _, _, *arguments = map(str, arguments)  # after "-m zetafield"
        shutil.copytree(arguments[-2], self.export_directory, dirs_exist_ok=True)
        return capture_output(arguments)

    def read_surface(self, name):
        return zf.open_results(self.output_directory).surfaces[name]


@pytest.fixture(scope="module")
def method(stand_in_directory, tmp_path_factory):
    return DesktopMethod(stand_in_directory, tmp_path_factory.mktemp("desktop"))


@pytest.fixture
def gallery_model(comsol_client):
    with open_gallery_model(comsol_client) as model:
        yield model


@pytest.mark.slow
def test_runs_the_study_through_the_command_line(method, duct_model):
    messages = method.run_study(duct_model, QUICK_DUCT_STUDY, in_subprocess=True)
    assert any("200 to 1000 Hz" in message for message in messages)
    with pytest.raises(Exception, match="Did you mean 'Duct end'"):
        method.run_study(duct_model, {"surfaces": ["Duct ned"]})
    assert_impedance_written(duct_model)


def test_reads_the_same_settings_as_a_live_model(method, gallery_model):
    gallery_model.java.component("comp1").selection("sel2").label("Tür\t+ 100% \n車")
    gallery_model.java.sol("sol4").clearSolutionData()
    with pytest.raises(Exception, match=r'dset2 holds eigenmodes.* "Study 3" .* Store in Output'):
        method.run_study(gallery_model, SEAT_STUDY)
    tree = parse_model_tree((method.export_directory / TREE_FILE).read_text())
    live_model = LiveModel(gallery_model)
    interface = select_interface(tree)
    assert interface == live_model.interface
    assert list_datasets(tree, interface) == list_datasets(live_model.tree, interface)


def test_measures_a_porous_domain_and_writes_it_once_it_is_removed(method, gallery_model):
    store_pressure(gallery_model, "std3")
    original_tags = get_node_tags(gallery_model)
    study = SEAT_STUDY | {"surfaces": {CARPET_LABEL: {"placements": 1}} | SEAT_STUDY["surfaces"]}
    messages = method.run_study(gallery_model, study)
    seat = method.read_surface(SEAT_LABEL)
    assert seat.spectrum.frequencies == pytest.approx(duct.EXACT_FIELD.frequencies)  # from kHz
    assert_seat_impedance(seat)
    assert "'Leather Seats', which is interior" in messages[-1]
    tags = get_node_tags(gallery_model)
    assert len(tags["features"]) == len(original_tags["features"]) + 1
    assert (tags["datasets"], tags["exports"]) == (original_tags["datasets"], [])

    duct.remove_lining(gallery_model)
    method.run_study(gallery_model, SEAT_STUDY)
    feature = get_physics(gallery_model).feature(get_node_tags(gallery_model)["features"][-1])
    assert feature.label() == f"zetafield: {SEAT_LABEL}"
    assert list(feature.selection().entities(2)) == [duct.END_BOUNDARY]


@pytest.mark.parametrize("exports_selections", [True, False])
def test_switches_selections_on_for_the_export_only(method, duct_model, exports_selections):
    component = duct_model.java.component("comp1")
    component.exportsSelections = exports_selections
    settings = component.mesh("mesh1").export().set("bndelem", "off")
    method.run_study(duct_model, QUICK_DUCT_STUDY)
    exported_mesh = open_mesh(method.export_directory / MESH_FILE)
    assert (duct.END_LABEL in exported_mesh.surfaces) == exports_selections
    assert [settings.getString(name) for name in ("selection", "bndelem")] == ["off", "off"]
    assert_impedance_written(duct_model)


@pytest.mark.parametrize("is_auxiliary", [False, True])
def test_exports_only_the_requested_solutions(method, duct_model, is_auxiliary):
    sweep_impedance_scale(duct_model, is_auxiliary=is_auxiliary)
    keys = {"comsol": {"parameters": {"scale": 0.5}}, "band": [250, 650]}
    method.run_study(duct_model, QUICK_DUCT_STUDY | keys)
    spectrum = method.read_surface(duct.END_LABEL).spectrum
    assert spectrum.zeta == pytest.approx(DUCT_ZETA / 2, abs=0.01)
    assert len(duct_model.java.evaluatedSolutions) == len(spectrum.frequencies) == 4


def test_exports_the_solution_of_each_scenario(method, duct_model):
    source = get_physics(duct_model).feature("nvel1")
    source.set("nvel", f"0.001*{source.getString('nvel')}")
    duct.create_frequency_step(duct_model, "std2", "mesh1")
    duct_model.java.study("std2").run()
    keys = {
        "comsol": {"dataset": "dset1"},
        "scenarios": {"quiet": {"comsol": {"dataset": "dset2"}}},
    }
    method.run_study(duct_model, DUCT_STUDY | keys | {"band": [250, 450]})
    with (method.output_directory / "scenarios.csv").open(encoding="utf-8-sig") as file:
        _, baseline, quiet = csv.reader(file)
    assert baseline[1:] != quiet[1:]


@pytest.mark.parametrize(
    ("study", "computes_study", "message"),
    [
        ("std5", True, "dset7 has its frequencies in 3 solutions"),
        ("std3", False, "dset3 has no pressure in the volume .* Store in Output"),
    ],
)
def test_refuses_what_it_cannot_export(method, gallery_model, study, computes_study, message):
    gallery_model.java.study(study).feature("freq").setEntry("outputmap", "acpr", "all")
    if computes_study:
        gallery_model.java.study(study).run()
    original_tags = get_node_tags(gallery_model)
    with pytest.raises(Exception, match=message):
        method.run_study(gallery_model, SEAT_STUDY)
    assert get_node_tags(gallery_model) == original_tags


def test_replaces_its_results_after_save_as(method, duct_model, tmp_path):
    for name in ("first.mph", "second.mph"):
        duct_model.save(tmp_path / name)
        assert method.run_study(duct_model, QUICK_DUCT_STUDY)


def test_answers_a_method_that_exports_without_asking(duct_model, tmp_path):
    export_study(duct_model, DUCT_STUDY, tmp_path)  # as a method from release 0.2.1 does
    study_path = Path(tmp_path, "study.yaml")
    study_path.write_text(yaml.safe_dump(QUICK_DUCT_STUDY))
    records = handle_method_call(study_path, tmp_path / "out", tmp_path, "mm")
    assert " Duct%20end 6 " in records
