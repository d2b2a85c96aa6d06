"""Type declarations that float, and have moved past the project's TypeScript."""

import re
from collections.abc import Iterator

from auditor.ecosystems.known_pairs import table_range
from auditor.ecosystems.node.projects import NodePackage
from auditor.ecosystems.node.steps import PackageRuns, ScriptStep
from auditor.ecosystems.node.taken import direct_dependencies, taken
from auditor.model import paths
from auditor.model.facts import Site
from auditor.model.fixes import Fix
from auditor.model.obstacles import LIKELY, DependencyConflict
from auditor.model.prose import code
from auditor.model.tables import table_rows

_COMPILERS = ("tsc", "ng", "nest", "react-scripts", "webpack")
_BRING_NODE = ("@types/express", "@types/jest")


def newer_typings(runs: PackageRuns, package: NodePackage, steps: list[ScriptStep]) -> Iterator[DependencyConflict]:
    if package.locks or "typescript" not in package.declared:
        return
    direct, settings = direct_dependencies(package), paths.join(package.project.directory, "tsconfig.json")
    repository = runs.proof.repository
    # With `types`, only the declarations that it lists or that code imports are read.
    if "typescript" not in direct or not repository.has(settings) or repository.contains(settings, r'^[^/\n]*"types"'):
        return
    compiler, attempts = taken(package, direct["typescript"]), runs.attempts(package, *_COMPILERS)
    is_usual = any(each.argv[0] in _COMPILERS for each in steps)
    for name, major, needed, *_ in table_rows("auditor.ecosystems.node", "typings.txt") if attempts or is_usual else ():
        if name not in direct or (name in _BRING_NODE and "@types/node" in package.declared):
            continue
        versions, text = taken(package, direct[name])
        is_newest = re.match(r"[*^>]|latest|\d+(?:\.x)*$", text) and table_range(f">={major}").holds_newest(versions)
        if is_newest and compiler[0] and table_range(f"<{needed}").holds_newest(compiler[0]):
            message = (
                f"With no lock, {code(f'{name} {text}')} brings today's declarations, whose syntax "
                f"{code(f'typescript {compiler[1]}')} cannot parse (`TS1005`)."
            )
            fix = Fix("Upgrade `typescript` to 5.9, or lock each `@types` package at a release of its time.")
            site = Site(direct[name].span)
            yield DependencyConflict(site, name, message, fix, LIKELY, attempts, is_usual, "node", since="0.3.0")
            return
