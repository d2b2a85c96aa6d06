"""The Test Anything Protocol, from node:test, tap and tape. An assertion counts towards the test that it is in."""

from collections.abc import Iterator, Sequence

from auditor.model.patterns import regex
from auditor.verify.runners.results import TestRun, TestStatus, TestTally, indent_of, worse

_POINT = regex(r"(not )?ok(?: \d+)?(?: -)?(?: (.*?))??(?: # (?i:(skip|todo)\b.*|time=.*))?(?: \{)?")
_PLAN = regex(r"1\.\.(\d{1,9})(?: #.*)?")
_VERSION = regex(r"TAP version \d+")
_DETAIL = regex(r"(\w+): (.*)")
_THROWN = regex(r"# \w*Error\b.*")


def read(lines: Sequence[str]) -> Iterator[TestRun]:
    starts = [index for index, line in enumerate(lines) if _VERSION.fullmatch(line)]
    if not starts and any(map(_PLAN.fullmatch, lines)) and any(line.startswith(("ok ", "not ok ")) for line in lines):
        starts = [0]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        yield _TapStream(lines[start:end]).finished()


class _TapStream:
    def __init__(self, lines: Sequence[str]) -> None:
        self._lines, self._index, self._tally = lines, 0, TestTally("tap")
        self._open: list[str] = []
        """The subtests that have begun, outermost first."""
        self._heading = self._key = self._error = self._thrown = ""
        self._planned: int | None = None
        self._points = self._last_depth = 0

    def finished(self) -> TestRun:
        while self._index < len(self._lines):
            line = self._lines[self._index]
            self._index += 1
            self._take(line, line.strip(), min(indent_of(line) // 4, 20))
        if self._planned is None or self._points < self._planned or not self._tally.is_whole:
            self._tally.stopped(self._thrown)
        return self._tally.finished()

    def _take(self, line: str, text: str, depth: int) -> None:
        if text.startswith("# Subtest: "):
            self._open[depth:] = [text.removeprefix("# Subtest: ")]
        elif point := _POINT.fullmatch(text):
            status: TestStatus = "failed" if point[1] else "passed"
            self._point(depth, point[2] or "(unnamed)", "skipped" if point[3] else status)
            self._points, self._last_depth = self._points + (depth == 0), depth
        elif plan := _PLAN.fullmatch(line):
            self._planned = int(plan[1])
        elif text.startswith("Bail out!"):
            self._tally.is_whole = False
        elif line.startswith("# duration_ms "):
            self._tally.runner = "node:test"
        elif line.startswith("# "):
            self._heading, self._key = line[2:], ""
            if _THROWN.fullmatch(line):
                self._thrown = line[2:]

    def _details(self) -> dict[str, str]:
        """The block of YAML after a point. Text in it could pass for more points."""
        lines, found, key = self._lines, {}, ""
        if self._index >= len(lines) or lines[self._index].strip() != "---":
            return {}
        indent = indent_of(lines[self._index])
        while self._index < len(lines) and (not (line := lines[self._index]) or indent_of(line) >= indent):
            self._index += 1
            if line[indent:] == "...":
                break
            if detail := _DETAIL.fullmatch(line[indent:]):
                key = detail[1]
                found[key] = "" if detail[2].startswith(("|", ">")) else detail[2].strip("'\"")
            elif key and not found[key]:
                found[key] = line.strip()
        return found

    def _point(self, depth: int, name: str, status: TestStatus) -> None:
        details, tally = self._details(), self._tally
        if status == "failed":
            self._error = self._error or details.get("error") or name
        if len(self._open) > depth:
            self._subtest(depth, status, details)
        elif depth == 0 and self._heading:  # As tape writes a test.
            self._key = self._key or tally.add(self._heading, status)
            tally.results[self._key] = worse(tally.results[self._key], status)
            tally.explain(self._key, self._error)
        elif depth == 0:
            tally.add(name, status, self._error)
        if depth == 0:
            self._error = self._thrown = ""

    def _subtest(self, depth: int, status: TestStatus, details: dict[str, str]) -> None:
        name, error = " > ".join(self._open[: depth + 1]), self._error
        del self._open[depth:]
        self._error = self._heading = ""
        is_unloaded = "exitCode" in details and self._last_depth <= depth
        if status == "failed" and (is_unloaded or details.get("failureType") == "hookFailed"):
            self._tally.is_whole = False
            self._tally.add(name, "error", self._thrown or error)
        elif details.get("type") != "suite" or details.get("failureType", "subtestsFailed") != "subtestsFailed":
            self._tally.add(name, status, error)
