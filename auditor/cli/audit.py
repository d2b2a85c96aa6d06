"""Find what stops a repository's environment from being rebuilt exactly, and the step that closes each gap.

Exit 0: the gate passed. Exit 1: it failed. Exit 2: the audit could not be done.
"""

import argparse
from pathlib import Path

from auditor import pipeline
from auditor.cli.output import FAILED, PASSED, add_output_arguments, chosen_format, deliver, tell
from auditor.model.errors import UsageError
from auditor.model.findings import Tier
from auditor.policy.rules import known_rule, rule_ids
from auditor.reports import text, verdict
from auditor.reports.formats import BY_ENDING, RENDERERS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", default=".", type=Path, metavar="PATH", help="default: the current folder")
    add_output_arguments(parser, RENDERERS)
    tiers = [*(tier.value for tier in Tier), "never"]
    parser.add_argument("--fail-on", choices=tiers, default="critical", help="the mildest tier that fails the gate")
    parser.add_argument("--select", metavar="RULE,...", action="append", default=[], help="run only these rules")
    parser.add_argument("--ignore", metavar="RULE,...", action="append", default=[], help="do not run these rules")
    parser.add_argument(
        "--history",
        action=argparse.BooleanOptionalAction,
        help="say how locks fared in git; default: only without -o and -q",
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="print only what fails the gate, as text")


def run(options: argparse.Namespace) -> int:
    fail_on = None if options.fail_on == "never" else Tier(options.fail_on)
    # A saved report may be committed, so it must not depend on commits.
    with_history = not (options.output or options.quiet) if options.history is None else options.history
    report = pipeline.audit(options.path, fail_on=fail_on, rules_off=_rules_off(options), with_history=with_history)
    if options.output or not options.quiet:
        name = chosen_format(options, RENDERERS, BY_ENDING)
        deliver(RENDERERS[name](report), options.output, coloured=name == "text")
    if options.quiet:
        deliver("".join(line + "\n" for line in text.finding_lines(report.blocking)), None, coloured=True)
    if report.blocking or not report.complete or not options.quiet:
        tell(verdict.closing_line(report))
    return FAILED if report.blocking else PASSED


def _rules_off(options: argparse.Namespace) -> set[str]:
    selected, ignored = (
        {known_rule(name.strip()) for names in given for name in names.split(",")}
        for given in (options.select, options.ignore)
    )
    off = ignored | (set(rule_ids()) - selected if selected else set())
    if off == set(rule_ids()):
        raise UsageError("`--select` and `--ignore` leave no rule to run.")
    return off
