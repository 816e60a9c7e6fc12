import pytest

from zetafield import InputError
from zetafield.cabin_models.materials import AirGap, Miki
from zetafield.config.domain_keys import parse_domain


@pytest.mark.parametrize("entry", ["air", "Air", {"Model": "AIR"}])
def test_parses_air(entry):
    assert isinstance(parse_domain(entry), AirGap)


@pytest.mark.parametrize("thickness", [{}, {"Thickness": "0,02"}])
def test_parses_porous_model_with_optional_thickness(thickness):
    model = parse_domain({"MODEL": "Miki", "resistivity": "20000,5", **thickness})
    assert (type(model), model.resistivity) == (Miki, 20000.5)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"model": "constant", "zeta": 2}, "'constant'"),
        ({"model": "air", "thickness": 0.02}, "no parameter 'thickness'"),
        ({"model": "miki"}, "needs resistivity"),
        ("miki", "needs resistivity"),
        ({"resistivity": 20000}, "has no `model`"),
    ],
)
def test_rejects_invalid_entry(entry, message):
    with pytest.raises(InputError, match=message):
        parse_domain(entry)
