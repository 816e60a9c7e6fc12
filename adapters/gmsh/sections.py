"""The sections of an MSH file, and streams of the numbers in them."""

import mmap
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zetafield.adapters.common.input_files import make_malformed_file_error
from zetafield.adapters.common.number_parsing import find_invalid_number, parse_number_array
from zetafield.adapters.common.text_decoding import decode_text
from zetafield.cabin_models.validation import InputError

SECTION_START_PATTERN = re.compile(rb"\$(\w{1,40})[ \t\r]*\n")
FORMAT_PATTERN = re.compile(
    rb"\s*(\d{1,3}(?:\.\d+)?)\s+([01])\s+([48])[ \t\r]*\n(.{4})?", re.DOTALL
)
INITIAL_RUN_LENGTH = 16  # rows that are compared first; more while all match

# The columns of a row: for each group, "int", "size" or "double", and the number of columns.
RowLayout = Sequence[tuple[str, int]]


@dataclass(frozen=True)
class FileFormat:
    """The content of $MeshFormat.

    Attributes
    ----------
    version : float
    is_binary : bool
    size_bytes : int
        The width of a count in a binary file.
    byte_order : str
        "<" or ">".
    """

    version: float
    is_binary: bool
    size_bytes: int
    byte_order: str


@dataclass(frozen=True)
class Section:
    """The bytes between $Name and $EndName.

    Attributes
    ----------
    name : str
    path : Path
    start, stop : int
        Byte offsets in the file.
    file_format : FileFormat
    """

    name: str
    path: Path
    start: int
    stop: int
    file_format: FileFormat

    def read_bytes(self, max_count: int | None = None) -> bytes:
        """Return the section's content, or at most its first `max_count` bytes."""
        with self.path.open("rb") as file:
            file.seek(self.start)
            return file.read(min(self.stop - self.start, max_count or self.stop))

    def make_error(self, detail: str) -> InputError:
        """Build the error for invalid content, which `detail` describes."""
        return make_malformed_file_error("Gmsh", f"${self.name} has {detail}")


