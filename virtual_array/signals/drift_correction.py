"""The change of one fixed channel between two takes: a smooth gain, and a drift of the air.

If the sound speed rises by a fraction ε, every path's delay shrinks by it, and a spectrum p(f)
becomes p(f / (1 + ε)). Latency, level and the rate of the playback clock act on all channels of a
take alike, as a gain that is smooth over frequency.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.polynomial import legendre
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from zetafield.virtual_array.signals.delays import (
    compute_correlation,
    compute_delay_factor,
    estimate_delay,
)
from zetafield.virtual_array.signals.takes import MIN_DENOMINATOR

MAX_RESOLVING_SPACING = 5.0  # Hz; wider bins cannot be interpolated for echoes after 50 ms
MIN_RESOLVING_BINS = 100
MAX_STRETCH = 0.01  # about 6 K
GAIN_DEGREE = 6  # of a polynomial in the logarithm of frequency
GATE_BANDWIDTH = 2.0  # Hz; smoothing by it suppresses the noise after 80 ms
FIT_SPACING = 4.0  # Hz
SMOOTHING_BANDWIDTH = 60.0  # Hz
DIRECT_SOUND_DURATION = 0.003  # s on each side of the peak
MAX_ECHO_DELAY = 0.03  # s; of the echoes that identify a microphone
MIN_ECHO_FRACTION = 3e-3  # of the energy; a loopback has less
ITERATION_COUNT = 6
BINS_PER_CORRELATION = 6.0  # of a residual that consists of echoes


@dataclass(frozen=True, eq=False)
class ChannelChange:
    """The fit of ``values(f (1 + stretch)) = gain(f) template(f)``.

    Attributes
    ----------
    stretch, stretch_std : float
        The relative rise ε of the sound speed, and its standard error.
    gain : (F,) complex ndarray
    residual : float
        The fraction of the template's power that the fit does not explain.
    """

    stretch: float
    stretch_std: float
    gain: np.ndarray
    residual: float


def resolves_echoes(frequencies: np.ndarray) -> bool:
    """Return whether spectra at (F,) `frequencies` in Hz are even and fine enough to resample."""
    if len(frequencies) < MIN_RESOLVING_BINS:
        return False
    steps = np.diff(frequencies)
    return bool(steps.max() <= min(MAX_RESOLVING_SPACING, 1.1 * steps.min()))


def has_echoes(frequencies: np.ndarray, values: np.ndarray) -> bool:
    """Return whether the (F,) spectrum `values` is that of a microphone, and not a loopback."""
    if not resolves_echoes(frequencies):
        return False
    lags, response = compute_correlation(frequencies, values * np.hanning(len(values)))
    energy = abs(response) ** 2
    energy, lags = np.roll(energy, -energy.argmax()), abs(lags)
    # A narrow band widens the direct sound. Noise is spread evenly over the lags.
    direct_duration = max(DIRECT_SOUND_DURATION, 4 / (frequencies[-1] - frequencies[0]))
    is_echo = (lags > direct_duration) & (lags < MAX_ECHO_DELAY)
    noise = np.mean(energy[lags > 2 * MAX_ECHO_DELAY])
    return bool(np.sum(energy[is_echo] - 3 * noise) > MIN_ECHO_FRACTION * energy.sum())


def smooth_spectrum(frequencies: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Average (F,) `values` over about `SMOOTHING_BANDWIDTH`, for (F,) `frequencies` in Hz."""
    return gaussian_filter1d(values, SMOOTHING_BANDWIDTH / np.median(np.diff(frequencies)))


def resample_spectra(frequencies: np.ndarray, values: np.ndarray, stretch: float) -> np.ndarray:
    """Evaluate spectra at ``frequencies * (1 + stretch)``.

    Parameters
    ----------
    frequencies : (F,) ndarray
        In Hz, for which `resolves_echoes` is true.
    values : (C, F) complex ndarray
    stretch : float

    Returns
    -------
    (C, F) complex ndarray
        Beyond the frequencies' range, the envelope's end value is held.
    """
    if not stretch:
        return values
    # Interpolation is accurate once the first arrival is moved to time zero.
    neighbour_product = np.vdot(values[:, :-1], values[:, 1:])
    delay = -np.angle(neighbour_product) / (2 * np.pi * np.mean(np.diff(frequencies)))
    spline = CubicSpline(frequencies, values * compute_delay_factor(frequencies, -delay), axis=1)
    targets = frequencies * (1 + stretch)
    return spline(targets.clip(*frequencies[[0, -1]])) * compute_delay_factor(targets, delay)


