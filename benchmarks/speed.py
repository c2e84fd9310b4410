"""Time every operation through MCP, Python and the command line, relative to an echo server (the floor).

Runs on the shipped catalog, and again after importing each set of synthetic records that --catalogs names.
On the tenfold catalog, each process that uses the alloy model first conditions it for minutes, and again after each new
record. Use --exclude "assess|bulk|suggest|plan|plot|explore|train" to time the other operations.
Prints Markdown, and exits with code 1 if a target is missed. Needs Linux and the [train] extra.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Collection
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import anyio
import psutil
from check_results import exit_with_status, report_check
from mcp import Client, StdioServerParameters
from workloads import (
    DESIGN_TARGET,
    READS_AFTER_WRITE,
    WORKLOADS,
    Workload,
    make_dense_region_experiment_arguments,
    make_experiment_arguments,
    write_perturbed_records,
)

import mgtools
from mgtools.catalog.snapshot import get_catalog
from mgtools.operations import load_operations
from mgtools.paths import get_data_directory
from mgtools.server.testing import build_stdio_parameters
from mgtools.server.tools import build_tool_definitions, get_tools

FLOOR_SERVER = StdioServerParameters(command=sys.executable, args=[str(Path(__file__).with_name("floor.py"))])
STARTUP_REPEATS = 7
LARGE_USER_RECORD_COUNT = 10_000
WRITE_THEN_READ_TARGET = 30
STARTUP_TARGET, MEMORY_TARGET, MAX_TOOL_CHARACTERS = 1.5, 3.5, 19_000
SCALING_RECORD_COUNT, SCALING_TARGET = 5_000, 3
SCALING_WORKLOADS = [
    workload
    for workload in WORKLOADS
    if workload.target == DESIGN_TARGET or (workload.operation, workload.size) == ("plan_melts", "small")
]

CATALOGS: dict[str, Callable[[], Path] | None] = {
    "shipped": None,
    "notebook": lambda: write_perturbed_records(100, "list_has_all(elements, ['Cu', 'Zr'])"),
    "tenfold": lambda: write_perturbed_records(9 * count_records()),
}
"""Per catalog, a function that writes the file to import. The tenfold catalog has no targets."""


async def time_call(client: Client, tool: str, arguments: dict[str, Any]) -> tuple[float, int]:
    """Return the duration of one tool call in seconds, and the length of its result text."""
    start_time = time.perf_counter()
    result = await client.call_tool(tool, arguments)
    seconds = time.perf_counter() - start_time
    if result.is_error:
        sys.exit(f"{tool}({arguments}) failed: {result.content}")
    return seconds, len(result.content[0].text)


async def time_startup(server: StdioServerParameters, tool: str, arguments: dict[str, Any]) -> float:
    """Return the seconds from spawning `server` to the result of its first tool call."""
    start_time = time.perf_counter()
    async with Client(server) as client:
        await client.list_tools()
        await time_call(client, tool, arguments)
        return time.perf_counter() - start_time


async def measure_startup() -> None:
    pairs = [
        (
            await time_startup(FLOOR_SERVER, "echo", {"text": "Cu-Zr"}),
            await time_startup(build_stdio_parameters(), "complete_ternary", {"base": "Cu-Zr"}),
        )
        for _ in range(STARTUP_REPEATS)
    ]
    floor_s, server_s = map(median, zip(*pairs, strict=True))
    check_ratio(f"spawn to first ranking: {server_s:.2f} s, floor {floor_s:.2f} s", server_s / floor_s, STARTUP_TARGET)


async def time_tool(floor_client: Client, client: Client, workload: Workload) -> tuple[float, float, int]:
    """Return the median seconds of interleaved floor and tool calls, and the maximum length of the result text."""
    await time_call(client, workload.operation, workload.make_arguments(workload.call_count))
    floor_times, times, lengths = [], [], []
    for call_index in range(workload.call_count):
        arguments = workload.make_arguments(call_index)
        seconds, length = await time_call(client, workload.operation, arguments)
        times.append(seconds)
        lengths.append(length)
        floor_times += await time_floor_calls(floor_client)
    return median(floor_times), median(times), max(lengths)


async def measure_write_then_read(floor_client: Client, client: Client, tools: Collection[str]) -> None:
    """Time `record_experiment` followed by a call of one of `tools` that sees the new record, and check the target."""
    experiment_factories = {"anywhere": make_experiment_arguments, "in a crowd": make_dense_region_experiment_arguments}
    reads = [(tool, make_arguments) for tool, make_arguments in READS_AFTER_WRITE.items() if tool in tools]
    for (tool, make_arguments), (region, make_experiment) in product(reads, experiment_factories.items()):
        floor_times, times = [], []
        for call_index in range(15):
            write_s, _ = await time_call(client, "record_experiment", experiment := make_experiment(call_index))
            read_s, _ = await time_call(client, tool, make_arguments(experiment["composition"]))
            times.append(write_s + read_s)
            floor_times += await time_floor_calls(floor_client)
        description = (
            f"a record {region}, then {tool}: {median(times) * 1e3:.1f} ms, floor {median(floor_times) * 1e3:.2f} ms"
        )
        check_ratio(description, median(times) / median(floor_times), WRITE_THEN_READ_TARGET)


async def time_floor_calls(floor_client: Client) -> list[float]:
    """Return the seconds of two echo calls, after a discarded call that wakes the idle floor process."""
    return [(await time_call(floor_client, "echo", {"text": str(call_index)}))[0] for call_index in range(3)][1:]


def time_function(workload: Workload) -> float:
    """Return the median seconds of the workload's Python function, excluding one warm-up call."""
    function, times = getattr(mgtools, workload.operation), []
    for arguments in map(workload.make_arguments, range(workload.call_count + 1)):
        start_time = time.perf_counter()
        function(**arguments)
        times.append(time.perf_counter() - start_time)
    return median(times[1:])


