"""Puts the linked facts together, leaving out what lies in fixtures and saying so."""

from collections import Counter
from collections.abc import Iterator

from auditor.linking.scopes import place_files
from auditor.model import paths
from auditor.model.facts import Fact, FileRole, FileUse, NotChecked, Site, Unreadable
from auditor.model.inventory import Inventory
from auditor.model.packages import Project
from auditor.model.prose import count
from auditor.model.scope import Scope
from auditor.model.spans import Span
from auditor.repository.files import Repository


def assemble(repository: Repository, found: Inventory) -> Inventory:
    facts = [*found.facts, *repository.problems.values(), *repository.listing.notes]
    facts += [waiver for waivers in repository.waivers.values() for waiver in waivers]
    manifests = [manifest.path for project in found.all(Project) for manifest in project.manifests]
    placements = place_files(repository, found, {*map(_owner, facts), *manifests})
    kept: list[Fact] = []
    for fact in facts:
        scope = placements[_owner(fact)].scope
        if isinstance(fact, Unreadable) and scope is Scope.TEMPLATE:
            kept.append(
                NotChecked(Span(fact.span.path), "It is a template, which can be read only once it is filled in.")
            )
        elif scope is not Scope.FIXTURE:
            kept.append(fact)
    return Inventory(
        (*kept, *_skipped_folders(repository), repository.settings, *repository.settings.exceptions), placements
    )


def _owner(fact: Fact) -> str:
    """The file whose scope applies to a fact."""
    if isinstance(fact, FileUse | FileRole | Project):
        return fact.path
    place = getattr(fact, "site", None) or getattr(fact, "span", None)
    return place.owner if isinstance(place, Site) else place.path if place else ""


def _skipped_folders(repository: Repository) -> Iterator[NotChecked]:
    sizes: Counter[tuple[Scope, str]] = Counter()
    for path in repository.files:
        placement = (
            repository.placement(path)
            if repository.settings.scopes
            else repository.folder_placement(paths.parent(path))
        )
        # A folder of page templates claims nothing about the environment, so it is not worth a line.
        if placement.scope is Scope.FIXTURE or (
            placement.scope is Scope.TEMPLATE and placement.folder and repository.is_manifest(path)
        ):
            sizes[placement.scope, placement.folder] += 1
    for (scope, folder), size in sizes.items():
        if scope is Scope.FIXTURE:
            yield NotChecked(
                Span(folder), "Test inputs, vendored code and generated files are not judged.", count(size, "file")
            )
        else:
            yield NotChecked(
                Span(folder), "Manifests and imports in a template are not judged.", count(size, "manifest")
            )
