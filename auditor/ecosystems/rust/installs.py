"""What Cargo installs."""

import re
from collections.abc import Iterator

from auditor.ecosystems.surroundings import (
    Surroundings,
    at_version,
    named_install,
    project_install,
    used,
    with_flag,
)
from auditor.model import paths
from auditor.model.commands import Command
from auditor.model.facts import Fact
from auditor.model.installs import LockUse, Package
from auditor.syntax.arguments import Arguments, split_arguments
from auditor.syntax.revisions import revision_pin

_VALUES = frozenset(
    "--version --vers --git --branch --tag --rev --path --root --target --target-dir --features -F --bin "
    "--example --profile --registry --index -j --jobs -p --package --manifest-path --config -Z --color "
    "--strategies".split()
)
_RESOLVES = ("build", "test", "check", "clippy", "run", "doc", "bench", "fetch", "nextest", "zigbuild", "package")


def interpret(around: Surroundings, command: Command) -> Iterator[Fact]:
    arguments = split_arguments(command.argv, _VALUES)
    verb, *rest = [word for word in arguments.operands if not word.startswith("+")] or [""]
    if verb in ("install", "binstall") and not arguments.has("--path"):
        yield from named_install(command, "cargo", _crates(arguments, rest), "{}@<version>")
        return
    folder = arguments.last("--path") or paths.parent(arguments.last("--manifest-path")) or "."
    project = around.project_at("rust", command, folder)
    yield from used(project, command)
    if verb in (*_RESOLVES, "install", "update") and not arguments.has("--version", "-V", "--help"):
        # A job that updates the lock leaves it on purpose.
        is_strict = verb == "update" or any(word in ("--locked", "--frozen") for word in command.argv)
        use = LockUse.CHECKS if is_strict else LockUse.IGNORES if verb == "install" else LockUse.MAY_REWRITE
        strict = with_flag(command, rest[0] if verb == "nextest" and rest else verb, "--locked")
        if not any("$" in word for word in rest) or is_strict:
            yield from project_install(project, command, "cargo", use, strict, is_incidental=verb != "install")


def _crates(arguments: Arguments, words: list[str]) -> Iterator[Package]:
    if address := arguments.last("--git"):
        ref = arguments.last("--rev", "--tag", "--branch")
        yield from (Package(name, ref, revision_pin(ref)) for name in words or [address])
        return
    for name, _, version in (word.partition("@") for word in words):
        version = version or arguments.last("--version", "--vers")
        yield at_version(name, version, is_exact=bool(re.fullmatch(r"=?\d+\.\d+\.\d+\S*", version)))
