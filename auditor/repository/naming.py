"""A first guess at a file's scope, from its path alone."""

import re
from collections.abc import Callable, Collection, Mapping

from auditor.model import paths
from auditor.model.prose import code
from auditor.model.scope import UNMARKED, Placement, Scope

_FIXTURE = re.compile(
    r"(?:.*[-_.])?_*(?:fixtures?|test[-_]?data)_*|fixtures[-_].*|playgrounds?|test[-_]?(?:cases|projects?|apps?|repos?)"
    r"|__(?:snapshots|generated|testfixtures)__|_?vendor(?:ed|s)?|(?:third|3rd)[-_]?part(?:y|ies)|node_modules"
    r"|bower_components|site-packages|dist|generated|\.yarn|\.ipynb_checkpoints|\.venv"
)
_TEMPLATE = re.compile(
    r".*\{[{%].*|[._]*templates?_*|templates?[-_].+|.+[-_]templates?|skeletons?|boilerplates?|scaffolds?"
)
_EXAMPLE = re.compile(
    r"(?:.*[-_.])?_*(?:examples?|samples|demos?|benchmarks?|tutorials?)|(?:examples?|samples?|demos?)[-_].*|sample"
    r"|docs?(?:[-_](?:theme|site|website|src|source))?|documentation"
    r"|bench|benches|benchmarking|profiling|contrib|cookbooks?|showcase"
)
_TESTS = re.compile(
    r"_*tests?_*|testing|specs?|e2e|cypress|playwright|.+[-_.]tests?|tests?[-_].+|e2e[-_].+|.+[-_]e2e|__mocks__"
)
_DEVELOPMENT = re.compile(
    r"\.devcontainer|\.codesandbox|\.gitpod|\.vscode|\.storybook|dev|devel|develop|development|devenv|local|hack"
    r"|(?:dev|local)[-_].+|.+[-_]dev|fuzz(?:ing|ers?)?|mocks?"
)
_CI = re.compile(r"\.github|\.gitlab|\.circleci|\.buildkite|\.jenkins|\.?ci|\.gitea|\.forgejo|\.depot")
# Suites that have dependencies of their own, as opposed to projects that tests use as input.
_SUITE = re.compile(r"(?:e2e|end[-_]to[-_]end|integration|acceptance|smoke|load|perf\w*|system|ui)(?:[-_]tests?)?")
_TEST_DATA = re.compile(r"data|(?:in|out)puts?|expected|golden|snapshots?|corpus|sources?|files|invalid|broken")
_MAYBE_VENDORED = frozenset(("deps", "ext", "extern", "external", "externals", "lib", "libs", "subprojects"))
_SERVED = frozenset(("static", "assets", "public", "resources", "wwwroot"))
_LICENCES = frozenset(("LICENSE", "LICENSE.txt", "LICENSE.md", "LICENCE", "COPYING"))

_TEMPLATE_ENDINGS = (".j2", ".jinja", ".jinja2", ".tmpl", ".tpl", ".template", ".erb", ".ejs", ".hbs", ".mustache")
_WORDS_IN_NAMES = {
    Scope.EXAMPLE: {"example", "examples", "sample", "demo", "docs", "bench", "benchmark", "dist"},
    Scope.CI: {"ci"},
    Scope.DEVELOPMENT: set(
        "dev devel develop development devcontainer local override debug test tests testing e2e gitpod lint "
        "tilt cypress playwright".split()
    ),
}
_PRODUCTION_WORDS = {"prod", "production", "release"}
_NAMED_BY_PURPOSE = re.compile(r"(?:docker|container)file|\.ya?ml$|requirements.*\.(?:txt|in)$")
_TEST_CODE = re.compile(r"(?:test_.*|conftest|.*_test)\.py|.*\.(?:test|spec|stories|cy)\.[cm]?[jt]sx?")


def names_a_sample(directory: str) -> bool:
    return any(pattern.fullmatch(name) for name in directory.lower().split("/") for pattern in (_EXAMPLE, _FIXTURE))


