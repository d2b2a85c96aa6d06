"""Mocha's spec reporter names every test. Its others name the failures, and count the rest."""

from collections.abc import Iterator, Sequence

from auditor.model.patterns import regex
from auditor.verify.runners.results import TestRun, TestStatus, TestTally, indent_of

_TOTAL = regex(r"  (\d{1,9}) (passing|pending|failing)(?: \(\w+\))?")
_TEST = regex(r" +([✓✔√-]|\d+\)) (.*?)(?: \(\d+ms\))?")
_FAILURE = regex(r"  \d+\) (.*)")
_HOOK = regex(r'"(?:before|after) (?:all|each)" hook|Uncaught error outside test suite')
_NO_FILES = regex(r"(?:Error: )?No test files found(?:: .*)?")
_STATUSES: dict[str, TestStatus] = {"passing": "passed", "pending": "skipped", "failing": "failed"}


def read(lines: Sequence[str]) -> Iterator[TestRun]:
    ends = [index for index, line in enumerate(lines) if (total := _TOTAL.fullmatch(line)) and total[2] == "passing"]
    for start, end, following in zip([0, *ends], ends, [*ends[1:], len(lines)], strict=False):
        tally = TestTally("mocha")
        counted = filter(None, map(_TOTAL.fullmatch, lines[end : end + 3]))
        totals = {_STATUSES[each[2]]: int(each[1]) for each in counted}
        left = dict(totals)
        for name, status in _listed(lines[start:end]):
            if left.get(status, 0) > 0:
                left[status] -= 1
                tally.add(name, status)
        for name, error in _failures(lines[end:following], totals.get("failed", 0)):
            if _HOOK.search(name):
                tally.is_whole = False
                totals["failed"] -= 1
            tally.add(name, "error" if _HOOK.search(name) else "failed", error)
        tally.fill(totals)
        yield tally.finished()
    if not ends and any(map(_NO_FILES.fullmatch, lines)):
        yield TestTally("mocha").finished()


def _listed(lines: Sequence[str]) -> Iterator[tuple[str, TestStatus]]:
    """What tests print is among these lines, and must not be taken for a suite's title."""
    suites: list[str] = []
    previous, is_in_value = "", False
    for line in lines:
        depth, is_odd = divmod(indent_of(line), 2)
        if depth and (test := _TEST.fullmatch(line)):
            is_in_value = False
            del suites[depth - 1 :]
            if not test[1].endswith(")"):
                yield " ".join([*suites, test[2]]), "skipped" if test[1] == "-" else "passed"
        elif line and not depth:
            is_in_value = line.endswith(("{", "["))
        elif line and not (is_odd or is_in_value or line.startswith("    at ")):
            is_top = depth == 1 and not (previous and suites)
            if is_top or (suites and 1 < depth <= min(len(suites) + 1, 20)):
                suites[depth - 1 :] = [line.strip()]
        previous = line


def _failures(lines: Sequence[str], count: int) -> Iterator[tuple[str, str]]:
    """Since version 4, each suite of a title has a line of its own."""
    number = 1
    for index, line in enumerate(lines):
        if number <= count and line.startswith(f"  {number}) ") and (failure := _FAILURE.fullmatch(line)):
            number += 1
            title, rest = [failure[1]], list(lines[index + 1 : index + 24])
            while rest and indent_of(rest[0]) == 5 + 2 * len(title):
                title.append(rest.pop(0).strip())
            yield " ".join(title).removesuffix(":"), next(filter(None, rest), "")
