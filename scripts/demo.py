"""Runs an example on a private MariaDB until Ctrl-C.  See "make demo"."""

import contextlib
import json
import os
import signal
import sys
import tempfile
import textwrap
from types import FrameType
from typing import Any, NoReturn, Optional

from harness import Daemon, Example, Server
from harness.daemon import children_of
from harness.example import EXAMPLES

SHOWN_MAX = 1500
ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def say(text: str) -> None:
    print(text, flush=True)


def end(number: int, frame: Optional[FrameType]) -> NoReturn:
    """Unwinds once, so that a second Ctrl-C cannot cut the cleaning short."""
    for ending in ENDINGS:
        signal.signal(ending, signal.SIG_IGN)
    sys.exit(0)


def end_children() -> None:
    for pid in children_of(os.getpid()):
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


def show_answer(daemon: Daemon, demo: Any) -> None:
    answer = daemon.text(demo["tool"], **demo["arguments"])
    arguments = json.dumps(demo["arguments"], ensure_ascii=False)
    shown = answer[:SHOWN_MAX] + (" ..." if len(answer) > SHOWN_MAX else "")
    say(f"\nAsked:   {demo['question']}")
    say(f"Call:    {demo['tool']} {arguments}")
    say(f"Answer:  {shown}")


def show_how_to_connect(daemon: Daemon, name: str) -> None:
    say(textwrap.dedent(f"""
        mcpd is serving.  In another terminal:

            export NODE_EXTRA_CA_CERTS={daemon.ca}
            claude mcp add --transport http {name} {daemon.url}/mcp
            claude

        Its config, log and audit.log are in {daemon.folder}.
        Ctrl-C stops everything and removes it."""))


def main(name: str) -> None:
    names = sorted(path.name for path in EXAMPLES.iterdir() if path.is_dir())
    if name not in names:
        sys.exit(f"There is no example {name!r}.  Choose: {', '.join(names)}")
    for ending in ENDINGS:
        signal.signal(ending, end)
    with contextlib.ExitStack() as cleanup:
        # For what Ctrl-C finds half made, which nothing else would close.
        tempfile.tempdir = cleanup.enter_context(
            tempfile.TemporaryDirectory(prefix="demo-"))
        os.chmod(tempfile.tempdir, 0o711)
        cleanup.callback(end_children)
        say(f"Starting a private MariaDB with the {name} example's data")
        server = cleanup.enter_context(contextlib.closing(Server("mariadb")))
        example = Example(server, name)
        daemon = cleanup.enter_context(
            contextlib.closing(example.daemon(tls=True, limited=True)))
        show_answer(daemon.start(), example.demo)
        show_how_to_connect(daemon, name)
        assert daemon.process is not None
        daemon.process.wait()
        sys.exit(f"mcpd ended:\n{daemon.log()}")


if __name__ == "__main__":
    main(sys.argv[1])
