"""Private database servers and daemons, for the tests, demo and benchmarks.

MCPD_DB picks the server, mariadb or mysql.  MCPD_OBJ is the build folder.
"""

from .client import Client, Failure, Reply
from .daemon import Daemon
from .example import Example
from .server import Server
from .util import (CACHE, FLAVOR, OBJ, ROOT, free_port, make_certificate,
                   wait_for, write_secret)

__all__ = ["CACHE", "FLAVOR", "OBJ", "ROOT", "Client", "Daemon", "Example",
           "Failure", "Reply", "Server", "free_port", "make_certificate",
           "wait_for", "write_secret"]
