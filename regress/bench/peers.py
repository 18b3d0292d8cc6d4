"""Google's MCP Toolbox and DBHub, serving the same statements on loopback."""

import contextlib
import json
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

from films import PASSWORD, STATEMENTS
from harness import CACHE, Client, Server, free_port, make_certificate, wait_for
from wrk import Target

MODULES = CACHE / "peers/node_modules"


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def running(name: str, client: Client, folder: Path,
            command: list[str]) -> Iterator[Target]:
    with open(folder / "log", "wb") as log, subprocess.Popen(
            command, cwd=folder, stdout=log, stderr=log,
            env={"HOME": str(folder)}) as process:
        try:
            wait_for(lambda: process.poll() is not None
                     or listening(client.port), name)
            if process.returncode is not None:
                raise RuntimeError((folder / "log").read_text())
            yield Target(name, client, process.pid, "execute_sql")
        finally:
            process.kill()


@contextlib.contextmanager
def toolbox(server: Server) -> Iterator[Target]:
    tools: dict[str, object] = {
        name: {"kind": "mysql-sql", "source": "films", "statement": sql,
               "description": "Films by id.", "parameters": [
                   {"name": "id", "type": "integer", "description": "The id"}]}
        for name, sql in STATEMENTS.items()}
    tools["execute_sql"] = {"kind": "mysql-execute-sql", "source": "films",
                            "description": "Free SQL."}
    source = {"kind": "mysql", "host": "127.0.0.1", "port": str(server.port),
              "database": "films", "user": "bench", "password": PASSWORD}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "tools.yaml").write_text(
            json.dumps({"sources": {"films": source}, "tools": tools}))
        client = Client(free_port(), make_certificate(folder))
        with running("Toolbox", client, folder, [
                str(next(MODULES.glob("@toolbox-sdk/server-*/bin/toolbox"))),
                "--config=tools.yaml", "--address=127.0.0.1",
                f"--port={client.port}", "--tls-cert=tls.crt",
                "--tls-key=tls.key", "--disable-version-check",
                "--disable-reload", "--log-level=ERROR"]) as target:
            yield target


@contextlib.contextmanager
def dbhub(server: Server) -> Iterator[Target]:
    """It has no TLS."""
    config = (f'[[sources]]\nid = "films"\ndsn = "mysql://bench:{PASSWORD}'
              f'@127.0.0.1:{server.port}/films"\n'
              '[[tools]]\nname = "execute_sql"\nsource = "films"\n'
              'readonly = true\n')
    for tool, sql in STATEMENTS.items():
        config += (f'[[tools]]\nname = "{tool}"\nsource = "films"\n'
                   f'description = "Films by id."\nstatement = "{sql}"\n'
                   '[[tools.parameters]]\nname = "id"\ntype = "integer"\n'
                   'description = "The id"\n')
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "dbhub.toml").write_text(config)
        client = Client(free_port())
        with running("DBHub", client, folder, [
                str(CACHE / "node/bin/node"),
                str(MODULES / "@bytebase/dbhub/dist/index.js"),
                "--config=dbhub.toml", "--transport=http", "--host=127.0.0.1",
                f"--port={client.port}"]) as target:
            yield target
