"""Reads the set-up that the user gives as text, so that its installs can go back in time too."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from auditor.ecosystems.replaying import ReplayStep, StepKind
from auditor.verify.plan import GIVEN

_VERBS = ("install", "ci", "i", "sync")
_MANAGERS = ("pip", "uv", "poetry", "pipenv", "pdm", "npm", "yarn", "pnpm")
_CHANGES_THE_SHELL = ("cd", "pushd", "export", "source", ".", "set", "unset")


def read_given(setup: Sequence[ReplayStep]) -> list[ReplayStep]:
    return [part for step in setup for part in (_parts(step) if step.origin == GIVEN else [step])]


def undated(setup: Sequence[ReplayStep]) -> list[ReplayStep]:
    """Those that seem to install something, and that only a shell understands."""
    pattern = rf"\b(?:{'|'.join(_MANAGERS)})3? (?:{'|'.join(_VERBS)})\b"
    return [each for each in setup if each.origin == GIVEN and not each.argv and re.search(pattern, each.text)]


def _parts(step: ReplayStep) -> Iterator[ReplayStep]:
    texts = [each.strip() for each in step.text.split("&&")]
    commands = list(map(_words, texts))
    if all(commands):
        for text, argv in zip(texts, commands, strict=True):
            yield replace(step, text=text, argv=argv, kind=_kind(argv))
    else:
        yield replace(step, kind=StepKind.PREPARE)


def _words(text: str) -> tuple[str, ...]:
    """Empty unless it is one plain command."""
    if not re.search(r"[$`;&|<>(){}*~#\n]|^\w+=", re.sub(r"""'[^']*'|"[^"$`\\]*\"""", "", text)):
        with suppress(ValueError):
            words = tuple(shlex.split(re.sub(r"^(?:python[\d.]* +-m +pip|pip3) ", "pip ", text)))
            return () if words and words[0] in _CHANGES_THE_SHELL else words
    return ()


def _kind(argv: Sequence[str]) -> StepKind:
    operands = [each for each in argv[1:] if not each.startswith("-")]
    if argv[0] == "yarn" and not operands:
        return StepKind.INSTALL
    if argv[0] not in _MANAGERS or not operands or operands[0] not in (*_VERBS, "pip"):
        return StepKind.PREPARE
    return StepKind.ADD if operands[1:] and "pip" not in argv[:2] else StepKind.INSTALL
