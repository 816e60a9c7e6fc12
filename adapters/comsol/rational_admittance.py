"""A rational admittance as the properties of COMSOL's time-domain Impedance feature."""

from dataclasses import dataclass
from math import pi

import numpy as np
from numpy.typing import ArrayLike

from zetafield.cabin_models.validation import InputError, validate_array

TRANSIENT_PHYSICS_TYPES = ("TransientPressureAcoustics", "PressureAcousticsTimeExplicit")
RATIONAL_MODEL = "RationalApproximation"  # the ImpedanceModel, from COMSOL 6.2


@dataclass(frozen=True)
class RationalBoundary:
    """A time-domain boundary condition on COMSOL's boundaries.

    Attributes
    ----------
    name : str
        Of the surface.
    boundary_numbers : list of int
        In a script, an empty list stands for the selection whose label is `name`.
    constant : str
        The property Y_inf.
    arrays : dict of str to list of str
        The properties R, xi, Q and zeta.
    """

    name: str
    boundary_numbers: list[int]
    constant: str
    arrays: dict[str, list[str]]


def build_rational_boundary(
    name: str,
    boundary_numbers: list[int],
    *,
    constant: float,
    real_poles: ArrayLike = (),
    real_residues: ArrayLike = (),
    complex_poles: ArrayLike = (),
    complex_residues: ArrayLike = (),
) -> RationalBoundary:
    """Convert Y(s) = d + Σ r/(s − p) + Σ [q/(s − z) + q*/(s − z*)], with s = jω, to COMSOL's form.

    COMSOL's form has jf in place of s, and a factor ½ before the last sum. Stability is validated;
    passivity is not.

    Parameters
    ----------
    name, boundary_numbers
        The attributes of `RationalBoundary`.
    constant : float
        d, in m/(Pa·s). Y is the normal velocity over the pressure, and is not normalized by ρc.
    real_poles, real_residues : (R,) array_like
        p in rad/s, and r in m/(Pa·s) × rad/s.
    complex_poles, complex_residues : (C,) complex array_like
        z and q, in the same units. Each conjugate pair is listed once.

    Returns
    -------
    RationalBoundary
    """
    (constant,) = validate_array("constant", [constant], (1,))
    real_poles, real_residues = _validate_terms("real", real_poles, real_residues, float)
    complex_poles, complex_residues = _validate_terms(
        "complex", complex_poles, complex_residues, complex
    )
    if np.isin(complex_poles.conj(), complex_poles).any():
        raise InputError(
            f"complex_poles is {complex_poles.tolist()}, with a real pole or both poles of a "
            "conjugate pair. List each pair once."
        )
    arrays = {
        "R": real_residues / (2 * pi),
        "xi": real_poles / (2 * pi),
        "Q": complex_residues / pi,
        "zeta": complex_poles / (2 * pi),
    }
    texts = {key: list(map(_format_number, values.tolist())) for key, values in arrays.items()}
    return RationalBoundary(name, boundary_numbers, _format_number(float(constant)), texts)


def _validate_terms(
    term_type: str, poles: ArrayLike, residues: ArrayLike, dtype: type
) -> tuple[np.ndarray, np.ndarray]:
    if not np.size(poles) and not np.size(residues):
        return np.empty(0, dtype), np.empty(0, dtype)
    poles = validate_array(f"{term_type}_poles", poles, (None,), dtype)
    if (unstable_poles := poles[poles.real >= 0]).size:
        raise InputError(
            f"{term_type}_poles has {unstable_poles[0]:g} rad/s; expected a negative real part, as "
            "a transient solution would diverge. Fit with stable poles."
        )
    return poles, validate_array(f"{term_type}_residues", residues, poles.shape, dtype)


def _format_number(value: complex) -> str:
    """All digits are written, as the terms may nearly cancel. A parameter can shadow i."""
    return f"{value.real!r}{value.imag:+}*sqrt(-1)" if isinstance(value, complex) else repr(value)
