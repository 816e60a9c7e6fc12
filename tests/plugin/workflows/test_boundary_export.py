import numpy as np
import pytest

import zetafield as zf
from zetafield.results.stored import StoredResults, StoredSurface

from tests.support.boundary_conditions import (
    build_reference_results,
    build_reference_spectrum,
    build_results,
)
from tests.support.common import build_spectrum
from tests.support.deck_writers import write_nastran


@pytest.fixture
def study(tmp_path, tetrahedral_box):
    """A study of a Nastran deck in mm-t-s."""
    write_nastran(tmp_path / "box.bdf", tetrahedral_box)
    cabin = {"path": tmp_path / "box.bdf", "length_unit": "mm"}
    return {"cabin": cabin, "surfaces": ["rear", "floor"]}


def test_reports_the_band_of_the_trusted_bins(tmp_path, box_directory):
    study = {"cabin": {"path": box_directory / "box.msh"}, "surfaces": ["rear"]}
    spectrum = build_spectrum([2 - 1j] * 4, ["too noisy", "", "", "too noisy"])
    export = zf.apply_impedance(study, build_results({"rear": spectrum}), tmp_path)
    (note,) = export.notes
    assert note.startswith("rear: measured from 200 to 300 Hz; written from 20 to 800 Hz")
    assert repr(export) == "<ExportResult: 1 surfaces, 2 files>"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, r"--units.*: mm-t-s\."),
        ({"units": "mm-kg-s"}, "mm-kg-s does not fit"),
        ({"to": "abaqus"}, "not a deck for abaqus"),
        ({"to": "nastrn"}, "Did you mean 'nastran'"),
    ],
)
def test_rejects_options_that_do_not_fit_the_deck(tmp_path, study, options, message):
    with pytest.raises(zf.InputError, match=message):
        zf.apply_impedance(study, build_reference_results("rear"), tmp_path, **options)


def test_rejects_a_surface_with_too_few_trusted_bins(tmp_path, study):
    noisy_spectrum = build_spectrum([2 - 1j] * 4, ["", "too noisy", "too noisy", "too noisy"])
    results = build_results({"rear": build_reference_spectrum(), "floor": noisy_spectrum})
    with pytest.raises(zf.InputError, match="Only 25% of the bins of 'floor'"):
        zf.apply_impedance(study, results, tmp_path, units="mm-t-s")


def test_rejects_results_whose_patches_are_off_the_surface(tmp_path, study):
    surface = StoredSurface(build_reference_spectrum(), [], np.array([[0.3, 0.2, 0.0]]), None)
    results = StoredResults({"rear": surface}, [], {})
    with pytest.raises(zf.InputError, match=r"0\.3 m from that surface"):
        zf.apply_impedance(study, results, tmp_path, units="mm-t-s")


def test_refuses_to_overwrite_a_file_of_the_user(tmp_path, study):
    (tmp_path / "absorbers.bdf").write_text("$ user content")
    with pytest.raises(zf.InputError, match="would be overwritten"):
        zf.apply_impedance(study, build_reference_results("rear"), tmp_path, units="mm-t-s")
