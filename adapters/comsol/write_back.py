"""Impedance features in a live model. write_back.java is the equivalent inside COMSOL."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from zetafield.adapters.common.impedance_table import ImpedanceBoundary
from zetafield.adapters.comsol.interface import AcousticInterface
from zetafield.adapters.comsol.model import LiveModel
from zetafield.adapters.comsol.model_tree import BOUNDARY_DIMENSION, resolve_tag
from zetafield.adapters.comsol.rational_admittance import (
    RATIONAL_MODEL,
    TRANSIENT_PHYSICS_TYPES,
    RationalBoundary,
)
from zetafield.adapters.comsol.session import convert_to_java, get_tags, translate_comsol_errors
from zetafield.adapters.comsol_table import format_table_rows
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.validation import InputError, format_list

# A boundary condition with the numbers of its COMSOL boundaries.
NumberedBoundary = tuple[ImpedanceBoundary, list[int]]

QUANTITIES_BY_SUFFIX = {"re": "resistance", "im": "reactance"}  # in the order of the table

logger = logging.getLogger(__name__)


@dataclass
class _Transaction:
    """The changes of one write. A node is identified by its node list and its tag."""

    new_nodes: list[tuple[Any, str]] = field(default_factory=list)
    previous_nodes: list[tuple[Any, str]] = field(default_factory=list)
    labels: list[tuple[Any, str]] = field(default_factory=list)  # (new node, label)

    def allocate_tag(self, prefix: str, *node_lists: Any) -> str:
        """Return a tag that no previous write uses, and mark that write's nodes for removal."""
        previous_nodes = [
            (node_list, tag)
            for node_list in node_lists
            for tag in get_tags(node_list)
            if tag.startswith(prefix)
        ]
        self.previous_nodes += previous_nodes
        used_letters = {tag[len(prefix)] for _, tag in previous_nodes}
        return prefix + next(letter for letter in "abc" if letter not in used_letters)

    def create_feature(self, physics: Any, tag: str, surface_name: str) -> Any:
        """Create the Impedance feature of a surface."""
        feature = physics.create(tag, "Impedance", convert_to_java(BOUNDARY_DIMENSION, int, ndim=0))
        self.new_nodes.append((physics.feature(), tag))
        self.labels.append((feature, f"zetafield: {surface_name}"))
        return feature

    def commit(self) -> None:
        """Remove the previous nodes, which releases their labels for the new ones."""
        for node_list, tag in self.previous_nodes:
            node_list.remove(tag)
        for node, label in self.labels:
            node.label(label)

    def roll_back(self) -> None:
        """Remove the new nodes."""
        for node_list, tag in reversed(self.new_nodes):
            node_list.remove(tag)


@contextmanager
def _open_transaction() -> Iterator[_Transaction]:
    transaction = _Transaction()
    with translate_comsol_errors("writing the impedance"):
        try:
            yield transaction
        except BaseException:
            transaction.roll_back()
            raise
        transaction.commit()


def find_boundary_numbers(
    cabin: Cabin, boundary: ImpedanceBoundary, surface_names: Sequence[str]
) -> list[int]:
    """Find the COMSOL boundaries that a boundary condition covers, each of them completely.

    Parameters
    ----------
    cabin : Cabin
    boundary : ImpedanceBoundary
    surface_names : sequence of str
        The surfaces of `cabin` whose names are COMSOL boundary numbers.

    Returns
    -------
    list of int
        Ascending.
    """
    face_mask = np.zeros(len(cabin.boundary.faces), bool)
    face_mask[boundary.faces] = True
    overlapping = [name for name in surface_names if face_mask[cabin.surfaces[name]].any()]
    if incomplete := [name for name in overlapping if not face_mask[cabin.surfaces[name]].all()]:
        raise InputError(
            f"The surface {boundary.name!r} covers only a part of the boundary "
            f"{format_list(incomplete)}; COMSOL requires whole boundaries. Select the surface by "
            "`ids`, or partition that boundary."
        )
    return sorted(map(int, overlapping))


def describe_interior_surface(
    interface: AcousticInterface, surface_name: str, boundary_numbers: Sequence[int]
) -> str:
    """Explain why a surface takes no Impedance feature, and the remedy.

    Parameters
    ----------
    interface : AcousticInterface
    surface_name : str
    boundary_numbers : sequence of int
        The surface's boundaries that have solved domains on both sides.

    Returns
    -------
    str
    """
    return (
        f"COMSOL accepts no impedance on the boundary {format_list(boundary_numbers)} of "
        f"{surface_name!r}, which is interior to the interface {interface.tag}. To replace the "
        f"trim's domain (not air: {format_list(interface.porous_domains)}) by this impedance, "
        "remove the domain from the interface's selection, and repeat this before you compute."
    )


def make_tag_prefix(surface_name: str) -> str:
    """Build the common prefix of the tags of a surface's nodes.

    Parameters
    ----------
    surface_name : str
        Any text. Letter case is ignored.

    Returns
    -------
    str
        A valid COMSOL tag.
    """
    return "zf" + hashlib.sha256(surface_name.casefold().encode()).hexdigest()[:8]


def write_impedance_features(model: LiveModel, boundaries: Sequence[NumberedBoundary]) -> None:
    """Add an Impedance feature and two Interpolation functions for each boundary condition.

    The nodes of a previous write are removed only after all new nodes exist, so that a failure
    leaves the model unchanged.

    Parameters
    ----------
    model : LiveModel
    boundaries : sequence of (ImpedanceBoundary, list of int)
        Each boundary condition with its COMSOL boundary numbers.
    """
    with _open_transaction() as transaction:
        for boundary, boundary_numbers in boundaries:
            _create_nodes(model, boundary, boundary_numbers, transaction)
    logger.info("Wrote %d Impedance features to %s", len(boundaries), model.interface.tag)


