"""Exact fields over the plane z = 0, with the air above it.

`Layers` reflect each wave by its own angle. Any other material reacts locally.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import quad_vec
from scipy.special import j0

from zetafield.cabin_models.air import STANDARD_AIR, Air
from zetafield.cabin_models.materials import Layers, Material
from zetafield.cabin_models.spectrum import format_bins
from zetafield.cabin_models.validation import format_list

MAX_DECAY = 30.0  # nepers over the height of the mirror image; steeper waves are left out


@dataclass(frozen=True, eq=False)
class PlaneWaves:
    """Incident plane waves, each reflected with R = (ζ cos θ − 1)/(ζ cos θ + 1).

    `angles`, `azimuths` and `amplitudes` are scalars or broadcast to (wave_count, F).

    Attributes
    ----------
    frequencies : (F,) ndarray
        In Hz.
    material : Material
    angles : array_like
        Angles of incidence θ from the normal, in radians.
    azimuths : array_like
        Directions of propagation from the x axis, in radians.
    amplitudes : complex array_like
        Incident pressure at the origin, in Pa.
    air : Air
    """

    frequencies: np.ndarray
    material: Material
    angles: ArrayLike = 0.0
    azimuths: ArrayLike = 0.0
    amplitudes: ArrayLike = 1.0
    air: Air = STANDARD_AIR

    def __repr__(self) -> str:
        return f"<PlaneWaves: {len(self._list_waves())} waves, {format_bins(self.frequencies)}>"

    @classmethod
    def draw_diffuse(
        cls,
        frequencies: np.ndarray,
        material: Material,
        *,
        count: int = 200,
        seed: int = 0,
        air: Air = STANDARD_AIR,
    ) -> Self:
        """Draw a diffuse field: uniformly distributed directions, independent at each frequency.

        Parameters
        ----------
        frequencies : (F,) ndarray
            In Hz.
        material : Material
        count : int
            Number of waves. The expected squared magnitude of their sum is 1 Pa².
        seed : int
        air : Air

        Returns
        -------
        PlaneWaves
        """
        rng = np.random.default_rng(seed)
        shape = (count, len(frequencies))
        amplitudes = rng.normal(size=(*shape, 2)) @ [1, 1j] / np.sqrt(2 * count)
        angles = np.arccos(rng.random(shape))
        azimuths = 2 * np.pi * rng.random(shape)
        return cls(frequencies, material, angles, azimuths, amplitudes, air)

    def pressure(self, points: np.ndarray) -> np.ndarray:
        """Evaluate the pressure, for a time factor exp(+jωt).

        Parameters
        ----------
        points : (N, 3) ndarray
            In m.

        Returns
        -------
        (N, F) complex ndarray
            In Pa.
        """
        k = self.air.compute_wavenumber(self.frequencies)
        zeta = self.material.zeta(self.frequencies, self.air)
        kx, ky, kz = np.asarray(points).T[..., None] * k
        pressure = np.zeros(kx.shape, complex)
        for angle, azimuth, amplitude in self._list_waves():
            if isinstance(self.material, Layers):
                zeta = 1 / self.material.compute_admittance(
                    self.frequencies, self.air, np.sin(angle) ** 2
                )
            tangential_phase = np.sin(angle) * (kx * np.cos(azimuth) + ky * np.sin(azimuth))
            incident_wave = np.exp(1j * np.cos(angle) * kz)
            reflection_factor = (zeta * np.cos(angle) - 1) / (zeta * np.cos(angle) + 1)
            standing_wave = incident_wave + reflection_factor / incident_wave
            pressure += amplitude * np.exp(-1j * tangential_phase) * standing_wave
        return pressure

    def _list_waves(self) -> list[tuple[np.ndarray, ...]]:
        """List the angle, azimuth and amplitude of each wave."""
        columns = np.broadcast_arrays(*np.atleast_2d(self.angles, self.azimuths, self.amplitudes))
        return list(zip(*columns, strict=True))


@dataclass(frozen=True, eq=False)
class Monopole:
    """A point source of 1 Pa at 1 m, its mirror image, and a correction for the admittance.

    With β = 1/ζ and g(r) = exp(−jkr)/r, a line of complex images adds
    −2kβ ∫ exp(−kβq) g(√(ρ² + (h − jq)²)) dq over q > 0. ρ is the horizontal distance, and h is the
    sum of the heights of source and point. Over `Layers`, Sommerfeld's integral takes its place:
    2jk ∫ β/(c + β) J₀(kρ√(1 − c²)) exp(−jkch) dc, with the cosine c from −j∞ through 0 to 1.

    Attributes
    ----------
    frequencies : (F,) ndarray
        In Hz.
    material : Material
    source : tuple of float
        Position, in m.
    air : Air
    """

    frequencies: np.ndarray
    material: Material
    source: tuple[float, float, float]
    air: Air = STANDARD_AIR

    def __repr__(self) -> str:
        return f"<Monopole: at ({format_list(self.source)}) m, {format_bins(self.frequencies)}>"

    def pressure(self, points: np.ndarray) -> np.ndarray:
        """Evaluate the pressure, for a time factor exp(+jωt).

        Parameters
        ----------
        points : (N, 3) ndarray
            In m.

        Returns
        -------
        (N, F) complex ndarray
            In Pa.
        """
        k = self.air.compute_wavenumber(self.frequencies)
        beta = 1 / self.material.zeta(self.frequencies, self.air)
        x, y, z = (np.asarray(points) - self.source).T[..., None]
        squared_horizontal_distance = x**2 + y**2
        image_height = z + 2 * self.source[2]

        def evaluate_wave(height: np.ndarray, damping: np.ndarray | float = 0.0) -> np.ndarray:
            distance = np.sqrt(squared_horizontal_distance + height**2)
            return np.exp(-1j * k * distance - damping) / distance

        rigid_field = evaluate_wave(z) + evaluate_wave(image_height)
        if isinstance(self.material, Layers):
            horizontal_distance = np.sqrt(squared_horizontal_distance)
            return rigid_field + self._integrate_spectrum(
                self.material, horizontal_distance, image_height
            )
        line_integral, _ = quad_vec(
            lambda kq: evaluate_wave(image_height - 1j * kq / k, beta * kq), 0, np.inf
        )
        return rigid_field - 2 * beta * line_integral

    def _integrate_spectrum(
        self, layers: Layers, horizontal_distance: np.ndarray, image_height: np.ndarray
    ) -> np.ndarray:
        k = self.air.compute_wavenumber(self.frequencies)

        def evaluate_integrand(cosine: complex | np.ndarray) -> np.ndarray:
            sine_squared = np.real(1 - cosine**2)
            beta = layers.compute_admittance(self.frequencies, self.air, sine_squared)
            lateral_factor = j0(k * horizontal_distance * np.sqrt(sine_squared))
            return (
                2j
                * k
                * beta
                / (cosine + beta)
                * lateral_factor
                * np.exp(-1j * k * cosine * image_height)
            )

        max_decay = MAX_DECAY / (k * image_height.min())
        propagating, _ = quad_vec(evaluate_integrand, 0, 1)
        evanescent, _ = quad_vec(
            lambda t: max_decay * evaluate_integrand(-1j * max_decay * t), 0, 1
        )
        return propagating + 1j * evanescent
