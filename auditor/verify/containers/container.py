"""One container, in which commands run one after the other. Nothing of the host is mounted in it."""

import hashlib
import shutil
import stat
import tarfile
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from msgspec import Struct

from auditor.model import paths
from auditor.model.errors import UsageError
from auditor.verify.containers.engine import CONFINEMENT, Answer, Engine, own_name, undisturbed

# Both engines hand on the user's proxies, whose addresses may hold a login.
_PROXIES = [f"{name}_proxy" for name in ("http", "https", "ftp", "all", "no")]
_NO_PROXIES = [word for each in _PROXIES for name in (each, each.upper()) for word in ("--env", f"{name}=")]

# As in the sandbox, a command finds the project's own programs. A plan says `python` where Debian has only `python3`.
_PRELUDE = (
    'export PATH=".venv/bin:$PATH:$HOME/.local/bin:node_modules/.bin"; '
    'command -v python >/dev/null || ! command -v python3 >/dev/null || python() { python3 "$@"; }; '
)


class NotStartedError(UsageError):
    """The image has no shell, or the engine refused it."""


class LiveContainer(Struct, frozen=True):
    engine: Engine
    name: str

    def run(self, script: str, folder: str, variables: Mapping[str, str], timeout: float, keep: Path | None) -> Answer:
        settings = [word for name, value in variables.items() for word in ("--env", f"{name}={value}")]
        # One stream, so that the order of the lines is the command's and not the engine's.
        start = 'exec 2>&1; cd "$1" && exec /bin/sh -ec "$2"'
        words = ["exec", *settings, self.name, "/bin/sh", "-c", start, "sh", folder, _PRELUDE + script]
        return self.engine.follow(words, timeout, keep)

    def ask(self, script: str, *arguments: str, given: str = "") -> Answer:
        words = ["exec", "--interactive", self.name, "/bin/sh", "-c", _PRELUDE + script, "sh", *arguments]
        return self.engine.ask(*words, given=given.encode(errors="surrogateescape"), timeout=120)

    def lacking(self, folder: str, files: Sequence[str]) -> int:
        """How many of the files are not there."""
        script = 'n=0; while IFS= read -r f; do [ -e "$1/$f" ] || [ -L "$1/$f" ] || n=$((n+1)); done; echo $n'
        answer = self.ask(script, folder, given="".join(f"{each}\n" for each in files)).text.strip()
        return int(answer) if answer.isdecimal() else len(files)

    def put(self, folder: Path, place: str) -> bool:
        """Makes a folder with the files of one of the host's. They belong to the user of the commands."""
        if self.ask('mkdir -m 777 "$1"', place).status != 0:
            return False
        texts = {f"{place}/{each.name}": each.read_text(encoding="utf-8") for each in folder.iterdir()}
        return all(self.ask('cat > "$1"', path, given=text).status == 0 for path, text in texts.items())

    def take(self, place: str, folder: Path) -> None:
        """Only the plain files that lie directly in it."""
        for path, _, file in self.files(place):
            if file and paths.parent(path) == place:
                with (folder / paths.basename(path)).open("wb") as copy:
                    shutil.copyfileobj(file, copy)

    def files(self, path: str) -> Iterator[tuple[str, tarfile.TarInfo, IO[bytes] | None]]:
        """Each file at or below a path, by its place in the container."""
        with tempfile.TemporaryFile() as archive:
            if not self.engine.save(["cp", f"{self.name}:{path}", "-"], archive):
                return
            archive.seek(0)
            with tarfile.open(fileobj=archive, mode="r:") as members:
                for member in (each for each in members if not each.isdir()):
                    place = paths.join(paths.parent(path) or "/", member.name.lstrip("/"))
                    yield place, member, members.extractfile(member) if member.isreg() or member.islnk() else None

    def contents(self, path: str) -> Iterator[tuple[str, str]]:
        """As `content_of` gives them for the disk."""
        for place, member, file in self.files(path):
            if file is None:
                yield place, f"link to {member.linkname}" if member.issym() else "not a file"
                continue
            digest = hashlib.sha256()
            while block := file.read(1 << 20):
                digest.update(block)
            yield place, f"sha256:{digest.hexdigest()}" + (" executable" if member.mode & stat.S_IXUSR else "")


@contextmanager
def started(engine: Engine, image: str, user: str, lifetime: float, *, is_confined: bool) -> Iterator[LiveContainer]:
    """Should this process be killed outright, the container ends and is removed after `lifetime` seconds."""
    name = own_name()
    words = ["run", "--detach", "--rm", "--name", name, "--pull", "never", "--hostname", "replay"]
    words += ["--stop-timeout", "0", "--no-healthcheck", "--entrypoint", "/bin/sh"]
    words += [*CONFINEMENT, *_NO_PROXIES] if is_confined else []
    words += ["--user", user] if user else []
    try:
        answer = engine.ask(*words, image, "-c", f"sleep {int(min(lifetime, 2**31 - 1))} & wait")
        container = LiveContainer(engine, name)
        if answer.status == 0:
            answer = container.ask("command -v sleep")
        if answer.status != 0:
            raise NotStartedError(f"The image did not start with `/bin/sh` and `sleep`: {answer.complaint}.")
        yield container
    finally:
        with undisturbed():
            engine.ask("rm", "--force", "--volumes", name)
