"""One file of VTK data, through VTK's own readers, which load only the requested XML arrays.

This module runs in the parser's process, whose VTK output window it replaces.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from zetafield.adapters.common.input_files import make_malformed_file_error, validate_file_size
from zetafield.adapters.generic.vtk_cells import GHOST_ARRAY, convert_array
from zetafield.adapters.generic.vtk_sizes import validate_legacy_sizes, validate_xml_sizes
from zetafield.cabin_models.validation import InputError

TAIL_BYTES = 200  # searched for the closing tag
DUPLICATE_POINT = 1  # the bit in the ghost array
MAX_LEGACY_GIGABYTES = 2.0  # VTK takes the length of the content as a 32-bit integer
# Type names that meshio writes into a legacy file, and those that VTK reads.
MESHIO_TYPES = {
    b"int8": b"signed_char", b"uint8": b"unsigned_char", b"int16": b"short",
    b"uint16": b"unsigned_short", b"int32": b"int", b"uint32": b"unsigned_int",
}  # fmt: skip
MESHIO_TYPE_PATTERN = re.compile(rb"vtktype(u?int(?:8|16|32))\b")
# The legacy reader reports missing data as a warning.
FAILURE_PATTERN = re.compile(r"ERROR.*\n.*?\): (.*)|((?:Error|Unexpected EOF).* reading .*)")


class VtkPiece:
    """A legacy, VTU or VTP file.

    Attributes
    ----------
    array_names : list of str
        Of the point arrays.
    """

    def __init__(self, path: Path) -> None:
        self._xml_reader = None
        self._selected_names: list[str] | None = None
        if path.suffix.lower() == ".vtk":
            self._grid = _read_legacy_file(path)
            point_data = self._grid.GetPointData()
            names = map(point_data.GetArrayName, range(point_data.GetNumberOfArrays()))
        else:
            self._xml_reader = _open_xml_reader(path)
            array_count = self._xml_reader.GetNumberOfPointArrays()
            names = map(self._xml_reader.GetPointArrayName, range(array_count))
        # VTK returns bytes for a name that is not UTF-8.
        self.array_names = [name for name in names if isinstance(name, str)]

    def load_grid(self, array_names: Sequence[str] = ()) -> Any:
        """Return the vtkUnstructuredGrid, with at least the point arrays `array_names`."""
        if self._xml_reader is not None and self._selected_names != list(array_names):
            selection = self._xml_reader.GetPointDataArraySelection()
            selection.DisableAllArrays()
            for name in (*array_names, GHOST_ARRAY):
                selection.EnableArray(name)
            self._xml_reader.GetOutput().ReleaseData()
            _call_vtk(self._xml_reader.Update)
            self._grid = _convert_to_grid(self._xml_reader.GetOutput())
            self._selected_names = list(array_names)
        return self._grid

    def read_points(self, *, include_ghosts: bool = False) -> np.ndarray:
        """Return the (n, 3) points. A ghost is a copy of a point that another piece owns."""
        grid = self.load_grid()
        if not grid.GetNumberOfPoints():
            return np.empty((0, 3))
        points = np.array(convert_array(grid.GetPoints().GetData()), float)
        return points if include_ghosts else points[_find_owned_points(grid)]

    def read_array(self, name: str, batch_names: Sequence[str]) -> np.ndarray:
        """Return the point array `name` without ghosts, after loading all `batch_names` at once."""
        grid = self.load_grid(batch_names)
        point_count = grid.GetNumberOfPoints()
        vtk_array = grid.GetPointData().GetArray(name)
        if not point_count:
            return np.empty(0)
        if vtk_array is None or vtk_array.GetNumberOfTuples() != point_count:
            raise InputError(
                f"The point array {name!r} does not have a number for each of the "
                f"{point_count} points. Export the file again."
            )
        return convert_array(vtk_array)[_find_owned_points(grid)]


def _find_owned_points(grid: Any) -> np.ndarray | slice:
    ghost_array = grid.GetPointGhostArray()
    if ghost_array is None or ghost_array.GetNumberOfValues() != grid.GetNumberOfPoints():
        return slice(None)
    return convert_array(ghost_array) & DUPLICATE_POINT == 0


def _read_legacy_file(path: Path) -> Any:
    from vtkmodules.vtkIOLegacy import vtkDataSetReader

    validate_file_size(path, MAX_LEGACY_GIGABYTES)
    content = MESHIO_TYPE_PATTERN.sub(lambda match: MESHIO_TYPES[match[1]], path.read_bytes())
    validate_legacy_sizes(content)
    vtk_reader: Any = vtkDataSetReader()  # its type hints omit that it takes bytes
    vtk_reader.SetBinaryInputString(content, len(content))
    vtk_reader.ReadFromInputStringOn()
    vtk_reader.ReadAllScalarsOn()
    vtk_reader.ReadAllFieldsOn()
    _call_vtk(vtk_reader.Update)
    if vtk_reader.GetOutput() is None:
        raise make_malformed_file_error("VTK", "no DATASET")
    return _convert_to_grid(vtk_reader.GetOutput())


def _open_xml_reader(path: Path) -> Any:
    from vtkmodules.vtkIOXML import vtkXMLPolyDataReader, vtkXMLUnstructuredGridReader

    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - TAIL_BYTES))
        if b"</VTKFile>" not in file.read():  # VTK would read truncated appended data as zeros
            raise make_malformed_file_error("VTK", f"no </VTKFile> at the end of {path.name}")
    is_surface = path.suffix.lower() == ".vtp"
    vtk_reader = vtkXMLPolyDataReader() if is_surface else vtkXMLUnstructuredGridReader()
    vtk_reader.SetFileName(str(path))
    _call_vtk(vtk_reader.UpdateInformation)
    validate_xml_sizes(path, vtk_reader.GetXMLParser().GetRootElement())
    # With its observers, the reader would parse the whole file again for each array selection.
    vtk_reader.GetPointDataArraySelection().RemoveAllObservers()
    return vtk_reader


def _convert_to_grid(dataset: Any) -> Any:
    if dataset.IsA("vtkUnstructuredGrid"):
        return dataset
    from vtkmodules.vtkFiltersCore import vtkAppendFilter

    converter = vtkAppendFilter()
    converter.AddInputData(dataset)
    _call_vtk(converter.Update)
    return converter.GetOutput()


def _call_vtk(function: Callable[[], object]) -> None:
    """Raise `InputError` for an error that VTK would only print or show in a window."""
    from vtkmodules.vtkCommonCore import vtkOutputWindow, vtkStringOutputWindow

    messages = vtkStringOutputWindow()
    vtkOutputWindow.SetInstance(messages)
    function()
    text = messages.GetOutput()
    if isinstance(text, bytes):  # the message quotes binary data
        text = text.decode("ascii", "backslashreplace")
    if match := FAILURE_PATTERN.search(text):
        raise make_malformed_file_error("VTK", match[1] or match[2] or "")
