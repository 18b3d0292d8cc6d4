"""What ten times the usual size costs: connections, tools, tables, tokens."""

import contextlib
import resource
import time
from typing import Iterator

import films
from fill_store import fill
from harness import Daemon, Server
from wrk import Target, load, milliseconds, print_head, print_row

SECONDS = 3


@contextlib.contextmanager
def timed_start(daemon: Daemon) -> Iterator[tuple[Target, float]]:
    """The daemon, and the milliseconds until it was ready."""
    with contextlib.closing(daemon):
        before = time.monotonic()
        daemon.start()
        took = (time.monotonic() - before) * 1000
        yield films.target(daemon), took


def report(size: str, target: Target, what: str, took: float) -> None:
    result = load(target, films.calls("one_film"), SECONDS)
    print_row(size, result.per_second, target.memory_mb(), what, took)


def connections(server: Server, count: int) -> None:
    with films.mcpd(server) as target, contextlib.ExitStack() as stack:
        for _ in range(count):
            idle = stack.enter_context(
                contextlib.closing(target.client.connect()))
            idle.request("POST", "/mcp", '{"jsonrpc":"2.0","id":1,'
                         '"method":"ping"}', target.headers())
            idle.getresponse().read()
        report(f"{count:,} idle connections", target, "one more",
               milliseconds(lambda: target.client.rpc("ping")))


def tools(server: Server, count: int) -> None:
    more = "".join(films.tool(f"film_{n}", "one_film") for n in range(count))
    with timed_start(films.daemon(server, more)) as (target, took):
        report(f"{count:,} tools", target, f"tools/list (start: {took:.0f} ms)",
               milliseconds(target.client.tools))


def tables(server: Server, count: int) -> None:
    server.sql("".join(
        f"CREATE TABLE IF NOT EXISTS table_{n} (id INT PRIMARY KEY, "
        "name VARCHAR(20), made DATE, amount DECIMAL(8,2));"
        for n in range(count)), database="films")
    with films.mcpd(server) as target:
        report(f"{count:,} tables", target, "describe_data",
               milliseconds(lambda: target.client.call("describe_data")))


def tokens(server: Server, count: int) -> None:
    daemon = films.daemon(server)
    with timed_start(daemon) as (target, _):
        filled = fill(daemon.folder / "state/store/store.db", "staff", count)
        target.client.token = filled[-1]
        report(f"{count:,} tokens", target, "reload",
               milliseconds(daemon.reload, 3))


def main() -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with contextlib.closing(Server("mysql")) as server:
        films.create(server)
        print_head("with", "1 row/s", "PSS MB", "also", "ms")
        for measure, usual in ((connections, 100), (tools, 50),
                               (tokens, 10_000), (tables, 200)):
            measure(server, usual)
            measure(server, usual * 10)


if __name__ == "__main__":
    main()
