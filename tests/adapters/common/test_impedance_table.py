import numpy as np
import pytest

from zetafield import InputError
from zetafield.adapters.common.impedance_table import ImpedanceTable
from zetafield.cabin_models.broadband.extension import extend_spectrum

from tests.support.boundary_conditions import build_reference_spectrum, measure_foam
from tests.support.common import build_spectrum


def interpolate_admittance(table, frequencies):
    """Interpolate Z linearly, as the solvers do."""
    return table.air.impedance / np.interp(frequencies, table.frequencies, table.impedance)


@pytest.mark.parametrize("band", [None, (300, 500), (10, 200 + 1e-9), (5000, 20000)])
def test_reproduces_the_curve_under_linear_interpolation(band):
    source = extend_spectrum(measure_foam())
    table = ImpedanceTable.from_source(source, band)
    assert table.band == (band or (20, 2000))
    frequencies = np.geomspace(*table.band, 999)
    expected = source.compute_admittance(frequencies)
    assert interpolate_admittance(table, frequencies) == pytest.approx(expected, rel=0.01)
    padded = table.add_margins()
    assert padded.band == (1, 20000)
    assert (padded.frequencies[1:] / padded.frequencies[:-1]).min() > 1 + 1e-7
    frequencies = np.geomspace(1, 1000, 99)
    expected = source.compute_admittance(frequencies)
    assert interpolate_admittance(padded, frequencies) == pytest.approx(expected, rel=0.02)


def test_marks_the_origin_of_each_row():
    table = ImpedanceTable.from_source(extend_spectrum(build_reference_spectrum()))
    origins = dict(zip(table.frequencies, table.origins, strict=True))
    assert [origins[frequency] for frequency in (20, 100, 200, 300, 800)] == [
        "extrapolated", "measured", "interpolated", "measured", "extrapolated",
    ]  # fmt: skip
    assert "Extrapolated rows (Hz): 20 to 97.17, 411.7 to 800" in table.remarks


def test_keeps_a_rigid_wall_rigid_where_its_reactance_changes_sign():
    spectrum = build_spectrum([300j, -200j, 500j, -400j], [""] * 4)
    table = ImpedanceTable.from_source(extend_spectrum(spectrum))
    assert abs(interpolate_admittance(table, np.linspace(100, 400, 100_000))).max() < 0.0051


@pytest.mark.parametrize("band", [(500, 100), (0, 100), (20, 1e6), (20, np.nan), (20,)])
def test_rejects_an_invalid_band(band):
    with pytest.raises(InputError, match="two increasing frequencies"):
        ImpedanceTable.from_source(extend_spectrum(measure_foam()), band)
