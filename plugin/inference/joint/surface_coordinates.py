"""Coordinates that follow a gently curved surface."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from numpy.polynomial import polynomial

from zetafield.inference.frame import PatchFrame

MAX_DEGREE = 4
PROJECTION_STEP_COUNT = 4


@dataclass(frozen=True, eq=False)
class SurfaceCoordinates:
    """Arc lengths along the surface's principal directions, and the distance from the surface.

    Attributes
    ----------
    frame : PatchFrame
    rotation : (3, 3) ndarray
        Rows: the principal directions and the normal, in the frame's coordinates.
    coefficients : (5, 5) ndarray
        The surface's height as a polynomial in the rotated x and y, in units of the frame's radius.
    """

    frame: PatchFrame
    rotation: np.ndarray
    coefficients: np.ndarray

    @classmethod
    def from_frame(cls, frame: PatchFrame) -> Self:
        """Fit the surface of a `frame`."""
        if not frame.curved_surface.size:
            return cls(frame, np.eye(3), np.zeros((MAX_DEGREE + 1,) * 2))
        coefficients = _fit_height(frame.curved_surface, frame.radius)
        normal = np.array([-coefficients[1, 0], -coefficients[0, 1], 1])
        normal /= np.linalg.norm(normal)
        twist = coefficients[1, 1] / 2
        principal = np.linalg.eigh([[coefficients[2, 0], twist], [twist, coefficients[0, 2]]])[1]
        y_axis = np.cross(normal, np.r_[principal[:, 0], 0])
        y_axis /= np.linalg.norm(y_axis)
        rotation = np.array([np.cross(y_axis, normal), y_axis, normal])
        return cls(frame, rotation, _fit_height(frame.curved_surface @ rotation.T, frame.radius))

    @property
    def curvatures(self) -> tuple[float, float]:
        """The principal curvatures in 1/m, positive where the surface is convex."""
        first, second = -2 * self.coefficients[[2, 0], [0, 2]] / self.frame.radius
        return float(first), float(second)

    def compute_approximation_error(self) -> float:
        """Measure how far the surface is from a cylinder, on which the waves are exact.

        Returns
        -------
        float
            |κ₁κ₂|r², plus a quarter of the change of the curvature over r, times r.
        """
        variation = 6 * abs(np.fliplr(self.coefficients[:4, :4]).diagonal()).max()
        return float(abs(np.prod(self.curvatures)) * self.frame.radius**2 + variation / 4)

    def convert_points(self, points: np.ndarray) -> np.ndarray:
        """Convert (N, 3) global points to these coordinates, both in m."""
        local = self.frame.to_local(points) @ self.rotation.T / self.frame.radius
        lateral = local[:, :2]
        for _ in range(PROJECTION_STEP_COUNT):
            x, y = lateral.T
            gradient = np.column_stack(
                [
                    polynomial.polyval2d(x, y, polynomial.polyder(self.coefficients, axis=axis))
                    for axis in (0, 1)
                ]
            )
            gap = local[:, 2] - polynomial.polyval2d(x, y, self.coefficients)
            # A Newton step towards the foot of the normal, with the curvature at the origin.
            stretch = (
                1 + gap[:, None] * np.multiply(self.curvatures, self.frame.radius) + gradient**2
            )
            lateral = lateral + (local[:, :2] + gap[:, None] * gradient - lateral) / stretch.clip(
                0.3
            )
        distance = gap * np.sqrt(1 + np.sum(gradient**2, axis=1))
        turn = lateral * self.curvatures * self.frame.radius
        arc_length = lateral * (1 + turn**2 / 6 + 3 * turn**4 / 40)
        return self.frame.radius * np.column_stack([arc_length, distance])


def _fit_height(surface: np.ndarray, radius: float) -> np.ndarray:
    """Fit the heights and gradients of (2, B, 3) points and normals."""
    points, normals = surface[:, surface[1, :, 2] > 0.3]
    x, y, z = points.T / radius
    degree = MAX_DEGREE if len(points) >= 12 else 2
    powers = [pair for pair in product(range(degree + 1), repeat=2) if sum(pair) <= degree]
    columns = [
        np.r_[x**i * y**j, i * x ** max(i - 1, 0) * y**j, j * x**i * y ** max(j - 1, 0)]
        for i, j in powers
    ]
    targets = np.r_[z, (-normals[:, :2] / normals[:, 2:]).T.ravel()]
    coefficients = np.zeros((MAX_DEGREE + 1,) * 2)
    coefficients[*np.transpose(powers)] = np.linalg.lstsq(np.transpose(columns), targets)[0]
    return coefficients
