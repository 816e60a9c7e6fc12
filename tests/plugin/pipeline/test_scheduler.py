"""Checkpoints, failed patches and executors."""

import errno
import json
import logging
import shutil
import threading
import time
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import psutil
import pytest
import torch

import zetafield as zf
from zetafield.adapters.fields import write_field
from zetafield.cabin_models.half_space import PlaneWaves
from zetafield.cli import main
from zetafield.inference.engine_selection import select_engine
from zetafield.pipeline import scheduler
from zetafield.pipeline.scheduler import PatchJob, Scheduler

from tests.support.common import FELT
from tests.support.threads import use_thread_count

POSITIONS = zf.TwoLayerArray().positions
POINT_NEAR_REAR = np.array([[0.58, 0.25, 0.2]])
SMALL_SIREN = zf.Siren(epochs=100, width=8, layers=1)


@dataclass
class EngineSpy:
    """Records the scheduler's calls of `infer_patches` in this process, and injects errors."""

    group_sizes: list = field(default_factory=list)
    threads: set = field(default_factory=set)
    devices: set = field(default_factory=set)
    errors_by_call_number: dict = field(default_factory=dict)

    def infer_patches(self, measurements, *, device, **options):
        self.group_sizes.append(len(measurements))
        self.threads.add(threading.current_thread())
        self.devices.add(device)
        if error := self.errors_by_call_number.get(len(self.group_sizes)):
            raise error
        return zf.infer_patches(measurements, device="cpu", **options)


class StalledExecutor(Executor):
    """Never runs a task. The future of the second task holds `error`."""

    def __init__(self, error):
        self.error, self.futures = error, []

    def submit(self, function, /, *arguments):
        self.futures.append(future := Future())
        if len(self.futures) == 2:
            future.set_exception(self.error)
        return future


@pytest.fixture(autouse=True)
def spy(tmp_path, monkeypatch):
    """An `EngineSpy`, with an empty cache and groups of two patches, which run in order."""
    engine_spy = EngineSpy()
    monkeypatch.setenv("ZETAFIELD_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(scheduler, "infer_patches", engine_spy.infer_patches)
    monkeypatch.setattr("zetafield.inference.wave.entry_point.CPU_BATCH_BINS", 12)
    with use_thread_count(1):
        yield engine_spy


@pytest.fixture
def study(tmp_path, box_directory):
    """Four patches of six bins."""
    shutil.copytree(box_directory, tmp_path, dirs_exist_ok=True)
    return {
        "cabin": {"path": tmp_path / "box.msh"},
        "field": {"path": tmp_path / "box.vtu"},
        "surfaces": ["rear"],
        "guidance": False,
        "air": {"sound_speed": 343.2, "density": 1.2},
    }


@pytest.fixture
def thread_pool():
    """One thread, so that the calls keep their order."""
    with ThreadPoolExecutor(1) as executor:
        yield executor


@pytest.fixture(params=["local", "thread pool"])
def executor(request, thread_pool):
    return None if request.param == "local" else thread_pool


@pytest.fixture(scope="module")
def dask_cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"
    ) as cluster:
        yield cluster


def infer_rear_patches(study, **options):
    return zf.run_study(study, **options).surfaces["rear"].patches


def create_jobs(job_count):
    waves = PlaneWaves(np.array([900.0, 1000, 1100]), FELT, 0.4)
    measurement = zf.Measurement(
        waves.frequencies,
        POSITIONS,
        waves.pressure(POSITIONS),
        tolerances=zf.SetupTolerances.exact(),
    )
    return [
        PatchJob.from_measurement(measurement.with_noise(60, seed=seed))
        for seed in range(job_count)
    ]


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*.*")}


def test_resumes_an_interrupted_run_with_identical_results(study, spy, tmp_path):
    spy.errors_by_call_number[2] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        infer_rear_patches(study)
    resumed_patches = infer_rear_patches(study)
    assert spy.group_sizes == [2, 2, 2]
    shutil.rmtree(tmp_path / "cache")
    expected_patches = infer_rear_patches(study)
    for actual, expected in zip(resumed_patches, expected_patches, strict=True):
        for name, value in vars(expected).items():
            if name == "angular_response":
                np.testing.assert_equal(vars(actual.angular_response), vars(value))
            else:
                assert name == "pressure" or np.array_equal(getattr(actual, name), value), name
    restored_pressure = resumed_patches[0].pressure(POINT_NEAR_REAR)
    assert restored_pressure == pytest.approx(
        infer_rear_patches(study)[0].pressure(POINT_NEAR_REAR)
    )
    # A restored field is fitted alone, and an original one in its group.
    original_pressure = expected_patches[0].pressure(POINT_NEAR_REAR)
    assert restored_pressure == pytest.approx(original_pressure, rel=1e-3)


