"""Which folders' headers each folder of the source may include."""

import re

from harness import ROOT

SOURCE = ROOT / "mcpd"
SHARED = {"lib", "conf"}

# No process names another, and what they share names none of them.
ALLOWED = {
    "lib": SHARED,
    "conf": SHARED | {"sql"},
    "sql": SHARED,
    "tools": SHARED | {"sql"},
    "parent": SHARED,
    "net": SHARED,
    "auth": SHARED,
    "db": SHARED | {"sql", "tools"},
    "discord": SHARED | {"sql"},
    # mcpctl check judges a config by the daemon's own rules.
    "ctl": SHARED | {"sql", "tools", "auth", "parent"},
}


def included_by(folder):
    text = "".join(path.read_text() for path in folder.rglob("*.[chy]"))
    paths = re.findall(r'^\s*#\s*include\s*"(.*)"', text, re.M)
    return {path.rpartition("/")[0] for path in paths} - {folder.name}


def test_no_process_includes_the_headers_of_another():
    found = {folder.name: included_by(folder)
             for folder in SOURCE.iterdir() if folder.is_dir()}
    assert found.keys() == ALLOWED.keys()
    for name, others in found.items():
        assert others and others <= ALLOWED[name], name
