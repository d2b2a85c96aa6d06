"""What a file is for."""

from enum import StrEnum

from auditor.model.values import frozen


class Scope(StrEnum):
    """Strictest first."""

    PRODUCTION = "production"
    CI = "ci"
    DEVELOPMENT = "development"
    EXAMPLE = "example"
    TEMPLATE = "template"
    FIXTURE = "fixture"

    @property
    def rank(self) -> int:
        return _RANKS[self]

    @property
    def label(self) -> str:
        return "CI" if self is Scope.CI else self.value

    @property
    def is_environment(self) -> bool:
        """Whether this is somewhere that the project itself runs."""
        return self in (Scope.PRODUCTION, Scope.CI, Scope.DEVELOPMENT)

    @property
    def has_projects(self) -> bool:
        """Whether manifests, locks and imports here are judged."""
        return self not in (Scope.TEMPLATE, Scope.FIXTURE)


_RANKS = {scope: rank for rank, scope in enumerate(Scope)}


@frozen
class Placement:
    """A file's scope, and why."""

    scope: Scope
    why: str
    """A clause that follows "because"."""
    also: frozenset[Scope] = frozenset()
    """Less strict environments that use the file too."""
    folder: str = ""
    """The folder that the scope is inherited from, if any."""
    is_firm: bool = False
    """A use may make the scope stricter, but not looser."""
    is_configured: bool = False
    """Nothing overrules it."""
    is_plain: bool = False
    """It follows from what kind of file this is."""


UNMARKED = Placement(Scope.PRODUCTION, "nothing marks it as anything else", is_plain=True)
