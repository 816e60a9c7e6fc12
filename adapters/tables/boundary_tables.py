"""A surface's boundary condition in formats that need no mesh."""

import json
from collections.abc import Iterable
from dataclasses import asdict

import numpy as np

from zetafield.adapters.common.impedance_table import ImpedanceTable, describe_conditions
from zetafield.adapters.common.unit_systems import UNIT_SYSTEMS
from zetafield.cabin_models.broadband.band_absorption import compute_band_absorption

RATIONAL_FORMAT = 1
RATIONAL_DEFINITION = (
    "Y(s) = constant + sum r/(s - p) over the real terms + sum [r/(s - p) + conj(r)/(s - conj(p))] "
    "over the complex terms, with s = j*omega in rad/s and the time factor exp(+j*omega*t). Y is "
    "the normal velocity out of the air over the pressure, in m/(Pa*s). A complex number is "
    "[real, imaginary]."
)
BAND_WIDTHS = {"octaves": 3, "third_octaves": 1}  # in third octaves


def render_actran_files(table: ImpedanceTable, units: str) -> dict[str, str]:
    """Return rows of frequency, Re Y and Im Y in the unit system `units`, by file suffix."""
    frequencies, impedance = UNIT_SYSTEMS[units].convert_rows(table)
    admittance = 1 / impedance
    comments = [
        "zetafield admittance table, format 1",
        f"Time factor exp(+i*omega*t), unit system {units}",
        "Y is the normal velocity over the pressure, and is not normalized by rho*c",
        *table.remarks,
        "frequency  real(Y)  imag(Y)",
    ]
    rows = _format_rows([frequencies, admittance.real, admittance.imag], " ")
    return {"_actran.txt": "".join(f"// {comment}\n" for comment in comments) + rows}


def render_csv_files(table: ImpedanceTable, units: str) -> dict[str, str]:
    """Return `table` with each row's error and origin, in SI `units`, by file suffix."""
    zeta = table.impedance / table.air.impedance
    columns = {
        "frequency": table.frequencies,
        "zeta_real": zeta.real,
        "zeta_imag": zeta.imag,
        "impedance_real (Pa*s/m)": table.impedance.real,
        "impedance_imag (Pa*s/m)": table.impedance.imag,
        "admittance_std": table.source.compute_admittance_std(table.frequencies),
        "origin": table.origins,
    }
    return {"_impedance.csv": _format_csv(columns)}


def render_absorption_files(table: ImpedanceTable, units: str) -> dict[str, str]:
    """Return α in the octaves and third octaves of `table`, in SI `units`, by file suffix."""
    files = {}
    for name, width in BAND_WIDTHS.items():
        bands = compute_band_absorption(table.source, table.band, width)
        fraction = bands.measured_fraction
        columns = {
            "frequency": bands.centres,
            "absorption_random": bands.diffuse.round(4),
            "absorption_random_std": bands.diffuse_std.round(4),
            "absorption": bands.normal.round(4),
            "absorption_std": bands.normal_std.round(4),
            "origin": np.select(
                [fraction == 1, fraction > 0], ["measured", "partly extrapolated"], "extrapolated"
            ),
        }
        files[f"_{name}.csv"] = _format_csv(columns)
    return files


def render_rational_files(table: ImpedanceTable, units: str) -> dict[str, str]:
    """Return the poles and residues that reproduce `table`, in SI `units`, by file suffix."""
    fit = table.rational_fit
    terms = fit.model.split_terms(table.air)
    content = {
        "format": RATIONAL_FORMAT,
        "definition": RATIONAL_DEFINITION,
        "remarks": [
            describe_conditions(table.source),
            fit.summary,
            f"Extrapolated by {table.source.model_description}",
        ],
        "air": asdict(table.air),
        "band": table.band,
        "measured_band": table.source.band,
        "min_conductance": fit.model.compute_min_conductance() / table.air.impedance,
        **{name: _serialize_numbers(values) for name, values in terms.items()},
    }
    return {"_rational.json": json.dumps(content, indent=1) + "\n"}


def _serialize_numbers(values: np.ndarray | float) -> object:
    array = np.asarray(values)
    return (np.stack([array.real, array.imag], -1) if np.iscomplexobj(array) else array).tolist()


def _format_csv(columns: dict[str, np.ndarray]) -> str:
    return ",".join(columns) + "\n" + _format_rows(columns.values(), ",")


def _format_rows(columns: Iterable[np.ndarray], delimiter: str) -> str:
    return "".join(
        delimiter.join(cell if isinstance(cell, str) else f"{cell:.10g}" for cell in row) + "\n"
        for row in zip(*columns, strict=True)
    )
