import numpy as np
import pytest

from zetafield import Air, InputError
from zetafield.cabin_models.half_space import Monopole, PlaneWaves
from zetafield.cabin_models.materials import Layers, Miki

from tests.support.insitu import Stack, build_grid, compute_source_field

FREQUENCIES = np.array([150.0, 700, 2400])
FOAM = {"thickness": 0.03, "resistivity": 12000}
LAYERS = Layers.parse_parameters(
    {
        "layers": [
            {"model": "sheet", "resistance": 400, "mass": 0.3},
            {"model": "Miki", **FOAM},
            {"model": "gap", "thickness": 0.02},
        ]
    }
)
REFERENCE = Stack(((400, 0.3), Miki(**FOAM), 0.02))


@pytest.mark.parametrize("angle", [0, 0.7, 1.4])
def test_matches_matrices_of_pressure_and_velocity(angle):
    expected = REFERENCE.zeta(FREQUENCIES, Air(), angle)
    assert LAYERS.zeta(FREQUENCIES, Air(), angle) == pytest.approx(expected)


def test_reflects_a_plane_wave_by_its_angle():
    field = PlaneWaves(FREQUENCIES, LAYERS, [1.0], [0.3], [1.0])
    below, middle, above = field.pressure(np.array([[0, 0, -1e-6], [0, 0, 0], [0, 0, 1e-6]]))
    admittance = (above - below) / 2e-6 / (1j * Air().compute_wavenumber(FREQUENCIES) * middle)
    assert 1 / admittance == pytest.approx(REFERENCE.zeta(FREQUENCIES, Air(), 1.0), rel=1e-6)


def test_reflects_a_point_source_as_an_integral_on_another_path():
    source, points = np.array([0.05, 0, 0.3]), build_grid(2)
    expected = compute_source_field(REFERENCE, FREQUENCIES, points, Air(), source)
    assert Monopole(FREQUENCIES, LAYERS, source).pressure(points) == pytest.approx(
        expected, rel=1e-3
    )


@pytest.mark.parametrize(
    ("entries", "expected_message"),
    [
        ([], "0 entries"),
        ([{"model": "sheet", "mass": 1}], "last of the layers is a sheet"),
        ([{"model": "gap", "thickness": 20}], r"layers\[0\].*thickness is 20"),
        ("foam", "expected a list of mappings"),
    ],
)
def test_rejects_an_invalid_stack(entries, expected_message):
    with pytest.raises(InputError, match=expected_message):
        Layers.parse_parameters({"layers": entries})
