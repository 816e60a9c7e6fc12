"""Computation of the guidance map from a field."""

import logging
from collections.abc import Mapping

import numpy as np
import trimesh

from zetafield.cabin_models.air import STANDARD_AIR
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.field import PressureField
from zetafield.cabin_models.threads import limit_blas_threads, map_on_threads
from zetafield.guidance.clearance import Clearance
from zetafield.guidance.conditions import DEFAULT_CONDITIONS, Conditions
from zetafield.guidance.field_probes import probe_field
from zetafield.guidance.map_values import GuidanceMap, MappedSurface
from zetafield.guidance.nodal import compute_local_power
from zetafield.virtual_array.geometry import TwoLayerArray

EDGE_LENGTH_RANGE = (0.02, 0.04)  # m; within it, the mesh's edges are an eighth of a wavelength
MAX_POINTS = 150_000
MAX_VALUES = 2 * 10**7  # points × bins

logger = logging.getLogger(__name__)


@limit_blas_threads()
def guidance_map(
    cabin: Cabin,
    field: PressureField,
    arrays: Mapping[str, TwoLayerArray],
    conditions: Conditions = DEFAULT_CONDITIONS,
    noise: np.ndarray | None = None,
) -> GuidanceMap:
    """Map the suitability of surfaces for a measurement. No impedance is required.

    Parameters
    ----------
    cabin : Cabin
    field : PressureField
        The pressure in the cabin, at F frequencies.
    arrays : mapping of str to TwoLayerArray
        The surfaces to map, each with its array.
    conditions : Conditions
    noise : (F,) ndarray, optional
        Noise amplitude in Pa, which overrides `noise_floor` and `snr` of `conditions`.

    Returns
    -------
    GuidanceMap
    """
    boundary, clearance = cabin.boundary, Clearance(cabin.boundary)
    wavenumbers = (field.air or STANDARD_AIR).compute_wavenumber(field.frequencies)
    mapped_faces = np.concatenate([cabin.surface(name) for name in arrays])
    max_edge_length = _select_edge_length(boundary.compute_area(mapped_faces), wavenumbers)

    surfaces, meshes, probe_results = {}, [], []
    point_count = 0
    for name, array in arrays.items():
        triangle_mask = boundary.get_triangle_mask(cabin.surface(name))
        mesh = boundary.refine_triangles(max_edge_length, triangle_mask)
        logger.info("Mapping %r: %d points, %d bins.", name, len(mesh.vertices), len(wavenumbers))
        edge_distance = boundary.compute_edge_distance(triangle_mask, mesh.vertices)
        probes = probe_field(field, wavenumbers, mesh, array, edge_distance)
        point_slice = slice(point_count, point_count + len(mesh.vertices))
        point_count = point_slice.stop
        surfaces[name] = MappedSurface(point_slice, array, probes.local_field, probes.admittance)
        meshes.append(mesh)
        probe_results.append(probes)

    merged_mesh = trimesh.util.concatenate(meshes)
    points = np.array(merged_mesh.vertices)
    areas = np.bincount(merged_mesh.faces.ravel(), np.repeat(merged_mesh.area_faces, 3))
    pressure = np.concatenate([probes.pressure for probes in probe_results])
    if noise is None:
        noise = conditions.compute_noise(_compute_rms_pressure(pressure, areas))
    is_mapped = boundary.get_triangle_mask(mapped_faces)
    guidance = GuidanceMap(
        cabin=cabin,
        frequencies=field.frequencies,
        wavenumbers=wavenumbers,
        conditions=conditions,
        noise=noise,
        nodal_shift=conditions.detuning * float(np.linalg.norm(boundary.mesh.extents)),
        points=points,
        normals=np.concatenate([mesh.vertex_normals for mesh in meshes]),
        triangles=np.array(merged_mesh.faces),
        surfaces=surfaces,
        pressure_by_bin=pressure,
        power_by_bin=_compute_power_by_bin(points, areas, pressure, wavenumbers),
        complexity_by_bin=np.concatenate([probes.complexity for probes in probe_results]),
        error_by_bin=np.empty(pressure.shape, np.float32),  # these three are filled below
        array_fits=np.empty(len(points), bool),
        holder_fits=np.empty(len(points), bool),
        clearance=clearance,
        unmapped_triangles=np.array(boundary.mesh.triangles[~is_mapped]),
    )
    return guidance.evaluate_arrays(arrays)


def _select_edge_length(area: float, wavenumbers: np.ndarray) -> float:
    """Return an eighth of the shortest wavelength, or more if the map would be too large."""
    resolving_length = np.clip(np.pi / 4 / wavenumbers[-1], *EDGE_LENGTH_RANGE)
    max_point_count = min(MAX_POINTS, MAX_VALUES / len(wavenumbers))
    return max(resolving_length, 3 * np.sqrt(area / max_point_count))


def _compute_rms_pressure(pressure: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Return the (F,) area-weighted RMS over the points at which the pressure is known."""
    weights = areas * np.isfinite(pressure[:, 0])
    mean_square = weights @ np.nan_to_num(abs(pressure) ** 2) / max(weights.sum(), 1e-30)
    return np.sqrt(mean_square).clip(min=1e-15)


def _compute_power_by_bin(
    points: np.ndarray, areas: np.ndarray, pressure: np.ndarray, wavenumbers: np.ndarray
) -> np.ndarray:
    power = np.empty(pressure.shape, np.float32)

    def fill_bin(index: int) -> None:
        wavelength = 2 * np.pi / wavenumbers[index]
        power[:, index] = compute_local_power(points, areas, pressure[:, index], wavelength)

    map_on_threads(fill_bin, range(len(wavenumbers)))
    return power
