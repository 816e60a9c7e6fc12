import re
from itertools import combinations

import numpy as np
import pytest

import zetafield as zf
from zetafield.adapters.common.export_target import ExportTarget
from zetafield.adapters.common.impedance_table import ImpedanceBoundary, ImpedanceTable
from zetafield.adapters.common.mesh_data import Block
from zetafield.adapters.getdp.impedance import WRITER
from zetafield.adapters.mesh_files import open_mesh
from zetafield.adapters.meshes import build_cabin, write_cabin
from zetafield.cabin_models.broadband.extension import extend_spectrum

from tests.support.boundary_conditions import (
    EXPECTED_IMPEDANCE,
    build_reference_results,
    build_reference_spectrum,
    select_measured_rows,
)
from tests.support.msh_writer import BOX


def apply_to_selection(directory, selection, **options):
    write_cabin(directory / "box.msh", BOX.with_surfaces({"floor again": BOX.surface("floor")}))
    study = {"cabin": {"path": directory / "box.msh"}, "surfaces": {"trim": {"select": selection}}}
    results = build_reference_results("trim")
    return zf.apply_impedance(study, results, directory, to="getdp", **options).files[0].read_text()


def test_covers_a_surface_with_disjoint_physical_groups(tmp_path):
    text = apply_to_selection(tmp_path, {"ids": ["floor", "rear"]})
    rear, floor = (list(BOX.surfaces).index(name) + 2 for name in ("rear", "floor"))
    assert f"ZF1 = Region[{{{rear}, {floor}}}]" in text
    real, imag = (
        np.array(numbers.split(","), float).reshape(-1, 2)
        for numbers in re.findall(r"\(\) = \{(.*?)\}", text, re.DOTALL)
    )
    assert real[[0, -1], 0] == pytest.approx([1, 20000])
    impedance = select_measured_rows(real[:, 0], real[:, 1] + 1j * imag[:, 1])
    assert impedance == pytest.approx(EXPECTED_IMPEDANCE)


def test_rejects_part_of_a_group_and_other_units(tmp_path):
    with pytest.raises(zf.InputError, match="1 of the 1 faces of 'trim' are not covered"):
        apply_to_selection(tmp_path, {"ids": "floor", "box": [[0.3, 0, 0], [1, 1, 1]]})
    with pytest.raises(zf.InputError, match="always in m-kg-s"):
        apply_to_selection(tmp_path, {"ids": "floor"}, units="mm-t-s")


def test_rejects_a_group_that_also_has_a_face_inside_the_air(tmp_path):
    write_cabin(tmp_path / "box.msh", BOX)
    mesh = open_mesh(tmp_path / "box.msh")
    cabin = build_cabin(mesh, 1.0)
    table = ImpedanceTable.from_source(extend_spectrum(build_reference_spectrum()))
    boundaries = [ImpedanceBoundary("floor", cabin.surface("floor"), table)]
    target = ExportTarget(cabin=cabin, mesh=mesh, metres_per_unit=1.0)
    assert WRITER.render_files(boundaries, target)
    faces = cabin.cells["tetra"][0, list(combinations(range(4), 3))]
    interior_face = next(face for face in faces if not cabin.find_faces(face[None]).size)
    mesh.surfaces["floor"].append(Block("triangle", interior_face[None]))
    with pytest.raises(zf.InputError, match="not covered by whole physical surfaces"):
        WRITER.render_files(boundaries, target)