def test_infers_again_when_a_checkpoint_is_truncated(study, spy, tmp_path):
    expected = infer_rear_patches(study)[0]
    for path in (tmp_path / "cache/patches").iterdir():
        path.write_bytes(path.read_bytes()[:900])
    assert np.array_equal(infer_rear_patches(study)[0].zeta, expected.zeta)
    assert spy.group_sizes == [2, 2, 2, 2]


def test_ignores_checkpoints_of_other_inputs(study, spy, box, nodal_field):
    study["surfaces"] = {"rear": {"placements": 1}}
    for change in ({}, {}, {"noise": {"snr": 60}}, {"array": {"d2": 0.02}}, {"band": [300, 1200]}):
        infer_rear_patches(study | change)
    assert len(spy.group_sizes) == 4
    write_field(study["field"]["path"], box, nodal_field.frequencies, nodal_field.values * 1.0001)
    infer_rear_patches(study)
    assert len(spy.group_sizes) == 5


@pytest.mark.parametrize(
    "error_type", [zf.InputError, FloatingPointError, torch.linalg.LinAlgError]
)
def test_reports_a_failed_patch_and_keeps_the_others(study, spy, executor, caplog, error_type):
    # The first group fails, and then the first retry of one of its two patches.
    spy.errors_by_call_number = {1: error_type("overflow"), 3: error_type("overflow")}
    with caplog.at_level(logging.INFO, "zetafield"):
        result = zf.run_study(study, executor=executor)
    surface = result.surfaces["rear"]
    assert len(surface.patches) == len(surface.placements) == 3
    assert any("inference failed: overflow" in note for note in result.notes)
    assert caplog.text.count("Traceback") == caplog.text.count("in infer_patches") == 2
    assert len(infer_rear_patches(study)) == 4


def test_raises_the_first_error_when_most_patches_fail(study, spy):
    spy.errors_by_call_number = {number: zf.InputError(f"call {number}") for number in range(1, 6)}
    with pytest.raises(zf.InputError, match="call 3"):
        zf.run_study(study)


@pytest.mark.parametrize("error_type", [TypeError, ValueError, RuntimeError])
def test_propagates_a_programming_error(study, spy, executor, error_type):
    spy.errors_by_call_number[2] = error_type("a bug")
    with pytest.raises(error_type, match="a bug") as error_info:
        zf.run_study(study, executor=executor)
    assert error_info.type is error_type
    assert spy.group_sizes == [2, 2]


