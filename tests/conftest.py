"""Fixtures that tests of several packages share."""

import atexit

import numpy as np
import pytest
from hypothesis import settings

from zetafield.adapters.comsol.duct import build_duct
from zetafield.adapters.fields import write_field
from zetafield.adapters.meshes import write_cabin
from zetafield.cabin_models.box import BoxField, box_cabin
from zetafield.cabin_models.cache import compute_digest
from zetafield.cabin_models.field import NodalField
from zetafield.results import surface_result
from zetafield.virtual_array import sound_speed

from tests.support.common import BOX_SIZE, TRIM
from tests.support.meshes import build_tetrahedral_box
from tests.support.stand_in.installation import HAS_JDK, build_stand_in, register_stand_in

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolate_cache(tmp_path_factory):
    """Redirect the cache to a temporary directory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ZETAFIELD_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def memoize_function(patch, module, name, list_key_parts):
    function, results = getattr(module, name), {}

    def get_result(*arguments):
        key = compute_digest(*list_key_parts(*arguments))
        if key not in results:
            results[key] = function(*arguments)
        return results[key]

    patch.setattr(module, name, get_result)


@pytest.fixture(scope="session", autouse=True)
def reuse_pure_results():
    """Compute two costly steps once for each input, as many studies share one field."""

    def list_field_parts(cabin, field, air):
        return cabin.points, field.points, field.values, field.frequencies, air

    def list_spectrum_parts(spectrum):
        stds = spectrum.admittance_std, spectrum.get_admittance_std(0)
        return spectrum.frequencies, spectrum.zeta, spectrum.trusted, *stds, spectrum.air

    with pytest.MonkeyPatch.context() as patch:
        memoize_function(patch, sound_speed, "_estimate_from_probes", list_field_parts)
        memoize_function(patch, surface_result, "fit_material", list_spectrum_parts)
        yield


@pytest.fixture(scope="session")
def box():
    """The box cabin, in hexahedra of 34 mm."""
    return box_cabin(BOX_SIZE, cell_size=0.034)


@pytest.fixture(scope="session")
def tetrahedral_box():
    """The box cabin, in tetrahedra of 0.15 m."""
    return build_tetrahedral_box(BOX_SIZE, 0.15)


@pytest.fixture(scope="session")
def exact_field():
    """The exact field of the box cabin with `TRIM`, at six frequencies."""
    return BoxField(np.linspace(200, 1200, 6), TRIM, BOX_SIZE, (0.22, 0.21), 0.04)


@pytest.fixture(scope="session")
def nodal_field(box, exact_field):
    """The exact field, sampled at the nodes of `box`."""
    return NodalField(
        exact_field.frequencies, box.points, exact_field.pressure(box.points), exact_field.air
    )


@pytest.fixture(scope="session")
def box_directory(tmp_path_factory, box, nodal_field):
    """A directory with `box` as box.msh and `nodal` as box.vtu."""
    directory = tmp_path_factory.mktemp("box")
    write_cabin(directory / "box.msh", box)
    write_field(directory / "box.vtu", box, nodal_field.frequencies, nodal_field.values)
    return directory


@pytest.fixture(scope="session")
def stand_in_directory(tmp_path_factory):
    """The installation directory of the compiled COMSOL stand-in."""
    if not HAS_JDK:
        pytest.skip("needs a JDK")
    directory = tmp_path_factory.mktemp("comsol")
    build_stand_in(directory)
    return directory


@pytest.fixture(scope="session")
def comsol_client(stand_in_directory):
    """An `mph.Client` that is connected to the stand-in."""
    register_stand_in(stand_in_directory)
    import mph

    atexit.unregister(mph.session.cleanup)  # it would set pytest's exit status to 0 after a failure
    return mph.start()


@pytest.fixture
def duct_model(comsol_client, request):
    """The solved duct. An indirect parameter names the Impedance feature's property: Zn or Zi."""
    comsol_client.java.impedanceName = getattr(request, "param", "Zn")
    model = comsol_client.create()
    build_duct(model)
    yield model
    comsol_client.remove(model)
    assert not comsol_client.java.tags()
