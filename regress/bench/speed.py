"""mcpd beside its peers and the bare statement, on one MySQL in one run."""

import contextlib
import statistics
import subprocess

import films
import peers
from harness import OBJ, Server
from wrk import (CONNECTIONS, Result, Target, load, median, milliseconds,
                 print_head, print_row, right_reply)

SECONDS = 2
ROUNDS = 5


def bare(server: Server, sql: str) -> float:
    return float(subprocess.run(
        [OBJ / "bench/bare", str(server.port), films.PASSWORD, sql,
         str(CONNECTIONS), str(SECONDS)], check=True,
        stdout=subprocess.PIPE).stdout)


def measure(server: Server, targets: list[Target]) -> None:
    """In turns, as a shared machine's speed drifts from minute to minute."""
    loads = {target.name: [*map(films.calls, films.STATEMENTS),
                           films.calls("one_film", target.query_tool)]
             for target in targets}
    floors: list[list[float]] = []
    rounds: dict[str, list[list[Result]]] = {name: [] for name in loads}
    for _ in range(ROUNDS + 1):
        floors.append([bare(server, sql) for sql in films.STATEMENTS.values()])
        for target in targets:
            rounds[target.name].append(
                [load(target, calls, SECONDS) for calls in loads[target.name]])

    # The first round only fills pools and warms compilers.
    print_row("bare statement",
              *(statistics.median(rates) for rates in zip(*floors[1:])))
    for target in targets:
        one, hundred, free = map(median, zip(*rounds[target.name][1:]))
        call = loads[target.name][0][0]
        print_row(target.name, one.per_second, hundred.per_second, one.cpu_us,
                  hundred.cpu_us, one.p99_ms, hundred.p99_ms, free.per_second,
                  milliseconds(lambda: right_reply(target, call), 201),
                  target.memory_mb())


def main() -> None:
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(contextlib.closing(Server("mysql")))
        films.create(server)
        print_head("", "1 row/s", "100 rows/s", "CPU us, 1", "CPU us, 100",
                   "p99 ms, 1", "p99 ms, 100", "free SQL/s",
                   "new connection, ms", "PSS MB")
        measure(server, [stack.enter_context(films.mcpd(server)),
                         stack.enter_context(peers.toolbox(server)),
                         stack.enter_context(peers.dbhub(server))])


if __name__ == "__main__":
    main()
