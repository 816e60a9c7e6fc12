import math

import pytest

from zetafield import InputError
from zetafield.config.loader import load_section
from zetafield.config.measured_keys import MeasuredSection
from zetafield.config.schema import load_study
from zetafield.pipeline.measurement_loader import load_patch
from zetafield.virtual_array.setup import SetupTolerances


def load_keys(**keys):
    return load_section(MeasuredSection, {"recording": "a.wav"} | keys)


@pytest.mark.parametrize(
    ("text", "celsius"), [("22,5", 22.5), ("68 °F", 20), ("295.15K", 22), ("60 c", 60), (-5, -5)]
)
def test_converts_a_temperature_by_its_unit(text, celsius):
    assert load_keys(air={"temperature": text}).air.temperature == pytest.approx(celsius)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"air": {"temperature": "72"}}, r"is 72; .* in Fahrenheit, give 22\.2"),
        ({"air": {"temperature": 95}}, r"in Fahrenheit, give 35\.0"),
        ({"air": {"temperature": 295}}, r"in kelvin, give 21\.9"),
        ({"window": 500}, r"window is 500\. Give a value of at most 20\.$"),
        ({"bins": "1"}, r"Give a value of at least 2\.$"),
        ({"bins": "many"}, r"Give a whole number\.$"),
        ({"synchronised": "perhaps"}, r"Give true or false\.$"),
        ({"band": [100]}, "band has 1 items; expected more"),
        ({"band": [1, 2, 3]}, "band is a list of 3. Give at most 2 items"),
        ({"layers": ["a.wav", "b.wav"]}, "expected exactly one of"),
        ({"takes": [{"recording": "a.wav", "offset": [0, 0, 30]}]}, r"takes\.0\.offset\.2 is 30"),
        ({"tolerances": "exakt"}, "tolerances: .*exact"),
        ({"tolerances": {"standoff": 0.7}}, r"standoff is 0\.7"),
        ({"prior": {"thickness": 25}}, "thickness is 25"),
        ({"setup": "missing.yaml"}, r"no file missing\.yaml"),
        ({"surfaces": ["door"]}, "is a study; .* `zetafield run`"),
    ],
)
def test_names_the_mistake_and_its_remedy(keys, message):
    with pytest.raises(InputError, match=message):
        load_keys(**keys)


def test_reads_tolerances_with_the_tilt_in_degrees():
    assert load_keys().tolerances == SetupTolerances()
    assert load_keys(tolerances="Exact").tolerances.is_exact
    expected = SetupTolerances(tilt=math.radians(0.5), standoff=2e-4)
    assert load_keys(tolerances={"Tilt": "0,5", "standoff": "0.0002"}).tolerances == expected


def test_inherits_omitted_keys_from_a_setup_file_in_another_directory(tmp_path):
    (tmp_path / "setup.yaml").write_text("sweep: sweep.wav\nreference: 33\nbins: 20\n")
    patch = load_keys(setup=tmp_path / "setup.yaml", bins=30)
    assert (patch.sweep, patch.reference, patch.bins) == (tmp_path / "sweep.wav", "33", 30)


def test_rejects_fahrenheit_that_a_patch_inherits_from_its_study():
    surfaces = {"door": {"measured": {"recording": "a.wav"}}}
    study = load_study({"surfaces": surfaces, "air": {"temperature": 72}})
    with pytest.raises(InputError, match="in Fahrenheit"):
        load_patch(*study.get_measured_patches("door"))


def test_names_the_command_for_a_description_that_is_given_as_a_study():
    with pytest.raises(InputError, match=r"describes a measured patch; .* `zetafield infer`"):
        load_study({"Recording": "a.wav"})
