"""Applies edits to a file's bytes, so that all else in it stays as it was saved."""

import re
from collections.abc import Iterable

from auditor.model.edits import CannotFixError, Edit
from auditor.repository.decoding import saved_form


def rewritten(data: bytes, edits: Iterable[Edit]) -> bytes:
    mark, encoding = saved_form(data)
    text = data[len(mark) :].decode(encoding)
    ends = list(re.finditer(r"\r\n|\r|\n", text))
    starts = [0, *(end.end() for end in ends)]
    for edit in sorted(set(edits), reverse=True):
        span = edit.span
        line_end = ends[min(span.line, len(ends)) - 1][0] if ends else "\n"
        start, end = starts[span.line - 1] + span.column - 1, starts[span.end_line - 1] + span.end_column - 1
        text = text[:start] + edit.text.replace("\n", line_end) + text[end:]
    try:
        return mark + text.encode(encoding)
    except UnicodeEncodeError as error:
        raise CannotFixError("The file's encoding cannot hold the new text.") from error


def collide(first: Edit, second: Edit) -> bool:
    """Two equal edits are one. Two that touch are not made together, since the second may depend on the first."""
    one, other = sorted((first.span, second.span))
    return first != second and one.path == other.path and (other.line, other.column) <= (one.end_line, one.end_column)
