"""Checks of a VTK file's counts against its size.

VTK allocates what a file declares, so a corrupt count could fill the machine's memory.
"""

import base64
import re
from collections.abc import Iterator
from math import ceil, prod
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from zetafield.adapters.common.input_files import make_malformed_file_error

MAX_COMPRESSION_RATIO = 100  # points or cells for each byte of a compressed file
MAX_COMPONENT_COUNT = 10_000
MAX_BLOCK_BYTES = 2**28  # of a block before its compression
MAX_TAG_BYTES = 4096  # from the start of an XML tag to the start of its data
COUNT_ATTRIBUTES = (
    "NumberOfPoints", "NumberOfCells", "NumberOfVerts", "NumberOfLines", "NumberOfStrips",
    "NumberOfPolys", "NumberOfTuples",
)  # fmt: skip
# The start tag before the data. Some versions of VTK write information keys first.
ARRAY_TAG_PATTERN = re.compile(
    rb"""(?:[^>"]|"[^"]*")*>\s*(?:<InformationKey.*?</InformationKey>\s*)*""", re.DOTALL
)
APPENDED_TAG_PATTERN = re.compile(rb"[^>]*>\s*_")
LEGACY_VERSION_PATTERN = re.compile(rb"# vtk DataFile Version ?(\d)\.\d")
# A line that declares the counts of a section or an array in a legacy file.
LEGACY_COUNT_PATTERN = re.compile(
    rb"\n[ \t]*(POINTS|CELLS|CELL_TYPES|VERTICES|LINES|POLYGONS|TRIANGLE_STRIPS|POINT_DATA|"
    rb"CELL_DATA|DIMENSIONS|[XYZ]_COORDINATES|FIELD[ \t]+\S+|SCALARS[ \t]+\S+[ \t]+\S+|"
    rb"[a-z_]\S*(?=[ \t]+\S+[ \t]+\S+[ \t]+[a-z_]+\d*[ \t\r]*\n))((?:[ \t]+[-+]?\d{1,40}){1,3})",
    re.IGNORECASE,
)
LEGACY_CELL_KEYWORDS = (b"CELLS", b"VERTICES", b"LINES", b"POLYGONS", b"TRIANGLE_STRIPS")


def validate_legacy_sizes(content: bytes) -> None:
    """Raise `InputError` if a legacy file's `content` declares more values than it has bytes."""
    match = LEGACY_VERSION_PATTERN.match(content)
    if match is None or (int(match[1]) < 5 and b"\nOFFSETS " in content):
        raise make_malformed_file_error("VTK", "the first line lacks the version of its content")
    title_stop = content.find(b"\n", content.find(b"\n") + 1)
    for keyword, text in LEGACY_COUNT_PATTERN.findall(content, title_stop):
        counts = list(map(int, text.split()))
        # A list of cells states the cell count and the total, and an array two factors.
        total = max(counts) if keyword.upper() in LEGACY_CELL_KEYWORDS else prod(counts)
        for count in (*counts, total):
            _validate_count(keyword.decode("ascii", "replace"), str(count), len(content))


def validate_xml_sizes(path: Path, root: Any) -> None:
    """Raise `InputError` if an XML file declares more than it can hold.

    Parameters
    ----------
    path : Path
    root : vtkXMLDataElement
        The file's structure, which VTK parses without the data.
    """
    file_size = path.stat().st_size
    is_compressed = root.GetAttribute("compressor") is not None
    max_count = file_size * (MAX_COMPRESSION_RATIO if is_compressed else 1)
    with path.open("rb") as file:
        for element in _walk_elements(root):
            for name in COUNT_ATTRIBUTES:
                _validate_count(name, element.GetAttribute(name) or "0", max_count)
            component_count = element.GetAttribute("NumberOfComponents") or "1"
            _validate_count("NumberOfComponents", component_count, MAX_COMPONENT_COUNT, 1)
            if is_compressed and element.GetAttribute("format") in ("binary", "appended"):
                _validate_compression_header(file, root, element, file_size)


def _walk_elements(root: Any) -> Iterator[Any]:
    pending = [root]
    while pending:
        element = pending.pop()
        yield element
        pending += map(element.GetNestedElement, range(element.GetNumberOfNestedElements()))


def _validate_count(name: str, text: str | bytes, max_count: int, min_count: int = 0) -> None:
    is_integer = isinstance(text, str) and re.fullmatch(r"\s*[0-9]{1,18}\s*", text)
    if not is_integer or not min_count <= int(text) <= max_count:
        detail = f"{name} is {text[:30]!r}; expected {min_count} to {max_count}"
        raise make_malformed_file_error("VTK", detail)


def _validate_compression_header(file: BinaryIO, root: Any, array: Any, file_size: int) -> None:
    """The header has the block count, the sizes of a full and the last block, and those on disk."""
    start, is_raw = _find_array_data(file, root, array)
    has_wide_words = root.GetAttribute("header_type") == "UInt64"
    byte_order = ">" if root.GetAttribute("byte_order") == "BigEndian" else "<"
    word_type = np.dtype(byte_order + ("u8" if has_wide_words else "u4"))

    def read_words(word_count: int) -> list[int]:
        byte_count = word_count * word_type.itemsize
        file.seek(start)
        header = file.read(byte_count if is_raw else 4 * ceil(byte_count / 3))
        try:
            header = header if is_raw else base64.b64decode(header, validate=True)
            return np.frombuffer(header, word_type, word_count).tolist()
        except ValueError:
            raise make_malformed_file_error("VTK", "an array has an invalid header") from None

    block_count, block_size, last_size = read_words(3)
    _validate_count("the block count of an array", str(block_count), file_size // 4)
    min_size = min(block_count, 1)
    _validate_count("the block size of an array", str(block_size), MAX_BLOCK_BYTES, min_size)
    _validate_count("the size of an array's last block", str(last_size), block_size)
    stored_size = sum(read_words(3 + block_count)[3:])
    _validate_count("the compressed size of an array", str(stored_size), file_size)


def _find_array_data(file: BinaryIO, root: Any, array: Any) -> tuple[int, bool]:
    """Return the offset of an array's data in the file, and whether it is raw, not base64."""
    is_appended = array.GetAttribute("format") == "appended"
    container = root.FindNestedElementWithName("AppendedData") if is_appended else array
    offset = array.GetAttribute("offset") if is_appended else "0"
    _validate_count("the offset of an array", offset or "", 10**15)
    if container is None:
        raise make_malformed_file_error("VTK", "no AppendedData")
    file.seek(container.GetXMLByteIndex())
    match = (APPENDED_TAG_PATTERN if is_appended else ARRAY_TAG_PATTERN).match(
        file.read(MAX_TAG_BYTES)
    )
    if match is None:
        raise make_malformed_file_error("VTK", "an array has no data")
    start = container.GetXMLByteIndex() + match.end() + int(offset)
    return start, container.GetAttribute("encoding") == "raw"
