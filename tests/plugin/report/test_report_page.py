"""The report's spectra in a real browser, compared with the CSV files beside it."""

import re
import subprocess
import sys

import numpy as np
import pytest

from zetafield.cabin_models.absorption import absorption
from zetafield.cabin_models.angular_response import ANGLES, AngularResponse
from zetafield.inference.reasons import Reason
from zetafield.results.surface_result import SurfaceResult
from zetafield.virtual_array.geometry import TwoLayerArray

from tests.support.browser import VIEWPORT, launch_browser, needs_browser, open_tab
from tests.support.ears import build_example_sensitivity
from tests.support.reports import (
    FELT_FIT,
    UNSAFE_NAME,
    build_felt_surface,
    build_glass_surface,
    build_patch,
    build_shelf_surface,
    build_surface,
    read_csv_rows,
    write_surfaces,
)

FREQUENCIES = np.arange(100.0, 1001, 60)
NAMES = ["shelf", "mat", "glass", UNSAFE_NAME]  # of the surfaces with a spectrum
DISPLAY_TOLERANCE = 6e-4  # relative, of four significant digits
A4_CONTENT_WIDTH = 703  # pixels, within the margins
READ_FIELDS = """(rows) => rows.map((row) => Object.fromEntries(
    [...row.querySelectorAll("[data-field]")].map((cell) => [cell.dataset.field, cell.textContent])
))"""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("spectra")
    flipped_patch = build_patch(FREQUENCIES[5:], -2 + 1j, 0.01, Reason.FLIPPED_NORMAL)
    surfaces = {
        "shelf": build_shelf_surface(FREQUENCIES),
        "mat": build_felt_surface(FREQUENCIES, 4),
        "glass": build_glass_surface(FREQUENCIES),
        UNSAFE_NAME: build_surface([flipped_patch]),
        "strip": SurfaceResult(TwoLayerArray(), [], [], [], None, None),
    }
    run_notes = ["mat, patch 2: the fit leaves out channel 20.", "<b>A note on the study.</b>"]
    ears = build_example_sensitivity(NAMES)
    write_surfaces(directory, surfaces, run_notes=run_notes, ears=ears)
    return directory


@pytest.fixture(scope="module")
def browser():
    with launch_browser() as browser:
        yield browser


@pytest.fixture(scope="module")
def page(browser, directory):
    """One page for all tests, as loading plotly.js takes most of their time."""
    with open_tab(browser, directory / "report.html") as page:
        page.wait_for_selector("body.is-ready")
        yield page


def show_surface(page, name, frequency=580, **selections):
    page.select_option("#surface", label=name)
    for control, value in ({"patch": "", "angle": ""} | selections).items():
        if page.input_value(f"#{control}") != value:
            page.select_option(f"#{control}", value)
    page.fill("#frequency", str(frequency))


def read_fields(page, selector):
    return page.locator(selector).evaluate_all(READ_FIELDS)


def read_table(page, selector):
    script = "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim()))"
    header, *rows = page.locator(f"{selector} tr").evaluate_all(script)
    return [dict(zip(header, row, strict=True)) for row in rows]


def read_trace(plot, name):
    script = """(plot, name) => {
        const { x, y } = plot.data.find((trace) => trace.name === name);
        return [[...x], [...y]];
    }"""
    return np.array(plot.evaluate(script, name), float)


def get_plots(page):
    return page.locator("article.current .plot").all()


def find_csv_row(path, frequency, **cells):
    rows = (row for row in read_csv_rows(path) if cells.items() <= row.items())
    return next(row for row in rows if float(row["frequency"]) == frequency)


def parse_interval(text):
    return [float(bound) for bound in text.split(" to ")]


def sample_confidence_disc(zeta, std):
    """Return ζ on the rim of the 95 % disc, where the extremes of Re ζ, Im ζ and α lie."""
    return 1 / (1 / zeta + np.sqrt(3) * std * np.exp(2j * np.pi * np.linspace(0, 1, 40_000)))


def assert_matches_csv(fields, row):
    for name in fields.keys() & row.keys() - {"admittance_std"}:
        assert float(fields[name]) == pytest.approx(float(row[name]), rel=DISPLAY_TOLERANCE), name
    assert float(fields["admittance_std"]) == pytest.approx(float(row["admittance_std"]), rel=0.05)
    status = fields.get("status") or fields["explained_status"].partition(":")[0]
    assert status == (row["reason"] or "trusted")


