"""Measurements as they come back from a car: layered trim, echoes and an array placed by hand.

The layers use 2×2 matrices of pressure and velocity, written apart from the product's.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

import zetafield as zf
from zetafield.cabin_models.air import STANDARD_AIR
from zetafield.cabin_models.materials import JohnsonChampouxAllard, Miki, Qunli, ResonantPanel
from zetafield.virtual_array.geometry import build_square_grid

from tests.support.biot import ElasticFoam

BAND = np.arange(100.0, 2821, 20)
TRIM_NAMES = (
    "foam", "felt", "fabric", "leather", "headliner", "two layers", "elastic", "qunli", "carpet",
    "door", "panel",
)  # fmt: skip


@dataclass(frozen=True)
class Stack:
    """From the air down: porous layers, gaps as a thickness, and sheets as (resistance, mass)."""

    layers: tuple

    def zeta(self, frequencies, air=STANDARD_AIR, angle=0.0):
        k, pressure, velocity = air.compute_wavenumber(frequencies), 1, 0
        for layer in reversed(self.layers):
            if isinstance(layer, tuple):
                sheet = 1 / (1 / layer[0] + 1 / (2j * np.pi * frequencies * layer[1]))
                pressure = pressure + sheet / air.impedance * velocity
                continue
            is_gap = isinstance(layer, float)
            density, compressibility = (1, 1) if is_gap else layer.compute_fluid(frequencies, air)
            normal = np.sqrt(density * compressibility - np.sin(angle) ** 2 + 0j)
            phase, impedance = k * normal * (layer if is_gap else layer.thickness), density / normal
            pressure, velocity = (
                np.cos(phase) * pressure + 1j * impedance * np.sin(phase) * velocity,
                1j * np.sin(phase) / impedance * pressure + np.cos(phase) * velocity,
            )
        return pressure / velocity


@dataclass(frozen=True)
class Local:
    """A material's normal-incidence impedance at every angle."""

    material: object

    def zeta(self, frequencies, air=STANDARD_AIR, angle=0.0):
        return self.material.zeta(frequencies, air) + 0 * angle


@dataclass(frozen=True)
class Door:
    conductance: float
    depth: float

    def zeta(self, frequencies, air=STANDARD_AIR, angle=0.0):
        return (
            1 / (self.conductance + 1j * air.compute_wavenumber(frequencies) * self.depth)
            + 0 * angle
        )


@dataclass(frozen=True)
class Setup:
    """Actual minus specified values, in m, rad and K."""

    standoff: float = 0.0
    tilt: float = 0.0
    temperature: float = 0.0
    layer_spacing: float = 0.0
    drift: float = 0.0
    skew: float = 0.0
    mismatch: float = 0.0  # in units of 0.1 dB and 0.5°


