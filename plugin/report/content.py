"""The input of the report, which is independent of the result types of a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from zetafield.cabin_models.spectrum import ImpedanceSpectrum, ReferenceCurve
from zetafield.guidance.ear_sensitivity import EarSensitivity
from zetafield.guidance.map_values import GuidanceMap
from zetafield.guidance.plan import Plan
from zetafield.guidance.scenario_summary import ScenarioSummary
from zetafield.inference.result import PatchResult
from zetafield.virtual_array.placement import Placement

SIGNIFICANT_ERROR_RATIO = 2.0  # of a deviation to its expected RMS error
MIN_SIGNIFICANT_FRACTION = 0.1  # of the trusted bins; fewer may deviate by chance


@dataclass(frozen=True, eq=False, kw_only=True)
class ReportSurface:
    """One inferred surface.

    Attributes
    ----------
    name : str
    spectrum : ImpedanceSpectrum or None
        None if there is no patch.
    patches : sequence of PatchResult
    placements : sequence of Placement
        One for each patch, or empty if their positions are unknown.
    rejection_count : int
        Number of positions that gave no patch.
    reference : tuple of ndarray or None
        Frequencies in Hz, and the ζ to compare with.
    spectrum_file : str
        The CSV file of `spectrum`, relative to the report.
    """

    name: str
    spectrum: ImpedanceSpectrum | None
    patches: Sequence[PatchResult]
    placements: Sequence[Placement]
    rejection_count: int
    reference: ReferenceCurve
    spectrum_file: str

    @property
    def depends_on_angle(self) -> bool:
        """Whether 1/ζ at some angle differs significantly from its effective value."""
        if self.spectrum is None or (response := self.spectrum.angular_response) is None:
            return False
        trusted = self.spectrum.trusted
        deviations = abs(response.admittance[:, trusted] - 1 / self.spectrum.zeta[trusted])
        errors = np.hypot(response.std[:, trusted], self.spectrum.admittance_std[trusted])
        significant_count = (deviations > SIGNIFICANT_ERROR_RATIO * errors).any(axis=0).sum()
        return bool(significant_count > MIN_SIGNIFICANT_FRACTION * trusted.sum())

    @property
    def discarded_patch_numbers(self) -> list[int]:
        """The numbers, from 1, of the patches without a trusted bin."""
        return [number for number, patch in enumerate(self.patches, 1) if not patch.trusted.any()]


@dataclass(frozen=True, eq=False, kw_only=True)
class ReportContent:
    """Everything that report.html shows.

    Attributes
    ----------
    surfaces : sequence of ReportSurface
    guidance : GuidanceMap or None
    plan : Plan or None
    scenarios : sequence of ScenarioSummary
    ears : EarSensitivity or None
    notes : sequence of str
        A note on a surface starts with its name.
    settings : mapping
        The study's settings, as values that YAML can represent.
    input_paths : sequence of Path
    metres_per_unit : float
        The mesh's length unit, in which coordinates are shown.
    """

    surfaces: Sequence[ReportSurface]
    guidance: GuidanceMap | None
    plan: Plan | None
    scenarios: Sequence[ScenarioSummary]
    ears: EarSensitivity | None
    notes: Sequence[str]
    settings: Mapping[str, Any]
    input_paths: Sequence[Path]
    metres_per_unit: float
