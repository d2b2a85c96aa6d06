"""Using a second core without the cost of starting another Python."""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TypeVar, cast

T = TypeVar("T")
_SMALLEST_PART = 100
_MOST_PARTS = 4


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


def in_parts(work: Callable[[Sequence[str]], T], items: Sequence[str]) -> list[T]:
    """Deals the items out to the cores, if there are enough of both."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    size = max(min(cores, _MOST_PARTS, len(items) // _SMALLEST_PART), 1)
    with ExitStack() as stack:
        others = [stack.enter_context(meanwhile(partial(work, items[start::size]))) for start in range(1, size)]
        return [work(items[::size]), *(result() for result in others)]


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
