"""`cargo test` names every test, under the target that it is in."""

from collections.abc import Iterator, Sequence

from auditor.model.patterns import regex
from auditor.verify.runners.results import TestRun, TestStatus, TestTally, next_text, totals_in

_TARGET = regex(r" +(?:Running (?:.* \()?\S*?([\w-]+)-[0-9a-f]{16}\)?|Doc-tests (\S+))")
_START = regex(r"running \d+ tests?")
_TEST = regex(r"test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)(?:, .*)?")
_ACCOUNT = regex(r"---- (.+) stdout ----")
_STATUSES: dict[str, TestStatus] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


def read(lines: Sequence[str]) -> Iterator[TestRun]:
    target, failing = "", ""
    tally: TestTally | None = None
    # Cargo stops at the first target that fails, unless it is told not to. It then counts them.
    goes_on = any(line.startswith("error: ") and line.endswith(("target failed:", "targets failed:")) for line in lines)
    for index, line in enumerate(lines):
        if found := _TARGET.fullmatch(line):
            target = f"{found[1] or found[2]} "
        elif _START.fullmatch(line):
            tally, failing = TestTally("cargo test"), ""
        elif tally is None:
            continue
        elif test := _TEST.fullmatch(line):
            tally.add(target + test[1], _STATUSES[test[2]])
        elif account := _ACCOUNT.fullmatch(line):
            failing = target + account[1]
        elif failing and " panicked at " in line:
            tally.blame(failing, next_text(lines, index) if line.endswith(":") else line.partition(" panicked at ")[2])
        elif line.startswith("test result: "):
            tally.fill(totals_in(line))
            tally.is_whole = goes_on or line.startswith("test result: ok")
            yield tally.finished()
            tally = None
    if tally and target:
        tally.stopped()
        yield tally.finished()
