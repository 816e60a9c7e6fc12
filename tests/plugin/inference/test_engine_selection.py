from dataclasses import replace

import pytest

import zetafield as zf
from zetafield.inference.engine_selection import select_engine


@pytest.mark.parametrize(
    ("engine", "device", "patch_count", "is_exact", "expected"),
    [
        ("wave", "auto", 1, True, "cpu"),
        ("wave", "auto", 200, True, "auto"),
        ("wave", "auto", 200, False, "cpu"),
        ("wave", "cuda", 1, True, "cuda"),
        ("siren", "auto", 1, True, "auto"),
    ],
)
def test_keeps_small_jobs_on_the_cpu(
    clean_measurement, engine, device, patch_count, is_exact, expected
):
    tolerances = zf.SetupTolerances.exact() if is_exact else zf.SetupTolerances()
    measurements = [replace(clean_measurement, tolerances=tolerances)] * patch_count
    assert select_engine(engine).refine_device(device, measurements) == expected
