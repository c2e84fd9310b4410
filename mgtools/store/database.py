"""Connections to the store, and its transactions.

The store uses SQLite's rollback journal, and no connection outlives a call. At rest it is therefore a single file,
which can be copied, restored, or read from a read-only directory.
"""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from mgtools.errors import MgtoolsError
from mgtools.migrations.locations import register_old_directories
from mgtools.paths import HOME_VARIABLE, STORE_FILE, get_data_directory
from mgtools.staging import stage_path
from mgtools.store.schema import FORMAT_VERSION, TABLE_STATEMENTS

LOCK_TIMEOUT_S = 40.0

_WRITE_ERROR_CODES = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)

_shared_opener = ContextVar[Callable[[Path], AbstractContextManager[sqlite3.Connection]]]("shared_opener")


class StoreError(MgtoolsError):
    """A store that cannot be read or written."""


def get_store_path() -> Path:
    if not os.environ.get(HOME_VARIABLE):
        register_old_directories()
    return _join_store_path(get_data_directory())


@lru_cache(maxsize=4)
def _join_store_path(directory: Path) -> Path:
    """Cached, since a `Path` keeps its string form and hash, and each operation needs this one several times."""
    return directory / STORE_FILE


def stat_store_file(path: Path) -> os.stat_result | None:
    """Return `path.stat()`, or None if no store exists. An inaccessible directory raises `StoreError` instead."""
    try:
        return path.stat()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise _build_store_error(path, error, is_write=False) from error


def read_rows(sql: str, *parameters: Any) -> list[sqlite3.Row]:
    """Execute one query and return its rows. If no store exists, return no rows and do not create one."""
    path = get_store_path()
    if stat_store_file(path) is None:
        return []
    with _translate_errors(path, is_write=False), _shared_opener.get(open_reader)(path.parent) as connection:
        return connection.execute(sql, parameters).fetchall()


@contextmanager
def share_reader() -> Iterator[None]:
    """Make the block's `read_rows` calls use one connection, since opening one takes longer than most queries.

    It holds no lock between queries, and each query sees the latest commit.
    """
    with ExitStack() as cleanup:

        @cache
        def open_shared_reader(directory: Path) -> AbstractContextManager[sqlite3.Connection]:
            return nullcontext(cleanup.enter_context(open_reader(directory)))

        with _shared_opener.set(open_shared_reader):
            yield


@contextmanager
def open_reader(directory: Path) -> Iterator[sqlite3.Connection]:
    """Yield a connection for reading the existing store in `directory`, which may be read-only."""
    path = directory / STORE_FILE
    with _translate_errors(path, is_write=False):
        try:
            connection = _open_store(path)
        except (sqlite3.OperationalError, OSError) as error:
            if isinstance(error, sqlite3.Error) and _get_sqlite_code(error) not in _WRITE_ERROR_CODES:
                raise
            connection = _open_store(Path(_make_writable_copy(path, path.stat().st_mtime_ns).name, path.name))
        with closing(connection):
            yield connection


@contextmanager
def open_transaction(directory: Path | None = None) -> Iterator[sqlite3.Connection]:
    """Yield a connection that holds the write lock. The block's writes are committed atomically and durably.

    The store is that of `directory`, by default the data directory. It is created if necessary.
    """
    path = directory / STORE_FILE if directory else get_store_path()
    with _translate_errors(path, is_write=True):
        if stat_store_file(path) is None:
            _create_store(path)
        with closing(_open_store(path)) as connection, _run_write_transaction(connection):
            yield connection


def build_database_uri(path: PurePath, mode: str) -> str:
    """Return the SQLite URI of `path`, which escapes the whole native path, separators included.

    SQLite passes the decoded text to the operating system as it is. `Path.as_uri` would put the host of a Windows
    network path in the URI's authority, which SQLite requires to be empty or `localhost`.
    """
    return f"file:{quote(os.fsencode(path), safe='')}?mode={mode}"


def _connect(path: Path, mode: str = "rw") -> sqlite3.Connection:
    connection = sqlite3.connect(build_database_uri(path, mode), uri=True, timeout=LOCK_TIMEOUT_S, isolation_level=None)
    connection.row_factory = sqlite3.Row
    return connection


@contextmanager
def _run_write_transaction(connection: sqlite3.Connection) -> Iterator[None]:
    # EXTRA also syncs the deletion of the journal, which is the commit point.
    connection.execute("PRAGMA synchronous = EXTRA")
    connection.execute("PRAGMA fullfsync = ON")
    # Keep dirty pages in memory, so that readers are not blocked until the commit.
    connection.execute("PRAGMA cache_spill = OFF")
    connection.execute("BEGIN IMMEDIATE")
    yield
    connection.execute("COMMIT")


