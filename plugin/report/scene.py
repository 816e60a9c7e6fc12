"""Serialization of the guidance map for viewer.js, with 8-bit values and 16-bit coordinates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from zetafield.adapters.common.units import get_length_unit_name
from zetafield.cabin_models.mesh.subsampling import subsample_indices
from zetafield.guidance.map_values import MAX_NODAL_LINE_BINS, Band, GuidanceMap
from zetafield.guidance.picture import LAYER_STYLES, UNKNOWN_COLOUR, ZONE_COLOURS
from zetafield.guidance.zones import ZONE_LABELS, Zone
from zetafield.report.encoding import compress_array
from zetafield.report.formatting import count_coordinate_decimals
from zetafield.report.markers import Marker

MAX_VALUES = 10**7  # points × layers × bands, at one byte each
MAX_CODE = 254  # of a value; the next code stands for an unknown one
MAX_COORDINATE = 2**15 - 1  # the code of the bounding sphere's radius
PALETTE_SIZE = 64
COLOUR_QUANTILES = np.array([0.01, 0.99])  # the ends of a colour scale
MAX_QUANTILE_SAMPLES = 2000  # per layer and band
LOGARITHMIC_LAYER = "expected_error"
CATEGORICAL_LAYER = "avoid_reason"


def encode_scene(
    guidance: GuidanceMap, markers: Sequence[Marker], metres_per_unit: float
) -> dict[str, Any]:
    """Encode the map's geometry and layers for the report's 3D view.

    Parameters
    ----------
    guidance : GuidanceMap
    markers : sequence of Marker
    metres_per_unit : float
        Length unit in which the view shows coordinates.

    Returns
    -------
    dict
        JSON-serializable. The points and triangles of the unmapped boundary come last, as one
        further surface.
    """
    unmapped_points = guidance.unmapped_triangles.reshape(-1, 3)
    points = np.concatenate([guidance.points, unmapped_points])
    unmapped_triangles = np.arange(len(guidance.points), len(points)).reshape(-1, 3)
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    step = np.linalg.norm(np.ptp(points, axis=0)) / 2 / MAX_COORDINATE

    def quantize_points(values: np.ndarray) -> np.ndarray:
        return np.rint((values - centre) / step).astype(int)

    bands, samples = [], []
    for label, band in _select_bands(guidance).items():
        values = _compute_layer_values(guidance, band)
        samples.append(values[:, subsample_indices(values.shape[1], MAX_QUANTILE_SAMPLES)])
        encoded_band = {"label": label, **_encode_values(values)}
        encoded_band["colourRanges"] = [_find_colour_range(row) for row in samples[-1]]
        if isinstance(band, float):
            segments, triangle_indices = guidance.find_nodal_lines(band)
            encoded_band["lineVertices"] = compress_array(quantize_points(segments), "<i2")
            encoded_band["lineTriangles"] = compress_array(triangle_indices, "<u4")
        bands.append(encoded_band)
    return {
        "origin": (centre / metres_per_unit).tolist(),
        "step": step / metres_per_unit,
        "lengthUnit": get_length_unit_name(metres_per_unit),
        "decimalCount": count_coordinate_decimals(metres_per_unit),
        "points": compress_array(quantize_points(points), "<i2"),
        "triangles": compress_array(np.vstack([guidance.triangles, unmapped_triangles]), "<u4"),
        "surfaces": [
            {"name": name, "pointCount": surface.point_count}
            for name, surface in guidance.surfaces.items()
        ],
        "markers": [
            {
                "group": marker.group,
                "number": marker.number,
                "rowId": marker.row_id,
                "surfaceName": marker.surface_name,
                "centre": quantize_points(marker.placement.centre).tolist(),
                "normal": marker.placement.normal.round(3).tolist(),
            }
            for marker in markers
        ],
        "unknownColour": UNKNOWN_COLOUR,
        "layers": list(map(_encode_layer, LAYER_STYLES, np.hstack(samples))),
        "bands": bands,
    }


def _select_bands(guidance: GuidanceMap) -> dict[str, Band]:
    """Select the whole band, third octaves and single bins within `MAX_VALUES`, by label."""
    capacity = MAX_VALUES // (len(guidance.points) * len(LAYER_STYLES)) - 1
    bands: dict[str, Band] = {"Whole band": None}
    third_octaves = list(guidance.third_octave_ranges.items())
    for index in subsample_indices(len(third_octaves), max(capacity // 2, 1)):
        centre, frequency_range = third_octaves[index]
        bands[f"{centre:g} Hz third octave"] = frequency_range
    max_bin_count = min(max(capacity - len(bands), 1), MAX_NODAL_LINE_BINS)
    bins = subsample_indices(len(guidance.frequencies), max_bin_count)
    for frequency in guidance.frequencies[bins]:
        bands[f"{frequency:g} Hz"] = float(frequency)
    return bands


def _compute_layer_values(guidance: GuidanceMap, band: Band) -> np.ndarray:
    """Return the (layer count, N) values, with `LOGARITHMIC_LAYER` as its decimal logarithm."""
    arrays = guidance.arrays(band)
    with np.errstate(divide="ignore"):
        arrays[LOGARITHMIC_LAYER] = np.log10(arrays[LOGARITHMIC_LAYER])
    return np.array([arrays[layer] for layer in LAYER_STYLES], np.float32)


def _encode_values(values: np.ndarray) -> dict[str, Any]:
    """Quantize each row between its minimum and its maximum: value = offset + code × step."""
    codes, scales = np.full(values.shape, MAX_CODE + 1, np.uint8), []
    for layer, row, row_codes in zip(LAYER_STYLES, values, codes, strict=True):
        is_known = np.isfinite(row)
        known_values, offset, step = row[is_known], 0.0, 1.0
        if layer != CATEGORICAL_LAYER and known_values.size:
            offset = float(known_values.min())
            step = float(np.ptp(known_values)) / MAX_CODE or 1.0
        row_codes[is_known] = np.rint((known_values - offset) / step)
        scales.append({"offset": offset, "step": step})
    return {"codes": compress_array(codes, "u1"), "scales": scales}


def _find_colour_range(values: np.ndarray) -> list[float]:
    known_values = np.sort(values[np.isfinite(values)])
    if not known_values.size:
        return [0.0, 1.0]
    lower, upper = known_values[(COLOUR_QUANTILES * known_values.size).astype(int)].tolist()
    return [lower, max(upper, lower + 1e-3)]


def _encode_layer(layer: str, samples: np.ndarray) -> dict[str, Any]:
    """Encode a layer's legend. Its colour range is that of the `samples` from all bands."""
    style = LAYER_STYLES[layer]
    if layer == CATEGORICAL_LAYER:
        categories = [ZONE_LABELS[zone] for zone in Zone]
        return {"label": style.label, "palette": ZONE_COLOURS, "categories": categories}
    return {
        "label": style.label,
        "palette": [*map(to_hex, style.colour_map(np.linspace(0, 1, PALETTE_SIZE)))],
        "isLogarithmic": layer == LOGARITHMIC_LAYER,
        "colourRange": _find_colour_range(samples),
    }
