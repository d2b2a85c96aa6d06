"""Using a second core without the cost of starting another Python."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar, cast

T = TypeVar("T")


@contextmanager
def meanwhile(work: Callable[[], T], *, is_worthwhile: bool = True) -> Iterator[Callable[[], T]]:
    """Gives a function that returns the result. Where forking is unsafe or fails, that function does the work."""
    child = _fork(work) if is_worthwhile and sys.platform == "linux" and threading.active_count() == 1 else None
    if child is None:
        yield work
        return
    process, pipe = child
    with open(pipe, "rb") as reader:

        def result() -> T:
            try:
                return cast(T, pickle.load(reader))
            except (EOFError, pickle.UnpicklingError):
                return work()

        try:
            yield result
        finally:
            os.kill(process, signal.SIGKILL)
            os.waitpid(process, 0)


def _fork(work: Callable[[], T]) -> tuple[int, int] | None:
    reader, writer = os.pipe()
    try:
        process = os.fork() if len(os.sched_getaffinity(0)) > 1 else None
    except OSError:
        process = None
    if process == 0:
        try:
            os.close(reader)
            with open(writer, "wb") as file:
                pickle.dump(work(), file, pickle.HIGHEST_PROTOCOL)
        finally:
            os._exit(0)
    os.close(writer)
    if process is None:
        os.close(reader)
    return (process, reader) if process else None
