"""Writes down exactly what an attempt installed."""

import re
from collections.abc import Iterator, Sequence

from auditor.ecosystems.python.dated_installs import BUILD_TOOLS
from auditor.ecosystems.python.recovery.installing import ORIGIN, date_options, for_era, source_path
from auditor.ecosystems.python.recovery.requests import request_of
from auditor.ecosystems.python.replay.managers import tool_step
from auditor.ecosystems.python.replay.pip_words import PipInstall
from auditor.ecosystems.python.replay.tools import list_texts
from auditor.ecosystems.recovering import CACHE, RESULTS, Era, LockRecipe
from auditor.ecosystems.replaying import RecipeContext, ReplayStep, StepKind
from auditor.model import paths, shell
from auditor.model.packages import LockKind
from auditor.model.prose import code

LOCK = "requirements.lock"


def locking(context: RecipeContext, setup: Sequence[ReplayStep], era: Era) -> LockRecipe:
    directory, requests = context.project.directory, [request_of(context, each) for each in setup]
    # The day stays in the commands, as it also chooses the tools that build a package from its source.
    dated = shell.join(date_options(era))
    indexes = [word for each in requests if each for word in _index_options(each)]
    freeze = "uv pip freeze --quiet --exclude-editable | grep -v ' @ file:' > ~/pins.txt"
    options = f'--cache-dir "{CACHE}/uv" --no-deps --generate-hashes --no-header --no-annotate {shell.join(indexes)}'
    write = f'uv pip compile --quiet {options} {dated} ~/pins.txt -o "{RESULTS}/{LOCK}"'
    steps = [] if context.has_program("uv") else [tool_step("uv", ORIGIN)]
    own = PipInstall(lists=(LOCK,), options=tuple(indexes))
    if era.build_needs:
        words = ["uv", "pip", "install", *date_options(era), *indexes, "-c", LOCK, *BUILD_TOOLS, *era.build_needs]
        steps.append(ReplayStep(StepKind.INSTALL, shell.join(words), ORIGIN, directory=directory))
    steps += [_install_step(directory, own, era), *steps_after_lock(context, setup, era)]
    writing = [ReplayStep(StepKind.TOOL, text, ORIGIN, directory=directory) for text in (freeze, write)]
    return LockRecipe(writing, [LOCK], steps, source_path(context, setup, era), _notes(context))


def steps_after_lock(context: RecipeContext, setup: Sequence[ReplayStep], era: Era) -> list[ReplayStep]:
    """What is left of set-up once the locked packages are there."""
    installs = dict.fromkeys((folder, for_era(each, era)) for folder, each in _local_installs(context, setup))
    steps = [_install_step(folder, each, era) for folder, each in installs]
    return steps + [each for each in setup if not (request_of(context, each) or each.kind.installs)]


def _install_step(folder: str, install: PipInstall, era: Era) -> ReplayStep:
    words = ["uv", "pip", "install", "--no-deps", *date_options(era), *for_era(install, era).words]
    return ReplayStep(StepKind.INSTALL, shell.join(words), ORIGIN, directory=folder)


def _index_options(request: PipInstall) -> list[str]:
    pairs = zip(request.options, request.options[1:], strict=False)
    return [word for pair in pairs if pair[0] in ("-i", "--index-url", "--extra-index-url", "-f") for word in pair]


def _local_installs(context: RecipeContext, setup: Sequence[ReplayStep]) -> Iterator[tuple[str, PipInstall]]:
    """A folder has no hash, so it is not in the lock."""
    for step in setup:
        if request := request_of(context, step):
            texts = list_texts(context, [paths.join(step.directory, each) for each in request.lists])
            listed = [folder for text in texts for folder in re.findall(r"(?m)^(?:-e +)?(\.[\w./-]*)", text)]
            if folders := tuple(each.partition("[")[0] for each in (*request.folders, *listed)):
                yield step.directory, PipInstall(folders=folders, is_editable=request.is_editable or bool(listed))


def _notes(context: RecipeContext) -> list[str]:
    native = (each for each in context.project.manifests[0].locks if each.kind is LockKind.NATIVE and each.committed)
    return [f"{code(each.path)} is left as it is, and set-up no longer reads it." for each in native]
