"""Transfer matrices of fluid layers and thin sheets, as maps from one admittance to the next.

All quantities are relative to the air, for a time factor exp(+jωt): β = ρc·v/p, density over ρ,
and compressibility over 1/(ρc²). `sine_squared` is the squared lateral wavenumber over k², which
is sin²θ for a plane wave and exceeds 1 for an evanescent one. All arguments broadcast.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from zetafield.cabin_models.air import HEAT_CAPACITY_RATIO, Air

DYNAMIC_VISCOSITY = 1.82e-5  # Pa·s, air at 20 °C
PRANDTL_NUMBER = 0.71

Values = np.ndarray | float


class Fluid(NamedTuple):
    """The complex relative density and compressibility of an equivalent fluid."""

    density: np.ndarray | float
    compressibility: np.ndarray | float


AIR_FLUID = Fluid(1.0, 1.0)


def compute_miki_fluid(frequencies: np.ndarray, resistivity: Values) -> Fluid:
    """Evaluate Miki's (1990) power laws for fibrous material.

    Parameters
    ----------
    frequencies : ndarray
        In Hz.
    resistivity : float or ndarray
        Flow resistivity in Pa·s/m².

    Returns
    -------
    Fluid
    """
    ratio = frequencies / resistivity
    impedance = 1 + (0.070 - 0.107j) * ratio**-0.632
    refractive_index = 1 + (0.109 - 0.160j) * ratio**-0.618
    return Fluid(refractive_index * impedance, refractive_index / impedance)


def compute_jca_fluid(
    frequencies: np.ndarray,
    air: Air,
    *,
    resistivity: Values,
    porosity: Values,
    tortuosity: Values,
    viscous_length: Values,
    thermal_length: Values,
) -> Fluid:
    """Evaluate the Johnson-Champoux-Allard model of a porous material with a rigid frame.

    Parameters
    ----------
    frequencies : ndarray
        In Hz.
    air : Air
    resistivity : float or ndarray
        Flow resistivity in Pa·s/m².
    porosity, tortuosity : float or ndarray
    viscous_length, thermal_length : float or ndarray
        Characteristic lengths in m.

    Returns
    -------
    Fluid
    """
    inertia = 2j * np.pi * frequencies * air.density
    static_drag = resistivity * porosity / tortuosity
    drag = np.sqrt(static_drag**2 + 4 * DYNAMIC_VISCOSITY * inertia / viscous_length**2)
    thermal = PRANDTL_NUMBER * inertia * thermal_length**2 / (8 * DYNAMIC_VISCOSITY)
    conduction = 1 + np.sqrt(1 + thermal / 2) / thermal
    return Fluid(
        tortuosity * (1 + drag / inertia) / porosity,
        porosity * (HEAT_CAPACITY_RATIO - (HEAT_CAPACITY_RATIO - 1) / conduction),
    )


def transfer_through_fluid(
    backing: ArrayLike, fluid: Fluid, phase_thickness: np.ndarray, sine_squared: ArrayLike
) -> np.ndarray:
    """Return the admittance on top of a fluid layer.

    β = (β₀ + ju(C − s/ρ)) / (1 + juρβ₀), with u = kd·tan(q)/q and q² = (kd)²(ρC − s). As u is even
    in q, the branch of the root does not matter.

    Parameters
    ----------
    backing : complex array_like
        The admittance β₀ behind the layer; 0 for a rigid wall.
    fluid : Fluid
    phase_thickness : ndarray
        kd: the air's wavenumber times the layer's thickness.
    sine_squared : array_like

    Returns
    -------
    complex ndarray
    """
    normal_squared = fluid.density * fluid.compressibility - np.asarray(sine_squared) + 1e-30j
    normal = _compute_any_root(normal_squared)
    # tan(x + jy) = sine/cosine, which takes a quarter of the time of NumPy's complex tangent.
    real_tangent = np.tan(phase_thickness * normal.real)
    hyperbolic_tangent = np.tanh(phase_thickness * normal.imag)
    sine = _make_complex(real_tangent, hyperbolic_tangent)
    cosine = _make_complex(1.0, -real_tangent * hyperbolic_tangent)
    numerator = sine * normal * (1j / fluid.density)
    if not np.any(backing):
        return numerator / cosine
    return (backing * cosine + numerator) / (
        cosine + sine * (1j * fluid.density) * backing / normal
    )


def _make_complex(real: np.ndarray | float, imaginary: np.ndarray) -> np.ndarray:
    values = np.empty(np.shape(imaginary), complex)
    values.real, values.imag = real, imaginary
    return values


def _compute_any_root(values: np.ndarray) -> np.ndarray:
    """A square root of either sign, in a fifth of the time of NumPy's principal one."""
    larger = np.sqrt((abs(values) + abs(values.real)) / 2)
    smaller, is_positive = values.imag / (2 * larger), values.real >= 0
    return _make_complex(
        np.where(is_positive, larger, smaller), np.where(is_positive, smaller, larger)
    )


def transfer_through_sheet(
    backing: ArrayLike, frequencies: np.ndarray, air: Air, *, resistance: Values, mass: Values
) -> np.ndarray:
    """Return the admittance on top of a thin limp sheet.

    The sheet's impedance is in series with the backing: 1/Z = 1/resistance + 1/(jω·mass).

    Parameters
    ----------
    backing : complex array_like
        The admittance behind the sheet.
    frequencies : ndarray
        In Hz.
    air : Air
    resistance : float or ndarray
        Flow resistance in Pa·s/m; infinity for an impervious sheet.
    mass : float or ndarray
        In kg/m²; infinity for a sheet that does not move.

    Returns
    -------
    complex ndarray
    """
    sheet = air.impedance * (1 / resistance - 1j / (2 * np.pi * frequencies * mass))
    return sheet * backing / (sheet + backing)
