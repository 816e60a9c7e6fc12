"""The default engine on arrays and tubes that other people computed or measured."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import zetafield as zf

from benchmarks.metrics import compute_coverage

TUBE_HEADER_LINE_COUNT = 59
TUBE_DISTANCES = np.array([0.08, 0.035])  # m
TUBE_DIAMETER = 0.06  # m
TUBE_BAND = (100, 3200)  # Hz

Case = tuple[str, zf.Measurement, np.ndarray]  # the last is the reference ζ at normal incidence


def _load_arrays(directory: Path) -> Iterator[Case]:
    for path in sorted((directory / "outside_arrays").glob("*.npz")):
        data = np.load(path)
        air = zf.Air(sound_speed=float(data["sound_speed"]), density=float(data["density"]))
        arrays = (data[key] for key in ("frequencies", "positions", "pressure"))
        reference = data["true_zeta" if "true_zeta" in data else "reference_zeta"]
        yield path.stem, zf.Measurement(*arrays, air=air), reference
    path = directory / "cae/simulated_arrays/melamine_infinite_layer.npz"
    data, air = np.load(path), zf.Air(sound_speed=343, density=1.21)
    yield path.stem, zf.Measurement(data["freq"], data["xyz"], data["p"], air=air), data["zeta_ref"]


def _load_tube(directory: Path) -> Case:
    """The reference is the transfer function method of ISO 10534-2, without attenuation."""
    path = directory / "measured/tube_melamine/alpha_source.txt"
    table = np.loadtxt(path, skiprows=TUBE_HEADER_LINE_COUNT, encoding="latin-1")
    table = table[(table[:, 0] >= TUBE_BAND[0]) & (table[:, 0] <= TUBE_BAND[1])]
    frequencies, pressure = table[:, 0], (table[:, [4, 10]] + 1j * table[:, [5, 11]]).T
    air, positions = zf.Air.from_conditions(temperature=23.7), np.outer(TUBE_DISTANCES, [0, 0, 1])
    k, transfer = air.compute_wavenumber(frequencies), pressure[1] / pressure[0]
    shift = np.exp(1j * k * np.ptp(TUBE_DISTANCES))
    reflection = (transfer - 1 / shift) / (shift - transfer) * np.exp(2j * k * TUBE_DISTANCES[0])
    measurement = zf.Measurement(
        frequencies, positions, pressure, air=air, channels=[0, 0], tube_diameter=TUBE_DIAMETER
    )
    return path.parent.name, measurement, (1 + reflection) / (1 - reflection)


def main() -> None:
    """Print one table row for each data set."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="of the data sets; see docs/figures.md")
    directory = parser.parse_args().directory
    print("| Data | Mean error | Median error | Coverage | Trusted |\n|---|---|---|---|---|")
    for name, measurement, reference in (*_load_arrays(directory), _load_tube(directory)):
        result = zf.infer_impedance(measurement)
        error = abs(1 / result.get_zeta(0) - 1 / reference)
        print(
            f"| {name} | {error.mean():.4f} | {np.median(error):.4f} "
            f"| {compute_coverage(error / result.get_admittance_std(0)):.0%} "
            f"| {result.trusted.mean():.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
