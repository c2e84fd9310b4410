"""The audit pipeline: merges source rows into records, applies the rules and sets `doubt` on flagged records."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mgtools.catalog_build.audit.contradictions import (
    flag_conflicting_temperatures,
    flag_contradicted_values,
    flag_false_glass_transitions,
    flag_inconsistent_cooling_rates,
    flag_inconsistent_moduli,
)
from mgtools.catalog_build.audit.duplicate_measurements import flag_duplicate_measurements
from mgtools.catalog_build.audit.findings import AuditFinding, apply_finding
from mgtools.catalog_build.audit.outliers import flag_low_saturations, flag_outliers
from mgtools.catalog_build.audit.overrides import AuditOverrideIndex
from mgtools.catalog_build.audit.scaled_formulas import flag_scaled_formulas
from mgtools.catalog_build.audit.shifted_columns import (
    RealignedRows,
    RecordRows,
    index_reference_values,
    realign_columns,
)
from mgtools.catalog_build.audit.unlikely_glasses import (
    flag_isolated_glasses,
    flag_metalloid_rich_glasses,
    flag_solid_solutions,
)
from mgtools.catalog_build.merge import merge_rows
from mgtools.records.checks import find_composition_quality_flag, find_validation_error
from mgtools.records.record import Record

RULES: tuple[Callable[[Sequence[Record]], Iterable[AuditFinding]], ...] = (
    flag_scaled_formulas,
    flag_solid_solutions,
    flag_metalloid_rich_glasses,
    flag_duplicate_measurements,
    flag_outliers,
    flag_low_saturations,
    flag_false_glass_transitions,
    flag_inconsistent_moduli,
    flag_inconsistent_cooling_rates,
    flag_contradicted_values,
    flag_conflicting_temperatures,
    flag_isolated_glasses,
)
"""Applied in this order. Each rule receives only the records and values that no earlier rule has flagged."""


class AuditResult(NamedTuple):
    records: list[Record]
    upheld: list[AuditFinding]
    overruled: list[AuditFinding]
    """Findings that an override cancelled."""


def realign_sources(rows_by_source: Mapping[str, RecordRows]) -> dict[str, RealignedRows]:
    """Realign each source against all others, in reverse order because later sources may copy earlier ones."""
    realigned = {name: RealignedRows(rows) for name, rows in rows_by_source.items()}
    for name in reversed(realigned):
        other_records = (
            record
            for other_name in realigned
            if other_name != name
            for row in realigned[other_name].rows
            for record in row
        )
        realigned[name] = realign_columns(realigned[name].rows, index_reference_values(other_records))
    return realigned


def collect_findings(
    records: Sequence[Record], overrides: AuditOverrideIndex
) -> tuple[list[AuditFinding], list[AuditFinding]]:
    """Apply the flagging overrides and `RULES`, and return the upheld and the overruled findings."""
    upheld: list[AuditFinding] = []
    overruled: list[AuditFinding] = []
    for rule in (overrides.flag_records, *RULES):
        unflagged_pairs = list(_iter_unflagged_parts(records, upheld))
        originals = {id(unflagged_part): record for unflagged_part, record in unflagged_pairs}
        for finding in rule([unflagged_part for unflagged_part, _ in unflagged_pairs]):
            is_overruled = overrides.is_overruled(finding)
            (overruled if is_overruled else upheld).append(finding._replace(record=originals[id(finding.record)]))
    return upheld, overruled


def _iter_unflagged_parts(
    records: Sequence[Record], findings: Sequence[AuditFinding]
) -> Iterator[tuple[Record, Record]]:
    """Yield (record without its flagged values, original record), skipping records that are flagged as a whole.

    This prevents a wrong value from contradicting a correct one in a later rule.
    """
    flagged_by_record: dict[int, list[tuple[str, ...]]] = defaultdict(list)
    for finding in findings:
        flagged_by_record[id(finding.record)].append(finding.properties)
    for record in records:
        if id(record) not in flagged_by_record:
            yield record, record
        elif all(flagged_properties := flagged_by_record[id(record)]):
            valid_measurements = (
                measurement
                for measurement in record.measurements
                if not any(measurement.property in names for names in flagged_properties)
            )
            yield record._replace(measurements=tuple(valid_measurements)), record


def audit_rows(rows: Iterable[Record], overrides: AuditOverrideIndex) -> AuditResult:
    """Merge `rows` into records, and return them with `doubt` set where a finding was upheld."""
    experiments = merge_rows(map(_apply_record_validation, rows))
    upheld, overruled = collect_findings(
        [experiment.record for experiment in experiments if not experiment.record.doubt], overrides
    )

    # Apply the findings to the source rows, so that the unflagged part of each row is merged again.
    rows_by_record = {id(experiment.record): experiment.rows for experiment in experiments}
    for finding in upheld:
        rows_by_record[id(finding.record)] = [
            split_row for row in rows_by_record[id(finding.record)] for split_row in apply_finding(row, finding)
        ]
    # Deduplicate: a landmark row can belong to several records.
    unique_rows = {id(row): row for record_rows in rows_by_record.values() for row in record_rows}
    return AuditResult([experiment.record for experiment in merge_rows(unique_rows.values())], upheld, overruled)


def _apply_record_validation(row: Record) -> Record:
    """Flag a source row that would be rejected or flagged as a user record."""
    return row._replace(
        doubt=find_composition_quality_flag(row.composition, row.outcome) or row.doubt or find_validation_error(row)
    )
