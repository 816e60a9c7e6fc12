import csv
from itertools import combinations

import meshio
import numpy as np
import pytest

import zetafield as zf
from zetafield.adapters.meshes import write_cabin
from zetafield.cli import main
from zetafield.config.loader import load_section
from zetafield.config.measured_keys import MeasuredSection
from zetafield.config.schema import load_study
from zetafield.guidance.locations import locate_positions
from zetafield.guidance.plan_rows import build_plan_rows
from zetafield.guidance.sheet import SheetSubject, render_plan_sheet
from zetafield.guidance.zones import Zone

from tests.support.browser import needs_browser, open_page
from tests.support.common import needs_solver
from tests.support.ears import build_example_sensitivity

# A spreadsheet formula, HTML, a path separator, YAML and a template expression.
UNSAFE_NAME = '=1+1 <img src=x onerror="alert(1)"> </svg> Tür/{{ 7*7 }}: #'
PLAN_COLUMNS = (
    "surface,position,backup_for,x,y,z,normal_x,normal_y,normal_z,along_x,along_y,along_z,"
    "size,d1,d2,spacing,bands,bands_not_reached,expected_error,engine_error,role,location,tape,"
    "noise_error,rank,required_accuracy"
)
SCENARIO_COLUMNS = (
    "scenario,surface,median_error,accurate_share,nodal_share,positions,bands_not_reached"
)


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("plan")


@pytest.fixture(scope="module")
def result(box_directory, output_directory):
    study = {
        "cabin": {"path": box_directory / "box.msh"},
        "field": {"path": box_directory / "box.vtu"},
        "air": {"temperature": 20},
        "surfaces": {UNSAFE_NAME: {"select": {"ids": "rear"}}, "floor": {}},
        "array": {"size": 3, "d2": 0.01},
        "plan": {
            "accuracy": 0.005,
            "holder": 0.25,
            "arrays": [{"size": 4}],
            "vehicle": UNSAFE_NAME,
            "tolerances": "exact",
            "mismatch": 0,
        },
    }
    return zf.plan_study(study, output_directory)


@pytest.fixture(scope="module")
def rows(result, output_directory):
    return read_csv_rows(output_directory / "plan.csv")


def test_writes_plan_that_covers_every_band(rows, output_directory):
    assert ",".join(rows[0]) == PLAN_COLUMNS
    floor_rows = [row for row in rows if row["surface"] == "floor"]
    main_rows = [row for row in floor_rows if row["role"] == "main"]
    assert len(floor_rows) == 2 * len(main_rows)
    bands = sorted(float(band) for row in main_rows for band in row["bands"].split())
    assert bands == [200, 400, 630, 800, 1000, 1250]
    expected_cells = {"z": "0.0", "normal_z": "1.0", "along_y": "1.0", "d2": "0.03"}
    for row in floor_rows:
        assert {name: row[name] for name in expected_cells} == expected_cells
        assert 0.4 < float(row["engine_error"]) / float(row["noise_error"]) < 2.5
    assert "expected_error_630" in meshio.read(output_directory / "guidance.vtu").point_data


def test_numbers_positions_once_over_all_surfaces(rows):
    assert [int(row["position"]) for row in rows] == list(range(1, len(rows) + 1))
    assert {row["surface"] for row in rows} == {f"'{UNSAFE_NAME}", "floor"}
    for row in rows:
        if row["role"] == "backup":
            main_row = rows[int(row["backup_for"]) - 1]
            assert (main_row["surface"], main_row["bands"]) == (row["surface"], row["bands"])


def test_notes_bands_that_no_position_reaches(result):
    assert min(result.plan.surfaces[UNSAFE_NAME].unreached_band_errors.values()) > 0.005
    assert any("no position reaches the accuracy 0.005" in note for note in result.plan.notes)


def test_maps_the_array_that_the_plan_selects(result):
    guidance = result.guidance
    assert guidance.surfaces["floor"].array == result.plan.arrays["floor"] == zf.TwoLayerArray()
    zones = guidance.arrays()["avoid_reason"]
    edge_distances = guidance.surfaces["floor"].local_field.edge_distance
    is_near_edge = zones[guidance.surfaces["floor"].point_slice] == Zone.NEAR_EDGE
    assert np.array_equal(is_near_edge, edge_distances < zf.TwoLayerArray().footprint / 2)
    for placement in result.plan.placements:
        index = np.linalg.norm(guidance.points - placement.centre, axis=1).argmin()
        assert zones[index] < Zone.HOLDER_OBSTRUCTED


