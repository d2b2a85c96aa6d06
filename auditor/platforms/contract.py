"""What a platform gives to the pipeline."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from auditor.model.commands import Command
from auditor.model.facts import Fact
from auditor.repository.files import Repository


@dataclass(frozen=True)
class Platform:
    read: Callable[[Repository], Iterable[Fact]]
    interpret: Callable[[Repository, Command], Iterable[Fact]] = lambda repository, command: ()
    """What a command of this platform's own tools does."""
