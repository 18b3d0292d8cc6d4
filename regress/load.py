"""Callers that keep a daemon busy, and check every answer."""

import http.client
import json
import threading

from harness import wait_for

HEADERS = {"Content-Type": "application/json",
           "MCP-Protocol-Version": "2025-11-25"}


class Load:
    """Half of the callers keep their connections, and half do not.

    A wrong answer fails the test.  A call that fails is listed in .failures.
    """

    def __init__(self, client, callers=4):
        self.client = client
        self.failures, self.wrong = [], []
        self.answers = [0] * callers
        self.done = threading.Event()
        self.threads = [threading.Thread(target=self._call, args=(i,))
                        for i in range(callers)]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        self.advance()
        return self

    def __exit__(self, *error):
        self.done.set()
        for thread in self.threads:
            thread.join()
        assert self.wrong == []

    def advance(self):
        """Returns once every caller has had a new right answer."""
        before = list(self.answers)
        wait_for(lambda: all(now > then + 1 for now, then
                             in zip(self.answers, before)), "answers")

    def _call(self, caller):
        connection = self.client.connect()
        number = caller
        while not self.done.wait(0.005):
            number += len(self.answers)
            try:
                self._ask(connection, caller, number)
            except (OSError, http.client.HTTPException) as error:
                self.failures.append(error)
                connection.close()
            except Exception as error:
                self.wrong.append(error)
            if caller % 2:
                connection.close()
        connection.close()

    def _ask(self, connection, caller, number):
        connection.request("POST", "/mcp", json.dumps({
            "jsonrpc": "2.0", "id": number, "method": "tools/call",
            "params": {"name": "query", "arguments": {
                "sql": f"SELECT {number} + 1"}}}).encode(), HEADERS)
        reply = json.loads(connection.getresponse().read())
        assert reply["id"] == number
        answer = json.loads(reply["result"]["content"][0]["text"])
        if reply["result"]["isError"]:
            self.failures.append(answer)
        else:
            assert answer["rows"] == [[number + 1]]
            self.answers[caller] += 1
