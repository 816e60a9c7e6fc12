"""A corrupt file is read or gets one `InputError`, and a programming error is never masked."""

from functools import partial

import meshio
import numpy as np
import pytest
import pyuff
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.io import wavfile

from zetafield import InputError
from zetafield.adapters.comsol_table import read_comsol_table, write_comsol_table
from zetafield.adapters.fields import read_field
from zetafield.adapters.inspection import inspect_file
from zetafield.adapters.material_files import read_reference_curve
from zetafield.adapters.meshes import read_cabin, write_cabin
from zetafield.adapters.recordings.channel_tables import read_channel_map, read_response
from zetafield.adapters.tables.level_tables import read_levels
from zetafield.config.schema import load_study

from tests.support.common import BOX_SIZE, build_spectrum
from tests.support.comsol_writers import write_comsol_data, write_comsol_mesh
from tests.support.deck_writers import (
    FIRST_GRID_ID,
    write_abaqus_assembly,
    write_ansys_archive,
    write_nastran,
    write_punch,
)
from tests.support.meshes import build_tetrahedral_box
from tests.support.msh_writer import MshWriter, format_parsed_view

READ_FUNCTIONS = {
    "a.mphtxt": read_cabin,
    "a.mphbin": read_cabin,
    "b.mphtxt": read_cabin,
    "c.mphtxt": read_cabin,
    "a.bdf": read_cabin,
    "systems.bdf": read_cabin,
    "a.inp": read_cabin,
    "a.msh": read_cabin,
    "a.vtk": read_cabin,
    "a.vtu": read_cabin,
    "a.stl": read_cabin,
    "a.obj": read_cabin,
    "b.msh": read_cabin,
    "a.mesh": read_cabin,
    "a.xdmf": read_cabin,
    "a.cdb": read_cabin,
    "field.pch": read_field,
    "field.pos": read_field,
    "parsed.pos": read_field,
    "spreadsheet.txt": read_field,
    "sectionwise.txt": read_field,
    "grid.txt": read_field,
    "field.vtu": read_field,
    "points.csv": read_field,
    "spectra.csv": inspect_file,
    "long.csv": inspect_file,
    "a.uff": inspect_file,
    "a.wav": inspect_file,
    "levels.csv": read_levels,
    "zeta.csv": read_reference_curve,
    "map.csv": read_channel_map,
    "gain.csv": partial(read_response, channels=["1"], frequencies=np.array([150.0]), unit="dB"),
    "impedance.txt": read_comsol_table,
    "a.yaml": load_study,
}
TEXT_SEEDS = {
    "systems.bdf": (
        "GRID,1,5,1.,90.,2.\nGRID,2,6,2.,60.,-45.\nGRID,3,7,1.5-1,.2+1,-3.D0\nGRID,4,0,9.,8.,7.\n"
        "GRID,5,0,9.,8.,9.\nGRID,6,0,7.,8.,8.\nCORD2C,5,,1.,2.,3.,1.,2.,4.,+\n+,1.,3.,3.\n"
        "CORD2S,6,5,1.,0.,0.,1.,30.,1.\n,3.,10.,0.\nCORD1R,7,4,5,6\nMAT10,1,1.4+5,,343.\n"
        "CTETRA,2,8,1,2,3,4\nCAABSF,3,9,1,2,3\n"
    ),
    "points.csv": "x,y,z,frequency,real,imag\n0,0,0,100,1,2\n1,0,0,100,3,4\n",
    "spectra.csv": "frequency;re 1;im 1;re 2;im 2\n100;1,5;2;3;4\n200;5;6;7;8\n",
    "long.csv": "f (kHz)\tmic\tmagnitude (dB)\tphase (deg)\n1\t1\t60\t5\n1\t2\t70\t9\n",
    "levels.csv": "x,y,z,f,level (dB)\n0,0,0,200,60\n1,0,0,200,70\n",
    "zeta.csv": "frequency zeta\n100 2.5-1j\n200 2-1j\n",
    "map.csv": "channel,x (mm),y (mm)\n1,0,0\n2,25,0\n",
    "gain.csv": "frequency,1,2\n100,0,1\n200,1,2\n",
    "a.yaml": (
        "cabin: {path: box.msh}\nfield: {path: box.vtu}\nsurfaces: {rear: {placements: 1}}\n"
        "plan: {snr: 40}\nengine: {siren: {epochs: 200}}\n"
    ),
}
TOKENS = [
    b"", b"-1", b"0", b"9999999999", b"1e999", b"nan", b",", b"\n", b"\x00", b"\xff", b"*", b"%",
    b"#", b"[", b'"', b" ", b".",
]  # fmt: skip
# An offset, the count of bytes to remove there, and the bytes to insert.
EDITS = st.tuples(st.integers(0, 10**6), st.integers(0, 9), st.sampled_from(TOKENS))


def write_mesh_seeds(directory, cabin):
    for name, version in (("a.mphtxt", 4), ("a.mphbin", 4), ("b.mphtxt", 2), ("c.mphtxt", 8)):
        write_comsol_mesh(directory / name, cabin, version=version)
    write_nastran(directory / "a.bdf", cabin, scale=1)
    assembly = write_abaqus_assembly(directory)
    included_text = (directory / "cube.inc").read_text()
    assembly.write_text(assembly.read_text().replace("*Include, input=cube.inc", included_text))
    write_cabin(directory / "a.msh", cabin)
    mesh = meshio.read(directory / "a.msh", "gmsh")
    mesh.field_data = {}
    mesh.write(directory / "a.vtu", binary=False)
    mesh.write(directory / "a.vtk", binary=False)
    mesh.write(directory / "a.xdmf", data_format="XML")
    meshio.Mesh(mesh.points, mesh.cells).write(directory / "a.mesh")
    write_ansys_archive(directory / "a.cdb", cabin)
    writer = MshWriter(4.1, False)
    writer.add_mesh(partitioned=True)
    (directory / "b.msh").write_bytes(writer.content)
    cabin.boundary.mesh.export(directory / "a.stl", "stl_ascii")
    cabin.boundary.mesh.export(directory / "a.obj")


