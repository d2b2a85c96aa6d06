"""Code that Node does not load in the form in which it is written: `require` of an ES module, and import assertions."""

import re
from collections.abc import Iterator

from auditor.ecosystems.known_pairs import table_range
from auditor.ecosystems.limits import trigger, triggers
from auditor.ecosystems.node.loaded_code import EntryPoint, ImportPlace, LoadedCode, needed_import
from auditor.ecosystems.node.projects import NodePackage
from auditor.ecosystems.node.steps import PackageRuns
from auditor.ecosystems.node.taken import direct_dependencies, taken
from auditor.model import paths
from auditor.model.facts import Fact
from auditor.model.prose import code
from auditor.model.runtimes import RuntimeLimit
from auditor.model.tables import table_rows
from auditor.model.versions import Versions
from auditor.repository.files import Repository

_REQUIRES_MODULES = ">=20.19,<21 || >=22.12"
_KEEP_IMPORTS = ("tsc", "nest", "ts-node", "ts-node-dev")


def format_limits(runs: PackageRuns, package: NodePackage, loaded: LoadedCode) -> Iterator[Fact]:
    repository, modules = runs.proof.repository, _es_modules(package)
    for path, entry in loaded.files.items():
        for name, specifier in loaded.imports(path):
            if specifier in modules and (entry.is_plain or _compiles_to_require(repository, package, entry)):
                place = needed_import(repository, path, specifier)
                if place and (place.is_require or not entry.is_plain):
                    yield from _limit(runs, package, entry, place, *_required(place, name, *modules.pop(name)))
            elif entry.is_plain and specifier.endswith(".json") and _is_es_module(package, path):
                place = needed_import(repository, path, specifier)
                if place and re.match(r" *assert\s*\{", place.rest):
                    failure = f"{code(path)} imports with `assert`, which Node 22 has dropped (`SyntaxError`)."
                    remedy = "Write `with` in its place, which Node reads from 18.20 and 20.10."
                    yield from _limit(runs, package, entry, place, "import assertions", "<22", failure, remedy)


def _es_modules(package: NodePackage) -> dict[str, tuple[str, str, bool]]:
    """For each dependency that is one: its version, the last major that was not, and whether it has a default."""
    direct, found = direct_dependencies(package), {}
    for name, major, exports, *_ in table_rows("auditor.ecosystems.node", "es_modules.txt"):
        if name in direct:
            versions, text = taken(package, direct[name])
            if versions and table_range(f">={major}").holds_newest(versions):
                found[name] = text, str(int(major) - 1), exports == "default"
    return found


def _is_es_module(package: NodePackage, path: str) -> bool:
    return path.endswith(".mjs") or package.root["type"].text == "module"


def _compiles_to_require(repository: Repository, package: NodePackage, entry: EntryPoint) -> bool:
    settings = paths.join(package.project.directory, "tsconfig.json")
    is_bundled = repository.contains(paths.join(package.project.directory, "nest-cli.json"), "webpack")
    is_commonjs = repository.contains(settings, r'(?i)^[^/\n]*"module": *"commonjs"')
    return (
        entry.program in _KEEP_IMPORTS
        and is_commonjs
        and not is_bundled
        and "--noEmit" not in repr(package.root["scripts"].value)
    )


def _required(place: ImportPlace, name: str, version: str, last: str, has_default: bool) -> tuple[str, str, str, str]:
    named = code(f"{name} {version}")
    remedy = f"Take {code(f'{name}@{last}')}, the last for CommonJS, or load it with `import()`."
    failure = f"{named} is an ES module, and {code(place.span.path)} loads it with `require` (`ERR_REQUIRE_ESM`)."
    if has_default and _is_used_as_default(place):
        failure += " A newer Node loads it, and gives an object in place of its default export."
        return name, "none", failure, remedy
    return name, _REQUIRES_MODULES, failure, remedy


def _is_used_as_default(place: ImportPlace) -> bool:
    bound = re.fullmatch(r"(?:const|let|var) +([\w$]+) *= *", place.line)
    if not bound or re.match(r"\s*\)\s*\.", place.rest) or f"{bound[1]}.default" in place.text:
        return False
    return re.search(rf"(?<![\w$.]){re.escape(bound[1])}(?:\(|\.[a-z]\w*[(.])", place.text) is not None


def _limit(
    runs: PackageRuns,
    package: NodePackage,
    entry: EntryPoint,
    place: ImportPlace,
    name: str,
    works: str,
    failure: str,
    remedy: str,
) -> Iterator[Fact]:
    act, versions = f"load {entry.path}", table_range(works)
    # The use of the object may be in code that never runs, and a compiler drops an import that only types use.
    is_certain = (
        entry.is_plain
        and entry.path == place.span.path
        and versions != Versions(())
        and entry.program not in ("", "rollup")
    )
    yield RuntimeLimit(
        "node",
        package.project.directory,
        name,
        place.span,
        versions,
        failure,
        remedy,
        is_certain=is_certain,
        trigger=trigger(package.project.path, act),
        is_for_builds=not entry.is_usual,
        since="0.3.0",
    )
    for command in runs.of(package, entry.program):
        is_named = paths.basename(entry.path).partition(".")[0] in command.text
        if is_named or entry.program not in ("node", "nodemon"):
            yield from triggers(command, package.project.path, act)
