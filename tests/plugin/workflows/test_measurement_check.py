from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml

import zetafield as zf
from zetafield.cli import main
from zetafield.workflows.measurement_check import check_measurement

from tests.support.common import FELT
from tests.support.recordings import GRID_POSITIONS, Recorder, build_echo_field

RECORDER = Recorder(field=build_echo_field(FELT), dead_channels=(7,))


@pytest.fixture
def description(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    description = RECORDER.record_takes(Path(), [GRID_POSITIONS]) | {"bins": 24}
    Path("door.yaml").write_text(yaml.safe_dump(description))
    return description


def test_keeps_a_recording_and_names_its_faulty_channels(description):
    samples = RECORDER.record_samples(GRID_POSITIONS, np.random.default_rng(0))
    samples[19] *= -1
    RECORDER.write_samples("take1.wav", samples)
    check = check_measurement(description)
    assert (check.passed, check.faulty_channels) == (True, ["7", "20"])
    assert check.usable_band[0] < 250 < 2700 < check.usable_band[1]
    assert check.snr == pytest.approx(47, abs=1.5)
    assert 0.999 < check.coherence < 1
    assert str(check).startswith("KEEP\nUsable band")
    assert "\nStand-off " in str(check)

    result = zf.run_study("door.yaml", "results")
    faults = result.surfaces["door"].patches[0].channel_faults
    assert [fault.name for fault in faults if fault.dropped] == ["20"]
    notes = " ".join(zf.open_results("results").notes)
    assert "door: channel 7 is silent" in notes
    assert "door: the fit leaves out channel 20" in notes


def test_asks_to_repeat_a_noisy_recording(description):
    replace(RECORDER, snr=5).record_takes(Path(), [GRID_POSITIONS])
    check = check_measurement(description | {"tolerances": "exact"})
    assert not check.passed
    assert check.snr == pytest.approx(3, abs=2)
    assert "Raise the level" in check.findings[-1]


def test_tells_a_fault_of_the_recording_from_a_mistake_in_its_description(description, capsys):
    samples = RECORDER.record_samples(GRID_POSITIONS, np.random.default_rng(0))
    RECORDER.write_samples("take1.wav", (9 * samples).clip(-1, 1))
    assert main(["check", "door.yaml"]) == 1
    output = capsys.readouterr().out
    assert output.startswith("REPEAT")
    assert "Channel 1 is clipped" in output
    Path("take1.wav").unlink()
    assert main(["check", "door.yaml"]) == 2


def test_names_a_second_clock_in_a_single_sweep(description):
    recorder = replace(RECORDER, dead_channels=(), duration=2)
    first, second = (
        recorder.record_samples(GRID_POSITIONS, np.random.default_rng(0), clock_rate=rate)
        for rate in (1, 1 + 2e-5)
    )
    recorder.write_samples("take1.wav", np.vstack([first[:16], second[16:32], first[32:]]))
    check = check_measurement(description | {"sweep": description["sweep"] | {"duration": 2}})
    assert check.trusted_fraction == 0
    assert "sampled by different clocks" in check.findings[0]
