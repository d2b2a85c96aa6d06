"""Steps of an image build that the shell, the package manager or the user database refuses as they are written."""

import re
from collections.abc import Iterator

from auditor.dated.systems import BaseSystem, system_of
from auditor.ecosystems.survey import Survey
from auditor.model import paths
from auditor.model.commands import Command
from auditor.model.fixes import Fix
from auditor.model.inventory import Inventory
from auditor.model.obstacles import LIKELY, FailingStep
from auditor.model.patterns import regex
from auditor.model.prose import code
from auditor.model.references import Image, ImageUse, Origin
from auditor.repository.files import Repository
from auditor.retired.faults import SINCE, StepFault, always_run, failing, stages_with_commands
from auditor.retired.stages import APT, RPM
from auditor.syntax.arguments import split_arguments
from auditor.syntax.dockerfile import parse_dockerfile

_INSTALLERS = (*APT, *RPM, "apk")
_SWALLOWED = regex(r" (RUN|apt(?:-get)? (?:install|update|clean)|apk (?:add|update)|pip3? install|rm -rf)(?= |$)")
_OTHER_SHELL = r"(?i)^\s*SHELL\b|/bin/sh\b(?! -)|\bdash\b"
_MAKES_ROOM = r"userdel|deluser|usermod|groupmod|groupdel|delgroup|/etc/passwd|/etc/group|getent"
_ID_OPTIONS = {"useradd": "u(?:id)?", "adduser": "u(?:id)?", "groupadd": "g(?:id)?", "addgroup": "g(?:id)?"}


def find(repository: Repository, found: Inventory) -> Iterator[FailingStep]:
    survey = Survey(repository, found)
    for stage, run in stages_with_commands(found):
        image, judged = stage.images[0].image, always_run(run)
        base = system_of(image)
        for command in (each for each in run if id(each) in judged and each.site.unit == stage.site.unit):
            fault = (
                _run_together(command)
                or _without_root(repository, command, base)
                or _sourced(repository, command, image, base)
                or _taken_id(repository, command, image, base)
            )
            if fault:
                yield from failing(survey, command, run, fault)
                break
    yield from _unknown_stages(survey)


def _unknown_stages(survey: Survey) -> Iterator[FailingStep]:
    for use in survey.found.all(ImageUse):
        name, path = use.image.text, use.site.span.path
        if use.origin is not Origin.UNKNOWN or not re.fullmatch(r"[\w-]+", name):
            continue
        # A build can give a context that name.
        if survey.repository.contains(path, rf"(?i)^\s*COPY\s.*--from={name}\s") and not _has_contexts(survey):
            message = f"No stage is called {code(name)}, so Docker tries to pull an image of that name."
            fix = Fix(f"Name an earlier stage, or add `AS {name}` to the `FROM` of the one that is meant.")
            yield FailingStep(use.site, name, message, fix, LIKELY, since=SINCE)


def _has_contexts(survey: Survey) -> bool:
    has_bake_file = survey.repository.matching(lambda name: name.endswith(".hcl") or "bake" in name)
    return bool(has_bake_file or survey.mentions(r"build-contexts?|additional_contexts"))


def _run_together(command: Command) -> StepFault | None:
    if command.tool not in (*_INSTALLERS, "pip") or any(" " in word for word in command.argv):
        return None
    if match := _SWALLOWED.search(command.text):
        message = f"No `&&` stands before {code(match[1])}, so {code(command.program)} takes it for its own arguments."
        advice = "Put `&&` before it, or end the line before it without a backslash and start a new `RUN`."
        return StepFault(command.program, message, advice)
    return None


def _without_root(repository: Repository, command: Command, base: BaseSystem | None) -> StepFault | None:
    if command.tool not in _INSTALLERS or command.leading or {"install", "update", "add"}.isdisjoint(command.argv):
        return None
    path, line = command.site.span.path, command.site.span.line
    # Another publisher's image may give its user the rights.
    if not (base and base.is_stock and repository.contains(path, r"(?i)^\s*USER\s")):
        return None
    if re.search(r"\b(?:sudo|su|doas|fakeroot)\b|Dir::|--root", command.script.text.text):
        return None
    instructions = repository.peek(path, parse_dockerfile) or []
    earlier = [each for each in instructions if each.line <= line and each.keyword in ("FROM", "USER")]
    if (
        not earlier
        or earlier[-1].keyword != "USER"
        or re.match(r"""["']?(?:root\b|0\b|\$)""", earlier[-1].arguments.text)
    ):
        return None
    message = (
        f"{code(command.text, 40)} runs as {code(earlier[-1].arguments.text)}, and only root may install packages."
    )
    return StepFault(command.program, message, "Move the step above `USER`.")


def _sourced(repository: Repository, command: Command, image: Image, base: BaseSystem | None) -> StepFault | None:
    if command.argv[0] != "source" or base is None or base.release.system not in ("debian", "ubuntu"):
        return None
    if repository.contains(command.site.owner, _OTHER_SHELL) or re.search(
        r"\b(?:bash|zsh|su)\b", command.script.text.text
    ):
        return None
    # Another publisher's image may have set `SHELL`.
    if not base.is_stock and "nvidia/" not in image.text:
        return None
    message = f"`RUN` uses `/bin/sh`, which in {code(image.text.partition('@')[0])} is dash and has no `source`."
    return StepFault("source", message, 'Put `SHELL ["/bin/bash", "-c"]` before the step.', base.is_stock)


def _taken_id(repository: Repository, command: Command, image: Image, base: BaseSystem | None) -> StepFault | None:
    """heroku/shaas#38, and nodejs/docker-node:Dockerfile-debian.template."""
    option = _ID_OPTIONS.get(command.program)
    if not option or not base or not re.search(rf" --?{option}[ =]?1000(?= |$)", command.text):
        return None
    if split_arguments(command.argv).has("-o", "--non-unique", "-f", "--force"):
        return None
    name, release = paths.basename(image.repository), base.release
    is_node = name == "node" and base.is_stock and not base.may_be_older
    is_ubuntu = release.system == "ubuntu" and release.numbers >= (24,) and (name == "ubuntu" or name == "cuda")
    if not (is_node or is_ubuntu) or repository.contains(command.site.owner, _MAKES_ROOM):
        return None
    user = "node" if is_node else "ubuntu"
    message = f"{code(image.text.partition('@')[0])} already has the user and group `{user}`, with the id 1000."
    return StepFault(command.program, message, f"Use `{user}`, or choose another id.", base.is_stock)
