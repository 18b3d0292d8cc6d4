"""The benchmarks' table, their two statements, and mcpd serving them."""

import contextlib
import random
from typing import Iterator, Optional

from harness import Daemon, Server
from wrk import Call, Target

PASSWORD = "bench"
COUNT = 1000
WORDS = ("a brave quiet epic drama of the dog and her teacher who must outrun "
         "find chase an astronaut in ancient canyon boat winter").split()

# By the tool's name; "?" is a film's id.
STATEMENTS = {
    "one_film": "SELECT * FROM film WHERE id = ?",
    "hundred_films": "SELECT * FROM film WHERE id >= ? ORDER BY id LIMIT 100",
}


def title(number: int) -> str:
    return f"FILM NUMBER {number:04}"


def create(server: Server) -> None:
    """Thirteen columns and some 220 bytes a row, as in Sakila's film."""
    rng = random.Random(1)
    rows = ",".join(
        f"({n}, '{title(n)}', '{' '.join(rng.choices(WORDS, k=17))}', 2006, 1, "
        f"NULL, {rng.randint(3, 7)}, {rng.randint(0, 4)}.99, "
        f"{rng.randint(46, 185)}, {rng.randint(9, 29)}.99, "
        f"{rng.randint(1, 5)}, {rng.randint(1, 15)}, '2026-02-15 05:03:42')"
        for n in range(1, COUNT + 1))
    server.sql(f"""
        CREATE DATABASE films; USE films;
        CREATE TABLE film (id SMALLINT UNSIGNED PRIMARY KEY, title VARCHAR(128),
            description TEXT, release_year YEAR, language_id TINYINT UNSIGNED,
            original_language_id TINYINT UNSIGNED, rental_days TINYINT UNSIGNED,
            rental_rate DECIMAL(4,2), minutes SMALLINT UNSIGNED,
            replacement_cost DECIMAL(5,2),
            rating ENUM('G','PG','PG-13','R','NC-17'),
            features SET('Trailers','Commentaries','Deleted Scenes','Extras'),
            last_update TIMESTAMP);
        INSERT INTO film VALUES {rows};
        CREATE USER bench@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';
        GRANT SELECT ON films.* TO bench@'127.0.0.1'""")


def calls(statement: str, query_tool: Optional[str] = None) -> list[Call]:
    """For 50 ids, by the statement's own tool or as free SQL."""
    rows = 1 if statement == "one_film" else 100
    return [(query_tool or statement,
             {"sql": STATEMENTS[statement].replace("?", str(first))}
             if query_tool else {"id": first},
             [title(first + n) for n in range(rows)])
            for first in range(1, COUNT - 100, 18)]


def tool(name: str, statement: str) -> str:
    return (f'tool {name} {{\ndescription "Films by id."\nallow staff\n'
            f'param id integer "The id"\n'
            f'sql "{STATEMENTS[statement].replace("?", ":id")}"\n}}\n')


def daemon(server: Server, more: str = "") -> Daemon:
    return Daemon(
        f'{more}\nrole staff\ndatabase films {{\n'
        f'host "127.0.0.1" port {server.port}\n'
        f'reader "bench" password file "reader.pw"\nquery allow staff\n}}\n'
        + "".join(tool(name, name) for name in STATEMENTS),
        {"reader.pw": PASSWORD}, tls=True)


def target(started: Daemon) -> Target:
    """As deployed: HTTPS, a bearer token, sandbox and audit file."""
    added = started.ctl("token", "add", "bench", "staff")
    added.check_returncode()
    assert started.process is not None
    return Target("mcpd", started.client(token=added.stdout.strip()),
                  started.process.pid)


@contextlib.contextmanager
def mcpd(server: Server) -> Iterator[Target]:
    with contextlib.closing(daemon(server)) as made:
        yield target(made.start())
