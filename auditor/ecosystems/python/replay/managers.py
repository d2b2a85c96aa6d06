"""The package managers that a Python project's steps take for granted."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from auditor.ecosystems.python.replay.pip_words import name_in, pip_install_of
from auditor.ecosystems.python.replay.tools import lacking_tools
from auditor.ecosystems.replaying import REPLAY, TOOL_PYTHON, RecipeContext, ReplayStep, StepKind
from auditor.model import shell
from auditor.model.prose import code
from auditor.model.versions import Numbers

MANAGERS = ("uv", "poetry", "pdm", "pipenv")
CONDA_PROGRAMS = ("micromamba", "mamba", "conda")
_PLAIN_SYNC = {"uv", "sync", "--inexact", "--locked", "--frozen", "--dev"}
# Before this, `venv` gives a pip that can neither install most of today's wheels nor a `pyproject.toml` in place.
_FIRST_WITH_USABLE_PIP = (3, 10)
_FIRST_WITH_MATCH = (3, 10)


def completed(context: RecipeContext, steps: list[ReplayStep]) -> list[ReplayStep]:
    asked = {name_in(each.argv[-1]): each for each in steps if each.kind is StepKind.TOOL}
    steps = [each for each in steps if each.kind is not StepKind.TOOL]
    setup = [_in_own_environment(each) for each in steps if not each.kind.is_check]
    checks = [each for each in steps if each.kind.is_check]
    # A plain `uv run` has nothing to add to a whole `uv sync`.
    syncs = [each for each in setup if each.argv[:2] == ("uv", "sync")]
    if syncs and not any(word.startswith(("--no-", "--only-")) for word in syncs[0].argv):
        setup = [each for each in setup if each not in syncs[1:] or not set(each.argv) <= _PLAIN_SYNC]
    if brings_runtime(setup):
        return [*setup, *checks]
    for name in lacking_tools(context, steps):
        text = f"pip show -q {name} || pip install {name}"
        origin = f"our default, as nothing that set-up installs is known to bring {code(name)}"
        setup.append(ReplayStep(StepKind.ADD, text, origin, ("pip", "install", name), is_guess=True))
    return [*_managers(context, setup, asked), *_newer_pip(context, setup), *setup, *checks]


def _in_own_environment(step: ReplayStep) -> ReplayStep:
    """uv would make a second environment, where pip's installs are not."""
    if step.argv[:2] == ("uv", "sync"):
        return replace(step, variables={**step.variables, "UV_PROJECT_ENVIRONMENT": f"{REPLAY}/venv"})
    return step


def _managers(context: RecipeContext, setup: list[ReplayStep], asked: dict[str, ReplayStep]) -> Iterator[ReplayStep]:
    """Each goes in an environment of its own, so that its packages mask none of the project's."""
    for name in dict.fromkeys(each.argv[0] for each in setup if each.argv and each.argv[0] in MANAGERS):
        requirement = asked[name].argv[-1] if name in asked else name
        if requirement != name:
            yield tool_step(requirement, asked[name].origin, context.runtime)
        elif name == "poetry" and _has_lock_of_poetry_1(context):
            yield tool_step("poetry<2", "our default, as Poetry 1 wrote the lock", context.runtime)
        elif not context.has_program(name):
            # PDM publishes the versions that it was tested with as an extra.
            requirement = "pdm[locked]" if name == "pdm" else name
            yield tool_step(requirement, f"our default, as this machine has no {code(name)}", context.runtime)


def _has_lock_of_poetry_1(context: RecipeContext) -> bool:
    return re.search(r'^lock-version = "(?:1\.\d|2\.0)"', context.text("poetry.lock"), re.MULTILINE) is not None


def tool_step(requirement: str, origin: str, python: Numbers = ()) -> ReplayStep:
    """`python` is the project's."""
    name, requirements = name_in(requirement), [requirement]
    if name == "poetry" and () < python < _FIRST_WITH_MATCH:
        # Poetry runs its own copy of `packaging` with the project's Python, and newer ones use `match`.
        requirements.append("packaging<25")
    folder = f"~/.local/{name}"
    commands = (
        f"{TOOL_PYTHON} -m venv {folder}",
        f"{folder}/bin/pip install -q {shell.join(requirements)}",
        "mkdir -p ~/.local/bin",
        f"ln -s {folder}/bin/{name} ~/.local/bin",
    )
    return ReplayStep(StepKind.TOOL, " && ".join(commands), origin, is_guess=True)


def _newer_pip(context: RecipeContext, setup: list[ReplayStep]) -> Iterator[ReplayStep]:
    installs = [install for each in setup if each.argv[:1] == ("pip",) and (install := pip_install_of(each.argv))]
    if not installs or installs[0].named("pip"):
        return
    words = ["pip", "install", "--upgrade", "pip"]
    if any(each.groups for each in installs):
        yield context.guess(StepKind.TOOL, words, "`--group` needs a recent pip")
    elif () < context.runtime < _FIRST_WITH_USABLE_PIP:
        yield context.guess(StepKind.TOOL, words, "this Python comes with an old pip")


def conda_step(context: RecipeContext, file: str) -> ReplayStep | None:
    """Nothing, where the machine has no conda."""
    program = next(filter(context.has_program, CONDA_PROGRAMS), "")
    if not program:
        return None
    text = f"{program} env create --yes --quiet --prefix ~/conda --file {shell.quote(shell.operand(file))}"
    origin = f"our default, as {code(context.path(file))} is a conda environment"
    return ReplayStep(StepKind.INSTALL, text, origin, (program,), context.project.directory, is_guess=True)


def brings_runtime(steps: Sequence[ReplayStep]) -> bool:
    return any(each.argv[:1] in [(name,) for name in (*CONDA_PROGRAMS, "pixi")] for each in steps)
