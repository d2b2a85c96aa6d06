"""How to try a Python project that does not say: by its tests, or else by loading it."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from auditor.ecosystems.python.first_party import FirstParty
from auditor.ecosystems.python.lexer import find_imports
from auditor.ecosystems.python.names import standard_modules
from auditor.ecosystems.replaying import RecipeContext, ReplayStep, StepKind
from auditor.model import paths
from auditor.model.prose import code
from auditor.model.scope import Scope
from auditor.scope.vocabulary import DOCS_FOLDER, EXAMPLE, TEST, has_word

_TEST_FILE = r"test.*\.py|.*_tests?\.py"
_HAS_TESTS = r"(?m)^\s*(?:async )?def test|^class \w+\(.*TestCase\b"
_NOT_THE_PROGRAM = ("setup", "conftest", "noxfile", "fabfile", "tasks", "versioneer", "manage", "ez_setup")
_MOST_IMPORTS = 200


def default_checks(context: RecipeContext) -> list[ReplayStep]:
    tests = _test_files(context)
    if manage := _manage_py(context):
        if not tests:
            return [_in_folder_of(context, manage, StepKind.SMOKE, "check")]
        if not re.search(r"pytest[-_]django|DJANGO_SETTINGS_MODULE", _declarations(context)):
            return [_in_folder_of(context, manage, StepKind.TESTS, "test")]
    return [_tests(context, tests)] if tests else smoke_checks(context)


def _own_files(context: RecipeContext) -> list[str]:
    """From the project's folder, and without examples, fixtures or documentation."""
    repository, folder = context.repository, context.project.directory
    files = (path for path in repository.matching(lambda name: name.endswith(".py")) if paths.is_within(path, folder))
    judged = (path for path in files if repository.placement(path).scope not in (Scope.EXAMPLE, Scope.TEMPLATE))
    relative = (paths.relative(path, folder) for path in judged)
    return [path for path in relative if not has_word(paths.parent(path).partition("/")[0], DOCS_FOLDER | EXAMPLE)]


def _test_files(context: RecipeContext) -> list[str]:
    named = (path for path in _own_files(context) if re.fullmatch(_TEST_FILE, paths.basename(path)))
    return [path for path in named if re.search(_HAS_TESTS, context.text(path))]


def _manage_py(context: RecipeContext) -> str:
    found = [path for path in _own_files(context) if paths.basename(path) == "manage.py" and path.count("/") < 2]
    return min((path for path in found if "django" in context.text(path)), key=len, default="")


def _in_folder_of(context: RecipeContext, manage: str, kind: StepKind, verb: str) -> ReplayStep:
    step = context.guess(kind, ["python", "manage.py", verb], f"{code(context.path(manage))} is Django's")
    return replace(step, directory=context.path(paths.parent(manage)))


def _declarations(context: RecipeContext) -> str:
    lists = (context.repository.text(each.path) for each in context.project.manifests)
    return "\n".join([*lists, *map(context.text, ("pytest.ini", "setup.cfg", "tox.ini", "pyproject.toml"))])


def _tests(context: RecipeContext, tests: list[str]) -> ReplayStep:
    # unittest would pass over tests that are plain functions.
    is_unittest = all(re.search(r"TestCase|unittest", context.text(path)) for path in tests) and not any(
        re.search(r"(?m)^(?:def test|import pytest)", context.text(path)) for path in tests
    )
    if not is_unittest or "pytest" in _declarations(context):
        return context.guess(
            StepKind.TESTS, ["python", "-m", "pytest", "-q", *_operands(context, tests)], "it has tests"
        )
    suite = re.search(r"""test_suite *= *["'](\w+(?:\.\w+)+)["']""", context.text("setup.py"))
    if (
        suite
        and suite[1] != "nose.collector"
        and not context.repository.is_folder(context.path(suite[1].replace(".", "/")))
    ):
        return context.guess(StepKind.TESTS, ["python", "-m", "unittest", suite[1]], "`setup.py` names this suite")
    words = ["python", "-m", "unittest", "discover", "-s", _discovery_start(context, tests)]
    if not all(paths.basename(path).startswith("test") for path in tests):
        words += ["-p", "*test*.py"]
    return context.guess(StepKind.TESTS, words, "its tests are written for unittest")


def _operands(context: RecipeContext, tests: list[str]) -> list[str]:
    """Left to itself, pytest would load examples, and pass over a file that is called `tests.py`."""
    if re.search(r"testpaths|python_files", _declarations(context)):
        return []
    unusual = [path for path in tests if not re.fullmatch(r"test_.*|.*_test\.py", paths.basename(path))]
    tops = {path.partition("/")[0] for path in tests if path not in unusual}
    return sorted({*unusual, *([top for top in tops if has_word(top, TEST)] or tops)})


def _discovery_start(context: RecipeContext, tests: list[str]) -> str:
    """unittest enters packages alone."""
    folder = min(map(paths.parent, tests), key=len)
    while folder and context.has(paths.join(folder, "__init__.py")):
        folder = paths.parent(folder)
    return folder or "."


def smoke_checks(context: RecipeContext) -> list[ReplayStep]:
    files = [path for path in _own_files(context) if not has_word(path, TEST) and not path.startswith(".")]
    if modules := list(dict.fromkeys(_loadable_modules(context, files))):
        words = ["python", "-c", "import " + ", ".join(modules)]
        return [context.guess(StepKind.SMOKE, words, "it can at least be loaded")]
    if statements := list(dict.fromkeys(_outside_imports(context, files)))[:_MOST_IMPORTS]:
        words = ["python", "-c", "; ".join(statements)]
        return [context.guess(StepKind.IMPORTS, words, "its scripts would start work if they were loaded")]
    return []


def _loadable_modules(context: RecipeContext, files: list[str]) -> Iterator[str]:
    """An empty `__init__.py` proves nothing, so a package is loaded by the modules in it."""
    for path in files:
        *folders, name = path.removeprefix("src/").removesuffix(".py").split("/")
        text = context.text(path)
        if len(folders) > 1 or not all(map(str.isidentifier, (*folders, name))) or name in _NOT_THE_PROGRAM:
            continue
        if not re.search(r"(?m)^(?:import|from|def|class) ", text):
            continue
        if not folders:
            is_installed = name in re.findall(r"\w+", context.text("setup.py").partition("py_modules")[2][:200])
            if is_installed or re.search(r"(?m)^if __name__ *== *.__main__", text):
                yield name
        elif name == "__init__":
            yield folders[0]
        elif name != "__main__" and _is_bare_package(context, paths.parent(path)):
            yield f"{folders[0]}.{name}"


def _is_bare_package(context: RecipeContext, folder: str) -> bool:
    start = paths.join(folder, "__init__.py")
    return context.has(start) and not re.search(r"(?m)^(?:import|from) ", context.text(start))


def _outside_imports(context: RecipeContext, files: list[str]) -> Iterator[str]:
    """Only those at the margin, since an indented import may be optional."""
    own = FirstParty(context.repository, [context.project.directory])
    for path in (each for each in files if paths.basename(each).removesuffix(".py") not in _NOT_THE_PROGRAM):
        text = context.text(path)
        for each in find_imports(text):
            top = each.module.partition(".")[0]
            if text[each.offset].isspace() or top in standard_modules() or own.has_module(top):
                continue
            names = [name.rpartition(".")[2] for name in each.dotted_names() if name != each.module]
            yield f"from {each.module} import {', '.join(names)}" if names else f"import {each.module}"
