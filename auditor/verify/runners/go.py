"""`go test` names each package and each failure, and with `-v` every test."""

from collections.abc import Iterator, Sequence

from auditor.model.patterns import regex
from auditor.verify.runners.results import TestRun, TestStatus, TestTally, next_text

_TEST = regex(r" *--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)")
_PACKAGE = regex(r"(ok  |FAIL|\?   )\t(\S+)[\t ](.*)")
_MESSAGE = regex(r" +\S+\.go:\d+: .*|panic: .*")
_STATUSES: dict[str, TestStatus] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}


def read(lines: Sequence[str]) -> Iterator[TestRun]:
    tally, has_run, panic, running = TestTally("go test"), False, "", ""
    tests: list[tuple[str, TestStatus, str]] = []
    messages: dict[str, str] = {}
    for index, line in enumerate(lines):
        if test := _TEST.fullmatch(line):
            after = next_text(lines, index)
            error = after if _MESSAGE.fullmatch(after) else messages.get(test[2], "")
            tests.append((test[2], _STATUSES[test[1]], error))
        elif line.startswith("=== "):
            running = line.split()[-1]
        elif line.startswith("panic: "):
            panic = panic or line
        elif _MESSAGE.fullmatch(line):
            messages[running] = line
        elif package := _PACKAGE.fullmatch(line):
            has_run = True
            for name, status, error in tests:
                tally.add(f"{package[2]} {name}", status, error)
            if package[1] == "FAIL" and (panic or package[3].endswith(" failed]")):
                tally.add(package[2], "error", panic or package[3].strip("[]"))
                tally.is_whole = False
            elif "[no test" not in package[3]:
                tally.add(package[2], "failed" if package[1] == "FAIL" else "passed")
            tests, messages, panic, running = [], {}, "", ""
    if has_run:
        yield tally.finished()
