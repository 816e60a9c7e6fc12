"""Views in Gmsh's script syntax, which is GetDP's default: each element lists its coordinates."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from zetafield.adapters.common.input_files import make_malformed_file_error
from zetafield.adapters.common.number_parsing import parse_number_array
from zetafield.adapters.common.point_merging import find_coincident_points
from zetafield.adapters.common.point_values import PointValues
from zetafield.adapters.common.text_decoding import decode_text
from zetafield.adapters.gmsh.view_steps import ViewStep, average_by_point, wrap_view_steps
from zetafield.adapters.registry import ContentType, Reader
from zetafield.cabin_models.validation import InputError

PROBE_BYTES = 4096
VIEW_PATTERN = re.compile(rb'View\s*"([^"\n]*)"\s*\{')
# The type, the coordinates and the values, as in SS(x, y, z, ...){p, ...}.
ELEMENT_PATTERN = re.compile(rb"([A-Z][A-Z23]2?)\s*\(([^()]*)\)\s*\{([^{}]*)\}")
TIME_PATTERN = re.compile(rb"TIME\s*\{([^{}]*)\}")
VIEW_END_PATTERN = re.compile(rb";\s*\}\s*;")


class ParsedViewReader(Reader):
    """See `zetafield.adapters.registry.Reader`."""

    suffixes = (".pos",)
    content_types = (ContentType.FIELD,)
    max_gigabytes = 1.0  # the file is held in memory three times

    def can_read(self, path: Path) -> bool:
        """Return whether the file starts with a view, and not with an MSH header."""
        with path.open("rb") as file:
            return VIEW_PATTERN.search(file.read(PROBE_BYTES)) is not None

    def read_contents(self, path: Path, content_type: ContentType) -> PointValues:
        """Return the scalar views, at their distinct points."""
        _, *names_and_bodies = VIEW_PATTERN.split(path.read_bytes())
        view_steps = [
            view_step
            for name, body in zip(names_and_bodies[::2], names_and_bodies[1::2], strict=True)
            for view_step in _parse_view(decode_text(name), body)
        ]
        if not view_steps:
            raise InputError("The file has no scalar view. Print the pressure with OnElementsOf.")
        return wrap_view_steps(view_steps, lambda: view_steps[0].read_column()[0])


def _parse_view(name: str, body: bytes) -> Iterator[ViewStep]:
    elements = ELEMENT_PATTERN.findall(body)
    is_closed = not elements or VIEW_END_PATTERN.search(body, body.rfind(b"("))
    if len(elements) != body.count(b"(") or not is_closed:
        raise _make_view_error(name, "an incomplete element")
    elements_by_size = defaultdict(list)
    for element_type, coordinates, values in elements:
        if element_type.startswith(b"S"):  # and not a vector, a tensor or a text
            sizes = (coordinates.count(b",") + 1, values.count(b",") + 1)
            elements_by_size[sizes].append((coordinates, values))
    if not elements_by_size:
        return
    point_arrays, value_arrays = [], []
    for (coordinate_count, value_count), texts in elements_by_size.items():
        node_count = coordinate_count // 3
        if coordinate_count % 3 or value_count % node_count:
            raise _make_view_error(name, f"{value_count} values for {coordinate_count} coordinates")
        step_count = value_count // node_count
        coordinates, values = (
            _parse_list(name, b",".join(part)) for part in zip(*texts, strict=True)
        )
        point_arrays.append(coordinates.reshape(-1, 3))
        value_arrays.append(
            values.reshape(-1, step_count, node_count).swapaxes(0, 1).reshape(step_count, -1)
        )
    time_match = TIME_PATTERN.search(body)
    times = _parse_list(name, time_match[1]) if time_match else np.arange(step_count)
    if any(len(values) != len(times) for values in value_arrays):
        raise _make_view_error(name, f"elements without one step for each of {len(times)} times")
    points = np.concatenate(point_arrays)
    first_rows, rows = np.unique(find_coincident_points(points), return_inverse=True)
    points = points[first_rows]
    for time, values in zip(times.tolist(), np.hstack(value_arrays), strict=True):
        yield ViewStep(name, time, partial(average_by_point, points, rows, values))


def _parse_list(view_name: str, text: bytes) -> np.ndarray:
    numbers = parse_number_array(text.replace(b",", b" ").strip(), float)
    if numbers is None or len(numbers) != text.count(b",") + 1:
        raise _make_view_error(view_name, "a value that is not a plain number")
    return numbers


def _make_view_error(view_name: str, detail: str) -> InputError:
    return make_malformed_file_error("Gmsh view", f"the view {view_name!r} has {detail}")


READER = ParsedViewReader()
