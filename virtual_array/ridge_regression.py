"""Kernel ridge regression, with the ridge selected by leave-one-out cross-validation."""

import numpy as np

RIDGE_CANDIDATES = np.logspace(-14, 0, 29)  # relative to the kernel's trace


def select_ridges(kernel: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, ...]:
    """Find the ridge with the smallest leave-one-out residual, for each column of `values`.

    Parameters
    ----------
    kernel : (N, N) ndarray
        Positive semidefinite.
    values : (N, F) complex ndarray

    Returns
    -------
    ridges : (F,) ndarray
        Relative to the trace of `kernel`.
    coefficients : (N, F) complex ndarray
        The solution of (kernel + ridge × trace × I) coefficients = values.
    misfits : (F,) ndarray
        The RMS leave-one-out residual, in the unit of `values`.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(kernel)
    # The last axis of the following arrays runs over the candidate ridges.
    inverses = 1 / (abs(eigenvalues[:, None]) + RIDGE_CANDIDATES * np.trace(kernel))
    spectra = (eigenvectors.T @ values)[..., None] * inverses[:, None]
    coefficients = (eigenvectors @ spectra.reshape(len(kernel), -1).view(float)).view(complex)
    coefficients = coefficients.reshape(spectra.shape)
    misfits = compute_rms(coefficients / (eigenvectors**2 @ inverses)[:, None])
    best_indices, columns = misfits.argmin(axis=1), np.arange(values.shape[1])
    return (
        RIDGE_CANDIDATES[best_indices],
        coefficients[:, columns, best_indices],
        misfits[columns, best_indices],
    )


def compute_rms(values: np.ndarray) -> np.ndarray:
    """Compute the RMS magnitude over the first axis of `values`."""
    return np.sqrt(np.mean(abs(values) ** 2, axis=0))
