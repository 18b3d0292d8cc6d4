"""Load from wrk, and what it costs a server's processes."""

import json
import os
import statistics
import subprocess
import tempfile
import timeit
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Sequence

from harness import Client
from harness.daemon import children_of

CONNECTIONS = 16

# A tool, its arguments, and texts that a right reply must all hold.
Call = tuple[str, dict[str, Any], list[str]]


@dataclass
class Target:
    name: str
    client: Client
    pid: int  # of the process at the top
    query_tool: str = "query"

    def pids(self) -> list[int]:
        return [self.pid, *children_of(self.pid)]

    def cpu_seconds(self) -> float:
        fields = [Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()
                  for pid in self.pids()]
        ticks = sum(int(f[11]) + int(f[12]) for f in fields)
        return ticks / os.sysconf("SC_CLK_TCK")

    def memory_mb(self) -> float:
        """PSS.  Only root may read it of mcpd's processes."""
        return sum(int(line.split()[1]) for pid in self.pids()
                   for line in Path(f"/proc/{pid}/smaps_rollup").open()
                   if line.startswith("Pss:")) / 1024

    def descriptors(self) -> int:
        return sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in self.pids())

    def headers(self) -> dict[str, str]:
        token = self.client.token
        return {"Content-Type": "application/json",
                "Accept": "application/json, text/event-stream",
                "MCP-Protocol-Version": "2025-06-18",
                **({"Authorization": f"Bearer {token}"} if token else {})}


@dataclass
class Result:
    calls: int
    per_second: float
    cpu_us: float  # the server's, for one call
    p99_ms: float


def right_reply(target: Target, call: Call) -> bytes:
    """The request and its reply, as wrk.lua reads them."""
    tool, arguments, texts = call
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call",
                       "params": {"name": tool, "arguments": arguments}})
    reply = target.client.http("POST", "/mcp", body, target.headers())
    if reply.status != 200 or not all(t.encode() in reply.body for t in texts):
        raise RuntimeError(f"{target.name}: {body} gave {reply.body[:500]!r}")
    return body.encode() + b"\n" + reply.body.replace(b"\n", b"\f") + b"\n"


def load(target: Target, calls: list[Call], seconds: int,
         close: bool = False) -> Result:
    """Sends the calls in turn.  Any wrong reply is an error."""
    headers = target.headers() | ({"Connection": "close"} if close else {})
    scheme = "https" if target.client.ca else "http"
    with tempfile.NamedTemporaryFile() as replies:
        replies.write(b"".join(right_reply(target, call) for call in calls))
        replies.flush()
        before = target.cpu_seconds()
        printed = subprocess.run(
            ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=30s",
             "-s", str(Path(__file__).with_name("wrk.lua")),
             f"{scheme}://127.0.0.1:{target.client.port}/mcp", "--",
             replies.name, *(f"{k}: {v}" for k, v in headers.items())],
            check=True, capture_output=True, text=True).stdout
        cpu = target.cpu_seconds() - before
    counts = json.loads(printed.splitlines()[-1])
    if counts["wrong"] > 0 or counts["right"] == 0:
        raise RuntimeError(f"{target.name}: {printed}")
    return Result(counts["right"], counts["right"] / counts["seconds"],
                  cpu * 1e6 / counts["right"], counts["p99_us"] / 1000)


def median(results: Sequence[Result]) -> Result:
    return sorted(results, key=lambda r: r.per_second)[len(results) // 2]


def milliseconds(action: Callable[[], object], runs: int = 9) -> float:
    """The median time that it takes."""
    return statistics.median(timeit.repeat(action, number=1, repeat=runs)) * 1e3


def print_row(*cells: str | float) -> None:
    print("| " + " | ".join(
        cell if isinstance(cell, str) else f"{cell:,.{1 if cell < 100 else 0}f}"
        for cell in cells) + " |", flush=True)


def print_head(*names: str) -> None:
    print()
    print_row(*names)
    print("|" + "---|" * len(names))
