"""Model-labelled audit overrides for individual records, each with its reason, stored in data/judgements.csv."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mgtools.catalog_build.audit.findings import AuditFinding
from mgtools.catalog_build.merge import AlloyKey, is_same_value, make_alloy_key
from mgtools.catalog_build.sources.source import read_table_rows
from mgtools.chemistry.compositions import Composition, parse_composition
from mgtools.paths import SHIPPED_DATA
from mgtools.records.record import Record

OVERRIDES_FILE = SHIPPED_DATA / "judgements.csv"

_NON_OVERRIDABLE_RULES = ("judgement", "false Tg", "misfit values")


class AuditOverride(NamedTuple):
    composition: Composition
    properties: tuple[str, ...]
    """Names of the affected properties. If empty, the override applies to whole records."""
    value: float | None
    """If set, the override applies only to records with this value."""
    outcome: str
    flags_record: bool
    """True to flag the matching records, False to overrule a rule's finding on them."""
    reason: str

    def matches_record(self, record: Record) -> bool:
        """Return whether `record` matches this override's outcome, properties and value. The alloy is not compared."""
        if self.outcome and record.outcome != self.outcome:
            return False
        if not self.properties:
            return True
        record_values = filter(None, map(record.get_exact_value, self.properties))
        return any(self.value is None or is_same_value(value, self.value) for value in record_values)


def read_overrides(path: Path = OVERRIDES_FILE) -> list[AuditOverride]:
    return [
        AuditOverride(
            parse_composition(row["composition"], "at"),
            tuple(row["about"].split()),
            float(row["value"]) if row["value"] else None,
            row["outcome"],
            {"doubt": True, "keep": False}[row["verdict"]],
            row["reason"],
        )
        for row in read_table_rows(path)
    ]


class AuditOverrideIndex:
    """Audit overrides, indexed by alloy."""

    def __init__(self, overrides: Sequence[AuditOverride]) -> None:
        self._by_alloy: dict[AlloyKey, list[AuditOverride]] = defaultdict(list)
        for override in overrides:
            self._by_alloy[make_alloy_key(override.composition)].append(override)

    def flag_records(self, records: Sequence[Record]) -> Iterator[AuditFinding]:
        """Yield a finding for each flagging override that matches one of `records`."""
        for record in records:
            for override in self._find_overrides(record):
                if override.flags_record:
                    yield AuditFinding(record, "judgement", f"{override.reason} (model-labelled)", override.properties)

    def is_overruled(self, finding: AuditFinding) -> bool:
        """Return whether overrides accept everything that `finding` flags as unusual but correct.

        Conflicting reports cannot all be correct, so only an override with a `value` overrules an outvoted value.
        """
        if finding.rule in _NON_OVERRIDABLE_RULES:
            return False
        accepted_properties = [
            override.properties
            for override in self._find_overrides(finding.record)
            if not override.flags_record and (finding.rule != "outvoted" or override.value is not None)
        ]
        if not finding.properties:
            return () in accepted_properties
        return set(finding.properties) <= {name for properties in accepted_properties for name in properties}

    def _find_overrides(self, record: Record) -> list[AuditOverride]:
        return [
            override
            for override in self._by_alloy.get(make_alloy_key(record.composition), ())
            if override.matches_record(record)
        ]
