"""Released files open with the same numbers, and a damaged file gets an error that names it."""

import json
import shutil

import meshio
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zetafield as zf
from zetafield.adapters.comsol_table import read_comsol_table

from tests.support.common import FELT, STORED_DIRECTORY

RELEASE = STORED_DIRECTORY / "release-0.2.1"
SUMMARY = "results.json"
SPECTRUM = "impedance/rear.csv"
PATCHES = "patches/rear.csv"


@pytest.fixture
def directory(tmp_path):
    """A copy of stored results that a test may edit."""
    return shutil.copytree(STORED_DIRECTORY / "results-2", tmp_path / "results")


def set_cell(path, line_number, column_name, text):
    rows = [line.split(",") for line in path.read_text().splitlines()]
    rows[line_number - 1][rows[0].index(column_name)] = text
    path.write_text("\n".join(map(",".join, rows)))


def get_error_message(directory):
    with pytest.raises(zf.InputError) as error_info:
        zf.open_results(directory)
    return str(error_info.value)


@pytest.mark.parametrize("job", ["study", "measurement"])
def test_opens_released_results_with_the_same_numbers(job):
    expected_surfaces = json.loads((RELEASE / "expected.json").read_text())[job]
    surfaces = zf.open_results(RELEASE / job).surfaces
    assert list(surfaces) == list(expected_surfaces)
    for name, surface in surfaces.items():
        spectra = (surface.spectrum, *surface.patches)
        for spectrum, expected in zip(spectra, expected_surfaces[name], strict=True):
            assert spectrum.zeta.real.tolist() == expected["zeta_real"]
            assert spectrum.zeta.imag.tolist() == expected["zeta_imag"]
            assert spectrum.admittance_std.tolist() == expected["admittance_std"]
            assert spectrum.reasons.tolist() == expected["reasons"]


def test_reads_released_comsol_table():
    spectrum = zf.open_results(RELEASE / "study").surfaces["rear"].spectrum
    frequencies, impedance = read_comsol_table(RELEASE / "boundary_conditions/rear.txt")
    assert frequencies.tolist() == spectrum.frequencies.tolist()
    assert impedance == pytest.approx(spectrum.impedance, rel=1e-9)


def test_survey_reproduces_released_files(tmp_path):
    zf.run_survey(RELEASE / "levels.csv", tmp_path, narrow_band=True, device="cpu")
    directories = (RELEASE / "survey", tmp_path)
    expected, actual = (json.loads((path / "survey.json").read_text()) for path in directories)
    assert actual | {"zetafield": "0.2.1"} == expected
    expected, actual = (meshio.read(path / "survey.vtu") for path in directories)
    assert actual.points == pytest.approx(expected.points)
    assert list(actual.point_data) == list(expected.point_data)
    # The sampler is seeded, but its path depends on the processor's rounding.
    difference = actual.point_data["level_400"] - expected.point_data["level_400"]
    assert np.nanmean(abs(difference)) < 1.0


@pytest.mark.parametrize("name", ["results-1", "results-2"])
def test_opens_and_applies_each_released_format(tmp_path, box_directory, name):
    results = zf.open_results(STORED_DIRECTORY / name)
    rear = results.surfaces["rear"]
    assert rear.spectrum.impedance == pytest.approx((4 - 3j) * 411.84, rel=0.01)
    assert rear.spectrum.frequencies.tolist() == [200, 400, 600, 800, 1000, 1200]
    assert (len(rear.patches), rear.centres.shape, rear.table.name) == (2, (2, 3), "rear.txt")
    study = {"cabin": {"path": box_directory / "box.msh"}, "surfaces": ["rear"]}
    _, table = zf.apply_impedance(study, results, tmp_path / "out").files
    (frequencies, actual), (bins, expected) = map(read_comsol_table, (table, rear.table))
    assert actual[np.isin(frequencies, bins)] == pytest.approx(expected, rel=1e-9)


@pytest.fixture(scope="module")
def written_study(tmp_path_factory, box_directory):
    directory = tmp_path_factory.mktemp("written")
    study = {
        "cabin": {"path": box_directory / "box.msh"},
        "field": {"path": box_directory / "box.vtu"},
        "surfaces": {"floor": {"placements": 2}},
    }
    return zf.run_study(study, directory).surfaces["floor"], directory


def test_opens_format_3_with_its_angles_and_material():
    floor = zf.open_results(STORED_DIRECTORY / "results-3").surfaces["floor"]
    spectrum = floor.spectrum
    assert spectrum.angular_response.std.shape == (13, 6)
    assert spectrum.get_zeta(0.5) == pytest.approx(FELT.zeta(spectrum.frequencies), rel=0.02)
    assert spectrum.material_fit.get_zeta([500]) == pytest.approx(FELT.zeta([500]), rel=0.02)
    assert [patch.setup_errors.standoff.value for patch in floor.patches] == [0, 0]
    assert read_comsol_table(floor.table)[0][[0, -1]].tolist() == [20, 2400]


def test_stores_angles_material_and_setup_errors(written_study):
    expected, directory = written_study
    actual = zf.open_results(directory).surfaces["floor"]
    assert actual.spectrum.material_fit.parameters == expected.spectrum.material_fit.parameters
    assert actual.patches[1].setup_errors == expected.patches[1].setup_errors
    for stored, original in zip(
        (actual.spectrum, *actual.patches), (expected.spectrum, *expected.patches), strict=True
    ):
        assert (
            stored.angular_response.admittance.tolist()
            == original.angular_response.admittance.tolist()
        )
        assert stored.angular_response.std.tolist() == original.angular_response.std.tolist()


