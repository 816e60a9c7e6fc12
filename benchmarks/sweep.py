"""The sedan's sweep in a reduced basis, beside a sample of its bins that are factored one by one.

Requires the extra `fem`.
"""

import argparse
import os
import time
from tempfile import TemporaryDirectory

import numpy as np

from zetafield.cabin_models.fem import Piston, SolvedField, solve
from zetafield.cabin_models.sedan import (
    EAR_POSITIONS,
    SPEAKER_SURFACE,
    build_sedan,
    build_sedan_domains,
    sedan_materials,
)

BAND = (100, 1000)  # Hz
PROBE_COUNT = 500  # random points in the cabin's bounding box


def _read_clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def main() -> None:
    """Print the wall and CPU times, and the relative error at the sampled bins."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bins", type=int, default=200)
    parser.add_argument("--order", type=int, default=4)
    parser.add_argument("--samples", type=int, default=9, help="bins of the baseline, at least 2")
    parser.add_argument("--porous", action="store_true", help="with foam seats and a headliner")
    options = parser.parse_args()
    cabin = build_sedan(porous=options.porous)
    frequencies = np.linspace(*BAND, options.bins)
    sample_indices = np.linspace(0, options.bins - 1, options.samples).round().astype(int)
    points = np.random.default_rng(0).uniform(*cabin.boundary.mesh.bounds, (PROBE_COUNT, 3))

    def solve_bins(bins: np.ndarray, **settings: float) -> tuple[SolvedField, np.ndarray]:
        """Also return the elapsed wall and CPU time after each bin."""
        start, clocks = _read_clocks(), []
        field = solve(
            cabin,
            sedan_materials(porous=options.porous),
            Piston(SPEAKER_SURFACE),
            bins,
            order=options.order,
            domains=build_sedan_domains() if options.porous else None,
            on_frequency=lambda: clocks.append(_read_clocks()),
            **settings,
        )
        return field, np.array(clocks) - start

    with TemporaryDirectory() as directory:
        os.environ["ZETAFIELD_CACHE"] = directory
        exact_field, exact_times = solve_bins(frequencies[sample_indices], tolerance=0)
        field, times = solve_bins(frequencies)
        errors = {}
        for name, probes in {"in the air": points, "at the ears": EAR_POSITIONS}.items():
            expected = exact_field.pressure(probes)
            differences = field.pressure(probes)[:, sample_indices] - expected
            variances = np.nansum(abs(differences) ** 2, 0) / np.nansum(abs(expected) ** 2, 0)
            errors[name] = np.sqrt(variances.max())

    # The first bin includes the set-up, which a full sweep needs only once.
    baseline = exact_times[0] + (options.bins - 1) * np.diff(exact_times, axis=0).mean(axis=0)
    print("| Time | Bin by bin, extrapolated (s) | Reduced basis (s) | Ratio |\n|---|---|---|---|")
    for name, direct, reduced in zip(("Wall", "CPU"), baseline, times[-1], strict=True):
        print(f"| {name} | {direct:.0f} | {reduced:.0f} | {direct / reduced:.1f} |")
    for name, error in errors.items():
        print(f"Maximum relative RMS error {name}: {error:.1e}")


if __name__ == "__main__":
    main()
