"""The `SystemReport` type: a result for a system without an exact composition, as an abstract often gives it."""

from typing import NamedTuple

from pydantic_core import to_json

from mgtools.chemistry.systems import System, format_system_name, make_system, split_system_name
from mgtools.errors import InputError
from mgtools.records import checks, rows
from mgtools.records.citations import USER_RECORD_CITATION, Citation, make_user_citation
from mgtools.records.properties import PROPERTIES, SAMPLE_SIZE
from mgtools.records.record import Measurement, classify_glass_form
from mgtools.records.vocabulary import Form, Origin, Outcome, Route


class SystemReport(NamedTuple):
    """What formed in a system, at unstated compositions. It is not a `Record`, and no alloy model reads it."""

    system: System
    outcome: Outcome
    route: Route = "unknown"
    size_mm: float | None = None
    """A size, or the upper end of a range of sizes."""
    composition_range: str | None = None
    """As written, such as `Ir 20-35, Ta 35-40`."""
    measurements: tuple[Measurement, ...] = ()
    """Over the reported alloys. A range is two measurements of one property, `at least` and `at most`."""
    citations: tuple[Citation, ...] = (USER_RECORD_CITATION,)
    note: str | None = None
    fluxed: bool = False
    literature: bool = False
    """Whether a user's report comes from a paper rather than from the user's lab."""
    origin: Origin = "user"
    sources: tuple[str, ...] = ()
    doubt: str | None = None
    """Quality flag: why the report is excluded from training and does not make its system known."""
    min_size_mm: float | None = None
    """The lower end of a range of sizes."""
    id: int = 0
    """Assigned by the store or the catalog build. A user's reports and records share one sequence."""

    def get_range(self, property_name: str) -> tuple[float | None, float | None]:
        """Return the lowest and the highest reported value of `property_name`. An unreported end is None."""
        values = {item.bound: item.value for item in self.measurements if item.property == property_name}
        return values.get("at least", values.get("exact")), values.get("at most", values.get("exact"))

    @property
    def reference(self) -> str | None:
        """The text of the first citation, or None if the user gave no reference."""
        return None if self.citations[0] == USER_RECORD_CITATION else self.citations[0].text

    @property
    def year(self) -> int | None:
        return min((citation.year for citation in self.citations if citation.year), default=None)

    @property
    def form(self) -> Form | None:
        """The form of a glass. `bulk` requires a reported size or Dmax."""
        if self.outcome != "glass":
            return None
        return classify_glass_form(self.route, max(size or 0 for size in (self.size_mm, *self.get_range("dmax_mm"))))


def validate_system_report(report: SystemReport) -> SystemReport:
    """Validate a user's report and return its stored form. Raise `InputError` if it is implausible or inconsistent."""
    report = report._replace(system=make_system(report.system))
    if validation_error := find_report_error(report):
        raise InputError(f"{validation_error}. Check the values and their units.")

    return report._replace(
        size_mm=report.size_mm and checks.round_significant(report.size_mm),
        min_size_mm=report.min_size_mm and checks.round_significant(report.min_size_mm),
        composition_range=checks.normalize_text("composition_range", report.composition_range),
        measurements=tuple(sorted(map(checks.normalize_measurement, report.measurements))),
        citations=(make_user_citation(checks.normalize_text("reference", report.reference)),),
        note=checks.normalize_text("note", report.note),
        doubt=checks.find_system_quality_flag(report.system, False, report.outcome in ("glass", "partial")),
    )


def find_report_error(report: SystemReport) -> str | None:
    """Return why `report` is implausible or inconsistent, or None."""
    if len(report.system) < 2:
        return f"A system has at least two elements, and '{format_system_name(report.system)}' does not"
    if report.outcome == "unknown" and not report.measurements:
        return "With an unknown outcome and no measurement, it says nothing"
    for size_mm in (report.min_size_mm, report.size_mm):
        if size_mm is not None and (validation_error := checks.find_range_error(SAMPLE_SIZE, size_mm)):
            return validation_error
    if report.min_size_mm and report.min_size_mm >= (report.size_mm or 0):
        return f"The range of sizes starts at {report.min_size_mm:g} mm, and needs a larger size as its end"

    for measurement in report.measurements:
        quantity = PROPERTIES[measurement.property]
        if validation_error := checks.find_range_error(quantity, measurement.value):
            return validation_error
        bounds = sorted(item.bound for item in report.measurements if item.property == quantity.name)
        if len(bounds) > 1 and bounds != ["at least", "at most"]:
            return f"It has {len(bounds)} values of {quantity.label}, which are not the two ends of one range"
        low, high = report.get_range(quantity.name)
        if low and high and low > high:
            return f"The range of {quantity.label} starts at {low:g}, above its end at {high:g} {quantity.unit}"
    if report.outcome != "glass" and any(report.get_range("dmax_mm")):
        return f"Only a glass has a Dmax, and the outcome is {report.outcome}. Give the sample's size instead"
    return None


def serialize_report(report: SystemReport) -> str:
    """Return `report` as a JSON line with its fields and derived columns. Null values are omitted."""
    fields = report._asdict() | {
        "id": None,
        "system": format_system_name(report.system),
        "elements": report.system,
        "form": report.form,
        "year": report.year,
        "measurements": list(map(rows.serialize_measurement, report.measurements)),
        "citations": list(map(rows.serialize_citation, report.citations)),
    }
    return to_json(rows.drop_nulls(fields)).decode()


def deserialize_report(report_id: int, line: str) -> SystemReport:
    """Return the report that `serialize_report` wrote as `line`, with the id `report_id`."""
    fields = {name: value for name, value in rows.parse_columns(line).items() if name in SystemReport._fields}
    fields |= {
        "id": report_id,
        "sources": tuple(fields["sources"]),
        "system": split_system_name(fields["system"]),
        "measurements": tuple(map(rows.deserialize_measurement, fields["measurements"])),
        "citations": tuple(map(rows.deserialize_citation, fields["citations"])),
    }
    return SystemReport(**fields)


def compute_report_digest(report: SystemReport) -> int:
    """Return a content hash like `rows.compute_digest`. It omits `id`, `doubt` and default-valued fields."""
    content = report._replace(id=0, doubt=None)._asdict()
    return rows.hash_content(
        {name: value for name, value in content.items() if value != SystemReport._field_defaults.get(name)}
    )