def test_applies_an_edited_value_at_every_angle(tmp_path, written_study):
    directory = shutil.copytree(written_study[1], tmp_path / "results")
    set_cell(directory / "impedance/floor.csv", 3, "zeta_real", "7")
    spectrum = zf.open_results(directory).surfaces["floor"].spectrum
    assert spectrum.get_zeta(0.5)[1].real == pytest.approx(7, rel=0.01)
    assert spectrum.material_fit is None


@pytest.mark.parametrize("length", [1, 300])
def test_names_a_truncated_angle_file(tmp_path, written_study, length):
    directory = shutil.copytree(written_study[1], tmp_path / "results")
    path = directory / "angles/floor.npz"
    path.write_bytes(path.read_bytes()[:length])
    assert f"{path} is damaged" in get_error_message(directory)


def test_rejects_a_later_format_before_reading_its_keys(directory):
    (directory / SUMMARY).write_text(json.dumps({"format": 99}))
    with pytest.raises(zf.InputError, match=r"format 99.*Upgrade"):
        zf.open_results(directory)


def test_reads_a_bin_that_the_user_marked_untrusted(directory):
    set_cell(directory / SPECTRUM, 3, "trusted", "0")
    set_cell(directory / SPECTRUM, 3, "zeta_real", "nan")
    spectrum = zf.open_results(directory).surfaces["rear"].spectrum
    assert spectrum.reasons.tolist() == ["", "not trusted", "", "", "", ""]


@pytest.mark.parametrize(
    ("keys", "value", "expected_message"),
    [
        (["format"], "two", "format is 'two'"),
        (["surfaces"], [], "surfaces is a list"),
        (["surfaces", "rear", "air"], {"sound_speed": 343}, "surfaces.rear.air.density is missing"),
        (["surfaces", "rear", "air", "density"], 1200, "in surfaces.rear.air: density is 1200"),
        (["surfaces", "rear", "patches", 1, "centre", 2], "x", "patches.1.centre.2 is 'x'"),
        (["file_names"], {"front": "rear"}, "['front']; expected the surface 'rear'"),
        (["file_names", "rear"], "../rear", "file_names.rear is '../rear'"),
        (["files"], None, "files is None"),
        (["notes"], [1], "notes.0 is 1"),
    ],
)
def test_names_the_key_and_value_of_an_invalid_summary(directory, keys, value, expected_message):
    parent = summary = json.loads((directory / SUMMARY).read_text())
    for key in keys[:-1]:
        parent = parent[key]
    parent[keys[-1]] = value
    (directory / SUMMARY).write_text(json.dumps(summary))
    message = get_error_message(directory)
    assert message.startswith(f"{directory / SUMMARY}: ")
    assert expected_message in message


@pytest.mark.parametrize(
    ("name", "line_number", "column_name", "text", "expected_message"),
    [
        (SPECTRUM, 3, "zeta_real", "four", "line 3: zeta_real is 'four'"),
        (SPECTRUM, 3, "zeta_real", "nan", "line 3: zeta_real is nan"),
        (SPECTRUM, 3, "zeta_real", "4,5", "line 3: The row has 11 values; expected 10"),
        (SPECTRUM, 4, "trusted", "no", "line 4: trusted is 'no'"),
        (SPECTRUM, 4, "trusted", "2", "line 4: trusted is '2'"),
        (SPECTRUM, 2, "admittance_std", "-1", "line 2: admittance_std is -1"),
        (SPECTRUM, 1, "spread", "scatter", "spread is missing"),
        (SPECTRUM, 3, "frequency", "100", "100 Hz"),
        (PATCHES, 9, "complexity", "", "line 9: complexity is ''"),
        (PATCHES, 9, "frequency", "100", "patch 2: frequencies"),
    ],
)
def test_names_the_column_and_value_of_an_invalid_cell(
    directory, name, line_number, column_name, text, expected_message
):
    set_cell(directory / name, line_number, column_name, text)
    message = get_error_message(directory)
    assert message.startswith(str(directory / name))
    assert expected_message in message


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        (SUMMARY, b'{"format": 2, "air', "is not valid JSON"),
        (SUMMARY, b"[]", "is a list"),
        (SPECTRUM, b"frequency,zeta_real\n", "has no rows"),
        (SPECTRUM, "frequency".encode("utf-16"), "expected UTF-8"),
        (PATCHES, b"frequency\n" + b"1" * 200_000, "line 2: field larger"),
    ],
    ids=["truncated", "list", "header only", "UTF-16", "long field"],
)
def test_names_a_file_that_cannot_be_parsed(directory, name, content, expected_message):
    (directory / name).write_bytes(content)
    message = get_error_message(directory)
    assert message.startswith(str(directory / name))
    assert expected_message in message


def test_names_a_missing_table(directory):
    (directory / PATCHES).unlink()
    assert str(directory / PATCHES) in get_error_message(directory)


@pytest.mark.parametrize("name", [SUMMARY, SPECTRUM, PATCHES])
@settings(max_examples=100)
@given(
    offset=st.integers(0, 10**4),
    length=st.integers(0, 30),
    replacement=st.sampled_from([b"", b"-1", b"1e999", b"null", b",", b'"', b"\n", b"\0", b"\xff"]),
)
def test_opens_or_rejects_a_corrupted_file(tmp_path_factory, name, offset, length, replacement):
    directory = tmp_path_factory.getbasetemp() / "corrupted"
    shutil.copytree(STORED_DIRECTORY / "results-2", directory, dirs_exist_ok=True)
    content = bytearray((directory / name).read_bytes())
    start = offset % len(content)
    content[start : start + length] = replacement
    (directory / name).write_bytes(content)
    try:
        zf.open_results(directory)
    except zf.InputError as error:
        message = str(error)
    else:
        return
    assert message.startswith(str(directory / name))
    assert "\n" not in message
