"""The estimated set-up errors of measured patches, as text for a terminal."""

import math

from zetafield.virtual_array.setup import SetupErrors, SetupTolerances

# For each reported field of `SetupErrors`: its label, its unit, and the factor from SI to that.
SETUP_QUANTITIES = {
    "standoff": ("stand-off", "mm", 1000.0),
    "tilt": ("tilt", "deg", math.degrees(1)),
    "temperature": ("air", "K", 1.0),
    "layer_spacing": ("layer spacing", "mm", 1000.0),
}
MAX_ERROR_RATIO = 3.0  # tolerances, beyond which an error is noted


def format_setup_errors(errors: SetupErrors) -> dict[str, str]:
    """Format each of `SETUP_QUANTITIES` as actual minus specified, with its standard deviation.

    Parameters
    ----------
    errors : SetupErrors

    Returns
    -------
    dict of str to str
        By the name of the field. The values are in the units of `SETUP_QUANTITIES`.
    """
    cells = {}
    for name, (_, _, factor) in SETUP_QUANTITIES.items():
        value, std = getattr(errors, name)
        cells[name] = f"{factor * value:z.2f} +/- {factor * std:.2f}"
    return cells


def describe_large_errors(errors: SetupErrors, tolerances: SetupTolerances) -> list[str]:
    """Name the errors that surely exceed `MAX_ERROR_RATIO` tolerances, in lower-case notes."""
    cells, notes = format_setup_errors(errors), []
    for name, (label, unit, factor) in SETUP_QUANTITIES.items():
        (value, std), tolerance = getattr(errors, name), getattr(tolerances, name)
        if abs(value) - 2 * std > MAX_ERROR_RATIO * tolerance > 0:
            notes.append(
                f"the {label} is {cells[name]} {unit} off its description, far outside its "
                f"tolerance of {factor * tolerance:.2g} {unit}. Check both."
            )
    return notes
