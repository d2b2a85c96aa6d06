"""A change to a file's text."""

from dataclasses import dataclass

from auditor.model.spans import Source, Span


@dataclass(frozen=True, order=True, slots=True)
class Edit:
    span: Span
    text: str
    """What takes the span's place, with a line feed for each line end."""

    @classmethod
    def at(cls, source: Source, start: int, end: int, text: str) -> "Edit":
        return cls(source.span(start, end), text)


class CannotFixError(Exception):
    """The message is a sentence on why a finding is left alone."""
