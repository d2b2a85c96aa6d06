"""What git says about each ecosystem's locks."""

from enum import StrEnum

from auditor.model.values import frozen


class LockState(StrEnum):
    NEVER_LOCKED = "never locked"
    REMOVED = "lock removed"
    DRIFTED = "locked but drifted"
    MAINTAINED = "locked and maintained"
    UNKNOWN = "unknown"


@frozen
class Event:
    commit: str
    date: str
    path: str
    verb: str
    """Such as "added"."""


@frozen
class LockHistory:
    ecosystem: str
    state: LockState
    projects: tuple[str, ...]
    """Their folders."""
    events: tuple[Event, ...]
    remedy: str
