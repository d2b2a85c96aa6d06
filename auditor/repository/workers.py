"""Using the other cores: by forks on Linux, and elsewhere by a pool, whose tasks must be such as can be pickled."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from auditor.loading import import_expected

if TYPE_CHECKING:
    from concurrent.futures import Future, ProcessPoolExecutor

    from auditor.repository.forks import Forks

T = TypeVar("T")
_MOST_WORKERS = 3
# A forked worker starts at once. Elsewhere each starts a new Python, which only more work repays.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
_FEWEST_FILES = {"fork": 200, "spawn": 1500}
_FEWEST_FILES_TO_SPLIT = 30


class Workers:
    """They start when there is enough to do. Whatever they cannot do is done in this process."""

    def __init__(self, count: int = 0, *, is_only_audit: bool = False) -> None:
        self._count = count
        self._is_only_audit = is_only_audit
        self._owner = os.getpid()
        self._forks: list[Forks[Any]] = []
        self._pool: ProcessPoolExecutor | None = None

    def will_split(self, files: int) -> bool:
        """Whether whole stages go to forks. What a fork imports is lost with it, which a second audit would pay for."""
        return self._is_only_audit and files >= _FEWEST_FILES_TO_SPLIT and self._can_fork()

    def fork(self, tasks: Sequence[Callable[[], T]]) -> Callable[[], list[T]]:
        from auditor.repository.forks import Forks

        self._forks.append(Forks(tasks, self._count))
        return self._forks[-1].results

    def _can_fork(self) -> bool:
        # A fork would copy the locks that other threads hold.
        is_alone = os.getpid() == self._owner and threading.active_count() == 1
        return START_METHOD == "fork" and self._count > 0 and is_alone

    def start(self, tasks: Sequence[Callable[[], T]], files: int) -> Callable[[], list[T]]:
        """Gives a function that waits for the results, and meanwhile takes the tasks that no worker has begun."""
        if tasks and files >= _FEWEST_FILES["fork"] and self._can_fork():
            return self.fork(tasks)
        is_worthwhile = START_METHOD == "spawn" and (self._pool is not None or files >= _FEWEST_FILES["spawn"])
        futures = [self._submit(task) if is_worthwhile else None for task in tasks]
        return partial(_results, tasks, futures)

    def _submit(self, task: Callable[[], T]) -> "Future[T] | None":
        if not self._count:
            return None
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        try:
            self._pool = self._pool or ProcessPoolExecutor(self._count, get_context(START_METHOD), _prepare)
            return self._pool.submit(task)
        except (OSError, RuntimeError):
            # Some sandboxes have no semaphores, or allow no more processes.
            self._count = 0
            return None

    def close(self) -> None:
        self._count = 0
        while self._forks:
            self._forks.pop().close()
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


@contextmanager
def spare_cores(*, is_only_audit: bool = False) -> Iterator[Workers]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = Workers(min(cores - 1, _MOST_WORKERS), is_only_audit=is_only_audit)
    try:
        yield workers
    finally:
        workers.close()


def in_background(task: Callable[[], T]) -> Callable[[], T]:
    """For work that mostly waits for another program. Gives a function that waits for the result."""
    results: list[T] = []

    def run() -> None:
        with suppress(Exception):
            results.append(task())

    thread = threading.Thread(target=run, daemon=True)
    thread.start()

    def wait() -> T:
        import_expected(thread.is_alive)
        thread.join()
        # As with a worker, a task that failed is run again so that its error is raised here.
        return results[0] if results else task()

    return wait


def _results(tasks: Sequence[Callable[[], T]], futures: "Sequence[Future[T] | None]") -> list[T]:
    results: dict[int, Any] = {}
    for index in reversed(range(len(tasks))):
        future = futures[index]
        # A task that failed is run again here, so that its error is raised as it would be with no workers.
        if future is None or future.cancel() or future.exception():
            results[index] = tasks[index]()
        else:
            results[index] = future.result()
    return [results[index] for index in range(len(tasks))]


def _prepare() -> None:
    """The parent reports an interrupt, and a worker does not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()


def _end_with_the_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)
