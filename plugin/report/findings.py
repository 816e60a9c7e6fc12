"""The list of what needs attention, with which the report starts."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum

from zetafield.cabin_models.broadband.extension import is_exportable
from zetafield.cabin_models.validation import format_list
from zetafield.guidance.plan import SurfacePlan
from zetafield.inference.reasons import Reason
from zetafield.report.content import ReportContent, ReportSurface
from zetafield.report.formatting import format_count


class Severity(IntEnum):
    """How far a finding limits the use of a result."""

    NOTE = 0
    WARNING = 1
    ERROR = 2  # the surface has no boundary condition, or cannot be measured


@dataclass
class Finding:
    """The problems of one surface, or of the study as a whole.

    Attributes
    ----------
    surface_name : str or None
        None for the study.
    severity : Severity
        The maximum over `problems`.
    problems : list of str
        Phrases that form a one-line summary.
    notes : list of str
        Sentences with the details and the remedies.
    """

    surface_name: str | None
    severity: Severity = Severity.NOTE
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_problems(self, problems: Iterator[tuple[Severity, str]]) -> None:
        """Append `problems`, and raise the severity to their maximum."""
        for severity, phrase in problems:
            self.severity = max(self.severity, severity)
            self.problems.append(phrase)


def collect_findings(content: ReportContent) -> list[Finding]:
    """Group the problems and all notes by surface.

    Parameters
    ----------
    content : ReportContent

    Returns
    -------
    list of Finding
        The most severe first, and within a severity the surface that matters most at the ears.
    """
    surface_plans = content.plan.surfaces if content.plan else {}
    ranked_names = content.ears.surfaces if content.ears else {}
    names = [*ranked_names, *(surface.name for surface in content.surfaces), *surface_plans]
    findings = {name: Finding(name) for name in names}
    for surface in content.surfaces:
        findings[surface.name].add_problems(_find_result_problems(surface))
    for name, surface_plan in surface_plans.items():
        findings[name].add_problems(_find_plan_problems(surface_plan, bool(content.surfaces)))
    study_finding = Finding(None)
    for note in content.notes:
        matches = [name for name in findings if note.startswith((f"{name}: ", f"{name}, patch "))]
        if matches:
            name = max(matches, key=len)
            findings[name].notes.append(note.removeprefix(name)[2:])
        else:
            study_finding.notes.append(note)
    return sorted(
        (item for item in [study_finding, *findings.values()] if item.problems or item.notes),
        key=lambda finding: -finding.severity,
    )


def _find_result_problems(surface: ReportSurface) -> Iterator[tuple[Severity, str]]:
    if (spectrum := surface.spectrum) is None:
        yield Severity.ERROR, "no result"
        return
    if not is_exportable(spectrum):
        yield Severity.ERROR, "no boundary condition"
    if causes := Counter(Reason(reason).cause for reason in spectrum.reasons if reason):
        cause_list = ", ".join(cause for cause, _ in causes.most_common())
        bin_count = len(spectrum.frequencies)
        yield Severity.WARNING, f"{causes.total()} of {bin_count} bins not trusted ({cause_list})"
    if spectrum.trusted.any() and (numbers := surface.discarded_patch_numbers):
        yield (
            Severity.WARNING,
            f"{len(numbers)} of {len(surface.patches)} patches discarded "
            f"(patch {format_list(numbers, 5)})",
        )
    faults = [fault for patch in surface.patches for fault in patch.channel_faults]
    if dropped_count := sum(fault.dropped for fault in faults):
        yield Severity.WARNING, f"{format_count(dropped_count, 'faulty channel')} dropped"
    if surface.rejection_count:
        yield Severity.NOTE, f"{format_count(surface.rejection_count, 'array position')} rejected"


def _find_plan_problems(plan: SurfacePlan, has_results: bool) -> Iterator[tuple[Severity, str]]:
    # Beside inferred results, the plan concerns only a later measurement.
    if not plan.positions:
        yield Severity.NOTE if has_results else Severity.ERROR, "no position can be planned"
    if band_count := len(plan.unreached_band_errors):
        yield (
            Severity.NOTE if has_results else Severity.WARNING,
            f"the plan misses its accuracy in {format_count(band_count, 'third octave')}",
        )
