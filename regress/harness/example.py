"""One of etc/examples/, loaded into a server as its README says."""

import json
import re
import secrets
import subprocess
import sys
from typing import Any

from .daemon import Daemon
from .server import Server
from .util import ROOT

EXAMPLES = ROOT / "etc/examples"
SECRETS: dict[tuple[str, str], str] = {}


class Example:
    """The example's schema, data and accounts.  Options go to generate.py."""

    def __init__(self, server: Server, name: str, *options: str) -> None:
        self.server = server
        self.name = name
        self.folder = EXAMPLES / name
        self.files = self._read_files()
        self.secrets = self._make_secrets()
        self.demo: Any = json.loads(self.files["demo.json"])
        schemas = [self.folder / "schema.sql",
                   *sorted(self.folder.glob("schema-*.sql"))]
        data = subprocess.run(
            [sys.executable, self.folder / "generate.py", *options],
            check=True, stdout=subprocess.PIPE).stdout
        server.load(b"\n".join([f"DROP DATABASE IF EXISTS `{name}`;".encode(),
                                *(path.read_bytes() for path in schemas),
                                data]))
        server.load(re.sub(r"@([\w.-]+\.pw)@", lambda m: self.secrets[m[1]],
                           self.files["grants.sql"]))
        if re.search(r"^\s*see\s", self._confs(), re.M):
            self._narrow()

    def _read_files(self) -> dict[str, str]:
        return {str(path.relative_to(self.folder)): path.read_text()
                for path in self.folder.rglob("*")
                if path.suffix in (".conf", ".sql", ".md", ".json")}

    def _confs(self) -> str:
        return "\n".join(text for name, text in self.files.items()
                         if name.endswith(".conf"))

    def _make_secrets(self) -> dict[str, str]:
        """The same for each load into a server, whose accounts outlast one."""
        names = re.findall(r'file "([^"]+\.(?:pw|key|secret))"', self._confs())
        names += re.findall(r"@([\w.-]+\.pw)@", self.files["grants.sql"])
        return {name: SECRETS.setdefault((self.name, name),
                                         secrets.token_hex(16))
                for name in names}

    def _narrow(self) -> None:
        daemon = self.daemon()
        try:
            done = daemon.ctl("grants")
        finally:
            daemon.close()
        if done.returncode != 0:
            raise RuntimeError(f"mcpctl grants:\n{done.stderr}")
        self.server.load(done.stdout)

    def daemon(self, doors: str = 'include "demo.conf"',
               **options: Any) -> Daemon:
        """A daemon, not yet started, with these lines as the site's part."""
        files = self.files | self.secrets
        del files["mcpd.conf"]
        return Daemon(f'socket = "{self.server.socket}"\n{doors}\n'
                      f'include "{self.name}.conf"', files, **options)