def _open_store(path: Path) -> sqlite3.Connection:
    """Connect to the store at `path`, upgrading it to `FORMAT_VERSION` if necessary."""
    # SQLite would treat an empty file as a new database.
    if not path.stat().st_size:
        raise sqlite3.DatabaseError("the file is empty")

    with ExitStack() as cleanup:
        connection = cleanup.enter_context(closing(_connect(path)))
        if _read_format_version(connection, path) == FORMAT_VERSION:
            cleanup.pop_all()
            return connection
    _upgrade_store(path)
    return _connect(path)


def _read_format_version(connection: sqlite3.Connection, path: Path) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise StoreError(
            f"The store {path} has format {version}, from a newer mgtools; this one reads up to format "
            f"{FORMAT_VERSION}. Upgrade mgtools, or set MGTOOLS_HOME to another folder. The store was not changed."
        )
    return version


@contextmanager
def _lock_store_file(path: Path) -> Iterator[None]:
    """Hold the lock that lets one process at a time create or upgrade the store at `path`."""
    from filelock import FileLock

    (path.parent / "locks").mkdir(parents=True, exist_ok=True)
    with FileLock(path.parent / "locks" / "store.lock"):
        yield


def _create_store(path: Path) -> None:
    """Create the store under a temporary name and rename it, so that it is never empty or partially initialized."""
    with _lock_store_file(path):
        if not path.exists():
            with stage_path(path) as staged_path, closing(_connect(staged_path, "rwc")) as connection:
                _write_current_format(connection, path)


def _upgrade_store(path: Path) -> None:
    from mgtools.migrations.store import disable_write_ahead_log

    with _lock_store_file(path), closing(_connect(path)) as connection:
        disable_write_ahead_log(connection, LOCK_TIMEOUT_S)
        _write_current_format(connection, path)


def _write_current_format(connection: sqlite3.Connection, path: Path) -> None:
    """Create or migrate the tables in one transaction, so that a crash leaves the old format intact."""
    with _run_write_transaction(connection):
        version = _read_format_version(connection, path)
        if version == 0:
            for statement in TABLE_STATEMENTS:
                connection.execute(statement)
        elif version < FORMAT_VERSION:
            from mgtools.migrations.store import migrate_tables

            _write_backup(path, version)
            migrate_tables(connection, version, TABLE_STATEMENTS)
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _write_backup(path: Path, version: int) -> None:
    """Copy the store to a new file: a restored backup is upgraded again, and must not overwrite a later backup."""
    backup_path, number = path.with_name(f"store-format-{version}.sqlite"), 1
    while backup_path.exists():
        backup_path = path.with_name(f"store-format-{version}-{(number := number + 1)}.sqlite")
    with (
        stage_path(backup_path) as staged_path,
        closing(_connect(path)) as original,
        closing(_connect(staged_path, "rwc")) as backup,
    ):
        original.backup(backup)


@lru_cache(maxsize=1)
def _make_writable_copy(path: Path, modified_ns: int) -> tempfile.TemporaryDirectory[str]:
    """Copy a store that needs an upgrade or a crash rollback out of a read-only directory."""
    temporary_directory = tempfile.TemporaryDirectory(prefix="mgtools-")
    for file in path.parent.glob(f"{path.name}*"):
        shutil.copyfile(file, Path(temporary_directory.name, file.name))
    return temporary_directory


@contextmanager
def _translate_errors(path: Path, *, is_write: bool) -> Iterator[None]:
    try:
        yield
    except sqlite3.IntegrityError, sqlite3.ProgrammingError:
        raise
    except (sqlite3.DatabaseError, OSError) as error:
        raise _build_store_error(path, error, is_write=is_write) from error


def _build_store_error(path: Path, error: Exception, *, is_write: bool) -> StoreError:
    if _get_sqlite_code(error) == sqlite3.SQLITE_BUSY:
        remedy = "Another program has it locked: wait for that program to finish, or close it, and try again."
    elif isinstance(error, OSError) or _get_sqlite_code(error) in _WRITE_ERROR_CODES:
        access = (
            "its disk is not full and that its folder is writable" if is_write else "you may read it and its folder"
        )
        remedy = f"Check that {access}, or set MGTOOLS_HOME to another folder."
    else:
        remedy = "It is damaged: restore a backup, or rename the file to start an empty store."
    failure = f"written ({error}), so nothing was stored" if is_write else f"read ({error})"
    return StoreError(f"The store {path} could not be {failure}. {remedy}")


def _get_sqlite_code(error: Exception) -> int:
    """Return SQLite's primary result code, or 0 if `error` has none."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
