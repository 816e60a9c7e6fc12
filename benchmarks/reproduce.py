"""The impedance paper's numerical study (its Fig. 2 and 4) with both engines.

The quick and medium sizes use a subset of the bins, geometries and epochs. The full size is the
paper's, and needs a GPU.
"""

import argparse
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from scipy.stats import qmc, spearmanr

import zetafield as zf
from zetafield.cabin_models.absorption import absorption
from zetafield.cabin_models.box import BoxField, box_cabin
from zetafield.cabin_models.half_space import PlaneWaves
from zetafield.cabin_models.materials import Constant, Miki
from zetafield.cabin_models.sedan import sedan_materials
from zetafield.inference.complexity import compute_complexity
from zetafield.virtual_array.placement import Placement, place_at
from zetafield.virtual_array.sampling import sample

from benchmarks.metrics import compute_mean_errors

ARRAY_SIZES = (3, 4)
# By surface: the material, the maximum frequency in Hz, and the paper's d1 and d2 in m.
SURFACES = {
    "porous": (Miki(thickness=0.04, resistivity=39260), 2820, (0.02, 0.03)),
    "near-rigid": (Constant(39), 1420, (0.005, 0.01)),
}
CABIN_SIZE = (0.9, 0.7, 0.6)  # m; a box of the size of a footwell, whose field is exact
# By wall: the name of the sedan's trim, and the array's centre in m.
TRIM = {
    "floor": ("floor mat", [0.45, 0.35, 0]),
    "roof": ("headlining", [0.45, 0.35, 0.6]),
    "right": ("seat cushion", [0.45, 0.7, 0.3]),
    "rear": ("back shelf", [0.9, 0.35, 0.3]),
    "left": ("door lining", [0.45, 0, 0.3]),
}
DOOR_WALL = "left"
MIN_SMOOTHED_BINS = 40  # fewer bins across the band are too far apart for the smoothness loss
HIGH_BAND_START = 2000  # Hz


@dataclass(frozen=True)
class _Size:
    bin_count: int | None  # None for the paper's 20 Hz steps
    d1_values: tuple[int, ...]  # mm
    d2_values: tuple[int, ...]  # mm
    epochs: int | None  # None for the budget from the index I
    convergence_epochs: tuple[int, ...]
    snr_values: tuple[int, ...]  # dB
    cabin_bin_count: int
    offsets: tuple[float, ...]  # m, of the arrays along each wall


class _Case(NamedTuple):
    measurement: zf.Measurement
    zeta: np.ndarray  # the true value


class _DoorArray(NamedTuple):
    label: str  # of its case
    size: int
    placement: Placement


SIZES = {
    "quick": _Size(
        bin_count=4,
        d1_values=(5, 20),
        d2_values=(10, 30),
        epochs=1000,
        convergence_epochs=(250, 1000, 2500),
        snr_values=(30, 50, 70),
        cabin_bin_count=6,
        offsets=(0,),
    ),
    "medium": _Size(
        bin_count=12,
        d1_values=(5, 10, 20),
        d2_values=(10, 20, 30),
        epochs=2500,
        convergence_epochs=(250, 1000, 2500, 5000, 10_000),
        snr_values=(30, 40, 50, 60, 70),
        cabin_bin_count=14,
        offsets=(-0.1, 0.1),
    ),
    "full": _Size(
        bin_count=None,
        d1_values=(5, 10, 15, 20, 25, 30),
        d2_values=(5, 10, 20, 30, 40),
        epochs=None,
        convergence_epochs=(500, 1000, 2500, 5000, 10_000, 20_000),
        snr_values=(30, 40, 50, 60, 70),
        cabin_bin_count=137,
        offsets=(-0.1, 0, 0.1),
    ),
}


