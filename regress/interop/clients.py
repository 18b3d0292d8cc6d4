"""Running Node scripts and the real Claude Code, as "make clients" installs.

Claude Code runs with an empty home and environment, and only under ./isolate.
Its model is a script on loopback, so it needs no account.
"""

import json
import os
import pty
import re
import select
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness.util import CACHE, wait_for

HERE = Path(__file__).parent
NODE = CACHE / "node/bin/node"
MODULES = CACHE / "npm/node_modules"
SECONDS = 180


def environment(ca=None, **more):
    """All that a client is told.  Scripts find packages with require()."""
    if not NODE.exists() or not MODULES.exists():
        raise FileNotFoundError("the clients are missing; run: make clients")
    return {"PATH": f"{NODE.parent}:/usr/bin:/bin", "NODE_PATH": str(MODULES),
            **({"NODE_EXTRA_CA_CERTS": str(ca)} if ca else {}), **more}


def start_node(script, *arguments, ca=None, env=None, **popen):
    """Starts a script of this folder, such as a server.  Stop it yourself."""
    return subprocess.Popen([NODE, HERE / script, *map(str, arguments)],
                            env=environment(ca, **(env or {})), text=True,
                            **popen)


def node(script, *arguments, ca=None, env=None):
    """Runs a script, which must succeed, and gives the JSON that it prints."""
    done = subprocess.run([NODE, HERE / script, *map(str, arguments)],
                          env=environment(ca, **(env or {})), text=True,
                          capture_output=True, timeout=SECONDS)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


class Model(ThreadingHTTPServer):
    """Stands in for the Messages API: makes the given calls, then stops.

    Each turn is a list of (tool, arguments), to be called at once.
    """

    def __init__(self, turns):
        super().__init__(("127.0.0.1", 0), ModelHandler)
        self.turns = turns
        self.requests = []

    def results(self):
        """The tool_result blocks that the model was shown, in call order."""
        blocks = [block for message in self.requests[-1]["messages"]
                  if isinstance(message["content"], list)
                  for block in message["content"]
                  if block["type"] == "tool_result"]
        return sorted(blocks, key=lambda block: block["tool_use_id"])

    def events(self, request):
        turn = sum(m["role"] == "assistant" for m in request["messages"])
        calls = []
        if request.get("tools"):
            self.requests.append(request)
            calls = self.turns[turn] if turn < len(self.turns) else []
        usage = {"input_tokens": 1, "output_tokens": 1}
        yield {"type": "message_start", "message": {
            "id": f"msg_{turn}", "type": "message", "role": "assistant",
            "model": request["model"], "content": [], "usage": usage}}
        blocks = [({"type": "tool_use", "id": f"toolu_{turn:03}_{i:03}",
                    "name": name, "input": {}},
                   {"type": "input_json_delta",
                    "partial_json": json.dumps(arguments)})
                  for i, (name, arguments) in enumerate(calls)]
        last = ({"type": "text", "text": ""},
                {"type": "text_delta", "text": "done"})
        for i, (block, delta) in enumerate(blocks or [last]):
            yield {"type": "content_block_start", "index": i,
                   "content_block": block}
            yield {"type": "content_block_delta", "index": i, "delta": delta}
            yield {"type": "content_block_stop", "index": i}
        yield {"type": "message_delta", "usage": usage, "delta": {
            "stop_reason": "tool_use" if calls else "end_turn"}}
        yield {"type": "message_stop"}


class ModelHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.split("?")[0] != "/v1/messages":
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in self.server.events(json.loads(body)):
            self.wfile.write(f"event: {event['type']}\n"
                             f"data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *arguments):
        pass


class Terminal:
    """A command on a pty, to use in a with statement."""

    def __init__(self, command, **popen):
        self.fd, other = pty.openpty()
        self.process = subprocess.Popen(command, stdin=other, stdout=other,
                                        stderr=other, **popen)
        os.close(other)
        self.output = ""

    def __enter__(self):
        return self

    def __exit__(self, *error):
        print(self.output)
        self.process.kill()
        self.process.wait()
        os.close(self.fd)

    def expect(self, pattern):
        """Waits for the output to match, and gives the match."""
        def matched():
            try:
                while select.select([self.fd], [], [], 0)[0]:
                    self.output += os.read(self.fd, 65536).decode(
                        errors="replace")
            except OSError:
                return re.search(pattern, self.output) or self.ended(pattern)
            return re.search(pattern, self.output)

        return wait_for(matched, pattern, SECONDS)

    def ended(self, pattern):
        raise AssertionError(f"ended without {pattern}:\n{self.output}")

    def send(self, line):
        os.write(self.fd, line.encode() + b"\r")


class Claude:
    """Claude Code with a home of its own, which lasts as long as this does."""

    def __init__(self, ca=None):
        links = subprocess.check_output(["ip", "-brief", "link", "show", "up"])
        if [line.split()[0] for line in links.splitlines()] != [b"lo"]:
            raise RuntimeError("run this under regress/interop/isolate")
        self.folder = tempfile.TemporaryDirectory(prefix="mcpd-claude-")
        self.home = Path(self.folder.name)
        self.program = MODULES / ".bin/claude"
        self.env = environment(
            ca, HOME=str(self.home), TMPDIR=str(self.home),
            DISABLE_AUTOUPDATER="1",
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1")

    def run(self, *arguments, **env):
        """Gives what it printed.  It exits with 0 after most failures too."""
        done = subprocess.run(
            [self.program, *map(str, arguments)], env=self.env | env,
            cwd=self.home, stdin=subprocess.DEVNULL, capture_output=True,
            text=True, timeout=SECONDS)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def add(self, name, url, token=None):
        header = ["--header", f"Authorization: Bearer {token}"]
        self.run("mcp", "add", "--transport", "http", name, url,
                 *(header if token else []))

    def terminal(self, *arguments):
        """For "mcp login NAME --no-browser", which needs one."""
        return Terminal([self.program, *arguments], env=self.env,
                        cwd=self.home)

    def converse(self, server, *turns):
        """Has the model call a server's tools, and gives the Model."""
        named = [[(f"mcp__{server}__{tool}", arguments)
                  for tool, arguments in turn] for turn in turns]
        with Model(named) as model:
            threading.Thread(target=model.serve_forever, daemon=True).start()
            try:
                self.run("-p", "go", "--allowedTools", f"mcp__{server}",
                         ANTHROPIC_API_KEY="dummy", ANTHROPIC_BASE_URL=(
                             f"http://127.0.0.1:{model.server_port}"))
            finally:
                model.shutdown()
        return model

    def call(self, server, tool, **arguments):
        """The text that the model is shown for one call."""
        (result,) = self.converse(server, [(tool, arguments)]).results()
        return text_of(result)


def text_of(result):
    """A result's one line, without the hints that Claude Code adds to it."""
    content = result["content"]
    text = content if isinstance(content, str) else content[0]["text"]
    return text.split("\n")[0]
