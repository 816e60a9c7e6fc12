"""Accuracy and speed of the guidance map, for a source and trim that it was not fitted to."""

import argparse
import time

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.stats import gmean, spearmanr

import zetafield as zf
from zetafield.cabin_models.box import box_cabin
from zetafield.cabin_models.fem import PointSource, solve
from zetafield.cabin_models.field import NodalField
from zetafield.cabin_models.half_space import PlaneWaves
from zetafield.cabin_models.materials import Constant, Miki, Opening, Qunli, ResonantPanel
from zetafield.cabin_models.sedan import WINDOW_AREA, build_sedan
from zetafield.guidance.bands import group_third_octaves
from zetafield.guidance.conditions import Conditions
from zetafield.guidance.expected_error import predict_error
from zetafield.guidance.plan import make_plan
from zetafield.guidance.surface_map import guidance_map
from zetafield.virtual_array.placement import Placement, place_at
from zetafield.virtual_array.sampling import sample
from zetafield.virtual_array.setup import AIR_TEMPERATURE, HAND_PLACED

ARRAY = zf.TwoLayerArray()
SOURCE = PointSource((0.7, 0.45, 0.85))
FREQUENCIES = np.linspace(130, 900, 12)  # Hz
MAPPED_TRIM = {
    "floor mat": Qunli(thickness=0.015, resistivity=45000),
    "headlining": Miki(thickness=0.02, resistivity=50000),
    "door lining": Constant(15 - 6j),
    "seat back": Miki(thickness=0.05, resistivity=25000),
    "seat cushion": ResonantPanel(mass=0.4, resonance=700, resistance=2.0),
    "back shelf": Miki(thickness=0.035, resistivity=12000),
    "dashboard": Constant(30 + 8j),
    "glass": Constant(120),
}
UNMAPPED_TRIM = {"headrest": Constant(3 - 2j), "side windows": Constant(120)}
SNR = 50  # dB from the RMS level over all surfaces and bins down to the fixed noise floor
GAIN_STD = 0.0115  # Np, which is 0.1 dB
PHASE_STD = 0.006  # rad
CUTOFF_STD = 1.0  # Hz, of the microphones' lower cut-off frequencies
EXACT_SETUP = {"tolerances": zf.SetupTolerances.exact(), "mismatch": 0}
PLACEMENT_FREQUENCIES = np.linspace(130, 700, 24)  # Hz
PLACEMENT_SNR = 60  # dB, as `Conditions.snr`
PLACEMENT_SURFACES = ("floor mat", "headlining", "seat back", "back shelf")
RANDOM_SET_COUNT = 2000  # sets of random positions that are compared with the plan
OPEN_WINDOW_POSITION_COUNT = 6  # per surface
ACCURACY_COLUMNS = (
    "Surface", "Positions", "Expected error", "Level", "C", "Actual/expected",
    "Plan's positions", "Plan/random", "Combined", "Open/closed", "Expected",
)  # fmt: skip


def simulate_measurement(field, placement, noise, generator):
    """Measure with errors drawn from the default tolerances, and with mismatched microphones."""
    axes = np.array(
        [placement.along, np.cross(placement.normal, placement.along), placement.normal]
    )
    positions = (placement.positions - placement.centre) @ axes.T
    is_upper = positions[:, 2] > positions[:, 2].mean()
    skew = generator.normal(0, HAND_PLACED.tilt, 2) * np.ptp(positions[:, 2])
    positions += np.outer(is_upper, [*skew, generator.normal(0, HAND_PLACED.layer_spacing)])
    positions = Rotation.from_rotvec([*generator.normal(0, HAND_PLACED.tilt, 2), 0]).apply(
        positions
    )
    positions[:, 2] += generator.normal(0, HAND_PLACED.standoff)
    pressure = field.pressure(placement.centre + positions @ axes)
    gain, phase, cutoff = generator.normal(size=(3, len(positions), 1))
    pressure *= np.exp(
        GAIN_STD * gain + 1j * (PHASE_STD * phase + CUTOFF_STD * cutoff / field.frequencies)
    )
    ratio = 1 + generator.normal(0, HAND_PLACED.temperature) / AIR_TEMPERATURE
    air = zf.Air(sound_speed=field.air.sound_speed * ratio**0.5, density=field.air.density / ratio)
    surface = placement.surface_points, placement.surface_normals
    measurement = zf.Measurement(field.frequencies, placement.positions, pressure, *surface, air)
    return measurement.with_noise_floor(noise, seed=generator)


def measure_errors(cabin, field, name, placements, noise, draw_count):
    """Return the (placements, F) RMS error of the unpooled 1/ζ over realizations of the noise."""
    generator = np.random.default_rng(1)
    measurements = [
        measurement.with_noise_floor(noise, seed=generator)
        for measurement in sample(cabin, field, placements)
        for _ in range(draw_count)
    ]
    admittance = np.array([1 / result.zeta_unpooled for result in zf.infer_patches(measurements)])
    errors = abs(admittance - 1 / MAPPED_TRIM[name].zeta(FREQUENCIES))
    return np.sqrt(np.mean(errors.reshape(len(placements), draw_count, -1) ** 2, axis=1))


