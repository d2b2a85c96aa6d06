"""Keeps the values of `--variable` out of what is printed and written. The project's errors may quote them."""

from collections.abc import Iterable
from typing import Any

# A shorter value, such as `1` or `test`, is no secret and is part of many words.
_SHORTEST = 8
_QUOTING_FIELDS = ("summary", "error", "message", "log", "outcome", "failing", "notes", "detail")


class HiddenValues:
    def __init__(self, values: Iterable[str]) -> None:
        self._values = sorted((each for each in values if len(each) >= _SHORTEST), key=len, reverse=True)

    def text(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, "***")
            # A long error is cut, perhaps within the value.
            for length in range(len(value) - 1, _SHORTEST - 1, -1):
                text = text.replace(f"{value[:length]}...", "***...")
        return text

    def data(self, data: Any, *, quotes: bool = False) -> Any:
        """A report or a record. Its names, versions and paths stay whole."""
        if isinstance(data, dict):
            return {key: self.data(each, quotes=key in _QUOTING_FIELDS) for key, each in data.items()}
        if isinstance(data, list | tuple):
            return [self.data(each, quotes=quotes) for each in data]
        return self.text(data) if quotes and isinstance(data, str) else data
