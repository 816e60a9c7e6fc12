"""The report's 3D view in a real browser, for a mesh in metres and one in millimetres."""

import re
from dataclasses import replace
from itertools import combinations

import meshio
import numpy as np
import pytest

import zetafield as zf
from zetafield.adapters.fields import write_field
from zetafield.adapters.meshes import write_cabin

from tests.support.browser import launch_browser, needs_browser, open_tab
from tests.support.reports import UNSAFE_NAME, read_csv_rows

pytestmark = needs_browser

READ_MARKERS = """(markers) => markers.map((marker) => {
    const { x, y, width, height } = marker.querySelector("rect").getBoundingClientRect();
    return [marker.dataset.row, { x, y, width, height, text: marker.textContent }];
})"""
# Pixels from a mark's centre to a point on the wall beside it.
MARKER_CLEARANCE = 14


@pytest.fixture(scope="module")
def millimetre_directory(tmp_path_factory, box, nodal_field):
    """The results of a study in mm, whose roof faces away from the initial view."""
    directory = tmp_path_factory.mktemp("millimetres")
    scaled_box = replace(box, points=1000 * box.points)
    write_cabin(directory / "box.msh", scaled_box)
    frequencies, values = nodal_field.frequencies[2:4], nodal_field.values[:, 2:4]
    write_field(directory / "box.vtu", scaled_box, frequencies, values)
    study = {
        "cabin": {"path": directory / "box.msh", "length_unit": "mm"},
        "field": {"path": directory / "box.vtu"},
        "air": vars(nodal_field.air),
        "surfaces": {"floor": {"placements": 1}, "roof": {"placements": 1}},
        "plan": {"arrays": []},
    }
    zf.run_study(study, directory / "out")
    return directory / "out"


@pytest.fixture(scope="module")
def pages(study_run, millimetre_directory):
    """Each report's page and directory, by its length unit."""
    with (
        launch_browser() as browser,
        open_tab(browser, study_run.output_directory / "report.html") as metre_page,
        open_tab(browser, millimetre_directory / "report.html") as millimetre_page,
    ):
        yield {
            "m": (metre_page, study_run.output_directory),
            "mm": (millimetre_page, millimetre_directory),
        }


def reset_view(page):
    page.wait_for_selector("body.is-ready")
    page.click("nav a[href='#map']")
    page.click("#reset-view")
    return page


@pytest.fixture
def page(pages):
    return reset_view(pages["mm"][0])


def read_markers(page):
    """Return each mark's box and text, by the id of its row."""
    return dict(page.locator("#markers g").evaluate_all(READ_MARKERS))


def locate_markers(page):
    """Return the (n, 2) centres of the marks, in the order of their rows' ids."""
    boxes = [box for _, box in sorted(read_markers(page).items())]
    return np.array([[box["x"] + box["width"] / 2, box["y"] + box["height"] / 2] for box in boxes])


def capture_view(page):
    return page.evaluate("document.querySelector('#view canvas').toDataURL()")


def read_axes(page):
    return page.locator("#axes").inner_html()


def move_to_centre(page):
    box = page.locator("#view").bounding_box()
    centre = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
    page.mouse.move(*centre)
    return centre


def drag_view(page, offset, button="left"):
    centre = move_to_centre(page)
    page.mouse.down(button=button)
    page.mouse.move(*(centre + offset))
    page.mouse.up(button=button)


def select_layer(page, control, label):
    previous_title = page.inner_text("#legend-title")
    page.select_option(control, label=label)
    page.wait_for_function(
        "(title) => document.getElementById('legend-title').innerText !== title", arg=previous_title
    )


def parse_point(text):
    return np.array(text.split(","), float)


@pytest.mark.parametrize("unit", ["m", "mm"])
def test_shows_every_planned_position_once_with_its_csv_values(pages, unit):
    page, directory = pages[unit]
    rows = read_csv_rows(directory / "plan.csv")
    markers = read_markers(reset_view(page))
    assert len(rows) >= 4
    assert {row_id: box["text"] for row_id, box in markers.items()} == {
        f"position-{row['position']}": row["position"] for row in rows
    }
    assert min(abs(a - b).max() for a, b in combinations(locate_markers(page), 2)) >= 18
    assert f"Centre ({unit})" in page.inner_text("#positions thead")
    for row in rows:
        cells = page.locator(f"#position-{row['position']} td").all_inner_texts()
        assert cells[1] == row["surface"].removeprefix("'")
        assert cells[2] == (row["backup_for"] or "–")
        expected_centre = [float(row[axis]) for axis in "xyz"]
        tolerance = 0.6 if unit == "mm" else 0.0006
        assert parse_point(cells[3]) == pytest.approx(expected_centre, abs=tolerance)
        assert float(cells[5]) == pytest.approx(float(row["expected_error"]), rel=0.06)


@pytest.mark.parametrize("unit", ["m", "mm"])
def test_names_the_surface_and_the_value_of_guidance_vtu_under_the_pointer(pages, unit):
    page, directory = pages[unit]
    mesh = meshio.read(directory / "guidance.vtu")
    names = list(dict.fromkeys(row["surface"] for row in read_csv_rows(directory / "plan.csv")))
    centre = move_to_centre(reset_view(page))
    page.uncheck("#show-position")
    tested_count = 0
    for offset in [(0, 100), (-90, 90), (60, 120), (120, -40), (-30, 160)]:
        page.mouse.move(*(centre + offset))
        name, position, *value = page.inner_text("#tooltip").split("\n")
        if name == "Not mapped":
            continue
        point = parse_point(re.fullmatch(f"At (.*) {unit}", position)[1])
        distances = np.linalg.norm(mesh.points - point, axis=1)
        assert distances.min() < (1 if unit == "mm" else 0.001)
        assert name == ("floor" if point[2] == 0 else names[0].removeprefix("'"))
        expected = mesh.point_data["expected_error"][distances.argmin()]
        assert float(value[0].rpartition(" ")[2]) == pytest.approx(expected, rel=0.07)
        tested_count += 1
    page.check("#show-position")
    assert tested_count >= 3


