from dataclasses import replace

import numpy as np
import pytest

from zetafield import Air
from zetafield.cabin_models.angular_response import ANGLES, AngularResponse
from zetafield.cabin_models.spectrum import ImpedanceSpectrum
from zetafield.results.aggregation import aggregate_patches


def build_patch(admittance, std, reason=""):
    return ImpedanceSpectrum(
        frequencies=np.array([500.0]),
        zeta=np.array([1 / admittance]),
        admittance_std=np.array([std]),
        reasons=np.array([reason]),
        air=Air(),
    )


def test_weights_consistent_patches_by_inverse_variance():
    spectrum = aggregate_patches(
        [
            build_patch(0.5 + 0.2j, 0.01),
            build_patch(0.51 + 0.2j, 0.02),
            build_patch(9, 0.001, "too noisy"),
        ]
    )
    assert 1 / spectrum.zeta == pytest.approx([0.502 + 0.2j])
    assert spectrum.admittance_std == pytest.approx([0.01 / np.sqrt(1.25)])
    assert spectrum.spread == pytest.approx([0.004])
    assert (spectrum.patch_count, spectrum.trusted) == ([2], [True])


def test_widens_uncertainty_and_distrusts_inconsistent_patches():
    spectrum = aggregate_patches([build_patch(0.1j, 0.001), build_patch(0.5j, 0.002)])
    assert spectrum.admittance_std == pytest.approx([0.2], rel=0.01)
    assert spectrum.reasons[0].startswith("patches disagree")


def test_keeps_the_reason_of_a_bin_that_no_patch_trusts():
    spectrum = aggregate_patches([build_patch(0.5j, 0.1, "too noisy")])
    assert (spectrum.reasons.tolist(), spectrum.patch_count) == (["too noisy"], [0])
    assert spectrum.zeta == pytest.approx([-2j])


def build_foam_patch(effective, normal):
    admittance = normal * (1 - 0.5 * np.sin(ANGLES)[:, None] ** 2)
    response = AngularResponse(admittance, np.full(admittance.shape, 0.002))
    return replace(build_patch(effective, 0.002), angular_response=response)


def test_trusts_different_fields_over_one_material():
    spectrum = aggregate_patches([build_foam_patch(0.3j, 0.6j), build_foam_patch(0.6j, 0.6j)])
    assert spectrum.trusted.all()
    assert 1 / spectrum.get_zeta(0) == pytest.approx([0.6j])
    assert spectrum.get_admittance_std(0) < 0.002 < spectrum.admittance_std


def test_distrusts_materials_that_differ_at_every_angle():
    spectrum = aggregate_patches([build_foam_patch(0.3j, 0.3j), build_foam_patch(0.6j, 0.6j)])
    assert spectrum.reasons[0].startswith("patches disagree")


def test_averages_the_impedance_of_patches_in_different_air():
    patch, warm_air = build_patch(0.5, 0.001), Air(sound_speed=360, density=1.09)
    warm_patch = replace(patch, air=warm_air, zeta=patch.impedance / warm_air.impedance)
    assert aggregate_patches([patch, warm_patch]).impedance == pytest.approx(patch.impedance)
