"""Export of the user's records, the whole catalog or any table. A file appears whole or not at all."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import batched, chain
from pathlib import Path
from tempfile import TemporaryDirectory

from mgtools.catalog.table_files import ExportDatabase
from mgtools.errors import InputError
from mgtools.records.record import Record
from mgtools.staging import stage_path
from mgtools.store.records import iter_active_records
from mgtools.store.system_reports import list_active_system_reports
from mgtools.tabular.export_columns import DETAIL_COLUMNS, RECORD_COLUMNS, to_export_row
from mgtools.tabular.formula_guard import escape_formula
from mgtools.tabular.outliers import find_outliers

SEPARATORS = {".csv": ",", ".tsv": "\t"}
SUFFIXES = (*SEPARATORS, ".parquet", ".duckdb")
_BATCH_SIZE = 20_000


def check_target(path: Path, *, overwrite: bool, source: Path | None = None) -> None:
    """Raise `InputError` unless `path` may be written. It must not be `source`, under any spelling or link."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"The file's name sets its format, and must end in one of: {', '.join(SUFFIXES)}.")
    if source and path.exists() and source.expanduser().exists() and path.samefile(source.expanduser()):
        raise InputError(f"output={path} would replace the input file. Choose another output path.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or replace it with --overwrite.")


def write_table(path: Path, columns: Mapping[str, str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write `rows` to `path`. `columns` maps each name to its DuckDB type."""
    with _open_database(path) as database:
        database.load_rows(columns, rows, {})
        _write_file(database, path)


def write_user_records(path: Path) -> int:
    """Write the user's active records and system reports, and return their count."""
    rows = chain(_iter_export_rows(iter_active_records()), map(to_export_row, list_active_system_reports()))
    with _open_database(path) as database:
        database.load_rows(RECORD_COLUMNS, rows, DETAIL_COLUMNS)
        return _write_file(database, path)


def write_catalog(path: Path) -> int:
    """Write the catalog, and return its record count. `records` gains references, and what an import needs."""
    with _open_database(path) as database:
        rows = _iter_export_rows(database.attach_catalog(all_tables=path.suffix.lower() == ".duckdb"))
        database.load_rows({"id": "BIGINT", "reference": "VARCHAR"}, rows, DETAIL_COLUMNS)
        return _write_file(database, path)


def _iter_export_rows(records: Iterable[Record]) -> Iterator[dict[str, object]]:
    """Yield a row per record. An outlier that counts is marked, or an import would make it unconfirmed again."""
    for batch in batched(records, _BATCH_SIZE, strict=False):
        trusted_records = [record for record in batch if record.origin == "user" and not record.doubt]
        confirmed_ids = {outlier.record.id for outlier in find_outliers(trusted_records)}
        for record in batch:
            row = to_export_row(record) | {"id": record.id}
            if record.id in confirmed_ids:
                row["values_confirmed"] = True
            if record.origin == "shipped":
                row["reference"] = "; ".join(citation.format_reference() for citation in record.citations)
            yield row


@contextmanager
def _open_database(path: Path) -> Iterator[ExportDatabase]:
    """Open a scratch database beside `path`, where there must be room for the result anyway."""
    try:
        with (
            TemporaryDirectory(prefix=".mgtools-", dir=path.parent) as scratch,
            ExportDatabase.open(Path(scratch)) as database,
        ):
            yield database
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Check the directory and its disk.") from None


def _write_file(database: ExportDatabase, path: Path) -> int:
    with stage_path(path) as staged_path:
        if not (separator := SEPARATORS.get(path.suffix.lower())):
            return database.write_file(staged_path)
        row_count = -1  # The first row is the header.
        # Excel reads a file as UTF-8 only if it starts with the byte-order mark.
        with staged_path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file, delimiter=separator)
            for row in database.iter_rows():
                writer.writerow([_format_text(value) if isinstance(value, str | list) else value for value in row])
                row_count += 1
        return row_count


def _format_text(value: str | Sequence[object]) -> str:
    return escape_formula(value if isinstance(value, str) else " ".join(map(str, value)))
