"""Load test: 32 clients make 20,000 mixed calls over loopback HTTP during training, then processes are killed.

Each result is compared with that of the Python function, computed beforehand. Needs the [train] extra.
"""

import argparse
import os
import random
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import anyio
import psutil
from check_results import exit_with_status, report_check
from mcp import Client
from workloads import DEFAULT_TARGET, WORKLOADS

from mgtools.server.testing import BlockingClient, HttpServer, connect_client, run_http_server
from mgtools.server.tools import get_tools

CLIENTS = 32
DISTINCT_CALLS = 60
"""Per tool that has a speed target. Other tools get one call each."""

MAX_MEMORY_GROWTH = 1.05
JOB_ARGUMENTS = {"task": "t2t", "architecture": "gcn-pd"}

ExpectedCall = tuple[str, dict[str, Any], dict[str, Any]]
"""Tool name, arguments and expected result."""


def build_expected_calls() -> tuple[list[ExpectedCall], list[float]]:
    """Return calls of the read-only tools, each with the result computed in this process, and their sampling weights.

    A weight is the inverse of the speed target. With equal weights, designs would take nearly all of the time.
    """
    calls, weights = [], []
    for workload in WORKLOADS:
        tool = get_tools().get(workload.operation)
        # The list of models grows as the jobs finish.
        if tool and tool.read_only and workload.size == "small" and tool.name != "list_models":
            for arguments in map(workload.make_arguments, range(DISTINCT_CALLS if workload.target else 1)):
                calls.append((tool.name, arguments, tool.call(arguments).model_dump(mode="json", exclude={"png"})))
                weights.append(1 / (workload.target or DEFAULT_TARGET))
    return calls, weights


async def apply_load(server: HttpServer, call_count: int) -> None:
    """Make `call_count` concurrent calls while jobs train, and check the results and the server's memory growth."""
    calls, weights = build_expected_calls()
    pending_calls = random.Random(0).choices(calls, weights, k=call_count)
    errors, mismatches, jobs, latencies_s, resident_mib = [], [], [], [], []
    process = psutil.Process(server.process.pid)

    async def run_client(mode: str) -> None:
        async with Client(server.url, mode=mode) as client:
            while pending_calls:
                tool, arguments, expected = pending_calls.pop()
                start_time = time.perf_counter()
                result = await client.call_tool(tool, arguments)
                latencies_s.append(time.perf_counter() - start_time)
                resident_mib.append(process.memory_info().rss / 2**20)
                if len(latencies_s) % 2000 == 0:
                    print(f"     {len(latencies_s):,} calls, {resident_mib[-1]:.0f} MiB", flush=True)
                if result.is_error:
                    errors.append(result.content)
                elif result.structured_content != expected:
                    mismatches.append((tool, arguments))

    async def run_training_jobs() -> None:
        async with Client(server.url) as client:
            while pending_calls:
                report = await client.call_tool("retrain_fold", JOB_ARGUMENTS | {"wait_s": 3600})
                jobs.append(report.structured_content or {"state": report.content})

    async with anyio.create_task_group() as group:
        group.start_soon(run_training_jobs)
        for client_index in range(CLIENTS):
            group.start_soon(run_client, "legacy" if client_index % 2 else "auto")

    print(
        f"{len(latencies_s):,} calls, {len(calls)} distinct, by {CLIENTS} clients; "
        f"median {median(latencies_s) * 1e3:.0f} ms"
    )
    report_check(f"{len(errors)} errors", not errors, str(errors[:3]))
    report_check(f"{len(mismatches)} wrong answers", not mismatches, str(mismatches[:3]))
    report_check(f"{len(jobs)} jobs trained meanwhile", {job["state"] for job in jobs} == {"done"}, str(jobs))

    quarter = call_count // 4
    early_mib, late_mib = median(resident_mib[quarter : 2 * quarter]), median(resident_mib[-quarter:])
    report_check(
        f"memory is flat: {early_mib:.0f} MiB in the second quarter, {late_mib:.0f} MiB in the last",
        late_mib <= MAX_MEMORY_GROWTH * early_mib,
    )


def start_training(client: BlockingClient, server: HttpServer) -> tuple[str, list[psutil.Process]]:
    """Start a training job, and return its id and the child processes that the server spawned for it."""
    process = psutil.Process(server.process.pid)
    existing_children = set(process.children(recursive=True))
    job = client.call("retrain_fold", **JOB_ARGUMENTS, wait_s=1.5)
    return job["job_id"], list(set(process.children(recursive=True)) - existing_children)


def wait_for_exit(processes: list[psutil.Process]) -> bool:
    """Wait up to 10 s, and return whether `processes` is non-empty and all of them have exited."""

    def is_running(process: psutil.Process) -> bool:
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    _, remaining = psutil.wait_procs(processes, timeout=10)
    return bool(processes) and not any(map(is_running, remaining))


def check_failure_recovery(first_server: HttpServer, data_directory: Path) -> None:
    """Check job cancellation, a killed trainer, a killed server and a truncated checkpoint."""
    with run_http_server() as second_server, connect_client(second_server.url) as second_client:
        with connect_client(first_server.url) as client:
            job_id, trainers = start_training(client, first_server)
            state = second_client.call("training_job", job_id=job_id, cancel=True)["state"]
            report_check(
                "another server cancels a job, and its trainer ends", state == "cancelled" and wait_for_exit(trainers)
            )

            job_id, trainers = start_training(client, first_server)
            for trainer in trainers:
                trainer.kill()
            report_check(
                "a killed trainer shows as failed",
                second_client.call("training_job", job_id=job_id)["state"] == "failed",
            )

            job_id, _ = start_training(client, first_server)
            client.call("query_catalog", sql="SELECT 1")

        children = psutil.Process(first_server.process.pid).children(recursive=True)
        first_server.process.kill()
        report_check(f"a killed server leaves none of its {len(children)} children", wait_for_exit(children))
        report_check(
            "and its job shows as failed", second_client.call("training_job", job_id=job_id)["state"] == "failed"
        )

        model_directory = next((data_directory / "models").glob("t2t-*"))
        for file in model_directory.glob("*.safetensors"):
            file.write_bytes(file.read_bytes()[:100])
        message = second_client.call_expecting_error("complete_ternary", base="Cu-Zr", model=model_directory.name)
        report_check(
            "a damaged checkpoint names itself", model_directory.name in message and "damaged" in message, message
        )
        model_names = [card["name"] for card in second_client.call("list_models")["models"]]
        report_check(
            "and spoils no other", second_client.call("complete_ternary", base="Cu-Zr")["model"] in model_names
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=20_000)
    with TemporaryDirectory() as temporary_directory:
        os.environ["MGTOOLS_HOME"] = temporary_directory
        with run_http_server() as http_server:
            anyio.run(apply_load, http_server, parser.parse_args().calls)
            check_failure_recovery(http_server, Path(temporary_directory))
    exit_with_status()