def write_field_seeds(directory, cabin):
    values = np.arange(len(cabin.points)) + 1j
    columns = {f"acpr.p_t (Pa) @ freq={frequency}": values for frequency in (100, 200)}
    for layout in ("spreadsheet", "sectionwise", "grid"):
        write_comsol_data(directory / f"{layout}.txt", cabin.points, columns, layout=layout)
    arrays = {"p_real_100": values.real, "p_imag_100": values.imag}
    mesh = meshio.Mesh(cabin.points, list(cabin.cells.items()), arrays)
    mesh.write(directory / "field.vtu", binary=False)
    write_nastran(directory / "field.bdf", cabin)
    write_punch(directory / "field.pch", FIRST_GRID_ID + np.arange(8), [100], values[:, None])
    (directory / "edited field.bdf").write_bytes((directory / "field.bdf").read_bytes())
    steps = [values.real, values.imag]
    (directory / "parsed.pos").write_text(format_parsed_view("p", steps, [100, 100]))
    writer = MshWriter(2.2, False)
    writer.add_mesh()
    for step in steps:
        writer.add_step("p", 100, step, by_element=True)
    (directory / "field.pos").write_bytes(writer.content)


def write_recording_seeds(directory):
    wavfile.write(directory / "a.wav", 8000, np.arange(8, dtype=np.int16).reshape(4, 2))
    functions = [
        pyuff.prepare_58(
            func_type=4, rsp_node=node, rsp_dir=0, ref_node=9, ref_dir=0, data=np.arange(3) + 1j,
            x=np.array([100.0, 200, 300]), abscissa_spacing=1, abscissa_spec_data_type=18,
            ordinate_spec_data_type=15, orddenom_spec_data_type=0, binary=0, id1="seed",
        )
        for node in (1, 2)
    ]  # fmt: skip
    pyuff.UFF(str(directory / "a.uff")).write_sets(functions, "overwrite")


@pytest.fixture(scope="module")
def seed_directory(tmp_path_factory):
    """A directory with a small valid file for each name in `READ_FUNCTIONS`."""
    directory = tmp_path_factory.mktemp("seeds")
    cabin = build_tetrahedral_box(BOX_SIZE, 1)
    write_mesh_seeds(directory, cabin)
    write_field_seeds(directory, cabin)
    write_recording_seeds(directory)
    write_comsol_table(directory / "impedance.txt", build_spectrum([2 - 1j] * 4, [""] * 4))
    for name, text in TEXT_SEEDS.items():
        (directory / name).write_text(text)
    return directory


def read_edited_file(seed_directory, name, edits):
    """Apply the edits to a seed, and require that it is read or gets a one-line `InputError`."""
    content = bytearray((seed_directory / name).read_bytes())
    for offset, length, token in edits:
        start = offset % len(content)
        content[start : start + length] = token
    path = seed_directory / f"edited {name}"
    path.write_bytes(content)
    try:
        READ_FUNCTIONS[name](path)
    except InputError as error:
        message = str(error)
    else:
        return
    assert edits
    assert message.startswith(path.name)
    assert "\n" not in message


@pytest.mark.parametrize("name", READ_FUNCTIONS)
@settings(max_examples=60)
@example([])
@example([(594, 8, b"0"), (133, 6, b"1e999"), (219, 9, b",")])  # a NaN that NumPy warns of
@example([(862, 1, b"")])  # a line break in a class name
@given(st.lists(EDITS, max_size=3))
def test_reads_a_corrupt_file_or_raises_one_input_error(seed_directory, name, edits):
    read_edited_file(seed_directory, name, edits)


@pytest.mark.parametrize(
    ("name", "function_name"),
    [
        ("a.mphtxt", "comsol.mesh_file.convert_elements"),
        ("a.bdf", "nastran.mesh.find_row_indices"),
        ("a.inp", "abaqus.mesh.find_row_indices"),
        ("a.msh", "gmsh.mesh.group_by_tag"),
        ("a.vtu", "generic.vtk_files.group_by_tag"),
        ("a.stl", "generic.surface_files.Block"),
        ("spreadsheet.txt", "comsol.export_rows.convert_number_syntax"),
        ("sectionwise.txt", "comsol.export_sections.convert_number_syntax"),
        ("spectra.csv", "recordings.text_spectra.parse_complex_values"),
        ("a.uff", "recordings.uff.Counter"),
        ("a.wav", "recordings.wav.Signals"),
        ("levels.csv", "tables.level_tables.pivot_spectra"),
    ],
)
@pytest.mark.parametrize("error_type", [ValueError, IndexError])
def test_propagates_a_programming_error(
    seed_directory, monkeypatch, name, function_name, error_type
):
    injected_error = error_type("a bug in the reader")

    def raise_error(*arguments):
        raise injected_error

    monkeypatch.setattr(f"zetafield.adapters.{function_name}", raise_error)
    with pytest.raises(error_type) as error_info:
        read_edited_file(seed_directory, name, [(0, 0, b"")])
    assert error_info.value is injected_error
