"""The planned positions in the terms of a person in the vehicle."""

from dataclasses import dataclass

import numpy as np

from zetafield.cabin_models.cabin import Cabin
from zetafield.guidance.conditions import Conditions
from zetafield.guidance.plan import Plan
from zetafield.guidance.tape_distances import (
    TapeDistance,
    measure_from_edges,
    measure_from_landmarks,
)
from zetafield.guidance.vehicle_axes import VehicleAxes
from zetafield.virtual_array.placement import Placement

FACING_PHRASES = {"top": "up", "bottom": "down"}
CENTRE_TOLERANCE = 0.005  # m from the centre plane


@dataclass(frozen=True, eq=False)
class Location:
    """How to find one position, and how to hold the array there.

    Attributes
    ----------
    placement : Placement
    summary : str
        The side of the vehicle, the distances from the datum, and the way the surface faces.
    distances : list of TapeDistance
    view_axes : (2, 3) ndarray
        The directions right and up in the close-up, which is seen from the air.
    region : (T,) int ndarray
        The indices of the boundary's triangles that are connected to the position without a crease.
    """

    placement: Placement
    summary: str
    distances: list[TapeDistance]
    view_axes: np.ndarray
    region: np.ndarray

    def __repr__(self) -> str:
        return f"<Location: {self.summary}>"

    @property
    def rotation(self) -> float:
        """The anticlockwise angle of the array's rows from the close-up's right, in degrees."""
        right, up = self.view_axes @ self.placement.along
        return float(np.degrees(np.arctan2(up, right)))

    @property
    def instructions(self) -> list[str]:
        """One phrase for each of `distances`, in mm."""
        return [f"{1000 * item.length:.0f} mm {item.origin}" for item in self.distances]


def locate_positions(cabin: Cabin, plan: Plan, conditions: Conditions) -> list[Location]:
    """Describe each of `plan.positions`.

    Parameters
    ----------
    cabin : Cabin
    plan : Plan
    conditions : Conditions
        Supplies the vehicle's axes and the landmarks.

    Returns
    -------
    list of Location
    """
    boundary, axes = cabin.boundary, conditions.axes
    landmarks = {name: np.array(point) for name, point in conditions.landmarks.items()}
    locations = []
    for name, surface_plan in plan.surfaces.items():
        triangle_mask = boundary.get_triangle_mask(cabin.surface(name))
        region_labels = boundary.label_smooth_regions(triangle_mask)
        for position in surface_plan.positions:
            placement = position.placement
            _, index = boundary.find_closest_point(placement.centre, np.flatnonzero(triangle_mask))
            region = np.flatnonzero(region_labels == region_labels[index])
            distances = measure_from_landmarks(cabin, placement, landmarks)
            distances = distances or measure_from_edges(cabin, placement, region, axes)
            facing = axes.name_direction(placement.normal)
            summary = (
                f"{describe_point(cabin, axes, placement.centre)}; facing "
                f"{FACING_PHRASES.get(facing, f'the {facing}')}"
            )
            view_axes = axes.build_view_axes(placement.normal)
            locations.append(Location(placement, summary, distances, view_axes, region))
    return locations


def describe_point(cabin: Cabin, axes: VehicleAxes, point: np.ndarray) -> str:
    """Give a point's distances from the datum: the cabin's front end, centre plane and bottom.

    Parameters
    ----------
    cabin : Cabin
    axes : VehicleAxes
    point : (3,) ndarray
        In m.

    Returns
    -------
    str
    """
    corners = cabin.boundary.mesh.bounds - point
    gaps = {name: np.max(corners @ vector) for name, vector in axes.directions.items()}
    left_offset = (gaps["right"] - gaps["left"]) / 2
    lateral = f"{abs(left_offset):.2f} m {'left' if left_offset > 0 else 'right'} of the centre"
    return (
        f"{gaps['front']:.2f} m behind the front end, "
        f"{lateral if abs(left_offset) > CENTRE_TOLERANCE else 'on the centre plane'}, "
        f"{max(gaps['bottom'], 0):.2f} m above the bottom"
    )
