"""Copies of this process that take some of its tasks. They have all that it has read, so only results are sent."""

import mmap
import os
import pickle
import select
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import IO, Generic, NoReturn, TypeVar

from auditor.loading import import_expected

T = TypeVar("T")


class Forks(Generic[T]):
    """The copies work from the first task on, and this process from the last one back.

    A process pool would need threads here, which wait for the interpreter's lock and so keep the workers waiting.
    """

    def __init__(self, tasks: Sequence[Callable[[], T]], count: int) -> None:
        self._tasks = tasks
        self._parent = os.getpid()
        # A byte for each task, in memory that all share. If two take one task at once, both get the same result.
        self._taken = mmap.mmap(-1, len(tasks))
        self._pipes: dict[int, IO[bytes]] = {}
        # Some sandboxes allow no more processes.
        with suppress(OSError):
            for _ in range(min(count, len(tasks))):
                self._fork()

    def results(self) -> list[T]:
        done = {index: self._tasks[index]() for index in reversed(range(len(self._tasks))) if self._take(index)}
        for pipe in self._pipes.values():
            import_expected(partial(_is_silent, pipe))
            # A copy that was killed leaves its tasks undone.
            with suppress(EOFError, pickle.UnpicklingError):
                done |= pickle.loads(pipe.read())
        # A task that failed is run again here, so that its error is raised as it would be with no copies.
        return [done[index] if index in done else task() for index, task in enumerate(self._tasks)]

    def close(self) -> None:
        self._taken[:] = b"\1" * len(self._tasks)
        # Last first, since a copy holds the pipes of those before it open.
        while self._pipes:
            pid, pipe = self._pipes.popitem()
            pipe.close()
            with suppress(ChildProcessError):
                os.waitpid(pid, 0)

    def _take(self, index: int) -> bool:
        is_free = not self._taken[index]
        self._taken[index] = 1
        return is_free

    def _fork(self) -> None:
        reading, writing = os.pipe()
        pipe = os.fdopen(reading, "rb")
        with os.fdopen(writing, "wb") as answers:
            pid = os.fork()
            if pid == 0:
                self._work(pipe, answers)
        self._pipes[pid] = pipe

    def _work(self, pipe: IO[bytes], answers: IO[bytes]) -> NoReturn:
        try:
            # The parent reports an interrupt.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            pipe.close()
            done = {}
            for index, task in enumerate(self._tasks):
                if os.getppid() == self._parent and self._take(index):
                    with suppress(Exception):
                        done[index] = task()
            answers.write(pickle.dumps(done))
            answers.close()
        finally:
            # The parent's clean-ups and buffers are not this process's to run or to write.
            os._exit(0)


def _is_silent(pipe: IO[bytes]) -> bool:
    poll = select.poll()
    poll.register(pipe)
    return not poll.poll(0)
