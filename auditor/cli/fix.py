"""Close the gaps that an edit can close: pin images and refs, make installs strict, and declare imports.

Exit 0: the gate passes afterwards. Exit 1: it still fails.
"""

import argparse
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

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
from auditor.fix.dating import AsOf
from auditor.fix.plan import Fixer, Plan
from auditor.fix.planners import LOCK_RULES, PLANNERS
from auditor.fix.rewriting import edited_files
from auditor.model.advice import Shell, command_line
from auditor.model.edits import CannotFixError
from auditor.model.errors import UsageError
from auditor.model.findings import Finding
from auditor.model.fixes import LockTarget
from auditor.model.groups import grouped
from auditor.model.prose import code, count, listing, shown
from auditor.reports import verdict
from auditor.reports.diffs import shown_diff
from auditor.reports.gaps import places
from auditor.reports.json import dumped
from auditor.repository.decoding import saved_form
from auditor.repository.writing import create_file, write_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_repository_arguments(parser)
    add_result_arguments(parser)
    shared.add_rule_arguments(parser)
    shared.add_shell_argument(parser)
    parser.add_argument("--diff", action="store_true", help="show the edits, and write nothing")
    parser.add_argument("--runners", action="store_true", help="also replace -latest runners")
    parser.add_argument(
        "--lock", action="store_true", help="also run the project's package manager, which may run its code"
    )
    parser.add_argument("--as-of", metavar="DATE|REF", help="with --lock: take no release from after that day")
    shared.add_evidence_arguments(parser)


def run(options: argparse.Namespace) -> int:
    if options.as_of is not None and not options.lock:
        raise UsageError("`--as-of` is the day of the locks that `--lock` makes. Pass both.")
    request = replace(shared.request_of(options), gather=shared.gatherer(options))
    wanted, shell = _wanted_rules(request, options), Shell(options.shell)
    fixer = Fixer(request, wanted & set(PLANNERS), will_lock=options.lock and "stale-lockfile" in wanted)
    plan = fixer.plan()
    as_of = None if options.as_of is None else _as_of(fixer, plan, options.as_of)
    ran: list[str] = []
    notes: list[str] = []
    jobs = locking.lock_jobs(each for each in plan.result.report.open if each.rule.id in wanted)
    if as_of and not jobs:
        notes.append("No lock is missing or stale, so `--as-of` changes nothing. `repro-audit recover` replaces one.")
    if not options.diff:
        _write(fixer, plan)
    if options.lock and not options.diff:
        locker = _lock(fixer, plan, jobs, shell, as_of)
        ran, notes = locker.ran, [*notes, *locker.notes]
        if ran and "unlocked-install" in wanted:
            _make_strict(fixer, plan)
    else:
        _leave_locks(plan, jobs, shell, as_of)
    files = plan.files
    if options.lock and options.diff:
        files = _files_to_create(fixer, plan, jobs, as_of) | files
    diff = "".join(_diff(path, fixer.original(path), data) for path, data in sorted(files.items()))
    if wants_json(options):
        deliver(dumped(_document(plan, diff, ran, notes)), options.output)
    elif options.diff:
        deliver(diff, options.output)
        tell(_text(plan, ran, notes, "Would fix").rstrip())
    else:
        deliver(_text(plan, ran, notes, "Fixed"), options.output)
    after = gate.audit_store(
        replace(request, gather=None, only_blocking=True), fixer.store_after(plan, is_written=not options.diff)
    ).report
    fixed = count(len(plan.fixed), "finding") + (" can be fixed" if options.diff else " fixed")
    tell(f"{fixed}, {len(plan.left)} left alone. Afterwards: {verdict.headline(after)}")
    return FAILED if after.blocking else PASSED


def _wanted_rules(request: gate.AuditRequest, options: argparse.Namespace) -> set[str]:
    usual = {*PLANNERS, *LOCK_RULES}
    if not options.runners:
        usual.remove("floating-runner")
    if not options.lock:
        usual.remove("missing-manifest")
    return set(request.selected or usual) - set(request.ignored)


def _as_of(fixer: Fixer, plan: Plan, text: str) -> AsOf:
    from auditor.repository.days import day_of
    from auditor.syntax.runtimes import runtimes
    from auditor.verify.runtime_selections import ProjectClaims

    inventory = plan.result.inventory

    def runtime_of(target: LockTarget) -> str:
        if target.ecosystem not in runtimes():
            return ""
        selection = ProjectClaims(target.ecosystem, inventory, target.directory).selection(None)
        # A lock for the oldest leg of a matrix serves the others too.
        return selection.legs[-1].version if selection else ""

    return AsOf(day_of(fixer.disk.root, text), runtime_of)


