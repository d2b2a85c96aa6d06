"""Rebuild the committed tree in a clean sandbox, run its checks at least twice, and name every difference.

This runs the repository's code. Exit 0: verified, or set-up only. Exit 1: not verified.
"""

import argparse
from pathlib import Path

from auditor.cli.containers import add_container_arguments, asked_container, offered_container
from auditor.cli.options import add_repository_arguments
from auditor.cli.output import FAILED, PASSED, add_output_arguments, chosen_format, deliver, tell
from auditor.cli.replaying import Committed, add_plan_arguments, committed, overridden, signals_as_interrupts
from auditor.model.errors import UsageError
from auditor.model.prose import shown_command
from auditor.reports.json import dumped
from auditor.reports.markdown import cell
from auditor.reports.templating import render
from auditor.repository.changes import commit_time
from auditor.repository.documents import name_within
from auditor.verify import record as records
from auditor.verify.attestation import statement
from auditor.verify.containers import evidence as container_evidence
from auditor.verify.containers.planning import in_container
from auditor.verify.plan import PlanRequest, plan_of
from auditor.verify.progress import Journal
from auditor.verify.replay import Replay
from auditor.verify.sandbox import obstacle

_FORMATS = ("markdown", "json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_repository_arguments(parser)
    add_output_arguments(parser, _FORMATS)
    parser.add_argument("--vary", action="store_true", help="also change one input at a time")
    add_plan_arguments(parser).add_argument("--runs", type=int, metavar="N")
    add_container_arguments(parser)
    evidence = parser.add_argument_group("evidence")
    evidence.add_argument("--record", type=Path, metavar="FILE", help="save the replay record")
    evidence.add_argument("--check", type=Path, metavar="FILE", help="compare with a saved record")
    evidence.add_argument("--attestation", type=Path, metavar="FILE", help="if it passes, save an in-toto statement")


def run(options: argparse.Namespace) -> int:
    old = records.read_record(options.check) if options.check else None
    source = committed("verify", options)
    with signals_as_interrupts():
        replay, problem = _prepared(options, source, old)
    saved = (options.output, options.record, options.check, options.attestation)
    own_files = {name_within(each, source.repository.root) for each in saved if each}
    record = records.starting_point(replay, source.repository, own_files)
    # People paste these, so they keep every quote.
    for key in ("setup", "checks"):
        record["plan"][key] = [shown_command(each.command) for each in getattr(replay.plan, key)]
    if options.dry_run:
        _deliver(options, record | {"simulation": True, "obstacle": problem})
        tell("This was a simulation. Nothing was run.")
        return PASSED
    if problem:
        raise UsageError(problem)
    with signals_as_interrupts():
        result = replay.perform(varies=options.vary)
    if replay.container:
        record = container_evidence.added_to(record, replay.container, replay.plan)
    if old and not result.problems:
        result.differences += list(records.against_record(old, record, result, replay))
    record = records.completed(record, result, replay)
    _deliver(options, record)
    if options.record:
        deliver(dumped(record), options.record)
    if options.attestation and result.verdict.passes:
        deliver(dumped(statement(record)), options.attestation)
    tell(f"{record['title']}{'' if replay.is_confined else ', with no sandbox'}. {record['summary']}")
    return PASSED if result.verdict.passes else FAILED


def _prepared(options: argparse.Namespace, source: Committed, old: records.Record | None) -> tuple[Replay, str]:
    """With what keeps it from starting here."""
    settings = overridden(source.repository.settings.verify, options)
    if settings.runs < 2:
        raise UsageError("One run proves nothing: `--runs` must be at least 2.")
    container = asked_container(options, source, old)
    may_install = options.install_missing and not (options.dry_run or container)
    request = PlanRequest(
        settings,
        commit_time(source.tree.root),
        may_install=may_install,
        progress=tell,
        starts_services=not (options.no_sandbox or container),
    )
    if old:
        request = records.as_recorded(request, old, source.inventory, source.tree.root)
    plan = plan_of(source.repository, source.inventory, request)
    is_empty = not (plan.setup or plan.checks)
    blocked = "" if container or options.no_sandbox else obstacle()
    no_engine = ""
    # A record from the sandbox has little in common with a run in a container.
    if (blocked or is_empty) and not (container or old or options.no_sandbox):
        why = "there is no project that can be set up on this machine" if is_empty else "bubblewrap cannot be had"
        container = offered_container(options, source, why)
        if container and container.obstacle:
            no_engine, container = container.obstacle, None
    if container:
        plan, obstacles = in_container(plan, container.definition, request.settings), [container.obstacle]
    else:
        obstacles = [blocked, *plan.obstacles, no_engine]
    if is_empty and not container:
        raise UsageError(
            "There is no Python, Node, Go or Rust project to take commands from. Give `--setup` and `--run`, "
            f"also with `--check`, or a `[verify]` table. {no_engine}".rstrip()
        )
    journal = Journal(tell, options.logs)
    replay = Replay(plan, source.tree, source.inventory, source.uncommitted, not options.no_sandbox, journal, container)
    return replay, " ".join(filter(None, obstacles))


def _deliver(options: argparse.Namespace, record: records.Record) -> None:
    is_json = chosen_format(options, _FORMATS, {".json": "json"}) == "json"
    deliver(dumped(record) if is_json else render("verify.md.j2", record, {}, cell=cell), options.output)
