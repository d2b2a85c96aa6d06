"""The options of `verify` for containers, and when it takes one unasked."""

import argparse
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from auditor.cli.replaying import Committed
from auditor.model import paths
from auditor.model.errors import UsageError
from auditor.verify.containers.definition import ContainerOptions
from auditor.verify.containers.engine import ENGINES
from auditor.verify.containers.planning import ContainerPlan, plan_container


def add_container_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "containers", "Each of these implies --container. Paths start at the audited folder."
    )
    group.add_argument("--container", action="store_true", help="replay a Dockerfile or dev container")
    group.add_argument("--container-file", default="", metavar="FILE", help="a Dockerfile or a devcontainer.json")
    group.add_argument("--container-context", metavar="FOLDER")
    group.add_argument("--container-target", default="", metavar="STAGE")
    group.add_argument("--container-arg", action="append", default=[], metavar="NAME=VALUE", help="for the build")
    group.add_argument("--container-engine", default="", choices=ENGINES, help="default: the first that works")


def asked_container(
    options: argparse.Namespace, source: Committed, old: Mapping[str, Any] | None
) -> ContainerPlan | None:
    """By an option, or by a record that was made in one."""
    given, why = _given(options), "you asked for one"
    if not options.container and given == ContainerOptions():
        if not (old and "container" in old):
            return None
        why = "the record was made in one"
    if options.no_sandbox:
        raise UsageError("`--no-sandbox` runs on this machine, and cannot go with a container.")
    if old and "container" in old and not given.file:
        given = _as_recorded(given, old["container"])
    found = plan_container(source.repository, source.inventory, given, why, is_dry=options.dry_run)
    if isinstance(found, str):
        raise UsageError(f"There is nothing to replay in a container. {found}")
    found.is_asked_for = True
    return found


def offered_container(options: argparse.Namespace, source: Committed, why: str) -> ContainerPlan | None:
    """Where the sandbox will not do. It has no engine if none works."""
    with suppress(UsageError):
        found = plan_container(source.repository, source.inventory, ContainerOptions(), why, is_dry=options.dry_run)
        return None if isinstance(found, str) else found
    return None


def _given(options: argparse.Namespace) -> ContainerOptions:
    if not all(re.match(r"[A-Za-z_]\w*=", each) for each in options.container_arg):
        raise UsageError("`--container-arg` takes a name, `=` and a value.")
    return ContainerOptions(
        paths.join(options.container_file),
        None if options.container_context is None else paths.join(options.container_context),
        options.container_target,
        dict(each.partition("=")[::2] for each in options.container_arg),
        options.container_engine,
    )


def _as_recorded(given: ContainerOptions, recorded: Mapping[str, Any]) -> ContainerOptions:
    """Its arguments may have been hidden, so they are not taken."""
    context = paths.join(recorded["context"]) if given.context is None else given.context
    return ContainerOptions(
        recorded["file"], context, given.target or recorded["target"], given.arguments, given.engine
    )
