"""Recognition of extended reaction from an admittance that jumps from bin to bin.

A cabin's field has other directions in each bin. If β depends on the direction, a local fit
follows these changes, even where no single bin resolves the angles.
"""

import numpy as np
from scipy.interpolate import CubicSpline

MIN_BIN_COUNT = 12
MIN_SIGNIFICANCE = 3.0  # of the median jump; noise gives about 1.1
MIN_RELATIVE_JUMP = 0.015  # of |β|


def measure_irregularity(frequencies: np.ndarray, admittance: np.ndarray, std: np.ndarray) -> float:
    """Measure how far the bins are from the curve through their neighbours.

    Parameters
    ----------
    frequencies : (F,) ndarray
        In Hz.
    admittance : (F,) complex ndarray
        Of each bin alone.
    std : (F,) ndarray

    Returns
    -------
    float
        The RMS distance over |β|; 0 unless the distance is significant in most bins.
    """
    if len(frequencies) < MIN_BIN_COUNT or not np.isfinite(admittance).all():
        return 0.0
    odd_bins = slice(1, -1, 2)
    curve = CubicSpline(frequencies[::2], admittance[::2])
    jumps = abs(admittance[odd_bins] - curve(frequencies[odd_bins]))
    limits = np.maximum(MIN_SIGNIFICANCE * std, MIN_RELATIVE_JUMP * abs(admittance))
    if np.median(jumps / limits[odd_bins]) <= 1:
        return 0.0
    return float(np.linalg.norm(jumps) / np.linalg.norm(admittance[odd_bins]))
