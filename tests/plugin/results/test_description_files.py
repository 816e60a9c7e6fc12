"""From the descriptions that `plan` writes to an inferred impedance."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy import fft, signal
from scipy.io import wavfile

import zetafield as zf
from zetafield.adapters.meshes import write_cabin
from zetafield.cabin_models.cabin import Cabin
from zetafield.config.loader import load_section
from zetafield.config.measured_keys import MeasuredSection
from zetafield.config.schema import load_study
from zetafield.guidance.plan import Plan, SurfacePlan
from zetafield.guidance.position_selection import Position
from zetafield.pipeline.array_placement import attach_to_surface
from zetafield.pipeline.measurement_loader import load_patch
from zetafield.results.description_files import write_descriptions
from zetafield.results.results import StudyResult
from zetafield.virtual_array.placement import place_at

from tests.support.common import FELT, compute_admittance_error
from tests.support.recordings import AIR, GRID_POSITIONS, build_echo_field

ARRAY = zf.TwoLayerArray()
SAMPLE_RATE = 4000  # Hz
DIRECTORY = Path("plan/measurement")


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plan").mkdir()


def write_plan(cabin, point, staging_directory=Path("plan"), **plan_keys):
    (placement,) = place_at(cabin, "floor", ARRAY, [point], [1, 1, 0])
    surfaces = {"carpet: #1": SurfacePlan(ARRAY, [Position(placement, [500], np.ones(1))], {})}
    result = StudyResult(np.array([200.0, 1000.0]), AIR, [], {}, plan=Plan(0.02, surfaces))
    study = {
        "cabin": {"path": "box.msh"},
        "surfaces": {"carpet: #1": {"select": {"ids": "floor"}}},
        "plan": {"tolerances": "exact", **plan_keys},
    }
    write_descriptions(staging_directory, Path("plan"), result, load_study(study))


def record_sweep(name, positions):
    """Play the plan's sweep at another sample rate, with a loopback if one layer is recorded."""
    sample_rate, sweep = wavfile.read(DIRECTORY / "sweep.wav")
    sweep = np.pad(signal.resample_poly(sweep / 2**15, SAMPLE_RATE, sample_rate), SAMPLE_RATE)
    frequencies = fft.rfftfreq(SAMPLE_RATE // 2, 1 / SAMPLE_RATE).clip(min=1)
    spectra = build_echo_field(FELT)(positions, frequencies) * np.exp(-0.1j * frequencies)
    signals = 0.1 * signal.fftconvolve(fft.irfft(spectra), sweep[None], axes=1)[:, : len(sweep)]
    signals += np.random.default_rng(len(name)).normal(0, 1e-4, signals.shape)
    samples = np.vstack([signals, sweep]) if len(positions) == 16 else signals
    wavfile.write(DIRECTORY / name, SAMPLE_RATE, samples.T.astype(np.float32))


def test_infers_the_study_once_the_recordings_are_saved(box):
    write_cabin("box.msh", box)
    write_plan(box, [0.3, 0.25, 0], sequential_layers=True)
    for name, positions in zip(("lower", "upper"), np.split(GRID_POSITIONS, 2), strict=True):
        record_sweep(f"position_01_{name}.wav", positions)
    surface = zf.run_study(DIRECTORY / "study.yaml").surfaces["carpet: #1"]
    assert surface.placements[0].centre == pytest.approx([0.3, 0.25, 0])
    assert surface.spectrum.frequencies[[0, -1]].tolist() == [200, 1000]
    assert compute_admittance_error(surface.spectrum, FELT).mean() < 0.003
    assert (
        yaml.safe_load((DIRECTORY / "study.yaml").read_text())["cabin"]["path"] == "../../box.msh"
    )


def test_states_the_curvature_that_the_mesh_would_give(box):
    points = box.points.copy()
    points[:, 2] -= (points[:, 0] - 0.3) ** 2
    cabin = Cabin.from_cells(points, box.cells).with_surfaces(box.surfaces)
    write_plan(cabin, [0.3, 0.25, 0])
    record_sweep("position_01.wav", GRID_POSITIONS)
    patch = load_section(MeasuredSection, DIRECTORY / "position_01.yaml")
    assert patch.curvature == pytest.approx([-1, 1, -1], abs=0.03)
    measurement = load_patch(patch).measurement
    attached, _ = attach_to_surface(measurement, cabin, "floor", ARRAY, patch)
    assert np.ptp(attached.heights[:16]) > 0.001
    assert measurement.heights == pytest.approx(attached.heights, abs=5e-5)


def test_keeps_the_description_of_a_recorded_position(box):
    write_plan(box, [0.3, 0.25, 0], sequential_layers=True)
    (DIRECTORY / "position_01_lower.wav").touch()
    Path("staging").mkdir()
    with pytest.raises(
        zf.InputError, match=r"position_01_lower\.wav was recorded for another plan"
    ):
        write_plan(box, [0.2, 0.25, 0], Path("staging"), sequential_layers=True)
    write_plan(box, [0.3, 0.25, 0], Path("staging"), sequential_layers=True)
