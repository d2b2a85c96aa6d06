"""Close the gaps that an edit can close: pin images and refs, make installs strict, and declare imports.

Exit 0: the gate passes afterwards. Exit 1: it still fails.
"""

import argparse
import re
from dataclasses import replace
from difflib import unified_diff

from auditor import gate
from auditor.cli import options as shared
from auditor.cli.output import (
    FAILED,
    PASSED,
    add_result_arguments,
    deliver,
    tell,
    wants_json,
)
from auditor.fix import locking
from auditor.fix.plan import PLANNERS, Fixer, Plan
from auditor.model.errors import UsageError
from auditor.model.findings import Finding
from auditor.model.groups import grouped
from auditor.model.prose import code, count, listing, shown
from auditor.reports import verdict
from auditor.reports.gaps import places
from auditor.reports.json import dumped
from auditor.repository.decoding import saved_form
from auditor.repository.writing import write_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_repository_arguments(parser)
    add_result_arguments(parser)
    shared.add_rule_arguments(parser)
    parser.add_argument("--diff", action="store_true", help="show the edits, and write nothing")
    parser.add_argument("--runners", action="store_true", help="also replace -latest runners")
    parser.add_argument(
        "--lock", action="store_true", help="also run the project's package manager, which may run its code"
    )
    shared.add_evidence_arguments(parser)


def run(options: argparse.Namespace) -> int:
    request = replace(shared.request_of(options), gather=shared.gatherer(options))
    wanted = set(request.selected or {*PLANNERS, *locking.RULES} - (set() if options.runners else {"floating-runner"}))
    wanted -= set(request.ignored)
    fixer = Fixer(request, wanted & set(PLANNERS), will_lock=options.lock and "stale-lockfile" in wanted)
    plan = fixer.plan()
    diff = "".join(_diff(path, fixer.disk.read(path), data) for path, data in sorted(plan.files.items()))
    if not options.diff:
        if changed := [path for path in plan.files if fixer.disk.read(path) != fixer.original(path)]:
            raise UsageError(f"{code(changed[0])} changed while the edits were planned. Nothing was written.")
        for path, data in plan.files.items():
            write_file(fixer.disk.root / path, data)
    ran = _lock(plan, wanted, options)
    if wants_json(options):
        deliver(dumped(_document(plan, diff, ran)), options.output)
    elif options.diff:
        deliver(diff, options.output)
        tell(_text(plan, ran, "Would fix").rstrip())
    else:
        deliver(_text(plan, ran, "Fixed"), options.output)
    after = gate.audit_store(
        replace(request, gather=None, only_blocking=True), fixer.store_after(plan, is_written=not options.diff)
    ).report
    tell(
        f"{count(len(plan.fixed), 'finding')} {'can be ' * options.diff}fixed, {len(plan.left)} left "
        f"alone. Afterwards: {verdict.headline(after)}"
    )
    return FAILED if after.blocking else PASSED


def _lock(plan: Plan, wanted: set[str], options: argparse.Namespace) -> list[str]:
    ran = []
    for command, findings in locking.lock_commands(
        each for each in plan.result.report.open if each.rule.id in wanted
    ).items():
        if not command:
            problem = findings[0].advice.text
        elif options.diff or not options.lock:
            problem = f"`--lock` without `--diff` runs {code(command)}."
        else:
            problem = locking.run_lock_command(plan.result.repository.root, command)
        plan.left += [(each, problem) for each in findings if problem]
        plan.fixed += [] if problem else findings
        ran += [] if problem else [command]
    return ran


def _diff(path: str, before: bytes, after: bytes) -> str:
    encoding = saved_form(before)[1]
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", each.decode(encoding)) for each in (before, after))
    lines = []
    for line in unified_diff(old, new, f"a/{shown(path)}", f"b/{shown(path)}", n=1):
        # Tabs and line ends stay, so that the patch applies. A secret or a control character does not.
        text = "".join(part if part in "\t\r\n" else shown(part) for part in re.split(r"([\t\r\n])", line))
        lines.append(text if text.endswith("\n") else text + "\n\\ No newline at end of file\n")
    return "".join(lines)


def _text(plan: Plan, ran: list[str], verb: str) -> str:
    lines = [
        f"{verb} {_named(same)}" for same in grouped(plan.fixed, lambda each: (each.rule.id, each.component)).values()
    ]
    lines += [f"Ran {code(command)}. Commit the lock that it wrote." for command in ran]
    for (_, _, reason), same in grouped(plan.left, lambda each: (each[0].rule.id, each[0].component, each[1])).items():
        lines.append(f"Left {_named([finding for finding, _ in same])}. {reason}")
    return "".join(line + "\n" for line in lines)


def _named(findings: list[Finding]) -> str:
    where = listing(map(shown, places(each.span for each in findings)), 3)
    return f"{findings[0].rule.id} {code(findings[0].component)} at {where}"


def _document(plan: Plan, diff: str, ran: list[str]) -> object:
    def entry(finding: Finding) -> dict[str, object]:
        place = {"path": finding.span.path, "line": finding.span.line}
        return {"rule": finding.rule.id, "tier": finding.tier, **place, "component": shown(finding.component)}

    left = [entry(finding) | {"reason": reason} for finding, reason in plan.left]
    return {
        "schema_version": 1,
        "fixed": list(map(entry, plan.fixed)),
        "left": left,
        "files": sorted(plan.files),
        "commands": ran,
        "diff": diff,
    }
