"""A million mixed calls, with mcpd's memory and descriptors along the way."""

import contextlib

import films
from harness import Server
from wrk import Call, load, print_head, print_row

TOTAL = 1_000_000
STEPS = 5

# What is still flat, from the first fifth of the calls on.  The pools of
# connections to MySQL come and go within so many descriptors.
GROWTH_MB = 2
GROWTH_DESCRIPTORS = 64

FAILURES: list[Call] = [
    ("one_film", {"id": "seven"}, ["validation-failed"]),
    ("query", {"sql": "SELECT SLEEP(1)"}, ["permission-denied"]),
    ("query", {"sql": "SELECT FROM film"}, ["SQL syntax"]),
    ("absent", {}, ["Unknown tool"]),
]
CUT: list[Call] = [
    ("query", {"sql": "SELECT id FROM film LIMIT 900", "limit": 3},
     ["warnings"]),
    ("query", {"sql": "SELECT REPEAT('x', 100000)"}, ["warnings"]),
]


def main() -> None:
    mix = (films.calls("one_film") + films.calls("hundred_films")[:5]
           + films.calls("one_film", "query")[:10] + FAILURES * 2 + CUT)
    with contextlib.closing(Server("mysql")) as server:
        films.create(server)
        with films.mcpd(server) as target:
            print_head("calls", "PSS MB", "descriptors")
            calls, sizes = 0, []
            for step in range(STEPS + 1):
                while calls <= TOTAL * step // STEPS:
                    calls += load(target, mix, 5).calls
                    calls += load(target, mix, 1, close=True).calls
                sizes.append((target.memory_mb(), target.descriptors()))
                print_row(calls, sizes[-1][0], str(sizes[-1][1]))
    (memory, descriptors), *later = sizes[1:]
    if any(m > memory + GROWTH_MB or d > descriptors + GROWTH_DESCRIPTORS
           for m, d in later):
        raise SystemExit("mcpd's memory or descriptors grew")


if __name__ == "__main__":
    main()
