"""How bad a finding is."""

from enum import StrEnum


class Tier(StrEnum):
    """Worst first."""

    CRITICAL = "critical"
    HIGH = "high"
    MEDIUM = "medium"

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {tier: rank for rank, tier in enumerate(Tier)}
GATES = (*(tier.value for tier in Tier), "never")
