"""Inference of many patches in checkpointed groups, locally or on an executor's workers."""

import logging
import math
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    wait,
)
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from traceback import clear_frames
from typing import Self

import numpy as np
import torch

from zetafield.cabin_models import cache
from zetafield.cabin_models.threads import start_thread_pool
from zetafield.cabin_models.validation import InputError
from zetafield.inference.api import infer_impedance, infer_patches, select_device
from zetafield.inference.engine_selection import EngineSelection
from zetafield.inference.result import PatchResult
from zetafield.inference.threads import (
    POLL_TIMEOUT,
    count_workers,
    limit_threads,
)
from zetafield.neural.training import ProgressCallback
from zetafield.pipeline import checkpoints
from zetafield.pipeline.checkpoints import SerializedResults
from zetafield.virtual_array.measurement import Measurement

MAX_CACHED_BINS = 40_000  # above this bin count, fitted fields are recomputed on demand
GROUPS_PER_WORKER = 2  # sampled and not yet finished, so that a thread never waits for the next

# Errors that the data of one patch can cause. Any other exception is a programming error.
PATCH_ERRORS = (
    InputError,
    FloatingPointError,
    OverflowError,
    np.linalg.LinAlgError,
    torch.linalg.LinAlgError,
    torch.cuda.OutOfMemoryError,  # a single patch may fit where its group did not
)
# Errors after which no further patch can be inferred.
RESOURCE_ERRORS = (BrokenExecutor, CancelledError, MemoryError)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class PatchJob:
    """One patch to infer.

    Attributes
    ----------
    key : str
        A digest of everything that the measurement depends on.
    get_measurement : callable
        Returns the measurement. It is not called if a checkpoint has the result.
    """

    key: str
    get_measurement: Callable[[], Measurement]

    @classmethod
    def from_measurement(cls, measurement: Measurement) -> Self:
        """Create a job whose key is a digest of the measurement itself.

        Parameters
        ----------
        measurement : Measurement

        Returns
        -------
        PatchJob
        """
        return cls(cache.compute_digest(*vars(measurement).values()), lambda: measurement)


JobGroup = Sequence[PatchJob]  # inferred in one call, and saved as one checkpoint
GroupResults = tuple[SerializedResults, list[PatchResult] | None]  # the list has the fitted fields
Outcomes = dict[PatchJob, PatchResult | Exception]


@dataclass(frozen=True, eq=False)
class _LazyFittedField:
    """A fitted field that is inferred again on first use, as checkpoints do not hold fields."""

    job: PatchJob
    engine: EngineSelection
    device: str

    @cached_property
    def result(self) -> PatchResult:
        return infer_impedance(self.job.get_measurement(), engine=self.engine, device=self.device)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self.result.pressure(points)


