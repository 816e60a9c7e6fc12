"""A fixed thread count, whatever the machine and its environment."""

from contextlib import contextmanager

import torch


@contextmanager
def use_thread_count(thread_count):
    """Set torch's thread count inside the context."""
    previous_count = torch.get_num_threads()
    torch.set_num_threads(thread_count)
    try:
        yield
    finally:
        torch.set_num_threads(previous_count)
