"""Conversion of a measured patch's description and files to a `Measurement`."""

import logging
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from zetafield.cabin_models.air import Air
from zetafield.cabin_models.validation import InputError
from zetafield.config.measured_keys import MeasuredAirSection, MeasuredSection, validate_celsius
from zetafield.inference.reasons import Reason
from zetafield.inference.result import PatchResult
from zetafield.pipeline.take_layout import list_takes
from zetafield.pipeline.take_reader import RecordingFault, TakeReader
from zetafield.report.setup_errors import describe_large_errors
from zetafield.virtual_array.geometry import build_square_grid
from zetafield.virtual_array.measurement import MAX_MICROPHONES, MIN_SEPARATION, Measurement
from zetafield.virtual_array.placement import FOOTPRINT_POINTS_PER_SIDE
from zetafield.virtual_array.signals.multi_take import Drift, Take, join_takes
from zetafield.virtual_array.signals.takes import (
    RecordingError,
    find_channel_indices,
    format_channels,
    normalize_channel_name,
    validate_same_bins,
)

MIN_NOTED_DRIFT = 0.05  # K
MIN_NOTED_GAIN_ERROR = 0.1  # relative
SETUP_MISTAKE = Reason.LAYER_DELAY.cause
SURFACE_WIDTH_RATIO = 1.2  # of a curved surface's grid to the array's width

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class LoadedPatch:
    """A measurement, and what its recordings showed.

    Attributes
    ----------
    measurement : Measurement
        In array coordinates, where the surface is the plane z = 0.
    channel_names : list of str
        The name in the user's files of each value of `measurement.channels`.
    take_indices : (M,) int ndarray
        The take of each row.
    faults : list of RecordingFault
    drift : Drift or None
        What was removed before the inference.
    noise_fraction : (F,) ndarray or None
        The power of the noise in one repeat over that of the signal; None if nothing shows it.
    """

    measurement: Measurement
    channel_names: list[str]
    take_indices: np.ndarray
    faults: list[RecordingFault]
    drift: Drift | None
    noise_fraction: np.ndarray | None

    @property
    def notes(self) -> list[str]:
        """The faults and the drift, as continuations of a sentence."""
        notes = [fault.description for fault in self.faults]
        if self.drift and self.drift.temperature_range >= MIN_NOTED_DRIFT:
            notes.append(
                f"the air drifted by {self.drift.temperature_range:.2f} K over the takes, which "
                "is corrected."
            )
        return notes

    def name_channel_faults(self, result: PatchResult) -> PatchResult:
        """Copy the patch's `result`, with each faulty channel's name in the user's files."""
        faults = tuple(
            replace(fault, name=self.channel_names[fault.channel])
            for fault in result.channel_faults
        )
        return replace(result, channel_faults=faults)

    def describe_result(self, result: PatchResult) -> list[str]:
        """List `notes`, then the faulty channels and the large set-up errors of `result`."""
        if all(reason and Reason(reason).cause == SETUP_MISTAKE for reason in result.reasons):
            return self.notes  # the reason names the fault, of which the rest are symptoms
        faults = result.channel_faults
        dropped = [self.channel_names[fault.channel] for fault in faults if fault.dropped]
        mismatched = [
            self.channel_names[fault.channel]
            for fault in faults
            if not fault.dropped and abs(fault.gain - 1) > MIN_NOTED_GAIN_ERROR
        ]
        notes = self.notes
        if dropped:
            notes.append(
                f"the fit leaves out {format_channels(dropped)}, for disagreeing with the other "
                "microphones. Check the polarity, the calibration and the channel map."
            )
        if mismatched:
            notes.append(
                f"the fit corrects the response of {format_channels(mismatched)} by over "
                f"{MIN_NOTED_GAIN_ERROR:.0%}. Calibrate the array with `zetafield calibrate`."
            )
        if result.trusted.any():
            notes += describe_large_errors(result.setup_errors, self.measurement.tolerances)
        return notes


def load_patch(patch: MeasuredSection) -> LoadedPatch:
    """Read a patch's takes, check them, and join them through their reference and calibration.

    Parameters
    ----------
    patch : MeasuredSection

    Returns
    -------
    LoadedPatch
    """
    air, reader = _build_air(patch), TakeReader(patch)
    takes, noise_fractions = _read_takes(reader)
    takes, drift = join_takes(takes, is_synchronized=patch.synchronised)
    bins = reader.result_bins
    spectra = [take.spectra.select_bins(bins) for take in takes]
    frequencies = spectra[0].frequencies
    row_names = [name for take in spectra for name in take.channels]
    channel_names = list(dict.fromkeys(row_names))
    channels = np.array(find_channel_indices(row_names, channel_names))
    response = reader.read_calibration(channel_names, frequencies)[channels]
    noise_std = np.vstack([take.get_noise_std() for take in spectra])
    take_indices = np.repeat(np.arange(len(takes)), [len(take.positions) for take in takes])
    positions = _separate_positions(np.vstack([take.positions for take in takes]), take_indices)
    surface_points, surface_normals = _build_surface(patch, positions)
    measurement = Measurement(
        frequencies,
        positions,
        np.vstack([take.values for take in spectra]) / response,
        surface_points=surface_points,
        surface_normals=surface_normals,
        air=air,
        noise_std=noise_std / abs(response) if noise_std.any() else None,
        channels=channels,
        tolerances=patch.tolerances,
        material_prior=patch.prior,
        tube_diameter=patch.tube_diameter,
    )
    logger.info("Loaded %r from %d takes", measurement, len(takes))
    noise_fraction = np.mean(noise_fractions, axis=0)[bins] if noise_fractions else None
    return LoadedPatch(
        measurement, channel_names, take_indices, reader.faults, drift, noise_fraction
    )


