from pathlib import Path

import numpy as np
import pytest

import zetafield as zf
from zetafield.cli import main

from tests.support.common import TRIM
from tests.support.comsol_writers import write_comsol_data, write_comsol_mesh

STUDY = "cabin: {path: box.mphtxt, length_unit: mm}\nfield: {path: p.txt}\nsurfaces: [rear]\n"


def write_comsol_export(path, points, frequencies, values):
    names = [f"acpr.p_t (Pa) @ freq={frequency:g}" for frequency in frequencies]
    write_comsol_data(path, points, dict(zip(names, values.T, strict=True)), unit="mm")


def write_long_table(path, points, frequencies, values):
    columns = [
        np.repeat(points, len(frequencies), axis=0),
        np.tile(frequencies, len(points)),
        values.real.ravel(),
        values.imag.ravel(),
    ]
    np.savetxt(path, np.column_stack(columns), header="x y z frequency real imag")


def write_wide_table(path, points, frequencies, values):
    names = [f"p_{part}_{frequency:g}" for part in ("real", "imag") for frequency in frequencies]
    rows = np.column_stack([points, values.real, values.imag])
    np.savetxt(path, rows, delimiter=",", header=",".join([*"xyz", *names]), comments="")


@pytest.mark.parametrize("write_values", [write_comsol_export, write_long_table, write_wide_table])
def test_infers_from_values_at_the_exported_microphones(
    tmp_path, tetrahedral_box, exact_field, monkeypatch, write_values
):
    monkeypatch.chdir(tmp_path)
    write_comsol_mesh(Path("box.mphtxt"), tetrahedral_box, scale=1000)
    study = Path("study.yaml")
    study.write_text(STUDY + "air: {sound_speed: 343.2, density: 1.2}")
    assert main(["points", "study.yaml"]) == 0
    points = np.loadtxt("microphones.txt")[::-1]
    write_values(
        Path("p.txt"), points.round(2), exact_field.frequencies, exact_field.pressure(points / 1000)
    )
    result = zf.run_study(study, "out")
    assert result.surfaces["rear"].spectrum.zeta == pytest.approx(TRIM["rear"].value, rel=0.01)
    assert result.guidance is None

    study.write_text(STUDY)
    with pytest.raises(zf.InputError, match="as `air`"):
        zf.run_study(study)
    study.write_text(STUDY.replace("rear", "rear, floor") + "air: {temperature: 20}")
    with pytest.raises(zf.InputError, match="`zetafield points` again"):
        zf.run_study(study)
