"""Runs the real act."""

import json
import os
import subprocess
from dataclasses import dataclass

from tests.support import need, offline


@dataclass
class Job:
    passed: bool
    log: str
    summary: str


def act(root, home, *, event="push", arguments=(), path=None):
    """Run a repository's workflows on this machine, with no container and no action fetched."""
    command = [
        *offline(),
        need("act"),
        event,
        "-P",
        "ubuntu-24.04=-self-hosted",
        "--action-offline-mode",
        "--no-cache-server",
    ]
    command += ["--container-daemon-socket", "-", "--json", *arguments]
    command += ["--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1"]
    variables = {"ACT_DISABLE_VERSION_CHECK": "1", "XDG_CACHE_HOME": str(home), "XDG_CONFIG_HOME": str(home)}
    variables |= {"XDG_STATE_HOME": str(home), "PATH": path or os.environ["PATH"]}
    done = subprocess.run(command, cwd=root, env=os.environ | variables, capture_output=True, text=True, timeout=600)
    events = [json.loads(line) for line in (done.stdout + done.stderr).splitlines() if line.startswith("{")]
    summary = next((each["content"] for each in events if each.get("command") == "summary"), "")
    return Job(done.returncode == 0, "\n".join(each["msg"] for each in events) + done.stderr, summary)
