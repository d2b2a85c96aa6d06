"""Jest names each file and each failure. It names the other tests if it is verbose, as it is with one file."""

from collections.abc import Iterator, Sequence

from auditor.model.patterns import regex
from auditor.verify.runners.results import TestRun, TestStatus, TestTally, indent_of, next_text, totals_in

_FILE = regex(r" ?(PASS|FAIL)  ?(\S.*?)(?: \([\d.]+ ?(?:m?s|MB)[^()]*\))?")
_TEST = regex(r" +([✓√✕×○✎]) (?:(?<=[○✎] )(?:skipped|todo) )?(.*?)(?: \([\d.]+ ?m?s\))?")  # noqa: RUF001
_END = regex(r"Tests: +(?:\d+ \w+, )*(\d{1,9}) total")
_FILES = regex(r"Test Suites: .*?(\d{1,9}) total")
_NO_TESTS = regex(r"No tests found(?:, exiting with code \d| related to .*)?")
_JOIN = " \u203a "
_STATUSES: dict[str, TestStatus] = {"✓": "passed", "√": "passed", "○": "skipped", "✎": "skipped"}


def read(lines: Sequence[str]) -> Iterator[TestRun]:
    start = 0
    for index, line in enumerate(lines):
        if end := _END.fullmatch(line):
            tally = _named(lines[start:index])
            if index and (files := _FILES.fullmatch(lines[index - 1])):
                tally.is_whole &= sum(totals_in(files[0]).values()) >= int(files[1])
            if not tally.results:
                tally.fill(totals_in(line))
            yield tally.finished(int(end[1]))
            start = index
        elif _NO_TESTS.fullmatch(line):
            yield TestTally("jest").finished()


def _named(lines: Sequence[str]) -> TestTally:
    tally, file, is_listing = TestTally("jest"), "", False
    suites: list[str] = []
    for index, line in enumerate(lines):
        if line == "Summary of all failing tests":
            break
        if found := _FILE.fullmatch(line):
            file, suites, is_listing = tally.add(found[2], "passed" if found[1] == "PASS" else "failed"), [], True
        elif file and line.startswith("  ● "):
            is_listing = False
            _failure(tally, file, line[4:], next_text(lines, index))
        elif is_listing and line.startswith("  "):
            del suites[min(indent_of(line) // 2 - 1, 20) :]
            if test := _TEST.fullmatch(line):
                tally.add(_JOIN.join([file, *suites, test[2]]), _STATUSES.get(test[1], "failed"))
            else:
                suites.append(line.strip())
        else:
            is_listing = False
    return tally


def _failure(tally: TestTally, file: str, title: str, error: str) -> None:
    if title == "Test suite failed to run":
        tally.results[file], tally.is_whole = "error", False
        tally.explain(file, error)
    elif title != "Console" and tally.results[file] == "failed":
        tally.blame(file + _JOIN + title, error)
        tally.explain(file, error)
