"""A sensitivity of the level at the ears that needs no solver."""

import numpy as np

from zetafield.cabin_models.fem import PressureGradients
from zetafield.guidance.ear_sensitivity import CORRELATION_LENGTH, EarSensitivity


def build_example_sensitivity(names=("floor", "rear", "left"), has_interval=True):
    """Draw the pressure and the gradients at two ears, in 40 bins from 200 to 1,000 Hz.

    Parameters
    ----------
    names : sequence of str
        The surfaces. Each has about twice the influence of the preceding one.
    has_interval : bool
        Whether the surfaces have an uncertainty, except the first.

    Returns
    -------
    EarSensitivity
    """
    frequencies = np.linspace(200, 1000, 40)
    random = np.random.default_rng(0)
    pressure, *factors = random.normal(size=(1 + len(names), 2, 40, 2)) @ [1, 1j]
    gradients = {name: 2**index * (factors[index] - pressure) for index, name in enumerate(names)}
    positions = np.array([[0.4, 0.3, 0.2], [0.2, 0.4, 0.1]])
    stds = dict.fromkeys(names[1:] if has_interval else (), np.linspace(0.01, 0.004, 40))
    response = PressureGradients(frequencies, positions, pressure, gradients)
    return EarSensitivity.from_gradients(response, stds, tolerance=0.5)


def draw_admittance_errors(ears, random):
    """Draw an error of 1/ζ for each inferred surface, as an autoregressive process over octaves.

    Parameters
    ----------
    ears : EarSensitivity
    random : numpy.random.Generator

    Returns
    -------
    dict of str to (F,) complex ndarray
    """
    decays = np.exp(-np.diff(np.log2(ears.frequencies)) / CORRELATION_LENGTH)
    shape = (len(ears.frequencies), len(ears.admittance_stds), 2)
    errors = random.normal(scale=np.sqrt(0.5), size=shape) @ [1, 1j]
    for index, decay in enumerate(decays, 1):
        errors[index] = decay * errors[index - 1] + np.sqrt(1 - decay**2) * errors[index]
    stds = ears.admittance_stds
    return {name: stds[name] * error for name, error in zip(stds, errors.T, strict=True)}
