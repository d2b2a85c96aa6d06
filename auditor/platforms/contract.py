"""What a platform gives to the pipeline."""

from collections.abc import Callable, Iterable

from auditor.model.commands import Command
from auditor.model.facts import Fact
from auditor.model.values import frozen
from auditor.repository.files import Repository


@frozen
class Platform:
    read: Callable[[Repository], Iterable[Fact]]
    interpret: Callable[[Repository, Command], Iterable[Fact]] = lambda repository, command: ()
    """What a command of this platform's own tools does."""
