"""Installs a Node project as of an earlier day, with the npm of its runtime."""

import json
import re
from collections.abc import Sequence

from msgspec.structs import replace

from auditor.dated.days import end_of
from auditor.ecosystems.node.replay.managers import MANAGERS, locking_managers
from auditor.ecosystems.node.replay.scripts import manifest_of
from auditor.ecosystems.recovering import CACHE, RESULTS, DatedInstall, Era, LockRecipe, Recoverer, Releases
from auditor.ecosystems.replaying import RecipeContext, ReplayStep, StepKind
from auditor.model import shell
from auditor.model.packages import LooseImport
from auditor.model.prose import code
from auditor.syntax.ranges import numbers_of

_ORIGIN = "this recovery"
_LOCK = "package-lock.json"
_LOCKS = "package-lock.json npm-shrinkwrap.json yarn.lock"
# It keeps the file's own indentation and line ends, as the result may be the user's new manifest.
_MERGE = """
var fs = require("fs"), text = fs.readFileSync("package.json", "utf8"), manifest = JSON.parse(text);
var changes = JSON.parse(fs.readFileSync(process.argv[2], "utf8"));
for (var table in changes) manifest[table] = Object.assign(manifest[table] || {}, changes[table]);
var merged = JSON.stringify(manifest, null, (/^[ \\t]+/m.exec(text) || ["  "])[0]) + "\\n";
fs.writeFileSync("package.json", /\\r\\n/.test(text) ? merged.replace(/\\n/g, "\\r\\n") : merged);
"""
_TABLES = ("dependencies", "devDependencies", "optionalDependencies")


def _install(context: RecipeContext, setup: Sequence[ReplayStep], era: Era) -> DatedInstall:
    def step(text: str, kind: StepKind = StepKind.TOOL) -> ReplayStep:
        return ReplayStep(kind, text, _ORIGIN, directory=context.project.directory)

    caches = f'export npm_config_cache="{CACHE}/npm" YARN_CACHE_FOLDER="{CACHE}/yarn"; '
    before = f"export npm_config_before={end_of(era.day)}; " if era.day else ""
    changes, steps = _changes(context, era), []
    for each in setup:
        if each.kind is StepKind.INSTALL and not _is_locked(context, era):
            steps += [*_newer_npm(context, era), step(f"rm -f {_LOCKS}")]
            steps += [step("node ~/merge.js ~/changes.json")] if changes else []
            steps.append(step(f"{caches}{before}npm install {shell.join(_npm_options(era))}", StepKind.INSTALL))
        elif each.kind.installs:
            # A manager that is installed by name must be of the runtime's time too.
            steps.append(
                replace(each, text=f"{caches}{before if each.kind is not StepKind.INSTALL else ''}{each.text}")
            )
        else:
            steps.append(each)
    return DatedInstall(steps, {"merge.js": _MERGE, "changes.json": json.dumps(changes)})


def _newer_npm(context: RecipeContext, era: Era) -> list[ReplayStep]:
    """An npm before 6.9 passes over the day in silence."""
    numbers = numbers_of(era.runtime) or ()
    if numbers >= (12,) or (10, 16) <= numbers < (11,) or (8, 17) <= numbers < (9,):
        return []
    return [ReplayStep(StepKind.TOOL, "npm install --global npm@6", _ORIGIN, directory=context.project.directory)]


def _is_locked(context: RecipeContext, era: Era) -> bool:
    return era.keeps_lock and bool(locking_managers(context)) and not era.added


def _npm_options(era: Era) -> list[str]:
    return ["--package-lock=true", *(["--legacy-peer-deps"] if era.ignores_conflicts else [])]


def _changes(context: RecipeContext, era: Era) -> dict[str, dict[str, str]]:
    """What to write in the manifest. Before npm 8.3 had overrides, a package at the top was shared if it fitted."""
    manifest = manifest_of(context)
    changes: dict[str, dict[str, str]] = {"devDependencies": dict.fromkeys(era.added, "*")}
    ranges = {name: f"<{version}" for name, version in era.bounds} | dict(era.replaced)
    # Today's attempt is made again only to lock it, and then the user's ranges must stay as they are.
    pins = era.pins if era.day else ()
    ranges |= {name: version for name, version in pins if any(name in manifest[each] for each in _TABLES)}
    for name, wanted in ranges.items():
        usual = "overrides" if int(era.runtime.partition(".")[0]) >= 16 else "devDependencies"
        table = next((each for each in _TABLES if name in manifest[each]), usual)
        changes.setdefault(table, {})[name] = wanted
    return {table: values for table, values in changes.items() if values}


def _remedy(context: RecipeContext, era: Era, output: str, releases: Releases) -> Era | None:
    if "ERESOLVE" in output and not era.ignores_conflicts and not _is_locked(context, era):
        return replace(era, ignores_conflicts=True)
    # npm has one day for all packages, so a release that is gone moves that day.
    if era.day and (
        absent := re.search(r"No (?:matching version found|valid versions available) for (@?[^@\s]+)", output)
    ):
        later = [day for day in releases(absent[1]).values() if day > era.day]
        return replace(era, day=min(later), later=(*era.later, (absent[1], min(later)))) if later else None
    known = {each.package for each in context.inventory.all(LooseImport)}
    missing = re.findall(r"Cannot find (?:module|package) '((?:@[^/']+/)?[^/']+)", output)
    new = [name for name in dict.fromkeys(missing) if name in known and name not in era.added]
    return replace(era, added=(*era.added, *new)) if new else None


def _locking(context: RecipeContext, setup: Sequence[ReplayStep], era: Era) -> LockRecipe:
    directory = context.project.directory
    files = [_LOCK, "package.json"] if _changes(context, era) else [_LOCK]
    copy = ReplayStep(StepKind.TOOL, f'cp {shell.join(files)} "{RESULTS}"', _ORIGIN, directory=directory)
    words = ("npm", "ci", *_npm_options(era)[1:])
    steps = []
    for each in setup:
        if each.kind is StepKind.INSTALL:
            steps += _newer_npm(context, era)
            steps.append(ReplayStep(StepKind.INSTALL, shell.join(words), _ORIGIN, words, directory))
        elif era.day and each.kind.installs and each.argv[:2] == ("npm", "install"):
            steps.append(replace(each, text=f"{each.text} --before={end_of(era.day)}"))
        else:
            steps.append(each)
    others = (each for each in context.project.manifests[0].locks if each.tool in MANAGERS[1:] and each.committed)
    notes = [f"{code(each.path)} is left as it is, and set-up no longer reads it." for each in others]
    return LockRecipe([copy], files, steps, notes=notes, only_copies=True)


def _manifest_of(names: Sequence[str]) -> tuple[str, str]:
    return "package.json", json.dumps({"private": True, "dependencies": dict.fromkeys(names, "*")}, indent=2) + "\n"


RECOVERER = Recoverer(
    _install,
    _remedy,
    _locking,
    _manifest_of,
    oldest_runtime=(8,),
    bound_form="{name}@<{version}",
    is_usual_series=lambda series: int(series) % 2 == 0,
)