def _build_plane_wave_case(
    surface_name: str,
    bin_count: int | None,
    array_size: int,
    distances: tuple[float, float] | None = None,
    snr: int | None = None,
) -> _Case:
    """Simulate normal incidence. `distances` are d1 and d2 in m, by default the paper's."""
    material, max_frequency, default_distances = SURFACES[surface_name]
    d1, d2 = distances or default_distances
    frequencies = np.linspace(80, max_frequency, bin_count or (max_frequency - 60) // 20)
    positions = zf.TwoLayerArray(size=array_size, d1=d1, d2=d2).positions
    pressure = PlaneWaves(frequencies, material).pressure(positions)
    measurement = zf.Measurement(
        frequencies, positions, pressure, tolerances=zf.SetupTolerances.exact()
    )
    if snr is not None:
        measurement = measurement.with_noise(snr)
    return _Case(measurement, material.zeta(frequencies))


def _compare_engines(
    title: str, cases: dict[str, _Case], epochs: int | None, band_edges: tuple[int, ...] = ()
) -> dict[str, dict]:
    """Print the errors of each case in each band; return the results by engine and case."""
    print(f"\n| {title} | SIREN α | SIREN ζ | Wave α | Wave ζ |\n" + "|---" * 5 + "|")
    measurements = [case.measurement for case in cases.values()]
    siren = zf.Siren(epochs=epochs, smooth=len(measurements[0].frequencies) >= MIN_SMOOTHED_BINS)
    results_by_engine = {
        name: dict(zip(cases, zf.infer_patches(measurements, engine=engine), strict=True))
        for name, engine in (("SIREN", siren), ("Wave", "wave"))
    }
    for label, case in cases.items():
        frequencies = case.measurement.frequencies
        for lower, upper in pairwise((0, *band_edges, np.inf)):
            in_band = (lower <= frequencies) & (frequencies < upper)
            cells = [f"{label}, from {lower} Hz" if band_edges else label]
            for results in results_by_engine.values():
                errors = compute_mean_errors(results[label].zeta[in_band], case.zeta[in_band])
                cells += [f"{error:.2g}" for error in errors]
            print(f"| {' | '.join(cells)} |", flush=True)
    return results_by_engine


def _run_geometry_sweep(size: _Size) -> None:
    cases = {}
    for name, array_size, d1, d2 in product(SURFACES, ARRAY_SIZES, size.d1_values, size.d2_values):
        cases[f"{name}, {array_size}×{array_size}, {d1}, {d2}"] = _build_plane_wave_case(
            name, size.bin_count, array_size, (d1 / 1000, d2 / 1000)
        )
    _compare_engines("Surface, array, d1, d2 (mm)", cases, size.epochs)


def _run_spectra(size: _Size) -> None:
    if size.bin_count is not None:
        size = replace(size, bin_count=4 * size.bin_count)
    cases = {}
    for name, array_size in product(SURFACES, ARRAY_SIZES):
        label = f"{name}, {array_size}×{array_size}"
        cases[label] = _build_plane_wave_case(name, size.bin_count, array_size)
    results_by_engine = _compare_engines("Surface, array, band", cases, size.epochs, (300, 600))
    for engine_name, results in results_by_engine.items():
        is_overestimate = [
            (result.absorption > absorption(cases[label].zeta))[result.frequencies < 300]
            for label, result in results.items()
        ]
        fraction = np.concatenate(is_overestimate).mean()
        print(f"\n{engine_name} overestimates α in {fraction:.0%} below 300 Hz.")


def _run_convergence(size: _Size) -> None:
    cases = {name: _build_plane_wave_case(name, size.bin_count, 4) for name in SURFACES}
    for epochs in size.convergence_epochs:
        _compare_engines(f"{epochs} epochs, 4×4", cases, epochs)


def _run_noise(size: _Size) -> None:
    cases = {}
    for name, array_size, snr in product(SURFACES, ARRAY_SIZES, size.snr_values):
        label = f"{name}, {array_size}×{array_size}, {snr} dB"
        cases[label] = _build_plane_wave_case(name, size.bin_count, array_size, snr=snr)
    _compare_engines("Surface, array, SNR", cases, size.epochs)


def _run_cabin(size: _Size) -> None:
    materials = {wall: sedan_materials()[trim_name] for wall, (trim_name, _) in TRIM.items()}
    frequencies = np.linspace(200, 2800, size.cabin_bin_count)
    field = BoxField(frequencies, materials, CABIN_SIZE, (0.25, 0.2), 0.04)
    cabin = box_cabin(CABIN_SIZE)
    cases = {}
    door_arrays = []
    for wall, array_size, offset in product(TRIM, ARRAY_SIZES, size.offsets):
        trim_name, centre = TRIM[wall]
        label = f"{trim_name}, {array_size}×{array_size}, {offset:+g} m"
        distances = {"d1": 0.005, "d2": 0.01} if wall == DOOR_WALL else {}
        shift = np.array([0, offset, 0] if wall == "rear" else [offset, 0, 0])
        array = zf.TwoLayerArray(size=array_size, **distances)
        placements = place_at(cabin, wall, array, [centre + shift])
        measurement = next(sample(cabin, field, placements)).with_noise(70)
        cases[label] = _Case(measurement, materials[wall].zeta(frequencies))
        if wall == DOOR_WALL:
            door_arrays.append(_DoorArray(label, array_size, placements[0]))
    results_by_engine = _compare_engines(
        "Component, array, offset, band", cases, size.epochs, (HIGH_BAND_START,)
    )
    _print_pressure_errors(field, door_arrays, cases, results_by_engine)


def _sample_volume(placement: Placement) -> np.ndarray:
    """Return 2,000 points in the 50 × 50 × 20 mm above the centre of an array."""
    unit_points = qmc.LatinHypercube(3, seed=0).random(2000) - [0.5, 0.5, 0]
    axes = [placement.along, np.cross(placement.normal, placement.along), placement.normal]
    return placement.centre + unit_points * [0.05, 0.05, 0.02] @ axes


def _print_pressure_errors(
    field: BoxField,
    door_arrays: list[_DoorArray],
    cases: dict[str, _Case],
    results_by_engine: dict[str, dict],
) -> None:
    """Relate MAE_p (the paper's Eq. 17) to the score C, the array size and the frequency."""
    complexity_rows = []
    error_rows = {engine_name: [] for engine_name in results_by_engine}
    for door_array in door_arrays:
        points = _sample_volume(door_array.placement)
        expected = field.pressure(points)
        measured = cases[door_array.label].measurement.pressure
        complexity_rows.append(compute_complexity(expected.T, measured.T))
        for engine_name, results in results_by_engine.items():
            actual = results[door_array.label].pressure(points)
            residuals = (actual - expected) / abs(measured).max(axis=0)
            error_rows[engine_name].append((abs(residuals.real) + abs(residuals.imag)).mean(axis=0))

    complexity = np.array(complexity_rows)  # (n_arrays, n_freq), like the errors
    array_sizes = np.array([door_array.size for door_array in door_arrays])
    is_high = field.frequencies >= HIGH_BAND_START
    print("\n| Door lining | Spearman of MAE_p with C | MAE_p, 3×3 | 4×4 | Below 2 kHz | Above |")
    print("|---" * 6 + "|")
    for engine_name, rows in error_rows.items():
        errors = np.array(rows)
        correlation = spearmanr(errors.ravel(), complexity.ravel()).statistic
        subsets = [errors[array_sizes == array_size] for array_size in ARRAY_SIZES]
        subsets += [errors[:, ~is_high], errors[:, is_high]]
        means = " | ".join(f"{subset.mean():.2g}" for subset in subsets)
        print(f"| {engine_name} | {correlation:.2f} | {means} |")
    low_mean, high_mean = complexity[:, ~is_high].mean(), complexity[:, is_high].mean()
    print(f"\nC is {low_mean:.2g} below 2 kHz, and {high_mean:.2g} above.")


EXPERIMENTS = {
    "sweep": _run_geometry_sweep,
    "spectra": _run_spectra,
    "convergence": _run_convergence,
    "noise": _run_noise,
    "cabin": _run_cabin,
}


def main() -> None:
    """Print the tables of the selected experiments."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=SIZES)
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    options = parser.parse_args()
    for name in options.only:
        EXPERIMENTS[name](SIZES[options.size])


if __name__ == "__main__":
    main()
