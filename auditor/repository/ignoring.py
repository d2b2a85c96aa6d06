"""Which files git is told to ignore."""

import os
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple, cast

from auditor.repository.git import GitError, reading_git


class IgnoreRule(NamedTuple):
    file: str
    """From the top of the checkout."""
    line: int
    pattern: str


class IgnoreRules:
    """One `git check-ignore` answers every question. It starts with the first."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.asked: set[str] = set()
        # By process, since a fork must not share its parent's pipe.
        self._running: dict[int, tuple[subprocess.Popen[bytes], ExitStack]] = {}

    def rule_for(self, path: str) -> IgnoreRule | None:
        self.asked.add(path)
        try:
            file, line, pattern, _ = self._ask(path)
        except (GitError, OSError):
            # git ends at a path that it refuses, such as one behind a link.
            self.close()
            return None
        if os.path.isabs(file):
            # git names its own list by the path that it was given, which may be that of a copy.
            file = ".git/info/exclude"
        return IgnoreRule(file, int(line), pattern) if pattern and not pattern.startswith("!") else None

    def _ask(self, path: str) -> list[str]:
        if os.getpid() not in self._running:
            stack, options = ExitStack(), ("--stdin", "-z", "--verbose", "--non-matching")
            self._running[os.getpid()] = stack.enter_context(reading_git(self._root, "check-ignore", *options)), stack
        process = self._running[os.getpid()][0]
        questions, answers = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)
        os.write(questions.fileno(), os.fsencode("./" + path.replace("\0", "")) + b"\0")
        answer = b""
        while answer.count(b"\0") < len(IgnoreRule._fields) + 1:
            more = os.read(answers.fileno(), 65536)
            if not more:
                raise GitError("git gave no answer")
            answer += more
        return os.fsdecode(answer).split("\0")[:-1]

    def close(self) -> None:
        if os.getpid() in self._running:
            process, stack = self._running.pop(os.getpid())
            process.kill()
            stack.close()

    def __del__(self) -> None:
        self.close()