@needs_browser
def test_leads_with_the_most_severe_findings(page):
    summaries = page.locator(".finding summary").all_inner_texts()
    assert summaries == [
        f"error {UNSAFE_NAME}: no boundary condition; 11 of 11 bins not trusted (flipped normal)",
        "error strip: no result",
        "warning mat: 3 of 16 bins not trusted (too noisy); 1 of 4 patches discarded (patch 3); "
        "1 faulty channel dropped",
        "note The study: 1 note",
    ]
    assert "channel 20" in page.locator(".finding").nth(2).text_content()
    assert "<b>A note on the study.</b>" in page.locator(".finding").nth(3).inner_text()
    assert page.evaluate("document.body.scrollHeight") < 4 * VIEWPORT["height"]
    assert page.evaluate("document.body.scrollWidth") <= VIEWPORT["width"]
    for link in page.locator("nav a").all():
        assert page.locator(link.get_attribute("href")).count() == 1


@needs_browser
def test_shows_the_csv_values_and_intervals_in_every_bin(page, directory):
    show_surface(page, "shelf", FREQUENCIES[0])
    unbounded_count = 0
    for frequency in FREQUENCIES:
        for name, fields in zip(NAMES[:3], read_fields(page, "#summary tbody tr"), strict=False):
            row = find_csv_row(directory / f"impedance/{name}.csv", frequency)
            assert fields.keys() >= {"frequency", "zeta_real", "zeta_imag", "absorption"}
            assert_matches_csv(fields, row)
            zeta = complex(float(row["zeta_real"]), float(row["zeta_imag"]))
            normal_zeta = complex(float(row["zeta_normal_real"]), float(row["zeta_normal_imag"]))
            rim = sample_confidence_disc(zeta, float(row["admittance_std"]))
            normal_rim = sample_confidence_disc(normal_zeta, float(row["admittance_normal_std"]))
            samples = {"absorption": absorption(normal_rim)}
            if np.sqrt(3) * float(row["admittance_std"]) < abs(1 / zeta):
                samples |= {"zeta_real": rim.real, "zeta_imag": rim.imag}
            else:
                assert fields["zeta_real_interval"] == fields["zeta_imag_interval"] == "unbounded"
                unbounded_count += 1
            for quantity, values in samples.items():
                interval = parse_interval(fields[f"{quantity}_interval"])
                assert interval == pytest.approx([values.min(), values.max()], rel=1e-3)
        page.press("#frequency", "ArrowUp")
    assert unbounded_count == 5


@needs_browser
def test_looks_up_the_nearest_bin_only_inside_the_band(page):
    show_surface(page, "shelf", 235)
    shelf, _, _, flipped, _ = read_fields(page, "#summary tbody tr")
    assert shelf["frequency"] == "220"
    assert (flipped["status"], flipped["zeta_real"]) == ("outside the band", "–")


@needs_browser
def test_explains_untrusted_bins_and_discarded_patches(page, directory):
    show_surface(page, "mat", 160)
    (fields,) = read_fields(page, "article.current .lookup tbody tr")
    assert fields["explained_status"] == Reason.TOO_NOISY
    assert_matches_csv(fields, find_csv_row(directory / "impedance/mat.csv", 160))
    (reason_row,) = read_table(page, "article.current .reasons")
    assert list(reason_row.values()) == ["too noisy", "3", "100–220", Reason.TOO_NOISY.remedy]
    patch_rows = read_table(page, "article.current .patches")
    assert [row["Status"] for row in patch_rows] == ["used", "used", "discarded", "used"]
    assert Reason.INHOMOGENEOUS in patch_rows[2]["Remarks"]
    assert "channel 20 dropped" in patch_rows[1]["Remarks"]
    assert page.is_visible("#patch-1-3")


@needs_browser
def test_shows_the_csv_values_of_each_patch(page, directory):
    show_surface(page, "mat", 700, patch="3")
    path = directory / "patches/mat.csv"
    expected_rows = [find_csv_row(path, 700, patch=number) for number in "1234"]
    patch_fields = read_fields(page, "article.current .patches tbody tr")
    for fields, row in zip(patch_fields, expected_rows, strict=True):
        assert_matches_csv(fields, row)
    assert_matches_csv(*read_fields(page, "article.current .lookup tbody tr"), expected_rows[3])


