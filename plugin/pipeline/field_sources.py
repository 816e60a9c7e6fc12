"""A study's pressure field: from the built-in solver, an export or a live COMSOL model."""

import logging

import numpy as np
import trimesh
from scipy.spatial import KDTree

from zetafield.adapters.common.point_values import PointFilter, select_all_points
from zetafield.adapters.common.units import get_length_unit_name
from zetafield.adapters.comsol.live_field import AIR_TOLERANCE, LiveField
from zetafield.adapters.fields import read_field
from zetafield.cabin_models.air import STANDARD_AIR, Air
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.fem import solve
from zetafield.cabin_models.field import NodalField, PressureField, SampledField, select_band
from zetafield.cabin_models.materials import Material
from zetafield.cabin_models.validation import InputError
from zetafield.config.schema import Study
from zetafield.pipeline.geometry import Geometry
from zetafield.pipeline.progress import StageFactory
from zetafield.virtual_array.registration import validate_registration

MAX_UNFILTERED_FILE_SIZE = 300 * 2**20  # bytes; a larger export is read near the surfaces only
MIN_FILTER_RADIUS = 0.05  # m
FILTER_RADIUS_IN_CELLS = 3.0  # mean node spacings
SAMPLES_PER_SQUARED_RADIUS = 30  # surface samples of the filter

logger = logging.getLogger(__name__)


def load_field(
    study: Study, geometry: Geometry, points: np.ndarray, start_stage: StageFactory
) -> PressureField:
    """Solve, read or connect to the study's field.

    Parameters
    ----------
    study : Study
    geometry : Geometry
    points : (n, 3) ndarray
        Where the field will be evaluated, in m.
    start_stage : StageFactory

    Returns
    -------
    PressureField
        A `SampledField` for an export that holds only `points`.
    """
    air = study.air.build_air() if study.air else None
    if study.solve:
        frequencies = select_band(study.solve.frequencies, study.band)
        return solve(
            geometry.cabin,
            get_prescribed_materials(study),
            study.solve.source.build_source(),
            frequencies,
            air=air or STANDARD_AIR,
            order=study.solve.order,
            domains=study.solve.domains,
            tolerance=study.solve.tolerance,
            on_frequency=start_stage("Solving", len(frequencies)),
        )
    if study.field:
        return _read_exported_field(study, geometry, points, air)
    return _open_live_field(study, geometry, points, air)


def get_prescribed_materials(study: Study) -> dict[str, Material]:
    """Collect the materials that the study specifies.

    Parameters
    ----------
    study : Study

    Returns
    -------
    dict of str to Material
        By surface name.
    """
    return {name: surface.material for name, surface in study.surfaces.items() if surface.material}


def _open_live_field(
    study: Study, geometry: Geometry, points: np.ndarray, air: Air | None
) -> LiveField:
    assert geometry.live_model
    field = LiveField(
        geometry.live_model,
        points,
        dataset=study.comsol.dataset,
        parameters=study.comsol.parameters,
        band=study.band,
    )
    if air and abs(air.sound_speed / field.air.sound_speed - 1) > AIR_TOLERANCE:
        raise InputError(
            f"`air` gives a sound speed of {air.sound_speed:g} m/s, but the model has "
            f"{field.air.sound_speed:g} m/s. Remove `air`."
        )
    return field


def _read_exported_field(
    study: Study, geometry: Geometry, points: np.ndarray, air: Air | None
) -> PressureField:
    assert study.field
    path = study.field.path
    point_filter: PointFilter = select_all_points
    visited_points: list[np.ndarray] = []
    if path.is_file() and path.stat().st_size > MAX_UNFILTERED_FILE_SIZE:
        logger.info("%s is large; reading only the nodes near the study's surfaces", path)
        point_filter = _build_proximity_filter(study, geometry.cabin, points, visited_points)
    field = read_field(
        **study.field.model_dump(),
        air=air,
        band=study.band,
        point_filter=point_filter,
        mesh=geometry.mesh,
        assumed_unit=get_length_unit_name(geometry.metres_per_unit),
    )
    if SampledField.matches_points(field, points):
        logger.info("%s holds the field at the microphones only", path)
        return SampledField.from_nodal_field(field)
    _validate_overlap(geometry.cabin, field)
    if visited_points:  # the retained nodes are too few to show every offset
        validate_registration(geometry.cabin, KDTree(np.concatenate(visited_points)))
    return field


def _build_proximity_filter(
    study: Study, cabin: Cabin, points: np.ndarray, visited_points: list[np.ndarray]
) -> PointFilter:
    """Select the nodes near `points`, and in the layer of air that the map needs on a surface.

    The filter appends each chunk of nodes that it receives to `visited_points`.
    """
    mesh = cabin.boundary.mesh
    node_spacing = (np.prod(mesh.extents) / len(cabin.points)) ** (1 / 3)
    radius = max(MIN_FILTER_RADIUS, FILTER_RADIUS_IN_CELLS * node_spacing)
    centres = [points]
    for name in study.virtual_surfaces:
        areas = mesh.area_faces * cabin.boundary.get_triangle_mask(cabin.surface(name))
        sample_count = int(SAMPLES_PER_SQUARED_RADIUS * areas.sum() / radius**2)
        surface_points, triangles = trimesh.sample.sample_surface(
            mesh, sample_count + SAMPLES_PER_SQUARED_RADIUS, face_weight=areas, seed=0
        )
        array = study.get_array(name)
        upper_layer_offsets = (array.d1 + array.d2) * mesh.face_normals[triangles]
        centres += [surface_points, surface_points + upper_layer_offsets]
    tree = KDTree(np.concatenate(centres))

    def select_nearby_nodes(nodes: np.ndarray) -> np.ndarray:
        visited_points.append(nodes)
        distances, _ = tree.query(nodes, distance_upper_bound=radius, workers=-1)
        return np.isfinite(distances)

    return select_nearby_nodes


def _validate_overlap(cabin: Cabin, field: NodalField) -> None:
    """Detect a wrong length unit from the bounding boxes of the mesh and the field."""
    mesh_lower, mesh_upper = cabin.boundary.mesh.bounds
    field_lower, field_upper = field.points.min(axis=0), field.points.max(axis=0)
    mesh_size, field_size = np.max(mesh_upper - mesh_lower), np.max(field_upper - field_lower)
    is_disjoint = (field_lower > mesh_upper).any() or (field_upper < mesh_lower).any()
    if is_disjoint or not mesh_size / 50 < field_size < mesh_size * 8:
        raise InputError(
            f"The mesh spans {mesh_lower.round(3).tolist()} to {mesh_upper.round(3).tolist()} m, "
            f"but the field spans {field_lower.round(3).tolist()} to "
            f"{field_upper.round(3).tolist()} m. Check each length_unit."
        )
