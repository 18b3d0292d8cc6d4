"""Load from wrk, and what it costs a server's processes."""

import json
import os
import resource
import statistics
import subprocess
import tempfile
import timeit
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterable, Sequence

from harness import Client
from harness.daemon import children_of

CONNECTIONS = 16

# What Claude Code speaks, and then sends with each call.
LATEST = "2026-07-28"
META = {f"io.modelcontextprotocol/{key}": value for key, value in {
    "protocolVersion": LATEST, "clientCapabilities": {"elicitation": {}},
    "clientInfo": {"name": "bench", "version": "1"}}.items()}

# A tool, its arguments, and texts that a right reply must all hold.
Call = tuple[str, dict[str, Any], list[str]]


def cpu_seconds(pids: Iterable[int]) -> float:
    fields = [Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()
              for pid in pids]
    return sum(int(f[11]) + int(f[12]) for f in fields) / os.sysconf(
        "SC_CLK_TCK")


@dataclass
class Target:
    name: str
    client: Client
    pid: int  # of the process at the top
    query_tool: str = "query"
    revision: str = "2025-06-18"

    def pids(self) -> list[int]:
        return [self.pid, *children_of(self.pid)]

    def memory_mb(self) -> float:
        """PSS.  Only root may read it of mcpd's processes."""
        return sum(int(line.split()[1]) for pid in self.pids()
                   for line in Path(f"/proc/{pid}/smaps_rollup").open()
                   if line.startswith("Pss:")) / 1024

    def descriptors(self) -> int:
        return sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in self.pids())

    def headers(self, tool: str = "") -> dict[str, str]:
        token = self.client.token
        return {"Content-Type": "application/json",
                "Accept": "application/json, text/event-stream",
                "MCP-Protocol-Version": self.revision,
                **({"Mcp-Method": "tools/call", "Mcp-Name": tool}
                   if self.revision == LATEST else {}),
                **({"Authorization": f"Bearer {token}"} if token else {})}


@dataclass
class Result:
    calls: int
    per_second: float
    p99_ms: float
    cpu_us: float  # the server's, for one call
    mysql_us: float
    wrk_us: float


def right_reply(target: Target, call: Call) -> bytes:
    """The request and its reply, as wrk.lua reads them."""
    tool, arguments, texts = call
    params = {"name": tool, "arguments": arguments,
              **({"_meta": META} if target.revision == LATEST else {})}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call",
                       "params": params})
    reply = target.client.http("POST", "/mcp", body, target.headers(tool))
    if reply.status != 200 or not all(t.encode() in reply.body for t in texts):
        raise RuntimeError(f"{target.name}: {body} gave {reply.body[:500]!r}")
    return body.encode() + b"\n" + reply.body.replace(b"\n", b"\f") + b"\n"


def spent(target: Target, mysql: Sequence[int]) -> list[float]:
    """Seconds of CPU so far: the server's, MySQL's and wrk's."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    return [cpu_seconds(target.pids()), cpu_seconds(mysql),
            ended.ru_utime + ended.ru_stime]


def load(target: Target, calls: list[Call], seconds: int,
         close: bool = False, mysql: Sequence[int] = ()) -> Result:
    """Sends the calls in turn.  Any wrong reply is an error."""
    headers = target.headers(calls[0][0])
    if close:
        headers["Connection"] = "close"
    scheme = "https" if target.client.ca else "http"
    with tempfile.NamedTemporaryFile() as replies:
        replies.write(b"".join(right_reply(target, call) for call in calls))
        replies.flush()
        before = spent(target, mysql)
        printed = subprocess.run(
            ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=30s",
             "-s", str(Path(__file__).with_name("wrk.lua")),
             f"{scheme}://127.0.0.1:{target.client.port}/mcp", "--",
             replies.name, *(f"{k}: {v}" for k, v in headers.items())],
            check=True, capture_output=True, text=True).stdout
        after = spent(target, mysql)
    counts = json.loads(printed.splitlines()[-1])
    if counts["wrong"] > 0 or counts["right"] == 0:
        raise RuntimeError(f"{target.name}: {printed}")
    return Result(counts["right"], counts["right"] / counts["seconds"],
                  counts["p99_us"] / 1000,
                  *((b - a) * 1e6 / counts["right"]
                    for a, b in zip(before, after)))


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
