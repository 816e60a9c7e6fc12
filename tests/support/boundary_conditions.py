"""Results with a known impedance, and unit systems, for the tests of boundary condition writers."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from zetafield.cabin_models.air import STANDARD_AIR
from zetafield.cabin_models.angular_response import ANGLES, AngularResponse
from zetafield.cabin_models.materials import JohnsonChampouxAllard
from zetafield.cabin_models.spectrum import ImpedanceSpectrum
from zetafield.inference.material_fit import fit_material
from zetafield.results.stored import StoredResults, StoredSurface

from tests.support.common import build_spectrum

# ζ = 2 − j in air of 1.25 kg/m³ and 340 m/s.
EXPECTED_IMPEDANCE = 850 - 425j  # Pa·s/m
FOAM = JohnsonChampouxAllard(
    thickness=0.05,
    resistivity=9000,
    porosity=0.97,
    tortuosity=1.3,
    viscous_length=1.2e-4,
    thermal_length=2.8e-4,
)


class DeckUnits(NamedTuple):
    """The factors convert from SI to the deck's units."""

    length_unit: str
    length_factor: float
    air_density: float
    impedance_factor: float
    frequency_factor: float


DECK_UNITS = {
    "m-kg-s": DeckUnits("m", 1, 1.2, 1, 1),
    "mm-t-s": DeckUnits("mm", 1000, 1.2e-12, 1e-9, 1),
    "mm-kg-s": DeckUnits("mm", 1000, 1.2e-9, 1e-6, 1),
    "mm-kg-ms": DeckUnits("mm", 1000, 1.2e-9, 1e-9, 1e-3),
    "in-lbf-s": DeckUnits("in", 1 / 0.0254, 1.123e-7, 0.0254 / 6894.757, 1),  # psi·s/in
}


def build_reference_spectrum():
    """Return ζ = 2 − j from 100 to 400 Hz, with a wrong and untrusted value at 200 Hz."""
    return build_spectrum([2 - 1j, 99, 2 - 1j, 2 - 1j], ["", "too noisy", "", ""])


def select_measured_rows(frequencies, values):
    """Return the values of a table's rows at the trusted bins of the reference spectrum."""
    is_measured = np.isclose(np.asarray(frequencies)[:, None], [100, 300, 400]).any(axis=1)
    assert is_measured.sum() >= 3
    return np.asarray(values)[is_measured]


def build_results(spectra):
    """Return results without patches, from spectra by surface name."""
    surfaces = {
        name: StoredSurface(spectrum, [], np.empty((0, 3)), None)
        for name, spectrum in spectra.items()
    }
    return StoredResults(surfaces, [], {})


def build_reference_results(*names):
    """Return results with the reference spectrum on each named surface."""
    return build_results({name: build_reference_spectrum() for name in names})


def measure_material(material, frequencies, relative_std=0.003, seed=0, *, has_angles=False):
    """Return the spectrum of a material with independent noise, optionally at every angle."""
    frequencies = np.asarray(frequencies, float)
    angles = ANGLES if has_angles else ANGLES[:1]
    admittance = 1 / np.array([material.zeta(frequencies, STANDARD_AIR, angle) for angle in angles])
    std = relative_std * (abs(admittance) + 0.1)
    noise = np.random.default_rng(seed).normal(0, 0.5**0.5, (len(frequencies), 2)) @ [1, 1j]
    admittance = admittance + std * noise
    return ImpedanceSpectrum(
        frequencies=frequencies,
        zeta=1 / admittance[0],
        admittance_std=std[0],
        reasons=np.full(len(frequencies), "", object),
        air=STANDARD_AIR,
        angular_response=AngularResponse(admittance, std) if has_angles else None,
    )


@cache
def measure_foam():
    """Return a spectrum of `FOAM` from 200 to 1,000 Hz at every angle, with its material fit."""
    spectrum = measure_material(FOAM, np.linspace(200, 1000, 17), has_angles=True)
    return replace(spectrum, material_fit=fit_material(spectrum))
