import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import PureWindowsPath

import pytest
from mcp import StdioServerParameters

import mgtools
from mgtools.catalog.snapshot import get_catalog
from mgtools.server.testing import connect_client, run_http_server
from mgtools.store import records
from mgtools.store.database import (
    StoreError,
    build_database_uri,
    get_store_path,
    open_transaction,
    read_rows,
    share_reader,
)

# Prints each write's label once it has been acknowledged. Every other write is an import of 200 rows.
WRITER_SCRIPT = """
import itertools, sys
from mgtools.chemistry.compositions import parse_composition
from mgtools.records.record import Record
from mgtools.store import imports, records
for step in itertools.count():
    label = f"{sys.argv[1]}-{step}"
    rows = [Record(parse_composition("Cu50Zr50"), "glass", sample=label, note=str(n)) for n in range(200)]
    imports.add_import(rows, imports.ImportSource(label, label)) if step % 2 else records.add_record(rows[0])
    print(label, flush=True)
"""

# RLIMIT_FSIZE simulates a full disk: no file can grow past the limit.
FULL_DISK_SCRIPT = """
import resource, sys
from mgtools.store import records
from mgtools.store.status import get_store_status
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
try:
    exec(sys.argv[3])
finally:
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    print("readable", len(list(records.iter_active_records())), get_store_status().revision > 0, file=sys.stderr)
"""


def assert_store_intact(acknowledged):
    assert read_rows("PRAGMA integrity_check")[0][0] == "ok"
    counts = Counter(record.sample for record in records.iter_active_records())
    assert counts.keys() >= set(acknowledged)
    assert all(count == (200 if int(label.split("-")[1]) % 2 else 1) for label, count in counts.items())


def test_concurrent_servers_and_import_lose_no_writes(tmp_path):
    file = tmp_path / "lab.csv"
    file.write_text("Alloy,Outcome,Note\n" + "".join(f"Fe80B20,AM,file {n}\n" for n in range(3000)))
    server = StdioServerParameters(command=sys.executable, args=["-m", "mgtools", "serve"], env=dict(os.environ))

    def write_until_imported(client, name):
        ids = {}
        while importer.poll() is None or len(ids) < 20:
            note = f"{name} {len(ids)}"
            ids[note] = client.call("record_experiment", composition="Cu50Zr50", outcome="glass", note=note)["id"]
            time.sleep(0.02)
        return ids

    with connect_client(server) as first_client, connect_client(server) as second_client, ThreadPoolExecutor() as pool:
        importer = subprocess.Popen([sys.executable, "-m", "mgtools", "import", file], stdout=subprocess.DEVNULL)
        first_ids, second_ids = pool.map(write_until_imported, (first_client, second_client), ("one", "other"))

    stored_ids = {record.note: record.id for record in records.iter_active_records()}
    assert importer.returncode == 0
    assert stored_ids.items() >= (first_ids | second_ids).items()
    assert len(stored_ids) == len(first_ids) + len(second_ids) + 3000


def test_concurrent_threads_create_store_safely():
    with ThreadPoolExecutor(12) as pool:
        ids = set(pool.map(lambda n: mgtools.record_experiment("Cu50Zr50", "glass", note=str(n % 6)).id, range(12)))
    assert len(ids) == len(list(records.iter_active_records())) == 6


def test_killed_writers_keep_acknowledged_writes_and_leave_no_partial_import():
    rng = random.Random(0)

    def write_until_killed(name, wait_s):
        with subprocess.Popen([sys.executable, "-c", WRITER_SCRIPT, name], stdout=subprocess.PIPE, text=True) as writer:
            acknowledged = writer.stdout.readline()
            time.sleep(wait_s)
            writer.kill()
            return (acknowledged + writer.stdout.read()).split("\n")[:-1]

    for run in range(3):
        with ThreadPoolExecutor() as pool:
            labels_by_writer = list(
                pool.map(
                    write_until_killed, [f"{run}{suffix}" for suffix in "abc"], [rng.uniform(0, 0.1) for _ in "abc"]
                )
            )
        assert all(labels_by_writer)
        assert_store_intact([label for labels in labels_by_writer for label in labels])


def test_store_is_single_file_after_shutdown_and_restores_from_backup(data_directory, tmp_path):
    mgtools.record_experiment("Fe80B20", "glass")
    shutil.copytree(data_directory, tmp_path / "backup")
    before = get_catalog().fingerprint
    with run_http_server() as server, connect_client(server.url) as client:
        for note in range(5):
            client.call("record_experiment", composition="Cu50Zr50", outcome="glass", note=str(note))
        assert client.call("search_catalog", origin="user")["total"] == 6

    assert [file.name for file in data_directory.glob("store*")] == ["store.sqlite"]
    assert mgtools.search_catalog(origin="user").total == 6

    shutil.copytree(tmp_path / "backup", data_directory, dirs_exist_ok=True)
    mgtools.record_experiment("Ni60Nb40", "glass")
    assert mgtools.query_catalog("SELECT count(*) FROM records WHERE origin = 'user'").rows == [[2]]
    mgtools.withdraw_record(records.FIRST_ID + 1)
    assert get_catalog().fingerprint == before


