"""Podman or Docker, through its command line. Only options that both document are used."""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from msgspec import Struct

from auditor.model.errors import UsageError
from auditor.model.prose import code
from auditor.repository.programs import find_program
from auditor.verify.output import CommandOutput

ENGINES = ("podman", "docker")
CONFINEMENT = ("--network", "none", "--cap-drop", "ALL", "--security-opt", "no-new-privileges")
_PATIENCE = 30.0
_LONGEST_CHORE = 600.0
_NOT_FOUND = 127
# Podman then keeps no image of a step, and obeys `SHELL`. Docker ignores them.
_PODMAN_SETTINGS = {"BUILDAH_LAYERS": "false", "BUILDAH_FORMAT": "docker"}

Process = subprocess.Popen[bytes]


class Answer(NamedTuple):
    status: int | None
    """None if it ran out of time."""
    text: str
    errors: str

    @property
    def complaint(self) -> str:
        lines = self.errors.strip().splitlines() or ["it gave no answer"]
        return code(next((each for each in reversed(lines) if "rror" in each or "annot" in each), lines[-1]), 300)


class Engine(Struct, frozen=True):
    program: str
    name: str = ""
    version: str = ""
    kernel: str = ""
    """On macOS, that of the engine's virtual machine."""
    architecture: str = ""

    @contextmanager
    def _client(self, words: Sequence[str], **streams: Any) -> Iterator[Process]:
        environment = os.environ | _PODMAN_SETTINGS
        with subprocess.Popen(
            [self.program, *words], cwd="/", env=environment, start_new_session=True, **streams
        ) as process:
            try:
                yield process
            finally:
                with undisturbed():
                    _end(process)

    def follow(self, words: Sequence[str], timeout: float, keep: Path | None = None) -> Answer:
        """For what may take long, and print much. All of it is added to the file `keep` as it comes."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with keep.open("ab") if keep else nullcontext() as copy, self._client(words, **streams) as process:
            assert process.stdout
            output = CommandOutput(process.stdout.fileno(), copy)
            try:
                output.follow(process, timeout)
                return Answer(process.returncode, output.text, output.text)
            finally:
                if words[0] == "build" and self.name == "Podman" and sys.platform == "linux":
                    with undisturbed():
                        _fail_the_build(process, output)

    def save(self, words: Sequence[str], file: IO[bytes]) -> bool:
        with self._client(words, stdin=subprocess.DEVNULL, stdout=file, stderr=subprocess.DEVNULL) as process:
            _wait(process, _LONGEST_CHORE)
            return process.returncode == 0

    def ask(self, *words: str, given: bytes = b"", timeout: float = _LONGEST_CHORE) -> Answer:
        with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
            source.write(given)
            source.seek(0)
            with self._client(words, stdin=source, stdout=out, stderr=errors) as process:
                try:
                    _wait(process, timeout)
                except KeyboardInterrupt:
                    # What is stopped half way may appear only after the cleaning up.
                    with undisturbed():
                        _wait(process, _PATIENCE)
                    raise
                return Answer(process.returncode, _start_of(out), _start_of(errors))

    def require(self, *words: str) -> str:
        answer = self.ask(*words)
        if answer.status != 0:
            raise UsageError(f"{code(f'{self.name.lower()} {words[0]}')} failed: {answer.complaint}.")
        return answer.text

    def image(self, reference: str) -> dict[str, Any]:
        """Nothing if it is not on this machine."""
        found = _parsed(self.ask("image", "inspect", "--", reference).text)
        return found[0] if isinstance(found, list) and found else {}


def own_name() -> str:
    return f"repro-audit-{secrets.token_hex(6)}"


def find_engine(names: Sequence[str], root: Path, *, starts_one: bool) -> Engine | str:
    """The first that works, or why none does. `starts_one` also tries a container, which needs no download."""
    reasons = []
    for name in names:
        program = find_program(name, root)
        found = _described(Engine(program)) if program else "is not installed"
        if isinstance(found, Engine):
            if not (starts_one and (reason := _fails_to_start(found))):
                return found
            found = reason
        reasons.append(f"{name.capitalize()} {found}.")
    return " ".join(reasons)


def _described(engine: Engine) -> Engine | str:
    try:
        answer = engine.ask("info", "--format", "{{json .}}", timeout=_PATIENCE)
    except OSError as error:
        return f"cannot be started: {error.strerror}"
    info = _parsed(answer.text)
    info = info if isinstance(info, dict) else {}
    # The answer tells which it is, since `docker` may be a name for Podman.
    if answer.status == 0 and "host" in info and "version" in info:
        host = info["host"]
        return Engine(engine.program, "Podman", info["version"]["Version"], host["kernel"], host["arch"])
    # Docker's client may exit with 0 when it has no daemon.
    if answer.status == 0 and info.get("ServerVersion"):
        if info.get("OSType") != "linux":
            return "does not run Linux containers"
        machine = info["Architecture"].replace("x86_64", "amd64").replace("aarch64", "arm64")
        return Engine(engine.program, "Docker", info["ServerVersion"], info["KernelVersion"], machine)
    errors = "\n".join(info.get("ServerErrors") or [answer.errors])
    return f"does not work here: {answer._replace(errors=errors).complaint}"


def _fails_to_start(engine: Engine) -> str:
    """An engine that gets as far as looking for the program, in an empty image, can run containers."""
    name = own_name()
    tag = f"localhost/{name}:probe"
    try:
        answer = engine.ask("import", "--message", name, "-", tag, given=bytes(10240))
        if answer.status == 0:
            answer = engine.ask("run", "--name", name, "--pull", "never", *CONFINEMENT, tag, "/absent")
    finally:
        with undisturbed():
            engine.ask("rm", "--force", name)
            engine.ask("rmi", tag)
    is_ready = answer.status == _NOT_FOUND and "/absent" in answer.errors
    return "" if is_ready else f"cannot start a container here: {answer.complaint}"


@contextmanager
def undisturbed() -> Iterator[None]:
    """A second Ctrl-C must not cut the cleaning up short. It is raised afterwards."""
    caught: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    previous = {each: signal.signal(each, lambda number, frame: caught.append(number)) for each in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])


def _fail_the_build(process: Process, output: CommandOutput) -> None:
    """Podman leaves its working containers behind if it is stopped, and removes them if a step fails."""
    deadline = time.monotonic() + _PATIENCE
    while process.poll() is None and time.monotonic() < deadline:
        for step in _build_steps(process.pid):
            with suppress(OSError):
                os.kill(step, signal.SIGKILL)
        output.follow(process, 0.05)


def _build_steps(group: int) -> list[int]:
    """The first process of each step's container. The helper above it must live, to remove that container."""
    helpers, others = set(), {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError):
            parent, own_group = map(int, (folder / "stat").read_bytes().rpartition(b")")[2].split()[1:3])
            if own_group != group:
                others[int(folder.name)] = parent
            elif (folder / "cmdline").read_bytes().startswith(b"buildah-"):
                helpers.add(int(folder.name))
    return [each for each, parent in others.items() if parent in helpers]


def _wait(process: Process, seconds: float) -> None:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)


def _end(process: Process) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            with suppress(OSError):
                os.killpg(process.pid, number)
            _wait(process, 5)


def _start_of(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(16 * 1024 * 1024).decode(errors="replace")


def _parsed(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text)
    return None
