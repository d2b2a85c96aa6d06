"""The source files that a package loads when it is built or started, by way of relative imports."""

import re
from collections.abc import Iterator, Mapping

from msgspec import Struct

from auditor.ecosystems.node import lexer
from auditor.ecosystems.node.projects import NodePackage
from auditor.ecosystems.node.scanning import code_of, is_bundled
from auditor.ecosystems.node.steps import PackageRuns, ScriptStep, unwrapped
from auditor.ecosystems.survey import Survey
from auditor.model import paths
from auditor.model.patterns import regex
from auditor.model.spans import Source, Span
from auditor.repository.files import Repository
from auditor.repository.scanning import Scan

_ENDINGS = ".js .ts .tsx .jsx .json .vue .svelte .mjs .cjs .mts .cts .d.ts".split()
_RUN_A_FILE = ("node", "nodemon", "ts-node", "ts-node-dev", "tsx", "babel-node")
_SOURCE = regex(r"[^-].*\.[cm]?[jt]sx?|(?:\./)?(?:bin/www|(?:src/)?(?:app|index|server|main))")
_CHANGES_LOADING = regex(r"-[rx]$|--(?:(?:experimental-)?(?:require|loader)|import|exec|harmony)")
_INDEX, _MAIN = "src/index", "src/main"
_BUILT_FROM = {
    "react-scripts": (_INDEX,),
    "craco": (_INDEX,),
    "react-app-rewired": (_INDEX,),
    "vue-cli-service": (_MAIN,),
    "ng": (_MAIN,),
    "nest": (_MAIN,),
    "vite": (_MAIN, _INDEX),
    "webpack": (_INDEX, _MAIN),
    "webpack-dev-server": (_INDEX, _MAIN),
    "tsc": (_INDEX, _MAIN, "src/server", "src/app"),
    "next": (),
    "gulp": (),
    "grunt": (),
    "rollup": (),
}
# Node itself loads these.
_SETTINGS = {
    "gulp": ("gulpfile.js", "gulpfile.mjs"),
    "grunt": ("Gruntfile.js",),
    "rollup": ("rollup.config.mjs", "rollup.config.js"),
    "webpack": ("webpack.config.js", "webpack.config.mjs"),
    "next": ("next.config.js", "next.config.mjs"),
}
_NEXT_PAGE = regex(r"(?:src/)?(?:pages/.*|app/(?:.*/)?(?:page|layout|route))\.[jt]sx?")
_MOST_FILES = 1000


class EntryPoint(Struct, frozen=True):
    program: str
    """Empty if no script or step is seen to run it."""
    path: str
    is_plain: bool
    """Node loads it as it is written, with no compiler or bundler."""
    is_usual: bool
    """One of the usual scripts leads to it."""


