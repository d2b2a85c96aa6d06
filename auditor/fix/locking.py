"""Makes or refreshes locks with the project's own package managers. These may run the project's code."""

import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from auditor.model.findings import Finding
from auditor.model.groups import grouped
from auditor.model.prose import code

RULES = ("missing-lockfile", "stale-lockfile")


def lock_commands(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    return grouped((each for each in findings if each.rule.id in RULES), lambda each: each.advice.makes_lock)


def run_lock_command(root: Path, command: str) -> str:
    """A sentence on what went wrong, or nothing."""
    shell = shutil.which("sh")
    if shell is None:
        return f"There is no `sh` to run {code(command)}."
    done = subprocess.run(
        [shell, "-c", command],
        cwd=root,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    last = (done.stderr.strip() or done.stdout.strip()).rpartition("\n")[2]
    return f"{code(command)} failed: {code(last)}." if done.returncode else ""
