"""Time a SIREN training step against nested derivatives, and time a complete training."""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

import zetafield as zf
from zetafield.cabin_models.half_space import PlaneWaves
from zetafield.cabin_models.materials import Miki
from zetafield.inference.frame import PatchFrame
from zetafield.inference.siren.network import compute_pressure_jets
from zetafield.inference.siren.problem import Problem
from zetafield.inference.siren.training import EIGENBASIS_INTERVAL, Trainer

from tests.support.nested_siren import (
    build_reference_jet_function,
    compute_jets_by_autograd,
    compute_jets_by_jvp,
)

REPEAT_COUNT = 15
DEFAULT_EPOCHS = 2500


def build_measurement(bin_count: int) -> zf.Measurement:
    """Build the measurement of a normal plane wave on a porous layer, at 70 dB SNR."""
    positions = zf.TwoLayerArray().positions
    field = PlaneWaves(np.linspace(80, 2820, bin_count), Miki(thickness=0.04, resistivity=39260))
    return zf.Measurement(
        field.frequencies,
        positions,
        field.pressure(positions),
        tolerances=zf.SetupTolerances.exact(),
    ).with_noise(70)


def measure_duration(function: Callable[[], object], device: torch.device) -> float:
    """Return the duration of one call in s, including the work that it queues on a GPU."""
    start = time.perf_counter()
    function()
    if device.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def run_step_cycle(trainer: Trainer) -> None:
    """Take `EIGENBASIS_INTERVAL` steps, and update the eigenbases once."""
    for _ in range(EIGENBASIS_INTERVAL):
        trainer.take_step()
    trainer.optimizer.update_eigenbases()


def compare_steps(measurement: zf.Measurement, device: torch.device) -> None:
    """Print the median step time of each method of differentiation."""
    settings = zf.Siren()
    frame = PatchFrame.from_measurement(measurement)
    problem = Problem.from_measurements([measurement], [frame], settings.volume_points, device)
    jet_functions = {
        "one pass": compute_pressure_jets,
        "nested autograd": build_reference_jet_function(compute_jets_by_autograd),
        "nested JVP": build_reference_jet_function(compute_jets_by_jvp),
    }
    trainers = {
        name: Trainer(problem, settings, DEFAULT_EPOCHS, compute_jets)
        for name, compute_jets in jet_functions.items()
    }
    durations: dict[str, list[float]] = {name: [] for name in trainers}
    # The methods are interleaved, so that a varying machine load affects them equally.
    for _ in range(REPEAT_COUNT):
        for name, trainer in trainers.items():
            durations[name].append(measure_duration(partial(run_step_cycle, trainer), device))
    for name, cycle_durations in durations.items():
        step_duration = np.median(cycle_durations) / EIGENBASIS_INTERVAL
        print(f"{name}: {1000 * step_duration:.0f} ms per step", flush=True)


def time_training(measurement: zf.Measurement, epoch_count: int, device: torch.device) -> None:
    """Print the duration of an inference. On a GPU, a second run excludes the compilation."""
    settings = zf.Siren(epochs=epoch_count)
    infer = partial(zf.infer_impedance, measurement, engine=settings, device=str(device))
    run_names = ["first", "warm"] if device.type == "cuda" else ["first"]
    bin_count = len(measurement.frequencies)
    for run_name in run_names:
        duration = measure_duration(infer, device)
        print(f"{bin_count} bins × {epoch_count} epochs, {run_name} run: {duration:.1f} s")


def main() -> None:
    """Parse the command line, and run the benchmarks."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bins", type=int, default=138)
    parser.add_argument("--epochs", type=int, default=DEFAULT_EPOCHS, help="0 times only the steps")
    parser.add_argument("--device", type=torch.device, default="cpu")
    arguments = parser.parse_args()
    measurement = build_measurement(arguments.bins)
    if arguments.device.type == "cpu":
        compare_steps(measurement, arguments.device)
    if arguments.epochs:
        time_training(measurement, arguments.epochs, arguments.device)


if __name__ == "__main__":
    main()
