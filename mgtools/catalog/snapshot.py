"""Immutable snapshots of the catalog: the shipped records plus the user's records at one store revision."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mgtools.catalog.database import CatalogDatabase, RowDict
from mgtools.catalog.shipped import load_overview
from mgtools.catalog.systems import SystemAccumulator, SystemSummary
from mgtools.chemistry.systems import System, format_system_name, split_system_name
from mgtools.records import rows
from mgtools.records.record import Record
from mgtools.records.system_reports import SystemReport, compute_report_digest
from mgtools.store import records as store_records
from mgtools.store.status import get_store_status
from mgtools.store.system_reports import list_active_system_reports


class StoreVersion(NamedTuple):
    """One revision of one user store."""

    data_directory: Path
    revision: int

    def can_sync_to(self, other: StoreVersion) -> bool:
        """Return whether the store's later changes lead to `other`. They do not after a restored backup or a move."""
        if self == other or not self.revision:
            return True
        return (
            self.data_directory == other.data_directory
            and self.revision <= other.revision
            and store_records.has_revision(self.revision)
        )


@dataclass(frozen=True, eq=False, repr=False)
class Catalog:
    """The catalog at one revision of the user's store. Each change creates a new instance, so it can be a cache key."""

    database: CatalogDatabase
    data_directory: Path
    systems: dict[System, SystemSummary]
    """Summary of every system that has a record, whether or not it is a known glass former."""
    revision: int = 0
    digests_by_id: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    """Digests of the user's records, indexed by `id - FIRST_ID`; 0 for an inactive record."""
    user_reports: tuple[SystemReport, ...] = ()

    @property
    def store_version(self) -> StoreVersion:
        return StoreVersion(self.data_directory, self.revision)

    @cached_property
    def user_digests(self) -> NDArray[np.int64]:
        return np.asarray(self.digests_by_id[self.digests_by_id != 0])

    def get_digests(self, ids: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return the digest of each of `ids`; 0 for a shipped record or one that is inactive at this revision."""
        indices, digests = ids - store_records.FIRST_ID, np.zeros(len(ids), np.int64)
        is_user_record = (indices >= 0) & (indices < len(self.digests_by_id))
        digests[is_user_record] = self.digests_by_id[indices[is_user_record]]
        return digests

    @property
    def user_record_count(self) -> int:
        return len(self.user_digests)

    @cached_property
    def user_systems(self) -> list[System]:
        """The systems in which the user has a record or a report."""
        return [system for system, summary in self.systems.items() if summary.user_records]

    @cached_property
    def fingerprint(self) -> str:
        """The shipped fingerprint plus the XOR of the user's digests, which is independent of order and of store."""
        combined_digest = int(np.bitwise_xor.reduce(self.user_digests))
        for report in self.user_reports:
            combined_digest ^= compute_report_digest(report)
        return load_overview().fingerprint + (f"+{combined_digest % 16**12:012x}" if combined_digest else "")

    @property
    def coverage(self) -> str:
        return load_overview().coverage

    @property
    def has_user_records(self) -> bool:
        return self.user_record_count > 0

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[RowDict]:
        """Execute trusted, internal SQL and return its rows. User-supplied SQL runs in `sql.sandbox` instead."""
        return self.database.fetch_rows(sql, parameters)

    def select_records(
        self,
        where: str = "true",
        parameters: Sequence[object] = (),
        order: str = "id",
        limit: int | None = None,
        *,
        user_only: bool = False,
    ) -> list[Record]:
        """Return the matching records. `where` and `order` are SQL over `all_records`; see `sql_predicates`."""
        clauses = f"FROM {'own_records' if user_only else 'all_records'} WHERE {where} ORDER BY {order}"
        if limit is None:
            return _deserialize_records(self.database.fetch_tuples(f"SELECT id, line {clauses}", parameters))
        # Select the ids first: decoding the `line` of every match would dominate the query time.
        ids = self.database.fetch_tuples(f"SELECT id {clauses} LIMIT {limit:d}", parameters)
        return self.get_records_by_id(record_id for (record_id,) in ids)

    def get_records_by_id(self, ids: Iterable[int]) -> list[Record]:
        """Return the records with `ids`, in that order."""
        requested_ids = list(map(int, ids))
        shipped_lines: dict[int, str] = {}
        if id_list := ", ".join(str(record_id) for record_id in requested_ids if record_id < store_records.FIRST_ID):
            shipped_lines.update(
                self.database.fetch_tuples(f"SELECT id, line FROM shipped.records WHERE id IN ({id_list})")
            )
        return _deserialize_records([(record_id, shipped_lines.get(record_id)) for record_id in requested_ids])


_deserialize_cached = lru_cache(maxsize=512)(rows.deserialize_record)
"""Cached because a small set of user records is read again in full after each new record."""


def _deserialize_records(id_line_pairs: Sequence[tuple[int, str | None]]) -> list[Record]:
    """Deserialize (id, JSON line) pairs. A line that is None is read from the user's store."""
    user_lines = store_records.read_record_lines([record_id for record_id, line in id_line_pairs if not line])
    return [
        _deserialize_cached(record_id, line or user_lines[record_id])
        for record_id, line in id_line_pairs
        if line or record_id in user_lines
    ]


_update_lock = threading.Lock()
_cached_catalog: Catalog | None = None


def get_catalog() -> Catalog:
    """Return the catalog at the store's current revision. Call it once per operation."""
    global _cached_catalog
    with _update_lock:
        store_status, previous = get_store_status(), _cached_catalog
        version = StoreVersion(store_status.data_directory, store_status.revision)
        if previous and previous.store_version == version:
            return previous

        if previous is None or not previous.store_version.can_sync_to(version):
            previous = Catalog(CatalogDatabase(), version.data_directory, load_overview().systems)
        _cached_catalog = _apply_store_changes(previous, *version)
        _cached_catalog.database.target_revision = version.revision
        return _cached_catalog


def _apply_store_changes(previous: Catalog, data_directory: Path, revision: int) -> Catalog:
    """Return `previous` advanced to `revision`.

    A new record is added to its system's summary. A summary supports no removal, so any other change recomputes it.
    """
    digests = previous.digests_by_id
    accumulators: dict[str, SystemAccumulator] = {}
    reports = tuple(list_active_system_reports()) if revision else ()
    stale_systems = {format_system_name(report.system) for report in set(reports) ^ set(previous.user_reports)}
    for page in store_records.iter_change_pages(previous.revision, revision):
        digests = _update_digests(digests, page)
        for record_id, _, name, line, added_revision in page:
            if added_revision <= previous.revision:
                stale_systems.add(name)
            elif line:
                if name not in accumulators:
                    accumulators[name] = SystemAccumulator(name, previous.systems.get(split_system_name(name)))
                accumulators[name].add_record(record_id, line)

    accumulators |= {
        name: SystemAccumulator(name, load_overview().systems.get(split_system_name(name))) for name in stale_systems
    }
    for record_id, name, line in store_records.iter_active_rows_in_systems(stale_systems, revision):
        accumulators[name].add_record(record_id, line)
    for report in reports:
        if (name := format_system_name(report.system)) in stale_systems:
            accumulators[name].add_report(report)

    systems = previous.systems | {
        split_system_name(name): accumulator.to_summary() for name, accumulator in accumulators.items()
    }
    for system in map(split_system_name, stale_systems):
        if not systems[system].user_records and system not in load_overview().systems:
            del systems[system]
    return Catalog(previous.database, data_directory, systems, revision, digests, reports)


def _update_digests(
    digests_by_id: NDArray[np.int64], changes: Sequence[store_records.RecordChange]
) -> NDArray[np.int64]:
    indices = [change.id - store_records.FIRST_ID for change in changes]
    updated_digests = np.pad(digests_by_id, (0, max(max(indices, default=0) + 1 - len(digests_by_id), 0)))
    updated_digests[indices] = [change.digest if change.line else 0 for change in changes]
    return updated_digests
