import numpy as np
import pytest
from matplotlib.figure import Figure

from zetafield.report.plots import (
    plot_absorption,
    plot_admittance,
    plot_map,
    plot_map_3d,
    plot_zeta,
)

from tests.support.common import build_spectrum
from tests.support.reports import build_felt_surface, build_glass_surface


@pytest.fixture
def spectrum():
    return build_spectrum([2 - 1j, 99, 2 - 1j, 2 - 1j], ["", "too noisy", "", ""])


def test_marks_untrusted_bins_on_supplied_axes(spectrum):
    ax = Figure().subplots()
    assert plot_zeta(spectrum, ax=ax) is ax
    marked_frequencies = [
        line.get_xdata().tolist() for line in ax.lines if line.get_marker() == "x"
    ]
    assert marked_frequencies == [[200], [200]]
    assert "Hz" in ax.get_xlabel()


def test_plots_absorption_at_normal_incidence(spectrum):
    assert plot_absorption(spectrum).lines[0].get_ydata()[0] == pytest.approx(0.8)


def test_plots_map_with_matplotlib_and_pyvista(study_run):
    guidance = study_run.result.guidance
    assert plot_map(guidance, "nodal", 800.0).collections
    assert "expected_error" in plot_map_3d(guidance).meshes[0].point_data


def get_band_bounds(ax, frequency):
    vertices = ax.collections[0].get_paths()[0].vertices
    values = vertices[vertices[:, 0] == frequency, 1]
    return values.min(), values.max()


def test_fills_the_axes_where_zeta_is_unbounded():
    ax = plot_zeta(build_glass_surface(np.array([100.0, 1000.0])).spectrum)
    lower, upper = ax.get_ylim()
    unbounded, bounded = get_band_bounds(ax, 100), get_band_bounds(ax, 1000)
    assert unbounded[0] < lower < bounded[0] < 180 < bounded[1] < upper < unbounded[1]


def test_plots_the_admittance_band_within_the_axes():
    ax = plot_admittance(build_glass_surface(np.array([100.0, 1000.0])).spectrum)
    expected = 0.005 + np.sqrt(3) * 0.012 * np.array([-1, 1])
    assert get_band_bounds(ax, 100) == pytest.approx(expected, rel=1e-3)
    assert ax.get_ylim()[0] < expected[0] < expected[1] < ax.get_ylim()[1]


def test_plots_absorption_from_zeta_at_normal_incidence():
    spectrum = build_felt_surface(np.array([400.0, 800.0]), 1).spectrum
    assert plot_absorption(spectrum).lines[0].get_ydata() == pytest.approx(spectrum.absorption)
