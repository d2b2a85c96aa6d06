"""What an ecosystem knows about real installations, and the tools that all of them use to look."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field

from auditor.model.machines import HANGS, MISSING, Installation, Logged
from auditor.model.resolved import Locked
from auditor.model.spans import Source

TIMEOUT_SECONDS = 10.0


class Place(Struct, frozen=True):
    """Where to look for one project's installation."""

    root: Path
    folders: Sequence[str]
    """The project's, and then its workspace members'."""
    locked: Sequence[Locked]
    environment: Path | None = None
    """One that the user names."""
    archives: Mapping[str, Path] = field(default_factory=dict)
    """Downloaded archives, by their hashes."""

    def holds(self, path: Path) -> bool:
        """Whether a folder is there, and no link leads out of the repository to it."""
        return os.path.isdir(path) and Path(os.path.realpath(path)).is_relative_to(self.root)


class Live(Struct, frozen=True):
    inspect: Callable[[Place], Installation | None]
    read_listing: Callable[[Source], Installation | None]
    """Reads the saved output of a package manager. None for text of another kind."""
    read_log: Callable[[Sequence[str]], Iterable[Logged]]
    admits: Callable[[str, str], bool]
    """Whether a range admits a version."""
    is_same: Callable[[str, str], bool] = str.__eq__
    """Whether an installed version, the second, is the locked one."""
    applies: Callable[[str, Mapping[str, str], str], bool | None] = lambda marker, host, runtime: None
    """Whether a marker holds on a host. None if that cannot be told."""
    installers: Collection[str] = ()
    """Packages that come with an environment, and that listings leave out."""


def regular_bytes(path: Path) -> bytes | None:
    """Nothing for a link, a pipe or a file that cannot be read."""
    with suppress(OSError):
        return path.read_bytes() if path.is_file() and not path.is_symlink() else None
    return None


def ask(program: str | None, *arguments: str) -> str:
    """A program's output. It runs in an empty folder, since version managers obey the files of the current one."""
    if program is None:
        return MISSING
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                [program, *arguments],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError:
            return MISSING
        try:
            process.wait(TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            return HANGS
        finally:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
            process.wait()
        output.seek(0)
        return output.read().decode(errors="replace")
