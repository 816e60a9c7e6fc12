"""Third-party data and the project's acceptance scripts. Skipped without ../shared."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.special import j0

import zetafield as zf
from zetafield.cabin_models.absorption import absorption
from zetafield.cabin_models.materials import JohnsonChampouxAllard

from tests.support.common import SHARED_DIRECTORY, needs_shared, needs_solver

pytestmark = needs_shared

MELAMINE = JohnsonChampouxAllard(
    thickness=0.0337,
    resistivity=12200,
    porosity=0.98,
    tortuosity=1.01,
    viscous_length=115e-6,
    thermal_length=116e-6,
)
QUADRATURE_NODES = (np.arange(4000) + 0.5) / 4000


def assert_script_passes(name, *arguments):
    command = [sys.executable, SHARED_DIRECTORY / "cases" / name, *arguments]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stdout + process.stderr


def load_central_microphones(name):
    """Return a sample's arrays, and a measurement of its microphones at |x|, |y| < 0.12 m."""
    data = np.load(SHARED_DIRECTORY / "samples/cae/simulated_arrays" / name)
    is_central = (abs(data["xyz"][:, :2]) < 0.12).all(axis=1)
    air = zf.Air(sound_speed=343, density=1.21)
    positions, pressure = data["xyz"][is_central], data["p"][is_central]
    return data, zf.Measurement(data["freq"], positions, pressure, air=air)


def compute_effective_admittance(material, measurement, frequency, source_height):
    """Return the mean of ρc v/p under the microphones, for a point source above a layer."""
    # Sommerfeld's integral over cos θ, for propagating and then for evanescent waves.
    k = measurement.air.compute_wavenumber(frequency)
    cosines = np.r_[QUADRATURE_NODES, -20j * QUADRATURE_NODES / k]
    weights = np.repeat([1, 20j / k], len(QUADRATURE_NODES))
    betas = 1 / material.zeta(frequency, measurement.air, angle=np.arccos(cosines))
    radii = np.hypot(*measurement.positions[:, :2].T)
    bessel = j0(k * np.outer(radii, np.sqrt(1 - cosines**2).real))
    propagation = np.exp(-1j * k * cosines * source_height)
    integrand = bessel * weights * propagation * cosines / (cosines + betas)
    return np.mean(integrand @ betas / integrand.sum(axis=1))


@pytest.mark.slow
def test_outperforms_the_impedance_baselines():
    assert_script_passes("score.py", "accuracy")


@pytest.mark.slow
def test_outperforms_nearest_neighbour_on_magnitudes():
    assert_script_passes("score.py", "magnitude")


@pytest.mark.parametrize("order", ["1", "2"])
@pytest.mark.slow
def test_passes_the_corner_case(tmp_path, order):
    assert_script_passes("corner.py", tmp_path, "--order", order)


def test_recovers_the_trim_from_another_solvers_linear_mesh():
    assert_script_passes("check_solvers.py", "--only", "linear_mesh")


def test_recovers_the_absorption_of_a_boundary_element_sample():
    data, measurement = load_central_microphones("bem_finite_normal.npz")
    assert len(measurement.positions) == 40
    actual = zf.infer_impedance(measurement).absorption
    assert abs(actual - absorption(data["zeta_ref"])).mean() <= 0.005


def test_recovers_the_effective_admittance_of_melamine_under_a_point_source():
    data, measurement = load_central_microphones("melamine_infinite_layer.npz")
    source_height = data["source"].ravel()[2]
    reference = 1 / data["zeta_ref"]
    effective = [
        compute_effective_admittance(MELAMINE, measurement, frequency, source_height)
        for frequency in data["freq"]
    ]
    # The file's model has another thermal term, so MELAMINE gives only the change with angle.
    expected = reference + effective - 1 / MELAMINE.zeta(data["freq"], measurement.air)
    actual = 1 / zf.infer_impedance(measurement).zeta
    assert abs(actual - expected).mean() < min(0.003, abs(actual - reference).mean() / 5)


@needs_solver
@pytest.mark.slow
def test_recovers_the_trim_of_a_real_car_cavity():
    surfaces = {
        "floor": {
            "select": {"normal": [0, 0, 1], "box": [[-1, -1, 0], [4, 1, 0.3]], "crease_angle": 20},
            "material": {"model": "miki", "thickness": 0.03, "resistivity": 20000},
        },
        "roof": {
            "select": {"normal": [0, 0, -1], "normal_angle": 20, "box": [[-1, -1, 1.3], [4, 1, 2]]},
            "material": {"model": "miki", "thickness": 0.04, "resistivity": 30000},
        },
    }
    result = zf.run_study(
        {
            "cabin": {"path": SHARED_DIRECTORY / "samples/cae/car_cavity/carinterior.vtu"},
            "solve": {"frequencies": [200, 350, 500], "source": {"point": [0.6, 0.5, 0.9]}},
            "air": {"sound_speed": 340, "density": 1.2},
            "surfaces": surfaces,
        }
    )
    for surface in result.surfaces.values():
        assert surface.mean_absolute_errors[0] <= 0.03
        assert surface.spectrum.trusted.all()


@pytest.mark.slow
def test_finds_the_family_of_a_layer_under_128_microphones():
    data = np.load(SHARED_DIRECTORY / "samples/outside_arrays/layer_50mm_128.npz")
    air = zf.Air(sound_speed=float(data["sound_speed"]), density=float(data["density"]))
    measurement = zf.Measurement(data["frequencies"], data["positions"], data["pressure"], air=air)
    actual = zf.infer_impedance(measurement).get_zeta(0)
    assert abs(1 / actual - 1 / data["true_zeta"]).mean() < 0.001
