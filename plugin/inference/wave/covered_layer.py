"""Recognition of foam under an impervious skin, from the shape of its admittance.

Such trim depends on the angle mostly near its resonance, where a small array cannot resolve angles.
It resembles a locally reacting panel, but its resistance and stiffness change with frequency.
"""

import numpy as np

MIN_BIN_COUNT = 12
MIN_PEAK_RATIO = 3.0  # of |β| at the resonance, over its value in the top bin
MIN_PANEL_MISFIT = 0.008  # relative; twice the error of an inferred panel


def resembles_covered_layer(
    frequencies: np.ndarray, admittance: np.ndarray, std: np.ndarray
) -> bool:
    """Test whether a curve has one resonance and a mass law, but is not that of a panel.

    Parameters
    ----------
    frequencies : (F,) ndarray
        In Hz.
    admittance : (F,) complex ndarray
    std : (F,) ndarray

    Returns
    -------
    bool
    """
    is_mass = admittance.imag[abs(admittance.imag) > 2 * std] < 0
    has_one_resonance = np.count_nonzero(np.diff(is_mass)) <= 1 and is_mass[-1:].any()
    has_peak = abs(admittance).max() > MIN_PEAK_RATIO * abs(admittance[-1])
    if len(frequencies) < MIN_BIN_COUNT or not (has_one_resonance and has_peak):
        return False
    ratio = frequencies / frequencies[abs(admittance).argmax()]
    # To first order, β − 1/ζ is β(βζ − 1), which is linear in the panel's three terms.
    terms = (
        np.column_stack([np.ones_like(ratio), 1j * ratio, -1j / ratio]) * admittance[:, None] ** 2
    )
    rows = np.column_stack([terms, admittance]) / std[:, None]
    rows = np.vstack([rows.real, rows.imag])
    residual = terms @ np.linalg.lstsq(rows[:, :-1], rows[:, -1])[0] - admittance
    return bool(np.linalg.norm(residual) > MIN_PANEL_MISFIT * np.linalg.norm(admittance))
