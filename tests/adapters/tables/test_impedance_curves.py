import pytest

from zetafield import Air, InputError
from zetafield.adapters.tables.impedance_curves import read_impedance_curve

AIR = Air(sound_speed=400, density=1.0)


def read_text(directory, text, **options):
    (directory / "tube.csv").write_text(text, "utf-8")
    return read_impedance_curve(directory / "tube.csv", AIR, **options)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("f,Re,Im,,,", "500,1,-2,0.3,7,"),
        ("Frequency [kHz];Re(Z/ρc);Im(Z/ρc);Alpha", "0,5;1,0;-2,0;0,5"),
        ("Hz,Impedance Ratio (Real),Impedance Ratio (Imag),Re H12,Im H12", "500,1,-2,7,7"),
        ("f,Re(Z) [Pa·s/m],Im(Z) [Pa·s/m],Re(Zc),Im(Zc)", "500,400,-800,1,1"),
        ("f\tResistance (Rayl)\tReactance (Rayl)", "500\t400\t-800"),
        ("f,Z real,Z imag\nHz,kPa s/m,kPa s/m", "500,0.4,-0.8"),
        ("f,|Z| (N s/m3),Phase (deg)", "500,894.42719,-63.434949"),
        ("f,Re R,Im R,absorption", "500,0.5,-0.5,0.5"),
        ("Sample 3, 50 mm\n\nFREQ,ZETA", "500,1-2i"),
        ("f,zeta_real,zeta_imag,trusted", "0,nan,nan,1\n400,nan,nan,0\n500,1,-2,1"),
    ],
)
def test_reads_each_form_of_an_impedance(tmp_path, header, row):
    curve = read_text(tmp_path, f"{header}\n{row}\n")
    assert (curve.frequencies.tolist(), curve.zeta) == ([500], pytest.approx([1 - 2j]))


def test_selects_one_curve_of_a_run(tmp_path):
    text = (
        "frequency,zeta_real,zeta_imag,admittance_std,zeta_normal_real,zeta_normal_imag,"
        "admittance_normal_std\n500,1,2,3,4,5,6\n100,0,0,0,0,0,0"
    )
    normal = read_text(tmp_path, text, band=(200, 900))
    effective = read_text(tmp_path, text, band=(200, 900), prefers_normal=False)
    assert (*normal.zeta, *normal.admittance_std) == (4 + 5j, 6)
    assert (*effective.zeta, *effective.admittance_std) == (1 + 2j, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("f,Re,Im\n500,400,-800", r"may be Z or Z/\(rho c\)"),
        ("f,alpha\n500,0.5", "absorption coefficient alone"),
        ("f,Z\n500,2.2", "expected the real and imaginary parts"),
        ("f,Re Z 1,Im Z 1,Re Z 2,Im Z 2\n500,1,2,3,4", "more than one curve"),
        ("f,abs Z,phase\n500,1,2", r"\(deg\) or \(rad\)"),
        ("f,Re,Im\n500,1,2\n500,1,3", "remove duplicates"),
        ("f,Re,Im\n500,0,0", "is 0 at 500 Hz"),
    ],
)
def test_rejects_an_ambiguous_table(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, text)