def sample_feasible_positions(cabin, guidance, name, count):
    """Return the indices of `count` random feasible points of the map, and the placements there."""
    indices = np.arange(len(guidance.points))[guidance.surfaces[name].point_slice]
    is_feasible = guidance.array_fits & guidance.holder_fits
    indices = np.random.default_rng(0).permutation(indices[is_feasible[indices]])[: 3 * count]
    results = place_at(cabin, name, ARRAY, guidance.points[indices])
    accepted = np.flatnonzero([isinstance(result, Placement) for result in results])[:count]
    return indices[accepted], [results[index] for index in accepted]


def compute_rank_correlation(predictor, actual_errors):
    """Return Spearman's coefficient over the positions, averaged over the bins."""
    pairs = zip(predictor.T, actual_errors.T, strict=True)
    return np.mean([spearmanr(*pair).statistic for pair in pairs])


def compare_with_random_positions(positions, planned_errors, random_errors):
    """Return the plan's RMS error over that of as many random positions.

    The first ratio uses each position for its assigned bands. The second combines all positions
    with inverse-variance weights.
    """
    bands = group_third_octaves(FREQUENCIES)
    position_by_bin = np.empty(len(FREQUENCIES), int)
    for index, position in enumerate(positions):
        for band in position.bands:
            position_by_bin[bands[band]] = index
    generator = np.random.default_rng(0)
    random_sets = [
        generator.choice(len(random_errors), len(planned_errors), replace=False)
        for _ in range(RANDOM_SET_COUNT)
    ]

    def compute_assigned_rms(errors):
        return np.sqrt(np.mean(errors[..., position_by_bin, np.arange(len(FREQUENCIES))] ** 2))

    def compute_combined_rms(errors):
        return np.sqrt(np.mean(1 / np.sum(errors**-2.0, axis=-2)))

    return [
        compute_rms(planned_errors) / compute_rms(random_errors[np.array(random_sets)])
        for compute_rms in (compute_assigned_rms, compute_combined_rms)
    ]


def evaluate_surface(cabin, fields, maps, plan, name, position_count, draw_count):
    """Return one row of `ACCURACY_COLUMNS`. `fields` and `maps` are keyed by window state."""
    guidance = maps["closed"]
    surface, noise = guidance.surfaces[name], guidance.noise
    indices, placements = sample_feasible_positions(cabin, guidance, name, position_count)
    actual = measure_errors(cabin, fields["closed"], name, placements, noise, draw_count)
    local_field = surface.local_field[indices - surface.point_slice.start]
    expected = predict_error(local_field, ARRAY, guidance.wavenumbers, surface.admittance, noise)
    predictors = (
        guidance.error_by_bin[indices],
        -local_field.amplitude,
        guidance.complexity_by_bin[indices],
    )

    positions = plan.surfaces[name].main_positions
    planned = [position.placement for position in positions]
    planned_errors = measure_errors(cabin, fields["closed"], name, planned, noise, draw_count)
    subset = slice(OPEN_WINDOW_POSITION_COUNT)
    open_errors = measure_errors(cabin, fields["open"], name, placements[subset], noise, draw_count)
    return [
        len(indices),
        *(compute_rank_correlation(predictor, actual) for predictor in predictors),
        gmean(actual / expected, axis=None),
        len(positions),
        *compare_with_random_positions(positions, planned_errors, actual),
        gmean(open_errors / actual[subset], axis=None),
        gmean(maps["open"].error_by_bin[indices] / guidance.error_by_bin[indices], axis=None),
    ]


def report_accuracy(position_count, draw_count):
    """Print the map's and the plan's accuracy on each surface of the sedan."""
    cabin, trim = build_sedan(), MAPPED_TRIM | UNMAPPED_TRIM
    open_windows = {"side windows": Opening(area=WINDOW_AREA)}
    fields = {
        "closed": solve(cabin, trim, SOURCE, FREQUENCIES),
        "open": solve(cabin, trim | open_windows, SOURCE, FREQUENCIES),
    }
    arrays, conditions = (
        dict.fromkeys(MAPPED_TRIM, ARRAY),
        Conditions(snr=SNR, arrays=(), **EXACT_SETUP),
    )
    noise_by_bin = guidance_map(cabin, fields["closed"], arrays, conditions).noise
    noise = np.full(len(FREQUENCIES), np.sqrt(np.mean(noise_by_bin**2)))
    maps = {
        state: guidance_map(cabin, field, arrays, conditions, noise)
        for state, field in fields.items()
    }
    plan = make_plan(cabin, maps["closed"])

    print("|", *(f"{column_name} |" for column_name in ACCURACY_COLUMNS))
    print("|---" * len(ACCURACY_COLUMNS) + "|")
    rows = []
    for name in MAPPED_TRIM:
        rows.append(evaluate_surface(cabin, fields, maps, plan, name, position_count, draw_count))
        cells = (f"{value:.2f}".removesuffix(".00") + " |" for value in rows[-1])
        print(f"| {name} |", *cells, flush=True)
    print("| Mean |", *(f"{value:.3f} |" for value in np.mean(rows, axis=0)))
    for state, guidance in maps.items():
        nodal_fraction = guidance.arrays()["nodal_share"][guidance.array_fits].mean()
        print(f"Windows {state}: {nodal_fraction:.1%} on nodal lines")


