"""The options that state what is known of a set-up, through `zetafield infer`."""

import re
from pathlib import Path

import numpy as np
import pytest

import zetafield as zf
from zetafield.cli import main
from zetafield.cli.arguments import build_parser
from zetafield.cli.measurement_options import build_single_description

from tests.support.common import FELT, compute_admittance_error
from tests.support.recordings import AIR, GRID_POSITIONS, build_echo_field, load_description

FREQUENCIES = np.linspace(200, 1800, 16)
OPTIONS = ["--temperature", "27", "--humidity", "40", "--d1", "0.02", "--d2", "0.03"]


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_spectra(pressure):
    noise = np.random.default_rng(0).normal(0, 3e-4, (*pressure.shape, 2)) @ [1, 1j]
    rows = [["frequency", *range(1, len(pressure) + 1)]]
    rows += [
        [frequency, *row] for frequency, row in zip(FREQUENCIES, (pressure + noise).T, strict=True)
    ]
    Path("felt.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))


def test_passes_tolerances_and_prior_to_the_measurement():
    write_spectra(build_echo_field(FELT)(GRID_POSITIONS, FREQUENCIES))
    options = [*OPTIONS, "--spacing", "0.025", "--tolerances", "exact", "--thickness", "0,025"]
    description = build_single_description(
        build_parser().parse_args(["infer", "felt.csv", *options])
    )
    measurement = load_description(description).measurement
    assert measurement.tolerances.is_exact
    assert measurement.material_prior.thickness == 0.025


def test_prints_the_standoff_error_of_a_hand_placed_array(capsys):
    write_spectra(build_echo_field(FELT)(GRID_POSITIONS + np.array([0, 0, 0.001]), FREQUENCIES))
    assert main(["infer", "felt.csv", *OPTIONS, "--spacing", "0.025"]) == 0
    output = capsys.readouterr().out.partition("stand-off")[2]
    standoff, std = map(float, re.search(r"felt +(\S+) \+/- (\S+)", output).groups())
    assert abs(standoff - 1) < 3 * std < 1.5


def test_infers_two_microphones_in_a_tube():
    zeta, phases = (
        FELT.zeta(FREQUENCIES, AIR),
        np.outer([0.02, 0.05], AIR.compute_wavenumber(FREQUENCIES)),
    )
    write_spectra(np.cos(phases) + 1j * np.sin(phases) / zeta)
    options = [*OPTIONS, "--tube-diameter", "0.06", "--tolerances", "exact"]
    assert main(["infer", "felt.csv", *options]) == 0
    spectrum = zf.open_results("results").surfaces["felt"].spectrum
    assert spectrum.trusted.mean() > 0.7
    assert compute_admittance_error(spectrum, FELT).mean() < 0.02
