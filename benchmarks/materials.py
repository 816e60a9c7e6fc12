"""Fitted materials and the boundary conditions that are written from them.

tube DIRECTORY     a thin sample's parameters predict a thick one (Atalla and Panneton's curves)
rational RESULTS   the passivity and the error of each surface's poles and residues
angle              the level error in boxes, if one angle's impedance replaces a layered wall
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import zetafield as zf
from zetafield.adapters.common.impedance_table import ImpedanceTable
from zetafield.adapters.tables.impedance_curves import read_impedance_curve
from zetafield.cabin_models.absorption import absorption
from zetafield.cabin_models.air import STANDARD_AIR
from zetafield.cabin_models.broadband.extension import CABIN_ANGLE
from zetafield.cabin_models.materials import AirGap, JohnsonChampouxAllard, Layers, Miki, Sheet
from zetafield.cabin_models.materials.fitted_layers import build_layers
from zetafield.results.material_fits import extend_surface_spectrum
from zetafield.workflows.material_fitting import compute_parameter_intervals

JCA_NAMES = (
    "thickness",
    "resistivity",
    "porosity",
    "tortuosity",
    "viscous_length",
    "thermal_length",
)
# The thin sample's published parameters, the thick sample's thickness in m, and the air.
TUBE_SAMPLES = {
    "foam1": ((0.04992, 4971, 0.97, 1.31, 123.19e-6, 289.54e-6), 0.0987, (21.5, 50, 99200)),
    "fibrous1": ((0.02337, 21235, 0.94, 1.0, 48.62e-6, 114.39e-6), 0.04683, (22.6, 50, 100200)),
}
AUTHORS_BAND = (500, 1600)  # Hz, of the published fit
CALIPER_STD = 0.01  # relative
BOX_SIZES = ([2.6, 1.4, 1.1], [1.1, 1.4, 2.6], [2.2, 1.1, 1.5])  # m; the trim is at z = 0
BOX_FREQUENCIES = np.geomspace(100, 1500, 40)  # Hz
MODE_COUNTS = (36, 24)
AIR_ATTENUATION = 0.06  # 1/m; stands for the absorption of the side walls
CEILING_ADMITTANCE = 0.05


def _build_jca(*values: float) -> JohnsonChampouxAllard:
    return JohnsonChampouxAllard(**dict(zip(JCA_NAMES, values, strict=True)))


def _format_errors(predicted: np.ndarray, measured: np.ndarray) -> str:
    relative_error = np.sqrt(np.mean(abs(predicted / measured - 1) ** 2))
    return f"{relative_error:.1%} | {abs(absorption(predicted) - absorption(measured)).mean():.3f}"


def report_tube(directory: Path) -> None:
    """Fit each thin sample in `directory`, and scale its layers to the thick sample."""
    print(
        "| Sample | Known | Model | Thickness (mm) | Resistivity (95 %) | RMS error of ζ | MAE α |"
    )
    print("|---|---|---|---|---|---|---|")
    for name, (values, thickness, conditions) in TUBE_SAMPLES.items():
        published, air = _build_jca(*values), zf.Air.from_conditions(*conditions)
        thick = read_impedance_curve(directory / f"{name}thick.CSV")
        caliper = zf.MaterialPrior(thickness=published.thickness, relative_std=CALIPER_STD)
        variants = {
            "nothing": {},
            "thickness": {"prior": caliper},
            "thickness, JCA": {"prior": replace(caliper, model="jca")},
            "thickness, JCA, above 500 Hz": {
                "prior": replace(caliper, model="jca"),
                "band": AUTHORS_BAND,
            },
        }
        for label, options in variants.items():
            result = zf.fit_materials(directory / f"{name}.CSV", air=air, **options)
            try:
                fit = result.materials[name].fit
                layers = build_layers(fit).layers
            except (KeyError, zf.InputError) as error:
                print(f"| {name} | {label} | {result.failures.get(name, error)} |")
                continue
            scale = thickness / published.thickness
            scaled = [
                layer
                if isinstance(layer, Sheet)
                else replace(layer, thickness=scale * layer.thickness)
                for layer in layers
            ]
            intervals = compute_parameter_intervals(fit)
            key = next(key for key in intervals if key.endswith("resistivity"))
            total = sum(getattr(layer, "thickness", 0) for layer in layers)
            print(
                f"| {name} | {label} | {fit.model} | {1000 * total:.1f} "
                f"| {fit.parameters[key]:.0f} ({intervals[key][0]:.0f} to {intervals[key][1]:.0f}) "
                f"| {_format_errors(Layers(scaled).zeta(thick.frequencies, air), thick.zeta)} |"
            )
        predicted = replace(published, thickness=thickness).zeta(thick.frequencies, air)
        print(
            f"| {name} | published | jca | {1000 * published.thickness:.1f} "
            f"| {published.resistivity:.0f} | {_format_errors(predicted, thick.zeta)} |"
        )


def report_rational(directory: Path) -> None:
    """Fit poles and residues to each surface of the results in `directory`."""
    print("| Surface | Poles | Minimum Re β | RMS error | Bins inside 95 % | Max distance/radius |")
    print("|---|---|---|---|---|---|")
    for name, surface in zf.open_results(directory).surfaces.items():
        fit = ImpedanceTable.from_source(extend_surface_spectrum(surface.spectrum)).rational_fit
        print(
            f"| {name} | {fit.model.order} | {fit.model.compute_min_conductance():.1e} "
            f"| {fit.relative_error:.2%} | {np.sum(fit.deviations <= 1)} of {len(fit.deviations)} "
            f"| {fit.deviations.max():.2f} |"
        )


def compute_box_levels(size: np.ndarray, trim: Layers, angle: float | None) -> np.ndarray:
    """Sum a box's lateral modes. Each sees its own admittance of `trim`, or that at `angle`."""
    generator = np.random.default_rng(0)
    source = size * generator.uniform(0.1, 0.9, 3)
    ears = size * generator.uniform([0.1, 0.1, 0.2], 0.9, (4, 3))
    lateral = np.indices(MODE_COUNTS).reshape(2, -1).T * np.pi / size[:2]
    lateral_squared = np.sum(lateral**2, axis=1, keepdims=True)
    k = STANDARD_AIR.compute_wavenumber(BOX_FREQUENCIES)
    kz = np.sqrt(k**2 - 2j * k * AIR_ATTENUATION - lateral_squared)
    sine_squared = lateral_squared / k**2 if angle is None else np.sin(angle) ** 2
    admittance = trim.compute_admittance(BOX_FREQUENCIES, STANDARD_AIR, sine_squared)

    def compute_profile(wall_admittance: np.ndarray | float, distance: float) -> np.ndarray:
        return np.cos(kz * distance) + 1j * k * wall_admittance * np.sin(kz * distance) / kz

    wronskian = 1j * k * admittance * compute_profile(CEILING_ADMITTANCE, size[2])
    wronskian += 1j * k * CEILING_ADMITTANCE * np.cos(kz * size[2]) - kz * np.sin(kz * size[2])
    pressures = []
    for ear in ears:
        shapes = (2 - (lateral == 0)) * np.cos(lateral * source[:2]) * np.cos(lateral * ear[:2])
        low, high = sorted([source[2], ear[2]])
        profile = compute_profile(admittance, low) * compute_profile(
            CEILING_ADMITTANCE, size[2] - high
        )
        pressures.append(shapes.prod(axis=1) @ (profile / wronskian))
    return 20 * np.log10(np.abs(pressures))


