"""What files say about the version of a language's runtime."""

from enum import Enum, auto

from auditor.model.facts import Fact, Site
from auditor.model.values import frozen
from auditor.model.versions import Versions

RUNTIMES = ("python", "node", "ruby", "go", "rust", "java")
"""Each is named like its ecosystem."""


class Claim(Enum):
    PIN = auto()
    """A file that selects the developer's version."""
    IMAGE = auto()
    JOB = auto()
    RANGE = auto()
    """What a manifest supports."""
    PROSE = auto()


@frozen
class RuntimeClaim(Fact):
    runtime: str
    text: str
    kind: Claim
    site: Site
    versions: Versions | None = None
    """None where it can agree with anything, as `lts/*` does."""
    floats: bool = False
    """It names no release series."""
    in_matrix: bool = False
    directory: str | None = None
    """The folder that it applies to, where that is not the file's own."""


@frozen
class ProjectUse(Fact):
    """A job or a build stage runs a tool of an ecosystem in one of its projects."""

    ecosystem: str
    directory: str
    site: Site