class NumberStream:
    """The numbers of a section, whether it is text or binary."""

    def __init__(self, section: Section, header_line_count: int = 0, text_type: type = float):
        """Skip `header_line_count` lines, and parse any text as `text_type`."""
        self._section = section
        self._position = 0
        *self.header_lines, self._content = section.read_bytes().split(b"\n", header_line_count)
        self._numbers: np.ndarray | None = None
        if not section.file_format.is_binary:
            self._numbers = parse_number_array(self._content.strip(), text_type)
            if self._numbers is None:
                word = find_invalid_number(decode_text(self._content).split(), text_type)
                raise section.make_error(f"{word!r} among its numbers")
            self._content = b""

    def read_rows(self, layout: RowLayout, row_count: int) -> list[np.ndarray]:
        """Read `row_count` rows, as one (row_count, columns) array for each group in `layout`."""
        if not 0 <= row_count <= self._count_remaining_rows(layout):
            raise self._section.make_error("fewer numbers than it declares")
        row_size = self._get_row_size(layout)
        start, self._position = self._position, self._position + row_count * row_size
        source = np.frombuffer(self._content, np.uint8) if self._numbers is None else self._numbers
        rows = source[start : self._position].reshape(row_count, row_size)
        groups, first_column = [], 0
        for group in layout:
            columns = rows[:, first_column : first_column + self._get_row_size([group])]
            first_column += columns.shape[1]
            if self._numbers is None:
                columns = np.ascontiguousarray(columns).view(self._get_binary_type(group[0]))
            groups.append(columns.astype(float if group[0] == "double" else np.int64, copy=False))
        return groups

    def read_values(self, number_type: str, count: int) -> list[int]:
        """Read `count` integers of the type "int" or "size"."""
        return self.read_rows([(number_type, 1)], count)[0].ravel().tolist()

    def peek_row(self, layout: RowLayout) -> list[np.ndarray]:
        """Return the next row, as one array for each group in `layout`, without consuming it."""
        position = self._position
        groups = self.read_rows(layout, 1)
        self._position = position
        return [rows[0] for rows in groups]

    def peek_values(self, count: int) -> list[int]:
        """Return the next `count` values of the type "int", without consuming them."""
        return self.peek_row([("int", count)])[0].tolist()

    def read_run(
        self, layout: RowLayout, key_columns: list[int], max_row_count: int, key_group: int = 0
    ) -> list[np.ndarray]:
        """Read rows while the `key_columns` of the group `key_group` equal those of the first row.

        Rows of varying length state their length in such columns.
        """
        start = self._position
        max_row_count = max(1, min(max_row_count, self._count_remaining_rows(layout)))
        row_count = min(INITIAL_RUN_LENGTH, max_row_count)
        while True:
            groups = self.read_rows(layout, row_count)
            keys = groups[key_group][:, key_columns]
            mismatches = np.flatnonzero((keys != keys[0]).any(axis=1))
            if not mismatches.size and row_count == max_row_count:
                return groups
            self._position = start
            if mismatches.size:
                return self.read_rows(layout, int(mismatches[0]))
            row_count = min(4 * row_count, max_row_count)

    def validate_end(self) -> None:
        """Raise `InputError` unless every number was read."""
        if self._numbers is None:
            has_surplus = bool(self._content[self._position :].strip())
        else:
            has_surplus = self._position < len(self._numbers)
        if has_surplus:
            raise self._section.make_error("more numbers than it declares")

    def _get_binary_type(self, number_type: str) -> np.dtype:
        file_format = self._section.file_format
        code = {"int": "i4", "size": f"i{file_format.size_bytes}", "double": "f8"}[number_type]
        return np.dtype(file_format.byte_order + code)

    def _get_row_size(self, layout: RowLayout) -> int:
        """In bytes, or in numbers for text."""
        if any(count < 0 for _, count in layout):
            raise self._section.make_error("a negative count")
        if self._numbers is not None:
            return sum(count for _, count in layout)
        return sum(count * self._get_binary_type(name).itemsize for name, count in layout)

    def _count_remaining_rows(self, layout: RowLayout) -> int:
        size = len(self._content if self._numbers is None else self._numbers)
        return (size - self._position) // self._get_row_size(layout)


def find_sections(path: Path) -> Iterator[Section]:
    """Find the sections of the MSH file at `path`, other than $MeshFormat, without parsing them."""
    file_format = None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        position = 0
        while (position := content.find(b"$", position)) >= 0:
            match = SECTION_START_PATTERN.match(content[position : position + 100])
            if match is None:
                position += 1
                continue
            name, start = match[1].decode(), position + match.end()
            if file_format is None and name not in ("MeshFormat", "Comments"):
                break
            stop = content.find(b"$End" + match[1], start)
            if stop < 0:
                raise make_malformed_file_error("Gmsh", f"${name} has no $End{name}")
            position = stop + 1
            if name == "MeshFormat":
                file_format = _parse_format(content[start:stop])
            elif file_format:
                yield Section(name, path, start, stop, file_format)
    if file_format is None:
        raise InputError(
            "The file does not start with $MeshFormat; expected a Gmsh file of version 2 or 4. "
            "Fluent's .msh format is not supported. Export the mesh again."
        )


def _parse_format(content: bytes) -> FileFormat:
    match = FORMAT_PATTERN.match(content)
    if match is None:
        raise make_malformed_file_error("Gmsh", f"$MeshFormat has {content[:20]!r}")
    version = float(match[1])
    if not (2 <= version < 3 or version in (4, 4.1)):
        raise InputError(
            f"The file has the MSH version {version:g}; expected 2.2, 4.0 or 4.1. Export it again "
            "with Mesh.MshFileVersion = 4.1."
        )
    byte_order = ">" if match[4] == b"\0\0\0\1" else "<"
    return FileFormat(version, match[2] == b"1", int(match[3]), byte_order)
