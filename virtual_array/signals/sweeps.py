"""Spectra from time signals: impulse responses, or recorded sweeps with their repeats."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy  # scipy.signal loads on first use; every command imports this module
from scipy import fft
from scipy.ndimage import convolve1d, uniform_filter1d

from zetafield.cabin_models.validation import InputError, validate_range
from zetafield.virtual_array.signals.takes import RecordingError, Signals, Spectra

PRE_PEAK_FRACTION = 0.1  # of the window's duration, added before the response's peak
NOISE_INTERVAL = (0.05, 0.15)  # s before the response's peak
MIN_PEAK_TO_NOISE_RATIO = 100.0  # of energy; a lower ratio means that the excitation is wrong
MAX_TRUNCATED_FRACTION = 0.05  # of the sweep, which latency may shift out of the recording
MAX_FREQUENCY_FRACTION = 0.47  # of the sample rate
MAX_CLIPPED_SAMPLES = 3
NOISE_SEGMENT_DURATION = 0.1  # s
MIN_DECAY_TIME = 0.25  # s from the response's peak to the end of a noise segment that follows it
NOISE_BANDWIDTH = 100.0  # Hz over which the noise floor is averaged
ENVELOPE_DURATION = 0.005  # s over which an impulse response's energy is averaged
MIN_WRAPPED_ENERGY_RATIO = 4.0  # of the energy at a file's end to its minimum
MAX_WRAPPED_FRACTION = 0.25  # of a circular response; a peak in that last part has a negative time

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ExponentialSweep:
    """A sine sweep whose frequency rises exponentially.

    Attributes
    ----------
    start, stop : float
        In Hz.
    duration : float
        Of one sweep, in s.
    """

    start: float
    stop: float
    duration: float

    def __post_init__(self) -> None:
        validate_range("The sweep's start", self.start, 1, 10_000, "Hz")
        validate_range("The sweep's stop", self.stop, 1.2 * self.start, 100_000, "Hz")
        validate_range("The sweep's duration", self.duration, 0.05, 300, "s")

    def generate_samples(self, sample_rate: float) -> np.ndarray:
        """Generate one sweep with unit amplitude.

        Parameters
        ----------
        sample_rate : float
            In Hz.

        Returns
        -------
        (round(duration * sample_rate),) ndarray
        """
        if self.stop > sample_rate / 2:
            raise InputError(
                f"The sweep stops at {self.stop:g} Hz; expected at most {sample_rate / 2:g} Hz for "
                f"a sample rate of {sample_rate:g} Hz. Check the sweep's stop."
            )
        times = np.arange(round(self.duration * sample_rate)) / sample_rate
        return scipy.signal.chirp(times, self.start, self.duration, self.stop, "logarithmic", -90)


def get_excitation_samples(sweep: ExponentialSweep | Signals, sample_rate: float) -> np.ndarray:
    """Get the samples of one sweep, without leading or trailing zeros from a file.

    Parameters
    ----------
    sweep : ExponentialSweep or Signals
        The sweep's parameters, or a signal whose first channel is the sweep.
    sample_rate : float
        Of the recording, in Hz.

    Returns
    -------
    (sample_count,) ndarray
    """
    if isinstance(sweep, ExponentialSweep):
        return sweep.generate_samples(sample_rate)
    if abs(sweep.sample_rate / sample_rate - 1) > 1e-4:
        raise InputError(
            f"The sweep is sampled at {sweep.sample_rate:g} Hz and the recording at "
            f"{sample_rate:g} Hz. Resample the sweep, or give its start, stop and duration."
        )
    return np.trim_zeros(sweep.samples[0].astype(float))


def get_sweep_range(sweep: ExponentialSweep | Signals) -> tuple[float, float]:
    """Get the frequency range that a sweep excites.

    Parameters
    ----------
    sweep : ExponentialSweep or Signals
        For a signal, the range is where the power per octave is within 20 dB of its maximum.

    Returns
    -------
    min_frequency, max_frequency : float
        In Hz.
    """
    if isinstance(sweep, ExponentialSweep):
        return sweep.start, sweep.stop
    frequencies = fft.rfftfreq(sweep.samples.shape[1], 1 / sweep.sample_rate)
    power = uniform_filter1d(abs(fft.rfft(sweep.samples[0])) ** 2 * frequencies, 9)
    if not power.any():
        raise InputError("The sweep's first channel is silent. Give the excitation signal.")
    excited_frequencies = frequencies[power > 0.01 * power.max()]
    return float(excited_frequencies[0]), float(excited_frequencies[-1])


def compute_spectra(
    signals: Signals,
    frequencies: np.ndarray,
    window_duration: float,
    excitation: np.ndarray | None,
) -> list[Spectra]:
    """Compute the windowed frequency response of each repeat in a recording.

    All channels get the same filter and window, which therefore do not change the impedance.

    Parameters
    ----------
    signals : Signals
    frequencies : (F,) ndarray
        In Hz, evenly spaced.
    window_duration : float
        After the peak of the impulse response, in s.
    excitation : (sample_count,) ndarray or None
        One sweep, at the recording's sample rate. With None, the signals are impulse responses.

    Returns
    -------
    list of Spectra
        One for each repeat, all with the first repeat's delay from the start of the recording.
    """
    sample_rate, sample_count = signals.sample_rate, signals.samples.shape[1]
    band = frequencies[[0, -1]]
    pre_peak_count = round(PRE_PEAK_FRACTION * window_duration * sample_rate)
    post_peak_count = round(window_duration * sample_rate)
    window = _build_window(pre_peak_count, post_peak_count)

    if excitation is None:
        responses, start_index = _unwrap_responses(signals, len(window))
        peak_indices = [int(np.argmax(_sum_normalized_energy(responses)))]
        end_index = sample_count
    else:
        responses, start_index = _deconvolve_signals(signals, excitation, band, len(window)), 0
        energy = _sum_normalized_energy(responses)
        peak_indices = _find_repeats(energy, sample_count, len(excitation), sample_rate)
        end_index = sample_count - len(excitation)
    logger.info("Found %d repeats in %r", len(peak_indices), signals)

    window_start = start_index + peak_indices[0] - pre_peak_count
    delay_factor = np.exp(-2j * np.pi * frequencies * window_start / sample_rate)
    zoom_fft = scipy.signal.ZoomFFT(
        len(window), band, len(frequencies), fs=sample_rate, endpoint=True
    )
    spectra = []
    for peak_index in peak_indices:
        indices = np.arange(peak_index - pre_peak_count, peak_index + post_peak_count)
        values = zoom_fft(_take_segments(responses, indices) * window) * delay_factor
        noise_indices = peak_index + _select_noise_offsets(
            end_index - peak_index, post_peak_count, sample_rate, is_swept=excitation is not None
        )
        density = _estimate_noise_density(
            _take_segments(responses, noise_indices), frequencies, sample_rate
        )
        noisy_window = window[(indices >= 0) & (indices < end_index) | (excitation is not None)]
        spectra.append(
            Spectra(
                signals.channels,
                frequencies,
                values,
                noise_floor=np.sqrt(density * np.sum(noisy_window**2)),
                arrival_time=(start_index + peak_index) / sample_rate,
            )
        )
    return spectra


def validate_sample_rate(sample_rate: float, band_end: float) -> None:
    """Raise `InputError` unless `sample_rate` resolves frequencies up to `band_end`, in Hz."""
    max_frequency = MAX_FREQUENCY_FRACTION * sample_rate
    if band_end > max_frequency:
        raise InputError(
            f"`band` ends at {band_end:g} Hz; expected at most {max_frequency:.0f} Hz for a "
            f"sample rate of {sample_rate:g} Hz. Lower the end of `band`."
        )


def validate_unclipped(signals: Signals) -> None:
    """Raise `RecordingError` if a channel has over `MAX_CLIPPED_SAMPLES` samples at full scale.

    Parameters
    ----------
    signals : Signals
        Without a `full_scale`, nothing is checked.
    """
    if not signals.full_scale:
        return
    for name, samples in zip(signals.channels, _normalize_channels(signals), strict=True):
        levels = abs(samples)
        # A floating-point recording that exceeds full scale was not limited to it.
        if not 0.9999 <= levels.max() <= 1.0001:
            continue
        if (clipped_count := np.count_nonzero(levels >= 0.99995)) > MAX_CLIPPED_SAMPLES:
            raise RecordingError(
                f"Channel {name} is clipped in {clipped_count} samples. Record at a lower level."
            )


def _build_window(pre_peak_count: int, post_peak_count: int) -> np.ndarray:
    """Join the rising half of one Tukey window to the falling half of another."""
    rising_half = scipy.signal.windows.tukey(2 * pre_peak_count)[:pre_peak_count]
    falling_half = scipy.signal.windows.tukey(2 * post_peak_count)[post_peak_count:]
    return np.concatenate([rising_half, falling_half])


def _normalize_channels(signals: Signals) -> Iterator[np.ndarray]:
    full_scale = np.float32(signals.full_scale or 1)
    return (samples.astype(np.float32) / full_scale for samples in signals.samples)


def _unwrap_responses(signals: Signals, padding_count: int) -> tuple[list[np.ndarray], int]:
    """Return the zero-padded impulse responses, and the time of their first sample in samples.

    A response from an inverse FFT is circular: what precedes time zero is at the file's end. Such
    a response is rotated to start where its energy is lowest.
    """
    responses = list(_normalize_channels(signals))
    energy, sample_count = _sum_normalized_energy(responses).astype(float), len(responses[0])
    envelope_length = max(round(ENVELOPE_DURATION * signals.sample_rate), 1)
    envelope = uniform_filter1d(energy, envelope_length, mode="wrap")
    start_index = 0
    if energy[-envelope_length:].mean() > MIN_WRAPPED_ENERGY_RATIO * max(envelope.min(), 0):
        start_index, peak_index = int(envelope.argmin()), int(energy.argmax())
        if not start_index <= peak_index < (1 - MAX_WRAPPED_FRACTION) * sample_count:
            start_index -= sample_count
    padded = [np.pad(np.roll(response, -start_index), (0, padding_count)) for response in responses]
    return padded, start_index


def _deconvolve_signals(
    signals: Signals, excitation: np.ndarray, band: np.ndarray, padding_count: int
) -> list[np.ndarray]:
    """Compute each channel's zero-padded impulse response, relative to full scale."""
    min_length = signals.samples.shape[1] + padding_count + len(excitation)
    fft_length = fft.next_fast_len(min_length, real=True)
    inverse_filter = _build_inverse_filter(excitation, fft_length, band / signals.sample_rate)
    return [
        fft.irfft(fft.rfft(samples, fft_length) * inverse_filter, fft_length)
        for samples in _normalize_channels(signals)
    ]


