import numpy as np
import pytest

from zetafield import InputError
from zetafield.adapters.common.point_values import select_all_points
from zetafield.adapters.fields import read_field
from zetafield.adapters.reader_selection import open_reader
from zetafield.adapters.registry import ContentType
from zetafield.cli import main

from tests.support.common import SHARED_DIRECTORY, needs_shared
from tests.support.comsol_writers import write_comsol_data

SAMPLES = SHARED_DIRECTORY / "samples/comsol"
POINTS = np.array([(x, y, z) for z, y, x in np.ndindex(2, 3, 4)], float)
VALUES = np.random.default_rng(0).normal(size=(24, 2, 2)) @ [1, 1e-5j]
COMPLEX_EXPRESSIONS = {"p": np.array}
PART_EXPRESSIONS = {"real(acpr2.p_t)": np.real, "imag(acpr2.p_t)": np.imag}


@pytest.mark.parametrize(
    ("name", "layout", "separator"),
    [
        ("p.txt", "spreadsheet", "    "),
        ("p.txt", "spreadsheet", " "),
        ("p.csv", "spreadsheet", ","),
        ("p.csv", "spreadsheet", ";"),
        ("p.txt", "sectionwise", " "),
        ("p.txt", "grid", " "),
    ],
)
@pytest.mark.parametrize("expressions", [COMPLEX_EXPRESSIONS, PART_EXPRESSIONS])
def test_reads_a_sweep_with_units_and_nan(tmp_path, name, layout, separator, expressions):
    values = VALUES.copy()
    values[3] = np.nan  # outside the domain
    values[5, 0] = 2.0  # written without an imaginary part
    columns = {}
    for a in (1.5708, 1):
        for index, kilohertz in enumerate([0.5, 0.25]):
            for expression, evaluate in expressions.items():
                column_name = f"{expression} (kPa) @ {index + 1}: freq={kilohertz} kHz, a={a}"
                columns[column_name] = evaluate(a * values[:, index] * 1e-3)
    columns["acpr2.Lp_t (dB) @ freq=500, a=1"] = np.ones(len(POINTS))
    path = tmp_path / name
    write_comsol_data(path, POINTS, columns, layout=layout, separator=separator, unit="cm")

    field = read_field(path, parameters={"a": 1})
    assert field.frequencies.tolist() == [250, 500]
    assert field.points == pytest.approx(np.delete(POINTS, 3, 0) / 100)
    assert field.values == pytest.approx(np.delete(values, 3, 0)[:, ::-1], rel=1e-12)
    field = read_field(path, parameters={"a": np.pi / 2}, band=(400, 600))
    assert field.values[0] == pytest.approx(1.5708 * values[0, :1])
    with pytest.raises(InputError, match=r"sweeps a over 1, 1\.5708"):
        read_field(path)
    with pytest.raises(InputError, match="length unit is cm"):
        read_field(path, length_unit="mm")
    path.write_bytes(path.read_bytes()[: int(0.7 * path.stat().st_size)])
    with pytest.raises(InputError, match="Export"):
        read_field(path, parameters={"a": 1})


@pytest.mark.parametrize("layout", ["spreadsheet", "sectionwise", "grid"])
def test_reports_the_line_of_an_invalid_number(tmp_path, layout):
    values = np.full(len(POINTS), 1 + 1j)
    values[10] = 777
    path = tmp_path / "p.txt"
    write_comsol_data(path, POINTS, {"p @ freq=100": values}, layout=layout)
    text = path.read_text()
    line_number = text[: text.index("777")].count("\n") + 1
    path.write_text(text.replace("777", "#VALUE!"))
    with pytest.raises(InputError, match=f"Line {line_number} has '#VALUE!'; expected a number"):
        read_field(path)


@needs_shared
@pytest.mark.parametrize(
    ("name", "shape", "first_value", "message"),
    [
        ("pressure_only.txt", (8, 2), -3.308489057665816e-5 - 0.003883799752478906j, None),
        (
            "pressure_parametric.csv",
            (8, 40),
            -3.3084890576658145e-5 - 0.003883799752478905j,
            "sweeps theta",
        ),
        (
            "pressure_parametric_specific.txt",
            (8, 8),
            -3.3084890576658145e-5 - 0.003883799752478905j,
            "sweeps theta",
        ),
        (
            "intensity_product.dat",
            (8, 2),
            -2.810452490679023e-10 - 3.299159978287418e-8j,
            "none is a pressure",
        ),
        ("acpr_point_table.txt", (250, 2), 1.0167770270861938, "without coordinates"),
        ("shear_device_surface_modes.csv", (328, 30), 2.5618460544849837, "none is a pressure"),
        ("semicolon_sweep.csv", (100, 22), 1.0314, "none is a pressure"),
        ("data_export_transient.vtu", (504, 45), 150, "none is a pressure"),
        ("grid_1d_excerpt.txt", (101, 1), 1, "none is a pressure"),
        ("sectionwise_mesh_2d.txt", (2520, 0), None, "none is a pressure"),
    ],
)
def test_reads_real_exports(name, shape, first_value, message):
    path = SAMPLES / name
    with open_reader(path, ContentType.FIELD) as reader:
        source = reader.read_contents(path, ContentType.FIELD)
    column_sums = [[(index, 1)] for index in range(len(source.column_names))]
    points, values = source.read_values(column_sums, select_all_points)
    assert (len(points), values.shape[1]) == shape
    assert next(iter(values[0]), None) == first_value
    assert main(["inspect", str(path)]) == 0
    if message:
        with pytest.raises(InputError, match=message):
            read_field(path)


@needs_shared
def test_selects_parameter_values_in_a_real_sweep():
    path = SAMPLES / "pressure_parametric_specific.txt"
    field = read_field(path, parameters={"theta": np.pi / 4, "phi": np.pi / 2})
    assert field.frequencies.tolist() == [100, 500]
    assert field.values[0, 0] == -3.3119070700433835e-5 - 0.0038837959636363155j
