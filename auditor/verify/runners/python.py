"""pytest and the runners built on unittest: by a recorder on PYTHONPATH, or by their totals if a command drops it."""

import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from auditor.model.patterns import regex
from auditor.verify.runners.results import MOST_TESTS, STATUSES, TestRun, TestStatus, TestTally, worse

_LARGEST_RECORD = 64 * 1024 * 1024
# Coverage tools pass over code whose file name is in angle brackets. The last line hands over to the module that this
# one hides. If there is none, Python ignores the error, and no `sitecustomize` stays loaded.
_START = """\
import sys
scope = {{"__name__": "repro_audit_recorder"}}
exec(compile({source!r}, "<repro-audit>", "exec"), scope)
scope["install"]({folder!r}, {had_path!r})
this = sys.modules.pop("sitecustomize")
import sitecustomize
"""
_PYTEST_END = regex(
    r"=* ?(no tests ran|\d{1,9} [a-z -]+(?:, \d{1,9} [a-z -]+)*) in [\d.]+(?:s| seconds)(?: \([\d:]+\))? ?=*"
)
_PYTEST_COUNT = regex(r"(\d+) (passed|xpassed|failed|error|skipped|xfailed|deselected)")
_PYTEST_NAMED = regex(r"(FAILED|ERROR) ([^\s:]+\.\w+(?:::.*?)?)(?: - (.*))?")
_PYTEST_WORDS: dict[str, TestStatus] = {each: each for each in STATUSES} | {"xpassed": "passed", "xfailed": "skipped"}
_UNITTEST_END = regex(r"Ran (\d{1,9}) tests? in [\d.]+s")
_UNITTEST_VERDICT = regex(r"(?:OK|FAILED|NO TESTS RAN)(?: \((.*)\))?")
_UNITTEST_COUNT = regex(r"(\w[\w ]*)=(\d{1,9})")
_UNITTEST_NAMED = regex(r"(FAIL|ERROR): (\S+) \(([\w.]+)\).*")
_UNITTEST_WORDS: dict[str, TestStatus] = {
    "failures": "failed",
    "unexpected successes": "failed",
    "errors": "error",
    "skipped": "skipped",
    "SKIP": "skipped",
    "expected failures": "skipped",
}


def prepare(folder: Path, inside: str, variables: Mapping[str, str]) -> dict[str, str]:
    own = variables.get("PYTHONPATH", "")
    source = Path(__file__).with_name("recorder.py").read_text()
    start = _START.format(source=source, folder=inside, had_path=bool(own))
    (folder / "sitecustomize.py").write_text("# coding: utf-8\n" + start, encoding="utf-8")
    return {"PYTHONPATH": f"{inside}:{own}" if own else inside}


def _record(folder: Path) -> str:
    """The tests could have put anything there, or in the folder's place."""
    try:
        parent = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            descriptor = os.open("record", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        finally:
            os.close(parent)
    except OSError:
        return ""
    try:
        is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)
        return os.read(descriptor, _LARGEST_RECORD).decode(errors="replace") if is_file else ""
    finally:
        os.close(descriptor)


class _RecordedRun:
    def __init__(self, runner: str) -> None:
        self.tally, self.is_whole = TestTally(runner), False
        self._keys: dict[str, str] = {}
        self._unfinished: set[str] = set()

    def note(self, event: str, name: str, error: str) -> None:
        if event == "start" or (event in STATUSES and name not in self._keys):
            self._keys[name] = self.tally.add(name, "skipped")
            self._unfinished.add(self._keys[name])
        if event in STATUSES:
            key = self._keys[name]
            self._unfinished.discard(key)
            self.tally.results[key] = worse(self.tally.results[key], _PYTEST_WORDS[event])
            self.tally.explain(key, error)

    def finished(self) -> TestRun:
        if not self.is_whole:
            for key in self._unfinished:
                self.tally.results[key] = "error"
                self.tally.explain(key, "The run ended during this test.")
            self.tally.stopped()
        return self.tally.finished()


def recorded(folder: Path) -> list[TestRun]:
    runs: list[_RecordedRun] = []
    running: dict[str, _RecordedRun] = {}
    # What follows the last line feed is cut short, or beyond the limit.
    for line in _record(folder).split("\n", 2 * MOST_TESTS)[:-1]:
        process, event, name, error, *_ = (*line.split("\t", 3), "", "", "")
        if event == "begin" and name in ("pytest", "unittest", "nose") and len(runs) < MOST_TESTS // 10:
            running[process] = _RecordedRun(name)
            runs.append(running[process])
        elif event == "end" and process in running:
            running.pop(process).is_whole = name == "whole"
        elif process in running:
            running[process].note(event, name[:1000], error)
    return [run.finished() for run in runs]


def pytest_totals(lines: Sequence[str]) -> Iterator[TestRun]:
    tally, has_begun = TestTally("pytest"), False
    for line in lines:
        if named := _PYTEST_NAMED.fullmatch(line):
            tally.add(named[2], "failed" if named[1] == "FAILED" else "error", named[3] or "")
        elif line.startswith("=") and " test session starts " in line:
            has_begun = True
        elif line.startswith("!!!") or (line.startswith("_") and " ERROR collecting " in line):
            tally.is_whole = False
        elif (end := _PYTEST_END.fullmatch(line)) and (
            has_begun or end[1] == "no tests ran" or _PYTEST_COUNT.match(end[1])
        ):
            totals = dict.fromkeys(STATUSES, 0)
            for number, word in _PYTEST_COUNT.findall(end[1]):
                if word in _PYTEST_WORDS:
                    totals[_PYTEST_WORDS[word]] += int(number)
            tally.fill(totals)
            if not tally.is_whole:
                tally.stopped()
            yield tally.finished()
            tally, has_begun = TestTally("pytest"), False
    if has_begun and not any(" collected in " in line for line in lines):
        tally.stopped()
        yield tally.finished()


def unittest_totals(lines: Sequence[str]) -> Iterator[TestRun]:
    tally, count = TestTally("unittest"), None
    for line in lines:
        if named := _UNITTEST_NAMED.fullmatch(line):
            name = f"{named[3].removesuffix('.' + named[2])}.{named[2]}"
            if name.startswith("unittest.loader."):
                name, tally.is_whole = named[2], False
            tally.add(name, "failed" if named[1] == "FAIL" else "error")
        elif end := _UNITTEST_END.fullmatch(line):
            count = int(end[1])
        elif count is not None and (verdict := _UNITTEST_VERDICT.fullmatch(line)):
            totals = dict.fromkeys(STATUSES, 0)
            for word, number in _UNITTEST_COUNT.findall(verdict[1] or ""):
                totals[_UNITTEST_WORDS.get(word, "skipped")] += int(number)
            tally.fill(totals | {"passed": count - sum(totals.values())})
            yield tally.finished()
            tally, count = TestTally("unittest"), None
