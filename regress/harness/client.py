"""A plain MCP client over HTTP, with exact numbers."""

import functools
import http.client
import json
import ssl
from dataclasses import dataclass
from decimal import Decimal
from email.message import Message
from pathlib import Path
from typing import Any, Optional


def parse(text: str | bytes) -> Any:
    """JSON, with fractions as Decimal so that no digit is lost."""
    return json.loads(text, parse_float=Decimal)


@functools.cache
def trusting(ca: Path) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=ca)


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    @property
    def json(self) -> Any:
        return parse(self.body)


class Failure(Exception):
    """A tool's result with isError."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.json = parse(text)
        self.type: str = self.json["type"]
        self.message: str = self.json["message"]


@dataclass
class Client:
    """Opens a connection for each request, so threads may share one."""

    port: int
    ca: Optional[Path] = None  # for HTTPS
    token: Optional[str] = None
    source: str = "127.0.0.1"  # any of 127/8, to be another caller
    host: str = "127.0.0.1"

    def connect(self) -> http.client.HTTPConnection:
        options: dict[str, Any] = {"timeout": 60,
                                   "source_address": (self.source, 0)}
        if self.ca is None:
            return http.client.HTTPConnection(self.host, self.port, **options)
        return http.client.HTTPSConnection(
            self.host, self.port, **options,
            context=trusting(self.ca))

    def http(self, method: str, path: str, body: str | bytes | None = None,
             headers: Optional[dict[str, str]] = None) -> Reply:
        connection = self.connect()
        try:
            connection.request(
                method, path, body.encode() if isinstance(body, str) else body,
                headers or {})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def post(self, message: Any,
             headers: Optional[dict[str, str]] = None) -> Reply:
        """Sends a JSON-RPC message, or a batch, to /mcp."""
        usual = {"Content-Type": "application/json", "User-Agent": "regress",
                 "Accept": "application/json, text/event-stream"}
        if not isinstance(message, list):
            usual["MCP-Protocol-Version"] = "2025-11-25"
        if self.token is not None:
            usual["Authorization"] = f"Bearer {self.token}"
        return self.http("POST", "/mcp", json.dumps(message),
                         usual | (headers or {}))

    def rpc(self, method: str, params: Any = None) -> Any:
        """The whole JSON-RPC response, with its result or error."""
        reply = self.post({"jsonrpc": "2.0", "id": 1, "method": method,
                           "params": params or {}})
        if reply.status != 200:
            raise RuntimeError(f"HTTP {reply.status}: {reply.body!r}")
        return reply.json

    def tools(self) -> dict[str, Any]:
        listed = self.rpc("tools/list")["result"]["tools"]
        return {tool["name"]: tool for tool in listed}

    def text(self, tool: str, /, **arguments: Any) -> str:
        """A tool's result as it was sent.  Raises Failure for isError."""
        response = self.rpc("tools/call",
                            {"name": tool, "arguments": arguments})
        if "result" not in response:
            raise RuntimeError(f"JSON-RPC error: {response}")
        (block,) = response["result"]["content"]
        if response["result"].get("isError"):
            raise Failure(block["text"])
        return str(block["text"])

    def call(self, tool: str, /, **arguments: Any) -> Any:
        return parse(self.text(tool, **arguments))

    def fails(self, tool: str, /, **arguments: Any) -> Failure:
        """The failure of a call that has to fail."""
        try:
            text = self.text(tool, **arguments)
        except Failure as failure:
            return failure
        raise AssertionError(f"{tool}({arguments}) gave {text[:500]}")

    def rows(self, sql: str, **arguments: Any) -> Any:
        return self.call("query", sql=sql, **arguments)["rows"]
