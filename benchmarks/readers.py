"""Time and memory of reading large files, compared with only splitting their lines."""

import argparse
from functools import partial
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from zetafield.adapters.meshes import write_cabin

from benchmarks.profiling import profile_statement
from tests.support.comsol_writers import write_comsol_data, write_comsol_mesh
from tests.support.deck_writers import write_ansys_archive, write_nastran
from tests.support.meshes import build_tetrahedral_box

SETUP = """
from zetafield.adapters.fields import read_field
from zetafield.adapters.meshes import read_cabin
"""
BLOCK_ROW_COUNT = 2000  # random rows, which an export repeats
BIN_COUNT = 118


def _write_export(path: Path, layout: str, repeat_count: int) -> None:
    """Write a COMSOL export of `repeat_count` identical blocks of points, in full precision."""
    generator = np.random.default_rng(0)
    values = generator.normal(size=(BLOCK_ROW_COUNT, BIN_COUNT, 2)) @ [1, 1j]
    columns = {
        f"acpr.p_t (Pa) @ freq={100 + 10 * index}": column for index, column in enumerate(values.T)
    }
    write_comsol_data(path, generator.random((BLOCK_ROW_COUNT, 3)), columns, layout=layout)
    # The first occurrence is the node count in the header.
    text = path.read_text().replace(
        f"{BLOCK_ROW_COUNT}\n", f"{BLOCK_ROW_COUNT * repeat_count}\n", 1
    )
    with path.open("w") as file:
        for _, group in groupby(text.splitlines(keepends=True), lambda line: line.startswith("%")):
            lines = list(group)
            if len(lines) == BLOCK_ROW_COUNT:
                lines *= repeat_count
            file.writelines(lines)


def _profile_reader(path: Path, reader_name: str) -> str:
    """Return the table row for one file."""
    size_mb = path.stat().st_size / 1e6
    profile = profile_statement(f"{reader_name}({str(path)!r})", setup=SETUP)
    baseline = profile_statement(f"for line in open({str(path)!r}, 'rb'): line.split()")
    return (
        f"| {path.name} | {size_mb:.0f} | {profile.seconds:.1f} | {baseline.seconds:.1f} "
        f"| {profile.added_mb / size_mb:.1f} |"
    )


def main() -> None:
    """Print one table row for each file format."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cell-size", type=float, default=0.0273, help="of the mesh, in m")
    parser.add_argument("--blocks", type=int, default=50, help="of 2,000 points, in each export")
    options = parser.parse_args()
    cabin = build_tetrahedral_box((2.2, 1.4, 1.1), options.cell_size)
    write_export = partial(_write_export, repeat_count=options.blocks)
    cases = [
        ("cabin.mphtxt", partial(write_comsol_mesh, cabin=cabin), "read_cabin"),
        ("cabin.mphbin", partial(write_comsol_mesh, cabin=cabin), "read_cabin"),
        ("cabin.bdf", partial(write_nastran, cabin=cabin, scale=1), "read_cabin"),
        ("cabin.cdb", partial(write_ansys_archive, cabin=cabin), "read_cabin"),
        ("cabin.msh", partial(write_cabin, cabin=cabin), "read_cabin"),
        ("spreadsheet.txt", partial(write_export, layout="spreadsheet"), "read_field"),
        ("sectionwise.txt", partial(write_export, layout="sectionwise"), "read_field"),
    ]
    print(f"{len(cabin.cells['tetra'])} tetrahedra\n")
    print("| File | MB | Read (s) | Tokenise only (s) | Added memory / file size |")
    print("|---|---|---|---|---|")
    with TemporaryDirectory() as directory:
        for file_name, write_file, reader_name in cases:
            path = Path(directory, file_name)
            write_file(path)
            print(_profile_reader(path, reader_name), flush=True)
            path.unlink()


if __name__ == "__main__":
    main()
