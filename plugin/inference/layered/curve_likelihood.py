"""The likelihood of a tabulated curve, whose errors may be shared by neighbouring bins."""

import numpy as np
from scipy.ndimage import median_filter

from zetafield.cabin_models.air import Air
from zetafield.inference.layered.likelihood import AdmittanceLikelihood

MAX_BINS = 160  # more are averaged
MIN_SCATTER_BINS = 9
SCATTER_WINDOW = 21  # bins
SCATTER_MARGIN = 1.5  # errors count as independent if the scatter reaches 1/1.5 of them
MIN_INDEPENDENT_FRACTION = 0.3
SHARED_TERM_COUNT = 8  # cosines over the band


def estimate_scatter(frequencies: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Estimate the noise that is independent from bin to bin, by second differences.

    Parameters
    ----------
    frequencies : (F,) ndarray
    values : (F,) complex ndarray

    Returns
    -------
    (F,) ndarray
        The noise's RMS value; zero with fewer than three bins.
    """
    if len(values) < 3:
        return np.zeros(len(values))
    weight = np.diff(frequencies)[:-1] / (frequencies[2:] - frequencies[:-2])
    residual = values[1:-1] - (1 - weight) * values[:-2] - weight * values[2:]
    power = abs(residual) ** 2 / (1 + weight**2 + (1 - weight) ** 2)
    # The median of an exponential distribution is ln 2 times its mean.
    return np.sqrt(median_filter(np.pad(power, 1, "edge"), SCATTER_WINDOW) / np.log(2))


def build_curve_likelihood(
    frequencies: np.ndarray,
    angles: np.ndarray,
    admittance: np.ndarray,
    std: np.ndarray,
    air: Air,
    *,
    is_independent: bool = False,
) -> AdmittanceLikelihood:
    """Split the errors into the scatter that the curve shows and a smooth remainder.

    A pooled spectrum hardly scatters, so its bins do not count as independent measurements.

    Parameters
    ----------
    frequencies : (F,) ndarray
        In Hz.
    angles : (N,) ndarray
        In radians.
    admittance : (N, F) complex ndarray
    std : (N, F) ndarray
    air : Air
    is_independent : bool
        Whether to count all of the errors as scatter.

    Returns
    -------
    AdmittanceLikelihood
    """
    fraction = 1.0
    if len(frequencies) >= MIN_SCATTER_BINS and not is_independent:
        ratio = np.median(estimate_scatter(frequencies, admittance[0]) / std[0])
        fraction = float(np.clip(SCATTER_MARGIN * ratio, MIN_INDEPENDENT_FRACTION, 1))
    blocks = np.array_split(np.arange(len(frequencies)), min(len(frequencies), MAX_BINS))
    starts, sizes = [block[0] for block in blocks], np.array([len(block) for block in blocks])
    frequencies, admittance, variance = (
        np.add.reduceat(values, starts, -1) / sizes for values in (frequencies, admittance, std**2)
    )
    # The angles of one spectrum share their data.
    precision = (sizes / (len(angles) * fraction**2 * variance)).T
    shape = precision.shape
    likelihood = AdmittanceLikelihood(
        frequencies=frequencies,
        air=air,
        sine_squared=np.broadcast_to(np.sin(angles) ** 2, shape),
        reference=admittance.T,
        score=np.zeros(shape, complex),
        information=precision[..., None] * np.eye(len(angles)) + 0j,
        coupling=np.zeros((*shape, 0), complex),
        nuisance_score=np.zeros(0),
        nuisance_information=np.zeros((0, 0)),
        setup_count=0,
        is_linear=True,
    )
    if fraction == 1:
        return likelihood
    orders = np.arange(SHARED_TERM_COUNT)
    cosines = np.cos(np.linspace(0, np.pi, len(frequencies))[:, None] * orders) / (1 + orders)
    cosines /= np.sqrt(2) * np.linalg.norm(cosines, axis=1, keepdims=True)
    terms = np.hstack([cosines, 1j * cosines])
    shared_std = np.sqrt((1 - fraction**2) * variance.T)
    columns = np.einsum("fn,nm,ft->fnmt", shared_std, np.eye(len(angles)), terms)
    return likelihood.add_shared_errors(columns.reshape(*shape, -1))