def _build_air(patch: MeasuredSection) -> Air:
    if patch.air is None:
        raise InputError(
            "`air` is missing, and an error of 5 °C would shift the result by 0.01. Give the air's "
            "temperature and humidity."
        )
    if not isinstance(patch.air, MeasuredAirSection):  # the study's, which takes no unit
        validate_celsius(patch.air.temperature or 0)
    return patch.air.build_air()


def _build_surface(
    patch: MeasuredSection, positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | tuple[None, None]:
    """Return points and normals of the surface with the patch's `curvature`; None if it is flat."""
    if not (patch.curvature and any(patch.curvature)):
        return None, None
    xx, xy, yy = patch.curvature
    lower, upper = positions[:, :2].min(axis=0), positions[:, :2].max(axis=0)
    width = SURFACE_WIDTH_RATIO * max(np.max(upper - lower), positions[:, 2].max())
    offsets = build_square_grid(FOOTPRINT_POINTS_PER_SIDE, width)
    gradients = offsets @ [[xx, xy], [xy, yy]]
    points = np.column_stack([offsets + (lower + upper) / 2, np.vecdot(gradients, offsets) / 2])
    return points, np.column_stack([-gradients, np.ones(len(offsets))])


def _read_takes(reader: TakeReader) -> tuple[list[Take], list[np.ndarray]]:
    patch, takes, noise_fractions = reader.patch, list[Take](), []
    for section in list_takes(patch):
        take, noise_fraction = reader.read_take(section)
        if take is None:
            continue
        takes.append(take)
        validate_same_bins(takes[0].spectra, take.spectra)
        _validate_phase_reference(patch, takes)
        _validate_not_duplicated(takes)
        if noise_fraction is not None:
            noise_fractions.append(noise_fraction)
    find_channel_indices(
        [normalize_channel_name(name) for name in patch.exclude], list(reader.located_channels)
    )
    # A channel that fails in one take is not relied on in the others.
    faulty = {channel for fault in reader.faults for channel in fault.channels}
    takes = [_drop_channels(take, faulty) for take in takes if {*take.spectra.channels} - faulty]
    if not takes:
        raise InputError("`exclude` lists every microphone. Remove some from it.")
    return takes, noise_fractions


def _drop_channels(take: Take, channels: set[str]) -> Take:
    retained = [name for name in take.spectra.channels if name not in channels]
    positions = take.positions[take.spectra.find_rows(retained)]
    return replace(take, spectra=take.spectra.select_channels(retained), positions=positions)


def _validate_phase_reference(patch: MeasuredSection, takes: list[Take]) -> None:
    first, last = takes[0], takes[-1]
    if (first.reference is None) != (last.reference is None):
        raise InputError(
            f"Only one of {first.name} and {last.name} has a `reference`. Give every take one."
        )
    if not (first.reference or patch.synchronised) and (
        first.spectra.reference != last.spectra.reference
    ):
        raise InputError(
            f"{first.name} is referred to {first.spectra.reference!r}, and {last.name} to "
            f"{last.spectra.reference!r}; expected one phase reference. Export both with the same."
        )


def _validate_not_duplicated(takes: list[Take]) -> None:
    """Compare the last take with the others. A symmetric field is the same only at one height."""
    *previous_takes, take = takes
    for previous in previous_takes:
        is_identical = np.array_equal(previous.spectra.values, take.spectra.values)
        if is_identical and not np.allclose(previous.positions[:, 2], take.positions[:, 2]):
            raise RecordingError(
                f"{previous.name} and {take.name} hold the same signals; expected a recording at "
                "each take's positions. Check the file names."
            )


def _separate_positions(positions: np.ndarray, take_indices: np.ndarray) -> np.ndarray:
    """Shift by 10 µm a microphone that is where another was in a previous take."""
    if len(positions) > MAX_MICROPHONES:
        return positions
    shift_counts = np.zeros(len(positions))
    for first, second in KDTree(positions).query_pairs(MIN_SEPARATION):
        shift_counts[second] += take_indices[first] != take_indices[second]
    return positions + np.outer(shift_counts, [1.1 * MIN_SEPARATION, 0, 0])