def fit_change(
    frequencies: np.ndarray,
    template: np.ndarray,
    values: np.ndarray,
    *,
    fits_stretch: bool,
    degree: int = GAIN_DEGREE,
) -> ChannelChange:
    """Fit the change of a channel from one take to another, by Gauss-Newton iteration.

    Parameters
    ----------
    frequencies : (F,) ndarray
        In Hz, with F > 2.
    template, values : (F,) complex ndarray
        For a stretch, their delays have to be well below the reciprocal of the bins' spacing.
    fits_stretch : bool
        Whether the stretch is unknown, or zero. It needs `has_echoes`.
    degree : int
        The maximum for the gain's logarithm. Terms for a delay and for the clock's rate are added.

    Returns
    -------
    ChannelChange
    """
    delay = float(estimate_delay(frequencies, values * template.conj()))
    arrival_time = float(estimate_delay(frequencies, template))
    pair = np.array([template, values])
    pair *= compute_delay_factor(frequencies, -np.array([arrival_time, arrival_time + delay]))
    bins = np.arange(len(frequencies))
    if resolves_echoes(frequencies):
        spacing = np.mean(np.diff(frequencies))
        pair = gaussian_filter1d(pair, GATE_BANDWIDTH / spacing)
        edge_count = min(int(np.ceil(3 * GATE_BANDWIDTH / spacing)), len(bins) // 4)
        bins = bins[edge_count : -edge_count : max(int(FIT_SPACING / spacing), 1)]
    basis = _build_gain_basis(frequencies, degree)
    spline = CubicSpline(frequencies, pair[1])
    solve_change = partial(
        _solve_change, frequencies[bins], pair[0, bins], spline, fits_stretch=fits_stretch
    )
    stretch, stretch_std, coefficients, residual, jacobian = solve_change(basis[bins])
    # A term that the data do not call for would only fit the noise, most of all at the band's ends.
    if (term_count := _count_significant_terms(jacobian, coefficients)) < len(coefficients):
        basis = basis[:, :term_count]
        stretch, stretch_std, coefficients, residual, _ = solve_change(basis[bins])
    gain_delay = delay + stretch * (arrival_time + delay)
    gain = np.exp(basis @ coefficients) * compute_delay_factor(frequencies, gain_delay)
    return ChannelChange(stretch, stretch_std, gain, residual)


def _build_gain_basis(frequencies: np.ndarray, degree: int) -> np.ndarray:
    """Return (F, degree + 3) columns. A clock's rate delays an exponential sweep by a log f."""
    logarithms = np.log(frequencies / frequencies[0])
    scaled = 2 * logarithms / logarithms[-1] - 1
    ratios = frequencies / frequencies[-1]
    polynomials = legendre.legvander(scaled, degree)
    return np.column_stack([polynomials[:, 0], ratios, ratios * scaled, polynomials[:, 1:]])


def _count_significant_terms(jacobian: np.ndarray, coefficients: np.ndarray) -> int:
    """Retain the gain and the delay, then the clock's rate or all terms, by Wald's test."""
    projections = np.linalg.qr(jacobian, mode="r") @ coefficients
    for count in range(2, min(4, len(projections))):
        if np.mean(abs(projections[count:]) ** 2) < BINS_PER_CORRELATION:
            return count
    return len(coefficients)


def _solve_change(
    frequencies: np.ndarray,
    template: np.ndarray,
    spline: CubicSpline,
    basis: np.ndarray,
    *,
    fits_stretch: bool,
) -> tuple[float, float, np.ndarray, float, np.ndarray]:
    """Return the stretch, its std, the gain's coefficients, the residual and the whitened basis."""
    power = smooth_spectrum(frequencies, abs(template) ** 2).clip(MIN_DENOMINATOR)
    values = spline(frequencies)
    ratios = smooth_spectrum(frequencies, values * template.conj()) / power
    logarithms = np.log(abs(ratios).clip(1e-30)) + 1j * np.unwrap(np.angle(ratios))
    weights = np.sqrt(power / (power + 1e-3 * power.mean()))
    coefficients = np.linalg.lstsq(basis * weights[:, None], logarithms * weights)[0]
    stretch, stretch_std = 0.0, np.inf
    for _ in range(ITERATION_COUNT):
        log_gain = basis @ coefficients
        inverse_gain = np.exp(-log_gain.real.clip(-70, 70) - 1j * log_gain.imag)
        targets = frequencies * (1 + stretch)
        residuals = spline(targets) * inverse_gain - template
        variance = smooth_spectrum(frequencies, abs(residuals) ** 2) + 1e-12 * power.mean()
        weights = variance**-0.5
        gradients = frequencies * spline(targets, 1) * inverse_gain
        columns = np.column_stack([residuals, gradients]) * weights[:, None]
        jacobian = basis * (template * weights)[:, None]
        solution = np.linalg.lstsq(jacobian, columns)[0]
        residual_part, gradient_part = (columns - jacobian @ solution).T
        step = 0.0
        if fits_stretch:
            information = np.vdot(gradient_part, gradient_part).real + MAX_STRETCH**-2
            step = -np.vdot(gradient_part, residual_part).real / information
            stretch = float(np.clip(stretch + step, -MAX_STRETCH, MAX_STRETCH))
            stretch_std = float(np.sqrt(BINS_PER_CORRELATION / (2 * information)))
        coefficients = coefficients + solution[:, 0] + step * solution[:, 1]
    residual = np.sum(abs(residuals) ** 2) / power.sum()
    return stretch, stretch_std, coefficients, float(residual), jacobian
