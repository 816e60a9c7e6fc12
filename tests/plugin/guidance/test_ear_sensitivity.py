from dataclasses import replace

import numpy as np
import pytest

from zetafield.guidance.ear_sensitivity import EarSensitivity

from tests.support.ears import build_example_sensitivity, draw_admittance_errors

DRAW_COUNT = 2000


def draw_perturbed_results(ears):
    """Yield the result for each drawn error of the admittances, with a linear pressure."""
    random, response = np.random.default_rng(1), ears.response
    for _ in range(DRAW_COUNT):
        errors = draw_admittance_errors(ears, random)
        change = sum(response.gradients[name] * error for name, error in errors.items())
        yield replace(ears, response=replace(response, pressure=response.pressure + change))


def compute_coverage(values, interval):
    return np.mean((interval[0] <= values) & (values <= interval[1]))


def test_covers_levels_of_drawn_admittances():
    ears = build_example_sensitivity()
    results = list(draw_perturbed_results(ears))
    levels = np.array([result.levels for result in results])
    band_levels = np.array([result.band_levels for result in results])
    assert compute_coverage(levels, ears.level_interval) == pytest.approx(0.95, abs=0.01)
    assert compute_coverage(band_levels, ears.band_level_interval) == pytest.approx(0.95, abs=0.01)
    assert band_levels.std(axis=0) == pytest.approx(ears.band_level_std, rel=0.08)


def test_ranks_surfaces_by_influence():
    ears = build_example_sensitivity()
    ranks = [(name, surface.rank) for name, surface in ears.surfaces.items()]
    assert ranks == [("left", 1), ("rear", 2), ("floor", 3)]
    assert ears.surfaces["floor"].level_std is None
    assert repr(ears) == "<EarSensitivity: 2 ears, 3 surfaces, 40 bins from 200 to 1000 Hz>"


def test_meets_tolerance_at_required_accuracy():
    ears = build_example_sensitivity(has_interval=False)
    band_index = ears.bands.index(630)
    stds = {
        name: np.full(len(ears.frequencies), surface.required_accuracy[band_index])
        for name, surface in ears.surfaces.items()
    }
    planned = EarSensitivity.from_gradients(ears.response, stds, ears.tolerance)
    half_widths = (planned.band_level_interval[1] - planned.band_levels)[:, band_index]
    assert np.sqrt(np.mean(half_widths**2)) == pytest.approx(ears.tolerance)


def test_gives_no_lower_bound_at_null():
    ears = build_example_sensitivity()
    ears.response.pressure[0, 5] = 1e-6
    lower, upper = ears.level_interval[:, 0, 5]
    assert lower == -np.inf
    assert ears.levels[0, 5] + 20 < upper < np.inf
