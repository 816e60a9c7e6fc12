"""The guidance map and its nodal lines as VTU files."""

from pathlib import Path

import meshio
import numpy as np

from zetafield.cabin_models.mesh.subsampling import subsample_indices
from zetafield.guidance.map_values import MAX_NODAL_LINE_BINS, GuidanceMap

THIRD_OCTAVE_ARRAY_NAMES = ("complexity", "nodal", "level", "expected_error", "avoid_reason")


def write_map(path: Path, guidance: GuidanceMap, metres_per_unit: float) -> None:
    """Write the map's arrays for the whole band, and `THIRD_OCTAVE_ARRAY_NAMES` per third octave.

    Parameters
    ----------
    path : Path
    guidance : GuidanceMap
    metres_per_unit : float
        Length unit of the file's coordinates.
    """
    point_data = guidance.arrays()
    for centre, band in guidance.third_octave_ranges.items():
        band_arrays = guidance.arrays(band)
        for name in THIRD_OCTAVE_ARRAY_NAMES:
            point_data[f"{name}_{centre:g}"] = band_arrays[name]
    cells = [("triangle", guidance.triangles)]
    meshio.Mesh(guidance.points / metres_per_unit, cells, point_data).write(path)


def write_nodal_lines(path: Path, guidance: GuidanceMap, metres_per_unit: float) -> None:
    """Write the nodal lines of up to `MAX_NODAL_LINE_BINS` bins, with the cell data `frequency`.

    No file is written if there are no nodal lines.

    Parameters
    ----------
    path : Path
    guidance : GuidanceMap
    metres_per_unit : float
        Length unit of the file's coordinates.
    """
    bins = subsample_indices(len(guidance.frequencies), MAX_NODAL_LINE_BINS)
    frequencies = guidance.frequencies[bins]
    segments_by_bin = [guidance.find_nodal_lines(frequency)[0] for frequency in frequencies]
    endpoints = np.concatenate(segments_by_bin).reshape(-1, 3) / metres_per_unit
    if not endpoints.size:
        return
    cells = [("line", np.arange(len(endpoints), dtype=np.int32).reshape(-1, 2))]
    segment_counts = [len(segments) for segments in segments_by_bin]
    cell_data = {"frequency": [np.repeat(frequencies, segment_counts)]}
    meshio.Mesh(endpoints.astype(np.float32), cells, cell_data=cell_data).write(path)
