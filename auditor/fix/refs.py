"""Writes a commit in place of a git ref, and keeps the version as a comment."""

import re

from auditor.fix.workbench import Workbench
from auditor.model.edits import CannotFixError, Edit
from auditor.model.findings import Finding
from auditor.model.installs import SourceUse
from auditor.model.packages import Project
from auditor.model.references import ActionUse
from auditor.model.spans import Span

_SAFE_LABEL = re.compile(r"[\w./+-]+")
_UNKNOWN_FORM = "It is not written in a form that can be edited safely."


def pin_action(bench: Workbench, finding: Finding) -> list[Edit]:
    use = bench.facts_at(ActionUse, finding)[0]
    if not use.address:
        raise CannotFixError(use.advice.text if use.advice else _UNKNOWN_FORM)
    found, span = bench.resolved(use.address, use.ref), use.site.span
    if use.ref:
        return _replace_ref(bench, span, use.ref, found.value, found.label)
    if use.kind != "include":
        raise CannotFixError(_UNKNOWN_FORM)
    source, end = bench.source(span.path), bench.line_end(span)
    indent = source.text[source.line_starts[span.line - 1] : end].find("project")
    return [Edit.at(source, end, end, f"\n{' ' * indent}ref: {found.value}")]


def _replace_ref(bench: Workbench, span: Span, ref: str, commit: str, label: str, prefix: str = "") -> list[Edit]:
    source, end, line_end = bench.source(span.path), bench.offsets(span)[1], bench.line_end(span)
    if not bench.written(span).endswith(ref):
        raise CannotFixError("Its ref comes from a variable.")
    rest = source.text[end:line_end]
    comment = f"# {prefix}{label if _SAFE_LABEL.fullmatch(label) else commit[:7]}"
    # Update bots read the version at the start of the comment. What else it said is kept.
    old = re.search(r"(?<=\s)#(?:\s*(?:frozen: )?v?\d[\w.]*\s*$)?", rest)
    if old is None:
        at = end + len(rest.rstrip())
        return [Edit.at(source, end - len(ref), at, f"{commit}{rest.rstrip()} {' ' * bool(prefix)}{comment}")]
    kept = " #" if old[0] == "#" else ""
    return [Edit.at(source, end - len(ref), end + old.end(), f"{commit}{rest[: old.start()]}{comment}{kept}")]


def pin_source(bench: Workbench, finding: Finding) -> list[Edit]:
    for use in bench.facts_at(SourceUse, finding):
        if not use.address:
            raise CannotFixError(use.advice.text)
        found = bench.resolved(use.address, use.ref)
        if use.kind == "hook":
            return _replace_ref(bench, use.span, use.ref, found.value, found.label, "frozen: ")
        return _in_statement(bench, use.span, use.ref, found.value, "#")
    dependencies = (
        each for project in bench.inventory.all(Project) for one in project.manifests for each in one.dependencies
    )
    dependency = next(each for each in dependencies if each.span == finding.span and each.name == finding.component)
    if dependency.git is None:
        raise CannotFixError("It does not come from git, so there is no commit to write.")
    commit = bench.resolved(*dependency.git).value
    return _in_statement(
        bench, dependency.span, dependency.git[1], commit, "#" if finding.span.path.endswith(".json") else "@"
    )


def _in_statement(bench: Workbench, span: Span, ref: str, commit: str, mark: str) -> list[Edit]:
    """The ref is a key of a table, the end of an address, or absent."""
    source, start, end = bench.source(span.path), bench.offsets(span)[0], bench.line_end(span)
    if not ref:
        if key := re.compile(r"""\bgit(\s*=\s*|:\s*)(["'])[^"']+\2""").search(source.text, start, end):
            return [
                Edit.at(
                    source,
                    key.end(),
                    key.end(),
                    f", {'rev' if '=' in key[1] else 'ref'}{key[1]}{key[2]}{commit}{key[2]}",
                )
            ]
        if address := re.compile(r"""(?:://|github:)[^\s"'#;]+""").search(source.text, start, end):
            return [Edit.at(source, address.end(), address.end(), mark + commit)]
    elif key := re.compile(rf"""\b(?:branch|tag|rev|ref)(\s*=\s*|:\s*)(["']){re.escape(ref)}\2""").search(
        source.text, start, end
    ):
        name = "ref" if ":" in key[1] or key[0].startswith("ref") else "rev"
        return [Edit.at(source, *key.span(), f"{name}{key[1]}{key[2]}{commit}{key[2]}")]
    elif tail := re.compile(rf"(?<=[@#]){re.escape(ref)}(?![\w./-])").search(source.text, start, end):
        return [Edit.at(source, *tail.span(), commit)]
    raise CannotFixError(_UNKNOWN_FORM)