def report_angles() -> None:
    """Print the mean level error in dB, for each trim and angle."""
    pores = (0.97, 1.3, 1.2e-4, 3e-4)
    trims = {
        "50 mm foam": [_build_jca(0.05, 5000, *pores)],
        "100 mm foam": [_build_jca(0.1, 10000, *pores)],
        "20 mm felt": [Miki(thickness=0.02, resistivity=30000)],
        "headliner over a gap": [Miki(thickness=0.01, resistivity=60000), AirGap(thickness=0.03)],
        "leather on foam": [Sheet(mass=0.6), _build_jca(0.05, 10000, *pores)],
        "fabric on foam": [Sheet(resistance=800, mass=0.3), _build_jca(0.06, 8000, *pores)],
    }
    angles = np.radians([0, 30, 45, np.degrees(CABIN_ANGLE), 65, 75])
    print("| Trim |", " | ".join(f"{angle:.3g}°" for angle in np.degrees(angles)), "|")
    print("|---" * (len(angles) + 1) + "|")
    for name, layers in trims.items():
        exact, *local = (
            np.array(
                [compute_box_levels(np.array(size), Layers(layers), angle) for size in BOX_SIZES]
            )
            for angle in (None, *angles)
        )
        print(f"| {name} |", " | ".join(f"{abs(item - exact).mean():.2f}" for item in local), "|")


def main() -> None:
    """Run the benchmark that the command line names."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("benchmark", choices=["tube", "rational", "angle"])
    parser.add_argument("directory", type=Path, nargs="?")
    options = parser.parse_args()
    if options.benchmark == "angle":
        report_angles()
    elif options.directory is None:
        parser.error(f"{options.benchmark} needs a directory")
    else:
        {"tube": report_tube, "rational": report_rational}[options.benchmark](options.directory)


if __name__ == "__main__":
    main()
