"""The commands `fit`, `compare` and `apply`. Imports are local, so that ``--help`` is quick."""

from argparse import ArgumentParser, Namespace
from math import radians
from pathlib import Path
from typing import Any

from zetafield.adapters.registry import TABLE_WRITERS, WRITERS
from zetafield.cli.exit_status import ExitStatus

SOURCE_HELP = "the output directory of a run, or an impedance tube's table"


def add_fit_options(parser: ArgumentParser) -> None:
    """Add the options of `fit` to `parser`."""
    parser.add_argument("source", type=Path, help=SOURCE_HELP)
    parser.add_argument("--out", type=Path, default=Path("materials"), help="default: materials")
    _add_selection_options(parser, "all trusted bins")
    group = parser.add_argument_group("what is known of the trim, which the data can overrule")
    group.add_argument("--model", help="such as miki, jca or 'jca over gap'")
    group.add_argument("--thickness", help="down to the rigid backing, in m")
    group.add_argument("--resistivity", help="in Pa*s/m^2")
    group.add_argument("--relative-std", help="of both values (default: 0.05)")
    _add_table_options(parser)


def handle_fit(options: Namespace) -> ExitStatus:
    """Fit, print and write the materials that `options` names. Fails if a surface gets none."""
    from rich.console import Console

    from zetafield.cabin_models.materials.families import MaterialPrior
    from zetafield.workflows.material_fitting import fit_materials

    known = _parse_numbers(options, "thickness", "resistivity", "relative_std")
    prior = MaterialPrior(model=options.model, **known) if known or options.model else None
    result = fit_materials(
        options.source,
        options.out,
        prior=prior,
        **_parse_selection_options(options),
        **_parse_table_options(options),
    )
    Console().print(result)
    for path in result.files:
        print(f"Wrote {path}.")
    return ExitStatus.CHECK_FAILED if result.failures else ExitStatus.SUCCESS


def add_compare_options(parser: ArgumentParser) -> None:
    """Add the options of `compare` to `parser`."""
    parser.add_argument("first", type=Path, help=f"{SOURCE_HELP}, or a material file")
    parser.add_argument("second", type=Path, help="likewise")
    _add_selection_options(parser, "where both are trusted")
    parser.add_argument("--angle", help="of incidence, in degrees (default: 0)")
    _add_table_options(parser)


def handle_compare(options: Namespace) -> ExitStatus:
    """Print the comparison that `options` names. Fails if a surface differs."""
    from rich.console import Console

    from zetafield.workflows.comparison import compare_results

    result = compare_results(
        options.first,
        options.second,
        angle=_parse_angle(options) or 0.0,
        **_parse_selection_options(options),
        **_parse_table_options(options),
    )
    Console().print(result)
    return ExitStatus.CHECK_FAILED if result.differs else ExitStatus.SUCCESS


def add_apply_options(parser: ArgumentParser) -> None:
    """Add the options of `apply` to `parser`."""
    parser.add_argument("study", type=Path, nargs="?", help="the study's YAML file")
    parser.add_argument("--out", type=Path, help="a directory, or a new .mph file for a model")
    parser.add_argument(
        "--to",
        help=f"{', '.join(WRITERS)} (default: the solver of the mesh); or, with no need for a "
        f"study, {', '.join(TABLE_WRITERS)}",
    )
    parser.add_argument("--units", help="of a deck: m-kg-s, mm-t-s, mm-kg-s, mm-kg-ms or in-lbf-s")
    parser.add_argument(
        "--results",
        type=Path,
        default=Path("results"),
        help="a directory, or a material file that is named after its surface (default: results)",
    )
    _add_selection_options(parser, "20 Hz to twice the top bin")
    parser.add_argument(
        "--angle",
        help="of incidence in degrees, if the trim does not react locally (default: 54.7)",
    )


def handle_apply(options: Namespace) -> None:
    """Write the results that `options` names as boundary conditions."""
    from zetafield.workflows.boundary_export import apply_impedance

    result = apply_impedance(
        options.study,
        options.results,
        options.out,
        to=options.to,
        units=options.units,
        angle=_parse_angle(options),
        **_parse_selection_options(options),
    )
    for note in result.notes:
        print(note)
    for path in result.files:
        print(f"Wrote {path}.")


def _add_selection_options(parser: ArgumentParser, default_band: str) -> None:
    parser.add_argument("--only", nargs="+", default=(), metavar="SURFACE", help="default: all")
    parser.add_argument(
        "--band", nargs=2, metavar=("LOW", "HIGH"), help=f"in Hz (default: {default_band})"
    )


def _add_table_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("for a table")
    group.add_argument("--temperature", help="in degrees Celsius (default: 20)")
    group.add_argument("--humidity", help="in percent (default: 50)")
    group.add_argument("--pressure", help="in Pa (default: 101325)")
    group.add_argument("--time-convention", help="exp(+jwt) (default) or exp(-jwt)")


def _parse_numbers(options: Namespace, *names: str) -> dict[str, float]:
    """Return those of the options that are given, which may have a decimal comma."""
    from zetafield.adapters.common.units import parse_number

    texts = {name: text for name in names if (text := getattr(options, name)) is not None}
    return {name: parse_number(text, f"--{name.replace('_', '-')}") for name, text in texts.items()}


def _parse_angle(options: Namespace) -> float | None:
    from zetafield.cabin_models.validation import validate_range

    if (angle := _parse_numbers(options, "angle").get("angle")) is None:
        return None
    validate_range("--angle", angle, 0, 90, "degrees")
    return radians(angle)


def _parse_selection_options(options: Namespace) -> dict[str, Any]:
    from zetafield.adapters.common.units import parse_number

    band = options.band and [parse_number(text, "--band") for text in options.band]
    return {"only": options.only, "band": band}


def _parse_table_options(options: Namespace) -> dict[str, Any]:
    from zetafield.cabin_models.air import STANDARD_AIR, Air

    conditions = _parse_numbers(options, "temperature", "humidity", "pressure")
    air = Air.from_conditions(**{"temperature": 20.0} | conditions) if conditions else STANDARD_AIR
    return {"air": air, "time_convention": options.time_convention}
