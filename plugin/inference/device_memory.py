"""Batches that shrink until they fit in the memory of a GPU."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")

# Only torch's own allocator has an exception type. CUDA and its libraries raise `RuntimeError`.
OUT_OF_MEMORY_MESSAGES = ("out of memory", "_ALLOC_FAILED", "cusolverDnCreate")

logger = logging.getLogger(__name__)


def run_within_memory(
    function: Callable[[Sequence[Item], torch.device], list[Result]],
    items: Sequence[Item],
    device: torch.device,
) -> list[Result]:
    """Process a batch. If the GPU runs out of memory, halve it, and give a single item to the CPU.

    Parameters
    ----------
    function : callable
        Takes any part of `items` and a device. Its results must not hold GPU memory.
    items : sequence
    device : torch.device

    Returns
    -------
    list
        The concatenated results of the parts.
    """
    results: list[Result] = []
    batch_size = len(items)
    while items:
        try:
            results += function(items[:batch_size], device)
        except RuntimeError as error:
            if device.type == "cpu" or not any(
                text in str(error) for text in OUT_OF_MEMORY_MESSAGES
            ):
                raise
            logger.info("%s has too little memory for %d patches", device, batch_size)
            if batch_size == 1:
                logger.warning("%s has too little free memory for one patch; using the CPU", device)
                device = torch.device("cpu")
            batch_size = max(1, batch_size // 2)
        else:
            items = items[batch_size:]
    return results
