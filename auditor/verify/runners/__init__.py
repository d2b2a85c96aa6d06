"""The result of each test of a check. The command is the project's own, so only variables and its output can help."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path

from auditor.verify.runners import ava, cargo, go, jest, mocha, node_spec, python, tap, vitest
from auditor.verify.runners.results import TestRun, merged, plain_lines

__all__ = ["TestRun", "collect", "prepare"]


def prepare(folder: Path, inside: str, variables: Mapping[str, str]) -> dict[str, str]:
    """The variables to add for one check. `folder` is empty, and the check can write to it at `inside`."""
    return python.prepare(folder, inside, variables)


def collect(folder: Path, output: str) -> TestRun | None:
    """None if no known runner ran. One command may run several."""
    lines = plain_lines(output)
    of_python = python.recorded(folder) or chain(python.pytest_totals(lines), python.unittest_totals(lines))
    others = (run for each in (mocha, jest, vitest, node_spec, tap, ava, go, cargo) for run in each.read(lines))
    return merged(chain(of_python, others))
