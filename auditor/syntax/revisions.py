"""Git revisions."""

import re

from auditor.model.facts import Pin
from auditor.syntax.variables import is_known

_COMMIT = re.compile(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}")


def revision_pin(ref: str) -> Pin:
    """Only a full commit id is fixed: a short one can become ambiguous, or the name of a branch."""
    if _COMMIT.fullmatch(ref):
        return Pin.COMMIT
    if not is_known(ref):
        return Pin.UNKNOWN
    return Pin.TAG if ref else Pin.NONE
