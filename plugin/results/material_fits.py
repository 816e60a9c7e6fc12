"""The boundary condition of a surface's spectrum, at every frequency."""

from dataclasses import replace

from zetafield.cabin_models.broadband.extension import (
    ExtendedSpectrum,
    extend_spectrum,
)
from zetafield.cabin_models.spectrum import ImpedanceSpectrum
from zetafield.inference.material_fit import can_fit_material, fit_material


def extend_surface_spectrum(
    spectrum: ImpedanceSpectrum, angle: float | None = None
) -> ExtendedSpectrum:
    """Continue a spectrum to every frequency, after fitting a material if it has none.

    Parameters
    ----------
    spectrum : ImpedanceSpectrum
    angle : float, optional
        In radians; see `extend_spectrum`.

    Returns
    -------
    ExtendedSpectrum
    """
    has_weights = (spectrum.admittance_std[spectrum.trusted] > 0).all()
    if spectrum.material_fit is None and can_fit_material(spectrum) and has_weights:
        spectrum = replace(spectrum, material_fit=fit_material(spectrum))
    return extend_spectrum(spectrum, angle)
