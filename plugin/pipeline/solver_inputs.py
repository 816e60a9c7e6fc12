"""The inputs of the built-in solver, for a study's cabin with inferred surfaces."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from zetafield.cabin_models.broadband.extension import ExtendedSpectrum
from zetafield.cabin_models.cabin import Cabin
from zetafield.cabin_models.fem.porous_domains import remove_covered_domains
from zetafield.cabin_models.materials import Material
from zetafield.cabin_models.validation import InputError
from zetafield.config.schema import Study
from zetafield.pipeline.field_sources import get_prescribed_materials


def build_solver_arguments(
    study: Study, cabin: Cabin, inferred_materials: Mapping[str, Material | ExtendedSpectrum]
) -> dict[str, Any]:
    """Replace the study's materials and porous domains by the inferred materials that cover them.

    Parameters
    ----------
    study : Study
        With the section `verify`.
    cabin : Cabin
    inferred_materials : mapping of str to Material or ExtendedSpectrum
        By a name in `cabin.surfaces`. Any other surface keeps its prescribed material.

    Returns
    -------
    dict
        The keyword arguments `cabin`, `materials`, `source`, `order` and `domains` of `solve`.
    """
    assert study.verify
    source = study.verify.source or (study.solve and study.solve.source)
    if not source:
        raise InputError("verify.source is missing. Give the source of the exported field.")
    inferred_names = {name.casefold() for name in inferred_materials}
    materials = {
        name: material
        for name, material in get_prescribed_materials(study).items()
        if name.casefold() not in inferred_names
    }
    inferred_faces = np.concatenate([[], *map(cabin.surface, inferred_materials)])
    domains = study.solve.domains if study.solve else {}
    return {
        "cabin": cabin,
        "materials": materials | dict(inferred_materials),
        "source": source.build_source(),
        "order": study.solve.order if study.solve else None,
        "domains": remove_covered_domains(cabin, domains, inferred_faces),
    }
