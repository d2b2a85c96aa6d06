"""The options that several commands share."""

import argparse
from pathlib import Path

from auditor.gate import Request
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