class LoadedCode:
    def __init__(
        self, runs: PackageRuns, package: NodePackage, steps: list[ScriptStep], scans: Mapping[str, Scan | None]
    ) -> None:
        self._repository, self._package, self._scans = runs.proof.repository, package, scans
        self.files: dict[str, EntryPoint] = {}
        """Each with the first entry point that leads to it."""
        self.unresolved: list[tuple[str, str]] = []
        """A file, and a relative specifier in it that names none."""
        built = [
            each
            for each in runs.of(package, *_RUN_A_FILE, *_BUILT_FROM)
            if runs.proof.context.find(each, "package.json")
        ]
        commands = {unwrapped(each.argv): False for each in built} | {each.argv: True for each in steps}
        entries = [entry for argv, is_usual in commands.items() for entry in self._entries(argv, is_usual)]
        entries = entries or list(self._without_scripts(runs.proof))
        for entry in sorted(entries, key=lambda each: (not each.is_usual, not each.is_plain)):
            self._walk(entry)

    def imports(self, path: str) -> tuple[tuple[str, str], ...]:
        scan = self._scans.get(path)
        return scan.imports if scan else ()

    def _entries(self, argv: tuple[str, ...], is_usual: bool) -> Iterator[EntryPoint]:
        program, directory = argv[0], self._package.project.directory
        plain: list[str] = []
        built = list(_BUILT_FROM.get(program, ()))
        if program in _RUN_A_FILE:
            named = [word for word in argv[1:] if _SOURCE.fullmatch(word)]
            # What follows Node's file is for the program. The others' options may name files.
            named = named[:1] if program == "node" else named[-1:]
            has_hook = any(map(_CHANGES_LOADING.match, argv))
            (plain if program in ("node", "nodemon") and not has_hook else built).extend(named)
        elif program == "next":
            start = len(directory) + 1 if directory else 0
            built = [
                path[start:]
                for path in self._scans
                if paths.is_within(path, directory) and _NEXT_PAGE.fullmatch(path, start)
            ]
        if not any(re.match(r"--(?:config|gulpfile|bundleConfig)|-c.", word) for word in argv):
            plain += _SETTINGS.get(program, ())
        for name in (*plain, *built):
            if path := resolve(self._repository, paths.join(directory, name)):
                yield EntryPoint(program, path, name in plain and not path.endswith("ts"), is_usual)

    def _without_scripts(self, survey: Survey) -> Iterator[EntryPoint]:
        """What a page tells people to run, or else what the manifest offers. It may be meant for a bundler."""
        root, directory = self._package.root, self._package.project.directory
        named = [] if directory else re.findall(r"\bnode ([\w./-]+\.[cm]?js)\b", survey.page_text)
        for name in filter(
            None, named or [*root["bin"].texts(), *(each.text for each in root["bin"].values()), root["main"].text]
        ):
            if path := resolve(self._repository, paths.join(directory, name)):
                yield EntryPoint("", path, path.endswith("js"), is_usual=True)

    def _walk(self, entry: EntryPoint) -> None:
        waiting = [entry.path]
        while waiting and len(self.files) < _MOST_FILES:
            path = waiting.pop()
            if path in self.files or path not in self._scans:
                continue
            self.files[path] = entry
            for specifier in (specifier for name, specifier in self.imports(path) if not name):
                if found := resolve(self._repository, target_of(path, specifier)):
                    waiting.append(found)
                else:
                    self.unresolved.append((path, specifier))


def target_of(path: str, specifier: str) -> str:
    return paths.join(paths.parent(path), specifier.partition("?")[0])


def candidates(target: str) -> Iterator[str]:
    yield target
    # TypeScript names a module by what it is compiled to.
    stem = target.rpartition(".")[0] if target.endswith((".js", ".jsx", ".mjs", ".cjs")) else target
    yield from (stem + ending for ending in _ENDINGS)
    yield from (paths.join(target, "index" + ending) for ending in _ENDINGS)


def resolve(repository: Repository, target: str) -> str:
    return next(filter(repository.has, candidates(target)), "")


class ImportPlace(Struct, frozen=True):
    span: Span
    text: str
    """The code of its file."""
    found: lexer.ModuleSpecifier

    @property
    def is_require(self) -> bool:
        return self.text.startswith("require", self.found.keyword)

    @property
    def line(self) -> str:
        """Up to its keyword."""
        return self.text[self.text.rfind("\n", 0, self.found.keyword) + 1 : self.found.keyword]

    @property
    def rest(self) -> str:
        """Some of what follows the specifier."""
        start = self.found.offset + len(self.found.specifier) + 2
        return self.text[start : start + 80]


def needed_import(repository: Repository, path: str, specifier: str) -> ImportPlace | None:
    """The first that is code, and that is made whenever its file is loaded."""
    source = Source(path, repository.text(path))
    text = code_of(source)
    alike = [each for each in lexer.look_alikes(text) if each.specifier == specifier]
    for found in () if is_bundled(text) else lexer.confirm(text, alike):
        place = ImportPlace(source.span(found.offset + 1, found.offset + 1 + len(specifier)), text, found)
        is_call = place.rest.lstrip().startswith((")", ","))
        # An indented call may stand in a branch or a function.
        is_sure = not is_call or (place.is_require and not re.search(r"^\s|\bif\b|[?&|]|=>|function", place.line))
        if is_sure and not lexer.is_type_only(text, found) and not lexer.is_in_try(text, found):
            return place
    return None
