"""`zetafield check`: whether to keep the recordings of one position, or to repeat them."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from zetafield.cabin_models.mesh.subsampling import subsample_indices
from zetafield.cabin_models.validation import InputError
from zetafield.config.loader import ConfigSource, load_section
from zetafield.config.measured_keys import MeasuredSection
from zetafield.inference.api import infer_impedance
from zetafield.inference.result import PatchResult
from zetafield.pipeline.measurement_loader import LoadedPatch, load_patch
from zetafield.report.setup_errors import SETUP_QUANTITIES, format_setup_errors
from zetafield.virtual_array.setup import SetupErrors
from zetafield.virtual_array.signals.takes import RecordingError

MAX_CHECKED_BINS = 50
MIN_TRUSTED_FRACTION = 0.7  # of the bins; boundary conditions need half of them
MAX_GAP_LENGTH = 1  # untrusted bins within the usable band
MIN_ADEQUATE_SNR = 30.0  # dB
MIN_NOISE_FRACTION = 1e-15
PRINTED_SETUP_ERRORS = ("standoff", "tilt", "temperature")


@dataclass(frozen=True, kw_only=True)
class MeasurementCheck:
    """The verdict on one position. ``str`` gives the text that the command prints.

    Attributes
    ----------
    passed : bool
        True to keep the recordings, and False to repeat them.
    findings : list of str
        Each fault, with its remedy.
    usable_band : (float, float) or None
        The widest range of trusted bins, in Hz.
    trusted_fraction : float
        Of the checked bins.
    snr : float or None
        Of one repeat in dB, as the median over the bins. None for spectra without repeats.
    coherence : float or None
        That of one repeat with the excitation, as the minimum over the bins.
    faulty_channels : list of str
        The channels that are left out, as the files name them.
    setup_errors : SetupErrors or None
        None for an exact set-up, or if no bin is trusted.
    """

    passed: bool
    findings: list[str]
    usable_band: tuple[float, float] | None = None
    trusted_fraction: float = 0.0
    snr: float | None = None
    coherence: float | None = None
    faulty_channels: list[str]
    setup_errors: SetupErrors | None = None

    def __repr__(self) -> str:
        verdict = "keep" if self.passed else "repeat"
        return f"<MeasurementCheck: {verdict}, {len(self.findings)} findings>"

    def __str__(self) -> str:
        band = "{:.0f} to {:.0f} Hz".format(*self.usable_band) if self.usable_band else "none"
        lines = [
            "KEEP" if self.passed else "REPEAT",
            f"Usable band  {band} ({self.trusted_fraction:.0%} of the bins are trusted)",
        ]
        if self.snr is not None and self.coherence is not None:
            lines.append(f"Noise        {self.snr:.0f} dB below the signal, in the median bin")
            lines.append(f"Coherence    at least {np.floor(1000 * self.coherence) / 1000:.3f}")
        elif self.trusted_fraction:
            lines.append("Noise        unknown, like the coherence: the spectra have no repeats")
        if self.setup_errors:
            cells = format_setup_errors(self.setup_errors)
            for name in PRINTED_SETUP_ERRORS:
                label, unit, _ = SETUP_QUANTITIES[name]
                lines.append(f"{label.capitalize():12} {cells[name]} {unit} off")
        return "\n".join(lines + [f"- {finding}" for finding in self.findings])


def check_measurement(description: ConfigSource, *, device: str = "auto") -> MeasurementCheck:
    """Check one position's recordings, and infer up to 50 of their bins. Nothing is written.

    Parameters
    ----------
    description : path or mapping
        Of the measurement. A mistake in it raises `InputError`, and gives no verdict.
    device : str
        "cpu", "cuda" or "cuda:N". "auto" selects a CUDA GPU if there is one.

    Returns
    -------
    MeasurementCheck
    """
    patch = load_section(MeasuredSection, description)
    try:
        loaded = load_patch(patch)
    except InputError as error:
        if not _is_recording_error(error):
            raise
        return MeasurementCheck(passed=False, findings=[str(error)], faulty_channels=[])
    bins = subsample_indices(len(loaded.measurement.frequencies), MAX_CHECKED_BINS)
    result = infer_impedance(loaded.measurement.select_bins(bins), device=device)
    notes = loaded.describe_result(result)
    trusted_fraction = float(result.trusted.mean())
    needs_repeat = any(fault.needs_repeat for fault in loaded.faults)
    has_setup_errors = trusted_fraction > 0 and not patch.tolerances.is_exact
    check = MeasurementCheck(
        passed=trusted_fraction >= MIN_TRUSTED_FRACTION and not needs_repeat,
        findings=[note[0].upper() + note[1:] for note in notes] + _describe_reasons(result),
        usable_band=_find_usable_band(result),
        trusted_fraction=trusted_fraction,
        faulty_channels=_list_faulty_channels(loaded, result),
        setup_errors=result.setup_errors if has_setup_errors else None,
    )
    if loaded.noise_fraction is None:
        return check
    return _add_noise(check, loaded.noise_fraction.clip(min=MIN_NOISE_FRACTION))


def _is_recording_error(error: BaseException | None) -> bool:
    """`error_context` raises a plain `InputError`, whose cause has the original type."""
    return error is not None and (
        isinstance(error, RecordingError) or _is_recording_error(error.__cause__)
    )


def _add_noise(check: MeasurementCheck, noise_fraction: np.ndarray) -> MeasurementCheck:
    snr, findings = float(-10 * np.log10(np.median(noise_fraction))), check.findings
    if snr < MIN_ADEQUATE_SNR:
        findings = [
            *findings,
            f"The signal is {snr:.0f} dB above the noise; expected {MIN_ADEQUATE_SNR:.0f} dB or "
            "more. Raise the level, lengthen or repeat the sweep, or switch off the fan.",
        ]
    coherence = float(1 / (1 + noise_fraction.max()))
    return replace(check, snr=snr, coherence=coherence, findings=findings)


def _describe_reasons(result: PatchResult) -> list[str]:
    findings = []
    for reason, count in Counter(result.reasons[~result.trusted]).most_common():
        low, high = result.frequencies[result.reasons == reason][[0, -1]]
        subject = f"from {low:.0f} to {high:.0f} Hz" if count > 1 else f"at {low:.0f} Hz"
        findings.append(
            f"Not trusted in {count} of {len(result.reasons)} bins, {subject}: {reason}."
        )
    return findings


def _find_usable_band(result: PatchResult) -> tuple[float, float] | None:
    indices = np.flatnonzero(result.trusted)
    if not indices.size:
        return None
    runs = np.split(indices, np.flatnonzero(np.diff(indices) > MAX_GAP_LENGTH + 1) + 1)
    low, high = result.frequencies[max(runs, key=len)[[0, -1]]]
    return float(low), float(high)


def _list_faulty_channels(loaded: LoadedPatch, result: PatchResult) -> list[str]:
    excluded = [channel for fault in loaded.faults for channel in fault.channels]
    dropped = [fault.channel for fault in result.channel_faults if fault.dropped]
    return excluded + [loaded.channel_names[index] for index in dropped]