def test_turns_each_mark_into_view_from_its_row(page, pages):
    assert page.locator("#markers .occluded").count() >= 2
    for row in read_csv_rows(pages["mm"][1] / "plan.csv"):
        page.click(f"#position-{row['position']} button")
        marker = page.locator("#markers .selected:not(.occluded)")
        assert marker.all_text_contents() == [row["position"]]
        assert f"Position {row['position']} on {row['surface']}." in page.inner_text("#selection")
        # The wall beside a mark has to be the one that the mark is on.
        box = marker.bounding_box()
        page.mouse.move(
            box["x"] + box["width"] / 2 + MARKER_CLEARANCE, box["y"] + box["height"] / 2
        )
        name, position, *_ = page.inner_text("#tooltip").split("\n")
        assert name == row["surface"]
        point = parse_point(position.removeprefix("At ").removesuffix(" mm"))
        assert np.linalg.norm(point - [float(row[axis]) for axis in "xyz"]) < 70


def test_selects_the_row_of_a_clicked_mark(pages):
    page = reset_view(pages["m"][0])
    page.click("#markers [data-row='position-2']")
    assert page.locator("tr.selected").get_attribute("id") == "position-2"
    assert page.inner_text("#selection").startswith(f"Position 2 on {UNSAFE_NAME}. Expected error")

    page.check("#show-patch")
    page.click("#markers [data-row='patch-1-1']")
    page.click("#selection a")
    assert page.inner_text("article.current h2") == "floor"
    assert page.is_visible("#patch-1-1.selected")
    page.uncheck("#show-patch")


def test_rotates_pans_zooms_and_resets_by_mouse(page):
    initial_view, initial_axes, initial = capture_view(page), read_axes(page), locate_markers(page)
    drag_view(page, (30, -20), "right")
    np.testing.assert_allclose(locate_markers(page), initial + np.array([30, -20]), atol=0.1)
    assert read_axes(page) == initial_axes
    drag_view(page, (60, 10))
    assert read_axes(page) != initial_axes
    page.click("#reset-view")
    assert capture_view(page) == initial_view

    centre = move_to_centre(page)
    page.keyboard.down("Control")
    page.mouse.wheel(0, 100)
    page.keyboard.up("Control")
    page.wait_for_function(
        "(image) => document.querySelector('#view canvas').toDataURL() !== image", arg=initial_view
    )
    ratios = np.linalg.norm(locate_markers(page) - centre, axis=1) / np.linalg.norm(
        initial - centre, axis=1
    )
    assert np.median(ratios) == pytest.approx(np.exp(-0.2), abs=0.02)


def test_leaves_the_wheel_to_the_page(page):
    move_to_centre(page)
    initial_view, initial_scroll = capture_view(page), page.evaluate("scrollY")
    page.mouse.wheel(0, -100)
    page.wait_for_function("(offset) => scrollY === offset - 100", arg=initial_scroll)
    assert capture_view(page) == initial_view


def test_rotates_pans_zooms_and_selects_by_keyboard(page):
    initial_view, initial_scroll = capture_view(page), page.evaluate("scrollY")
    initial = locate_markers(page)
    page.focus("#show-patch")
    page.keyboard.press("Tab")
    page.keyboard.press("Shift+ArrowLeft")
    np.testing.assert_allclose(locate_markers(page), initial - np.array([20, 0]), atol=0.1)
    views = [capture_view(page)]
    for key in ("ArrowRight", "ArrowDown", "+", "Home"):
        page.keyboard.press(key)
        views.append(capture_view(page))
    assert len(set(views)) == 5
    assert views[-1] == initial_view
    assert page.evaluate("scrollY") == initial_scroll

    visited_rows = set()
    for _ in initial:
        page.keyboard.press("n")
        visited_rows.add(page.get_attribute("#markers .selected:not(.occluded)", "data-row"))
    assert visited_rows == read_markers(page).keys()


def test_hides_a_surface_with_its_marks(page, pages):
    checkbox = page.locator("#surface-toggles").get_by_label("floor")
    checkbox.uncheck()
    rows = read_csv_rows(pages["mm"][1] / "plan.csv")
    assert read_markers(page).keys() == {
        f"position-{row['position']}" for row in rows if row["surface"] != "floor"
    }
    page.mouse.move(*(move_to_centre(page) + np.array([0, 160])))
    assert not page.is_visible("#tooltip")
    checkbox.check()


def test_keeps_the_colour_scale_across_bands_unless_asked(page):
    initial_view, initial_ticks = capture_view(page), page.inner_text("#ticks")
    select_layer(page, "#band", "800 Hz")
    assert page.inner_text("#ticks") == initial_ticks
    assert capture_view(page) != initial_view
    page.check("#band-scale")
    page.get_by_text("Colours fitted to this band").wait_for()
    assert page.inner_text("#ticks") != initial_ticks
    select_layer(page, "#layer", "Zones")
    assert "no room for the holder" in page.inner_text("#ticks")
    page.uncheck("#band-scale")
    select_layer(page, "#band", "Whole band")
    select_layer(page, "#layer", "Expected error of 1/ζ")
    assert capture_view(page) == initial_view
