"""The level at the sedan's ears, with inferred surfaces. Requires the extra `fem`.

extension  Inferred from 200 to 1,000 Hz, and solved again from 100 to 195 Hz.
porous     With foam seats and a headliner over a gap, solved again with surface impedances.
interval   The sensitivities and the interval, against repeated solves.
"""

import argparse
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import yaml

import zetafield as zf
from zetafield.adapters.comsol_table import read_comsol_table
from zetafield.adapters.meshes import read_cabin, write_cabin
from zetafield.cabin_models.fem import Piston, solve, solve_gradients
from zetafield.cabin_models.materials import Constant, Layers, Material, Table
from zetafield.cabin_models.materials.registry import MATERIALS
from zetafield.cabin_models.sedan import (
    EAR_POSITIONS,
    HEADLINER_FELT,
    ROOF_GAP,
    SEAT_FOAM,
    SPEAKER_SURFACE,
    build_sedan,
    build_sedan_domains,
    sedan_materials,
)
from zetafield.guidance.ear_sensitivity import EarSensitivity
from zetafield.results.material_fits import extend_surface_spectrum
from zetafield.workflows.demo import write_sedan_demo

from tests.support.ears import draw_admittance_errors

SOURCE = Piston(SPEAKER_SURFACE)
INFERRED_FREQUENCIES = np.linspace(200, 1000, 33)  # Hz
LOW_FREQUENCIES = np.linspace(100, 195, 20)  # Hz
POROUS_FREQUENCIES = np.linspace(100, 1000, 37)  # Hz; every second one is compared
POROUS_ORDER = 4
POROUS_TRIM = {
    "front seats": SEAT_FOAM,
    "rear seat": SEAT_FOAM,
    "headlining": Layers((HEADLINER_FELT, ROOF_GAP)),
}
DRAW_FREQUENCIES = np.linspace(160, 355, 14)  # Hz
DRAW_ORDER = 2
DRAW_COUNT = 30
DRAW_STDS = (0.003, 0.02)  # of 1/ζ
DIFFERENCE_STEP = 1e-6 * (1 + 1j)  # of 1/ζ


@dataclass(frozen=True)
class PerturbedMaterial:
    """A material with an error in 1/ζ, which unlike a `Table` may be active."""

    material: Material
    error: np.ndarray | complex

    def zeta(self, frequencies: np.ndarray, air: zf.Air) -> np.ndarray:
        """Compute the (F,) ζ at `frequencies` in Hz, in `air`."""
        return 1 / (1 / self.material.zeta(frequencies, air) + self.error)


def _load_demo_study(directory: Path) -> dict[str, Any]:
    study = yaml.safe_load(write_sedan_demo(directory).read_text())
    study["verify"] = {"ears": EAR_POSITIONS}
    return study | {"cabin": {"path": directory / "sedan.msh"}, "guidance": False}


def _print_differences(label: str, actual: np.ndarray, expected: np.ndarray) -> None:
    differences = abs(20 * np.log10(abs(actual / expected)))
    print(f"| {label} | {differences.mean():.3f} | {differences.max():.2f} |", flush=True)


def _print_header() -> None:
    print("| Surfaces | Mean difference (dB) | Maximum (dB) |\n|---|---|---|")


def check_extension(directory: Path) -> None:
    """Solve with the written tables below their band, and with their first inferred value."""
    study = _load_demo_study(directory)
    study["solve"]["frequencies"] = INFERRED_FREQUENCIES.tolist()
    zf.run_study(study, directory / "results")
    written_tables, constant_tables = {}, {}
    for name, surface in zf.open_results(directory / "results").surfaces.items():
        if surface.table is None:
            print(f"{name!r} has no table, and keeps its true material.")
            continue
        frequencies, impedance = read_comsol_table(surface.table)
        written_tables[name] = Table(frequencies, impedance / surface.spectrum.air.impedance)
        constant_tables[name] = Constant(written_tables[name].zeta(INFERRED_FREQUENCIES[:1])[0])

    cabin = read_cabin(study["cabin"]["path"])
    expected, extended, constant = (
        solve(cabin, sedan_materials() | tables, SOURCE, LOW_FREQUENCIES).pressure(EAR_POSITIONS)
        for tables in ({}, written_tables, constant_tables)
    )
    _print_header()
    _print_differences("Written tables", extended, expected)
    _print_differences("The first bin's value", constant, expected)


