import pytest
import torch

from zetafield.inference.device_memory import run_within_memory

GPU = torch.device("cuda")


@pytest.mark.parametrize(
    "error",
    [
        torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    ],
)
@pytest.mark.parametrize(("capacity", "expected_type"), [(9, "cuda"), (3, "cuda"), (0, "cpu")])
def test_shrinks_batches_until_they_fit(error, capacity, expected_type):
    def process_batch(items, device):
        if device == GPU and len(items) > capacity:
            raise error
        return [(item, device.type) for item in items]

    expected = [(item, expected_type) for item in range(9)]
    assert run_within_memory(process_batch, range(9), GPU) == expected


def test_raises_any_other_error():
    with pytest.raises(RuntimeError, match="size of tensor"):
        run_within_memory(lambda items, device: torch.ones(2) + torch.ones(3), range(9), GPU)
