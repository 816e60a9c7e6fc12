"""The guidance map: complexity, nodal lines, level, expected error and zones to avoid."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.field import select_band
from zetafield.cabin_models.spectrum import format_bins
from zetafield.guidance.bands import group_third_octaves
from zetafield.guidance.clearance import Clearance
from zetafield.guidance.conditions import Conditions
from zetafield.guidance.expected_error import LocalField, predict_error, predict_setup_error
from zetafield.guidance.nodal import (
    MIN_NODAL_DEPTH,
    compute_nodal_depth,
    find_nodal_lines,
)
from zetafield.guidance.zones import Zone, classify_zones, has_poor_error
from zetafield.virtual_array.geometry import TwoLayerArray

RESONANCE_TOLERANCE = 0.01  # relative error of a model's resonances, in addition to the detuning
MAX_NODAL_LINE_BINS = 40  # in a file or a report

# A range (low, high) in Hz, the bin nearest to one frequency, or None for all bins.
Band = tuple[float, float] | float | None


@dataclass(frozen=True, eq=False)
class MappedSurface:
    """One surface of a `GuidanceMap`.

    Attributes
    ----------
    point_slice : slice
        The surface's points among those of the map.
    array : TwoLayerArray
    local_field : LocalField
    admittance : (F,) complex ndarray
        A rough estimate of 1/ζ.
    """

    point_slice: slice
    array: TwoLayerArray
    local_field: LocalField
    admittance: np.ndarray

    @property
    def point_count(self) -> int:
        """The number of map points on the surface."""
        return self.point_slice.stop - self.point_slice.start

    def __repr__(self) -> str:
        return f"<MappedSurface: {self.point_count} points, {len(self.admittance)} bins>"


@dataclass(frozen=True, eq=False, kw_only=True)
class GuidanceMap:
    """Values at the N points of a fine triangle mesh, for F bins. NaN where the field is unknown.

    Attributes
    ----------
    cabin : Cabin
    frequencies : (F,) ndarray
        In Hz.
    wavenumbers : (F,) ndarray
        In rad/m.
    conditions : Conditions
    noise : (F,) ndarray
        Noise amplitude, in Pa.
    nodal_shift : float
        Maximum displacement of a nodal line over the temperature range, in m.
    points : (N, 3) ndarray
        In m.
    normals : (N, 3) ndarray
        Unit normals, into the air.
    triangles : (T, 3) int ndarray
        Ordered so that their normals point into the air.
    surfaces : dict of str to MappedSurface
    pressure_by_bin : (N, F) complex ndarray
        Just above the surface, in Pa.
    power_by_bin : (N, F) ndarray
        Mean of |p|² within half a wavelength, in Pa².
    complexity_by_bin : (N, F) ndarray
        The score C of an array at each point.
    error_by_bin : (N, F) ndarray
        `predict_worst_error` for each surface's array.
    array_fits : (N,) bool ndarray
        Whether the array's footprint clears every rim and crease.
    holder_fits : (N,) bool ndarray
        Whether the column above the array is free of walls.
    clearance : Clearance
    unmapped_triangles : (U, 3, 3) ndarray
        Vertex coordinates of the rest of the cabin's boundary, in m.
    """

    cabin: Cabin
    frequencies: np.ndarray
    wavenumbers: np.ndarray
    conditions: Conditions
    noise: np.ndarray
    nodal_shift: float
    points: np.ndarray
    normals: np.ndarray
    triangles: np.ndarray
    surfaces: dict[str, MappedSurface]
    pressure_by_bin: np.ndarray
    power_by_bin: np.ndarray
    complexity_by_bin: np.ndarray
    error_by_bin: np.ndarray
    array_fits: np.ndarray
    holder_fits: np.ndarray
    clearance: Clearance
    unmapped_triangles: np.ndarray

    def __repr__(self) -> str:
        return (
            f"<GuidanceMap: {len(self.surfaces)} surfaces, {len(self.points)} points, "
            f"{format_bins(self.frequencies)}>"
        )

    @property
    def surface_indices(self) -> np.ndarray:
        """The (N,) index of each point's surface in `surfaces`."""
        point_counts = [surface.point_count for surface in self.surfaces.values()]
        return np.repeat(np.arange(len(point_counts)), point_counts)

    @property
    def depth_by_bin(self) -> np.ndarray:
        """The (N, F) nodal depth, in dB below the local level."""
        return compute_nodal_depth(self.pressure_by_bin, self.power_by_bin)

    @property
    def third_octave_ranges(self) -> dict[float, tuple[float, float]]:
        """The first and last frequency of each third octave, by its nominal centre, in Hz."""
        return {
            centre: (self.frequencies[bins][0], self.frequencies[bins][-1])
            for centre, bins in group_third_octaves(self.frequencies).items()
        }

    def with_arrays(self, arrays: Mapping[str, TwoLayerArray]) -> Self:
        """Copy the map with the errors and the clearances of other arrays.

        The complexity stays that of the array with which the field was probed.

        Parameters
        ----------
        arrays : mapping of str to TwoLayerArray
            By the names of some of `surfaces`.

        Returns
        -------
        GuidanceMap
        """
        changed = {
            name: array for name, array in arrays.items() if array != self.surfaces[name].array
        }
        return self.evaluate_arrays(changed) if changed else self

    def evaluate_arrays(self, arrays: Mapping[str, TwoLayerArray]) -> Self:
        """Copy the map as `with_arrays` does, but recompute even the `arrays` that it has."""
        surfaces, errors = dict(self.surfaces), self.error_by_bin.copy()
        array_fits, holder_fits = self.array_fits.copy(), self.holder_fits.copy()
        for name, array in arrays.items():
            surfaces[name] = replace(surfaces[name], array=array)
            rows = surfaces[name].point_slice
            errors[rows] = self.predict_worst_error(name, array)
            array_fits[rows] = surfaces[name].local_field.edge_distance >= array.footprint / 2
            holder_fits[rows] = self.clearance.is_unobstructed(
                self.points[rows], self.normals[rows], array, self.conditions.holder
            )
        return replace(
            self,
            surfaces=surfaces,
            error_by_bin=errors,
            array_fits=array_fits,
            holder_fits=holder_fits,
        )

    def predict_worst_error(
        self,
        name: str,
        array: TwoLayerArray,
        point_indices: np.ndarray | slice = slice(None),
        *,
        noise_only: bool = False,
    ) -> np.ndarray:
        """Predict the error of 1/ζ, as the maximum over the shifts of resonances and nodal lines.

        Parameters
        ----------
        name : str
            A key of `surfaces`.
        array : TwoLayerArray
        point_indices : (P,) int ndarray or slice
            Indices among the points of that surface.
        noise_only : bool
            Whether the set-up's tolerances and the microphones' mismatch are left out.

        Returns
        -------
        (P, F) ndarray
        """
        surface = self.surfaces[name]
        arguments = surface.local_field[point_indices], array, self.wavenumbers, surface.admittance
        mismatch = 0 if noise_only else self.conditions.mismatch
        errors = predict_error(*arguments, self.noise, self.nodal_shift, mismatch)
        if not noise_only:
            errors = np.hypot(errors, predict_setup_error(*arguments, self.conditions.tolerances))
        ratio = 1 + RESONANCE_TOLERANCE + self.conditions.detuning
        windows = self.frequencies.searchsorted(np.outer(self.frequencies, [1 / ratio, ratio]))
        return np.stack([errors[:, start:stop].max(axis=1) for start, stop in windows], axis=1)

    def arrays(self, band: Band = None) -> dict[str, np.ndarray]:
        """Average the map over a band.

        Parameters
        ----------
        band : (float, float), float or None
            A range in Hz, a frequency whose nearest bin is used, or None for all bins.

        Returns
        -------
        dict of str to (N,) ndarray
            By the array names of guidance.vtu, which docs/planning.md defines.
        """
        bins = self._select_bins(band)
        pressure, errors = self.pressure_by_bin[:, bins], self.error_by_bin[:, bins]
        noise = self.noise[bins].astype(np.float32)
        depth = compute_nodal_depth(pressure, self.power_by_bin[:, bins])
        mean_depth = depth.mean(axis=1)
        is_nodal, is_unknown = depth >= MIN_NODAL_DEPTH, np.isnan(mean_depth)
        is_poor = np.empty(errors.shape, bool)
        for surface in self.surfaces.values():
            rows = surface.point_slice
            is_poor[rows] = has_poor_error(
                errors[rows], self.array_fits[rows], self.conditions.accuracy
            )
        zones = classify_zones(
            is_poor=is_poor,
            is_nodal=is_nodal,
            holder_fits=self.holder_fits,
            array_fits=self.array_fits,
            is_unknown=is_unknown,
        )
        return {
            "complexity": self.complexity_by_bin[:, bins].mean(axis=1),
            "nodal": mean_depth,
            "nodal_share": np.where(is_unknown, np.nan, is_nodal.mean(axis=1)),
            "level": 20 * np.log10(abs(pressure).clip(min=1e-20) / noise).mean(axis=1),
            "expected_error": errors.mean(axis=1),
            "fits": self.array_fits.astype(np.uint8),
            "holder_fits": self.holder_fits.astype(np.uint8),
            "avoid": (zones != Zone.MEASURE).astype(np.uint8),
            "avoid_reason": zones,
            "surface": self.surface_indices,
        }

    def find_nodal_lines(self, frequency: float) -> tuple[np.ndarray, np.ndarray]:
        """Find the nodal lines in the bin nearest to a frequency.

        Parameters
        ----------
        frequency : float
            In Hz.

        Returns
        -------
        segments : (S, 2, 3) ndarray
            Endpoints in m.
        triangle_indices : (S,) int ndarray
            The triangle that contains each segment.
        """
        bin_index = self._select_bins(frequency).start
        if bin_index not in self._nodal_lines_by_bin:
            pressure, power = self.pressure_by_bin[:, bin_index], self.power_by_bin[:, bin_index]
            lines = find_nodal_lines(self.points, self.triangles, pressure, power)
            self._nodal_lines_by_bin[bin_index] = lines
        return self._nodal_lines_by_bin[bin_index]

    @cached_property
    def _nodal_lines_by_bin(self) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        return {}

    def to_pyvista(self, band: Band = None) -> Any:
        """Convert the map to a mesh for plotting or filtering.

        Parameters
        ----------
        band : (float, float), float or None
            As for `arrays`.

        Returns
        -------
        pyvista.PolyData
            In m, with the result of `arrays` as point data.
        """
        import pyvista

        mesh = pyvista.PolyData.from_regular_faces(self.points, self.triangles)
        mesh.point_data.update(self.arrays(band))
        return mesh

    def _select_bins(self, band: Band) -> slice:
        if isinstance(band, float | int):
            nearest = int(abs(self.frequencies - band).argmin())
            return slice(nearest, nearest + 1)
        first, last = self.frequencies.searchsorted(select_band(self.frequencies, band)[[0, -1]])
        return slice(first, last + 1)
