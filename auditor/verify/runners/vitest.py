"""Vitest names each file and each failure, or every test if it is verbose.

The tests that it lists under a file are passed over: whether it shows one depends on how long that took.
"""

from collections.abc import Iterator, Sequence

from auditor.model.patterns import regex
from auditor.verify.runners.results import TestRun, TestStatus, TestTally, next_text, totals_in

_FILE = regex(r" ([✓↓❯×]) (\S.*?)  ?\(\d+ tests?(?: \|[^()]*)?\).*")  # noqa: RUF001
_TEST = regex(r" ([✓↓×]) (\S.*? > .*?)(?: \d+ms)?(?: \(re(?:try|peat) x\d+\))?(?: \d+ MB heap used)?")  # noqa: RUF001
_FAILURE = regex(r" FAIL  (.*?)( \[ .* \])?")
_FILES = regex(r" *Test Files  .*\((\d{1,9})\)")
_END = regex(r" +Tests  (?:no tests|\d.*\((\d{1,9})\))")
_STATUSES: dict[str, TestStatus] = {"✓": "passed", "↓": "skipped"}


def read(lines: Sequence[str]) -> Iterator[TestRun]:
    tally, waiting, has_names = TestTally("vitest"), [], False
    for index, line in enumerate(lines):
        if named := _FILE.fullmatch(line) or _TEST.fullmatch(line):
            tally.add(named[2], _STATUSES.get(named[1], "failed"))
            has_names = True
        elif failure := _FAILURE.fullmatch(line):
            # Tests with the same error are listed together, above it.
            waiting.append(failure)
            if not _FAILURE.fullmatch(error := next_text(lines, index)):
                for each in waiting:
                    tally.blame(each[1], error, "error" if each[2] else "failed")
                    tally.explain(each[1].partition(" > ")[0], error)
                    tally.is_whole &= not each[2]
                waiting.clear()
        elif files := _FILES.fullmatch(line):
            tally.is_whole &= sum(totals_in(line).values()) >= int(files[1])
        elif (end := _END.fullmatch(line)) or line.startswith("No test files found, exiting with code"):
            if not has_names:
                tally.fill(totals_in(line))
            yield tally.finished(int(end[1] or 0) if end else 0)
            tally, has_names = TestTally("vitest"), False
