"""The result of a study."""

from dataclasses import dataclass, field

import numpy as np
from rich.console import Group

from zetafield.cabin_models.air import Air
from zetafield.cabin_models.broadband.extension import is_exportable
from zetafield.cabin_models.spectrum import ImpedanceSpectrum, format_bins
from zetafield.cabin_models.validation import format_list
from zetafield.guidance.ear_sensitivity import EarSensitivity
from zetafield.guidance.map_values import GuidanceMap
from zetafield.guidance.plan import Plan
from zetafield.guidance.scenario_summary import ScenarioSummary
from zetafield.results.surface_result import SurfaceResult
from zetafield.results.terminal_summary import build_terminal_summary


@dataclass(frozen=True, eq=False)
class StudyResult:
    """The impedances, the map and the plan of a study. Rich prints it as a summary table.

    Attributes
    ----------
    frequencies : (F,) ndarray
        In Hz. A measured surface may have other frequencies.
    air : Air
    assumed_air_properties : list of str
        Those of "sound_speed" and "density" that the study does not specify.
    surfaces : dict of str to SurfaceResult
    guidance : GuidanceMap or None
        None without a field over the whole cabin.
    plan : Plan or None
        None without a field over the whole cabin.
    scenarios : list of ScenarioSummary
    run_notes : list of str
        Problems that did not stop the run.
    ears : EarSensitivity or None
        The level at the ears and its sensitivity to each surface; see ``verify.sensitivity``.
    """

    frequencies: np.ndarray
    air: Air
    assumed_air_properties: list[str]
    surfaces: dict[str, SurfaceResult]
    guidance: GuidanceMap | None = None
    plan: Plan | None = None
    scenarios: list[ScenarioSummary] = field(default_factory=list)
    run_notes: list[str] = field(default_factory=list)
    ears: EarSensitivity | None = None

    @property
    def notes(self) -> list[str]:
        """The assumptions and the problems that affect the use of the numbers."""
        notes = [*self.run_notes]
        if "sound_speed" in self.assumed_air_properties:
            notes.append(
                f"The study gives no air. The sound speed estimated from the field is "
                f"{self.air.sound_speed:.1f} m/s."
            )
        if "density" in self.assumed_air_properties:
            notes.append(
                f"The tables in Pa*s/m assume {self.air.density:.3f} kg/m^3, as at one atmosphere. "
                "Give air.density if the model's differs."
            )
        for name, surface in self.surfaces.items():
            notes += [f"{name}: {note}" for note in _list_surface_notes(surface)]
        return notes

    def __repr__(self) -> str:
        return (
            f"<StudyResult: surfaces [{format_list(self.surfaces)}], "
            f"{format_bins(self.frequencies)}, "
            f"{'with' if self.guidance else 'without'} map and plan>"
        )

    def __rich__(self) -> Group:
        return build_terminal_summary(
            self.frequencies, self.surfaces, self.plan, self.scenarios, self.notes, self.ears
        )


def _list_surface_notes(surface: SurfaceResult) -> list[str]:
    notes = [
        f"no array at {rejection.centre.round(3).tolist()} m, as {rejection.reason}."
        for rejection in surface.rejections
    ]
    if surface.spectrum is None:
        notes.append(
            "no result, as the array fits nowhere or inference failed. Try size 3 or a smaller "
            "spacing."
        )
        return notes
    notes += _describe_untrusted_bins(surface.spectrum)
    for number, patch in enumerate(surface.patches, 1):
        if not patch.trusted.any() and surface.spectrum.trusted.any():
            notes.append(f"patch {number} is left out, as no bin is trusted ({patch.reasons[0]}).")
        # Channels that have names get a note of their own when they are read.
        if dropped_count := sum(fault.dropped and not fault.name for fault in patch.channel_faults):
            notes.append(f"patch {number} dropped {dropped_count} of its channels as faulty.")
    if surface.is_assumed_flat:
        notes.append("assumed flat under the array. For a curved surface, give `at` and `along`.")
    if not is_exportable(surface.spectrum):
        notes.append("no COMSOL table, as fewer than half of the bins are trusted.")
    return notes


def _describe_untrusted_bins(spectrum: ImpedanceSpectrum) -> list[str]:
    notes = []
    for reason in sorted(set(spectrum.reasons) - {""}):
        frequencies = spectrum.frequencies[spectrum.reasons == reason]
        if len(frequencies) == 1:
            subject = f"{frequencies[0]:g} Hz is"
        else:
            subject = (
                f"{len(frequencies)} bins from {frequencies[0]:g} to {frequencies[-1]:g} Hz are"
            )
        notes.append(f"{subject} not trusted ({reason}).")
    return notes
