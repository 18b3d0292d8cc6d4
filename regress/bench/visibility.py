#!/usr/bin/python3
"""Search and the barrier on the agency example with many messages.

Run it as "make bench BENCH=visibility", with MCPD_DB=mariadb for that server.
It prints three Markdown tables, and fails if a search gives other hits than a
plain scan or, on MySQL, misses its target.
"""

import argparse
import os
import statistics
import sys
import time
from typing import Any, Callable

from harness import Client, Example, Server

FLAVOR = os.environ.get("MCPD_DB", "mysql")
DOORS = """
trust 127.0.0.1 as director person "rei@example.com"
trust 127.0.0.2 as manager person "mio@example.com"
limit time 60
"""
RARE = ["幻のデモテープ", "Zephyrine", '"label says"']
COMMON = ["衣装", "data", "猫", "🌸", "c++"]
ABSENT = ["存在しない言葉"]
SCAN = ("SELECT id FROM agency.messages WHERE LOWER(body COLLATE utf8mb4_bin)"
        " LIKE %s ORDER BY id DESC LIMIT 20")
RARE_SHARE = 1 / 3  # of the scan's time
COMMON_MS = 100


def timed(action: Callable[[], Any], runs: int) -> tuple[float, Any]:
    """The median in milliseconds, after one run to warm up, and a result."""
    result = action()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        action()
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times), result


def search(server: Server, callers: list[Client], term: str, runs: int) -> bool:
    """Prints one row, and tells whether it meets its target."""
    pattern = "%" + term.strip('"').lower() + "%"
    scan, truth = timed(lambda: server.sql(SCAN, (pattern,)), runs)
    results = [timed(lambda: caller.call("search_messages", text=term), runs)
               for caller in callers]
    hits = [int(row[0]) for row in results[0][1]["hits"]["rows"]]
    if hits != [row[0] for row in truth]:
        sys.exit(f"{term}: the search and the scan disagree")
    times = [ms for ms, _ in results]
    print(f"| {term} | {len(hits)} | {scan:.0f} |",
          " | ".join(f"{ms:.0f}" for ms in times), "|", flush=True)
    if term in RARE:
        return max(times) < scan * RARE_SHARE
    return term in ABSENT or max(times) < COMMON_MS


def other_tools(callers: list[Client], runs: int) -> None:
    print("\n| tool | director, ms | manager, ms |\n|---|---|---|")
    channel = callers[1].call("list_channels")["rows"][0][0]
    calls: list[tuple[str, dict[str, str]]] = [
        ("search_messages", {"author": "Sakurai"}),
        ("get_messages", {"channel_id": channel}), ("list_channels", {}),
        ("get_channel_summary", {"channel_id": channel}),
        ("reply_network", {}), ("activity_stats", {})]
    for name, arguments in calls:
        times = [timed(lambda: caller.call(name, **arguments), runs)[0]
                 for caller in callers]
        print(f"| `{name}` | {times[0]:.0f} | {times[1]:.0f} |", flush=True)


def barrier(server: Server, manager: Client, runs: int) -> None:
    """Shows the manager ever more of the channels."""
    print("\n| visible messages | `query`, ms |\n|---|---|")
    channels = [row[0] for row in server.sql(
        "SELECT id FROM agency.channels WHERE kind <> 'category' ORDER BY id")]
    for count in 0, 1, 4, 10, len(channels):
        listed = ",".join(map(str, [0, *channels[:count]]))
        server.sql("CREATE OR REPLACE VIEW agency.channel_access AS SELECT"
                   " 'mio@example.com' AS email, id AS channel_id"
                   f" FROM agency.channels WHERE id IN ({listed})")
        time.sleep(3)  # for the change to count
        ms, rows = timed(lambda: manager.rows(
            "SELECT COUNT(*), MAX(CHAR_LENGTH(body)) FROM messages"), runs)
        print(f"| {rows[0][0]:,} | {ms:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", default="1000000")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    server = Server(FLAVOR, "--innodb-buffer-pool-size=1G")
    try:
        example = Example(server, "agency", "--messages", options.messages)
        server.sql("ANALYZE TABLE agency.messages")
        daemon = example.daemon(DOORS)
        try:
            manager = daemon.start().client(source="127.0.0.2")
            print("| term | hits | plain scan, ms | director, ms |"
                  " manager, ms |\n|---|---|---|---|---|")
            missed = [term for term in RARE + COMMON + ABSENT if not search(
                server, [daemon, manager], term, options.runs)]
            other_tools([daemon, manager], options.runs)
            barrier(server, manager, options.runs)
        finally:
            daemon.close()
    finally:
        server.close()
    if missed and FLAVOR == "mysql":
        sys.exit(f"too slow: {', '.join(missed)}")


if __name__ == "__main__":
    main()
