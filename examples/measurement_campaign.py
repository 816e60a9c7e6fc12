"""The campaign of docs/campaign.md, with a simulated sedan as the car. Needs the extra `fem`.

`Car` stands for the vehicle and its technician. All else is commands, which see only its WAV files.
"""

import csv
import shlex
from pathlib import Path

import numpy as np
import yaml
from scipy import fft, signal
from scipy.io import wavfile
from scipy.spatial.transform import Rotation

import zetafield as zf
from zetafield.adapters.meshes import read_cabin, write_cabin
from zetafield.cabin_models.fem import Piston, solve
from zetafield.cabin_models.materials.registry import MATERIALS
from zetafield.cabin_models.sedan import EAR_POSITIONS, build_sedan, sedan_materials
from zetafield.cli import main

TRIM = sedan_materials()
FREQUENCIES = {"start": 125, "stop": 630, "count": 16}  # start and stop in Hz
ARRAY = {"d1": 0.01, "d2": 0.03, "spacing": 0.025}  # m
TEMPERATURE = 23.0  # °C; the thermometer reads 1 K less
DRIFT = 0.2  # K, from the lower layer's take to the upper one's
DEAD_CHANNEL = 7
FIXED_MICROPHONE = (0.7, -0.45, 0.35)  # m; channel 17, near the loudspeaker
SNR = 50.0  # dB
SAMPLE_RATE = 4000  # Hz
RESPONSE_LENGTH = 1250  # samples of an impulse response
SPEAKER_BAND = (85.0, 120.0, 650.0, 760.0)  # Hz; the level rises, stays and falls between them
DIRECTORY = Path("plan/measurement")


class Car:
    """A field, a slid grid of 16 mismatched microphones, and a hand that places it."""

    def __init__(self, seed):
        self.generator = np.random.default_rng(seed)
        self.air = zf.Air.from_conditions(TEMPERATURE)
        frequencies = fft.rfftfreq(RESPONSE_LENGTH, 1 / SAMPLE_RATE)
        speaker = np.sin(np.pi / 2 * np.interp(frequencies, SPEAKER_BAND, [0, 1, 1, 0])) ** 2
        self.is_played, self.frequencies = speaker > 0, frequencies[speaker > 0]
        gains = 10 ** (self.generator.normal(0, 1, (17, 1)) / 20)
        cutoffs = self.generator.uniform(20, 40, (17, 1))
        self.responses = speaker[speaker > 0] * gains / (1 + cutoffs / (1j * self.frequencies))
        self.responses *= np.exp(-2j * np.pi * self.frequencies * 0.03)  # the latency
        self.responses[DEAD_CHANNEL - 1] = 0
        self.field = solve(
            read_cabin("sedan.msh"), TRIM, Piston("speaker"), self.frequencies, air=self.air
        )
        sample_rate, sweep = wavfile.read(DIRECTORY / "sweep.wav")
        sweep = signal.resample_poly(sweep / 2**15, SAMPLE_RATE, sample_rate)
        self.excitation = np.tile(np.pad(sweep, (0, SAMPLE_RATE)), 3)

    def place_array(self):
        """Return 32 positions with errors of 0.7 mm and 1°, and of 0.1 mm between the layers."""
        positions = zf.TwoLayerArray(**ARRAY).positions[:, [1, 0, 2]]
        positions[16:] += self.generator.normal(0, [5e-4, 5e-4, 1e-4])
        tilt = Rotation.from_rotvec([*self.generator.normal(0, np.radians(1), 2), 0])
        return tilt.apply(positions) + self.generator.normal(0, [2e-3, 2e-3, 7e-4])

    def record_position(self, stem, centre, normal, along):
        """Record both layers at a position of the plan."""
        axes = np.array([along, np.cross(normal, along), normal])
        pressure = self.sample_field(centre, axes, self.place_array())
        self.record_layers(stem, np.vstack([pressure, self.field.pressure([FIXED_MICROPHONE])]))

    def sample_field(self, centre, axes, positions):
        """Evaluate plane waves that are fitted to the solved field around the array.

        Real air obeys the wave equation at any scale. Within an element, the solution's second
        derivatives are up to 10 % off.
        """
        cloud = self.generator.uniform([-0.1, -0.1, -0.01], [0.1, 0.1, 0.1], (600, 3))
        values = self.field.pressure(centre + cloud @ axes)
        is_in_air = np.isfinite(values[:, 0])
        directions = self.generator.normal(size=(3, 64))
        directions /= np.linalg.norm(directions, axis=0)
        pressure = []
        wavenumbers = self.air.compute_wavenumber(self.frequencies)
        for k, column in zip(wavenumbers, values[is_in_air].T, strict=True):
            waves = np.exp(1j * k * cloud[is_in_air] @ directions)
            amplitudes = np.linalg.lstsq(waves, column, rcond=1e-10)[0]
            pressure.append(np.exp(1j * k * positions @ directions) @ amplitudes)
        return np.transpose(pressure)

    def record_plate(self):
        """Record both layers over a rigid plate, 1 m from a loudspeaker."""
        points = np.vstack([self.place_array(), [0.3, -0.2, 0.25]])
        sources = np.array([[0.4, 0.3, 0.9], [0.4, 0.3, -0.9]])  # the loudspeaker and its image
        distances = np.linalg.norm(points[:, None] - sources, axis=2)[..., None]
        waves = np.exp(-1j * self.air.compute_wavenumber(self.frequencies) * distances) / distances
        self.record_layers("plate", waves.sum(axis=1), drift=0)

    def record_layers(self, stem, pressure, drift=DRIFT):
        """Write two takes from the (33, F) pressure at both layers and at the fixed microphone."""
        times = np.arange(RESPONSE_LENGTH)
        for name, rows, warming in (("lower", range(16), 0), ("upper", range(16, 32), drift)):
            spectra = np.zeros((17, len(self.is_played)), complex)
            spectra[:, self.is_played] = pressure[[*rows, 32]] * self.responses
            # In warmer air every echo arrives sooner.
            speed_ratio = np.sqrt(1 + warming / (273.15 + TEMPERATURE))
            impulse_responses = fft.irfft(spectra) @ np.sinc(times * speed_ratio - times[:, None])
            signals = signal.fftconvolve(impulse_responses, self.excitation[None], axes=1)
            signals = np.pad(signals, ((0, 0), (self.generator.integers(400), 0)))
            signals += self.generator.normal(
                0, signals[:16].std() * 10 ** (-SNR / 20), signals.shape
            )
            samples = (2**14 * signals.T / abs(signals).max()).round().astype(np.int16)
            wavfile.write(DIRECTORY / f"{stem}_{name}.wav", SAMPLE_RATE, samples)


