"""The summary that ends an audit on a terminal. It fits one screen, of at most 100 columns by 40 rows."""

import unicodedata

from auditor.model import shell
from auditor.model.advice import recover_command
from auditor.model.findings import Report
from auditor.model.prose import count, shown_command
from auditor.model.rebuild import Effect, Outlook
from auditor.model.tiers import Tier
from auditor.reports import verdict
from auditor.reports.backlog import RECOVER_GAIN, Backlog, BacklogRow, NextStep, VerdictRow

_MOST_COLUMNS, _MOST_ROWS = 100, 40
_FEWEST_COLUMNS = 40
_PROMPT_ROWS = 2
_MOST_GAPS = 8
_ROOM_FOR_PLACES = 14
_BOLD, _DIM, _RED, _GREEN, _YELLOW, _CYAN = "1", "2", "1;31", "1;32", "1;33", "1;36"
_TIERS = {Tier.CRITICAL: _RED, Tier.HIGH: _YELLOW, Tier.MEDIUM: _CYAN}
_OUTLOOKS = {Outlook.BROKEN: _RED, Outlook.AT_RISK: _YELLOW, Outlook.NO_KNOWN_OBSTACLE: _GREEN}


def summary(report: Report, folder: str, columns: int, rows: int, *, coloured: bool) -> str:
    """`folder` is the audited one, as the user named it."""
    writer = _SummaryWriter(max(min(columns, _MOST_COLUMNS), _FEWEST_COLUMNS), coloured)
    height = min(rows, _MOST_ROWS) - _PROMPT_ROWS
    backlog = Backlog(report)
    gaps = [row for each in (backlog.open, backlog.pending, backlog.known) for row in backlog.rows(each)]
    top = ["", writer.paint("─" * writer.width, _DIM), *writer.verdicts(backlog.verdicts(), 3 if height > 30 else 2)]
    bottom = ["", *writer.gate(report), *writer.next_step(backlog.next_step(), folder)]
    return "\n".join([*top, *writer.gaps(gaps, height - len(top) - len(bottom)), *bottom])


class _SummaryWriter:
    def __init__(self, width: int, coloured: bool) -> None:
        self.width, self._coloured = width, coloured

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self._coloured and style and text else text

    def verdicts(self, verdicts: list[VerdictRow], most_lines: int) -> list[str]:
        lines = [self.paint("Rebuild today", _BOLD)]
        names = max((len(each.environment) for each in verdicts), default=0)
        labels = max((len(each.label) for each in verdicts), default=0)
        for each in verdicts:
            cells = [(each.environment.ljust(names), ""), (each.label.ljust(labels), _OUTLOOKS.get(each.outlook, ""))]
            lines += self._row(cells, f"{each.gap}: {each.cause}" if each.gap else each.cause, most_lines)
        return lines

    def gaps(self, gaps: list[BacklogRow], height: int) -> list[str]:
        """As many as there is room for."""
        ids = max((len(each.id) for each in gaps[:_MOST_GAPS]), default=0)
        labels = max((len(each.label) for each in gaps[:_MOST_GAPS]), default=0)
        lines: list[str] = []
        shown = 0
        for each in gaps[:_MOST_GAPS]:
            cells = [
                (each.id.ljust(ids), _BOLD),
                (each.label.ljust(labels), _TIERS[each.tier]),
                (each.effect.ljust(7), _RED if each.effect is Effect.BREAKS else ""),
            ]
            entry = self._row(cells, each.gap, 2)
            if height >= _ROOM_FOR_PLACES:
                entry += self._prose("at " + each.where.replace("`", ""), self._indent(cells), 1, _DIM)
            if len(lines) + len(entry) + 2 > height:
                break
            lines += entry
            shown += 1
        if not shown:
            return []
        title = self.paint("Top gaps" if shown < len(gaps) else "Gaps", _BOLD)
        rest = f" ({count(len(gaps) - shown, 'more row')} in the report)" if shown < len(gaps) else ""
        return ["", title + self.paint(rest, _DIM), *lines]

    def gate(self, report: Report) -> list[str]:
        style = _GREEN if report.complete and report.fail_on else _YELLOW
        if report.blocking:
            style = _RED
        notes = verdict.notes(report)
        if report.not_checked:
            notes.append(f"Not checked: {count(len(report.not_checked), 'item')}.")
        return [*self._prose(verdict.headline(report), 0, 2, style), *self._prose(" ".join(notes), 0, 6)]

    def next_step(self, step: NextStep, folder: str) -> list[str]:
        if not step.text:
            return []
        lines = ["", self.paint("Next", _BOLD)]
        if step.recover_in is not None:
            project = f"{folder.rstrip('/')}/{step.recover_in}" if step.recover_in else folder
            lines.append("  " + self.paint(shown_command(recover_command(project.removeprefix("./"))), _CYAN))
            lines += self._prose(RECOVER_GAIN, 4, 2)
        lines += self._prose(step.first, 2, 5)
        if step.options is not None:
            place = [] if folder == "." else [shown_command(shell.quote(shell.operand(folder)))]
            # On a line of its own and never cut, so that it can be copied.
            lines.append("  " + self.paint(" ".join(["repro-audit fix", *step.options, *place]), _CYAN))
            lines += self._prose(step.gain, 4, 3)
        return lines

    def _indent(self, cells: list[tuple[str, str]]) -> int:
        """Where the text after the cells starts. On a narrow screen it goes below them."""
        beside = 2 + sum(len(text) + 2 for text, _ in cells)
        return beside if self.width - beside >= _FEWEST_COLUMNS else 4

    def _row(self, cells: list[tuple[str, str]], text: str, most_lines: int) -> list[str]:
        indent = self._indent(cells)
        start = "  " + "  ".join(self.paint(*cell) for cell in cells)
        lines = self._prose(text, indent, most_lines)
        if indent == 4 or not lines:
            return [start, *lines]
        return [f"{start}  {lines[0][indent:]}", *lines[1:]]

    def _prose(self, text: str, indent: int, most_lines: int, style: str = "") -> list[str]:
        """With colour, a code span is bold and loses its backticks."""
        lines, is_code = [], False
        for line in _wrapped(text, self.width - indent, most_lines):
            pieces = []
            for piece in line.split("`") if self._coloured else [line]:
                pieces.append(self.paint(piece, _BOLD if is_code else style))
                is_code = not is_code
            is_code = not is_code
            lines.append(" " * indent + "".join(pieces))
        return lines


def _wrapped(text: str, width: int, most_lines: int) -> list[str]:
    lines: list[str] = []
    while text and len(lines) < most_lines:
        # A CI runner may give a job a terminal, and takes a line that starts with `::` for a command.
        text = ": " + text[1:] if text.startswith("::") else text
        end = _fitting(text, width)
        is_cut = end < len(text) and len(lines) + 1 == most_lines
        if is_cut:
            end = _fitting(text, width - 4)
        if end < len(text) and (space := text.rfind(" ", end // 3, end + 1)) > 0:
            end = space
        lines.append(f"{text[:end]} ..." if is_cut else text[:end])
        text = text[end:].lstrip()
    return lines


def _fitting(text: str, width: int) -> int:
    """How many characters fit in that many columns."""
    for index, character in enumerate(text):
        width -= 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
        if width < 0:
            return index
    return len(text)
