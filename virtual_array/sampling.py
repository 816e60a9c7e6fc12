"""Virtual measurements: sampling of a field at the microphones of placed arrays."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.field import PressureField, get_capabilities
from zetafield.cabin_models.validation import InputError, validate_frequencies
from zetafield.virtual_array.direct_sampling import DirectSampler
from zetafield.virtual_array.local_cells import CellIndex
from zetafield.virtual_array.measurement import Measurement
from zetafield.virtual_array.placement import Placement
from zetafield.virtual_array.registration import validate_registration
from zetafield.virtual_array.resampling import Resampler
from zetafield.virtual_array.setup import SetupTolerances

ALL_BINS = slice(None)


def sample(
    cabin: Cabin,
    field: PressureField,
    placements: Sequence[Placement],
    bins: np.ndarray | slice = ALL_BINS,
) -> Iterator[Measurement]:
    """Sample a field at the microphones of each placement.

    A nodal field is resampled with a wave fit, and any other field is evaluated. The pressures of
    a finite-element solution are corrected for its mesh, and the estimate of the remaining error
    becomes the measurement's `noise_std` and `solver_std`.

    Parameters
    ----------
    cabin : Cabin
    field : PressureField
        Its `air` is required.
    placements : sequence of Placement
    bins : ndarray or slice
        An index into the field's frequencies.

    Returns
    -------
    iterator of Measurement
        One for each placement.

    Raises
    ------
    InputError
        If a nodal field is offset from the cabin's mesh.
    """
    return (sampler() for sampler in build_samplers(cabin, field, placements, bins))


def build_samplers(
    cabin: Cabin,
    field: PressureField,
    placements: Sequence[Placement],
    bins: np.ndarray | slice = ALL_BINS,
) -> list[Callable[[], Measurement]]:
    """Defer `sample` for each placement, so that one can fail or be skipped independently.

    Parameters
    ----------
    cabin : Cabin
    field : PressureField
        Its `air` is required.
    placements : sequence of Placement
    bins : ndarray or slice
        An index into the field's frequencies.

    Returns
    -------
    list of callable
        For each placement, a function without arguments that returns its measurement.
    """
    air = field.air
    if air is None:
        raise InputError(
            "The field's `air` is None; expected its sound speed and density. Give the field "
            "`air`, or use estimate_air."
        )

    bin_indices = np.arange(len(field.frequencies))[bins]
    frequencies = validate_frequencies(field.frequencies[bin_indices])
    cells = CellIndex(cabin)
    sampler: Resampler | DirectSampler
    if nodal_field := get_capabilities(field).nodal_field:
        validate_registration(cabin, nodal_field.tree)
        sampler = Resampler(cells, nodal_field, air, bin_indices)
    else:
        sampler = DirectSampler.from_field(cells, field, placements, air, bin_indices)

    def build_measurement(placement: Placement) -> Measurement:
        pressure, noise_std, solver_std = sampler.sample_array(placement)
        return Measurement(
            frequencies=frequencies,
            positions=placement.positions,
            pressure=pressure,
            surface_points=placement.surface_points,
            surface_normals=placement.surface_normals,
            tolerances=SetupTolerances.exact(),
            air=air,
            noise_std=noise_std,
            solver_std=solver_std,
        )

    return [partial(build_measurement, placement) for placement in placements]
