import pytest

from zetafield import InputError
from zetafield.adapters.fields import read_field
from zetafield.adapters.material_files import read_reference_curve

FIRST_LINES = "frequency;zeta_real;zeta_imag\n500,5;2,5;-0.125\n"


@pytest.mark.parametrize("text", ["1.000", "1.000,5", "12.500"])
def test_rejects_a_thousands_point_among_decimal_commas(text, tmp_path):
    path = tmp_path / "tube.csv"
    path.write_text(f"{FIRST_LINES}{text};1,75;-1\n")
    with pytest.raises(InputError, match=f"line 3 is '{text}'.*thousands"):
        read_reference_curve(path)


def test_accepts_an_unambiguous_decimal_point_among_decimal_commas(tmp_path):
    path = tmp_path / "tube.csv"
    path.write_text(f"{FIRST_LINES}1000.250;1,75;-1\n")
    assert read_reference_curve(path)[0].tolist() == [500.5, 1000.25]


def test_rejects_an_unclosed_quotation_mark_in_a_long_table(tmp_path):
    path = tmp_path / "tube.csv"
    path.write_text(FIRST_LINES + '"' + "600;1;1\n" * 20_000)
    with pytest.raises(InputError, match="unclosed quotation mark"):
        read_reference_curve(path)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("f;magnitude (Pa);phase (°)\n500;2;-90\n600;2;-90\n", "cp1252"),
        ("f,real,imag\n500,0,−2\n600,0,−2\n", "utf-8"),
        ("f\treal\timag\n500\t0\t−2\n600\t0\t−2\n", "utf-16"),
        ("f;magnitude;phase\n\nkHz;Pa;°\n0,5;2;-90\n0,6;2;-90\n", "cp1252"),
        ("f,real,imag\n[kHz],[-],[1]\n0.5,0,-2\n0.6,0,-2\n", "ascii"),
        ("# f real imag\n# kHz - -\n0.5 0 -2\n0.6 0 -2\n", "ascii"),
        ("f (kHz),real,imag\nkHz\n0.5,0,-2\nf (kHz),real,imag\nkHz\n0.6,0,-2\n", "ascii"),
        ("f,real,imag,Notes\n500,0,-2,door open, 2 people\n600,0,-2\n", "ascii"),
        ("f,real,imag,operator\n500,0,-2\n600,0,-2,AB\n", "ascii"),
        ("f,real,imag\n500,0.0,-2,2nd take\n600,0,-2\n", "ascii"),
        ("f real imag comment\n500 0 -2 door open\n600 0 -2\n", "ascii"),
        ("f;Bemerkung;real;imag\n500;Tür offen;0;-2\n600;;0;-2\n", "cp1252"),
    ],
)
def test_reads_any_encoding_a_row_of_units_and_notes(text, encoding, tmp_path):
    (tmp_path / "tube.csv").write_text(text, encoding)
    frequencies, zeta = read_reference_curve(tmp_path / "tube.csv")
    assert (frequencies, zeta) == (pytest.approx([500, 600]), pytest.approx([-2j, -2j]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("f (Hz),real,imag\nkHz,,\n0.5,1,2\n", r"'f \(Hz\)' has the unit 'kHz' in line 2"),
        ("f real imag\nkHz\n0.5 1 2\n", "Line 2 has 1 units; expected 3"),
        ("f,real,imag,notes\n500,1,5,2,good\n", "Line 2 has 5 values; expected 4"),
        ("f,real,imag,operator\n500,1,5,2,AB\n", "Line 2 has 5 values; expected 4"),
        ("f,real,imag,coherence\n500,1,2,0.9\n600,1,0.9\n", "Line 3 has 3 values; expected 4"),
    ],
)
def test_rejects_ambiguous_units_and_shifted_cells(text, message, tmp_path):
    (tmp_path / "tube.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_reference_curve(tmp_path / "tube.csv")


def test_applies_a_row_of_units_to_a_field(tmp_path):
    (tmp_path / "p.csv").write_text("x,y,z,P Real 500,p_imag_500\nmm,mm,mm,kPa,kPa\n1,2,3,4,5\n")
    field = read_field(tmp_path / "p.csv")
    assert field.points[0] == pytest.approx([0.001, 0.002, 0.003])
    assert field.values[0] == pytest.approx([4000 + 5000j])
