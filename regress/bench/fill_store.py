"""Fills a store that mcpd has made with service tokens, and prints one of them.

usage: fill_store.py STORE ROLE [COUNT]
"""

import contextlib
import hashlib
import secrets
import sqlite3
import sys
import time
from pathlib import Path


def fill(store: Path, role: str, count: int = 100_000) -> list[str]:
    """Gives the tokens, which last a day.  mcpd may be running."""
    now = int(time.time())
    tokens = [f"mcpd_a_{secrets.token_urlsafe(32)}" for _ in range(count)]
    address = f"{store.resolve().as_uri()}?mode=rw"
    with contextlib.closing(
            sqlite3.connect(address, timeout=30, uri=True)) as db:
        with db:
            for token in tokens:
                digest = hashlib.sha256(token.encode()).digest()
                grant = db.execute(
                    "INSERT INTO grants (door, name, role, may_write, proof,"
                    " created, expires) VALUES ('token', ?, ?, 1, ?, ?, ?)",
                    (f"token:bench-{digest[:8].hex()}", role, bytes(32), now,
                     now + 86400)).lastrowid
                db.execute(
                    "INSERT INTO tokens VALUES (?, ?, 'access', ?, NULL)",
                    (digest, grant, now + 86400))
        db.execute("PRAGMA wal_checkpoint(truncate)")
    return tokens


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    print(fill(Path(sys.argv[1]), sys.argv[2], *map(int, sys.argv[3:]))[-1])
