"""Which of a repository's projects a replay takes, and which it leaves out."""

from collections.abc import Sequence

from auditor.ecosystems.replaying import StepKind
from auditor.model.facts import UnreadProject
from auditor.model.groups import grouped
from auditor.model.inventory import Inventory
from auditor.model.scope import Scope
from auditor.repository.files import Repository
from auditor.resolution import ECOSYSTEMS, Workspace
from auditor.verify.recipes import Recipe, recipe_of


def chosen_recipes(
    repository: Repository, inventory: Inventory, spaces: Sequence[Workspace], *, wants_checks: bool
) -> list[Recipe]:
    """Those at the root, or else those in folders. Beside a project that has checks, one with none is only tooling."""
    usable = [each for each in spaces if ECOSYSTEMS[each.ecosystem].replayer and _scope(inventory, each).is_environment]
    at_root = [recipe_of(repository, inventory, each) for each in usable if not each.directory]
    if at_root and not wants_checks:
        return at_root
    if tried := _with_checks(at_root):
        return tried
    nested = [each for each in usable if each.directory]
    shipped = [each for each in nested if _scope(inventory, each) is Scope.PRODUCTION]
    in_folders = [recipe_of(repository, inventory, each) for each in (shipped if at_root else shipped or nested)]
    if not wants_checks:
        return in_folders
    return _apart(_with_checks(in_folders) or at_root or in_folders)


def _apart(recipes: list[Recipe]) -> list[Recipe]:
    kept = []
    for members in grouped(recipes, lambda each: each.space.ecosystem).values():
        members.sort(key=lambda each: (not _has(each, StepKind.TESTS), each.space.directory.count("/")))
        kept += members[:1] if members[0].replayer.has_one_environment else members
    return kept


def _has(recipe: Recipe, *kinds: StepKind) -> bool:
    return any(each.kind in kinds for each in recipe.steps)


def _with_checks(recipes: list[Recipe]) -> list[Recipe]:
    """A few scripts beside a project with tests are no second project."""
    tested = [each for each in recipes if _has(each, StepKind.TESTS, StepKind.SMOKE)]
    return tested or [each for each in recipes if each.checks]


def _scope(inventory: Inventory, space: Workspace) -> Scope:
    return inventory.scope(space.manifests[0].path)


def left_out(inventory: Inventory, spaces: Sequence[Workspace], recipes: Sequence[Recipe]) -> list[str]:
    """The manifests of the projects that ship and are not replayed, the outermost of each ecosystem first."""
    taken = [each.space for each in recipes]
    others = [each for each in spaces if each not in taken and ECOSYSTEMS[each.ecosystem].runtime]
    shipped = [each for each in others if not each.directory or _scope(inventory, each) is Scope.PRODUCTION]
    by_ecosystem = grouped(sorted(shipped, key=lambda each: each.directory.count("/")), lambda each: each.ecosystem)
    unread = [each.span.path for each in inventory.in_use(UnreadProject, lambda each: each.span.path)]
    firsts = [members[0].manifests[0].path for members in by_ecosystem.values()]
    return list(dict.fromkeys([*firsts, *unread, *(each.manifests[0].path for each in shipped)]))
