"""`zetafield fit`: the material model of each surface, as a file that a study can name."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from zetafield.adapters.common.impedance_table import validate_band
from zetafield.adapters.common.output_directory import OutputDirectory
from zetafield.adapters.common.output_files import make_file_stems
from zetafield.adapters.comsol import poroacoustics
from zetafield.adapters.material_files import MATERIAL_SUFFIX, render_material
from zetafield.cabin_models.air import STANDARD_AIR, Air
from zetafield.cabin_models.broadband.extension import find_equivalent_angle, select_angle
from zetafield.cabin_models.broadband.model_spectrum import ModelSpectrum
from zetafield.cabin_models.materials.families import MaterialPrior
from zetafield.cabin_models.materials.fitted import MAX_DISCREPANCY, MaterialFit
from zetafield.cabin_models.materials.fitted_layers import FittedMaterial
from zetafield.cabin_models.spectrum import ImpedanceSpectrum
from zetafield.cabin_models.validation import InputError, format_list
from zetafield.inference.material_fit import fit_material
from zetafield.report.terminal_tables import build_table
from zetafield.workflows.spectrum_sources import (
    SpectrumSource,
    TableOptions,
    identify_source,
    open_source,
    select_spectra,
)

INTERVAL_FACTOR = 1.96  # standard deviations, for 95 %
MIN_LISTED_PROBABILITY = 0.05  # of an alternative model
# By the last word of a parameter's name. The resistance of a resonator is Re ζ.
PARAMETER_UNITS = {
    "thickness": "m",
    "depth": "m",
    "area": "m²",
    "length": "m",
    "resistivity": "Pa·s/m²",
    "mass": "kg/m²",
    "resonance": "Hz",
    "sheet_resistance": "Pa·s/m",
}

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class FitResult:
    """The outcome of `fit_materials`. Rich prints it as tables of parameters.

    Attributes
    ----------
    materials : dict of str to FittedMaterial
        By surface. Each has its `MaterialFit` as `fit`.
    failures : dict of str to str
        For each other surface, why it has no material.
    files : list of Path
    """

    materials: dict[str, FittedMaterial]
    failures: dict[str, str]
    files: list[Path]

    def __repr__(self) -> str:
        return f"<FitResult: {len(self.materials)} materials, {len(self.failures)} failures>"

    def __rich__(self) -> Group:
        parts: list[RenderableType] = []
        for name, material in self.materials.items():
            parts += _describe_fit(name, material.fit)
        parts += [Text(f"{name}: no material. {cause}") for name, cause in self.failures.items()]
        return Group(*parts)


def fit_materials(
    source: SpectrumSource,
    out: str | PathLike[str] | None = None,
    *,
    only: Sequence[str] = (),
    band: Sequence[float] | None = None,
    prior: MaterialPrior | None = None,
    air: Air = STANDARD_AIR,
    time_convention: str | None = None,
) -> FitResult:
    """Fit a material model to each surface of some results, or to a table.

    Parameters
    ----------
    source : StudyResult, StoredResults, mapping or path
        The result of a run or its output directory, spectra by name, or a table of the impedance
        at normal incidence.
    out : path, optional
        A directory for each material's file and its settings for COMSOL's Poroacoustics feature.
    only : sequence of str
        The surfaces to fit. By default, all.
    band : (float, float), optional
        The bins to fit, in Hz. By default, all trusted bins.
    prior : MaterialPrior, optional
    air : Air
        Of a table. Results have their own.
    time_convention : str, optional
        Of a table; by default "exp(+jwt)".

    Returns
    -------
    FitResult
    """
    if band is not None:
        validate_band(band)
    options = TableOptions(air=air, band=band, time_convention=time_convention)
    spectra = select_spectra(open_source(source, options), only)
    materials, failures = {}, {}
    for name, spectrum in spectra.items():
        if isinstance(spectrum, ModelSpectrum):
            raise InputError(f"{name} is a fitted material already. Give results or a table.")
        logger.info("Fitting a material to %s", name)
        try:
            materials[name] = _fit_spectrum(spectrum, band, prior)
        except InputError as error:
            failures[name] = str(error)
    files = _write_materials(source, Path(out), materials) if out and materials else []
    return FitResult(materials, failures, files)


def compute_parameter_intervals(fit: MaterialFit) -> dict[str, tuple[float, float]]:
    """Compute the log-normal 95 % interval of each parameter of `fit`."""
    intervals, stds = {}, fit.parameter_std
    for name, value in fit.parameters.items():
        low, high = value * np.exp(INTERVAL_FACTOR * stds[name] / value * np.array([-1, 1]))
        if name.endswith("porosity"):
            high = min(high, 1)
        elif name.endswith("tortuosity"):
            low = max(low, 1)
        intervals[name] = float(low), float(high)
    return intervals


def _fit_spectrum(
    spectrum: ImpedanceSpectrum | None, band: Sequence[float] | None, prior: MaterialPrior | None
) -> FittedMaterial:
    if spectrum is None:
        raise InputError("The surface has no result.")
    fit = spectrum.material_fit
    if fit is None or band is not None or prior is not None:
        if band is not None:
            is_inside = spectrum.frequencies == spectrum.frequencies.clip(band[0], band[1])
            spectrum = replace(spectrum, reasons=np.where(is_inside, spectrum.reasons, "excluded"))
        fit = fit_material(spectrum, prior=prior)
    if not fit.is_adequate:
        raise InputError(
            f"The best model, {fit.model!r}, misses 1/zeta by {fit.models[0].discrepancy:.0%}; "
            f"expected at most {MAX_DISCREPANCY:.0%}. Give a narrower band, or use the impedance."
        )
    angle = select_angle(spectrum)
    return FittedMaterial(fit, find_equivalent_angle(spectrum, fit) if angle is None else angle)


def _write_materials(
    source: SpectrumSource, directory: Path, materials: dict[str, FittedMaterial]
) -> list[Path]:
    texts = {}
    for name, stem in make_file_stems(materials).items():
        material = materials[name]
        texts[stem + MATERIAL_SUFFIX] = render_material(material)
        texts[stem + poroacoustics.FILE_SUFFIX] = poroacoustics.render_layer_settings(material.fit)
    output = OutputDirectory(
        path=directory,
        output_type="materials",
        sources=identify_source(source, directory),
        removes_stale_files=False,  # a study may name a file from a run with another `only`
    )
    with output.publish_files() as staging_directory:
        for name, text in texts.items():
            (staging_directory / name).write_text(text, "utf-8")
    return [directory / name for name in texts]


def _describe_fit(surface_name: str, fit: MaterialFit) -> Iterator[RenderableType]:
    yield Text(
        f"{surface_name}: {fit.model}, from {fit.band[0]:g} to {fit.band[1]:g} Hz, with a model "
        f"error of {fit.models[0].discrepancy:.1%}"
    )
    rows, undetermined = {}, fit.undetermined_parameters
    for name, (low, high) in compute_parameter_intervals(fit).items():
        unit = PARAMETER_UNITS.get(name) or PARAMETER_UNITS.get(name.split("_")[-1], "")
        status = "no" if name in undetermined else "yes"
        rows[name] = [f"{fit.parameters[name]:.4g}", f"{low:.3g} to {high:.3g}", unit, status]
    yield build_table("parameter", ["value", "95 % interval", "unit", "determined"], rows)
    probabilities: dict[str, float] = {}
    for model in fit.models:
        probabilities[model.family.name] = probabilities.get(model.family.name, 0) + model.weight
    alternatives = [
        f"{name} ({probability:.0%})"
        for name, probability in probabilities.items()
        if name != fit.model and probability >= MIN_LISTED_PROBABILITY
    ]
    yield Text(
        f"The model's probability is {probabilities[fit.model]:.0%}; the intervals cover the "
        f"alternatives: {format_list(alternatives)}. Not determined by the data: "
        f"{format_list(undetermined, len(rows))}.\n"
    )
