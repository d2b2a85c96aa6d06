"""What CI jobs run on, keep, and do for a release."""

from enum import Enum, auto

from auditor.model.facts import Advice, Fact, Site
from auditor.model.spans import Span
from auditor.model.values import frozen


@frozen
class Runner(Fact):
    label: str
    site: Site
    advice: Advice | None = None
    """Set for a label that moves."""


@frozen
class Cache(Fact):
    paths: tuple[str, ...]
    site: Site
    hashed: tuple[str, ...]
    """Globs of the files whose content is in the key."""
    key_form: str
    """How this CI service puts a file in a key, with `{}` for the file."""
    is_per_commit: bool = False
    has_unknown_key: bool = False


class Duty(Enum):
    RUNS_CI = auto()
    PUBLISHES = auto()
    MAKES_SBOM = auto()
    ATTESTS = auto()
    SCANS_SECRETS = auto()


@frozen
class Practice(Fact):
    duty: Duty
    site: Site
    what: str = ""
    """For publishing: "a package" or "an image"."""


@frozen
class UnreadPipeline(Fact):
    """What it selects or does is not known, so its absence elsewhere proves nothing."""

    span: Span
