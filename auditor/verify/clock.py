"""Another date for `--vary`, by libfaketime. It hangs some runtimes, so a self-test decides whether it is used."""

import shlex
import time
from collections.abc import Collection, Mapping
from datetime import timedelta
from pathlib import Path

SHIFT = timedelta(days=400)
_LIBRARY = "faketime/libfaketimeMT.so.1"
_PLACES = ("usr/lib/*-linux-*", "usr/lib64", "usr/lib", "usr/local/lib")
# Each prints the time after it has waited in every usual way. A wait that ends too soon is a failure too.
_PROBES = {
    "python": (
        "-c",
        """
import multiprocessing, os, select, threading, time
for wait in (time.sleep, threading.Event().wait, lambda seconds: select.select([], [], [], seconds),
             lambda seconds: multiprocessing.Semaphore(0).acquire(True, seconds)):
    start = os.times()[4]
    wait(0.1)
    if os.times()[4] - start < 0.05:
        raise SystemExit("A wait ended too soon.")
print(int(time.time()))
""",
    ),
    "node": (
        "-e",
        """
var start = Date.now();
if (global.SharedArrayBuffer) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
setTimeout(function () { console.log(String(Date.now() - start < 50 ? 0 : Math.floor(Date.now() / 1000))); }, 100);
""",
    ),
}
# Go reads the clock without the C library, and nothing here can try the programs that the others build or run.
_UNTRIED = ("go", "cargo", "rustc", "java", "ruby", "php", "bun", "deno")


def clock_files() -> list[str]:
    """What the sandbox must show. Nothing if the machine has no libfaketime."""
    return [str(each) for place in _PLACES for each in sorted(Path("/").glob(f"{place}/{_LIBRARY}"))][:1]


def clock_variables() -> dict[str, str] | None:
    """They take effect on a command that has been through `with_clock`."""
    if not clock_files():
        return None
    # With a faked monotonic clock, a timed wait on a lock lasts as long as the shift.
    return {"FAKETIME": f"+{SHIFT.days}d", "FAKETIME_DONT_FAKE_MONOTONIC": "1", "FAKETIME_FORCE_MONOTONIC_FIX": "0"}


def with_clock(command: str, variables: Mapping[str, str]) -> str:
    """The command, with libfaketime loaded if the variables ask for it. Run it only in a sandbox.

    LD_PRELOAD cannot be among the variables: bubblewrap gets those too, and the library leaves files in the /dev/shm of
    any process that is killed.
    """
    if "FAKETIME" not in variables or not (files := clock_files()):
        return command
    return f'export LD_PRELOAD={shlex.quote(files[0])}"${{LD_PRELOAD:+:$LD_PRELOAD}}"\n{command}'


def self_test_command(programs: Collection[str]) -> str:
    """Passes only if each runtime among the programs sees the new date and can still wait. It may hang instead.

    Run it as a check would be run: with `clock_variables`, through `with_clock`, and with a time limit.
    """
    if untried := [name for name in _UNTRIED if name in programs]:
        return f"echo 'A faked clock is not known to work for {untried[0]}.'; exit 1"
    probes = ["sleep 0.1 && date +%s", *(shlex.join((name, *_PROBES[name])) for name in _PROBES if name in programs)]
    earliest = int(time.time() + SHIFT.total_seconds()) - 86400
    return "\n".join(f'seen=$({probe}) && [ "$seen" -gt {earliest} ] || exit 1' for probe in probes)
