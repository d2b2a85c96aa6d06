"""Runs one command: in bubblewrap, or, if the user insists, without it."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct, field

from auditor.model.errors import UsageError
from auditor.model.prose import code
from auditor.repository.programs import find_program
from auditor.verify.output import CommandOutput
from auditor.verify.proxy import Decision, Proxy
from auditor.verify.toolchain import OWN_PYTHON, Toolchain

_INSIDE = "/replay"
_PROXY_PORT = 3128
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_SETTINGS = (
    "alternatives ld.so.cache passwd group nsswitch.conf os-release ssl/certs ssl/openssl.cnf "
    "pki/tls/certs pki/ca-trust"
)
# The sandbox has a network of its own. This opens the proxy's port in it, hands that out, and becomes the command.
_START = f"""
import os, socket, sys
with socket.socket(fileno=int(sys.argv[1])) as out, socket.create_server(("127.0.0.1", {_PROXY_PORT})) as port:
    socket.send_fds(out, [b"."], [port.fileno()])
import signal
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execv("/bin/sh", ["sh", "-ec", sys.argv[2]])
"""
_REMEDY = (
    "Install bubblewrap on Linux. Ubuntu also needs an AppArmor profile that allows it `userns`, and a container "
    "needs user namespaces. On macOS and Windows, use a Linux virtual machine. `--no-sandbox` runs the repository's "
    "code unconfined."
)


class Outcome(Struct, frozen=True):
    command: str
    status: int | None
    """None if it ran out of time."""
    output: str
    decisions: list[Decision]
    seconds: float = 0


def _isolation() -> list[str]:
    words = [
        find_program("bwrap") or "bwrap",
        "--unshare-all",
        "--die-with-parent",
        "--new-session",
        "--cap-drop",
        "ALL",
    ]
    for path in filter(os.path.exists, _SYSTEM):
        words += ["--symlink", os.readlink(path), path] if os.path.islink(path) else ["--ro-bind", path, path]
    return [*words, "--hostname", "replay", "--proc", "/proc", "--dev", "/dev"]


def obstacle() -> str:
    """Why there can be no sandbox here, with the remedy. Nothing if there can."""
    try:
        done = subprocess.run(
            [*_isolation(), "/bin/sh", "-c", ":"], capture_output=True, text=True, timeout=30, check=False
        )
    except (OSError, subprocess.TimeoutExpired):
        return f"bubblewrap is not installed. {_REMEDY}"
    return f"bubblewrap is blocked here: {code(done.stderr)}. {_REMEDY}" if done.returncode else ""


class Sandbox(Struct, frozen=True):
    folder: Path
    """All that commands can write."""
    tools: Toolchain
    is_confined: bool
    timeout: float
    caches: Mapping[str, Path] = field(default_factory=dict)
    """Folders of this machine that commands can write too, by their place inside, such as `/cache/uv`."""

    @property
    def base(self) -> str:
        """The folder, as commands see it."""
        return _INSIDE if self.is_confined else str(self.folder)

    def cache(self, place: str) -> str:
        """One of the caches, as commands see it."""
        return place if self.is_confined else str(self.caches[place])

    def _confinement(self) -> list[str]:
        words = [*_isolation(), "--tmpfs", "/tmp"]
        outside = sorted(
            each
            for each in self.tools.visible
            if not Path(os.path.realpath(each)).is_relative_to("/usr") or not each.startswith(_SYSTEM)
        )
        hosts = str(self.folder.with_name("hosts"))
        Path(hosts).write_text("127.0.0.1 localhost replay\n::1 localhost\n")
        for path in (*(f"/etc/{name}" for name in _SETTINGS.split()), *outside):
            words += ["--ro-bind-try", path, path]
        for path in self.tools.hidden:
            words += ["--tmpfs", path, "--remount-ro", path]
        for place, folder in self.caches.items():
            # In the folder, a command could leave a link where the next mount point is made.
            if not os.path.isabs(place) or Path(place).is_relative_to(_INSIDE):
                raise ValueError(f"A cache needs an absolute place outside {_INSIDE}, not {place}")
            words += ["--bind", str(folder), place]
        return [
            *words,
            "--ro-bind",
            hosts,
            "/etc/hosts",
            "--bind",
            str(self.folder),
            _INSIDE,
            "--chdir",
            f"{_INSIDE}/src",
            "--remount-ro",
            "/",
        ]

    def run(
        self,
        command: str,
        variables: Mapping[str, str],
        phase: str,
        allowed: Collection[str],
        *,
        timeout: float | None = None,
        keep: Path | None = None,
    ) -> Outcome:
        """The whole output is added to the file `keep` as it comes."""
        proxy = Proxy(phase, allowed)
        for folder in self.caches.values():
            folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            copy = stack.enter_context(_opened(keep)) if keep else None
            ours, theirs = map(stack.enter_context, socket.socketpair())
            if self.is_confined:
                words, port = (
                    [*self._confinement(), OWN_PYTHON, "-I", "-S", "-c", _START, str(theirs.fileno()), command],
                    _PROXY_PORT,
                )
            else:
                listener = socket.create_server(("127.0.0.1", 0))
                stack.enter_context(proxy.serving(listener))
                words, port = ["/bin/sh", "-ec", command], listener.getsockname()[1]
            process = subprocess.Popen(
                words,
                cwd=self.folder / "src",
                env={**_proxy_variables(port, allowed), **variables},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()] if self.is_confined else [],
                start_new_session=True,
            )
            assert process.stdout
            output = CommandOutput(stack.enter_context(process.stdout).fileno(), copy)
            stack.callback(output.read)
            stack.callback(_end, process)
            theirs.close()
            if self.is_confined:
                if not (received := socket.recv_fds(ours, 1, 1)[1]):
                    output.follow(process, 1)
                    raise UsageError(f"The sandbox did not start: {code(output.text)}.")
                stack.enter_context(proxy.serving(socket.socket(fileno=received[0])))
            start = time.monotonic()
            output.follow(process, self.timeout if timeout is None else timeout)
            return Outcome(command, process.returncode, output.text, proxy.decisions, time.monotonic() - start)


def _opened(log: Path) -> BinaryIO:
    try:
        log.parent.mkdir(parents=True, exist_ok=True)
        return log.open("ab")
    except OSError as error:
        raise UsageError(f"The log {code(str(log))} cannot be written: {error.strerror}.") from error


def _proxy_variables(port: int, allowed: Collection[str]) -> dict[str, str]:
    """Tests may start servers of their own, so loopback is the sandbox's unless an allowed destination is there."""
    is_local = any(each.startswith(("127.", "localhost:")) for each in allowed)
    found = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{port}")
    found |= {} if is_local else {"no_proxy": "localhost,127.0.0.1,::1"}
    # Yarn reads variables of its own.
    own = {f"YARN_{name.upper()}": found[name] for name in ("http_proxy", "https_proxy")}
    return found | {name.upper(): value for name, value in found.items()} | own


def _end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