@dataclass(eq=False)
class Scheduler:
    """The inference settings of one study.

    Attributes
    ----------
    engine : EngineSelection
    device : str
        The device of the process that infers: a worker's if there is an executor.
    executor : Executor or None
    notes : list of str
        Problems that did not stop the run, for the study's notes.
    """

    engine: EngineSelection
    device: str
    executor: Executor | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def local_device(self) -> str:
        """The device for work in this process, which may lack the GPU that the workers have."""
        return self.device if self.executor is None else "auto"

    def run_jobs(
        self,
        jobs_by_surface: Sequence[Sequence[PatchJob]],
        bin_count: int,
        advance_progress: ProgressCallback,
    ) -> Outcomes:
        """Infer every job that has no checkpoint. A group that fails is retried job by job.

        Parameters
        ----------
        jobs_by_surface : sequence of sequence of PatchJob
            A group never spans two surfaces.
        bin_count : int
            Number of frequencies of each measurement.
        advance_progress : callable
            Receives each increment of completed work, in patches.

        Returns
        -------
        dict of PatchJob to PatchResult or Exception
            An exception is an input error, a numerical error or the loss of the job's worker.
            A programming error is raised, also from a worker.
        """
        device = select_device(self.device) if self.executor is None else torch.device("cpu")
        groups = self._split_jobs(jobs_by_surface, bin_count, device)
        job_count = sum(map(len, groups))
        logger.info(
            "Inferring %d patches of %d bins in %d groups with the engine %s",
            job_count,
            bin_count,
            len(groups),
            self.engine,
        )
        keeps_fitted_fields = job_count * bin_count <= MAX_CACHED_BINS
        queue = _JobQueue(self, deque(groups), advance_progress, keeps_fitted_fields)
        # A single group leaves the cores to its engine, and a GPU leaves one for the sampling.
        if self.executor is not None or count_workers(len(groups), torch.device("cpu")) == 1:
            return queue.run_groups()
        with queue.start_threads(device):
            return queue.run_groups()

    def _split_jobs(
        self, jobs_by_surface: Sequence[Sequence[PatchJob]], bin_count: int, device: torch.device
    ) -> list[JobGroup]:
        """Form the same groups in every run, so that a resumed run gives the same results."""
        group_size = max(1, self.engine.engine.get_batch_size(device) // bin_count)
        return [
            jobs[start : start + group_size]
            for jobs in jobs_by_surface
            for start in range(0, len(jobs), group_size)
        ]


@dataclass(eq=False)
class _JobQueue:
    """The state of one call of `Scheduler.run_jobs`."""

    scheduler: Scheduler
    pending_groups: deque[JobGroup]
    advance_progress: ProgressCallback
    keeps_fitted_fields: bool
    running_groups: dict[Future[GroupResults], JobGroup] = field(default_factory=dict)
    outcomes: Outcomes = field(default_factory=dict)
    submit_to_thread: Callable[[list[Measurement]], Future[GroupResults]] | None = None
    max_running_groups: float = math.inf
    is_stopped: bool = False

    @contextmanager
    def start_threads(self, device: torch.device) -> Iterator[None]:
        """Infer on other threads, while this one samples the next groups and saves the results."""
        worker_count = count_workers(len(self.pending_groups), device)
        self.max_running_groups = GROUPS_PER_WORKER * worker_count
        infer_group = (
            limit_threads()(self._infer_locally) if worker_count > 1 else self._infer_locally
        )
        with start_thread_pool(worker_count) as pool:
            self.submit_to_thread = lambda measurements: pool.submit(infer_group, measurements)
            yield

    def run_groups(self) -> Outcomes:
        try:
            while self.pending_groups or self.running_groups:
                if self._can_start_group():
                    group = self.pending_groups.popleft()
                    with self._handle_errors(group):
                        self._start_group(group)
                self._collect_finished_groups(0 if self._can_start_group() else POLL_TIMEOUT)
        finally:
            self.is_stopped = True
            for future in self.running_groups:
                future.cancel()
        return self.outcomes

    def _can_start_group(self) -> bool:
        return bool(self.pending_groups) and len(self.running_groups) < self.max_running_groups

    def _start_group(self, group: JobGroup) -> None:
        if serialized := cache.load_arrays(path := self._get_checkpoint_path(group)):
            logger.debug("Restoring %d patches from the checkpoint %s", len(group), path)
            self._record_results(group, serialized, None)
            self.advance_progress(len(group))
            return
        measurements = [job.get_measurement() for job in group]
        engine, device = self.scheduler.engine, self.scheduler.device
        if self.scheduler.executor is not None:
            future = self.scheduler.executor.submit(_infer_on_worker, measurements, engine, device)
            self.running_groups[future] = group
        elif self.submit_to_thread:
            self.running_groups[self.submit_to_thread(measurements)] = group
        else:
            self._finish_group(group, *self._infer_locally(measurements))

    def _infer_locally(self, measurements: list[Measurement]) -> GroupResults:
        engine, device = self.scheduler.engine, self.scheduler.device
        results = infer_patches(
            measurements, engine=engine, device=device, on_progress=self._report_progress
        )
        return checkpoints.serialize_results(results), results if self.keeps_fitted_fields else None

    def _report_progress(self, increment: float) -> None:
        if self.is_stopped:  # a thread cannot be interrupted, and a training may take minutes
            raise CancelledError
        self.advance_progress(increment)

    def _collect_finished_groups(self, timeout: float) -> None:
        for future in wait(self.running_groups, timeout, FIRST_COMPLETED).done:
            group = self.running_groups.pop(future)
            with self._handle_errors(group):
                self._finish_group(group, *future.result())
                if self.scheduler.executor is not None:
                    self.advance_progress(len(group))

    def _finish_group(
        self, group: JobGroup, serialized: SerializedResults, results: list[PatchResult] | None
    ) -> None:
        self._save_checkpoint(group, serialized)
        self._record_results(group, serialized, results)

    @contextmanager
    def _handle_errors(self, group: JobGroup) -> Iterator[None]:
        try:
            yield
        except RESOURCE_ERRORS as error:
            raise InputError(
                f"The inference stopped with {error!r}. Run again to resume from the saved patches."
            ) from error
        except _get_patch_error_types() as error:
            logger.info("Inference failed for a group of %d patches", len(group), exc_info=error)
            clear_frames(error.__traceback__)  # the frames would keep the engine's tensors alive
            if len(group) > 1:
                self.pending_groups.extend([job] for job in group)
            else:
                self.outcomes[group[0]] = error
                self.advance_progress(1)

    def _record_results(
        self, group: JobGroup, serialized: SerializedResults, results: list[PatchResult] | None
    ) -> None:
        results = results or self._deserialize_results(group, serialized)
        self.outcomes.update(zip(group, results, strict=True))

    def _deserialize_results(
        self, group: JobGroup, serialized: SerializedResults
    ) -> list[PatchResult]:
        engine, device = self.scheduler.engine, self.scheduler.local_device
        fitted_fields = [_LazyFittedField(job, engine, device) for job in group]
        return checkpoints.deserialize_results(serialized, fitted_fields)

    def _get_checkpoint_path(self, group: JobGroup) -> Path:
        return checkpoints.get_checkpoint_path(self.scheduler.engine, *(job.key for job in group))

    def _save_checkpoint(self, group: JobGroup, serialized: SerializedResults) -> None:
        try:
            cache.store_arrays(self._get_checkpoint_path(group), serialized)
        except OSError as error:
            note = f"Finished patches could not be saved for a rerun ({error.strerror})."
            if note not in self.scheduler.notes:
                self.scheduler.notes.append(note)


def _get_patch_error_types() -> tuple[type[Exception], ...]:
    """Add Dask's error for a task that lost its workers. Dask is optional and slow to import."""
    distributed = sys.modules.get("distributed")
    return (*PATCH_ERRORS, distributed.KilledWorker) if distributed else PATCH_ERRORS


def _infer_on_worker(
    measurements: list[Measurement], engine: EngineSelection, device: str
) -> GroupResults:
    results = infer_patches(measurements, engine=engine, device=device)
    return checkpoints.serialize_results(results), None
