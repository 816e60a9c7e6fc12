"""Absorption coefficients in octaves and third octaves."""

from dataclasses import dataclass

import numpy as np

from zetafield.cabin_models.absorption import absorption
from zetafield.cabin_models.angular_response import ANGLES, AngularResponse
from zetafield.cabin_models.broadband.extension import ExtendedSpectrum, extend_spectrum

NOMINAL_MANTISSAS = (1.0, 1.25, 1.6, 2.0, 2.5, 3.15, 4.0, 5.0, 6.3, 8.0)  # IEC 61260-1
THIRD_OCTAVE_NUMBERS = np.arange(44)  # the exact centre is 10^(n/10) Hz
POINTS_PER_THIRD_OCTAVE = 12


@dataclass(frozen=True, eq=False, kw_only=True)
class BandAbsorption:
    """α averaged over the logarithm of frequency in each of B bands.

    Attributes
    ----------
    centres : (B,) ndarray
        Nominal, in Hz.
    normal, normal_std : (B,) ndarray
        α at normal incidence, and its standard deviation.
    diffuse, diffuse_std : (B,) ndarray
        α in a diffuse field, and its standard deviation.
    measured_fraction : (B,) ndarray
        Of each band, the part between the outermost trusted bins. The rest is extrapolated.
    """

    centres: np.ndarray
    normal: np.ndarray
    normal_std: np.ndarray
    diffuse: np.ndarray
    diffuse_std: np.ndarray
    measured_fraction: np.ndarray

    def __repr__(self) -> str:
        return f"<BandAbsorption: {len(self.centres)} bands>"


def compute_band_absorption(
    source: ExtendedSpectrum, band: tuple[float, float], third_octave_count: int
) -> BandAbsorption:
    """Average α in the bands whose nominal centres lie in `band`.

    The diffuse α is that of the trim itself, with its dependence on the angle.

    Parameters
    ----------
    source : ExtendedSpectrum
    band : (float, float)
        In Hz.
    third_octave_count : int
        The width of a band: 3 for octaves, or 1.

    Returns
    -------
    BandAbsorption
    """
    numbers = THIRD_OCTAVE_NUMBERS[::third_octave_count]
    centres = (np.take(NOMINAL_MANTISSAS, numbers % 10) * 10.0 ** (numbers // 10)).round(2)
    is_included = centres == centres.clip(*band)
    point_count = POINTS_PER_THIRD_OCTAVE * third_octave_count
    offsets = (np.arange(point_count) - (point_count - 1) / 2) / POINTS_PER_THIRD_OCTAVE
    frequencies = 10 ** ((numbers[is_included, None] + offsets).ravel() / 10)
    alpha, std = _compute_absorption(source, frequencies)
    is_measured = frequencies == frequencies.clip(*source.band)
    # The errors within a band are taken as fully correlated.
    means = np.vstack([alpha, std, is_measured]).reshape(5, -1, point_count).mean(axis=2)
    return BandAbsorption(
        centres=centres[is_included],
        normal=means[0],
        diffuse=means[1],
        normal_std=means[2],
        diffuse_std=means[3],
        measured_fraction=means[4],
    )


def _compute_absorption(
    source: ExtendedSpectrum, frequencies: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (2, F) α at normal incidence and in a diffuse field, and its (2, F) std."""
    if not frequencies.size:
        return np.empty((2, 0)), np.empty((2, 0))
    is_local = source.angle is None
    curves = [source] if is_local else [extend_spectrum(source.spectrum, item) for item in ANGLES]
    admittance = np.array([curve.compute_admittance(frequencies) for curve in curves])
    std = np.array([curve.compute_admittance_std(frequencies) for curve in curves])
    shifted_alphas = []
    for direction in (0, 1, 1j):
        values = admittance + direction * std / np.sqrt(2)
        values = np.broadcast_to(values, (len(ANGLES), len(frequencies)))
        diffuse = AngularResponse(values, std).diffuse_absorption
        shifted_alphas.append(np.array([absorption(1 / values[0]), diffuse]))
    alpha, real_shifted, imag_shifted = shifted_alphas
    return alpha, np.hypot(real_shifted - alpha, imag_shifted - alpha)
