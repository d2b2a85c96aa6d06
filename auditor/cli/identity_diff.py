"""Show what changed between two saved identities, layer by layer. Exit 1 if anything did."""

import argparse
from pathlib import Path

from auditor.cli.output import FAILED, PASSED, add_result_arguments, deliver_result
from auditor.model.prose import shown
from auditor.verify.identity import changes_between, read_identity


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD")
    parser.add_argument("new", type=Path, metavar="NEW")
    add_result_arguments(parser)


def run(options: argparse.Namespace) -> int:
    changes = list(changes_between(read_identity(options.old), read_identity(options.new)))
    lines = [shown(f"{layer}: {name}: {old} -> {new}") for layer, name, old, new in changes]
    rows = [dict(zip(("layer", "name", "old", "new"), each, strict=True)) for each in changes]
    deliver_result(options, lines or ["Nothing changed."], {"changes": rows})
    return FAILED if changes else PASSED