def time_command(workload: Workload) -> float:
    """Return the seconds of one run of the workload's command, including start-up."""
    operation = load_operations()[workload.operation]
    argv = [
        *operation.command.split(),
        *(["-o", str(get_data_directory() / "picture.png")] if operation.returns_image else []),
    ]
    for name, value in workload.make_arguments(0).items():
        if not operation.fields[name].is_required() or name in operation.keyword_only_names:
            argv.append(f"--{name.replace('_', '-')}")
        if value is not True:
            argv += value if isinstance(value, list) else [str(value)]

    start_time = time.perf_counter()
    subprocess.run([sys.executable, "-m", "mgtools", *argv], check=True, capture_output=True)
    return time.perf_counter() - start_time


def measure_memory() -> None:
    floor_process, server_process = (
        next(child for child in psutil.Process().children() if argument in child.cmdline())
        for argument in (FLOOR_SERVER.args[0], "serve")
    )
    floor_mib, server_mib = (process.memory_info().rss / 2**20 for process in (floor_process, server_process))
    check_ratio(
        f"the server's resident memory: {server_mib:.0f} MiB, floor {floor_mib:.0f}",
        server_mib / floor_mib,
        MEMORY_TARGET,
    )


async def measure_calls(workloads: list[Workload]) -> list[str]:
    """Time `workloads`, check their targets, and return the lines of a Markdown table."""
    rows = ["| operation | input | MCP, ms | × floor | Python, ms | command, s | characters |", "|---" * 7 + "|"]
    last_with_target = next((workload for workload in reversed(workloads) if workload.target), None)

    async with Client(FLOOR_SERVER) as floor_client, Client(build_stdio_parameters()) as client:
        for workload in workloads:
            mcp_cells = ["", "", ""]
            if workload.operation in get_tools():
                floor_s, call_s, length = await time_tool(floor_client, client, workload)
                mcp_cells = [f"{call_s * 1e3:.2f}", f"{call_s / floor_s:.1f}", f"{length:,}"]
                if workload.target:
                    description = f"{call_s * 1e3:.2f} ms, floor {floor_s * 1e3:.2f} ms"
                    check_ratio(
                        f"{workload.operation}, {workload.size}: {description}", call_s / floor_s, workload.target
                    )
            if workload is last_with_target:
                await measure_write_then_read(floor_client, client, {workload.operation for workload in workloads})
                measure_memory()

            local_cells = [f"{time_function(workload) * 1e3:.2f}", f"{time_command(workload):.2f}"]
            rows.append(
                f"| {' | '.join([workload.operation, workload.size, *mcp_cells[:2], *local_cells, mcp_cells[2]])} |"
            )
    return rows