def test_writes_a_description_for_each_position(rows, output_directory):
    for row in rows:
        path = output_directory / f"measurement/position_{int(row['position']):02d}.yaml"
        patch = load_section(MeasuredSection, path)
        assert patch.at == tuple(float(row[axis]) for axis in "xyz")
        assert patch.along == tuple(float(row[f"along_{axis}"]) for axis in "xyz")
    study = load_study(output_directory / "measurement/study.yaml")
    assert list(study.surfaces) == [UNSAFE_NAME, "floor"]


def test_ranks_and_renumbers_the_surfaces_by_the_level_at_the_ears(result):
    ears = build_example_sensitivity(names=(UNSAFE_NAME, "floor", "roof"))
    plan, guidance = result.plan.rank_surfaces(ears), result.guidance
    locations = locate_positions(guidance.cabin, plan, guidance.conditions)
    first_row = build_plan_rows(plan, locations, 1.0)[0]
    assert (first_row["surface"], first_row["position"], first_row["rank"]) == ("floor", 1, 2)
    required_accuracy = ears.surfaces["floor"].required_accuracy.min()
    assert first_row["required_accuracy"] == pytest.approx(required_accuracy, rel=0.01)
    sheet = render_plan_sheet(guidance, plan, locations, SheetSubject(vehicle="", source=""))
    assert f"<td>{required_accuracy:.2g}</td>" in sheet


@needs_browser
def test_shows_every_mark_without_overlap(rows, output_directory):
    with open_page(output_directory / "plan.html") as page:
        assert page.inner_text("h1") == f"Measurement plan: {UNSAFE_NAME}"
        assert page.locator("svg.overview").count() == 2
        for overview in page.locator("svg.overview").all():
            marks = [overview.locator(f"[data-mark='{row['position']}']") for row in rows]
            boxes = [mark.locator("circle").bounding_box() for mark in marks]
            for first, second in combinations(boxes, 2):
                assert np.hypot(first["x"] - second["x"], first["y"] - second["y"]) > first["width"]
        for row in rows:
            text = page.inner_text(f"#position-{row['position']}")
            assert row["surface"].lstrip("'") in text
            assert all(phrase in text for phrase in [row["location"], *row["tape"].split("; ")])


@needs_solver
def test_compares_scenarios_without_inferring_impedance(tmp_path, tetrahedral_box, capsys):
    write_cabin(tmp_path / "box.msh", tetrahedral_box)
    study_path = tmp_path / "study.yaml"
    study_path.write_text(
        "cabin: {path: box.msh}\n"
        "solve: {frequencies: [300, 520], source: {point: [0.1, 0.1, 0.3]}, order: 3}\n"
        "surfaces: {floor: {material: {model: constant, zeta: 30}}, roof: {placements: 0}}\n"
        "scenarios:\n"
        "  quieter: {source: {point: [0.1, 0.1, 0.3], volume_velocity: 1e-5}}\n"
        "  open: {materials: {roof: {model: opening, area: 0.3}}}\n"
    )
    assert main(["plan", str(study_path), "--out", str(tmp_path / "plan")]) == 0
    assert "quieter" in capsys.readouterr().out
    baseline, quieter, open_roof = read_csv_rows(tmp_path / "plan/scenarios.csv")
    assert ",".join(baseline) == SCENARIO_COLUMNS
    assert float(quieter["median_error"]) > 3 * float(baseline["median_error"])
    assert quieter["nodal_share"] == baseline["nodal_share"] != open_roof["nodal_share"]
    assert not (tmp_path / "plan/impedance").exists()
    # A plan must not replace the results of a study.
    study_path.write_text(study_path.read_text().partition("scenarios")[0] + "guidance: false")
    arguments = [str(study_path), "--out", str(tmp_path / "results")]
    assert [main([command, *arguments]) for command in ("run", "plan")] == [0, 2]
