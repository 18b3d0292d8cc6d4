"""A disk that fills up under the audit file."""

import json
import subprocess
from pathlib import Path

import pytest

from harness import wait_for
from load import Load
from namespaces import needs_namespaces, with_private_mounts
from puppet.site import Site


@pytest.fixture
def disk(tmp_path):
    """A small file system, reached through the process that has it mounted."""
    with subprocess.Popen(with_private_mounts(
            'mount -t tmpfs -o size=16m small "$1"; echo; exec cat', tmp_path),
            stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"\n"
        yield Path(f"/proc/{holder.pid}/root{tmp_path}")


def fill(disk):
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(16 << 20))


@needs_namespaces
def test_no_call_runs_unaudited(disk, mcpd, db):
    site = Site(db)
    daemon = mcpd(site.conf(f'audit "{disk}/audit.log"'), site.files, tls=True)
    scribe = daemon.client(source="127.0.0.2")
    with Load(daemon) as load:
        fill(disk)
        wait_for(lambda: len(load.failures) > 10)
        assert scribe.fails("add_note", body="unaudited").type in (
            "retriable", "server-error")
        assert daemon.ctl("call", "query", "sql=SELECT 1").returncode == 1
        daemon.reload()
        daemon.fails("query", sql="SELECT 1")

        wait_for(lambda: (disk / "audit.log").read_bytes().endswith(b"\n"))
        (disk / "filler").unlink()
        load.advance()
        scribe.call("add_note", body="audited")
    assert db.sql("SELECT body FROM notes") == (("audited",),)
    assert all("audit" in failure["message"] for failure in load.failures)

    # The line that was cut short spoils no other.
    calls = damaged = 0
    for line in (disk / "audit.log").read_text().splitlines():
        try:
            calls += json.loads(line)["event"] == "call"
        except ValueError:
            damaged += line != ""
    assert damaged <= 1
    assert calls == sum(load.answers) + 1