class Naming:
    def __init__(
        self,
        children: Callable[[str], Collection[str]],
        is_manifest: Callable[[str], bool],
        configured: Mapping[str, Scope],
    ) -> None:
        self._configured = list(configured.items())[::-1]
        self._children = children
        self._is_manifest = is_manifest
        self._folders = {"": UNMARKED}
        self._files: dict[str, Placement] = {}

    def configured(self, path: str) -> Placement | None:
        for glob, scope in self._configured:
            if paths.is_under(path, glob):
                return Placement(scope, f"the configuration says so for {code(glob)}", folder=glob, is_configured=True)
        return None

    def place(self, path: str) -> Placement:
        if path not in self._files:
            self._files[path] = self._place_file(path)
        return self._files[path]

    def _place_file(self, path: str) -> Placement:
        if self._configured and (placement := self.configured(path)):
            return placement
        directory, _, name = path.rpartition("/")
        inherited = self.place_folder(directory)
        if not inherited.scope.has_projects:
            return inherited
        name = name.lower()
        if name.endswith(_TEMPLATE_ENDINGS) or "{{" in name:
            return Placement(Scope.TEMPLATE, "its name marks it as a template")
        if name.startswith("syntax_test_"):
            return Placement(Scope.FIXTURE, "its name marks it as input for a syntax highlighter")
        if inherited is UNMARKED and _TEST_CODE.fullmatch(name):
            return Placement(Scope.DEVELOPMENT, "its name marks it as a test")
        name = f"requirements-{name}" if directory.endswith("requirements") else name
        if inherited.scope is Scope.EXAMPLE or not _NAMED_BY_PURPOSE.search(name) or directory == ".github/workflows":
            return inherited
        words = set(re.split(r"[-_.]", name))
        if (found := words & _PRODUCTION_WORDS) and inherited is UNMARKED:
            return Placement(Scope.PRODUCTION, f"its name has {code(min(found))} in it", is_firm=True)
        for scope, markers in _WORDS_IN_NAMES.items():
            # A list of documentation tools is no example, and belongs to the project beside it.
            if found := words & markers:
                scope = Scope.DEVELOPMENT if "requirements" in name and scope is Scope.EXAMPLE else scope
                return Placement(scope, f"its name has {code(min(found))} in it")
        return inherited

    def place_folder(self, directory: str) -> Placement:
        unplaced = []
        while directory not in self._folders:
            unplaced.append(directory)
            directory = paths.parent(directory)
        placement = self._folders[directory]
        for folder in reversed(unplaced):
            placement = self._folders[folder] = self._below(placement, folder)
        return placement

    def _below(self, inherited: Placement, directory: str) -> Placement:
        if placement := self.configured(directory):
            return placement
        if not inherited.scope.has_projects:
            return inherited
        scope = self._own_scope(inherited, directory)
        if scope is None or (inherited is not UNMARKED and scope.rank <= inherited.scope.rank):
            return inherited
        return Placement(scope, f"it is under {code(directory + '/')}", folder=directory)

    def _own_scope(self, inherited: Placement, directory: str) -> Scope | None:
        name = paths.basename(directory).lower()
        if inherited.scope is Scope.CI and inherited.folder.startswith(".git") and name != "fixtures":
            # What a forge's own folder holds is CI, whether an action is called `test` or `docs`.
            return Scope.TEMPLATE if name == "workflow-templates" else None
        if _FIXTURE.fullmatch(name) or self._is_test_input(directory) or self._is_vendored(directory):
            return Scope.FIXTURE
        if _TEMPLATE.fullmatch(name):
            return Scope.TEMPLATE
        if self._is_application_code(directory):
            return None
        # GitHub runs workflows from the root alone.
        if _EXAMPLE.fullmatch(name) or (name == ".github" and "/" in directory):
            return Scope.EXAMPLE
        if self._is_aside(directory):
            return Scope.EXAMPLE
        if ("/" + directory).endswith("/usr/local"):
            return None
        if _CI.fullmatch(name):
            return Scope.CI
        return Scope.DEVELOPMENT if _TESTS.fullmatch(name) or _DEVELOPMENT.fullmatch(name) else None

    def _is_aside(self, directory: str) -> bool:
        """Notebooks and experiments are the project itself, unless there is another one beside them."""
        parent, name = paths.parent(directory), paths.basename(directory).lower()
        if name == "experiments":
            return any(each in self._children(parent) for each in ("pyproject.toml", "setup.py"))
        return name == "notebooks" and self.has_manifest(parent)

    def _is_application_code(self, directory: str) -> bool:
        """Python code whose subject happens to be documents, tutorials or contributions."""
        name = paths.basename(directory).lower()
        if not _EXAMPLE.fullmatch(name) or re.search("ample|demo", name):
            return False
        is_django_app = {"__init__.py", "migrations"} <= set(self._children(directory))
        return is_django_app or (
            name in ("contrib", "profiling") and "__init__.py" in self._children(paths.parent(directory))
        )

    def _is_test_input(self, directory: str) -> bool:
        """A project of its own, or a folder of data, inside a folder of tests."""
        *above, name = directory.lower().split("/")
        if not any(map(_TESTS.fullmatch, above)) or (_SUITE.fullmatch(name) and _TESTS.fullmatch(above[-1])):
            return False
        is_data = _TEST_DATA.fullmatch(name) and "__init__.py" not in self._children(directory)
        return bool(is_data) or self.has_manifest(directory)

    def _is_vendored(self, directory: str) -> bool:
        parent = paths.parent(directory)
        if _LICENCES.isdisjoint(self._children(directory)):
            return False
        if not _SERVED.isdisjoint(parent.split("/")):
            return True
        if paths.basename(parent) not in _MAYBE_VENDORED:
            return False
        if paths.basename(parent) not in ("lib", "libs") or not self.has_manifest(directory):
            return True
        # In a monorepo's `libs/`, most folders are packages.
        siblings = [each for name in self._children(parent) if self._children(each := paths.join(parent, name))]
        return 2 * sum(map(self.has_manifest, siblings)) < len(siblings)

    def has_manifest(self, directory: str) -> bool:
        return any(map(self._is_manifest, self._children(directory)))
