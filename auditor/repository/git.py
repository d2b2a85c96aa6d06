"""Asking git about a folder, without letting the folder's own configuration run anything."""

import os
import subprocess
from pathlib import Path

_SAFE_SETTINGS = (
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    f"core.excludesFile={os.devnull}",
    "protocol.allow=never",
    "log.follow=false",
)
# A hook inherits these from the git that runs it, and they may describe another repository than the audited one.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")
_TIMEOUT_SECONDS = 60


def git_environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    return inherited | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"}


def start_git(root: Path, *arguments: str, index: str | None = None) -> "subprocess.Popen[bytes]":
    environment = git_environment() | {"GIT_ALLOW_PROTOCOL": ""} | ({"GIT_INDEX_FILE": index} if index else {})
    settings = [word for setting in _SAFE_SETTINGS for word in ("-c", setting)]
    command = ["git", "-C", str(root), *settings, *arguments]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
    )


def git(root: Path, *arguments: str, index: str | None = None) -> str | None:
    """The command's output, or None if git is missing, refuses the folder or fails."""
    try:
        with start_git(root, *arguments, index=index) as process:
            try:
                output = process.communicate(timeout=_TIMEOUT_SECONDS)[0]
            except subprocess.TimeoutExpired:
                process.kill()
                return None
    except (OSError, ValueError):
        return None
    return None if process.returncode else os.fsdecode(output)
