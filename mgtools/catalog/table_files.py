"""Parquet and DuckDB files, and the catalog's queries for exports and for the check of imported values."""

import glob
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

from mgtools.catalog import statements
from mgtools.catalog.derived_tables import build_fill_statements
from mgtools.catalog.schema import TABLES
from mgtools.catalog.shipped import TABLES_FILE, load_overview
from mgtools.catalog.snapshot import get_catalog
from mgtools.chemistry.compositions import Composition
from mgtools.errors import InputError
from mgtools.paths import SHIPPED_DATA
from mgtools.records.record import Record
from mgtools.records.rows import deserialize_record

if TYPE_CHECKING:
    import duckdb

MEMORY_LIMIT_MB = 200
"""DuckDB spills what exceeds this to the scratch directory."""

_PAGE_ROWS = 5000
_ROW_GROUP_SIZE = 16_384


def list_shipped_values(property_name: str) -> list[tuple[Composition, float]]:
    """Return the exact values of a property in the shipped records that have no quality flag."""
    rows = get_catalog().query(
        f"""SELECT elements, atomic_percent, "{property_name}" AS value FROM records
            WHERE origin = 'shipped' AND doubt IS NULL AND "{property_name}" IS NOT NULL"""
    )
    return [(Composition(row["elements"], row["atomic_percent"]), row["value"]) for row in rows]


def iter_file_rows(path: Path, *, is_parquet: bool) -> Iterator[Sequence[object]]:
    """Yield the column names of a Parquet file, or of a DuckDB file's table `records`, and then its rows."""
    import duckdb

    file = str(path.absolute())
    try:
        with duckdb.connect(":memory:" if is_parquet else file, read_only=not is_parquet) as connection:
            query = ("FROM read_parquet(?)", [glob.escape(file)]) if is_parquet else ("FROM records", [])
            yield from _iter_result(connection, *query)
    except duckdb.Error as error:
        raise InputError(f"Cannot read a table of records from {path.name}: {str(error).splitlines()[0]}") from None


class ExportDatabase:
    """A scratch database that assembles the tables of an export, in memory that does not grow with their rows."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, directory: Path) -> None:
        self._connection, self._directory = connection, directory
        self._queries: dict[str, str] = {}

    @classmethod
    @contextmanager
    def open(cls, directory: Path) -> Iterator[ExportDatabase]:
        """Open one in the scratch `directory`. A failure to write raises `OSError`."""
        import duckdb

        config = {"threads": "1", "memory_limit": f"{MEMORY_LIMIT_MB}MB"}
        try:
            with duckdb.connect(directory / "scratch.duckdb", config=dict(config)) as connection:
                connection.execute("SET enable_progress_bar = false")
                yield cls(connection, directory)
        except duckdb.IOException as error:
            raise OSError(str(error)) from None

    def attach_catalog(self, *, all_tables: bool) -> Iterator[Record]:
        """Add `records`, or every public table, to the export, and return an iterator over the records."""
        catalog = get_catalog()
        setup = chain(
            statements.build_public_setup_statements(SHIPPED_DATA / TABLES_FILE),
            statements.build_sync_statements(0, catalog.revision, for_user_sql=True),
        )
        if all_tables:
            systems_sync = statements.build_systems_sync_statements(load_overview().systems, catalog.systems)
            setup = chain(setup, systems_sync, build_fill_statements(catalog))
        for statement in setup:
            self._connection.execute(*statement)
        self._queries = {name: f"FROM {name}" for name in (TABLES if all_tables else ["records"])}
        rows = _iter_result(self._connection, "SELECT id, line FROM all_records")
        next(rows)
        return (deserialize_record(*row) for row in rows)

    def load_rows(
        self, columns: Mapping[str, str], rows: Iterable[Mapping[str, object]], optional_columns: Mapping[str, str]
    ) -> None:
        """Make `rows` the table `records`, or join them to the catalog's by `id`.

        Both mappings give DuckDB types. An optional column is exported only if some row has that key.
        """
        used_names: set[str] = set()
        spool = self._directory / "rows.jsonl"
        with spool.open("wb") as file:
            for row in rows:
                used_names.update(row)
                file.write(to_json(row) + b"\n")
        types = {**columns, **{name: kind for name, kind in optional_columns.items() if name in used_names}}
        self._connection.read_json(glob.escape(str(spool)), columns=types, format="newline_delimited").create_view(
            "given"
        )
        join = "SELECT records.*, given.* EXCLUDE (id) FROM records JOIN given USING (id) ORDER BY records.id"
        self._queries["records"] = join if self._queries else "FROM given"

    def iter_rows(self) -> Iterator[Sequence[Any]]:
        """Yield the column names of `records`, and then its rows."""
        return _iter_result(self._connection, self._queries["records"])

    def write_file(self, path: Path) -> int:
        """Write `records` to a Parquet file, or every table to a DuckDB file. Return the row count of `records`."""
        target = str(path).replace("'", "''")  # ATTACH and COPY take no parameter.
        if path.suffix.lower() == ".parquet":
            options = f"FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE {_ROW_GROUP_SIZE}"
            statement_by_table = {"records": f"COPY ({self._queries['records']}) TO '{target}' ({options})"}
        else:
            # The oldest sufficient storage version, so that an older DuckDB opens the file too.
            options = f"STORAGE_VERSION 'v1.0.0', ROW_GROUP_SIZE {_ROW_GROUP_SIZE}"
            self._connection.execute(f"ATTACH '{target}' AS target ({options})")
            statement_by_table = {name: f"CREATE TABLE target.{name} AS {sql}" for name, sql in self._queries.items()}
        counts = {name: self._connection.execute(sql).fetchall()[0][0] for name, sql in statement_by_table.items()}
        self._connection.execute("DETACH DATABASE IF EXISTS target")
        return int(counts["records"])


def _iter_result(
    connection: duckdb.DuckDBPyConnection, sql: str, parameters: Sequence[str] = ()
) -> Iterator[Sequence[Any]]:
    """Yield the column names of a query's result, and then its rows."""
    result = connection.execute(sql, parameters)
    yield [column[0] for column in result.description]
    while page := result.fetchmany(_PAGE_ROWS):
        yield from page
