"""mcpd beside its peers and the bare statement, on one MySQL in one run."""

import contextlib
import subprocess

import films
import peers
from harness import OBJ, Server
from wrk import (CONNECTIONS, Target, load, median, milliseconds, print_head,
                 print_row, right_reply)

SECONDS = 4


def bare(server: Server, sql: str) -> float:
    return float(subprocess.run(
        [OBJ / "bench/bare", str(server.port), films.PASSWORD, sql,
         str(CONNECTIONS), str(SECONDS)], check=True,
        stdout=subprocess.PIPE).stdout)


def measure(target: Target, query_tool: str) -> None:
    one, hundred = (films.calls(name) for name in films.STATEMENTS)
    free = films.calls("one_film", query_tool)
    load(target, one + hundred + free, SECONDS)  # for pools and compilers
    small = median(lambda: load(target, one, SECONDS))
    large = median(lambda: load(target, hundred, SECONDS))
    memory = target.memory_mb()
    query = median(lambda: load(target, free, SECONDS))
    fresh = milliseconds(lambda: right_reply(target, one[0]), 201)
    print_row(target.name, small.per_second, large.per_second, small.cpu_us,
              large.cpu_us, small.p99_ms, large.p99_ms, query.per_second,
              fresh, memory)


def main() -> None:
    with contextlib.closing(Server("mysql")) as server:
        films.create(server)
        print_head("", "1 row/s", "100 rows/s", "CPU us, 1", "CPU us, 100",
                   "p99 ms, 1", "p99 ms, 100", "free SQL/s",
                   "new connection, ms", "PSS MB")
        print_row("bare statement",
                  *(bare(server, sql) for sql in films.STATEMENTS.values()))
        for start, query_tool in ((films.mcpd, "query"),
                                  (peers.toolbox, "execute_sql"),
                                  (peers.dbhub, "execute_sql")):
            with start(server) as target:
                measure(target, query_tool)


if __name__ == "__main__":
    main()
