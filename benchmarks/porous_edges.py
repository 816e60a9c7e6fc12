"""Error and coverage at an angle on the porous sedan, whose trim has edges.

`EDGE_ERROR` was fitted to another source, and to the trim of `build_sedan_domains`. Requires the
extra `fem`.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

import zetafield as zf
from zetafield.cabin_models.broadband.extension import CABIN_ANGLE
from zetafield.cabin_models.fem import PointSource, solve
from zetafield.cabin_models.materials.layers import AirGap
from zetafield.cabin_models.materials.porous import PorousLayer
from zetafield.cabin_models.materials.transfer_matrix import transfer_through_fluid
from zetafield.cabin_models.sedan import (
    HEADLINER_FELT,
    ROOF_GAP,
    SEAT_FOAM,
    build_sedan,
    sedan_materials,
)
from zetafield.inference.frame import PatchFrame
from zetafield.inference.joint.surface_coordinates import SurfaceCoordinates
from zetafield.virtual_array.placement import Placement, spread_over
from zetafield.virtual_array.sampling import sample

from benchmarks.metrics import compute_coverage

FREQUENCIES = np.linspace(100, 1000, 37)  # Hz
ORDER = 4
SOURCE = PointSource((2.0, 0.4, 0.8))
FOAM = replace(SEAT_FOAM, resistivity=35000, tortuosity=1.6, viscous_length=6e-5)
FELT = replace(HEADLINER_FELT, resistivity=25000)
DOMAINS = {"front seats": FOAM, "rear seat": FOAM, "headlining": FELT, "roof gap": ROOF_GAP}
STACKS = {"front seats": [FOAM], "rear seat": [FOAM], "headlining": [FELT, ROOF_GAP]}
PATCH_COUNT = 12  # on each surface
SLICE_COUNT = 20  # of each layer
SNR = 55  # dB

Stack = Sequence[PorousLayer | AirGap]  # from the air to the rigid backing


def _compute_reference(stack: Stack, measurement: zf.Measurement, angle: float) -> np.ndarray:
    """Compute the (F,) 1/ζ of an infinite stack with the curvature of the patch, in thin slices."""
    curvature = sum(
        SurfaceCoordinates.from_frame(PatchFrame.from_measurement(measurement)).curvatures
    )
    frequencies, air = measurement.frequencies, measurement.air
    admittance, depth = np.zeros(len(frequencies), complex), sum(item.thickness for item in stack)
    for layer in reversed(stack):
        fluid, step = layer.compute_fluid(frequencies, air), layer.thickness / SLICE_COUNT
        for _ in range(SLICE_COUNT):
            back_area, front_area = 1 - curvature * depth, 1 - curvature * (depth - step)
            admittance = (back_area / front_area) * transfer_through_fluid(
                admittance, fluid, air.compute_wavenumber(frequencies) * step, np.sin(angle) ** 2
            )
            depth -= step
    return admittance


def _format_row(label: str, stack: Stack, measurements: list[zf.Measurement]) -> str:
    results, cells = zf.infer_patches(measurements), []
    trusted = np.array([result.trusted for result in results])
    for angle in (0.0, CABIN_ANGLE):
        expected = np.array([_compute_reference(stack, item, angle) for item in measurements])
        errors = abs(1 / np.array([result.get_zeta(angle) for result in results]) - expected)
        stds = np.array([result.get_admittance_std(angle) for result in results])
        relative_error = np.median((errors / abs(expected))[trusted])
        cells += [f"{relative_error:.1%}", f"{compute_coverage((errors / stds)[trusted]):.0%}"]
    return f"| {label} | {' | '.join(cells)} | {trusted.mean():.0%} |"


def main() -> None:
    """Print two table rows for each surface: as sampled, and with noise and tolerances."""
    cabin = build_sedan(porous=True)
    materials = sedan_materials(porous=True)
    field = solve(cabin, materials, SOURCE, FREQUENCIES, order=ORDER, domains=DOMAINS)
    print("| Surface | Error at 0° | Coverage | Error at 54.7° | Coverage | Trusted |")
    print("|---" * 6 + "|")
    for name, stack in STACKS.items():
        attempts = spread_over(cabin, name, zf.TwoLayerArray(), PATCH_COUNT)
        placements = [attempt for attempt in attempts if isinstance(attempt, Placement)]
        exact = list(sample(cabin, field, placements))
        noisy = [
            replace(item, tolerances=zf.SetupTolerances()).with_noise(SNR, seed=seed)
            for seed, item in enumerate(exact)
        ]
        print(_format_row(name, stack, exact), flush=True)
        print(_format_row(f"{name}, with noise and tolerances", stack, noisy), flush=True)


if __name__ == "__main__":
    main()