def _leave_locks(plan: Plan, jobs: list[locking.LockJob], shell: Shell, as_of: AsOf | None) -> None:
    for job in jobs:
        reason = ""
        if job.target:
            try:
                steps = locking.plan_for(job.target, as_of).steps
                reason = f"`--lock` without `--diff` runs `{command_line(steps, shell)}`."
            except CannotFixError as error:
                reason = str(error)
        plan.left += [(each, reason or each.fix.text) for each in job.findings]


def _files_to_create(fixer: Fixer, plan: Plan, jobs: list[locking.LockJob], as_of: AsOf | None) -> dict[str, bytes]:
    """What `--lock` would create before it runs a package manager."""
    store = fixer.store_after(plan, is_written=False)
    files: dict[str, bytes] = {}
    for target in (job.target for job in jobs if job.target):
        with suppress(CannotFixError):
            files |= edited_files(store, locking.plan_for(target, as_of).new_files)
    return files


def _write(fixer: Fixer, plan: Plan, written: Iterable[str] = ()) -> None:
    done = list(written)
    if changed := [path for path in plan.files if fixer.on_disk(path) != fixer.original(path)]:
        raise UsageError(f"{code(changed[0])} changed while the edits were planned. {_edited(done)}")
    for path, data in sorted(plan.files.items()):
        try:
            write = create_file if fixer.original(path) is None else write_file
            write(fixer.disk.root / path, data)
        except UsageError as error:
            raise UsageError(f"{error} {_edited(done)}") from error
        done.append(path)


def _edited(files: Iterable[str]) -> str:
    names = ", ".join(map(code, sorted(set(files))))
    return f"These files were edited, and no others: {names}." if names else "Nothing was written."


def _lock(fixer: Fixer, plan: Plan, jobs: list[locking.LockJob], shell: Shell, as_of: AsOf | None) -> locking.Locker:
    locker = locking.Locker(fixer.disk.root, plan, fixer.original, lambda: fixer.afresh(()).audit({}), shell, as_of)
    locks = []
    for job in jobs:
        try:
            if job.target:
                locks.append(job.target.path)
                locker.run(job, job.target)
            else:
                locker.give_up(job, "")
        except UsageError as error:
            raise UsageError(f"{error} {_edited([*plan.files, *locks])}") from error
    return locker


def _make_strict(fixer: Fixer, plan: Plan) -> None:
    """An install is made strict only once its lock is known to be current."""
    later = fixer.afresh({"unlocked-install"})
    more = later.plan()
    _write(later, more, plan.files)
    fixer.remember({path: later.original(path) for path in more.files})
    plan.files |= more.files
    plan.fixed += more.fixed
    plan.left = [each for each in plan.left if each[0].rule.id != "unlocked-install"] + more.left


def _diff(path: str, before: bytes | None, after: bytes) -> str:
    if before is None:
        return shown_diff(path, None, after.decode(saved_form(after)[1]))
    encoding = saved_form(before)[1]
    return shown_diff(path, before.decode(encoding, "replace"), after.decode(encoding, "replace"))


def _text(plan: Plan, ran: list[str], notes: list[str], verb: str) -> str:
    lines = [
        f"{verb} {_named(same)}" for same in grouped(plan.fixed, lambda each: (each.rule.id, each.component)).values()
    ]
    lines += [f"Ran `{command}`. Commit the lock that it wrote." for command in ran]
    lines += dict.fromkeys(notes)
    for (_, _, reason), same in grouped(plan.left, lambda each: (each[0].rule.id, each[0].component, each[1])).items():
        lines.append(f"Left {_named([finding for finding, _ in same])}. {reason}")
    return "".join(line + "\n" for line in lines)


def _named(findings: list[Finding]) -> str:
    where = listing(map(shown, places(each.span for each in findings)), 3)
    return f"{findings[0].rule.id} {code(findings[0].component)} at {where}"


def _document(plan: Plan, diff: str, ran: list[str], notes: list[str]) -> object:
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
        "notes": list(dict.fromkeys(notes)),
        "diff": diff,
    }
