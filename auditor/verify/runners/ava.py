"""AVA's verbose reporter, which is the one that it uses in CI."""

from collections.abc import Iterator, Sequence

from auditor.model.patterns import regex
from auditor.verify.runners.results import TestRun, TestStatus, TestTally

_TOTAL = regex(r"  (\d{1,9}) (?:tests? (passed|failed|skipped|todo)|known failures?|uncaught exceptions?)(?: \[.*\])?")
_TEST = regex(r"  ([✔√✘✖-]) (?:\[(?:fail|skip|todo|expected fail)\]:? )?(.*?)(?: \((?:[\d.]+(?:m?s|m) ?)+\))?")
_BROKEN = regex(r"  [✘✖] (\S+) exited (?:with a non-zero exit code|due to).*")
_NO_TESTS = regex(r"  [✘✖] (?:Couldn.t find any (?:files to|matching) test|No tests found in |Based on your config).*")
_CUT_SHORT = regex(r"  (?:[✘✖] Timed out while running tests|`--fail-fast` is on|\d+ tests? remained pending).*")


def read(lines: Sequence[str]) -> Iterator[TestRun]:
    counted = list(filter(None, map(_TOTAL.fullmatch, lines)))
    if not counted and not any(map(_NO_TESTS.fullmatch, lines)):
        return
    tally, titles = TestTally("ava"), {line[2:] for line in lines}
    for line in lines if counted else ():
        if broken := _BROKEN.fullmatch(line):
            tally.add(broken[1], "error", line[4:])
            tally.is_whole = False
        elif _CUT_SHORT.fullmatch(line):
            tally.is_whole = False
        elif line == "  ─" or _TOTAL.fullmatch(line):
            break
        elif (test := _TEST.fullmatch(line)) and not _NO_TESTS.fullmatch(line) and not line.startswith("  - /"):
            if test[1] in "✘✖":
                title = _title(test[2], titles)
                tally.add(title, "failed", test[2].removeprefix(title))
            else:
                tally.add(test[2], "skipped" if test[1] == "-" else "passed")
    statuses: dict[str, TestStatus] = {"passed": "passed", "failed": "failed"}
    tally.fill({statuses[each[2]]: int(each[1]) for each in counted if each[2] in statuses})
    if not tally.is_whole or any("uncaught" in each[0] for each in counted):
        tally.stopped()
    yield tally.finished()


def _title(text: str, titles: set[str]) -> str:
    """The error follows the title with no mark between them. Further down, the title has a line of its own."""
    words = text.split(" ", 40)
    beginnings = (" ".join(words[:length]) for length in range(len(words), 0, -1))
    return next((each for each in beginnings if each in titles), text)
