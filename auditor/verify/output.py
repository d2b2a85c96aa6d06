"""Collects what a command prints. Through a pipe, since `> /dev/stderr` would empty a file."""

import os
import select
import subprocess
import time
from contextlib import suppress
from typing import BinaryIO

KEPT_BYTES = 8 * 1024 * 1024
_LARGEST_PIPE = 1024 * 1024
_POLL_SECONDS = 0.05


class CommandOutput:
    def __init__(self, pipe: int, copy: BinaryIO | None) -> None:
        """`copy` gets all of it as it comes. Only the end stays in memory."""
        self._pipe, self._copy, self._end = pipe, copy, bytearray()
        os.set_blocking(pipe, False)

    @property
    def text(self) -> str:
        return self._end[-KEPT_BYTES:].decode(errors="replace")

    def follow(self, process: "subprocess.Popen[bytes]", timeout: float) -> None:
        """Until the process ends or its time is up. What it left in the background may hold the pipe open."""
        deadline = time.monotonic() + timeout
        while process.poll() is None and (left := deadline - time.monotonic()) > 0:
            if select.select([self._pipe], [], [], min(left, _POLL_SECONDS))[0] and not self.read():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(left)
        self.read()

    def read(self) -> bool:
        """Takes what is waiting, and says whether there was any."""
        try:
            chunk = os.read(self._pipe, _LARGEST_PIPE)
        except BlockingIOError:
            return False
        if self._copy:
            self._copy.write(chunk)
            self._copy.flush()
        self._end += chunk
        if len(self._end) > 2 * KEPT_BYTES:
            del self._end[:-KEPT_BYTES]
        return bool(chunk)
