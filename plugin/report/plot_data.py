"""Serialization of the spectra and of the levels at the ears, for the page's scripts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from zetafield.cabin_models.materials.fitted import MaterialFit
from zetafield.cabin_models.spectrum import ImpedanceSpectrum
from zetafield.guidance.ear_sensitivity import EarSensitivity
from zetafield.inference.reasons import Reason
from zetafield.report.content import ReportSurface
from zetafield.report.ear_tables import ADMITTANCE_STEP
from zetafield.report.encoding import encode_array

ANGLES = (0, 15, 30, 45, 60, 75)  # degrees from the normal
FIT_POINT_COUNT = 120
FIT_BAND_FACTORS = (0.25, 2.0)  # of the lowest and the highest frequency of the data
REASON_INDICES: dict[str, int] = {"": 0} | {reason: index for index, reason in enumerate(Reason, 1)}


def encode_surfaces(surfaces: Sequence[ReportSurface]) -> dict[str, Any]:
    """Encode the spectra for spectra.js.

    A curve is a (3, F) array of Re ζ, Im ζ and the expected error of 1/ζ.

    Parameters
    ----------
    surfaces : sequence of ReportSurface

    Returns
    -------
    dict
        JSON-serializable. The entry of a surface without a spectrum is None.
    """
    return {
        "angles": ANGLES,
        "reasons": [None, *({"cause": item.cause, "remedy": item.remedy} for item in Reason)],
        "surfaces": [_encode_surface(surface) for surface in surfaces],
    }


def encode_ears(ears: EarSensitivity) -> dict[str, Any]:
    """Encode the levels and the sensitivities for ears.js.

    Parameters
    ----------
    ears : EarSensitivity

    Returns
    -------
    dict
        JSON-serializable. An ear's array has one row for the level in dB, and one for each bound of
        its interval, if any.
    """

    def encode_levels(levels: np.ndarray, interval: np.ndarray) -> list[str]:
        rows = np.stack([levels, *(interval if ears.has_interval else ())], axis=1)
        return list(map(encode_array, rows))

    return {
        "frequencies": ears.frequencies.tolist(),
        "levels": encode_levels(ears.levels, ears.level_interval),
        "bands": ears.bands,
        "bandLevels": encode_levels(ears.band_levels, ears.band_level_interval),
        "admittanceStep": ADMITTANCE_STEP,
        "sensitivities": [
            {"name": name, "values": encode_array(ADMITTANCE_STEP * surface.sensitivity)}
            for name, surface in ears.surfaces.items()
        ],
    }


def _encode_surface(surface: ReportSurface) -> dict[str, Any] | None:
    if (spectrum := surface.spectrum) is None:
        return None
    reference = None
    if surface.reference is not None:
        frequencies, zeta = surface.reference
        curve = _encode_curve(zeta, np.zeros(len(zeta)))
        reference = {"frequencies": frequencies.tolist(), "curve": curve}
    return {
        "frequencies": spectrum.frequencies.tolist(),
        "dependsOnAngle": surface.depends_on_angle,
        "mean": _encode_spectrum(spectrum, ANGLES),
        "patches": [_encode_spectrum(patch, ANGLES[:1]) for patch in surface.patches],
        "reference": reference,
        "fit": _encode_fit(spectrum.material_fit) if spectrum.material_fit else None,
    }


def _encode_spectrum(spectrum: ImpedanceSpectrum, angles: Sequence[int]) -> dict[str, Any]:
    return {
        "reasonIndices": encode_array([REASON_INDICES[item] for item in spectrum.reasons], "u1"),
        "randomAbsorption": encode_array(spectrum.random_incidence_absorption),
        "curve": _encode_curve(spectrum.zeta, spectrum.admittance_std),
        "angleCurves": [
            _encode_curve(spectrum.get_zeta(angle), spectrum.get_admittance_std(angle))
            for angle in np.radians(angles if spectrum.angular_response else [])
        ],
    }


def _encode_fit(fit: MaterialFit) -> dict[str, Any]:
    lower, upper = np.multiply(fit.band, FIT_BAND_FACTORS)
    frequencies = np.geomspace(lower, upper, FIT_POINT_COUNT).round(2)
    return {
        "frequencies": frequencies.tolist(),
        "angleCurves": [
            _encode_curve(
                fit.get_zeta(frequencies, angle), fit.get_admittance_std(frequencies, angle)
            )
            for angle in np.radians(ANGLES)
        ],
    }


def _encode_curve(zeta: np.ndarray, admittance_std: np.ndarray) -> str:
    return encode_array([zeta.real, zeta.imag, admittance_std])
