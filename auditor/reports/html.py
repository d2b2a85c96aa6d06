"""The report as one self-contained page."""

import base64
import hashlib
import re
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from auditor.model.findings import Report
from auditor.model.prose import shown
from auditor.model.spans import Span
from auditor.reports.templating import render_report

if TYPE_CHECKING:
    from markupsafe import Markup

_LONGEST_LINE = 200
_MOST_LINES = 4


def render(report: Report) -> str:
    lines_of = cache(lambda path: report.read(path).split("\n"))
    quotable = {each.span for each in report.findings}

    def excerpt(span: Span) -> list[tuple[int, str]]:
        """Only the finding's own lines, since a neighbour may hold a password."""
        is_whole_file = (span.end_line, span.end_column) == (1, 1)
        numbers = range(span.line, min(span.end_line, span.line + _MOST_LINES - 1) + 1)
        lines = lines_of(span.path) if span in quotable and not is_whole_file else []
        return [
            (number, shown(lines[number - 1][:2000]).rstrip()[:_LONGEST_LINE])
            for number in numbers
            if number <= len(lines)
        ]

    return render_report("report.html.j2", report, excerpt=excerpt, **PAGE_FILTERS)


def _prose(text: str) -> "Markup":
    """One of our sentences, whose code spans become elements."""
    from markupsafe import Markup, escape

    return Markup(re.sub(r"`([^`]*)`", r"<code>\1</code>", str(escape(text))))


def _asset(name: str) -> "Markup":
    from markupsafe import Markup

    return Markup(
        files("auditor.templates")
        .joinpath({"style": "page.css", "script": "page.js"}[name])
        .read_text(encoding="utf-8")
    )


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


PAGE_FILTERS: dict[str, Callable[..., object]] = {"prose": _prose, "asset": _asset, "digest": _digest}
