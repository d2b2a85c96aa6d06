"""The days of a repository's history."""

from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path

from auditor.model.errors import UsageError
from auditor.model.prose import code
from auditor.repository.changes import commit_of
from auditor.repository.git import git


def day_of(root: Path, text: str) -> date:
    """For `--as-of`."""
    with suppress(ValueError):
        return date.fromisoformat(text)
    commit = "" if text.startswith("-") else commit_of(root, text)
    if not commit or not (found := last_change(root, commit)):
        raise UsageError(f"`--as-of` takes a date such as 2021-06-30, or a git ref. {code(text)} is neither.")
    return found


def last_change(root: Path, commit: str, *patterns: str) -> date | None:
    seconds = (git(root, "log", "-1", "--format=%ct", commit, "--", *patterns) or "").strip()
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(int(seconds), UTC).date()
    return None
