"""The channels of each take of a measured patch, and their positions."""

from pathlib import Path

import numpy as np

from zetafield.adapters.common.units import get_metres_per_unit
from zetafield.adapters.recordings.channel_tables import read_channel_map
from zetafield.cabin_models.validation import InputError
from zetafield.config.array_keys import ArraySection
from zetafield.config.measured_keys import MeasuredSection, TakeSection
from zetafield.virtual_array.geometry import TwoLayerArray
from zetafield.virtual_array.signals.takes import (
    Signals,
    Spectra,
    format_channels,
    normalize_channel_name,
    validate_distinct_channels,
)

MAX_ARRAY_WIDTH = 1.5  # m
GRID_SIZES = (3, 4)  # that a channel count implies


def list_takes(patch: MeasuredSection) -> list[TakeSection]:
    """Express `recording`, `layers` or `takes` as takes, each with its channels and reference.

    Parameters
    ----------
    patch : MeasuredSection

    Returns
    -------
    list of TakeSection
        The name of `reference` is normalized.
    """
    takes = list(patch.takes or ())
    if patch.recording:
        takes = [TakeSection.model_construct(recording=patch.recording)]
    if patch.layers:
        patch.array.override_array(TwoLayerArray())  # validates the ranges
        heights = 0.0, _get_required_length(patch.array, "d2")
        takes = [
            TakeSection.model_construct(recording=repeats, offset=(0.0, 0.0, height))
            for repeats, height in zip(patch.layers, heights, strict=True)
        ]
    completed_takes = []
    for take in takes:
        reference = take.reference or patch.reference
        changes = {
            "channels": take.channels or patch.channels,
            "reference": reference and normalize_channel_name(reference),
        }
        completed_takes.append(take.model_copy(update=changes))
    return completed_takes


def locate_microphones(
    patch: MeasuredSection, take: TakeSection, recording: Spectra | Signals
) -> dict[str, np.ndarray]:
    """Find the position of each channel but the reference.

    Parameters
    ----------
    patch : MeasuredSection
    take : TakeSection
        From `list_takes`.
    recording : Spectra or Signals
        The take's first repeat.

    Returns
    -------
    dict of str to (3,) ndarray
        In m, over the surface z = 0. Excluded channels are included.
    """
    channels, positions = _read_channel_positions(patch, take, recording)
    validate_distinct_channels(channels)
    if positions.shape[1] == 2:
        if patch.recording:
            raise InputError("The channel map has no column z. Add each microphone's height.")
        lower_height = _get_required_length(patch.array, "d1")
        positions = np.pad(positions, ((0, 0), (0, 1)), constant_values=lower_height)
    is_microphone = np.array(channels) != take.reference
    if not is_microphone.any():
        raise InputError(
            f"`reference` is {take.reference}, which is the take's only microphone. Name a "
            "loopback or a fixed microphone."
        )
    channels, positions = np.array(channels)[is_microphone].tolist(), positions[is_microphone]
    if (width := np.ptp(positions, axis=0).max()) > MAX_ARRAY_WIDTH:
        raise InputError(
            f"The microphones span {width:g} m; expected at most {MAX_ARRAY_WIDTH:g} m. Give their "
            "length_unit, such as mm."
        )
    if take.turn:
        lateral = positions[:, :2] @ [1, 1j]
        centre = (positions.min(axis=0) + positions.max(axis=0))[:2] @ [0.5, 0.5j]
        lateral = centre + (lateral - centre) * np.exp(1j * np.radians(take.turn))
        positions = np.column_stack([lateral.real, lateral.imag, positions[:, 2]])
    return dict(zip(channels, positions + take.offset, strict=True))


def _read_channel_positions(
    patch: MeasuredSection, take: TakeSection, recording: Spectra | Signals
) -> tuple[list[str], np.ndarray]:
    """Take positions in m from the take, else its map, else the recording, else the grid."""
    if isinstance(take.channels, Path):
        if take.positions:
            raise InputError(
                f"The take has `positions` and the channel map {take.channels.name}. Remove one, "
                "or list the take's `channels`."
            )
        channels, positions, unit = read_channel_map(take.channels)
    elif (
        not (take.channels or take.positions)
        and isinstance(recording, Spectra)
        and recording.positions is not None
    ):
        channels, positions, unit = recording.channels, recording.positions, recording.length_unit
    else:
        channels, unit = _list_channels(take, recording), "m"
        positions = np.array(take.positions or _build_grid_positions(patch, take, channels))
        if len(positions) != len(channels):
            raise InputError(
                f"The take has {len(positions)} positions and {format_channels(channels)}; "
                "expected one position for each. List the microphones as `channels`."
            )
    return channels, positions * get_metres_per_unit(unit or patch.length_unit or "m")


def _list_channels(take: TakeSection, recording: Spectra | Signals) -> list[str]:
    if take.channels:
        return [normalize_channel_name(name) for name in take.channels]
    channels = [name for name in recording.channels if name != take.reference]
    if all(name.isdecimal() for name in channels):
        channels.sort(key=int)
    return channels


def _build_grid_positions(
    patch: MeasuredSection, take: TakeSection, channels: list[str]
) -> np.ndarray:
    """Return positions row by row: x varies fastest, then y, then the layer."""
    if patch.tube_diameter is not None:
        return _build_tube_positions(patch, channels)
    layer_counts = [2] if patch.recording else [1] if patch.layers else [1, 2]
    grids = {
        layer_count * size**2: (size, layer_count)
        for layer_count in layer_counts
        for size in ([patch.array.size] if patch.array.size else GRID_SIZES)
    }
    if len(channels) not in grids:
        if take.reference and not take.channels and len(channels) + 1 in grids:
            raise InputError(
                f"`reference` is {take.reference}, one of the {len(channels) + 1} microphones of "
                "the grid; expected a further channel. Name a loopback or a fixed microphone."
            )
        raise InputError(
            f"The recording has {len(channels)} channels; expected "
            f"{' or '.join(map(str, grids))}, one for each microphone. List the microphones as "
            "`channels`, and name any `reference` channel; for another layout, give a channel map."
        )
    size, layer_count = grids[len(channels)]
    keys = ("d1", "d2", "spacing") if layer_count == 2 else ("d1", "spacing")
    lengths = {key: _get_required_length(patch.array, key) for key in keys}
    array = TwoLayerArray(size=size, **lengths)
    return array.positions[: len(channels), [1, 0, 2]]


def _build_tube_positions(patch: MeasuredSection, channels: list[str]) -> np.ndarray:
    """Return the positions of a tube's two microphones, or of the one that is moved."""
    expected_count = 1 if patch.layers else 2
    if len(channels) != expected_count:
        raise InputError(
            f"The tube's recording has {len(channels)} channels; expected {expected_count}, the "
            "one nearest to the sample first. For more, give a channel map with each distance as z."
        )
    distances = np.cumsum([_get_required_length(patch.array, key) for key in ("d1", "d2")])
    return np.outer(distances[:expected_count], [0, 0, 1])


def _get_required_length(array: ArraySection, key: str) -> float:
    """A real array's dimensions have no default, as a wrong one would go unnoticed."""
    if (length := getattr(array, key)) is None:
        raise InputError(f"array.{key} is missing. Give it in metres, or give a channel map.")
    TwoLayerArray(**{key: length})  # validates the range
    return length
