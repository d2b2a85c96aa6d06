"""What git says about each ecosystem's locks."""

from dataclasses import dataclass
from enum import StrEnum


class LockState(StrEnum):
    NEVER_LOCKED = "never locked"
    REMOVED = "lock removed"
    DRIFTED = "locked but drifted"
    MAINTAINED = "locked and maintained"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Event:
    commit: str
    date: str
    path: str
    verb: str
    """Such as "added"."""


@dataclass(frozen=True, slots=True)
class LockHistory:
    ecosystem: str
    state: LockState
    projects: tuple[str, ...]
    """Their folders."""
    events: tuple[Event, ...]
    remedy: str