async def measure_scaling() -> None:
    """Check the time of each design call with `SCALING_RECORD_COUNT` user records against its time with none."""
    print(f"\n## {SCALING_RECORD_COUNT:,} user records against none\n")
    async with Client(FLOOR_SERVER) as floor_client, Client(build_stdio_parameters()) as client:
        baseline_times = [(await time_tool(floor_client, client, workload))[1] for workload in SCALING_WORKLOADS]
    mgtools.import_records(write_perturbed_records(SCALING_RECORD_COUNT), skip_bad_rows=True)
    async with Client(FLOOR_SERVER) as floor_client, Client(build_stdio_parameters()) as client:
        for workload, baseline_s in zip(SCALING_WORKLOADS, baseline_times, strict=True):
            _, call_s, _ = await time_tool(floor_client, client, workload)
            description = (
                f"{workload.operation}, {workload.size}: {call_s * 1e3:.0f} ms, {baseline_s * 1e3:.0f} with none"
            )
            check_ratio(description, call_s / baseline_s, SCALING_TARGET)


def measure_catalog(workloads: list[Workload]) -> None:
    print(f"\n## A catalog of {count_records():,} records\n")
    anyio.run(measure_startup)
    print("", *anyio.run(measure_calls, workloads), sep="\n")


def count_records() -> int:
    return int(get_catalog().query("SELECT count(*) AS n FROM records")[0]["n"])


def check_ratio(description: str, ratio: float, target: float) -> None:
    """Check `ratio` <= `target`. With a large user store, only print the ratio."""
    if get_catalog().user_record_count < LARGE_USER_RECORD_COUNT:
        report_check(f"{description}: {ratio:.2f} × (target {target})", ratio <= target)
    else:
        print(f"- {description}: {ratio:.2f} ×")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets-only", action="store_true", help="Only what has a target.")
    parser.add_argument("--catalogs", nargs="*", choices=CATALOGS, default=["shipped", "notebook"])
    parser.add_argument("--exclude", type=re.compile, help='Skip each "<operation>, <input>" that matches this regex.')
    options = parser.parse_args()
    workloads = [
        workload
        for workload in WORKLOADS
        if (workload.target or not options.targets_only)
        and not (options.exclude and options.exclude.search(f"{workload.operation}, {workload.size}"))
    ]
    # Allow bytecode caching, as in a user's installation.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

    untimed_operations = load_operations().keys() - {workload.operation for workload in WORKLOADS}
    report_check("every operation is timed", not untimed_operations, str(untimed_operations))
    tool_definitions = [
        {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema}
        for tool in build_tool_definitions()
    ]
    character_count = len(json.dumps(tool_definitions))
    report_check(
        f"the tools take {character_count:,} characters (target {MAX_TOOL_CHARACTERS:,})",
        character_count <= MAX_TOOL_CHARACTERS,
    )

    for name in options.catalogs:
        with TemporaryDirectory() as os.environ["MGTOOLS_HOME"]:
            if write_file := CATALOGS[name]:
                mgtools.import_records(write_file(), skip_bad_rows=True)
            measure_catalog(workloads)
    with TemporaryDirectory() as os.environ["MGTOOLS_HOME"]:
        anyio.run(measure_scaling)
    exit_with_status()


if __name__ == "__main__":
    main()