@needs_browser
def test_plots_the_csv_values_and_selects_a_bin_by_a_click(page, directory):
    show_surface(page, "mat")
    rows = read_csv_rows(directory / "impedance/mat.csv")
    zeta_plot, absorption_plot = get_plots(page)
    for plot, name, column in [
        (zeta_plot, "Re ζ", "zeta_real"),
        (zeta_plot, "Im ζ", "zeta_imag"),
        (absorption_plot, "α", "absorption"),
        (absorption_plot, "α, random", "absorption_random"),
    ]:
        expected = [float(row[column]) if row["trusted"] == "1" else np.nan for row in rows]
        np.testing.assert_allclose(read_trace(plot, name), [FREQUENCIES, expected], rtol=1e-5)
    assert read_trace(zeta_plot, "not trusted")[0].tolist() == [100, 160, 220]

    last_point = zeta_plot.locator(".trace:has(.point)").first.locator(".point").last
    last_point.hover(force=True)
    hover_text = zeta_plot.locator(".hoverlayer .legend").text_content()
    assert f"{float(rows[-1]['zeta_real']):.4g}" in hover_text
    last_point.click(force=True)
    page.wait_for_function("document.getElementById('frequency').value === '1000'")


@needs_browser
def test_shows_angles_material_and_setup_errors(page):
    show_surface(page, "mat", 700, angle="4")
    angle_fields = read_fields(page, "article.current .angles tbody tr")
    for angle, fields in zip(np.radians(range(0, 90, 15)), angle_fields, strict=True):
        (zeta,) = FELT_FIT.get_zeta([700.0], angle)
        actual = [float(fields[name]) for name in ("zeta_real", "zeta_imag", "absorption")]
        expected = [zeta.real, zeta.imag, absorption(zeta, angle=angle)]
        assert actual == pytest.approx(expected, rel=DISPLAY_TOLERANCE)
    (fields,) = read_fields(page, "article.current .lookup tbody tr")
    assert angle_fields[4].items() <= fields.items()

    page.check("#extrapolation")
    frequencies, values = read_trace(get_plots(page)[0], "model at 60°")
    assert frequencies[[0, -1]].tolist() == [25, 2000]
    assert values == pytest.approx(FELT_FIT.get_zeta(frequencies, np.pi / 3).real, rel=1e-3)
    page.uncheck("#extrapolation")
    assert [list(row.values()) for row in read_table(page, "article.current .parameters")] == [
        ["thickness", "30", "0.48", "mm", "the data"],
        ["resistivity", "20000", "14000", "Pa·s/m²", "the prior"],
    ]
    setup_row = read_table(page, "article.current .setup")[0]
    assert (setup_row["Standoff (mm)"], setup_row["Tilt (°)"]) == ("-1.20 ± 0.30", "1.50 ± 0.25")


@needs_browser
def test_tabulates_third_octaves_without_averaging_zeta(page):
    for table in ("#surface-0 .bands", "#surface-1 .bands"):
        rows = [list(row.values()) for row in read_table(page, table)]
        values = np.array([row[3:6] for row in rows if not row[1].startswith("0")], float)
        assert len(values) >= 7
        assert absorption(values[:, :2] @ [1, 1j]) == pytest.approx(values[:, 2], rel=2e-3)
    shelf_rows = read_table(page, "#surface-0 .bands")
    assert {row["Re ζ"] for row in shelf_rows} == {"1.5"}
    assert shelf_rows[-1]["Trusted bins"] == "2 of 2"


@needs_browser
def test_plots_near_rigid_trim_as_admittance_within_the_axes(page):
    show_surface(page, "glass")
    assert page.input_value("#quantity") == "admittance"
    plot = get_plots(page)[0]
    band = np.array(plot.evaluate("(plot) => plot.data[0].y"), float)
    expected_bounds = (1 / (180 - 60j)).real + np.sqrt(3) * 0.012 * np.array([-1, 1])
    assert [np.nanmin(band), np.nanmax(band)] == pytest.approx(expected_bounds, rel=1e-5)
    lower, upper = plot.evaluate("(plot) => plot.layout.yaxis.range")
    assert 1.5 * expected_bounds[0] < lower < expected_bounds[0]
    assert 1.5 * expected_bounds[1] > upper > expected_bounds[1]


