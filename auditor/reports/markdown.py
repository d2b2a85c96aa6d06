"""The gap report, for people."""

from collections.abc import Iterable
from importlib.resources import files

from auditor.model.findings import Report
from auditor.model.groups import grouped
from auditor.model.needs import SetupRoute
from auditor.model.prose import code, count, listing, shown
from auditor.model.scope import Scope
from auditor.model.spans import Span
from auditor.reports import verdict
from auditor.reports.gaps import Fix, Gap, gaps_of, places
from auditor.reports.matrix import COLUMNS, matrix_of
from auditor.reports.unchecked import unchecked_by_reason


def render(report: Report) -> str:
    import jinja2

    def load(name: str) -> str:
        return files("auditor.templates").joinpath(name).read_text(encoding="utf-8")

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(load), undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        code=code, shown=shown, listing=listing, counted=count, cell=_cell, where=_where, affects=_affects
    )
    environment.filters.update(scope_notes=_scope_notes, step_lines=_step_lines, setup_text=_setup_text, edits=_edits)
    gaps = gaps_of(report.findings)
    text = environment.get_template("report.md.j2").render(
        report=report,
        verdict=verdict.headline(report),
        gaps=gaps,
        matrix=matrix_of(report, gaps),
        columns=COLUMNS,
        unchecked=unchecked_by_reason(report),
    )
    return text.rstrip() + "\n"


def shortened(markdown: str, most_bytes: int) -> str:
    """Cut at the end of a line, with any open block closed."""
    data = markdown.encode()
    if len(data) <= most_bytes:
        return markdown
    kept = data[: most_bytes - 200].decode(errors="ignore").rpartition("\n")[0] + "\n"
    kept += "```\n" * (kept.count("\n```") % 2)
    kept += "\n</details>\n" * (kept.count("\n<details>") - kept.count("\n</details>"))
    return kept + "\n**The report is cut here.** `repro-audit .` writes all of it.\n"


def _cell(markdown: str) -> str:
    return markdown.replace("|", "\\|")


def _where(spans: Iterable[Span], most_files: int = 4) -> str:
    entries = [code(entry) for entry in places(spans)]
    rest = len(entries) - most_files
    return ", ".join(entries[:most_files]) + f" and {rest} more files" if rest > 1 else ", ".join(entries)


def _affects(scopes: Iterable[Scope]) -> str:
    names = [scope.label for scope in scopes]
    return "all" if names == ["production", "CI", "development"] else ", ".join(names)


def _step_lines(fixes: list[Fix]) -> list[str]:
    """Shell lines. Where a look-up comes first, one example shows what to write afterwards."""
    advice = [fix.first.advice for fix in fixes]
    lines = [each.command for each in advice if each.command]
    lines += [f"# then write, as in: {each.result}" for each in advice if each.command and each.result][:1]
    return [shown(line) for line in dict.fromkeys(lines)]


def _edits(fixes: list[Fix]) -> list[tuple[str, list[Span]]]:
    """What to write where, for the fixes that need no look-up."""
    direct = grouped((fix for fix in fixes if not fix.first.advice.command), lambda fix: fix.first.advice.result)
    return [(result, [span for fix in same for span in fix.spans]) for result, same in direct.items() if result]


def _setup_text(routes: Iterable[SetupRoute]) -> str:
    commands = [code(each.command) for each in routes if each.command]
    pages = [
        f"{code(each.span.path)} asks for {count(each.steps, 'manual step')}." for each in routes if not each.command
    ]
    has_one_step = any(each.steps == 1 for each in routes)
    first = (
        f"One command: {' or '.join(commands)}."
        if commands
        else ""
        if has_one_step
        else "No one-command set-up was found."
    )
    return " ".join([first, *pages]).strip()


def _scope_notes(gap: Gap) -> list[str]:
    """Why files have their scope, where that is not plain from what they are."""
    notable = [each for each in gap.findings if not each.is_scope_plain and each.scope is not Scope.PRODUCTION]
    return [
        f"{listing(map(code, dict.fromkeys(each.span.path for each in findings)), 2)}: {_affects([scope])}, as {why}"
        for (scope, why), findings in grouped(notable, lambda each: (each.scope, each.scope_reason)).items()
    ]
