"""The spec reporter of node:test, which is its default since Node 23."""

from collections.abc import Iterator, Sequence

from auditor.model.patterns import regex
from auditor.verify.runners.results import TestRun, TestStatus, TestTally, indent_of, next_text

_TEST = regex(r" *([✔✖﹣▶⚠]) (.*?)( \([\d.]+ms\))?( # .*)?")
_TOTAL = regex(r"\u2139 tests (\d{1,9})")
_FILE = regex(r"\S+\.[cm]?[jt]sx?")
_RECAP = "✖ failing tests:"


def read(lines: Sequence[str]) -> Iterator[TestRun]:
    ends = [index for index, line in enumerate(lines) if _TOTAL.fullmatch(line)]
    start = 0
    for end, following in zip(ends, [*ends[1:], len(lines)], strict=False):
        errors, length = _recap(lines[end:following])
        # A suite with no test in it is listed like a test.
        yield _listed(() if lines[end].endswith(" 0") else lines[start:end], errors)
        start = end + length


def _recap(lines: Sequence[str]) -> tuple[dict[str, str], int]:
    """The error of each failure that is repeated after the totals, and how many lines that takes."""
    errors: dict[str, str] = {}
    for index in range(lines.index(_RECAP) + 1, len(lines)) if _RECAP in lines else ():
        if (test := _TEST.fullmatch(lines[index])) and test[1] == "✖":
            errors.setdefault(test[2], next_text(lines, index))
        elif lines[index] and not lines[index].startswith(("  ", "test at ")):
            return errors, index
    return errors, len(lines) if errors else 0


def _listed(lines: Sequence[str], errors: dict[str, str]) -> TestRun:
    tally = TestTally("node:test")
    suites: list[str] = []
    for test in filter(None, map(_TEST.fullmatch, lines)):
        depth = min(indent_of(test[0]) // 2, 20)
        is_closing = suites[depth : depth + 1] == [test[2]]
        del suites[depth:]
        if test[1] == "▶" and not test[3]:
            suites.append(test[2])
        elif test[3] and (not is_closing or test[2] in errors):
            status: TestStatus = "failed" if test[1] == "✖" else "passed"
            if status == "failed" and _FILE.fullmatch(test[2]):
                status, tally.is_whole = "error", False
            tally.add(" > ".join([*suites, test[2]]), "skipped" if test[4] else status, errors.get(test[2], ""))
    return tally.finished()
