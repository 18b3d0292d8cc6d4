"""Mounts that only one process and its children see."""

import os
import subprocess

import pytest

needs_namespaces = pytest.mark.skipif(
    subprocess.run(["unshare", "--map-root-user", "--mount", "true"],
                   capture_output=True).returncode != 0,
    reason="this host does not allow user namespaces")


def with_private_mounts(script, *arguments):
    """The command that runs a shell script, which may mount, as this user."""
    user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    return ["unshare", *user, "--mount", "sh", "-ec", script, "sh", *arguments]
