"""Everything that is known about a repository once its facts are linked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from auditor.model.facts import Fact
from auditor.model.scope import UNMARKED, Placement, Scope

F = TypeVar("F", bound=Fact)


@dataclass(frozen=True)
class Inventory:
    facts: tuple[Fact, ...] = ()
    placements: Mapping[str, Placement] = field(default_factory=dict)
    """The final scope of each file that was read."""

    def all(self, kind: type[F]) -> list[F]:
        return [fact for fact in self.facts if isinstance(fact, kind)]

    def placement(self, path: str) -> Placement:
        return self.placements.get(path, UNMARKED)

    def scope(self, path: str) -> Scope:
        return self.placement(path).scope

    def environments(self, path: str, *, everywhere: bool = False) -> tuple[Scope, ...]:
        """Where a file takes effect. `everywhere` is for what each install of a project gets."""
        placement = self.placement(path)
        found = {placement.scope, *placement.also}
        if everywhere and placement.scope is Scope.PRODUCTION:
            found |= {Scope.CI, Scope.DEVELOPMENT}
        return tuple(scope for scope in Scope if scope in found)
