"""Everything that is known about a repository once its facts are linked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from auditor.model.facts import Fact
from auditor.model.scope import Placement, Scope

F = TypeVar("F", bound=Fact)

_UNPLACED = Placement(Scope.PRODUCTION, "nothing marks it as anything else")


@dataclass(frozen=True)
class Inventory:
    facts: tuple[Fact, ...] = ()
    placements: Mapping[str, Placement] = field(default_factory=dict)
    """The final scope of each file that was read."""

    def all(self, kind: type[F]) -> list[F]:
        return [fact for fact in self.facts if isinstance(fact, kind)]

    def placement(self, path: str) -> Placement:
        return self.placements.get(path, _UNPLACED)

    def scope(self, path: str) -> Scope:
        return self.placement(path).scope
