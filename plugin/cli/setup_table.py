"""The table of set-up errors that follows the results of measured patches."""

from collections.abc import Mapping

from rich.table import Table

from zetafield.report.setup_errors import SETUP_QUANTITIES, format_setup_errors
from zetafield.report.terminal_tables import build_table
from zetafield.results.surface_result import SurfaceResult
from zetafield.virtual_array.setup import SetupErrors


def build_setup_table(surfaces: Mapping[str, SurfaceResult]) -> Table | None:
    """Tabulate the set-up errors of each patch that has trusted bins and is not exact.

    Parameters
    ----------
    surfaces : mapping of str to SurfaceResult

    Returns
    -------
    rich.table.Table or None
        None if there is no such patch.
    """
    rows = {}
    for name, surface in surfaces.items():
        for number, patch in enumerate(surface.patches, 1):
            if patch.trusted.any() and patch.setup_errors != SetupErrors():
                label = f"{name}, patch {number}" if len(surface.patches) > 1 else name
                rows[label] = list(format_setup_errors(patch.setup_errors).values())
    column_names = [f"{label}\n({unit})" for label, unit, _ in SETUP_QUANTITIES.values()]
    return build_table("set-up: actual\nminus described", column_names, rows) if rows else None
