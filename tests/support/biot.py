"""A poroelastic layer bonded to a rigid wall, by Biot's theory. No family of the product has it."""

from dataclasses import dataclass

import numpy as np

from zetafield.cabin_models.air import STANDARD_AIR
from zetafield.cabin_models.materials import JohnsonChampouxAllard


@dataclass(frozen=True)
class ElasticFoam:
    """`pores` with a frame of this density in kg/m³ and complex shear modulus in Pa."""

    pores: JohnsonChampouxAllard
    frame_density: float
    shear_modulus: complex
    poisson_ratio: float = 0.3

    def zeta(self, frequencies, air=STANDARD_AIR, angle=0.0):
        """Solve for two compressional waves and one shear wave in each direction."""
        omega, phi, shear = 2 * np.pi * frequencies, self.pores.porosity, self.shear_modulus
        fluid = self.pores.compute_fluid(frequencies, air)
        bulk = phi * air.density * air.sound_speed**2 / fluid.compressibility
        frame = 2 * shear * (1 - self.poisson_ratio) / (1 - 2 * self.poisson_ratio)
        p, q, r = frame + (1 - phi) ** 2 / phi * bulk, (1 - phi) * bulk, phi * bulk
        rho22 = phi**2 * air.density * fluid.density
        rho12 = phi * air.density - rho22
        rho11 = self.frame_density - rho12
        middle, stiffness = p * rho22 + r * rho11 - 2 * q * rho12, p * r - q**2
        root = np.sqrt(middle**2 - 4 * stiffness * (rho11 * rho22 - rho12**2))
        compressional = [omega**2 * (middle + sign * root) / (2 * stiffness) for sign in (1, -1)]
        lateral = air.compute_wavenumber(frequencies) * np.sin(angle)
        waves = []  # solid displacement (x, z), fluid over solid, normal wavenumber; z is the depth
        for index, squared in enumerate(
            [*compressional, omega**2 * (rho11 - rho12**2 / rho22) / shear]
        ):
            normal = np.sqrt(squared - lateral**2)
            normal = np.where(normal.imag > 0, -normal, normal)
            ratio = (p * squared - omega**2 * rho11) / (omega**2 * rho12 - q * squared)
            for kz in (normal, -normal):
                is_shear = index == 2
                waves.append(
                    (-kz, lateral, -rho12 / rho22, kz) if is_shear else (lateral, kz, ratio, kz)
                )
        rows = []
        for index, (ux, uz, ratio, kz) in enumerate(waves):
            decay = np.exp(-1j * kz * self.pores.thickness * (-1) ** index)
            top, bottom = (decay, 1) if index % 2 else (1, decay)
            dilatation = -1j * (lateral * ux + kz * uz)
            solid_stress = (p - 2 * shear + q * ratio) * dilatation - 2j * shear * kz * uz
            terms = [
                top * solid_stress,
                top * (q + r * ratio) * dilatation,
                top * -1j * shear * (kz * ux + lateral * uz),
                *(bottom * shear * value for value in (ux, uz, ratio * uz)),
                top * 1j * omega * (1 - phi + phi * ratio) * uz,
            ]
            rows.append(np.stack(np.broadcast_arrays(*terms), -1))
        matrix = np.stack(rows, -1)
        amplitudes = np.linalg.solve(matrix[..., :6, :], np.array([phi - 1, -phi, 0, 0, 0, 0]))
        return 1 / (air.impedance * np.sum(matrix[..., 6, :] * amplitudes, -1))
