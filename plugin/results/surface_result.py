"""The result of one surface."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from zetafield.cabin_models.absorption import absorption
from zetafield.cabin_models.materials import Material
from zetafield.cabin_models.spectrum import ReferenceCurve
from zetafield.inference.material_fit import can_fit_material, fit_material
from zetafield.inference.result import PatchResult
from zetafield.results.aggregation import SurfaceSpectrum, aggregate_patches
from zetafield.virtual_array.geometry import TwoLayerArray
from zetafield.virtual_array.placement import Placement, Rejection


@dataclass(frozen=True, eq=False)
class SurfaceResult:
    """The patches of one surface, and their aggregated spectrum.

    Attributes
    ----------
    array : TwoLayerArray
    placements : list of Placement
    rejections : list of Rejection
        Positions at which the array did not fit or inference failed.
    patches : list of PatchResult
        One for each virtual placement, or for each measured patch.
    spectrum : SurfaceSpectrum or None
        None if there is no patch.
    prescribed_zeta : (F,) complex ndarray or None
        ζ of the study's material, for comparison only.
    reference_curve : (frequencies, zeta) or None
        The curve that the report draws beside the spectrum.
    is_assumed_flat : bool
        Whether a measured patch has no position in the cabin, and so no curvature.
    """

    array: TwoLayerArray
    placements: list[Placement]
    rejections: list[Rejection]
    patches: list[PatchResult]
    spectrum: SurfaceSpectrum | None
    prescribed_zeta: np.ndarray | None
    reference_curve: ReferenceCurve = None
    is_assumed_flat: bool = False

    @classmethod
    def from_patches(
        cls,
        array: TwoLayerArray,
        placements: list[Placement],
        rejections: list[Rejection],
        patches: list[PatchResult],
        material: Material | None,
    ) -> Self:
        """Aggregate the patches, fit a material, and evaluate the prescribed one for comparison.

        Parameters
        ----------
        array : TwoLayerArray
        placements : list of Placement
        rejections : list of Rejection
        patches : list of PatchResult
            May be empty.
        material : Material or None

        Returns
        -------
        SurfaceResult
        """
        spectrum = _attach_material_fit(aggregate_patches(patches), patches) if patches else None
        prescribed_zeta, reference_curve = None, None
        if spectrum and material:
            prescribed_zeta = material.zeta(spectrum.frequencies, spectrum.air)
            reference_curve = (spectrum.frequencies, prescribed_zeta)
        return cls(
            array, placements, rejections, patches, spectrum, prescribed_zeta, reference_curve
        )

    @property
    def centres(self) -> np.ndarray:
        """The (n, 3) centres of the placements, in m."""
        return np.array([placement.centre for placement in self.placements]).reshape(-1, 3)

    @property
    def mean_absolute_errors(self) -> tuple[float, float] | None:
        """The mean absolute errors of α and of 1/ζ against `prescribed_zeta`, over all bins."""
        if self.spectrum is None or self.prescribed_zeta is None:
            return None
        return (
            float(abs(self.spectrum.absorption - absorption(self.prescribed_zeta)).mean()),
            float(abs(1 / self.spectrum.zeta - 1 / self.prescribed_zeta).mean()),
        )

    def __repr__(self) -> str:
        bin_count = len(self.spectrum.frequencies) if self.spectrum else 0
        return (
            f"<SurfaceResult: {len(self.patches)} patches, {len(self.rejections)} rejections, "
            f"{bin_count} bins>"
        )


def _attach_material_fit(spectrum: SurfaceSpectrum, patches: list[PatchResult]) -> SurfaceSpectrum:
    if not can_fit_material(spectrum):
        return spectrum
    # One patch's own fit has seen the pressures, which say more than its spectrum.
    fit = (patches[0].material_fit if len(patches) == 1 else None) or fit_material(spectrum)
    return replace(spectrum, material_fit=fit if fit.is_adequate else None)