def make_rational_tag_prefix(surface_name: str) -> str:
    """Build a tag prefix that differs from that of the frequency-domain nodes of `surface_name`."""
    return make_tag_prefix(surface_name).replace("zf", "zft", 1)


def write_rational_features(
    java: Any, boundaries: Sequence[RationalBoundary], physics: str | None = None
) -> None:
    """Add a time-domain Impedance feature for each boundary condition, in one transaction.

    Parameters
    ----------
    java : Java object
        The model. A frequency-domain interface is neither required nor changed.
    boundaries : sequence of RationalBoundary
    physics : str, optional
        Tag or label of a transient or time-explicit interface. Required if there are several.
    """
    with _open_transaction() as transaction:
        interface = _select_transient_interface(java, physics)
        for boundary in boundaries:
            prefix = make_rational_tag_prefix(boundary.name)
            tag = transaction.allocate_tag(prefix, interface.feature())
            feature = transaction.create_feature(interface, tag, boundary.name)
            if rejected := _select_boundaries(feature, boundary.boundary_numbers):
                raise InputError(
                    f"COMSOL accepts no impedance on the boundary {format_list(rejected)} of "
                    f"{boundary.name!r}; expected exterior boundaries of the interface "
                    f"{interface.tag()}. Remove the trim's domain from the interface."
                )
            _set_rational_admittance(feature, boundary)
    logger.info("Wrote %d time-domain Impedance features", len(boundaries))


def set_impedance(feature: Any, expression: str) -> None:
    """Give an Impedance feature a user-defined value.

    Parameters
    ----------
    feature : Java object
        The value's property is Zi up to COMSOL 6.0, and Zn in later versions.
    expression : str
        A COMSOL expression, in Pa·s/m.
    """
    property_names = [str(name) for name in feature.properties()]
    value_property = next((name for name in ("Zn", "Zi") if name in property_names), None)
    if value_property is not None:
        feature.set("ImpedanceModel", "UserDefined")
        feature.set(value_property, expression)
    if value_property is None or feature.getString(value_property) != expression:
        raise InputError(
            "This COMSOL's Impedance feature accepts neither Zn nor Zi; its properties are "
            f"{format_list(property_names, 30)}. Load the impedance tables manually."
        )


def _create_nodes(
    model: LiveModel,
    boundary: ImpedanceBoundary,
    boundary_numbers: list[int],
    transaction: _Transaction,
) -> None:
    """Create the nodes of one boundary condition, under tags that no previous write uses."""
    features, functions = model.physics.feature(), model.java.func()
    tag = transaction.allocate_tag(make_tag_prefix(boundary.name), features, functions)

    rows = format_table_rows(boundary.table.add_margins())
    for column, (suffix, quantity) in enumerate(QUANTITIES_BY_SUFFIX.items(), 1):
        function = functions.create(tag + suffix, "Interpolation")
        transaction.new_nodes.append((functions, tag + suffix))
        _configure_interpolation(function, tag + suffix, [[row[0], row[column]] for row in rows])
        transaction.labels.append((function, f"zetafield {quantity}: {boundary.name}"))

    feature = transaction.create_feature(model.physics, tag, boundary.name)
    if rejected := _select_boundaries(feature, boundary_numbers):
        description = describe_interior_surface(model.interface, boundary.name, rejected)
        raise InputError(f"{description} Or write the other surfaces, with --only.")
    # A model parameter can shadow i and j, but not sqrt(-1).
    set_impedance(feature, f"{tag}re(freq)+sqrt(-1)*{tag}im(freq)")


def _configure_interpolation(function: Any, name: str, rows: list[list[str]]) -> None:
    function.set("funcname", name)
    function.set("table", convert_to_java(rows, str, ndim=2))
    function.set("interp", "linear")
    function.set("extrap", "const")
    function.set("argunit", convert_to_java(["Hz"], str))
    function.set("fununit", convert_to_java(["Pa*s/m"], str))


def _select_boundaries(feature: Any, boundary_numbers: list[int]) -> list[int]:
    """Return the boundaries to which the feature is not applicable."""
    feature.selection().set(convert_to_java(boundary_numbers, int))
    accepted = map(int, feature.selection().entities(BOUNDARY_DIMENSION) or ())
    return sorted(set(boundary_numbers) - set(accepted))


def _select_transient_interface(java: Any, requested: str | None) -> Any:
    interfaces = {
        tag: component.physics(tag)
        for component in map(java.component, get_tags(java.component()))
        for tag in get_tags(component.physics())
        if str(component.physics(tag).getType()) in TRANSIENT_PHYSICS_TYPES
    }
    labels = {tag: str(interface.label()) for tag, interface in interfaces.items()}
    return interfaces[
        resolve_tag("time-domain acoustics interface", "transient_physics", requested, labels)
    ]


def _set_rational_admittance(feature: Any, boundary: RationalBoundary) -> None:
    if "Y_inf" not in map(str, feature.properties()):
        raise InputError(
            "This COMSOL's time-domain Impedance feature has no property Y_inf; expected a "
            "rational approximation. Use COMSOL 6.2 or later."
        )
    feature.set("ImpedanceModel", RATIONAL_MODEL)
    feature.set("Y_inf", boundary.constant)
    for name, values in boundary.arrays.items():
        feature.set(name, convert_to_java(values, str))
