import json
import os
import subprocess
import sys

import pytest

from mgtools.cli import commands, main
from mgtools.cli.invocation import invoke_operation
from mgtools.operations import load_operations
from mgtools.operations.declaration import Operation
from mgtools.server.testing import connect_client


def test_json_output_equals_tool_result(capsys):
    assert main(["complete", "--top-k", "3", "Cu-Zr", "--json"]) == 0
    with connect_client() as client:
        assert json.loads(capsys.readouterr().out) == client.call("complete_ternary", base="Cu-Zr", top_k=3)


def test_subject_is_accepted_as_positional_or_flag(capsys):
    main(["search", "Cu-Zr"])
    positional_output = capsys.readouterr().out
    main(["search", "--system", "Cu-Zr"])
    assert "Cu-Zr" in positional_output and capsys.readouterr().out == positional_output


@pytest.mark.parametrize("argv", [["Hf,Y"], ["Hf", "--exclude", "Y"]])
def test_exclude_accepts_commas_and_repeated_flags(capsys, argv):
    main(["complete", "Cu-Zr", "--json", "--top-k", "200", "--exclude", *argv])
    added = {entry["added"][0] for entry in json.loads(capsys.readouterr().out)["candidates"]}
    assert len(added) > 40 and not added & {"Hf", "Y"}


@pytest.mark.parametrize("argv", [["a", "b"], ["a,b"], ["a", "--names", "b"]])
def test_list_accepts_spaces_commas_and_repeated_flags(argv):
    received = []

    def collect(names: list[str] = []) -> None:  # noqa: B006
        received.extend(names)

    invoke_operation(Operation(collect, "collect"), ["--names", *argv])
    assert received == ["a", "b"]


def test_plot_writes_png_to_output_file(capsys, tmp_path):
    assert main(["plot", "network", "Cu-Zr", "-o", str(tmp_path / "network.png"), "--json"]) == 0
    assert (tmp_path / "network.png").read_bytes().startswith(b"\x89PNG")
    assert "png" not in json.loads(capsys.readouterr().out)


def test_plot_prints_absolute_path_of_output_file(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["plot", "network", "Cu-Zr", "-o", "network.png"]) == 0
    assert str(tmp_path / "network.png") in capsys.readouterr().out


@pytest.mark.parametrize(
    ("argv", "exit_code", "message"),
    [
        (["complete", "Cu-Xx"], 2, "Xx"),
        (["complete", "Cu-Zr", "--top-k", "many"], 2, "top_k"),
        (["complete", "Cu-Zr", "--model", "absent"], 1, "absent"),
        (["complete_ternary", "Cu-Zr"], 2, "Did you mean: complete"),
    ],
)
def test_error_prints_to_stderr_and_sets_exit_code(capsys, argv, exit_code, message):
    assert main(argv) == exit_code
    captured = capsys.readouterr()
    assert captured.out == "" and message in captured.err


@pytest.mark.parametrize(
    "command", [operation.command for operation in load_operations().values()] + [*commands.LAZY_COMMANDS]
)
def test_every_command_is_listed_and_has_help(capsys, command):
    main(["--help"])
    assert f"  {command} " in capsys.readouterr().out
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    assert f"usage: mgtools {command}" in capsys.readouterr().out


def test_missing_extra_error_includes_install_command(capsys, monkeypatch):
    monkeypatch.setitem(commands.LAZY_COMMANDS, "fit", commands.LazyCommand("absent_library:fit", ""))
    monkeypatch.setitem(commands.EXTRA_BY_MODULE, "absent_library", "train")
    assert main(["fit"]) == 1
    assert "pip install" in (message := capsys.readouterr().err) and "[train]" in message


def test_module_runs_in_any_directory_and_writes_utf_8(tmp_path):
    command = [sys.executable, "-m", "mgtools", "query", "SELECT 'Cu₅₀' AS alloy"]
    process = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert (process.returncode, process.stderr) == (0, b"")
    assert process.stdout.decode().splitlines()[:3] == ["alloy", "-----", "Cu₅₀"]


def test_models_command_does_not_import_duckdb():
    script = "import sys; from mgtools.cli import main; main(['models']); assert 'duckdb' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_importing_cli_does_not_import_numpy():
    script = "import sys, mgtools.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
