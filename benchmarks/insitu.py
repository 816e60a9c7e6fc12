"""Error and coverage on layered trim and hand-placed arrays, at 0°, 45° and 60°."""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.stats import gmean

import zetafield as zf
from zetafield.cabin_models.half_space import PlaneWaves
from zetafield.cabin_models.materials import Material
from zetafield.inference.wave.batching import infer_in_batches

from benchmarks.baseline import estimate_zeta_by_plane_waves
from benchmarks.metrics import compute_coverage
from tests.support import scenes
from tests.support.insitu import BAND, build_grid, draw_setup, draw_trim, measure_insitu

ANGLES = np.radians([0, 45, 60])
MAX_GAIN = 20.0  # so that one case cannot carry its group
LAYERED_TRIMS = ("foam", "felt", "fabric", "leather", "headliner", "two layers", "elastic")
LOCAL_TRIMS = ("carpet", "panel", "door")
POROUS_TRIMS = ("carpet", "foam", "felt")

Generator = np.random.Generator


class _Group(NamedTuple):
    trims: tuple[str, ...]  # the seeds take them in turn
    measure: Callable[[Material, Generator, int], zf.Measurement]
    angle_count: int = len(ANGLES)


class _Score(NamedTuple):
    error: float
    gain: float
    normalized_errors: np.ndarray
    trusted_fraction: float
    seconds: float


def _measure_exactly(trim: Material, rng: Generator, seed: int) -> zf.Measurement:
    return measure_insitu(trim, snr=rng.uniform(52, 60), seed=seed)


def _place_by_hand(size: int, *, drift: bool = False) -> Callable[..., zf.Measurement]:
    def measure_trim(trim: Material, rng: Generator, seed: int) -> zf.Measurement:
        setup = draw_setup(rng, drift=drift)
        return measure_insitu(trim, positions=build_grid(size), setup=setup, seed=seed)

    return measure_trim


def _measure_under_source(trim: Material, rng: Generator, seed: int) -> zf.Measurement:
    source = (*rng.normal(0, 0.1, 2), rng.choice([0.3, 1.0]))
    positions = build_grid(4, (0.01, 0.03))
    return measure_insitu(trim, positions=positions, source=source, snr=46, seed=seed)


def _measure_curved(trim: Material, rng: Generator, seed: int) -> zf.Measurement:
    """The stand-off is wrong by 0.5 to 1.5 tolerances."""
    nominal = scenes.ARRAY
    actual = replace(nominal, d1=nominal.d1 + draw_setup(rng).standoff)
    shape, radius = ("cylinder", "sphere")[seed // 2 % 2], rng.uniform(0.15, 0.6)
    measurement = scenes.measure_over_curve(shape, radius, BAND[::4], trim, actual, seed)
    measurement = replace(measurement, positions=nominal.positions, tolerances=zf.SetupTolerances())
    return measurement.with_noise(60, seed=seed)


def _measure_with_slid_grid(trim: Material, rng: Generator, seed: int) -> zf.Measurement:
    """Inference is not told that both layers have the same microphones."""
    fields = [
        PlaneWaves.draw_diffuse(BAND, trim, seed=seed),
        PlaneWaves(BAND, trim, rng.uniform(0, 1)),
    ]
    measurement = scenes.measure_over_plane(fields[seed // 2 % 2])
    measurement = scenes.add_mismatch(measurement, 0.1, 0.5, sequential_layers=True, seed=seed)
    return replace(measurement, channels=None).with_noise(rng.uniform(50, 70), seed=seed)


GROUPS = {
    "layers, exact": _Group(LAYERED_TRIMS, _measure_exactly),
    "layers, by hand": _Group(LAYERED_TRIMS, _place_by_hand(4)),
    "local trim, 3×3 by hand": _Group(LOCAL_TRIMS, _place_by_hand(3)),
    "2×2 by hand": _Group(POROUS_TRIMS, _place_by_hand(2)),
    "drift, by hand": _Group(("carpet", "foam", "door"), _place_by_hand(4, drift=True)),
    "near source, exact": _Group(POROUS_TRIMS, _measure_under_source, 1),
    "curved, by hand": _Group(("carpet", "panel"), _measure_curved),
    "slid grid, mismatch": _Group(("carpet", "panel"), _measure_with_slid_grid),
}


def _score_case(group: _Group, seed: int) -> _Score:
    rng, angles = np.random.default_rng(seed), ANGLES[: group.angle_count]
    trim = draw_trim(group.trims[seed % len(group.trims)], rng)
    measurement = group.measure(trim, rng, seed)
    expected = np.array(
        [1 / trim.zeta(measurement.frequencies, measurement.air, angle) for angle in angles]
    )
    start = time.perf_counter()
    result = zf.infer_impedance(measurement, device="cpu")
    seconds = time.perf_counter() - start
    errors = abs(1 / np.array([result.get_zeta(angle) for angle in angles]) - expected)
    stds = np.array([result.get_admittance_std(angle) for angle in angles])
    ((_, local),) = infer_in_batches([measurement], torch.device("cpu"))
    baseline_error = min(
        abs(1 / zeta - expected).mean()
        for zeta in (local.result.zeta, estimate_zeta_by_plane_waves(measurement))
    )
    gain = min(baseline_error / errors.mean(), MAX_GAIN)
    return _Score(errors.mean(), gain, (errors / stds).ravel(), result.trusted.mean(), seconds)


def _format_row(name: str, scores: list[_Score]) -> str:
    errors, gains, normalized_errors, trusted_fractions, seconds = zip(*scores, strict=True)
    normalized = np.concatenate(normalized_errors)
    return (
        f"| {name} | {np.median(errors):.4f} | {gmean(gains):.1f} | {min(gains):.1f} "
        f"| {compute_coverage(normalized):.0%} | {np.median(normalized):.2f} "
        f"| {np.mean(trusted_fractions):.0%} | {np.median(seconds):.1f} |"
    )


def main() -> None:
    """Print one table row for each group of cases."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(700, 707))
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=GROUPS)
    options = parser.parse_args()
    print("| Group | Error | Gain | Minimum gain | Coverage | Error / std | Trusted | Seconds |")
    print("|---|---|---|---|---|---|---|---|")
    for name in options.groups:
        scores = [_score_case(GROUPS[name], seed) for seed in options.seeds]
        print(_format_row(name, scores), flush=True)


if __name__ == "__main__":
    main()
