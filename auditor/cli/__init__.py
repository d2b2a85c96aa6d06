"""The `repro-audit` command. This imports next to nothing, so that the hook can end before the rest is loaded."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words[:1] == ["hook"]:
        from auditor.cli.hook_cache import is_inert_commit

        if is_inert_commit(words):
            return 0
    from auditor.cli.dispatch import dispatch

    return dispatch(words)


def start() -> None:
    """The installed command. Most objects live until a run ends, so collecting early is wasted time."""
    gc.set_threshold(200_000, 50, 50)
    # A thread that runs git needs the interpreter for moments only, and should not wait 5 ms for each.
    sys.setswitchinterval(0.0005)
    statuses: list[int] = []
    # Registered first, it runs after every other clean-up.
    atexit.register(_leave, statuses)
    statuses.append(main())
    sys.exit(statuses[0])


def _leave(statuses: list[int]) -> None:
    """Ends the process without freeing its objects one by one, which takes a twentieth of a small audit."""
    if statuses:
        with suppress(OSError, ValueError, AttributeError):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(statuses[0])
