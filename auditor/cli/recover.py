"""Find the runtime and the versions with which a rotted project works, name what broke it, and lock them.

This runs the repository's code, and writes nothing without --write.
Exit 0: it works, as it is or as recovered. Exit 1: it could not be recovered. Exit 2: the attempt could not be made.
"""

import argparse
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from auditor import gate
from auditor.cli.options import add_repository_arguments, request_of
from auditor.cli.output import FAILED, PASSED, add_output_arguments, chosen_format, deliver, tell
from auditor.cli.replaying import Committed, add_plan_arguments, committed, overridden, signals_as_interrupts
from auditor.model.errors import UsageError
from auditor.model.prose import code, listing
from auditor.recover.hiding import HiddenValues
from auditor.recover.project import Subject
from auditor.recover.recovery import RecoveryRequest, RecoveryResult, prepare, recover
from auditor.recover.report import abridged, plan_entry, report_of
from auditor.recover.writing_down import RECORD
from auditor.reports.json import dumped
from auditor.reports.markdown import cell
from auditor.reports.templating import render
from auditor.repository.changes import commit_time
from auditor.repository.state import modified_files
from auditor.repository.writing import create_file, write_file
from auditor.verify.plan import PlanRequest
from auditor.verify.progress import Journal
from auditor.verify.sandbox import obstacle

_FORMATS = ("markdown", "json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_repository_arguments(parser)
    add_output_arguments(parser, _FORMATS)
    parser.add_argument("--as-of", default="", metavar="DATE|REF", help="when it worked, in place of git's history")
    parser.add_argument("--write", action="store_true", help="write the lock, the version file and the replay record")
    parser.add_argument("--budget", type=float, default=1800, metavar="SECONDS", help="for all attempts (default 1800)")
    parser.add_argument("--no-culprits", action="store_true", help="stop once it works, which is much quicker")
    add_plan_arguments(parser)


def run(options: argparse.Namespace) -> int:
    if not options.budget > 0:
        raise UsageError("`--budget` must be more than 0 seconds.")
    source = committed("recover", options, "Commit it, and give the day on which it last worked with `--as-of`.")
    problem = "" if options.no_sandbox else obstacle()
    if problem and not options.dry_run:
        raise UsageError(problem)
    plan_request = PlanRequest(
        overridden(source.repository.settings.verify, options),
        commit_time(source.tree.root),
        may_install=options.install_missing and not options.dry_run,
        progress=tell,
        starts_services=not options.no_sandbox,
    )
    hidden = HiddenValues(each.partition("=")[2] for each in options.variable)
    today, journal = datetime.now(UTC).date(), Journal(lambda text: tell(hidden.text(text)), options.logs)
    request = RecoveryRequest(
        options.as_of, options.budget, today, options.write, not options.no_sandbox, journal, not options.no_culprits
    )
    with signals_as_interrupts():
        subject = Subject(source.tree, lambda tree: gate.survey(request_of(options), tree), plan_request)
        recovery = prepare(subject, request)
        if options.dry_run:
            _deliver(options, plan_entry(recovery) | {"simulation": True, "obstacle": problem})
            tell("This was a simulation. Nothing was run.")
            return PASSED
        try:
            recover(recovery, request)
        except UsageError as error:
            raise UsageError(hidden.text(str(error))) from error
    written, files = recovery.written, {}
    if options.write and written and written.is_proved:
        files = written.files | {subject.path(RECORD): dumped(hidden.data(written.record)).encode()}
    refusal = _refusal(source, files)
    for path, data in () if refusal else files.items():
        file = source.tree.root / path
        (write_file if os.path.lexists(file) else create_file)(file, data)
    report = hidden.data(report_of(recovery, is_written=bool(files) and not refusal))
    _deliver(options, report)
    if refusal:
        raise UsageError(refusal)
    tell(f"{report['title']}. {report['summary']}")
    return FAILED if recovery.result is RecoveryResult.NOT_RECOVERED else PASSED


def _refusal(source: Committed, files: dict[str, bytes]) -> str:
    """Asked just before the writing, since a recovery takes minutes."""
    root, blobs = source.tree.root, source.tree.blobs
    changed = set(modified_files(root, {path: blobs[path] for path in files if path in blobs}))
    for path, data in files.items():
        file = root / path
        if Path(os.path.realpath(file.parent)) != file.parent or not file.parent.is_dir():
            return f"Nothing was written, as the folder of {code(path)} is a link, or is gone."
        if file.is_symlink() or (file.exists() and not file.is_file()):
            return f"Nothing was written, as {code(path)} is a link or a folder."
        if file.is_file() and (path.endswith(RECORD) or file.read_bytes() == data):
            changed.discard(path)
        elif path not in blobs and os.path.lexists(file):
            changed.add(path)
    names = listing(map(code, sorted(changed)))
    return f"Nothing was written, as it would replace what is not committed: {names}." if changed else ""


def _deliver(options: argparse.Namespace, report: dict[str, Any]) -> None:
    is_json = chosen_format(options, _FORMATS, {".json": "json"}) == "json"
    context = report | {"abridged": abridged}
    deliver(dumped(report) if is_json else render("recover.md.j2", context, {}, cell=cell), options.output)
