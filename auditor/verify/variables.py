"""Which of a project's own variables a replay takes over."""

import re
from collections.abc import Mapping

from auditor.ecosystems.replaying import REPLAY, RecipeContext
from auditor.model import paths
from auditor.model.commands import CHECKOUT
from auditor.model.needs import Need, Resource
from auditor.model.spans import Value
from auditor.repository.files import Repository
from auditor.syntax.variables import is_known, parse_dotenv

# These describe a CI machine, or would undo what a replay fixes.
_OF_THE_MACHINE = (
    r"(?i)(?:GITHUB|RUNNER|ACTIONS|CI|CIRCLE|TRAVIS|LD|DYLD|TOX|XDG|CODECOV|COVERALLS)_.*|.*_(?:PROXY|COLOR|CACHE_DIR)"
    r"|CI|PATH|HOME|TMPDIR|CURDIR|MAKE\w*|SHELL|IFS|ENV|BASH_ENV|VIRTUAL_ENV|TOXENV|PY_COLORS|CLICOLOR\w*|PYTHON_?(?:HOME|VERSION)"
    r"|PYTHONHASHSEED|UV_(?:SYSTEM_PYTHON|PYTHON\w*|PROJECT_ENVIRONMENT)|POETRY_(?:VIRTUALENVS\w*|HOME)|CARGO_HOME|GO(?:PATH|CACHE|MODCACHE)"
    r"|npm_config_(?:cache|prefix)|\w*_CACHE_FOLDER|USER"
)
_EXAMPLES = (".env.test", ".env.example", ".env.sample", ".env.template", ".env.dist", "env.example", "example.env")


def portable(variables: Mapping[str, str]) -> dict[str, str]:
    """Without secrets of the CI service, whose values are not in the repository."""
    return {
        name: value.replace(CHECKOUT, f"{REPLAY}/src")
        for name, value in variables.items()
        if name.isidentifier() and is_known(value) and "\0" not in value and not re.fullmatch(_OF_THE_MACHINE, name)
    }


def example_values(repository: Repository, folder: str) -> dict[str, Value]:
    examples = (repository.peek(paths.join(folder, name), parse_dotenv) for name in _EXAMPLES)
    return next(filter(None, examples), {})


def from_examples(context: RecipeContext) -> dict[str, tuple[str, str]]:
    """Each variable that the code cannot do without, with the value that an example gives it and that file."""
    repository, directory = context.repository, context.project.directory
    needed = {each.name for each in context.inventory.all(Need) if each.resource is Resource.VARIABLE and each.is_clear}
    found: dict[str, tuple[str, str]] = {}
    for path in (paths.join(folder, name) for folder in dict.fromkeys((directory, "")) for name in _EXAMPLES):
        values = {name: value.text for name, value in (repository.peek(path, parse_dotenv) or {}).items()}
        for name, value in portable(values).items():
            if name in needed and value:
                found.setdefault(name, (value, path))
    return found