def run_command(arguments):
    """Run `zetafield` with these arguments, and return its exit status."""
    print(f"\n$ zetafield {arguments}")
    return main(shlex.split(arguments))


def get_stem(row):
    """Return the start of the file names of a row of plan.csv."""
    return f"position_{int(row['position']):02d}"


def measure_position(car, row):
    """Record the position in a row of plan.csv, and return whether `check` says to keep it."""
    prefixes = "", "normal_", "along_"
    vectors = [[float(row[prefix + axis]) for axis in "xyz"] for prefix in prefixes]
    car.record_position(get_stem(row), *vectors)
    return run_command(f"check {DIRECTORY.as_posix()}/{get_stem(row)}.yaml") == 0


def write_study(path, surfaces, **keys):
    """Write a study of the sedan, with its door loudspeaker as the source."""
    study = {
        "cabin": {"path": "sedan.msh"},
        "solve": {"frequencies": FREQUENCIES, "source": {"surface": "speaker"}, "order": 3},
        "surfaces": surfaces,
        "verify": {"ears": [list(position) for position in EAR_POSITIONS]},
    }
    Path(path).write_text(yaml.safe_dump(study | keys, sort_keys=False, default_flow_style=None))


def describe_material(material):
    """Return the keys of a material in a study."""
    model = next(name for name in MATERIALS if MATERIALS[name] is type(material))
    keys = {"zeta": f"{material.value:g}"} if model == "constant" else vars(material)
    return {"model": model, **keys}


# 1. Plan, with guessed materials.
write_cabin("sedan.msh", build_sedan())
foam, panel = (
    {"model": "miki", "thickness": 0.04, "resistivity": 20000},
    {"model": "constant", "zeta": 50},
)
guesses = {name: {"material": foam if hasattr(TRIM[name], "thickness") else panel} for name in TRIM}
guesses["headrest"]["placements"] = 0  # too tightly curved for this grid
write_study("model.yaml", guesses, array=ARRAY, plan={"arrays": [], "sequential_layers": True})
run_command("plan model.yaml")

# 2. Enter the air, and calibrate.
car = Car(seed=0)
setup_path = DIRECTORY / "setup.yaml"
setup = yaml.safe_load(setup_path.read_text()) | {
    "air": {"temperature": TEMPERATURE - 1},
    "bins": 50,
}
setup_path.write_text(yaml.safe_dump(setup))
car.record_plate()
plate = {"setup": "setup.yaml", "layers": ["plate_lower.wav", "plate_upper.wav"], "array": ARRAY}
(DIRECTORY / "plate.yaml").write_text(yaml.safe_dump(plate))
run_command(f"calibrate {DIRECTORY.as_posix()}/plate.yaml --out {DIRECTORY.as_posix()}/calibration")
setup["calibration"] = {key: f"calibration/{key}.csv" for key in ("magnitude_db", "phase_deg")}
setup_path.write_text(yaml.safe_dump(setup))

# 3. Record and check each position. If `check` asks for a repeat, go to the backup.
with Path("plan/plan.csv").open(encoding="utf-8-sig") as file:
    rows = list(csv.DictReader(file))
backups = {row["backup_for"]: row for row in rows}
study_path = DIRECTORY / "study.yaml"
for row in (row for row in rows if row["role"] == "main"):
    backup = backups.get(row["position"])
    if not measure_position(car, row) and backup and measure_position(car, backup):
        study_path.write_text(study_path.read_text().replace(get_stem(row), get_stem(backup)))

# 4. Infer, and write the boundary conditions.
run_command(f"infer {DIRECTORY.as_posix()}/study.yaml")
run_command(f"apply {DIRECTORY.as_posix()}/study.yaml")

# 5. Compare with the truth, which only a simulation has.
true_materials = {
    name: {"material": describe_material(material)} for name, material in TRIM.items()
}
write_study("truth.yaml", true_materials, air={"temperature": TEMPERATURE})
run_command("verify truth.yaml")
is_covered, is_trusted = [], []
for name, surface in zf.open_results("results").surfaces.items():
    spectrum = surface.spectrum
    errors = abs(1 / spectrum.zeta - 1 / TRIM[name].zeta(spectrum.frequencies, car.air))
    is_covered.append(errors < np.sqrt(3) * spectrum.admittance_std)
    is_trusted.append(spectrum.trusted)
    print(f"{name}: error of 1/zeta {errors.mean():.4f}, {is_covered[-1].mean():.0%} covered")
print(f"{np.mean(is_trusted):.0%} of the bins are trusted, and {np.mean(is_covered):.0%} covered.")
