"""The names of the result files, and the schemas that they are validated against when read."""

from cmath import isfinite
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, FiniteFloat, model_validator

from zetafield.cabin_models.air import Air
from zetafield.cabin_models.validation import InputError
from zetafield.virtual_array.setup import Estimate, SetupErrors

RESULTS_FORMAT = 3
SUMMARY_FILE = "results.json"
# Templates that take a surface's file stem.
SPECTRUM_FILE = "impedance/{}.csv"
PATCHES_FILE = "patches/{}.csv"
ANGLES_FILE = "angles/{}.npz"
TABLE_FILE = "comsol/{}.txt"

FileStem = Annotated[str, Field(pattern=r"^[^/\\\x00-\x1f]+$")]


class SummaryHeader(BaseModel):
    """The part of results.json that every format has.

    Attributes
    ----------
    format : int
    """

    format: Annotated[int, Field(ge=1)]

    @model_validator(mode="after")
    def _validate_format(self) -> Self:
        if self.format > RESULTS_FORMAT:
            raise InputError(
                f"The results have format {self.format}; this release reads up to "
                f"{RESULTS_FORMAT}. Upgrade zetafield."
            )
        return self


class AirRecord(BaseModel):
    """The air that ζ is normalized with. Neither value has a default.

    Attributes
    ----------
    sound_speed : float
        In m/s.
    density : float
        In kg/m³.
    """

    sound_speed: float
    density: float

    @model_validator(mode="after")
    def _validate_air(self) -> Self:
        self.build_air()
        return self

    def build_air(self) -> Air:
        """Return the air with these values."""
        return Air(sound_speed=self.sound_speed, density=self.density)


class PlacementRecord(BaseModel):
    """The position of one patch in the cabin.

    Attributes
    ----------
    centre : (float, float, float)
        In m.
    """

    centre: tuple[FiniteFloat, FiniteFloat, FiniteFloat]


class MaterialRecord(BaseModel):
    """A material fit. Its other keys repeat the model and its parameters for people.

    Attributes
    ----------
    posterior : dict
        From `MaterialFit.serialize`.
    """

    posterior: dict[str, Any]


class PatchFitRecord(BaseModel):
    """What one patch gave beside its spectrum.

    Attributes
    ----------
    air : AirRecord
    material : MaterialRecord or None
    setup_errors : dict of str to Estimate
    """

    air: AirRecord
    material: MaterialRecord | None
    setup_errors: dict[str, Estimate]

    @model_validator(mode="after")
    def _validate_names(self) -> Self:
        if self.setup_errors.keys() != (expected := vars(SetupErrors()).keys()):
            raise InputError(
                f"setup_errors has the keys {list(self.setup_errors)}; expected {list(expected)}."
            )
        return self


class SurfaceRecord(BaseModel):
    """One surface in results.json.

    Attributes
    ----------
    patches : list of PlacementRecord
    air : AirRecord or None
        None in format 1, which has one air for all surfaces.
    material : MaterialRecord or None
        From format 3.
    patch_fits : list of PatchFitRecord
        From format 3, by the patch's number.
    """

    patches: list[PlacementRecord]
    air: AirRecord | None = None
    material: MaterialRecord | None = None
    patch_fits: list[PatchFitRecord] = []


class Summary(BaseModel):
    """The keys of results.json that are read.

    Attributes
    ----------
    air : AirRecord
    surfaces : dict of str to SurfaceRecord
    file_names : dict of str to str
        The file stem of each surface.
    files : list of str
        The files that the run wrote, relative to results.json.
    notes : list of str
    """

    air: AirRecord
    surfaces: dict[str, SurfaceRecord]
    file_names: dict[str, FileStem]
    files: list[str]
    notes: list[str]

    @model_validator(mode="after")
    def _validate_file_names(self) -> Self:
        for name in self.surfaces:
            if name not in self.file_names:
                raise InputError(
                    f"file_names has the keys {list(self.file_names)}; expected the surface "
                    f"{name!r} among them. Add it."
                )
        return self


class SpectrumRow(BaseModel):
    """The columns that a surface's and a patch's table share. An untrusted bin may hold NaN.

    Attributes
    ----------
    frequency : float
        In Hz.
    zeta_real, zeta_imag, admittance_std : float
    trusted : int
        1 or 0.
    reason : str
        The cause for distrust. Empty where a user has set `trusted` to 0.
    """

    frequency: Annotated[FiniteFloat, Field(gt=0)]
    zeta_real: float
    zeta_imag: float
    admittance_std: float
    trusted: Annotated[int, Field(ge=0, le=1)]
    reason: str = ""

    @model_validator(mode="after")
    def _validate_values(self) -> Self:
        if self.admittance_std < 0:
            raise InputError(f"admittance_std is {self.admittance_std:g}; expected at least 0.")
        if self.trusted and not isfinite(complex(self.zeta_real, self.zeta_imag)):
            raise InputError(
                f"zeta_real is {self.zeta_real:g} and zeta_imag is {self.zeta_imag:g}; expected "
                "finite values in a trusted bin. Correct them, or set trusted to 0."
            )
        return self


class SurfaceRow(SpectrumRow):
    """One bin in `SPECTRUM_FILE`.

    Attributes
    ----------
    spread : float
    patches : int
        Number of trusted patches.
    """

    spread: float
    patches: Annotated[int, Field(ge=0)]


class PatchRow(SpectrumRow):
    """One bin of one patch in `PATCHES_FILE`.

    Attributes
    ----------
    complexity, input_index : float
    patch : int
        The patch's number, from 1.
    """

    complexity: float
    input_index: float
    patch: int
