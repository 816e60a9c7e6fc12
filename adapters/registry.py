"""The extension points for file formats. Listing their names loads neither NumPy nor a format."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from zetafield.cabin_models.registry import Registry

if TYPE_CHECKING:
    from zetafield.adapters.common.export_target import ExportTarget
    from zetafield.adapters.common.impedance_table import ImpedanceBoundary, ImpedanceTable
    from zetafield.adapters.common.mesh_data import MeshData
    from zetafield.adapters.common.point_values import PointValues
    from zetafield.virtual_array.signals.takes import Signals, Spectra

DEFAULT_WRITER = "comsol"  # for a mesh that is not a solver's deck
TRANSIENT_WRITER = "comsol-transient"


class ContentType(StrEnum):
    """What a file can be read as."""

    MESH = "mesh"
    FIELD = "field"
    RECORDING = "recording"


class Reader(Protocol):
    """An input file format. Subclass it to inherit the defaults.

    Selecting a reader imports the module of every reader, so a module imports its parser library
    inside the function that calls it.

    Attributes
    ----------
    suffixes : sequence of str
        In lower case, with the dot.
    content_types : sequence of ContentType
        What `read_contents` can return.
    max_gigabytes : float
        Larger files are rejected before they are read.
    """

    suffixes: Sequence[str]
    content_types: Sequence[ContentType]
    max_gigabytes: float = 4.0

    def can_read(self, path: Path) -> bool:
        """Return whether `path` has this format. Called only if a later reader has its suffix."""
        return True

    def read_contents(
        self, path: Path, content_type: ContentType
    ) -> dict[str, MeshData] | PointValues | Spectra | Signals:
        """Read a file, or raise `InputError` if it is malformed.

        Parameters
        ----------
        path : Path
            An existing, non-empty file. The caller adds its name to error messages.
        content_type : ContentType
            One of `content_types`.

        Returns
        -------
        dict of str to MeshData, PointValues, Spectra or Signals
            Meshes by tag ("" if the format has no tags), a field, or a recording.
        """

    def read_field(self, path: Path, mesh: MeshData | None) -> PointValues:
        """Read a field. A format with node ids but no coordinates takes those from `mesh`."""
        return cast("PointValues", self.read_contents(path, ContentType.FIELD))

    def describe_file(self, path: Path) -> dict[str, Any]:
        """Return format-specific entries for `zetafield inspect`, as JSON-serializable values."""
        return {}


class Writer(Protocol):
    """A solver's format for impedance boundary conditions."""

    def validate_target(self, target: ExportTarget) -> None:
        """Raise `InputError` if the files cannot be written for the model in `target`."""

    def render_files(
        self, boundaries: Sequence[ImpedanceBoundary], target: ExportTarget
    ) -> dict[str, str]:
        """Render the boundary conditions as text. The caller writes the files.

        Parameters
        ----------
        boundaries : sequence of ImpedanceBoundary
        target : ExportTarget
            A target that `validate_target` has accepted.

        Returns
        -------
        dict of str to str
            The content of each file, by file name.
        """


class TableWriter(Protocol):
    """A format that holds one surface's boundary condition, and needs no mesh."""

    def __call__(self, table: ImpedanceTable, units: str) -> dict[str, str]:
        """Render the files of one surface as text.

        Parameters
        ----------
        table : ImpedanceTable
        units : str
            A key of `UNIT_SYSTEMS`. It is SI unless the format is in `FORMATS_WITH_UNITS`.

        Returns
        -------
        dict of str to str
            The content of each file, by the text that follows the surface in its name.
        """


# Among readers with the same suffix, the first whose `can_read` is true is used, or else the last.
READERS = Registry[Reader](
    {
        "comsol_mesh": "zetafield.adapters.comsol.mesh_file:READER",
        "comsol_export": "zetafield.adapters.comsol.text_export:READER",
        "nastran": "zetafield.adapters.nastran.mesh:READER",
        "punch": "zetafield.adapters.nastran.punch:READER",
        "abaqus": "zetafield.adapters.abaqus.mesh:READER",
        "ansys": "zetafield.adapters.ansys.mesh:READER",
        "gmsh_view": "zetafield.adapters.gmsh.parsed_views:READER",
        "gmsh": "zetafield.adapters.gmsh.msh_file:READER",
        "vtk": "zetafield.adapters.generic.vtk_files:READER",
        "xdmf": "zetafield.adapters.generic.xdmf:READER",
        "medit": "zetafield.adapters.generic.medit:READER",
        "surface": "zetafield.adapters.generic.surface_files:READER",
        "wav": "zetafield.adapters.recordings.wav:READER",
        "uff": "zetafield.adapters.recordings.uff:READER",
        "acoular": "zetafield.adapters.recordings.acoular:READER",
        "point_table": "zetafield.adapters.tables.point_tables:READER",
        "text_spectra": "zetafield.adapters.recordings.text_spectra:READER",
    }
)
# For a suffix that no reader lists. Analysers export text under many suffixes.
FALLBACK_READERS = {ContentType.RECORDING: "text_spectra"}

# A name is a value of `--to`. It is the default for a mesh whose `Deck.solver` is that name.
WRITERS = Registry[Writer](
    {
        "comsol": "zetafield.adapters.comsol.file_writer:WRITER",
        "nastran": "zetafield.adapters.nastran.absorbers:WRITER",
        "abaqus": "zetafield.adapters.abaqus.impedance:WRITER",
        "ansys": "zetafield.adapters.ansys.impedance:WRITER",
        "getdp": "zetafield.adapters.getdp.impedance:WRITER",
        TRANSIENT_WRITER: "zetafield.adapters.comsol.file_writer:TRANSIENT_WRITER",
    }
)
# Further values of `--to`.
TABLE_WRITERS = Registry[TableWriter](
    {
        "comsol-table": "zetafield.adapters.comsol_table:render_table_files",
        "poroacoustics": "zetafield.adapters.comsol.poroacoustics:render_poroacoustics_files",
        "actran": "zetafield.adapters.tables.boundary_tables:render_actran_files",
        "csv": "zetafield.adapters.tables.boundary_tables:render_csv_files",
        "absorption": "zetafield.adapters.tables.boundary_tables:render_absorption_files",
        "rational": "zetafield.adapters.tables.boundary_tables:render_rational_files",
    }
)
FORMATS_WITH_UNITS = ("actran",)
