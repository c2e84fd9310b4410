"""Rows that give a system, such as Ir-Ni-Ta, and no exact composition. Their values may be ranges."""

import re

from mgtools.chemistry.systems import System, format_system_name, parse_system
from mgtools.errors import InputError
from mgtools.records.properties import PROPERTIES, SAMPLE_SIZE
from mgtools.records.record import Measurement, Record
from mgtools.records.system_reports import SystemReport, validate_system_report
from mgtools.tabular.cells import Row, is_blank, strip_footnote
from mgtools.tabular.measurement_parser import MeasurementParser
from mgtools.tabular.numbers import split_range
from mgtools.tabular.table import Table

_SYSTEM = re.compile(r"[A-Z][a-z]?(?:(?: ?[-–—−] ?)?[A-Z][a-z]?)+(?: system| alloys?)?")


def find_system(alloy_text: str, system_text: str) -> System:
    """Return the system of a row that states no alloy, from its formula cell or else its system cell. Otherwise ()."""
    text = strip_footnote(system_text if is_blank(alloy_text) else alloy_text)
    is_system = _SYSTEM.fullmatch(text) and (text == system_text or re.search("[-–—−]", text))
    return parse_system(text) if is_system else ()


def split_ranges(table: Table, row: Row, parser: MeasurementParser) -> tuple[Row, list[Measurement]]:
    """Return `row` without its ranges, such as `1-3` or `up to 3`, and their ends as bounds."""
    cells, bounds = list(row.cells), list[Measurement]()
    for column in table.select_columns(SAMPLE_SIZE.name, *PROPERTIES):
        if (column.meaning, column.detail) == (SAMPLE_SIZE.name, "at_least"):
            cells[column.index] = ""
            bounds += filter(None, [parser.parse_cell(column, row.cells[column.index])])
        elif column.detail not in ("conditions", "reference") and (ends := split_range(column.get_text(row))):
            cells[column.index] = ""
            parsed = (parser.parse_cell(column, f"{sign}{end}") for sign, end in zip("≥≤", ends, strict=True) if end)
            bounds += filter(None, parsed)
    return Row(row.line, cells), bounds


def build_system_report(record: Record, composition_range: str | None, bounds: list[Measurement]) -> SystemReport:
    """Build a validated report from a `record` whose composition has no amounts, and the `bounds` of its ranges."""
    system = record.composition.system
    if not record.reference or record.outcome == "unknown":
        raise InputError(
            f"'{format_system_name(system)}' is a system, not an alloy. Give the amounts, as in Cu50Zr50. "
            "A published result with no exact composition needs an outcome and a reference."
        )
    fields = {name: value for name, value in record._asdict().items() if name in SystemReport._fields}
    size_by_bound = {bound.bound: bound.value for bound in bounds if bound.property == SAMPLE_SIZE.name}
    fields["size_mm"] = size_by_bound.get("at most", record.size_mm)
    if size_by_bound.get("at least") != fields["size_mm"]:
        fields["min_size_mm"] = size_by_bound.get("at least")
    fields["measurements"] += tuple(bound for bound in bounds if bound.property in PROPERTIES)
    return validate_system_report(SystemReport(system, composition_range=composition_range, **fields))
