"""What the code of one project may import."""

import re
from collections.abc import Container, Mapping
from dataclasses import field

from auditor.ecosystems.python import names
from auditor.ecosystems.python.declaration import Declaration, Kind
from auditor.ecosystems.python.projects import Environment
from auditor.ecosystems.python.runners import runner_names
from auditor.ecosystems.python.toml_manifests import extras_in
from auditor.model import paths
from auditor.model.packages import Lock, Role
from auditor.model.scope import Scope
from auditor.model.values import frozen
from auditor.repository.files import Repository


@frozen
class Reach:
    target: Declaration | None
    """Where a new dependency belongs. None if the code has no manifest."""
    tool: str = ""
    declared: frozenset[str] = frozenset()
    spellings: frozenset[str] = frozenset()
    locks: list[Lock] = field(default_factory=list)
    is_partial: bool = False
    side_target: Declaration | None = None

    def locked(self, provider: names.Provider) -> tuple[str, str]:
        """The distribution and version under which a lock holds it, or empty strings."""
        for lock in self.locks:
            for name in filter(lock.holds, provider.distributions):
                return name, next(reversed((lock.packages or {})[name]), "")
        return "", ""


def reach_of(
    repository: Repository, home: str | None, environments: Mapping[str, Environment], with_code: Container[str | None]
) -> Reach:
    # A manifest with no code below it, such as `deploy/requirements.txt`, is there for the code above.
    lenders = [
        each for folder, each in environments.items() if folder not in with_code and paths.is_within(folder, home or "")
    ]
    lenders = [each for each in lenders if not each.project.name]
    if home is None:
        lenders = [each for each in lenders if repository.folder_placement(each.project.directory).scope.is_environment]
    else:
        own = environments[home]
        is_part = repository.folder_placement(
            home
        ).scope is not Scope.PRODUCTION or "__init__.py" in repository.children(home)
        outer = paths.upwards(home) if is_part else [own.root]
        lenders = [own, *(environments[folder] for folder in outer if folder in environments), *lenders]
    if not lenders:
        return Reach(None)
    first = lenders[0]
    declared = {name for each in lenders for name in each.declared}
    folders = {each.project.directory for each in lenders}
    tolerated = {name for folder in folders for name in runner_names(repository, folder)}
    tolerated |= {
        name
        for each in lenders
        for one in each.declarations
        if one.kind is Kind.LIST
        for name in extras_in(repository.text(one.path))
    }
    pairs = zip(first.declarations, first.project.manifests, strict=True)
    side = [
        each
        for each, manifest in pairs
        if manifest.role is Role.SIDE and manifest.dependencies and re.search("dev|test", each.path)
    ]
    fetched = {dependency.name for each in lenders for one in each.declarations for dependency in one.dependencies}
    return Reach(
        next(
            (
                each
                for each in first.declarations
                if each.kind is Kind.PYPROJECT and each.name and not each.includes and not each.is_partial
            ),
            first.declarations[0],
        ),
        next((lock.tool for lock in first.locks if lock.tool != "pip"), first.declarations[0].tool),
        frozenset(declared & fetched or declared),
        names.spellings(declared | tolerated),
        [lock for each in lenders for lock in each.locks],
        any(each.is_partial for each in lenders),
        side[0] if side else None,
    )
