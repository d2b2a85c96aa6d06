"""Where the first release gave a file a milder scope than it has now, its baselines must still pass."""

import re
from collections.abc import Iterator, Mapping

from auditor.model import paths
from auditor.model.facts import FileUse, FirstRead
from auditor.model.files import FileRead
from auditor.model.groups import grouped
from auditor.model.inventory import Inventory
from auditor.model.references import ImageUse
from auditor.model.runtimes import Claim, RuntimeClaim
from auditor.model.scope import Placement, Scope
from auditor.scope.images import is_production_overlay
from auditor.scope.signs import ScopeSign, Sign
from auditor.scope.vocabulary import JOINED_TEST_FOLDERS, LINT_JOB, has_word, names_a_deployment
from auditor.scope.weighing import AGAINST, ByPath

_RELEASE = "0.2.0"


def corrected_places(found: Inventory, by_path: ByPath, placements: Mapping[str, Placement]) -> Iterator[FirstRead]:
    yield from (FirstRead(path, _RELEASE) for path in sorted(_newly_production(found, placements)))
    yield from (FirstRead(path, "0.3.0") for path in _no_longer_in_doubt(found, placements))
    for span in (use.site.span for use in found.all(ImageUse) if is_production_overlay(use.site.span.path)):
        yield FirstRead(span.path, _RELEASE, range(span.line, span.line + 1))
    yield from (FirstRead.at(use.site.span, _RELEASE) for use in _newly_compared(found, by_path, placements))
    for claim in found.all(RuntimeClaim):
        if _was_played_down(claim):
            span = claim.site.span
            yield FirstRead(span.path, _RELEASE, range(span.line, span.line + 1))


def _no_longer_in_doubt(found: Inventory, placements: Mapping[str, Placement]) -> Iterator[str]:
    """These Dockerfiles were unclear, as was a released one in a folder such as `dockerfiles/`."""
    yield from (path for path, each in placements.items() if each.rule in ("named-by-a-release", "another-product"))
    for each in found.all(ScopeSign):
        if each.sign is Sign.RELEASED and re.search(r"(?:[Dd]ocker|Container)file", paths.parent(each.path)):
            yield each.path


def _newly_compared(found: Inventory, by_path: ByPath, placements: Mapping[str, Placement]) -> Iterator[ImageUse]:
    """Two versions of an image were no mismatch while both files counted as production."""

    def has_moved(path: str) -> bool:
        named = by_path(path)
        if named.rule == "test-folder":
            return paths.basename(named.folder).lower() in JOINED_TEST_FOLDERS
        return named.scope is Scope.PRODUCTION and placements.get(path, named).scope is not Scope.PRODUCTION

    for uses in grouped(found.all(ImageUse), lambda use: use.image.repository).values():
        if len({use.image.tag for use in uses}) > 1:
            yield from (use for use in uses if has_moved(use.site.owner))


def _was_played_down(claim: RuntimeClaim) -> bool:
    """A job such as `prototype` was taken for a lint job, and a page in `docker/` for documentation."""
    if claim.kind is Claim.PROSE:
        return paths.parent(claim.site.span.path).startswith("doc")
    name = f"{claim.site.unit} {paths.basename(claim.site.owner)}"
    return claim.kind is Claim.JOB and _was_a_lint_job(name) and not has_word(name, LINT_JOB)


def _outweighed(found: Inventory, placements: Mapping[str, Placement]) -> Iterator[str]:
    """One sign against production used to decide, and so did any use by CI or developers."""
    for path, signs in grouped(found.all(ScopeSign), lambda each: each.path).items():
        placement, kinds = placements.get(path), {each.sign for each in signs}
        if placement is None or placement.scope is not Scope.PRODUCTION:
            continue
        is_weighed = placement.rule in ("signs-of-production", "unclear")
        if is_weighed and (placement.also or not kinds.isdisjoint(AGAINST)):
            yield path


def _newly_production(found: Inventory, placements: Mapping[str, Placement]) -> set[str]:
    """With all that these files use."""
    waiting = [each.path for each in found.all(FileRead) if _has_numbered_production_word(each.path)]
    waiting += _outweighed(found, placements)
    for use in found.all(FileUse):
        if use.rule == "deploys" and names_a_deployment(use.by.unit) and not _was_a_deployment(use.by.unit):
            waiting.append(use.path)
    uses_by = grouped(found.all(FileUse), lambda use: use.by.owner)
    reached = set()
    while waiting:
        path = waiting.pop()
        if path not in reached:
            reached.add(path)
            waiting += [use.path for use in uses_by.get(path, ())]
    return reached


def _has_numbered_production_word(path: str) -> bool:
    return re.search(r"(?:prod|production|release)\d|\d(?:prod|release)", paths.basename(path).lower()) is not None


def _was_a_deployment(job: str) -> bool:
    deploys = re.search(r"deploy|\bprod(?:uction)?\b", job.lower())
    return deploys is not None and not re.search(r"test|review|lint|check|\bdev", job.lower())


def _was_a_lint_job(name: str) -> bool:
    parts = r"lint|format|style|pre-?commit|typ(?:e|ing)|mypy|ruff|spell|clippy|fmt|docs?\b"
    return re.search(parts, name.lower()) is not None
