"""The model that a writer renders boundary conditions for."""

from collections.abc import Sequence
from dataclasses import dataclass

from zetafield.adapters.common.mesh_data import MeshData
from zetafield.cabin_models.cabin import Cabin


@dataclass(frozen=True, eq=False, kw_only=True)
class ExportTarget:
    """A solver model, with the options of the export.

    Attributes
    ----------
    cabin : Cabin
        In metres, with only the surfaces that the mesh names. Its points are the mesh's, in order.
    mesh : MeshData
        The mesh as read, with the file's node and element ids.
    metres_per_unit : float
        The mesh's length unit.
    units : str or None
        The name of the deck's unit system, such as "mm-t-s".
    air_domains : sequence of str
        The study's `cabin.domains`.
    physics, transient_physics : str or None
        The tags of the frequency-domain and time-domain interfaces, for a model that has several.
    """

    cabin: Cabin
    mesh: MeshData
    metres_per_unit: float
    units: str | None = None
    air_domains: Sequence[str] = ()
    physics: str | None = None
    transient_physics: str | None = None
