"""Recordings in each format and layout give the same `Measurement`."""

from pathlib import Path

import numpy as np
import pytest
import pyuff
import yaml
from scipy import fft
from scipy.io import wavfile

import zetafield as zf
from zetafield.cabin_models.absorption import absorption
from zetafield.cli import main

from tests.support.common import FELT
from tests.support.deck_writers import write_nastran
from tests.support.recordings import (
    AIR,
    CONDITIONS,
    SAMPLE_RATE,
    load_description,
    record_sweeps,
    simulate_impulse_spectra,
)

POSITIONS = zf.TwoLayerArray().positions[:, [1, 0, 2]]
FREQUENCIES = np.linspace(200, 2000, 10)
SPECTRA = simulate_impulse_spectra(FELT, POSITIONS, FREQUENCIES, np.random.default_rng(1))
DEFAULT_KEYS = {"array": {"d1": 0.02, "d2": 0.03, "spacing": 0.025}, "air": CONDITIONS}
# Function types of UFF dataset 58.
TIME_RESPONSE = 1
AUTO_SPECTRUM = 2
FREQUENCY_RESPONSE = 4


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load_measurement(**keys):
    return load_description(DEFAULT_KEYS, **keys).measurement


def write_csv(name, column_names, columns, delimiter=","):
    rows = [column_names, *zip(*columns, strict=True)]
    Path(name).write_text("".join(delimiter.join(map(str, row)) + "\n" for row in rows), "utf-8")


def write_wide_csv(name, values):
    column_names = [f"{part} {index + 1}" for part in ("re", "im") for index in range(len(values))]
    write_csv(name, ["frequency", *column_names], [FREQUENCIES, *values.real, *values.imag])


def write_uff(name, values, function_type=FREQUENCY_RESPONSE, abscissa=FREQUENCIES):
    functions = [
        pyuff.prepare_58(
            func_type=function_type, rsp_node=index + 1, rsp_dir=0, ref_node=99, ref_dir=0,
            data=row, x=abscissa, abscissa_spacing=1, abscissa_spec_data_type=18,
            ordinate_spec_data_type=15, orddenom_spec_data_type=0, binary=0, id1="synthetic",
        )
        for index, row in enumerate(values)
    ]  # fmt: skip
    pyuff.UFF(name).write_sets(functions, "overwrite")


@pytest.mark.parametrize("sweep", ["sweep.wav", {"start": 60, "stop": 4050, "duration": 1}])
def test_infer_recovers_impedance_from_recorded_sweeps(tmp_path, sweep):
    Path("carpet.yaml").write_text(yaml.safe_dump(record_sweeps(tmp_path, FELT) | {"sweep": sweep}))
    assert main(["infer", "carpet.yaml"]) == 0
    spectrum = zf.open_results("results").surfaces["carpet"].spectrum
    expected_zeta = FELT.zeta(spectrum.frequencies, AIR)
    assert (len(spectrum.frequencies), spectrum.air) == (200, AIR)
    assert abs(spectrum.absorption - absorption(expected_zeta)).mean() < 0.01
    assert spectrum.trusted.mean() > 0.9
    admittance_error = abs(1 / spectrum.zeta - 1 / expected_zeta)
    assert np.mean(admittance_error < np.sqrt(3) * spectrum.admittance_std) > 0.8


def test_rejects_invalid_descriptions_of_recordings(tmp_path):
    keys = record_sweeps(tmp_path, FELT, repeats=1)
    assert load_measurement(**keys).pressure.shape == (32, 200)
    write_csv("short.csv", ["frequency", 1], [[100, 900], [0, 0]])
    for changed_keys, expected_message in [
        ({"reference": None}, "one phase reference"),
        ({"reference": None, "synchronised": True}, "17 channels; expected 9 or 16"),
        ({"sweep": None}, "Give the `sweep`"),
        ({"sweep": {"start": 20, "stop": 9000, "duration": 0.5}}, "no whole sweep"),
        ({"band": [100, 6000]}, "100 to 6000 Hz; expected .* within the signal's"),
        ({"band": [100, 4000], "calibration": {"phase_deg": "short.csv"}}, "covers 100 to 900"),
        ({"air": None}, "`air` is missing.*Give the air's temperature"),
        ({"array": {"d1": 0.02, "spacing": 0.025}}, "array.d2 is missing"),
        ({"array": {"d1": 20, "d2": 30, "spacing": 25}}, "d1 is 20"),
    ]:
        with pytest.raises(zf.InputError, match=expected_message):
            load_measurement(**keys | changed_keys)