def test_keeps_previous_results_when_the_disk_is_full(study, tmp_path, monkeypatch):
    def fail_write(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    zf.run_study(study, tmp_path / "out")
    expected_files = read_files(tmp_path / "out")
    monkeypatch.setattr(np, "savez", fail_write)
    (note,) = zf.run_study(study | {"noise": {"snr": 50}}).run_notes
    assert "No space left" in note
    monkeypatch.setattr("zetafield.results.outputs.write_guidance", fail_write)
    with pytest.raises(OSError, match="No space"):
        zf.run_study(study | {"band": [300, 900]}, tmp_path / "out")
    assert read_files(tmp_path / "out") == expected_files
    assert not list((tmp_path / "cache").rglob("*.part"))


@pytest.mark.parametrize("max_cached_bins", [0, scheduler.MAX_CACHED_BINS])
def test_infers_groups_in_parallel(spy, tmp_path, monkeypatch, max_cached_bins):
    def infer_together(*arguments, **options):
        thread_counts.append(torch.get_num_threads())
        barrier.wait()
        return spy.infer_patches(*arguments, **options)

    jobs, increments = create_jobs(2), []
    barrier, thread_counts = threading.Barrier(2, timeout=60), []
    monkeypatch.setattr(scheduler, "infer_patches", infer_together)
    monkeypatch.setattr(scheduler, "MAX_CACHED_BINS", max_cached_bins)
    with use_thread_count(2):
        local_scheduler = Scheduler(select_engine("wave"), "cpu")
        outcomes = local_scheduler.run_jobs([jobs[:1], jobs[1:]], 3, increments.append)
        assert torch.get_num_threads() == 2
    assert thread_counts == increments == [1, 1]
    assert len(list((tmp_path / "cache/patches").iterdir())) == 2
    for job in jobs:
        expected = zf.infer_impedance(job.get_measurement(), device="cpu")
        assert outcomes[job].zeta == pytest.approx(expected.zeta, rel=1e-6)


def test_samples_few_groups_ahead_and_stops_threads_on_interrupt(monkeypatch):
    def train_until_stopped(measurements, *, on_progress, **options):
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            on_progress(0)
            time.sleep(0.01)
        timeouts.append(measurements)

    def interrupt_wait(futures, timeout, return_when):
        if timeout:
            raise KeyboardInterrupt
        return SimpleNamespace(done=())

    get_measurement, timeouts = Mock(), []
    jobs = [PatchJob(str(index), get_measurement) for index in range(20)]
    monkeypatch.setattr(scheduler, "infer_patches", train_until_stopped)
    monkeypatch.setattr(scheduler, "wait", interrupt_wait)
    with use_thread_count(2), pytest.raises(KeyboardInterrupt):
        Scheduler(select_engine(SMALL_SIREN), "cpu").run_jobs([jobs], 3, Mock())
    assert get_measurement.call_count == 2 * scheduler.GROUPS_PER_WORKER
    assert not timeouts


def test_infers_on_the_executor_and_saves_checkpoints(study, spy, tmp_path):
    with ThreadPoolExecutor(2) as executor:
        actual_patches = infer_rear_patches(study, executor=executor)
    assert threading.current_thread() not in spy.threads
    infer_rear_patches(study)
    assert spy.group_sizes == [2, 2]
    shutil.rmtree(tmp_path / "cache")
    for actual, expected in zip(actual_patches, infer_rear_patches(study), strict=True):
        assert actual.zeta == pytest.approx(expected.zeta)


def test_evaluates_a_fitted_field_without_the_workers_gpu(study, spy, thread_pool, exact_field):
    patch = infer_rear_patches(study, executor=thread_pool, device="cuda:99")[0]
    assert spy.devices == {"cuda:99"}
    assert threading.current_thread() not in spy.threads
    point = zf.run_study(study).surfaces["rear"].placements[0].positions[:1]
    assert patch.pressure(point) == pytest.approx(exact_field.pressure(point), rel=0.02)


@pytest.mark.parametrize("error", [BrokenProcessPool("a process died"), CancelledError()])
def test_stops_and_cancels_other_tasks_when_the_executor_is_lost(study, error):
    executor = StalledExecutor(error)
    with pytest.raises(zf.InputError, match=f"stopped with {type(error).__name__}.*Run again"):
        zf.run_study(study, executor=executor)
    assert executor.futures[0].cancelled()


def test_reports_a_patch_that_kills_its_dask_workers(study, spy, thread_pool):
    distributed = pytest.importorskip("distributed")
    error = distributed.KilledWorker("task", SimpleNamespace(address="worker"), 3)
    spy.errors_by_call_number = {1: error, 3: error}
    surface = zf.run_study(study, executor=thread_pool).surfaces["rear"]
    (rejection,) = surface.rejections
    assert (len(surface.patches), rejection.reason.startswith("inference failed")) == (3, True)


@pytest.mark.slow
def test_run_command_infers_on_a_dask_cluster(study, spy, dask_cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.yaml").write_text(json.dumps(study, default=str))
    assert main(["run", "study.yaml", "--scheduler", dask_cluster.scheduler_address]) == 0
    assert spy.group_sizes == []
    spectrum = zf.open_results("results").surfaces["rear"].spectrum
    assert spectrum.zeta == pytest.approx(4 - 3j, rel=0.01)


def test_propagates_a_programming_error_from_a_dask_worker(spy, dask_cluster):
    engine = replace(select_engine(SMALL_SIREN), settings=SimpleNamespace())  # no attributes
    with dask_cluster.get_client() as client:
        dask_scheduler = Scheduler(engine, "cpu", client.get_executor(pure=False))
        with pytest.raises(AttributeError, match="SimpleNamespace"):
            dask_scheduler.run_jobs([create_jobs(1)], 3, lambda increment: None)
    assert spy.group_sizes == []


@pytest.mark.slow
def test_finishes_when_a_dask_worker_is_killed(spy, dask_cluster):
    def kill_worker_once(increment):
        if not killed_process_ids:
            killed_process_ids.append(dask_cluster.workers[0].pid)
            psutil.Process(killed_process_ids[0]).kill()

    jobs, killed_process_ids = create_jobs(5), []
    with dask_cluster.get_client() as client:
        executor = client.get_executor(pure=False)
        dask_scheduler = Scheduler(select_engine(SMALL_SIREN), "cpu", executor)
        outcomes = dask_scheduler.run_jobs([jobs], 3, kill_worker_once)
    assert killed_process_ids
    assert spy.group_sizes == []
    assert all(outcomes[job].zeta.shape == (3,) for job in jobs)
    for job in jobs[::4]:
        expected = zf.infer_impedance(job.get_measurement(), engine=SMALL_SIREN)
        assert outcomes[job].zeta == pytest.approx(expected.zeta, rel=1e-3)
