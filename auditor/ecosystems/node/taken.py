"""Which version of a direct dependency a fresh install takes."""

import re

from auditor.ecosystems.known_pairs import exactly
from auditor.ecosystems.node import NODE
from auditor.ecosystems.node.projects import NodePackage
from auditor.model.packages import Dependency
from auditor.model.versions import Versions, padded
from auditor.syntax.ranges import admits, parse_range

NEWEST = Versions.between(padded((999_999,)))


def direct_dependencies(package: NodePackage) -> dict[str, Dependency]:
    """Those that come from the registry under their own name, and that no override replaces."""
    root = package.root
    replaced = repr([each.value for each in (root["overrides"], root["resolutions"], root["pnpm"]["overrides"])])
    return {
        each.name: each
        for each in package.project.manifests[0].dependencies
        if not (each.alias_of or each.is_from_source or each.is_conditional or f"'{each.name}'" in replaced)
    }


def locked_version(package: NodePackage, dependency: Dependency, tool: str = "") -> str:
    """Nothing if the lock is stale. With `tool`, only its lock counts."""
    manifest = package.project.manifests[0]
    for lock in (each for each in manifest.locks if each.committed and tool in ("", each.tool)):
        held = lock.versions_for(manifest.path, dependency.name)
        if suited := [each for each in held if exactly(each) and admits(dependency.spec, each, NODE.versioning)]:
            return min(suited, key=lambda each: (exactly(each) or NEWEST).lowest)
    return ""


def admitted_by(spec: str) -> Versions | None:
    """None where that is not known. A pre-release may ask for much less than its release does."""
    if re.search(r"\d-\w", spec):
        return None
    return NEWEST if spec == "latest" else parse_range(spec, NODE.versioning)


def taken(package: NodePackage, dependency: Dependency, tool: str = "") -> tuple[Versions, str]:
    """The locked version or else the range, whose newest is taken, and its text. Empty where that is not known."""
    if locked := locked_version(package, dependency, tool):
        return admitted_by(locked) or Versions(()), locked
    is_unread = any(each.packages is None for each in package.project.manifests[0].locks)
    return (None if is_unread else admitted_by(dependency.spec)) or Versions(()), dependency.spec
