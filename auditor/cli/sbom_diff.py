"""Show the components that were added, removed and changed between two SBOMs."""

import argparse
from pathlib import Path

from auditor.cli.output import FAILED, PASSED, add_result_arguments, deliver_result, tell
from auditor.model.prose import shown
from auditor.repository.documents import parsed, read_path
from auditor.sbom.diff import KINDS, changes_between
from auditor.syntax.sboms import parse_sbom


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD")
    parser.add_argument("new", type=Path, metavar="NEW")
    parser.add_argument(
        "--fail-on", choices=[*KINDS, "any"], action="append", default=[], help="exit with 1 on such a change"
    )
    add_result_arguments(parser)


def run(options: argparse.Namespace) -> int:
    changes = changes_between(*(parsed(read_path(path), parse_sbom) for path in (options.old, options.new)))
    lines = (
        shown(
            f"{each.change:<8}{each.type or '?'} {each.name} "
            f"{' -> '.join(', '.join(side) for side in (each.old, each.new) if side)}"
        )
        for each in changes
    )
    deliver_result(options, lines, {"changes": [each._asdict() for each in changes]})
    tell(", ".join(f"{sum(each.change == kind for each in changes)} {kind}" for kind in KINDS) + ".")
    return FAILED if any({each.change, "any"} & set(options.fail_on) for each in changes) else PASSED
