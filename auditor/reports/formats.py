"""The formats of the audit's report."""

from importlib import import_module

from auditor.model.findings import Report

# Each is a module and its function. Only the one that is asked for is imported.
FORMATS = {
    "markdown": ("markdown", "render"),
    "text": ("text", "render"),
    "json": ("json", "render"),
    "sarif": ("forges", "sarif"),
    "html": ("html", "render"),
    "github": ("forges", "annotations"),
    "gitlab": ("forges", "code_quality"),
}
BY_ENDING = {".md": "markdown", ".txt": "text", ".json": "json", ".sarif": "sarif", ".html": "html", ".htm": "html"}


def modules_of(name: str) -> list[str]:
    """What rendering imports."""
    return [f"{__package__}.{FORMATS[name][0]}", *(["jinja2"] if name in ("markdown", "html") else [])]


def render(report: Report, name: str) -> str:
    module, function = FORMATS[name]
    return str(getattr(import_module(f"{__package__}.{module}"), function)(report))
