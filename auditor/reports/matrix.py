"""The baseline matrix: one row for each component, with its version in each environment."""

from collections.abc import Sequence
from dataclasses import dataclass

from auditor.model.facts import Pin
from auditor.model.findings import Component, Report
from auditor.model.groups import grouped
from auditor.model.prose import count
from auditor.model.scope import Scope
from auditor.model.spans import Span
from auditor.reports.gaps import Gap

COLUMNS = (Scope.DEVELOPMENT, Scope.CI, Scope.PRODUCTION)

_TITLES = {
    "image": "Images",
    **dict.fromkeys(("action", "workflow", "include", "component", "library"), "Actions and shared CI code"),
}
_PINNED = {Pin.DIGEST: "yes, digest", Pin.COMMIT: "yes, commit", Pin.LOCK: "yes, lock", Pin.EXACT: "yes, version"}
_NOT_PINNED = {Pin.LOCAL: "from here", Pin.UNKNOWN: "unknown", Pin.TAG: "no, tag", Pin.RANGE: "no, range"}


@dataclass(frozen=True)
class Row:
    name: str
    components: Sequence[Component]
    gaps: list[str]

    @property
    def spans(self) -> list[Span]:
        return [each.span for each in self.components]

    @property
    def locks(self) -> list[str]:
        return list(dict.fromkeys(each.lock for each in self.components if each.lock))

    @property
    def is_used(self) -> bool:
        """By the project itself, and not only by its examples and templates."""
        return any(scope in COLUMNS for each in self.components for scope in each.environments)

    def versions(self, scope: Scope) -> list[str]:
        return sorted({each.version for each in self.components if scope in each.environments})

    @property
    def pinned(self) -> str:
        pins: list[Pin] = [each.pin for each in self.components if each.pin is not Pin.LOCAL]
        if not pins:
            return _NOT_PINNED[Pin.LOCAL]
        fixed = sum(pin in _PINNED for pin in pins)
        if len(set(pins)) == 1:
            return (_PINNED | _NOT_PINNED).get(pins[0], "no")
        return "yes" if fixed == len(pins) else f"{fixed} of {len(pins)}" if fixed else "no"


@dataclass(frozen=True)
class Matrix:
    tables: dict[str, list[Row]]
    manifests: list[Row]
    """One for each file, with its packages."""
    undeclared: list[Row]
    omitted: str
    """What only examples and templates declare."""


def matrix_of(report: Report, gaps: list[Gap]) -> Matrix:
    at_place = grouped(((each.span, gap.id) for gap in gaps for each in gap.findings), lambda pair: pair[0])
    for gap in gaps:
        for finding in gap.findings:
            for span in finding.related if gap.rule.id.startswith("missing-") else ():
                at_place.setdefault(span, []).append((span, gap.id))
    in_file = grouped((pair for pairs in at_place.values() for pair in pairs), lambda pair: pair[0].path)

    def row(name: str, members: list[Component]) -> Row:
        if members[0].kind == "package":
            pairs = in_file.get(name, [])
        else:
            pairs = [pair for each in members for pair in at_place.get(each.span, ())]
        return Row(name, members, list(dict.fromkeys(gap_id for _, gap_id in pairs)))

    by_kind = grouped(report.components, lambda each: _TITLES.get(each.kind, each.kind))
    rows = {
        title: [row(*pair) for pair in sorted(grouped(members, _row_name).items())]
        for title, members in by_kind.items()
    }
    omitted = sum(not each.is_used for table in rows.values() for each in table)
    used = {title: [each for each in table if each.is_used] for title, table in rows.items()}
    return Matrix(
        {title: used[title] for title in dict.fromkeys(_TITLES.values()) if used.get(title)},
        used.get("package", []),
        used.get("import", []),
        count(omitted, "more entry", "more entries") if omitted else "",
    )


def _row_name(component: Component) -> str:
    return component.span.path if component.kind == "package" else component.name