def test_reads_succeed_during_open_write_transaction():
    mgtools.record_experiment("Fe80B20", "glass")
    with open_transaction() as suspended:
        suspended.execute("UPDATE records SET state = 'withdrawn'")
        assert mgtools.search_catalog(origin="user").total == 1


def test_data_directory_path_may_contain_special_characters(tmp_path, monkeypatch):
    monkeypatch.setenv("MGTOOLS_HOME", str(tmp_path / ("it's #1 %20" + "?" * (sys.platform != "win32"))))
    mgtools.record_experiment("Fe80B20", "glass")
    assert mgtools.query_catalog("SELECT composition FROM records WHERE origin = 'user'").rows == [["Fe80B20"]]


@pytest.mark.skipif(sys.platform == "win32", reason="the path would name a real host")
@pytest.mark.parametrize("path", [r"\\server\lab share\store.sqlite", r"\\?\C:\Müller #1\store.sqlite"])
def test_sqlite_receives_windows_path_unchanged(tmp_path, monkeypatch, path):
    """Outside Windows a backslash is part of a file name, so the new file's name is the path that SQLite decoded."""
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect(build_database_uri(PureWindowsPath(path), "rwc"), uri=True)) as connection:
        connection.execute("CREATE TABLE created (value)")
    assert [file.name for file in tmp_path.iterdir()] == [path]


def test_inaccessible_data_directory_raises_store_error(data_directory):
    data_directory.write_text("a file where the folder should be")
    with pytest.raises(StoreError, match="could not be read"):
        mgtools.search_catalog(origin="user")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file sizes")
@pytest.mark.parametrize("max_file_bytes", [0, 70_000, 400_000])
def test_full_disk_rejects_write_and_store_stays_intact(max_file_bytes):
    mgtools.record_experiment("Cu50Zr50", "glass", sample="before-0")
    command = [sys.executable, "-B", "-c", FULL_DISK_SCRIPT, "full", str(max_file_bytes), WRITER_SCRIPT]
    writer = subprocess.run(command, capture_output=True, text=True)

    assert "so nothing was stored. Check that its disk is not full" in writer.stderr
    assert f"readable {len(list(records.iter_active_records()))} True" in writer.stderr
    assert_store_intact(["before-0", *writer.stdout.split()])
    assert mgtools.record_experiment("Fe80B20", "glass").state == "active"


def test_newer_store_format_is_rejected_and_unmodified():
    mgtools.record_experiment("Cu50Zr50", "glass")
    with closing(sqlite3.connect(get_store_path())) as connection:
        connection.execute("PRAGMA user_version = 4")
    before = get_store_path().read_bytes()

    for operation in (get_catalog, lambda: mgtools.record_experiment("Fe80B20", "glass")):
        with pytest.raises(StoreError, match="format 4, from a newer mgtools"):
            operation()
    assert get_store_path().read_bytes() == before


@pytest.mark.parametrize("content", ["not a database" * 100, ""], ids=["garbled", "empty"])
def test_corrupt_store_raises_and_is_not_overwritten(data_directory, content):
    data_directory.mkdir()
    get_store_path().write_text(content)
    for operation in (get_catalog, lambda: mgtools.record_experiment("Fe80B20", "glass")):
        with pytest.raises(StoreError, match="damaged"):
            operation()
    assert get_store_path().read_text() == content


def test_shared_reader_sees_later_writes_and_closes_with_its_block(monkeypatch):
    mgtools.record_experiment("Cu50Zr50", "glass")
    connections = []

    def connect(*arguments, original=sqlite3.connect, **options):
        connections.append(original(*arguments, **options))
        return connections[-1]

    with share_reader():
        monkeypatch.setattr(sqlite3, "connect", connect)
        assert read_rows("SELECT state FROM records")[0]["state"] == "active"
        records.withdraw_record(records.FIRST_ID)
        assert read_rows("SELECT state FROM records")[0]["state"] == "withdrawn"
        with pytest.raises(StoreError, match="could not be read"):
            read_rows("SELECT * FROM missing_table")

    reader, _writer = connections
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        reader.execute("SELECT 1")
    assert len(read_rows("SELECT id FROM records")) == 1
