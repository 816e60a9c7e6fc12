from dataclasses import replace

import numpy as np
import pytest

import zetafield as zf
from zetafield.cli import main

from tests.support.boundary_conditions import FOAM, measure_foam, measure_material

BINS = np.linspace(200, 1000, 41)


def measure_again(seed, material=FOAM, frequencies=BINS):
    """The fit is shared to save time; it only interpolates."""
    spectrum = measure_material(material, frequencies, 0.01, seed)
    return replace(spectrum, material_fit=measure_foam().material_fit)


def test_raises_few_false_alarms_for_repeated_measurements():
    pairs = [[{"seat": measure_again(seed + offset)} for offset in (0, 100)] for seed in range(40)]
    surfaces = [zf.compare_results(*pair).surfaces["seat"] for pair in pairs]
    assert sum(surface.differs for surface in surfaces) <= 4
    assert 0.03 < np.mean([surface.differences > surface.limits for surface in surfaces]) < 0.07


def test_finds_a_thinner_layer_on_other_bins():
    thinner = measure_again(1, replace(FOAM, thickness=0.046), np.geomspace(300, 2000, 25))
    first = {"Seat": measure_again(0), "roof": None, "door": measure_again(2)}
    result = zf.compare_results(first, {"seat": thinner, "roof": thinner})
    assert result.differs
    assert result.surfaces["Seat"].frequencies[0] == 300
    assert result.surfaces["Seat"].frequencies[-1] <= 1000
    assert [note.split(":")[0] for note in result.notes] == ["Only one source has", "roof"]


def test_ignores_untrusted_bins_and_the_normalization():
    first, air = measure_again(0), zf.Air(sound_speed=360, density=1.0)
    zeta = np.where(BINS == 500, 99, first.zeta * first.air.impedance / air.impedance)
    second = replace(first, zeta=zeta, air=air, reasons=np.where(BINS == 500, "too noisy", ""))
    (surface,) = zf.compare_results({"a": first}, {"b": second}).surfaces.values()
    assert surface.differences == pytest.approx(np.zeros(40), abs=1e-12)


def test_refuses_bands_that_do_not_overlap():
    with pytest.raises(zf.InputError, match="expected common ones"):
        zf.compare_results({"a": measure_again(0)}, {"a": measure_again(1, FOAM, 10 * BINS)})


@pytest.mark.parametrize(
    ("thickness", "status", "word"), [(0.05, 0, "consistent"), (0.04, 1, "different")]
)
def test_compares_a_material_file_with_a_table(tmp_path, capsys, thickness, status, word):
    zf.write_material(tmp_path / "seat.json", measure_foam().material_fit)
    zeta = replace(FOAM, thickness=thickness).zeta(BINS)
    np.savetxt(tmp_path / "tube.txt", np.c_[BINS, zeta.real, zeta.imag], header="f Re Im")
    assert main(["compare", str(tmp_path / "seat.json"), str(tmp_path / "tube.txt")]) == status
    assert f"seat and tube: {word}" in capsys.readouterr().out