def test_rejects_clipped_and_truncated_recordings(tmp_path):
    keys = record_sweeps(tmp_path, FELT, repeats=1)
    sample_rate, samples = wavfile.read("upper.wav")
    samples[:, 4] = (samples[:, 4] * 30.0).clip(-32768, 32767)
    wavfile.write("upper.wav", sample_rate, samples)
    with pytest.raises(zf.InputError, match=r"upper\.wav: Channel 5 is clipped"):
        load_measurement(**keys)
    assert len(load_measurement(**keys, exclude=5).positions) == 30
    Path("upper.wav").write_bytes(Path("upper.wav").read_bytes()[:50_000])
    with pytest.raises(zf.InputError, match="truncated"):
        load_measurement(**keys)


@pytest.mark.parametrize("name", ["ir.wav", "ir.uff"])
def test_transforms_impulse_responses(name):
    frequencies = fft.rfftfreq(2400, 1 / SAMPLE_RATE * 2).clip(min=1)
    spectra = simulate_impulse_spectra(FELT, POSITIONS, frequencies, np.random.default_rng(1))
    delay_and_low_pass = np.exp(-2j * np.pi * frequencies * 0.03 - (frequencies / 4000) ** 8)
    samples = fft.irfft(spectra * delay_and_low_pass)
    if name == "ir.wav":
        wavfile.write(name, SAMPLE_RATE // 2, samples.T.astype(np.float32))
    else:
        write_uff(name, samples, TIME_RESPONSE, np.arange(2400) * 2 / SAMPLE_RATE)
    actual = load_measurement(
        recording=name, impulse_responses=True, band=[200, 2000], bins=10
    ).pressure
    assert actual / actual[0] == pytest.approx(SPECTRA / SPECTRA[0], abs=5e-3)


@pytest.mark.parametrize("delay", [0.0, 2e-4, -0.002])
def test_unwraps_a_circular_impulse_response(delay):
    frequencies = fft.rfftfreq(2400, 2 / SAMPLE_RATE).clip(min=1)
    spectra = simulate_impulse_spectra(FELT, POSITIONS, frequencies, np.random.default_rng(1))
    delay_and_low_pass = np.exp(-2j * np.pi * frequencies * delay - (frequencies / 4000) ** 8)
    samples = fft.irfft(spectra * delay_and_low_pass).astype(np.float32)
    for name, layer in zip(("lower.wav", "upper.wav"), np.split(samples, 2), strict=True):
        wavfile.write(name, SAMPLE_RATE // 2, layer.T)
    keys = {"impulse_responses": True, "band": [201, 2003], "bins": 10, "synchronised": True}
    actual = load_measurement(layers=["lower.wav", "upper.wav"], **keys)
    generator = np.random.default_rng(1)
    expected = simulate_impulse_spectra(FELT, POSITIONS, actual.frequencies, generator)
    assert actual.pressure / actual.pressure[0] == pytest.approx(expected / expected[0], abs=5e-3)


def test_keeps_the_equal_channels_of_a_symmetric_field():
    heights = np.outer(POSITIONS[:, 2], AIR.compute_wavenumber(FREQUENCIES))
    write_wide_csv("normal.csv", np.exp(1j * heights) + (0.3 - 0.4j) * np.exp(-1j * heights))
    assert len(load_measurement(recording="normal.csv").positions) == 32


def test_keeps_a_weak_channel_that_its_calibration_explains():
    write_wide_csv("weak.csv", SPECTRA * np.r_[0.01, np.ones(31)][:, None])
    write_csv("gain.csv", ["mic", "gain (dB)"], [range(1, 33), [-40] + [0] * 31])
    assert len(load_measurement(recording="weak.csv").positions) == 31
    measurement = load_measurement(recording="weak.csv", calibration={"magnitude_db": "gain.csv"})
    assert measurement.pressure == pytest.approx(SPECTRA)


def test_reads_the_same_spectra_from_every_layout():
    write_wide_csv("wide.csv", SPECTRA)
    write_wide_csv("conjugated.csv", SPECTRA.conj())
    write_uff("frf.uff", SPECTRA)
    microphone_names = [f"Mic {number:02}" for number in range(1, 33)]
    write_csv("complex.csv", ["f (kHz)", *microphone_names], [FREQUENCIES / 1000, *SPECTRA])
    frequencies, values = np.tile(FREQUENCIES, 32), SPECTRA.ravel()
    channels = np.repeat(np.arange(32) + 1, 10)
    write_csv(
        "polar.csv",
        ["Freq", "Channel", "Magnitude (dB)", "Phase (deg)"],
        [frequencies, channels, 20 * np.log10(abs(values)), np.angle(values, True)],
        delimiter="\t",
    )
    write_csv(
        "long.csv",
        ["x (mm)", "y (mm)", "z (mm)", "Frequency [Hz]", "Real", "Imag"],
        [*np.repeat(POSITIONS * 1000, 10, 0).T, frequencies, values.real, values.imag],
        delimiter=";",
    )
    text = Path("long.csv").read_text().replace(".", ",")
    Path("excel.csv").write_text(f"Messung Tür;;;;;\n\n{text};;;;;\n", "utf-16", newline="\r\n")
    for name in (
        "wide.csv",
        "conjugated.csv",
        "frf.uff",
        "complex.csv",
        "polar.csv",
        "long.csv",
        "excel.csv",
    ):
        time_convention = "exp(-iwt)" if name == "conjugated.csv" else "exp(+iwt)"
        measurement = load_measurement(recording=name, time_convention=time_convention)
        assert measurement.pressure == pytest.approx(SPECTRA), name
        assert measurement.positions == pytest.approx(POSITIONS), name
        assert measurement.frequencies == pytest.approx(FREQUENCIES), name


def test_applies_channel_map_and_calibration_to_both_layers():
    order, gains = np.random.default_rng(0).permutation(16), np.linspace(-1, 1, 16)
    response = (10 ** (gains / 20) * np.exp(1j * np.radians(3 * gains)))[:, None]
    for name, layer in zip(("lower.uff", "upper.uff"), np.split(SPECTRA, 2), strict=True):
        write_uff(name, layer[order] * response)
    write_csv("map.csv", ["channel", "x", "y"], [range(1, 17), *POSITIONS[order, :2].T * 1000])
    write_csv("gain.csv", ["mic", "gain (dB)"], [range(16, 0, -1), gains[::-1]])
    write_csv("phase.csv", ["Hz", *range(1, 17)], [[100, 3000], *np.outer(3 * gains, [1, 1])])
    keys = {"layers": ["lower.uff", "upper.uff"], "channels": "map.csv"}
    calibration = {"magnitude_db": "gain.csv", "phase_deg": "phase.csv"}
    measurement = load_measurement(**keys, calibration=calibration, length_unit="mm")
    rows = np.r_[order, order + 16]
    assert measurement.pressure == pytest.approx(SPECTRA[rows])
    assert measurement.positions == pytest.approx(POSITIONS[rows])
    assert measurement.channels.tolist() == [*range(16)] * 2
    with pytest.raises(zf.InputError, match="Give their length_unit"):
        load_measurement(**keys)
    write_uff("upper.uff", abs(SPECTRA[:16]), AUTO_SPECTRUM)
    with pytest.raises(zf.InputError, match=r"auto spectrum.*phase is needed"):
        load_measurement(**keys, length_unit="mm")


def test_averages_repeats_with_different_delays():
    generator = np.random.default_rng(0)
    for repeat in range(8):
        noise = generator.normal(0, 0.01, (32, 10, 2)) @ [1, 1j]
        write_wide_csv(f"{repeat}.csv", (SPECTRA + noise) * np.exp(-1j * FREQUENCIES * repeat))
    measurement = load_measurement(recording=[f"{repeat}.csv" for repeat in range(8)])
    assert measurement.noise_std == pytest.approx(0.005, rel=0.2)
    assert np.std(measurement.pressure - SPECTRA) == pytest.approx(0.005, rel=0.2)


def test_exports_measured_patches_as_boundary_conditions(tmp_path, tetrahedral_box, capsys):
    write_wide_csv("carpet.csv", SPECTRA)
    options = "--temperature 27 --humidity 40 --d1 0.02 --d2 0.03 --spacing 0.025 --out single"
    assert main(["infer", "carpet.csv", *options.split()]) == 0
    write_nastran(tmp_path / "box.bdf", tetrahedral_box)
    Path("patch.yaml").write_text("recording: carpet.csv\nat: [0.6, 0.25, 0.2]\nalong: [0, 1, 1]")
    surfaces = {
        "rear": {"measured": "patch.yaml"},
        "floor": {"measured": {"recording": "carpet.csv"}},
    }
    study = {"cabin": {"path": "box.bdf", "length_unit": "mm"}, "surfaces": surfaces}
    Path("study.yaml").write_text(yaml.safe_dump(study | DEFAULT_KEYS))
    assert main(["run", "study.yaml"]) == 0
    assert "floor: assumed flat" in capsys.readouterr().out
    stored_surfaces = zf.open_results("results").surfaces
    assert stored_surfaces["rear"].centres == pytest.approx(np.array([[0.6, 0.25, 0.2]]))
    expected_admittance = 1 / FELT.zeta(FREQUENCIES, AIR)
    for surface in (*stored_surfaces.values(), zf.open_results("single").surfaces["carpet"]):
        assert 1 / surface.spectrum.zeta == pytest.approx(expected_admittance, abs=0.003)
    assert main(["apply", "study.yaml", "--units", "mm-t-s"]) == 0
    assert Path("boundary_conditions/absorbers.bdf").read_text().count("PAABSF") == 2
