"""Says what a replay is doing, and keeps each command's whole log where the user asks for that."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from auditor.model.errors import UsageError
from auditor.model.prose import code, shown_command

_LONGEST_COMMAND = 100


class Journal:
    def __init__(self, tell: Callable[[str], None], logs: Path | None = None) -> None:
        self.tell, self.logs = tell, logs
        self._count = 0

    @contextmanager
    def step(self, phase: str, command: str) -> Iterator[Path | None]:
        """Gives the file for its log."""
        text, start = shown_command(command), time.monotonic()
        if len(text) > _LONGEST_COMMAND:
            text = text[:_LONGEST_COMMAND] + "..."
        self.tell(f"  {phase}: {text}")
        log = self._new_log(phase, command)
        try:
            yield log
        except KeyboardInterrupt:
            kept = f"Its log is {code(str(log))}." if log else "`--logs FOLDER` keeps each command's output."
            self.tell(f"It was stopped after {time.monotonic() - start:.0f} s of this command. {kept}")
            raise

    def _new_log(self, phase: str, command: str) -> Path | None:
        """It takes the next free number, so no file is lost."""
        if self.logs is None:
            return None
        try:
            self.logs.mkdir(parents=True, exist_ok=True)
            while True:
                self._count += 1
                if not any(self.logs.glob(f"{self._count:03}-*.log")):
                    log = self.logs / f"{self._count:03}-{phase}.log"
                    with log.open("x", encoding="utf-8") as stream:
                        stream.write(f"$ {shown_command(command)}\n")
                    return log
        except OSError as error:
            raise UsageError(f"No log can be written in {code(str(self.logs))}: {error.strerror}.") from error
