"""A selection of frequencies as text."""

import numpy as np


def format_runs(frequencies: np.ndarray, mask: np.ndarray) -> str:
    """List the `frequencies` that `mask` selects, with consecutive ones as "100 to 250"."""
    edges = np.flatnonzero(np.diff(np.r_[False, mask, False]))
    runs = zip(frequencies[edges[::2]], frequencies[edges[1::2] - 1], strict=True)
    texts = (f"{low:g}" if low == high else f"{low:g} to {high:g}" for low, high in runs)
    return ", ".join(texts) or "none"
