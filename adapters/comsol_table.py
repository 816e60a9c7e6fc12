"""An impedance as a table for COMSOL's Interpolation function."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from zetafield.adapters.common.impedance_table import ImpedanceTable
from zetafield.adapters.common.input_files import input_file_context, make_malformed_file_error
from zetafield.cabin_models.broadband.extension import extend_spectrum
from zetafield.cabin_models.spectrum import ImpedanceSpectrum
from zetafield.cabin_models.validation import validate_array, validate_frequencies


def write_comsol_table(
    path: str | PathLike[str],
    spectrum: ImpedanceSpectrum,
    *,
    band: Sequence[float] | None = None,
    angle: float | None = None,
) -> None:
    """Write a passive impedance table over a whole band.

    The columns are the frequency in Hz, and Re Z and Im Z in Pa·s/m for exp(+iωt). Between and
    beyond the trusted bins, the rows follow the spectrum's `material_fit`, or else a passive
    network.

    Parameters
    ----------
    path : path
    spectrum : ImpedanceSpectrum
    band : (float, float), optional
        In Hz. By default from 20 Hz to twice the top bin.
    angle : float, optional
        The angle of incidence in radians, for trim that does not react locally. By default 54.7°.
    """
    table = ImpedanceTable.from_source(extend_spectrum(spectrum, angle), band)
    Path(path).write_text(render_table(table))


def render_table_files(table: ImpedanceTable, units: str) -> dict[str, str]:
    """Return the file for `table`, in SI `units`, by file suffix."""
    return {".txt": render_table(table)}


def render_table(table: ImpedanceTable) -> str:
    """Return the text of the file for `table`: comment lines, then one row per frequency."""
    comments = [
        "zetafield impedance table, format 2",
        "Time factor exp(+i*omega*t)",
        *table.remarks,
        "freq (Hz)  real(Z) (Pa*s/m)  imag(Z) (Pa*s/m)",
    ]
    lines = [f"% {comment}" for comment in comments]
    lines += [" ".join(row) for row in format_table_rows(table)]
    return "\n".join(lines) + "\n"


def format_table_rows(table: ImpedanceTable) -> list[list[str]]:
    """Return the frequency (Hz), Re Z and Im Z (Pa·s/m) of each row of `table`, as text."""
    rows = zip(table.frequencies, table.impedance.real, table.impedance.imag, strict=True)
    return [[f"{value:.10g}" for value in row] for row in rows]


def read_comsol_table(path: str | PathLike[str]) -> tuple[np.ndarray, np.ndarray]:
    """Read a file from `write_comsol_table`. Formats 1 and 2 have the same columns.

    Parameters
    ----------
    path : path

    Returns
    -------
    frequencies : (F,) ndarray
        In Hz.
    impedance : (F,) complex ndarray
        In Pa·s/m.
    """
    with input_file_context(Path(path)):
        try:
            rows = np.loadtxt(path, comments="%", ndmin=2)
        except ValueError as error:
            raise make_malformed_file_error("impedance table", str(error)) from error
        rows = validate_array("The table", rows, (None, 3))
        return validate_frequencies(rows[:, 0]), rows[:, 1] + 1j * rows[:, 2]
