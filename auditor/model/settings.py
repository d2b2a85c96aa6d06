"""What a team has decided, in its configuration and in comments."""

from collections.abc import Mapping, Sequence
from datetime import date

from msgspec import Struct, field

from auditor.model.facts import Fact
from auditor.model.scope import Scope
from auditor.model.spans import Span
from auditor.model.tiers import Tier


class Waiver(Fact, frozen=True):
    """An exception: a gap that is accepted, with the reason."""

    rules: tuple[str, ...]
    reason: str
    span: Span
    """Where it is written."""
    path: str = "**"
    component: str = "*"
    lines: range | None = None
    """Set for a comment, which covers lines of its own file."""
    expires: date | None = None
    tier: Tier | None = None
    """Set if it only lowers the tier."""
    fault: str = ""
    """Why a comment cannot be used."""


class ReplaySettings(Struct, frozen=True):
    setup: Sequence[str] | None = None
    """None for the project's usual commands."""
    checks: Sequence[str] | None = None
    outputs: Sequence[str] = ()
    variance: Sequence[str] = ()
    allow: Sequence[str] = ()
    allow_checks: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    runtimes: Mapping[str, str] = field(default_factory=dict)
    """Versions to use in place of those that the project selects."""
    services: Sequence[str] = ()
    """Servers to start, besides those that the project gives its tests."""
    runs: int = 2
    timeout: float = 1800


class Settings(Fact, frozen=True):
    path: str = ""
    """The file that they came from."""
    fail_on: str = ""
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    scopes: Mapping[str, Scope] = field(default_factory=dict)
    tiers: Mapping[str, Tier] = field(default_factory=dict)
    own_images: tuple[str, ...] = ()
    import_names: Mapping[str, str] = field(default_factory=dict)
    allowed_registries: tuple[str, ...] | None = None
    templates: str = ""
    exceptions: tuple[Waiver, ...] = ()
    verify: ReplaySettings = field(default_factory=ReplaySettings)