def report_placement(position_count, draw_count):
    """Print how well the map predicts the errors of hand-placed, mismatched arrays."""
    cabin, generator = build_sedan(), np.random.default_rng(2)
    field = solve(cabin, MAPPED_TRIM | UNMAPPED_TRIM, SOURCE, PLACEMENT_FREQUENCIES)
    conditions = Conditions(snr=PLACEMENT_SNR, temperature_range=0)
    guidance = guidance_map(cabin, field, dict.fromkeys(PLACEMENT_SURFACES, ARRAY), conditions)
    print("| Surface | Expected error | Noise alone | Level alone | The same three, for the final")
    print("curve | Actual/expected | Actual/noise alone | Final/expected | Trusted | Covered |")
    rows = []
    for name in PLACEMENT_SURFACES:
        indices, placements = sample_feasible_positions(cabin, guidance, name, position_count)
        results = zf.infer_patches(
            simulate_measurement(field, placement, guidance.noise, generator)
            for placement in placements
            for _ in range(draw_count)
        )
        admittance, shape = (
            1 / MAPPED_TRIM[name].zeta(field.frequencies),
            (len(indices), draw_count, -1),
        )
        errors = abs(
            1 / np.array([[item.zeta_unpooled, item.zeta] for item in results]) - admittance
        )
        actual, final = (np.sqrt(np.mean(errors[:, row].reshape(shape) ** 2, 1)) for row in (0, 1))
        local_indices = indices - guidance.surfaces[name].point_slice.start
        expected = guidance.error_by_bin[indices]
        noise_errors = guidance.predict_worst_error(name, ARRAY, local_indices, noise_only=True)
        predictors = expected, noise_errors, -abs(guidance.pressure_by_bin[indices])
        is_trusted = np.array([item.trusted for item in results])
        is_covered = errors[:, 1] < np.sqrt(3) * np.array([item.admittance_std for item in results])
        rows.append(
            [
                compute_rank_correlation(item, error)
                for error in (actual, final)
                for item in predictors
            ]
            + [
                gmean(ratio, axis=None)
                for ratio in (actual / expected, actual / noise_errors, final / expected)
            ]
            + [is_trusted.mean(), is_covered[is_trusted].mean()]
        )
        print(f"| {name} |", *(f"{value:.2f} |" for value in rows[-1]), flush=True)
    print("| Mean |", *(f"{value:.2f} |" for value in np.mean(rows, axis=0)))


def report_speed():
    """Print the times of the map, of the plan and of one fit, for a box at 100 bins."""
    cabin, frequencies = box_cabin(cell_size=0.04), np.linspace(100, 1000, 100)
    waves = PlaneWaves.draw_diffuse(frequencies, MAPPED_TRIM["floor mat"], count=6)
    field = NodalField(frequencies, cabin.points, waves.pressure(cabin.points), waves.air)
    start_time = time.perf_counter()
    guidance = guidance_map(cabin, field, dict.fromkeys(cabin.surfaces, ARRAY))
    guidance.arrays()
    map_end_time = time.perf_counter()
    make_plan(cabin, guidance)
    plan_end_time = time.perf_counter()
    centres = [[1, 0.7, 0]] * 4
    zf.infer_patches(sample(cabin, field, place_at(cabin, "floor", ARRAY, centres)))
    fit_seconds = (time.perf_counter() - plan_end_time) / len(centres)
    print(
        f"{len(guidance.points)} points × {len(frequencies)} bins: the map takes "
        f"{map_end_time - start_time:.1f} s, and the plan {plan_end_time - map_end_time:.1f} s. "
        f"A fit at one point takes {fit_seconds:.2f} s."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("accuracy", "placement", "speed"))
    parser.add_argument("--positions", type=int, help="on each surface (26, or 8 for placement)")
    parser.add_argument("--draws", type=int, help="per position (20, or 2 for placement)")
    options = parser.parse_args()
    if options.part == "accuracy":
        report_accuracy(options.positions or 26, options.draws or 20)
    elif options.part == "placement":
        report_placement(options.positions or 8, options.draws or 2)
    else:
        report_speed()
