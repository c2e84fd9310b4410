"""The columns of an export, with their DuckDB types. An import recognizes an export by them."""

from mgtools.chemistry.systems import format_system_name
from mgtools.records.properties import PROPERTIES, SAMPLE_FIELDS
from mgtools.records.record import Record
from mgtools.records.system_reports import SystemReport

REQUIRED_COLUMNS = (
    *("composition", "outcome", "route", "size_mm", "dmax_mm", "tg_k", "tx_k", "tl_k"),
    *("date", "sample", "note", "reference"),
)
"""The columns that an export of every release has."""

RECORD_COLUMNS = (
    dict.fromkeys(REQUIRED_COLUMNS, "VARCHAR")
    | dict.fromkeys(("size_mm", *PROPERTIES), "DOUBLE")
    | {"shape": "VARCHAR", "method": "VARCHAR", "fluxed": "BOOLEAN", "literature": "BOOLEAN", "replicate": "INTEGER"}
    | dict.fromkeys(SAMPLE_FIELDS, "DOUBLE")
)

MIN_SIZE_COLUMN = "size_mm_at_least"
"""The lower end of a system report's range of sizes."""

DETAIL_TYPES = {"at_least": "DOUBLE", "at_most": "DOUBLE", "conditions": "VARCHAR", "reference": "VARCHAR"}
DETAIL_COLUMNS = {f"{name}_{detail}": kind for name in PROPERTIES for detail, kind in DETAIL_TYPES.items()} | {
    "composition_range": "VARCHAR",
    MIN_SIZE_COLUMN: "DOUBLE",
    "values_confirmed": "BOOLEAN",
}
"""The columns that an export has only if a row needs them, such as `hardness_hv_conditions`."""

_FIELD_NAMES = [name for name in (*RECORD_COLUMNS, "composition_range") if name not in (*PROPERTIES, "composition")]


def to_export_row(item: Record | SystemReport) -> dict[str, object]:
    """Return the values of `item` by column, without nulls. A property's own column holds only exact values."""
    formula = item.composition.formula if isinstance(item, Record) else format_system_name(item.system)
    row: dict[str, object] = {"composition": formula}
    row |= {name: value for name in _FIELD_NAMES if (value := getattr(item, name, None)) is not None}
    if isinstance(item, SystemReport) and item.min_size_mm:
        row[MIN_SIZE_COLUMN] = item.min_size_mm
    for name, value, bound, conditions, citation in item.measurements:
        row[name if bound == "exact" else f"{name}_{bound.replace(' ', '_')}"] = value
        if conditions:
            row[f"{name}_conditions"] = conditions
        if citation:
            row[f"{name}_reference"] = citation.text
    return row
