"""A fitted material as a spectrum, so that it can be compared and exported like a measured one."""

from dataclasses import dataclass

import numpy as np

from zetafield.cabin_models.angular_response import ANGLES, AngularResponse
from zetafield.cabin_models.materials.fitted_layers import FittedMaterial
from zetafield.cabin_models.spectrum import ImpedanceSpectrum

BINS_PER_OCTAVE = 24


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ModelSpectrum(ImpedanceSpectrum):
    """The values of a fitted material over the band of its data. None of its bins is measured.

    Attributes
    ----------
    angle : float
        The angle of incidence of `zeta`, in radians.
    """

    angle: float


def sample_material(material: FittedMaterial) -> ModelSpectrum:
    """Evaluate `material` at logarithmically spaced bins."""
    fit, (low, high) = material.fit, material.fit.band
    frequencies = np.geomspace(low, high, int(BINS_PER_OCTAVE * np.log2(high / low)) + 2)
    return ModelSpectrum(
        frequencies=frequencies,
        zeta=fit.get_zeta(frequencies, material.angle),
        admittance_std=fit.get_admittance_std(frequencies, material.angle),
        reasons=np.full(len(frequencies), ""),
        air=fit.air,
        angular_response=AngularResponse(
            np.array([1 / fit.get_zeta(frequencies, angle) for angle in ANGLES]),
            np.array([fit.get_admittance_std(frequencies, angle) for angle in ANGLES]),
        ),
        material_fit=fit,
        angle=material.angle,
    )
