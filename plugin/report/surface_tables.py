"""The rows of the tables on one surface: untrusted bins, patches, material and third octaves."""

from collections import Counter
from math import degrees

import numpy as np

from zetafield.cabin_models.materials.fitted import MaterialFit
from zetafield.cabin_models.spectrum import ImpedanceSpectrum
from zetafield.guidance.bands import group_third_octaves
from zetafield.inference.reasons import Reason
from zetafield.inference.result import ChannelFault, PatchResult
from zetafield.report.content import ReportSurface
from zetafield.report.formatting import (
    EMPTY_CELL,
    format_count,
    format_frequency_ranges,
    format_number,
    format_point,
)

Row = dict[str, str]  # cells by column name

# The column name of each field of `SetupErrors`, and the factor from SI to the column's unit.
SETUP_COLUMNS = {
    "standoff": ("Standoff (mm)", 1000.0),
    "tilt": ("Tilt (°)", degrees(1)),
    "skew": ("Skew (°)", degrees(1)),
    "layer_spacing": ("Layer spacing (mm)", 1000.0),
    "temperature": ("Temperature (K)", 1.0),
    "drift": ("Drift (K)", 1.0),
}
# By the end of a parameter's name: its unit, and the factor from SI to that unit.
PARAMETER_UNITS = {
    "thickness": ("mm", 1e3),
    "depth": ("mm", 1e3),
    "length": ("µm", 1e6),
    "resistivity": ("Pa·s/m²", 1.0),
    "sheet_resistance": ("Pa·s/m", 1.0),
    "resistance": ("ρc", 1.0),
    "mass": ("kg/m²", 1.0),
    "resonance": ("Hz", 1.0),
}


def build_reason_rows(spectrum: ImpedanceSpectrum) -> list[Row]:
    """Build one row for each reason why bins of `spectrum` are not trusted, most frequent first."""
    return [
        {
            "Cause": Reason(reason).cause,
            "Bins": str(bin_count),
            "Frequencies (Hz)": format_frequency_ranges(
                spectrum.frequencies, spectrum.reasons == reason
            ),
            "Explanation": Reason(reason).remedy,
        }
        for reason, bin_count in Counter(filter(None, spectrum.reasons)).most_common()
    ]


def build_patch_rows(surface: ReportSurface, metres_per_unit: float) -> list[Row]:
    """Build one row for each patch.

    Parameters
    ----------
    surface : ReportSurface
    metres_per_unit : float
        Length unit of the centres.

    Returns
    -------
    list of dict
        With the keys "centre", "trusted_bins", "status" and "remarks".
    """
    centres = [format_point(item.centre, metres_per_unit) for item in surface.placements]
    return [
        {
            "centre": centres[index] if centres else EMPTY_CELL,
            "trusted_bins": f"{patch.trusted.sum()} of {len(patch.frequencies)}",
            "status": "used" if patch.trusted.any() else "discarded",
            "remarks": _format_patch_remarks(patch),
        }
        for index, patch in enumerate(surface.patches)
    ]


def build_setup_rows(surface: ReportSurface) -> list[Row]:
    """Build one row for each patch of `surface` whose set-up was not taken as exact."""
    rows = []
    for number, patch in enumerate(surface.patches, 1):
        estimates = vars(patch.setup_errors)
        if any(estimate.std for estimate in estimates.values()):
            row = {"Patch": str(number)}
            for name, (column_name, factor) in SETUP_COLUMNS.items():
                value, std = estimates[name]
                row[column_name] = f"{factor * value:z.2f} ± {factor * std:.2f}"
            rows.append(row)
    return rows


def build_parameter_rows(fit: MaterialFit) -> list[Row]:
    """Build one row for each parameter of the most probable model of `fit`."""
    stds, undetermined_names = fit.parameter_std, fit.undetermined_parameters
    rows = []
    for name, value in fit.parameters.items():
        units = (unit for suffix, unit in PARAMETER_UNITS.items() if name.endswith(suffix))
        unit_name, factor = next(units, ("", 1.0))
        rows.append(
            {
                "Parameter": name.replace("_", " "),
                "Value": format_number(factor * value, 3),
                "Standard deviation": format_number(factor * stds[name], 2),
                "Unit": unit_name,
                "Determined by": "the prior" if name in undetermined_names else "the data",
            }
        )
    return rows


def compute_fit_deviation(spectrum: ImpedanceSpectrum, fit: MaterialFit) -> list[float]:
    """Compute the RMS deviation of `fit` from the trusted bins, and their RMS error.

    Both are at normal incidence, and relative to the RMS of 1/ζ.
    """
    trusted = spectrum.trusted
    admittance = 1 / spectrum.get_zeta(0.0)[trusted]
    deviation = 1 / fit.zeta(spectrum.frequencies[trusted], spectrum.air) - admittance
    norms = np.linalg.norm([deviation, spectrum.get_admittance_std(0.0)[trusted]], axis=1)
    return (norms / np.linalg.norm(admittance)).tolist()


def build_band_rows(spectrum: ImpedanceSpectrum) -> list[Row]:
    """Tabulate, for each third octave, the trusted bin that is nearest to its centre.

    ζ is not averaged: no mean of ζ agrees both with the bins and with the mean of α.

    Parameters
    ----------
    spectrum : ImpedanceSpectrum

    Returns
    -------
    list of dict
        One row for each third octave, with dashes if no bin is trusted.
    """
    frequencies, trusted = spectrum.frequencies, spectrum.trusted
    normal_zeta, alpha = spectrum.get_zeta(0.0), spectrum.absorption
    normal_std = spectrum.get_admittance_std(0.0)
    random_alpha = spectrum.random_incidence_absorption
    suffix = "" if spectrum.angular_response is None else " at 0°"
    bin_columns = {
        f"Re ζ{suffix}": normal_zeta.real,
        f"Im ζ{suffix}": normal_zeta.imag,
        "α at 0°": alpha,
        "α, random": random_alpha,
    }
    # A trusted bin that is active within its uncertainty has no diffuse α, and absorbs nothing.
    mean_columns = {"Mean α at 0°": alpha, "Mean α, random": np.nan_to_num(random_alpha)}
    rows = []
    for centre, bins in group_third_octaves(frequencies).items():
        indices = bins.start + np.flatnonzero(trusted[bins])
        row = {
            "Third octave (Hz)": f"{centre:g}",
            "Trusted bins": f"{len(indices)} of {bins.stop - bins.start}",
            **dict.fromkeys(["Bin (Hz)", *bin_columns, "Error of 1/ζ", *mean_columns], EMPTY_CELL),
        }
        if indices.size:
            nearest = indices[abs(frequencies[indices] - centre).argmin()]
            row["Bin (Hz)"] = f"{frequencies[nearest]:g}"
            row["Error of 1/ζ"] = format_number(normal_std[nearest], 2)
            row |= {name: format_number(values[nearest]) for name, values in bin_columns.items()}
            for name, values in mean_columns.items():
                row[name] = format_number(values[indices].mean(), 3)
        rows.append(row)
    return rows


def _format_patch_remarks(patch: PatchResult) -> str:
    is_used = patch.trusted.any()  # then the causes suffice, without their explanations
    remarks = [
        f"{Reason(reason).cause if is_used else reason} ({format_count(bin_count, 'bin')})"
        for reason, bin_count in Counter(filter(None, patch.reasons)).most_common()
    ]
    return "; ".join([*remarks, *map(_format_fault, patch.channel_faults)])


def _format_fault(fault: ChannelFault) -> str:
    label = fault.name or f"channel index {fault.channel}"
    return f"{label} {'dropped' if fault.dropped else 'corrected'}"
