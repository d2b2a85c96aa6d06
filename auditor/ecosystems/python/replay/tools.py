"""Which test tools some checks run, and whether the installs before them bring those."""

import re
from collections.abc import Iterator, Sequence

from auditor.ecosystems.python.replay.pip_words import pip_install_of
from auditor.ecosystems.replaying import RecipeContext, ReplayStep, StepKind
from auditor.model import paths

_PACKAGES = {"pytest": "pytest", "py.test": "pytest", "coverage": "coverage", "nose": "nose", "nosetests": "nose"}
_PACKAGES |= {"nose2": "nose2", "green": "green"}
_PLUG_INS = {"--cov": "pytest-cov", "-n": "pytest-xdist", "--timeout": "pytest-timeout", "--ds": "pytest-django"}
_PYTEST_SETTINGS = ("pytest.ini", "tox.ini", "setup.cfg", "pyproject.toml")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile")


def tools_of(context: RecipeContext, steps: Sequence[ReplayStep]) -> list[str]:
    found = []
    for step in (each for each in steps if each.kind is StepKind.TESTS):
        found += [_PACKAGES[word] for word in step.argv[:8] if word in _PACKAGES]
        if "pytest" in found:
            options = {word.partition("=")[0] for word in (*step.argv, *_added_options(context))}
            found += [package for option, package in _PLUG_INS.items() if option in options]
    return list(dict.fromkeys(found))


def _added_options(context: RecipeContext) -> list[str]:
    settings = "\n".join(map(context.text, _PYTEST_SETTINGS))
    values = re.findall(r"^addopts *=(.*(?:\n[ \t].*)*)", settings, re.MULTILINE)
    return re.findall(r"(?<![\w-])-[\w-]+", " ".join(values))


def lacking_tools(context: RecipeContext, steps: Sequence[ReplayStep]) -> list[str]:
    asked = "\n".join(text for step in steps if not step.kind.is_check for text in _asked_by(context, step))
    return [name for name in tools_of(context, steps) if not mentions(asked, name)]


def mentions(text: str, package: str) -> bool:
    """A plug-in brings its host, as `pytest-cov` does `pytest`."""
    spelling = re.escape(package).replace(r"\-", "[-_]")
    return re.search(rf"""(?im)(?:^|["'=\[,])[ \t]*{spelling}(?![a-z0-9])""", text) is not None


def _asked_by(context: RecipeContext, step: ReplayStep) -> Iterator[str]:
    """Text that names all that a step may install."""
    install = pip_install_of(step.argv)
    if install:
        yield from install.packages
        yield from list_texts(context, [paths.join(step.directory, each) for each in install.lists])
    takes_groups = not install or install.groups or any("[" in each for each in install.folders)
    if step.kind is StepKind.INSTALL and takes_groups:
        yield from map(context.text, _PROJECT_FILES)
        if "workspace" in context.text("pyproject.toml"):
            yield context.text("uv.lock")
        if install:
            # An extra may be read from a list.
            yield from (context.repository.text(each.path) for each in context.project.manifests)


def list_texts(context: RecipeContext, lists: Sequence[str]) -> Iterator[str]:
    """Of some lists, and of those that they include."""
    seen = list(dict.fromkeys(lists))
    for path in seen:
        text = context.repository.text(path)
        yield text
        for name in re.findall(r"^(?:-r|--requirement)[ =]*(\S+)", text, re.MULTILINE):
            if (included := paths.join(paths.parent(path), name)) not in seen:
                seen.append(included)
