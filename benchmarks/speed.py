"""The default engine's time and peak memory, beside a plane-wave decomposition or one thread."""

import argparse
import os
import resource
import subprocess
import sys
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from multiprocessing import get_context

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import zetafield as zf
from zetafield.cabin_models.half_space import PlaneWaves
from zetafield.cabin_models.materials import Miki

from benchmarks.baseline import estimate_zeta_by_plane_waves
from tests.support import scenes
from tests.support.threads import use_thread_count

LAYER = Miki(thickness=0.035, resistivity=25000)
REPEAT_COUNT = 5
WARM_UP_BIN_COUNT = 8
# Patch type, patch count, bin count.
CASES = [
    ("flat", 1, 20),
    ("flat", 1, 200),
    ("flat", 1, 2000),
    ("flat", 20, 200),
    ("flat", 200, 200),
    ("curved", 1, 200),
    ("mismatched", 1, 200),
    ("hand-placed", 1, 137),
]
# The same, then the number of busy processes on one core.
THREAD_CASES = [
    ("flat", 16, 200, 0),
    ("hand-placed", 4, 137, 0),
    ("mismatched", 1, 200, 3),
    ("hand-placed", 1, 137, 3),
]


def _measure_median_seconds(function: Callable[[], object], repeat_count: int) -> float:
    # timeit disables the garbage collector unless the setup enables it.
    durations = timeit.repeat(function, "gc.enable()", repeat=repeat_count, number=1)
    return float(np.median(durations))


def _simulate_patch(patch_type: str, frequencies: np.ndarray) -> zf.Measurement:
    if patch_type == "curved":
        return scenes.measure_over_curve("cylinder", 0.3, frequencies, LAYER)
    measurement = scenes.measure_over_plane(PlaneWaves.draw_diffuse(frequencies, LAYER, count=40))
    if patch_type == "mismatched":
        return scenes.add_mismatch(measurement, 0.1, 0.5, sequential_layers=True)
    if patch_type == "hand-placed":
        return replace(measurement, tolerances=zf.SetupTolerances())
    return measurement


def _prepare_case(
    patch_type: str, patch_count: int, bin_count: int, device: str
) -> list[zf.Measurement]:
    """Simulate the measurements, and load the engine with a short fit."""
    patch = _simulate_patch(patch_type, np.linspace(80, 2820, bin_count))
    measurements = [patch.with_noise(55, seed=seed) for seed in range(patch_count)]
    zf.infer_impedance(measurements[0].select_bins(slice(WARM_UP_BIN_COUNT)), device=device)
    return measurements


def _compare_threads(patch_type: str, patch_count: int, bin_count: int, busy_count: int) -> str:
    """Return the table row for the default thread settings against one thread."""
    measurements = _prepare_case(patch_type, patch_count, bin_count, "cpu")
    infer = partial(zf.infer_patches, measurements, device="cpu")
    with ExitStack() as stack:
        for _ in range(busy_count):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"]))
            stack.callback(process.kill)
            os.sched_setaffinity(process.pid, {min(os.sched_getaffinity(0))})
        seconds = _measure_median_seconds(infer, 1)
        with use_thread_count(1), threadpool_limits(1, "blas"):
            serial_seconds = _measure_median_seconds(infer, 1)
    return (
        f"| {patch_type} | {patch_count} | {busy_count} | {seconds:.2f} | {serial_seconds:.2f} "
        f"| {seconds / serial_seconds:.2f} |"
    )


def _profile_case(patch_type: str, patch_count: int, bin_count: int, device: str) -> str:
    """Return the table row for one case."""
    measurements = _prepare_case(patch_type, patch_count, bin_count, device)
    repeat_count = REPEAT_COUNT if patch_count == 1 else 1
    seconds = _measure_median_seconds(
        lambda: zf.infer_patches(measurements, device=device), repeat_count
    )
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # ru_maxrss is kB on Linux
    baseline_seconds = patch_count * _measure_median_seconds(
        lambda: estimate_zeta_by_plane_waves(measurements[0]), REPEAT_COUNT
    )
    return (
        f"| {patch_type} | {patch_count} | {bin_count} | {seconds:.2f} "
        f"| {seconds / baseline_seconds:.1f} | {peak_gb:.2f} |"
    )


def main() -> None:
    """Print one table row for each case."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--patches", type=int, help="time only this many flat patches of 200 bins")
    parser.add_argument("--threads", action="store_true", help="compare with one thread instead")
    options = parser.parse_args()
    if options.threads:
        thread_count = torch.get_num_threads()
        print(f"| Patch | Patches | Busy | Seconds, {thread_count} threads | 1 thread | Ratio |")
        print("|---|---|---|---|---|---|")
        for thread_case in THREAD_CASES:
            print(_compare_threads(*thread_case), flush=True)
        return
    cases = [("flat", options.patches, 200)] if options.patches else CASES
    print("| Patch | Patches | Bins | Seconds | Time / baseline | Peak GB |")
    print("|---|---|---|---|---|---|")
    # Each case runs in a new process, so that its peak memory is independent of the others.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for case in cases:
            print(pool.submit(_profile_case, *case, options.device).result(), flush=True)


if __name__ == "__main__":
    main()
