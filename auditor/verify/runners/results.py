"""What every runner's report is turned into."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from auditor.model.patterns import regex

TestStatus = Literal["passed", "failed", "error", "skipped"]
STATUSES: tuple[TestStatus, ...] = ("skipped", "passed", "failed", "error")
"""Where parts of one test differ, the later of these counts."""
MOST_TESTS = 500_000
_LONGEST_LINE = 1000
_COLOUR = regex(r"\x1b\[[\d;?]*[A-Za-z]")
_TOTAL = regex(r"(?<!\d)(\d{1,9}) (passed|failed|skipped|ignored|todo)")
_UNSTEADY = regex(
    r"(?<= at )0x[0-9a-fA-F]+|(?<=/tmp/)[\w.-]+|(?<=/)\.?tmp[-.]?\w{6,10}\b|(?<=Mock id=')\d+"
    r"|(?<=localhost:)\d{5}|(?<=127\.0\.0\.1:)\d{5}|\b[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}"
)


class TestRun(Struct, frozen=True):
    __test__ = False

    runner: str
    results: dict[str, TestStatus]
    """Empty if the runner found no test. Where it names only files, these are files."""
    first_errors: dict[str, str]
    is_whole: bool
    """False if the run stopped early, or a file could not be collected."""
    count: int = 0
    """How many tests the runner counted, which `results` does not say if it holds files."""


class TestTally:
    """Gathers one run, and gives each test an id that is the same in the next."""

    def __init__(self, runner: str) -> None:
        self.runner = runner
        self.results: dict[str, TestStatus] = {}
        self.errors: dict[str, str] = {}
        self.is_whole = True
        self._uses: Counter[str] = Counter()

    def add(self, name: str, status: TestStatus, error: str = "") -> str:
        # Before its fourth version, pytest named the instance of a class too.
        key = name = _UNSTEADY.sub("*", name.strip().replace("::()::", "::"))
        while key in self.results:
            self._uses[name] += 1
            key = f"{name} #{self._uses[name] + 1}"
        self.results[key] = status
        self.explain(key, error)
        return key

    def blame(self, name: str, error: str, status: TestStatus = "failed") -> None:
        """For an account of a failure, whose test may have been listed before."""
        key = _UNSTEADY.sub("*", name.strip())
        if self.results.get(key) in ("failed", "error"):
            self.results[key] = status
            self.explain(key, error)
        elif self.results.get(f"{key} #{self._uses[key] + 1}") != status:
            self.add(name, status, error)

    def explain(self, key: str, error: str) -> None:
        if error.strip() and self.results.get(key) in ("failed", "error"):
            self.errors.setdefault(key, error.strip()[:300])

    def fill(self, totals: Mapping[TestStatus, int]) -> None:
        """Adds the tests that the runner counted and did not name."""
        named = Counter(self.results.values())
        for status, total in totals.items():
            for _ in range(min(total - named[status], MOST_TESTS - len(self.results))):
                self.add(f"(unnamed, {status})", status)

    def stopped(self, error: str = "") -> None:
        """A run that broke off must not look like one that found no test."""
        self.is_whole = False
        if not self.results:
            self.add("(the run)", "error", error or "It stopped before the first test.")

    def finished(self, count: int | None = None) -> TestRun:
        return TestRun(
            self.runner, self.results, self.errors, self.is_whole, len(self.results) if count is None else count
        )


def merged(runs: Iterable[TestRun]) -> TestRun | None:
    tally, runners, count = TestTally(""), {}, 0
    for run in runs:
        runners[run.runner] = True
        count += run.count
        tally.is_whole &= run.is_whole
        for name, status in run.results.items():
            tally.add(name, status, run.first_errors.get(name, ""))
        if len(tally.results) >= MOST_TESTS:  # One short line can claim any number.
            tally.is_whole = False
            break
    tally.runner = ", ".join(runners)
    return tally.finished(count) if runners else None


def plain_lines(output: str) -> list[str]:
    """Without colours and what a carriage return overwrote. Lines are cut, which bounds the cost of any pattern."""
    lines = _COLOUR.sub("", output).split("\n")
    return [line.rstrip().rpartition("\r")[2][:_LONGEST_LINE] for line in lines]


def worse(one: TestStatus, other: TestStatus) -> TestStatus:
    return max(one, other, key=STATUSES.index)


def totals_in(line: str) -> dict[TestStatus, int]:
    totals = dict.fromkeys(STATUSES, 0)
    for number, word in _TOTAL.findall(line):
        totals[word if word in STATUSES else "skipped"] += int(number)
    return totals


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def next_text(lines: Sequence[str], index: int) -> str:
    return next(filter(None, lines[index + 1 : index + 4]), "")
