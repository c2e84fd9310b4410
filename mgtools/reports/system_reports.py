"""The representation of a report with no exact composition in operation results."""

from mgtools.chemistry.systems import format_system_name
from mgtools.records.evidence import EvidenceGrade, get_evidence_grade, get_flux_status
from mgtools.records.properties import PROPERTIES
from mgtools.records.system_reports import SystemReport
from mgtools.results import Result, make_optional_field


class SystemReportRow(Result):
    """A result for a system, at compositions that its source does not state exactly."""

    id: int
    system: str
    reported: str
    evidence_grade: EvidenceGrade
    reference: str
    note: str | None = make_optional_field()
    doubt: str | None = make_optional_field()

    @classmethod
    def from_report(cls, report: SystemReport) -> SystemReportRow:
        return cls(
            id=report.id,
            system=format_system_name(report.system),
            reported=format_report_outcome(report),
            evidence_grade=get_evidence_grade(report),
            reference=report.citations[0].format_reference(brief=True),
            note=report.note,
            doubt=report.doubt,
        )


def describe_system_report(report: SystemReport) -> str:
    """Return one sentence with the system, what was reported, and the reference."""
    return (
        f"{format_system_name(report.system)}, with no exact composition: {format_report_outcome(report)}; "
        f"{report.citations[0].format_reference(brief=True)}."
    )


def format_report_outcome(report: SystemReport) -> str:
    """Format what `report` states, as in `glass at 3 mm (cast), Tg up to 1162 K`."""
    qualifiers: list[str] = ["route unknown" if report.route == "unknown" else report.route]
    if (flux_status := get_flux_status(report)) != "unfluxed":
        qualifiers.append("flux not stated" if flux_status == "not stated" else flux_status)
    if report.origin == "user":
        qualifiers.append("from a paper that you added" if report.literature else "your record")

    outcome = "structure not stated" if report.outcome == "unknown" else report.outcome
    sizes_mm = [f"{size_mm:g}" for size_mm in (report.min_size_mm, report.size_mm) if size_mm]
    size_text = f" at {' to '.join(sizes_mm)} mm" if sizes_mm else ""
    names = dict.fromkeys(measurement.property for measurement in report.measurements)
    parts = [f"{outcome}{size_text} ({', '.join(qualifiers)})", *(_format_range(report, name) for name in names)]
    return ", ".join([*parts, f"at {report.composition_range}"] if report.composition_range else parts)


def _format_range(report: SystemReport, property_name: str) -> str:
    low, high = report.get_range(property_name)
    if low is None or high is None:
        amount = f"up to {high:g}" if low is None else f"from {low:g}"
    else:
        amount = f"{low:g}" if low == high else f"{low:g} to {high:g}"
    return f"{PROPERTIES[property_name].label} {amount} {PROPERTIES[property_name].unit}".rstrip()