def _take_segments(responses: list[np.ndarray], indices: np.ndarray) -> np.ndarray:
    return np.array([response.take(indices, mode="wrap") for response in responses])


def _select_noise_offsets(
    recorded_count: int, post_peak_count: int, sample_rate: float, *, is_swept: bool
) -> np.ndarray:
    """Select samples without signal, relative to a peak that `recorded_count` samples follow."""
    length = round(NOISE_SEGMENT_DURATION * sample_rate)
    decay_count = round(MIN_DECAY_TIME * sample_rate)
    if is_swept and recorded_count < decay_count:
        # The responses to harmonics precede the peak by more, unless the sweep is very short.
        return np.arange(-round(0.7 * length), -round(0.1 * length))
    stop = min(recorded_count, max(post_peak_count, 2 * decay_count))
    return np.arange(stop - max(min(length, stop // 2), 2), stop)


def _estimate_noise_density(
    segments: np.ndarray, frequencies: np.ndarray, sample_rate: float
) -> np.ndarray:
    """Estimate the (C, F) noise power in a spectrum, per sample that the spectrum sums."""
    length = segments.shape[1]
    window = scipy.signal.windows.hann(length, sym=False)
    power = abs(fft.rfft(segments * window)) ** 2 / np.sum(window**2)
    half_width = round(NOISE_BANDWIDTH * length / sample_rate / 2)
    power = convolve1d(power, np.full(2 * half_width + 1, 1 / (2 * half_width + 1)))
    segment_frequencies = fft.rfftfreq(length, 1 / sample_rate)
    return np.array([np.interp(frequencies, segment_frequencies, row) for row in power])


def _build_inverse_filter(
    excitation: np.ndarray, fft_length: int, normalized_band: np.ndarray
) -> np.ndarray:
    """Invert the excitation's spectrum, regularized for a band in cycles per sample."""
    spectrum = fft.rfft(excitation / abs(excitation).max(), fft_length)
    power = abs(spectrum) ** 2
    start_bin, stop_bin = (normalized_band * fft_length).astype(int)
    regularization = 0.1 * np.quantile(power[start_bin:stop_bin], 0.1)
    return (spectrum.conj() / (power + regularization)).astype(np.complex64)


def _sum_normalized_energy(responses: list[np.ndarray]) -> np.ndarray:
    """Sum the squared responses over the channels, each scaled to unit total energy."""
    energy = np.zeros(len(responses[0]), np.float32)
    for response in responses:
        energy += response**2 / max(float(np.sum(response**2)), 1e-30)
    return energy


def _find_repeats(
    energy: np.ndarray, sample_count: int, sweep_length: int, sample_rate: float
) -> list[int]:
    """Find the sample index at which the impulse response of each complete repeat peaks."""
    margin = round(MAX_TRUNCATED_FRACTION * sweep_length)
    search_length = max(sample_count - sweep_length + 2 * margin, 1)
    searched_energy = np.roll(energy, margin)[:search_length]
    peak_energy = searched_energy.max()

    min_offset, max_offset = (round(time * sample_rate) for time in NOISE_INTERVAL)
    noise_indices = searched_energy.argmax() - margin - np.arange(min_offset, max_offset)
    noise_energy = energy.take(noise_indices, mode="wrap").mean()
    if not peak_energy > MIN_PEAK_TO_NOISE_RATIO * noise_energy:
        raise RecordingError(
            "The recording holds no whole sweep that matches `sweep`. Check the sweep's start, "
            "stop and duration, or give the file of the excitation signal."
        )
    # The padding lets find_peaks detect a peak at either end.
    padded_indices, _ = scipy.signal.find_peaks(
        np.pad(searched_energy, 1), 0.25 * peak_energy, distance=0.9 * sweep_length
    )
    return (padded_indices - 1 - margin).tolist()
