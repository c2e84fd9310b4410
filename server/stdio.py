"""MCP over standard input and output."""

import gc
import os
import sys
from typing import TextIO

from mgtools.garbage_collection import disable_garbage_collector


def serve_stdio() -> None:
    """Serve until the client closes the input."""
    protocol_stream = _reserve_stdout()

    # Import after redirecting stdout, because a library may print on import.
    with disable_garbage_collector():
        import anyio
        from mcp.server.stdio import stdio_server

        from mgtools.jobs import stop_jobs_on_exit

        from .app import build_server

        server = build_server()
        gc.freeze()  # Modules and schemas live until exit, so later collections need not scan them.
    stop_jobs_on_exit()

    async def run_server() -> None:
        async with stdio_server(stdout=anyio.wrap_file(protocol_stream)) as (read_stream, write_stream):
            await server.run(read_stream, write_stream, server.create_initialization_options())

    anyio.run(run_server)


def _reserve_stdout() -> TextIO:
    """Return a duplicate of stdout for the protocol, and redirect all other output to stderr until exit."""
    protocol_stream = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8", newline="\n")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return protocol_stream
