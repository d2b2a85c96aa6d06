"""The options that several commands share."""

import argparse
from pathlib import Path

from auditor.gate import Gather, Request
from auditor.model.errors import UsageError
from auditor.model.tiers import GATES
from auditor.policy.rules import known_rule


def add_repository_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", default=".", type=Path, metavar="PATH", help="default: the current folder")
    parser.add_argument("--config", type=Path, metavar="FILE", help="default: .repro-audit.toml or pyproject.toml")


def add_rule_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--select", metavar="RULE,...", action="append", default=[], help="run only these rules")
    parser.add_argument("--ignore", metavar="RULE,...", action="append", default=[], help="do not run these rules")


def add_gate_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fail-on", choices=GATES, default="", help="the mildest tier that fails the gate")


def request_of(options: argparse.Namespace) -> Request:
    selected, ignored = (
        {known_rule(name.strip()) for names in getattr(options, key, ()) for name in names.split(",")}
        for key in ("select", "ignore")
    )
    return Request(options.path, options.config, getattr(options, "fail_on", ""), selected=selected, ignored=ignored)


def add_evidence_arguments(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("evidence from outside the repository")
    source = group.add_mutually_exclusive_group()
    source.add_argument("--online", action="store_true", help="look up digests, commits and advisories")
    source.add_argument("--evidence", type=Path, metavar="FILE", help="replay saved look-ups, with no network")
    group.add_argument("--save-evidence", type=Path, metavar="FILE", help="with --online: save the look-ups")
    group.add_argument("--no-cache", action="store_true", help="with --online: ask again what was asked minutes ago")
    group.add_argument("--advisories", type=Path, metavar="DIR", help="read advisories from downloaded OSV archives")
    return group


def gatherer(options: argparse.Namespace) -> Gather | None:
    if options.save_evidence and not options.online:
        raise UsageError("`--save-evidence` needs `--online`.")
    if not (options.online or options.evidence or options.advisories):
        return None
    from auditor.remote.gathering import Sources, gather

    sources = Sources(options.online, options.advisories, options.evidence, options.save_evidence, not options.no_cache)
    return lambda repository, inventory: list(gather(sources, inventory))
