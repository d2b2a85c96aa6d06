"""The formats of the audit's report."""

from collections.abc import Callable

from auditor.model.findings import Report
from auditor.reports import json, markdown, text

RENDERERS: dict[str, Callable[[Report], str]] = {"markdown": markdown.render, "text": text.render, "json": json.render}
BY_ENDING = {".md": "markdown", ".markdown": "markdown", ".txt": "text", ".json": "json"}