@needs_browser
def test_shows_the_csv_values_at_the_ears(page, directory):
    page.select_option("#ear", index=1)
    level_plot, sensitivity_plot = page.locator("#ears .plot").all()
    for name, file_name in [("bins", "ear_levels.csv"), ("third octaves", "ear_bands.csv")]:
        rows = [row for row in read_csv_rows(directory / file_name) if row["ear"] == "2"]
        expected = np.array([list(row.values())[1:3] for row in rows], float).T
        np.testing.assert_allclose(read_trace(level_plot, name), expected, atol=1e-3)
    band_intervals = level_plot.evaluate("(plot) => plot.data.at(-1).text")
    expected = [[float(row["lower"]), float(row["upper"])] for row in rows]
    np.testing.assert_allclose([*map(parse_interval, band_intervals)], expected, DISPLAY_TOLERANCE)

    rows = [row for row in read_csv_rows(directory / "ear_sensitivity.csv") if row["rank"] == "2"]
    expected = np.array([[row["band"], row["sensitivity"]] for row in rows], float).T
    np.testing.assert_allclose(read_trace(sensitivity_plot, "2. glass"), expected, rtol=5e-3)
    ranking = read_table(page, "#ears table")
    assert [row["Surface"] for row in ranking] == NAMES[::-1]
    required_accuracy = min(float(row["required_accuracy"]) for row in rows)
    assert float(ranking[1]["Required accuracy of 1/ζ"]) == required_accuracy


@needs_browser
def test_keeps_a_name_as_text(page):
    assert page.locator("#ears .legendtext", has_text="1. ").text_content()[3:] == UNSAFE_NAME[:24]
    page.locator("#summary a", has_text=UNSAFE_NAME).click()
    assert page.inner_text("article.current h2") == UNSAFE_NAME
    assert not page.locator("img").count()


@needs_browser
def test_prints_every_surface_within_the_width_of_a4(page):
    page.evaluate("""addEventListener("beforeprint", () => {
        window.printedPlotCount = document.querySelectorAll("article .plot .cartesianlayer").length;
    })""")
    document = page.pdf(prefer_css_page_size=True)
    assert page.evaluate("printedPlotCount") == 2 * len(NAMES)
    width, height = map(float, re.search(rb"/MediaBox \[0 0 (\S+) (\S+)\]", document).groups())
    assert (width, height) == pytest.approx((595, 842), abs=1)
    assert page.locator("article:visible").count() == 1

    page.set_viewport_size({"width": A4_CONTENT_WIDTH, "height": 1000})
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("article .bands:visible").count() == len(NAMES)
    assert page.evaluate("document.documentElement.scrollWidth") <= A4_CONTENT_WIDTH
    page.emulate_media(media="screen")
    page.set_viewport_size(VIEWPORT)
    page.evaluate("dispatchEvent(new Event('afterprint'))")


@needs_browser
def test_shows_the_tables_without_javascript(browser, directory):
    with open_tab(browser, directory / "report.html", java_script_enabled=False) as page:
        assert page.locator("article h2").all_inner_texts() == NAMES
        assert page.is_visible("#patch-1-3")


def test_marks_only_trim_whose_zeta_depends_on_the_angle(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.007, (len(ANGLES), len(FREQUENCIES), 2)) @ [1, 1j]
    admittance = 1 / (2 - 1j) + noise
    response = AngularResponse(admittance, np.full(admittance.shape, 0.01))
    local = build_surface([build_patch(FREQUENCIES, 2 - 1j, 0.01, angular_response=response)])
    surfaces = {"local": local, "mat": build_felt_surface(FREQUENCIES, 1)}
    document = write_surfaces(tmp_path, surfaces).read_text("utf-8")
    assert re.findall(r"(\w+)</a> †", document) == ["mat"]


def test_states_the_deviation_of_the_model_from_the_bins(tmp_path):
    zeta = 1.25 * FELT_FIT.get_zeta(FREQUENCIES)
    patch = build_patch(FREQUENCIES, zeta, 0.02 / abs(zeta))
    path = write_surfaces(tmp_path, {"mat": build_surface([patch], material_fit=FELT_FIT)})
    document = path.read_text("utf-8")
    assert "RMS deviation from the trusted bins is 25.0 %" in document
    assert "their expected error is 2.0 %" in document


def test_imports_a_study_without_matplotlib():
    source = "import sys, zetafield.workflows.study; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", source], check=True)
