"""What the pre-commit hook runs: `--staged --quiet`, which blocks a new High finding too."""

import argparse
import os

from msgspec.structs import replace

from auditor import gate
from auditor.cli.audit import add_config_source_argument, conclude_quietly
from auditor.cli.hook_cache import remember, remembered_base, remembered_scans
from auditor.cli.options import add_gate_argument, add_repository_arguments, add_rule_arguments, request_of
from auditor.gate.request import Audit, EarlierAudit
from auditor.policy.baseline import entries_of
from auditor.repository.git import git
from auditor.repository.stores import Tree


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_repository_arguments(parser)
    add_gate_argument(parser)
    add_rule_arguments(parser)
    add_config_source_argument(parser)
    parser.add_argument("--no-cache", action="store_true", help="use and keep nothing from other runs")


def run(options: argparse.Namespace) -> int:
    request = replace(request_of(options), only_blocking=True, is_only_audit=True, config_from=options.config_from)
    # git names the index to a hook. Without it and with nothing staged, this is `pre-commit run --all-files`.
    is_commit = "GIT_INDEX_FILE" in os.environ or git(options.path, "diff-index", "--cached", "--quiet", "HEAD") is None
    if since := os.environ.get("PRE_COMMIT_FROM_REF"):
        request = replace(request, since=since, default_gate="high")
    elif is_commit:
        scans, of_base = remembered_scans(options.arguments), remembered_base(options.arguments)
        request = replace(request, staged=True, default_gate="high", scans=scans, of_base=of_base)
    result = gate.audit(request)
    report, store = result.report, result.repository.store
    if isinstance(store, Tree):
        # A configuration that is named may lie outside the tree, where no trace would see it change.
        is_quiet = report.complete and not (report.warnings or report.configuration_change or options.config)
        # A commit that is stopped leaves the last one as the base of the next try.
        is_next_base = is_quiet and not (report.blocking and request.of_base)
        remember(options.arguments, store, _as_earlier(result) if is_next_base else None)
    return conclude_quietly(report)


def _as_earlier(audit: Audit) -> EarlierAudit:
    repository = audit.repository
    return EarlierAudit(entries_of(audit.report.findings), repository.settings, audit.day, repository.answers_of_disk())
