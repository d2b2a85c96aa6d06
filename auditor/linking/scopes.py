"""Each file's final scope: use decides first, the name second, and the strictest use wins."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from auditor.model.facts import FileRole, FileUse
from auditor.model.inventory import Inventory
from auditor.model.prose import code
from auditor.model.references import ImageBuild
from auditor.model.scope import Placement, Scope
from auditor.repository.files import Repository

_MAX_CHAIN = 10


def place_files(repository: Repository, found: Inventory, wanted: Iterable[str]) -> dict[str, Placement]:
    uses: dict[str, list[FileUse]] = defaultdict(list)
    for use in found.all(FileUse):
        uses[use.path].append(use)
    users = {use.by.owner for group in uses.values() for use in group}
    named = {path: repository.placement(path) for path in {*wanted, *uses, *users}}
    for role in found.all(FileRole):
        if role.path in named and named[role.path].scope.is_environment and not named[role.path].is_configured:
            named[role.path] = Placement(role.scope, role.why, is_firm=role.is_entry_point, is_plain=True)
    if _publishes_something_untraced(found):
        built = {build.dockerfile for build in found.all(ImageBuild)}
        named |= {path: _firm_against_ci(named[path], uses[path], named) for path in built & set(named)}
    placed = named
    # A user's own scope may come from a use, so repeat until nothing moves.
    for _ in range(_MAX_CHAIN):
        updated = named | {path: _by_use(named[path], group, placed) for path, group in uses.items()}
        if updated == placed:
            break
        placed = updated
    return placed


def _publishes_something_untraced(found: Inventory) -> bool:
    traced = {(use.by.owner, use.by.unit) for use in found.all(FileUse) if use.verb in ("publishes", "deploys")}
    return any(build.published and (build.site.owner, build.site.unit) not in traced for build in found.all(ImageBuild))


def _firm_against_ci(placement: Placement, uses: list[FileUse], named: dict[str, Placement]) -> Placement:
    """CI publishes an image that we cannot tie to a Dockerfile, so one that CI builds may well be it."""
    is_built_by_ci = any(named[use.by.owner].scope is Scope.CI for use in uses)
    return replace(placement, is_firm=True) if is_built_by_ci else placement


def _by_use(named: Placement, uses: list[FileUse], placed: dict[str, Placement]) -> Placement:
    # An example or a fixture that builds a file says nothing about what the file is for.
    real = [(use.scope or placed[use.by.owner].scope, use) for use in uses if placed[use.by.owner].scope.is_environment]
    if not real or named.scope is Scope.TEMPLATE or named.is_configured:
        return named
    scope, use = min(real, key=lambda pair: (pair[0].rank, pair[1].by.span))
    users = {placed[each.by.owner].scope for _, each in real if each.scope is None}
    if named.is_firm and named.scope.rank <= scope.rank:
        return replace(named, also=frozenset(users - {named.scope}))
    if named.scope is Scope.DEVELOPMENT:
        users.add(Scope.DEVELOPMENT)
    return Placement(scope, f"{code(use.by.owner)} {use.verb} it", frozenset(users - {scope}))
