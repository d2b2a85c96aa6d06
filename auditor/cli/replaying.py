"""What `verify` and `recover` share: their options, the committed tree, and cleaning up after a signal."""

import argparse
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from auditor import gate
from auditor.cli.options import request_of
from auditor.model.errors import UsageError
from auditor.model.inventory import Inventory
from auditor.model.prose import code
from auditor.model.settings import ReplaySettings
from auditor.repository.changes import base_tree, commit_of
from auditor.repository.files import Repository
from auditor.repository.state import modified_files
from auditor.repository.stores import Tree


def add_plan_arguments(parser: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    parser.add_argument("--dry-run", action="store_true", help="show the plan, and run nothing")
    parser.add_argument("--no-sandbox", action="store_true", help="run the repository's code unconfined")
    parser.add_argument(
        "--install-missing", action="store_true", help="install a missing runtime or service into your cache"
    )
    parser.add_argument("--logs", type=Path, metavar="FOLDER", help="keep the whole output of each command")
    plan = parser.add_argument_group("in place of the project's own word, and of the configuration's [verify] table")
    plan.add_argument("--setup", action="append", metavar="COMMAND")
    plan.add_argument("--run", action="append", dest="checks", metavar="COMMAND", help="a check")
    plan.add_argument("--runtime", action="append", default=[], metavar="NAME=VERSION", help="such as python=3.12")
    plan.add_argument("--service", action="append", default=[], metavar="KIND[=VERSION]", help="postgres or redis")
    plan.add_argument("--variable", action="append", default=[], metavar="NAME=VALUE", help="one more variable")
    plan.add_argument("--allow", action="append", default=[], metavar="HOST:PORT", help="one more for set-up")
    plan.add_argument("--allow-checks", action="append", default=[], metavar="HOST:PORT", help="one more for checks")
    plan.add_argument("--timeout", type=float, metavar="SECONDS", help="for each command")
    return plan


def overridden(configured: ReplaySettings, options: argparse.Namespace) -> ReplaySettings:
    keys = ("setup", "checks", "runs", "timeout")
    given = {key: value for key in keys if (value := getattr(options, key, None)) is not None}
    return replace(
        configured,
        allow=(*configured.allow, *options.allow),
        allow_checks=(*configured.allow_checks, *options.allow_checks),
        services=(*configured.services, *options.service),
        variables={**configured.variables, **_pairs("--variable", options.variable)},
        runtimes={**configured.runtimes, **_pairs("--runtime", options.runtime)},
        **given,
    )


def _pairs(option: str, words: list[str]) -> dict[str, str]:
    pairs = [word.partition("=") for word in words]
    if not all(name.isidentifier() and equals for name, equals, _ in pairs):
        raise UsageError(f"`{option}` takes a name, `=` and a value.")
    return {name: value for name, _, value in pairs}


class Committed(Struct, frozen=True):
    tree: Tree
    repository: Repository
    inventory: Inventory
    uncommitted: list[str]


def committed(command: str, options: argparse.Namespace, remedy: str = "Commit it first.") -> Committed:
    if os.name != "posix":
        raise UsageError(f"`{command}` needs a POSIX system. On Windows, run it in WSL.")
    disk = gate.open_disk(options.path)
    tree = base_tree(disk.root, "HEAD") if commit_of(disk.root, "HEAD") else None
    if not (tree and tree.blobs):
        raise UsageError(
            f"`{command}` starts from the committed tree, and git has no commit of {code(str(options.path))}. {remedy}"
        )
    repository, inventory = gate.survey(request_of(options), tree)
    uncommitted = sorted({*modified_files(disk.root, tree.blobs), *(disk.listing.files - set(tree.blobs))})
    return Committed(tree, repository, inventory, uncommitted)


@contextmanager
def signals_as_interrupts() -> Iterator[None]:
    """A cancelled CI job or a closed terminal must clean up as Ctrl-C does."""
    previous = {each: signal.signal(each, signal.default_int_handler) for each in (signal.SIGTERM, signal.SIGHUP)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
