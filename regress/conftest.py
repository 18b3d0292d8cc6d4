"""Fixtures for the black-box tests.  harness/ has the classes behind them."""

import itertools
import os
from contextlib import suppress

import pytest
from pymysql import OperationalError

from harness import Daemon, Example, Server

NUMBERS = itertools.count(1)


class Schema:
    """A new, empty schema with an account that can only read it."""

    def __init__(self, server):
        self.server = server
        self.name = f"shop{next(NUMBERS)}"
        self.reader = f"{self.name}_reader"
        self.password = f"pw-{os.urandom(8).hex()}"
        self.files = {"reader.pw": self.password + "\n"}
        server.sql(f"CREATE DATABASE {self.name} CHARACTER SET utf8mb4")
        self.account(self.reader, self.password, "SELECT")

    def account(self, user, password, rights=None, on="*"):
        self.server.sql(f"CREATE USER {user}@localhost IDENTIFIED BY %s",
                        (password,))
        if rights:
            self.server.sql(
                f"GRANT {rights} ON {self.name}.{on} TO {user}@localhost")

    def sql(self, text, arguments=None):
        """Runs statements in the schema as root; gives the last one's rows."""
        return self.server.sql(text, arguments, self.name)

    def kill_connections(self):
        """Those of every account that is named after it."""
        for (number,) in self.sql(
                "SELECT ID FROM information_schema.PROCESSLIST "
                "WHERE USER LIKE %s", (f"{self.name}\\_%",)):
            with suppress(OperationalError):  # it has just gone
                self.sql(f"KILL {number}")

    def block(self, inside="query allow staff"):
        """Its database block, which needs self.files."""
        return (f'database {self.name} {{\n\tsocket "{self.server.socket}"\n'
                f'\treader "{self.reader}" password file "reader.pw"\n'
                f'\t{inside}\n}}\n')

    def conf(self, more="", inside="query allow staff"):
        """A whole config in which 127.0.0.1 is staff.  "more" comes first."""
        return (f"{more}\nrole staff\ntrust 127.0.0.1 as staff\n"
                + self.block(inside))


@pytest.fixture(scope="session")
def server():
    """The worker's shared server.  To stop or kill one, make a Server."""
    shared = Server()
    yield shared
    shared.close()


@pytest.fixture
def new_york(monkeypatch):
    """A schema on a server of its own, whose clocks change."""
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "America/New_York")
        own = Server()
    yield Schema(own)
    own.close()


def daemons():
    """mcpd(conf, files, tls=False, start=True) gives a Daemon."""
    made = []

    def make(conf, files=None, start=True, **options):
        daemon = conf if isinstance(conf, Daemon) else Daemon(
            conf, files, **options)
        made.append(daemon)
        return daemon.start() if start else daemon

    yield make
    errors = []
    for daemon in made:
        print(daemon.log()[-4000:])
        try:
            daemon.close()
        except Exception as error:
            errors.append(error)
    if errors:
        raise errors[0]


def schema(server):
    return Schema(server)


mcpd = pytest.fixture(daemons, name="mcpd")
module_mcpd = pytest.fixture(daemons, name="module_mcpd", scope="module")
db = pytest.fixture(schema, name="db")
module_db = pytest.fixture(schema, name="module_db", scope="module")


@pytest.fixture(scope="module")
def example(server):
    """example("board", *options) loads one afresh; run mcpd(it.daemon())."""
    return lambda name, *options: Example(server, name, *options)
