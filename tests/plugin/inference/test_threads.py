import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

import zetafield as zf
from zetafield.inference.threads import limit_threads, map_in_parallel

from tests.support.threads import use_thread_count

CPU = torch.device("cpu")
TIMEOUT = 60  # s


def get_thread_counts():
    """Return torch's count, and the maximum count of the BLAS libraries of NumPy and SciPy."""
    libraries = [library for library in threadpool_info() if "scipy_openblas" in library["prefix"]]
    return torch.get_num_threads(), max(library["num_threads"] for library in libraries)


@pytest.fixture(autouse=True)
def verify_restored_settings():
    with use_thread_count(3), threadpool_limits(2, "blas"):
        yield
        assert get_thread_counts() == (3, 2)
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(get_thread_counts).result() == (3, 2)


def test_keeps_the_limit_until_the_outermost_context_ends():
    with limit_threads():
        with limit_threads():
            assert get_thread_counts() == (1, 1)
        assert get_thread_counts() == (1, 1)


def test_runs_tasks_at_once_and_each_on_one_thread():
    def run_task(item):
        barrier.wait()
        nested_threads = set(map_in_parallel(lambda _: threading.get_ident(), range(3), CPU))
        assert nested_threads == {threading.get_ident()}
        return item, get_thread_counts()

    barrier = threading.Barrier(3, timeout=TIMEOUT)
    assert dict(map_in_parallel(run_task, range(6), CPU)) == dict.fromkeys(range(6), (1, 1))


@pytest.mark.parametrize("items", [[0], [1, 0, 2]])
def test_raises_the_error_of_a_task(items):
    with pytest.raises(ZeroDivisionError):
        list(map_in_parallel(lambda item: 1 / item, items, CPU))


def test_gives_the_same_results_in_parallel(noisy_measurement):
    measurements = [noisy_measurement.select_bins(slice(10, stop)) for stop in (13, 16, 20)]
    callback_counts = []
    results = zf.infer_patches(
        measurements,
        device="cpu",
        on_patch=lambda: callback_counts.append(torch.get_num_threads()),
    )
    assert callback_counts == [3] * 3
    for measurement, actual in zip(measurements, results, strict=True):
        expected = zf.infer_impedance(measurement, device="cpu")
        assert (abs(1 / actual.zeta - 1 / expected.zeta) < 0.01 * expected.admittance_std).all()
