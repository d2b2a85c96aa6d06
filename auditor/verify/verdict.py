"""What a replay may claim."""

from collections import Counter
from collections.abc import Sequence
from enum import StrEnum

from auditor.ecosystems.replaying import StepKind
from auditor.model.prose import code, command, count, listing
from auditor.syntax.runtimes import runtimes
from auditor.verify.diagnosis import Problem
from auditor.verify.differences import Class, Variance
from auditor.verify.plan import ReplayPlan
from auditor.verify.running import CHECKS, ReplayRun, StepResult


class ReplayVerdict(StrEnum):
    VERIFIED = "verified"
    SETUP_ONLY = "setup-only"
    PROJECT_FAILS = "project-fails"
    PLAN_WRONG = "plan-wrong"
    RUNS_DIFFER = "runs-differ"

    @property
    def passes(self) -> bool:
        return self in (ReplayVerdict.VERIFIED, ReplayVerdict.SETUP_ONLY)


_TITLES = {
    ReplayVerdict.VERIFIED: "Verified",
    ReplayVerdict.SETUP_ONLY: "Set-up only",
    ReplayVerdict.PROJECT_FAILS: "Not verified: the project fails",
    ReplayVerdict.PLAN_WRONG: "Not verified: our plan was wrong",
    ReplayVerdict.RUNS_DIFFER: "Not verified: the runs differ",
}


def verdict_of(
    runs: Sequence[ReplayRun], problems: Sequence[Problem], differences: Sequence[Variance]
) -> ReplayVerdict:
    if problems and all(each.option for each in problems):
        return ReplayVerdict.PLAN_WRONG
    if len({bool(each.failure) for each in runs}) > 1:
        return ReplayVerdict.RUNS_DIFFER
    if problems:
        return ReplayVerdict.PROJECT_FAILS
    if any(each.kind is not Class.INTENDED for each in differences):
        return ReplayVerdict.RUNS_DIFFER
    return ReplayVerdict.VERIFIED if _proofs(runs[0]) else ReplayVerdict.SETUP_ONLY


def _proofs(run: ReplayRun) -> list[StepResult]:
    """The checks that ran some of the project's own code."""
    checks = (each for each in run.steps if each.phase == CHECKS)
    return [each for each in checks if each.step.kind is not StepKind.IMPORTS and not each.found_no_test]


def title_of(verdict: ReplayVerdict, plan: ReplayPlan) -> str:
    return "Verified in part" if verdict is ReplayVerdict.VERIFIED and plan.left_out else _TITLES[verdict]


def summary_of(
    verdict: ReplayVerdict,
    plan: ReplayPlan,
    runs: Sequence[ReplayRun],
    problems: Sequence[Problem],
    differences: Sequence[Variance],
) -> str:
    """Sentences that follow the title."""
    versions = listing(f"{runtimes()[name].title} {version}" for name, version in plan.tools.versions.items())
    on = f" on {versions}" if versions else ""
    if verdict is ReplayVerdict.VERIFIED:
        text = f"{_what_passed(runs[0])}{on}, in {count(len(runs), 'run')} with one fingerprint."
    elif verdict is ReplayVerdict.SETUP_ONLY:
        why = "Its checks ran no test" if any(each.found_no_test for each in runs[0].steps) else "No check ran its code"
        text = f"It installs{on}. {why}, so it may not work. `--run` gives a check."
    elif verdict is ReplayVerdict.RUNS_DIFFER and problems:
        text = f"One run passed{on}, and another did not. {problems[0].message}"
    elif verdict is ReplayVerdict.RUNS_DIFFER:
        kinds = dict.fromkeys(each.kind.value for each in differences if each.kind is not Class.INTENDED)
        text = f"It passes{on}, with {listing(kinds)}."
    elif verdict is ReplayVerdict.PLAN_WRONG:
        options = " ".join(dict.fromkeys(each.option for each in problems))
        text = f"{problems[0].message} Run it again with {command(options)}."
    else:
        text = next(each.message for each in problems if not each.option) + (f" It ran{on}." if on else "")
    if plan.left_out:
        text += f" Left out: {listing(map(code, plan.left_out), 3)}."
    return text


def _what_passed(run: ReplayRun) -> str:
    counts = Counter(run.tests.values())
    # Some runners name only files, and count the tests in them.
    counted = sum(each.tests.count or len(each.tests.results) for each in run.steps if each.tests)
    if counts["passed"] and counted > len(run.tests):
        return f"{count(counted, 'test')} ran and none failed"
    if counts["passed"]:
        skipped = f", and {counts['skipped']} skipped," if counts["skipped"] else ""
        return f"{count(counts['passed'], 'test')} passed{skipped}"
    if all(each.step.kind is StepKind.SMOKE for each in _proofs(run)):
        return "No test was run. A smoke check passed"
    return "Its checks passed"
