"""A reader or a writer is added through its registry alone."""

import json
import subprocess
import sys

import numpy as np
import pytest

import zetafield as zf
from zetafield.adapters.common.mesh_data import Block, MeshData
from zetafield.adapters.common.point_values import wrap_arrays
from zetafield.adapters.inspection import inspect_file
from zetafield.adapters.meshes import read_cabin
from zetafield.adapters.registry import READERS, WRITERS, ContentType, Reader

from tests.support.boundary_conditions import EXPECTED_IMPEDANCE, build_reference_results
from tests.support.common import BOX_SIZE, TRIM
from tests.support.comsol_writers import write_comsol_data
from tests.support.deck_writers import write_nastran

PARSER_LIBRARIES = {"meshio", "pyuff", "scipy.io", "trimesh", "vtkmodules"}


class NpzReader(Reader):
    """Points, hexahedra, the quadrilaterals of one surface, and pressure arrays."""

    suffixes = (".npz",)
    content_types = (ContentType.MESH, ContentType.FIELD)

    def read_contents(self, path, content_type):
        with np.load(path) as arrays:
            if content_type is ContentType.FIELD:
                pressures = {name: arrays[name] for name in arrays if name.startswith("p_")}
                return wrap_arrays(arrays["points"], pressures)
            mesh = MeshData(
                points=arrays["points"],
                blocks=[Block("hexahedron", arrays["cells"])],
                surfaces={"rear": [Block("quad", arrays["rear"])]},
            )
        return {"": mesh}


class JsonWriter:
    def validate_target(self, target):
        if target.units is not None:
            raise zf.InputError("The JSON format takes no --units.")

    def render_files(self, boundaries, target):
        (boundary,) = boundaries
        content = {
            "area": target.cabin.boundary.compute_area(boundary.faces),
            "frequencies": boundary.table.frequencies.tolist(),
            "resistance": boundary.table.impedance.real.tolist(),
        }
        return {f"{boundary.name}.json": json.dumps(content)}


@pytest.fixture
def npz_path(tmp_path, box, nodal_field):
    arrays = {}
    for frequency, column in zip(nodal_field.frequencies, nodal_field.values.T, strict=True):
        arrays |= {f"p_real_{frequency:g}": column.real, f"p_imag_{frequency:g}": column.imag}
    rear = box.boundary.faces[box.surface("rear"), ::2]
    path = tmp_path / "box.npz"
    np.savez(path, points=box.points, cells=box.cells["hexahedron"], rear=rear, **arrays)
    return path


def list_loaded_modules(code):
    """Return the names of the modules that `code` loads in a new interpreter."""
    command = [sys.executable, "-c", f"{code}\nimport sys\nprint(*sys.modules)"]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def test_uses_a_registered_reader_for_meshes_fields_and_inspection(
    npz_path, nodal_field, monkeypatch
):
    with pytest.raises(zf.InputError, match=r"'\.npz' is not a supported mesh format.*\.mphtxt"):
        read_cabin(npz_path)
    monkeypatch.setitem(READERS, "npz", NpzReader())
    assert read_cabin(npz_path).boundary.volume == pytest.approx(np.prod(BOX_SIZE))
    summary = inspect_file(npz_path)
    assert (summary["surfaces"], summary["frequencies"]) == (
        ["rear"],
        list(nodal_field.frequencies),
    )
    study = {"cabin": {"path": npz_path}, "field": {"path": npz_path}, "guidance": False}
    result = zf.run_study(study | {"surfaces": {"rear": {"placements": 1}}})
    assert result.surfaces["rear"].spectrum.zeta == pytest.approx(TRIM["rear"].value, rel=0.02)
    with pytest.raises(zf.InputError, match=r"expected one of .*\.npz"):
        read_cabin(npz_path.rename(npz_path.with_suffix(".xyz")))


def test_uses_a_registered_writer(tmp_path, box_directory, monkeypatch):
    monkeypatch.setitem(WRITERS, "json", JsonWriter())
    study = {"cabin": {"path": box_directory / "box.msh"}, "surfaces": ["rear"]}
    results = build_reference_results("rear")
    (path,) = zf.apply_impedance(study, results, tmp_path, to="JSON").files
    content = json.loads(path.read_text())
    assert path == tmp_path / "rear.json"
    assert content["area"] == pytest.approx(BOX_SIZE[1] * BOX_SIZE[2])
    spectrum = results.surfaces["rear"].spectrum
    resistances = dict(zip(content["frequencies"], content["resistance"], strict=True))
    actual = [resistances[frequency] for frequency in spectrum.frequencies[spectrum.trusted]]
    assert actual == pytest.approx([EXPECTED_IMPEDANCE.real] * 3)
    with pytest.raises(zf.InputError, match="takes no --units"):
        zf.apply_impedance(study, results, tmp_path, to="json", units="m-kg-s")
    with pytest.raises(
        zf.InputError, match="comsol, nastran, abaqus, ansys, getdp, comsol-transient, json"
    ):
        zf.apply_impedance(study, results, tmp_path, to="unknown")


def test_lists_names_without_loading_numpy_or_a_format():
    modules = list_loaded_modules(
        "from zetafield.adapters.registry import READERS, WRITERS\nprint(*READERS, *WRITERS)"
    )
    assert "numpy" not in modules
    adapter_modules = {name for name in modules if name.startswith("zetafield.adapters.")}
    assert adapter_modules == {"zetafield.adapters.registry"}


def test_reads_a_format_without_loading_the_libraries_of_others(tmp_path, tetrahedral_box):
    write_nastran(tmp_path / "box.bdf", tetrahedral_box)
    write_comsol_data(
        tmp_path / "p.txt",
        tetrahedral_box.points,
        {"p @ freq=100": tetrahedral_box.points[:, 0] + 1j},
    )
    (tmp_path / "spectra.csv").write_text("frequency,re 1,im 1\n100,1,2\n")
    modules = list_loaded_modules(
        "from pathlib import Path\n"
        "from zetafield.adapters.fields import read_field\n"
        "from zetafield.adapters.inspection import inspect_file\n"
        f"for path in Path({str(tmp_path)!r}).iterdir(): inspect_file(path)\n"
        f"read_field({str(tmp_path / 'p.txt')!r})"
    )
    assert "zetafield.adapters.generic.vtk_files" in modules
    assert not modules & PARSER_LIBRARIES
