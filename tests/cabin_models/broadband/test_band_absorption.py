import numpy as np
import pytest

from zetafield.cabin_models.absorption import absorption, random_incidence_absorption
from zetafield.cabin_models.broadband.band_absorption import compute_band_absorption
from zetafield.cabin_models.broadband.extension import extend_spectrum
from zetafield.cabin_models.materials import Constant

from tests.support.boundary_conditions import FOAM, measure_foam, measure_material


def test_averages_the_angular_response_over_each_octave():
    bands = compute_band_absorption(extend_spectrum(measure_foam()), (63, 2000), 3)
    assert bands.centres.tolist() == [63, 125, 250, 500, 1000, 2000]
    assert bands.measured_fraction == pytest.approx([0, 0, 0.83, 1, 0.5, 0], abs=0.02)
    angles = np.radians(np.arange(0.5, 90))
    for index, centre in enumerate(1000 * 10 ** (0.3 * np.arange(-4, 2))):
        frequencies = centre * 10 ** np.linspace(-0.149, 0.149, 99)
        alpha = [absorption(FOAM.zeta(frequencies, angle=item), angle=item) for item in angles]
        diffuse = np.average(alpha, 0, np.sin(2 * angles)).mean()
        assert bands.diffuse[index] == pytest.approx(diffuse, abs=0.005)
        assert bands.normal[index] == pytest.approx(alpha[0].mean(), abs=0.005)


def test_matches_the_closed_form_and_the_scatter_of_a_local_surface():
    spectrum = measure_material(Constant(4 - 3j), np.geomspace(300, 900, 1000), 0.03)
    bands = compute_band_absorption(extend_spectrum(spectrum), (400, 630), 1)
    assert bands.centres.tolist() == [400, 500, 630]
    assert bands.diffuse == pytest.approx(random_incidence_absorption(4 - 3j), abs=0.01)
    assert bands.diffuse_std == pytest.approx(spectrum.random_incidence_absorption.std(), rel=0.1)


def test_gives_no_band_for_a_range_without_a_centre():
    assert not compute_band_absorption(extend_spectrum(measure_foam()), (300, 400), 3).centres.size