def draw_trim(name, rng):
    def draw(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    def draw_porous(thickness, resistivity):
        sigma, tortuosity, porosity = draw(*resistivity), draw(1.02, 1.7), rng.uniform(0.92, 0.99)
        viscous = np.sqrt(8 * 1.82e-5 * tortuosity / (sigma * porosity)) / draw(0.7, 2)
        return JohnsonChampouxAllard(
            thickness=draw(*thickness), resistivity=sigma, porosity=porosity, tortuosity=tortuosity,
            viscous_length=viscous, thermal_length=viscous * draw(1.3, 3),
        )  # fmt: skip

    foam, felt = draw_porous((0.04, 0.1), (4e3, 15e3)), draw_porous((0.012, 0.03), (2e4, 7e4))
    trims = {
        "foam": Stack((foam,)),
        "felt": Stack((felt,)),
        "fabric": Stack(((draw(150, 1200), draw(0.2, 0.6)), foam)),
        "leather": Stack(((np.inf, draw(0.4, 1.2)), foam)),
        "headliner": Stack((draw_porous((0.005, 0.012), (3e4, 1e5)), draw(0.01, 0.05))),
        "two layers": Stack(
            (draw_porous((0.006, 0.015), (4e4, 1e5)), draw_porous((0.02, 0.05), (5e3, 2e4)))
        ),
        "elastic": ElasticFoam(foam, draw(20, 50), draw(2e4, 9e4) * (1 + 1j * draw(0.08, 0.2))),
        "qunli": Stack((Qunli(thickness=draw(0.02, 0.06), resistivity=draw(1e4, 4e4)),)),
        "carpet": Local(
            felt
            if rng.random() < 0.5
            else Miki(thickness=felt.thickness, resistivity=felt.resistivity)
        ),
        "door": Door(draw(0.015, 0.05), draw(5e-5, 4e-4)),
        "panel": Local(
            ResonantPanel(mass=draw(0.5, 2), resonance=draw(300, 900), resistance=draw(0.8, 3))
        ),
    }
    return trims[name]


def draw_setup(rng, *, drift=False):
    """Each error is 0.5 to 1.5 default tolerances."""
    errors = rng.choice([-1, 1], 4) * rng.uniform(0.5, 1.5, 4) * [7e-4, 0.0175, 2, 1e-4]
    return Setup(
        *errors, drift=rng.uniform(0.05, 0.2) * drift, skew=rng.normal(0, 0.0175), mismatch=1.0
    )


def build_grid(size=4, heights=(0.02, 0.05)):
    grid = build_square_grid(size, 0.025 * (size - 1))
    return np.column_stack([np.tile(grid, (2, 1)), np.repeat(heights, len(grid))])


def compute_cabin_field(trim, frequencies, points, air, seed, echo_count=300):
    """A direct plane wave and echoes with a reverberation time of 60 ms."""
    rng = np.random.default_rng(seed)
    delays = rng.uniform(0.002, 0.004) + np.r_[0, rng.uniform(0.001, 0.05, echo_count)]
    strengths = rng.normal(size=echo_count) * np.exp(-115 * (delays[1:] - delays[0]))
    strengths = np.r_[1, rng.uniform(0.7, 1.4) * strengths / np.linalg.norm(strengths)]
    cosines = np.r_[rng.uniform(0.45, 0.95), rng.random(echo_count)][:, None]
    azimuths = rng.uniform(0, 2 * np.pi, len(delays))
    along = points[:, :2] @ [np.cos(azimuths), np.sin(azimuths)] * np.sqrt(1 - cosines.T**2)
    k = air.compute_wavenumber(frequencies)
    admittance = 1 / trim.zeta(frequencies, air, np.arccos(cosines))
    amplitudes = strengths[:, None] * np.exp(-1j * k * STANDARD_AIR.sound_speed * delays[:, None])
    reflection = (cosines - admittance) / (cosines + admittance)
    pressure = []
    for offsets, height in zip(along, points[:, 2], strict=True):
        incident = np.exp(1j * k * cosines * height)
        lateral = amplitudes * np.exp(-1j * k * offsets[:, None])
        pressure.append(np.sum(lateral * (incident + reflection / incident), axis=0))
    return np.array(pressure)


def compute_source_field(trim, frequencies, points, air, source):
    """Sommerfeld's integral on a path that is bent away from its poles."""
    from scipy.special import jv

    unit, weights = np.polynomial.legendre.leggauss(160)
    unit, weights = (unit + 1) / 2, weights / 2
    radial, height = np.hypot(*(points[:, :2] - source[:2]).T), points[:, 2] + source[2]
    pressure = []
    for frequency in frequencies:
        k = air.compute_wavenumber(frequency)
        corner = (0.5 - 0.5j) * min(1, 3 / (k * radial.max()))
        end = corner - 20j / (k * source[2]) - corner.real
        cosines = np.r_[1 + (corner - 1) * unit, corner + (end - corner) * unit**2]
        steps = np.r_[(corner - 1) * weights, (end - corner) * 2 * unit * weights]
        sines = np.sqrt(1 - cosines**2)
        admittance = 1 / trim.zeta(np.full(len(sines), frequency), air, np.arcsin(sines))
        kernel = jv(0, k * np.outer(radial, sines)) * np.exp(-1j * k * np.outer(height, cosines))
        distance = np.linalg.norm(points - source, axis=1)
        reflected = 1j * k * kernel @ (steps * (cosines - admittance) / (cosines + admittance))
        pressure.append(np.exp(-1j * k * distance) / distance + reflected)
    return np.transpose(pressure)


def measure_insitu(
    trim, *, positions=None, setup=None, source=None, snr=56, frequencies=BAND, seed=0, slid=True
):
    """Measure with a fixed noise floor. Without a `setup`, the geometry is exact."""
    positions = build_grid() if positions is None else positions
    rng, errors = np.random.default_rng([seed, 1]), setup or Setup()
    is_upper = positions[:, 2] > positions[:, 2].mean()
    azimuth = rng.uniform(0, 2 * np.pi)
    rotation = Rotation.from_rotvec(errors.tilt * np.array([np.cos(azimuth), np.sin(azimuth), 0]))
    slide = errors.skew * np.ptp(positions[:, 2]) * np.array([0.6, 0.8])
    points = rotation.apply(positions + np.outer(is_upper, [*slide, errors.layer_spacing]))
    points[:, 2] += errors.standoff
    pressure = np.zeros((len(points), len(frequencies)), complex)
    for rows, warming in ((~is_upper, -errors.drift / 2), (is_upper, errors.drift / 2)):
        ratio = 1 + (errors.temperature + warming) / 293.15
        air = zf.Air(sound_speed=343.2 * ratio**0.5, density=1.2 / ratio)
        if source is None:
            pressure[rows] = compute_cabin_field(trim, frequencies, points[rows], air, seed)
        else:
            pressure[rows] = compute_source_field(
                trim, frequencies, points[rows], air, np.array(source)
            )
    channels = np.arange(len(points)) % (len(points) // 2 if slid else len(points))
    gain, phase, cutoff = rng.normal(size=(3, len(points), 1))[:, channels] * errors.mismatch
    pressure *= np.exp(0.0115 * gain + 0.006j * phase + 1j * cutoff / frequencies)
    measurement = zf.Measurement(frequencies, positions, pressure, channels=channels)
    if setup is None:
        measurement = replace(measurement, tolerances=zf.SetupTolerances.exact())
    floor = np.sqrt(np.mean(abs(pressure) ** 2)) * 10 ** (-snr / 20)
    return measurement.with_noise_floor(np.full(len(frequencies), floor), seed=rng)
