"""What an ecosystem gives to the pipeline."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from auditor.model.facts import Fact
from auditor.repository.files import Repository


@dataclass(frozen=True)
class Ecosystem:
    is_manifest: Callable[[str], object]
    """Whether a file of this name marks a project."""
    read: Callable[[Repository], Iterable[Fact]]
    """Its projects, and the imports that they do not declare."""