def _build_porous_study(directory: Path) -> dict[str, Any]:
    study = _load_demo_study(directory)
    write_cabin(directory / "porous.msh", build_sedan(porous=True))
    model_names = {MATERIALS[name]: name for name in MATERIALS}
    domains = {
        name: "air" if model is ROOF_GAP else {"model": model_names[type(model)], **vars(model)}
        for name, model in build_sedan_domains().items()
    }
    study["cabin"] = {"path": directory / "porous.msh", "porous_domains": list(domains)}
    study["solve"] |= {
        "frequencies": POROUS_FREQUENCIES.tolist(),
        "domains": domains,
        "order": POROUS_ORDER,
    }
    walls = {name: study["surfaces"][name] for name in sedan_materials(porous=True)}
    return study | {"surfaces": walls | {name: {} for name in POROUS_TRIM}}


def check_porous_trim(directory: Path) -> None:
    """Solve again with the inferred surface impedances instead of the domains."""
    study = _build_porous_study(directory)
    result = zf.run_study(study, directory / "results")
    spectra = {name: surface.spectrum for name, surface in result.surfaces.items()}

    cabin = read_cabin(**study["cabin"])
    frequencies, walls = POROUS_FREQUENCIES[::2], sedan_materials(porous=True)

    def solve_ears(materials: Mapping[str, Material], **options: Any) -> np.ndarray:
        field = solve(cabin, materials, SOURCE, frequencies, order=POROUS_ORDER, **options)
        return field.pressure(EAR_POSITIONS)

    inferred = {name: extend_surface_spectrum(spectrum) for name, spectrum in spectra.items()}
    effective = {
        name: extend_surface_spectrum(replace(spectra[name], angular_response=None))
        for name in POROUS_TRIM
    }
    expected = solve_ears(walls, domains=build_sedan_domains())
    _print_header()
    for label, materials in {
        "Inferred, as exported": inferred,
        "True, at normal incidence": walls | POROUS_TRIM,
        "Inferred, with the effective ζ of the porous trim": inferred | effective,
    }.items():
        _print_differences(label, solve_ears(materials), expected)
    del inferred["headlining"]
    roof_domains = {"headlining": HEADLINER_FELT, "roof gap": ROOF_GAP}
    actual = solve_ears(inferred, domains=roof_domains)
    _print_differences("Inferred, with the headlining kept as domains", actual, expected)


def check_interval(directory: Path) -> None:
    """Compare with finite differences, and with solves on drawn admittances."""
    cabin, materials = build_sedan(), sedan_materials()
    response = solve_gradients(
        cabin, materials, SOURCE, DRAW_FREQUENCIES, EAR_POSITIONS, list(materials), order=DRAW_ORDER
    )

    def solve_ears(errors: Mapping[str, Any], **options: Any) -> np.ndarray:
        perturbed = {name: PerturbedMaterial(materials[name], errors[name]) for name in errors}
        field = solve(
            cabin, materials | perturbed, SOURCE, DRAW_FREQUENCIES, order=DRAW_ORDER, **options
        )
        return field.pressure(EAR_POSITIONS)

    pressure, errors = solve_ears({}, tolerance=0), []
    for name, actual in response.gradients.items():
        expected = (solve_ears({name: DIFFERENCE_STEP}, tolerance=0) - pressure) / DIFFERENCE_STEP
        errors.append(np.linalg.norm(actual - expected, axis=0) / np.linalg.norm(expected, axis=0))
    print(
        f"Maximum difference from finite differences, of any surface and bin: {np.max(errors):.1e}"
    )

    print("| Std of 1/ζ | Coverage, bins | Coverage, bands | Std of a band (dB) | Drawn (dB) |")
    print("|---" * 5 + "|")
    random = np.random.default_rng(0)
    for std in DRAW_STDS:
        stds = dict.fromkeys(materials, np.full(len(DRAW_FREQUENCIES), std))
        ears = EarSensitivity.from_gradients(response, stds, tolerance=0.5)
        pressures = [solve_ears(draw_admittance_errors(ears, random)) for _ in range(DRAW_COUNT)]
        draws = [replace(ears, response=replace(response, pressure=item)) for item in pressures]
        levels = np.array([draw.levels for draw in draws])
        band_levels = np.array([draw.band_levels for draw in draws])
        print(
            f"| {std:g} | {_compute_fraction_inside(levels, ears.level_interval):.1%} "
            f"| {_compute_fraction_inside(band_levels, ears.band_level_interval):.1%} "
            f"| {ears.band_level_std.mean():.3f} | {band_levels.std(0, ddof=1).mean():.3f} |"
        )


def _compute_fraction_inside(values: np.ndarray, interval: np.ndarray) -> float:
    return float(np.mean((interval[0] <= values) & (values <= interval[1])))


CHECKS = {"extension": check_extension, "porous": check_porous_trim, "interval": check_interval}


def main() -> None:
    """Run one of `CHECKS`."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("--out", type=Path, help="a new directory that keeps the study's results")
    options = parser.parse_args()
    with TemporaryDirectory() as directory_name:
        CHECKS[options.check](options.out or Path(directory_name))


if __name__ == "__main__":
    main()
