"""Development containers."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from auditor.model import paths
from auditor.model.commands import CHECKOUT, Script
from auditor.model.facts import Fact, FileRole, FileUse, Site
from auditor.model.scope import Scope
from auditor.model.spans import Value
from auditor.platforms.shared import image_use
from auditor.repository.files import Repository
from auditor.syntax.json import parse_jsonc
from auditor.syntax.nodes import Node

_HOOKS = ("onCreateCommand", "updateContentCommand", "postCreateCommand", "postStartCommand", "postAttachCommand")
_WITH_DEFAULT = re.compile(r"\$\{localEnv:\w+:([^}]+)\}")


def read_devcontainers(repository: Repository) -> Iterator[Fact]:
    for path in repository.named("devcontainer.json", ".devcontainer.json"):
        if root := repository.load(path, parse_jsonc):
            yield from _read(path, root)


def _read(path: str, root: Node) -> Iterator[Fact]:
    yield FileRole(path, Scope.DEVELOPMENT, "it defines a development container")
    yield from image_use(Value(_WITH_DEFAULT.sub(r"\1", root["image"].text)), Site(root["image"].span))
    for verb, node in (
        ("builds", root["build"]["dockerfile"] or root["dockerFile"]),
        ("starts", root["dockerComposeFile"]),
    ):
        for file in node.each():
            yield FileUse(paths.join(paths.parent(path), file.text), Site(file.span), verb)
    workspace = paths.join(
        CHECKOUT, path.partition(".devcontainer")[0] if ".devcontainer" in path else paths.parent(path)
    )
    for hook in _HOOKS:
        for command in root[hook].values() if root[hook].is_mapping else [root[hook]]:
            if words := command.each():
                text = (
                    replace(words[0].excerpt, text=shlex.join(command.texts())) if command.is_list else command.excerpt
                )
                yield Script(text, hook, workspace, {"containerWorkspaceFolder": workspace})
