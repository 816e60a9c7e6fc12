"""The angular responses of a surface and its patches, as a NumPy archive."""

from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import TypeVar
from zipfile import BadZipFile
from zlib import error as DecompressionError

import numpy as np

from zetafield.adapters.common.input_files import input_file_context
from zetafield.cabin_models.angular_response import ANGLES, AngularResponse
from zetafield.cabin_models.spectrum import ImpedanceSpectrum
from zetafield.cabin_models.validation import InputError

SpectrumType = TypeVar("SpectrumType", bound=ImpedanceSpectrum)


def write_angle_file(path: Path, spectra: Sequence[ImpedanceSpectrum]) -> None:
    """Write the responses, with the CSV values that they belong to.

    Parameters
    ----------
    path : Path
    spectra : sequence of ImpedanceSpectrum
        The surface's, then each patch's. All have the same frequencies.
    """
    responses = [spectrum.angular_response for spectrum in spectra]
    empty = np.zeros((len(ANGLES), len(spectra[0].frequencies)))
    np.savez(
        path,
        frequencies=spectra[0].frequencies,
        angles=ANGLES,
        zeta=[spectrum.zeta for spectrum in spectra],
        trusted=[spectrum.trusted for spectrum in spectra],
        has_response=[response is not None for response in responses],
        admittance=[response.admittance if response else empty for response in responses],
        admittance_std=[response.std if response else empty for response in responses],
    )


class AngleFile:
    """The content that `write_angle_file` wrote.

    Parameters
    ----------
    path : Path
    """

    def __init__(self, path: Path) -> None:
        with input_file_context(path):
            content = path.read_bytes()
        try:
            archive = np.load(BytesIO(content))
            self._frequencies = archive["frequencies"].reshape(-1)
            self._has_response = archive["has_response"].reshape(-1)
            count, bin_count = len(self._has_response), len(self._frequencies)
            self._zeta, self._trusted = (
                archive[name].reshape(count, bin_count) for name in ("zeta", "trusted")
            )
            self._admittance, self._std = (
                archive[name].reshape(count, len(ANGLES), bin_count)
                for name in ("admittance", "admittance_std")
            )
        except (ValueError, LookupError, EOFError, BadZipFile, DecompressionError) as error:
            raise InputError(
                f"{path} is damaged ({error}). Restore the file, or run the study again."
            ) from None

    def attach_response(self, spectrum: SpectrumType, number: int) -> SpectrumType:
        """Copy a spectrum that was read from a CSV file, with its angular response.

        Where a user has edited ζ, every angle changes by as much. Any edit removes the material
        fit, which describes the previous values.

        Parameters
        ----------
        spectrum : ImpedanceSpectrum
        number : int
            0 for the surface, else the patch's number.

        Returns
        -------
        ImpedanceSpectrum
        """
        if not 0 <= number < len(self._has_response):
            return spectrum
        admittance, std, zeta = self._admittance[number], self._std[number], self._zeta[number]
        is_edited = not (
            np.array_equal(spectrum.frequencies, self._frequencies)
            and np.array_equal(spectrum.zeta, zeta, equal_nan=True)
            and np.array_equal(spectrum.trusted, self._trusted[number])
        )
        if is_edited:
            spectrum = replace(spectrum, material_fit=None)
            with np.errstate(all="ignore"):  # an untrusted bin may hold NaN or 0
                offset = self._resample(admittance - 1 / zeta, spectrum.frequencies)
                admittance = 1 / spectrum.zeta + offset
            std = self._resample(std, spectrum.frequencies)
        if not self._has_response[number]:
            return spectrum
        return replace(spectrum, angular_response=AngularResponse(admittance, std))

    def _resample(self, values: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        return np.array([np.interp(frequencies, self._frequencies, row) for row in values])
