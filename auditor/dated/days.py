"""A day, as package managers are told it."""

from datetime import date


def end_of(day: date) -> str:
    """A bare date would end at the machine's midnight."""
    return f"{day.isoformat()}T23:59:59Z"
