import numpy as np
import pytest

from zetafield.cabin_models.absorption import absorption
from zetafield.cabin_models.fem import Piston, solve
from zetafield.cabin_models.sedan import (
    HEADLINER_FELT,
    ROOF_GAP,
    SPEAKER_SURFACE,
    build_sedan,
    build_sedan_domains,
    sedan_materials,
)

from tests.support.common import needs_solver


@pytest.fixture(scope="module")
def sedan():
    return build_sedan()


@pytest.fixture(scope="module")
def closed_field(sedan):
    return solve(sedan, sedan_materials(), Piston(SPEAKER_SURFACE), [150], order=2)


def test_gives_absorbing_trim_and_open_windows():
    materials = sedan_materials()
    for name in ("seat cushion", "floor mat", "headlining"):
        assert absorption(materials[name].zeta(1000)) > 0.3
    assert absorption(sedan_materials(windows_open=True)["side windows"].zeta(800)) > 0.95


@needs_solver
def test_builds_expected_volume_and_surfaces(sedan):
    assert sedan.boundary.volume == pytest.approx(3.1, abs=0.1)
    speaker_area = sedan.boundary.compute_area(sedan.surface(SPEAKER_SURFACE))
    assert speaker_area == pytest.approx(np.pi * 0.08**2, rel=0.1)
    assert sum(map(len, sedan.surfaces.values())) == len(sedan.boundary.faces)


@needs_solver
def test_changes_field_when_windows_open(sedan, closed_field):
    open_field = solve(
        sedan, sedan_materials(windows_open=True), Piston(SPEAKER_SURFACE), [150], order=2
    )
    points = np.random.default_rng(0).random((300, 3)) * [2, 1, 0.8] + [0.3, -0.5, 0.2]
    closed_pressure, open_pressure = closed_field.pressure(points), open_field.pressure(points)
    assert np.nanmean(abs(open_pressure - closed_pressure)) > 0.2 * np.nanmean(abs(closed_pressure))


@needs_solver
def test_returns_nan_inside_curved_headrest(closed_field):
    directions = np.random.default_rng(0).normal(size=(200, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    assert np.isnan(closed_field.pressure([1.6, 0.34, 0.97] + 0.108 * directions)).all()


@needs_solver
def test_meshes_porous_trim_behind_same_air(sedan):
    cabin = build_sedan(cell_size=0.3, porous=True)
    assert cabin.volume == pytest.approx(sedan.volume, rel=0.01)
    assert sum(map(len, cabin.surfaces.values())) == len(cabin.boundary.faces)
    assert sedan_materials(porous=True).keys() < cabin.surfaces.keys()
    assert cabin.porous_domains.keys() == build_sedan_domains().keys()
    for name, layer in [("headlining", HEADLINER_FELT), ("roof gap", ROOF_GAP)]:
        corners = cabin.points[cabin.porous_domains[name].cells["tetra10"][:, :4]]
        volume = abs(np.linalg.det(corners[:, 1:] - corners[:, :1])).sum() / 6
        assert volume == pytest.approx(layer.thickness * sedan.get_area("headlining"), rel=0.05)
