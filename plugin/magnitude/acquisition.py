"""Greedy selection of the positions at which to measure next."""

import numpy as np
from scipy.spatial.distance import cdist


def select_next_indices(
    points: np.ndarray, uncertainty: np.ndarray, wavenumbers: np.ndarray, count: int
) -> list[int]:
    """Select uncertain points that are coherent with many other uncertain points.

    The acquisition score of point i is Σ u_i γ_ij u_j over the points j and the bins, with the
    uncertainty u and the diffuse-field coherence γ = (sin(kr)/(kr))². After point i is selected,
    each u_j is multiplied by 1 − γ_ij.

    Parameters
    ----------
    points : (N, 3) ndarray
        In m.
    uncertainty : (F, N) ndarray
        Non-negative, such as the width of an interval in dB.
    wavenumbers : (F,) ndarray
        In rad/m.
    count : int
        Number of points to select.

    Returns
    -------
    list of int
        min(count, N) distinct indices into `points`, best first.
    """
    distances, uncertainty = cdist(points, points), uncertainty.astype(np.float32)
    coherence = np.array([np.sinc(np.float32(k / np.pi * distances)) ** 2 for k in wavenumbers])
    selected: list[int] = []
    for _ in range(min(count, len(points))):
        scores = np.sum(uncertainty * (coherence @ uncertainty[..., None])[..., 0], axis=0)
        scores[selected] = -1
        best = int(scores.argmax())
        selected.append(best)
        uncertainty = uncertainty * (1 - coherence[:, best])
    return selected
