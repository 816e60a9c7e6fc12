"""COMSOL models of a duct with a known end impedance, and its closed-form field."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from zetafield.adapters.comsol.model_tree import BOUNDARY_DIMENSION, DOMAIN_DIMENSION, PHYSICS_TYPE
from zetafield.adapters.comsol.poroacoustics import configure_poroacoustics
from zetafield.adapters.comsol.session import convert_to_java, translate_comsol_errors
from zetafield.adapters.comsol.write_back import set_impedance
from zetafield.cabin_models.air import STANDARD_AIR
from zetafield.cabin_models.box import BoxField
from zetafield.cabin_models.materials import Constant, Miki

# COMSOL numbers domains, and the faces of a block, from the minimum x to the maximum x.
SOURCE_BOUNDARY = 1
END_BOUNDARY = 6
AIR_DOMAIN = 1
LINING_DOMAIN = 2
END_LABEL = "Duct end"
LINING_LABEL = "Lining"
END_MATERIAL = Constant(2 - 1.5j)
LINING_MATERIAL = Miki(thickness=0.05, resistivity=20000)
RESISTIVITY_PARAMETER = "Rf_lining"
FINE_CELL_SIZE = 0.03  # m
COARSE_CELL_SIZE = 0.05  # m
EXACT_FIELD = BoxField(
    frequencies=np.linspace(200, 1000, 9),
    materials={"rear": END_MATERIAL},
    size=(0.4, 0.15, 0.15),
    speaker_radius=np.inf,
)


def build_duct(model: Any) -> None:
    """Build, mesh and solve the duct, which ends in an Impedance feature.

    Parameters
    ----------
    model : mph.Model
        An empty model.
    """
    with translate_comsol_errors("building the duct"):
        component = create_component(model)
        create_selection(component, "sel1", END_LABEL, BOUNDARY_DIMENSION, [END_BOUNDARY])
        termination = _create_feature(component, "imp1", "Impedance", BOUNDARY_DIMENSION)
        termination.selection().named("sel1")
        impedance = complex(END_MATERIAL.zeta(EXACT_FIELD.frequencies)[0]) * STANDARD_AIR.impedance
        set_impedance(termination, f"({impedance.real:.9g}{impedance.imag:+.9g}*i)[Pa*s/m]")
        create_mesh(component, "mesh1", FINE_CELL_SIZE)
        create_frequency_step(model, "std1", "mesh1")
        model.java.study("std1").run()


def build_lined_duct(model: Any) -> None:
    """Build, mesh and solve a duct that ends in a porous domain, with two meshes and two studies.

    std1 stores the pressure only on the end. std2 is on mesh2, has its frequencies in kHz, and
    sweeps the lining's resistivity from that of `LINING_MATERIAL` to twice that.

    Parameters
    ----------
    model : mph.Model
        An empty model.
    """
    with translate_comsol_errors("building the lined duct"):
        component = create_component(model, LINING_LABEL)
        create_selection(component, "sel1", END_LABEL, BOUNDARY_DIMENSION, [END_BOUNDARY])
        create_mesh(component, "mesh1", COARSE_CELL_SIZE)
        create_mesh(component, "mesh2", FINE_CELL_SIZE)
        store_on_selections(create_frequency_step(model, "std1", "mesh1"), "sel1")
        model.java.study("std1").run()

        create_frequency_step(model, "std2", "mesh2", in_kilohertz=True)
        resistivities = (
            f"{LINING_MATERIAL.resistivity / 1e3:g} {LINING_MATERIAL.resistivity / 500:g}"
        )
        create_sweep(model, "std2", RESISTIVITY_PARAMETER, resistivities, "kPa*s/m^2")
        model.java.study("std2").run()


def remove_reference_impedance(model: Any) -> None:
    """Remove the Impedance feature that `build_duct` created.

    Parameters
    ----------
    model : mph.Model
    """
    with translate_comsol_errors("removing the reference impedance"):
        model.java.component("comp1").physics("acpr").feature().remove("imp1")


def remove_lining(model: Any) -> None:
    """Restrict the interface that `build_lined_duct` created to the air.

    Parameters
    ----------
    model : mph.Model
    """
    with translate_comsol_errors("removing the lining"):
        selection = model.java.component("comp1").physics("acpr").selection()
        selection.set(convert_to_java([AIR_DOMAIN], int))


def create_component(model: Any, lining_label: str | None = None) -> Any:
    """Create the geometry, the air and the source. The unit is mm, which tests the conversion.

    Parameters
    ----------
    model : mph.Model
    lining_label : str, optional
        Adds a porous block of `LINING_MATERIAL`, with a selection of this label on every level.

    Returns
    -------
    Java object
        The component.
    """
    component = model.java.component().create("comp1", convert_to_java(True, bool, ndim=0))
    geometry = component.geom().create("geom1", convert_to_java(DOMAIN_DIMENSION, int, ndim=0))
    geometry.lengthUnit("mm")
    length, *cross_section = EXACT_FIELD.size
    geometry.create("blk1", "Block").set("size", _format_lengths(EXACT_FIELD.size))
    if lining_label:
        geometry.selection().create("csel1", "CumulativeSelection").label(lining_label)
        block = geometry.create("blk2", "Block")
        block.set("pos", _format_lengths([length, 0, 0]))
        block.set("size", _format_lengths([LINING_MATERIAL.thickness, *cross_section]))
        block.set("contributeto", "csel1")
    geometry.run()

    air = component.material().create("mat1", "Common").propertyGroup("def")
    air.set("density", f"{STANDARD_AIR.density}[kg/m^3]")
    air.set("soundspeed", f"{STANDARD_AIR.sound_speed}[m/s]")
    component.physics().create("acpr", PHYSICS_TYPE, "geom1")
    source = _create_feature(component, "nvel1", "NormalVelocity", BOUNDARY_DIMENSION)
    source.selection().set(convert_to_java([SOURCE_BOUNDARY], int))
    source.set("nvel", f"{EXACT_FIELD.velocity}[m/s]")
    if lining_label:
        model.java.param().set(RESISTIVITY_PARAMETER, f"{LINING_MATERIAL.resistivity}[Pa*s/m^2]")
        lining = _create_feature(component, "pom1", "PoroacousticsModel", DOMAIN_DIMENSION)
        lining.selection().set(convert_to_java([LINING_DOMAIN], int))
        lining.set("FluidMaterial", "mat1")
        configure_poroacoustics(lining, LINING_MATERIAL)
        lining.set("Rf", RESISTIVITY_PARAMETER)
    return component


def create_selection(
    component: Any, tag: str, label: str, dimension: int, numbers: Sequence[int]
) -> None:
    """Add to `component` an Explicit selection of the entities with these `numbers`."""
    selection = component.selection().create(tag, "Explicit")
    selection.geom(convert_to_java(dimension, int, ndim=0))
    selection.set(convert_to_java(list(numbers), int))
    selection.label(label)


def create_mesh(component: Any, tag: str, max_cell_size: float) -> None:
    """Build a mesh of `component`, with cells of up to `max_cell_size` m."""
    mesh = component.mesh().create(tag)
    mesh.create("ftet1", "FreeTet")
    mesh.feature("size").set("hmax", f"{max_cell_size}[m]")
    mesh.run()


def create_frequency_step(model: Any, study: str, mesh: str, *, in_kilohertz: bool = False) -> Any:
    """Create a `study` at the frequencies of `EXACT_FIELD` on `mesh`, and return its step."""
    step = model.java.study().create(study).create("freq", "Frequency")
    frequencies = EXACT_FIELD.frequencies / (1e3 if in_kilohertz else 1)
    step.set("punit", "kHz" if in_kilohertz else "Hz")
    step.set("plist", " ".join(f"{frequency:g}" for frequency in frequencies))
    step.set("mesh", convert_to_java(["geom1", mesh], str))
    return step


def create_sweep(model: Any, study: str, parameter: str, values: str, unit: str) -> None:
    """Add to `study` a Parametric Sweep of `parameter` over the list `values`, in `unit`."""
    sweep = model.java.study(study).create("param", "Parametric")
    for name, text in {"pname": parameter, "plistarr": values, "punit": unit}.items():
        sweep.set(name, convert_to_java([text], str))


def store_on_selections(step: Any, *selection_tags: str) -> None:
    """Make the study `step` store the pressure only on these selections."""
    step.setEntry("outputmap", "acpr", "selection")
    step.setEntry("outputselectionmap", "acpr", ";".join(selection_tags))


def _create_feature(component: Any, tag: str, feature_type: str, dimension: int) -> Any:
    return component.physics("acpr").create(tag, feature_type, convert_to_java(dimension, int, 0))


def _format_lengths(lengths: Sequence[float]) -> Any:
    return convert_to_java([f"{length}[m]" for length in lengths], str)
