"""The audit, stage by stage. The only place that knows which ecosystems, platforms and checks there are."""

import os
from collections.abc import Collection
from functools import cache
from pathlib import Path

from auditor.checks import declarations, locks, references
from auditor.checks.components import list_components
from auditor.checks.contract import Check
from auditor.ecosystems.dotnet import DOTNET
from auditor.ecosystems.go import GO
from auditor.ecosystems.java import JAVA
from auditor.ecosystems.node import NODE
from auditor.ecosystems.php import PHP
from auditor.ecosystems.python import PYTHON
from auditor.ecosystems.ruby import RUBY
from auditor.ecosystems.rust import RUST
from auditor.linking.images import link_images
from auditor.linking.inventory import assemble
from auditor.linking.scripts import commands_of, manual_image_commands
from auditor.model.commands import Command, Script
from auditor.model.errors import UsageError
from auditor.model.facts import NotChecked, Unreadable
from auditor.model.findings import Finding, Observation, Report, Tier
from auditor.model.inventory import Inventory
from auditor.model.prose import code
from auditor.model.references import ImageBuild
from auditor.model.spans import Span
from auditor.platforms.docker import DOCKER
from auditor.platforms.github import GITHUB
from auditor.platforms.gitlab import GITLAB
from auditor.platforms.jenkins import JENKINS
from auditor.platforms.kubernetes import KUBERNETES
from auditor.platforms.unread import UNREAD, is_unread_manifest
from auditor.policy.judging import judge
from auditor.policy.rules import load_rule
from auditor.repository.files import Repository

ECOSYSTEMS = (PYTHON, NODE, GO, RUST, RUBY, PHP, JAVA, DOTNET)
PLATFORMS = (DOCKER, KUBERNETES, GITHUB, GITLAB, JENKINS, UNREAD)
_READERS = (*(each.read for each in ECOSYSTEMS), *(each.read for each in PLATFORMS))
# Within a tier, reports keep this order.
_CHECKS: tuple[Check, ...] = (
    declarations.unreadable_file,
    declarations.missing_manifest,
    references.unpinned_action,
    references.floating_image,
    locks.missing_lockfile,
    declarations.undeclared_dependency,
)
CHECKS = {check.__name__.replace("_", "-"): check for check in _CHECKS}


def audit(root: Path, *, fail_on: Tier | None = Tier.CRITICAL, rules_off: Collection[str] = ()) -> Report:
    inventory = take_inventory(open_repository(root))
    findings: list[Finding] = []
    not_checked = inventory.all(NotChecked)
    for rule_id, check in CHECKS.items():
        results = [] if rule_id in rules_off else list(check(inventory))
        not_checked += [each for each in results if isinstance(each, NotChecked)]
        if observations := [each for each in results if isinstance(each, Observation)]:
            findings += judge(load_rule(rule_id), observations, inventory)
    components = list_components(inventory)
    if not (components or findings or not_checked):
        not_checked.append(NotChecked(Span("."), "No file here declares a dependency, an image or a CI step."))
    return Report(
        tuple(sorted(findings, key=lambda finding: finding.tier.rank)),
        components,
        tuple(sorted(set(not_checked), key=lambda each: (each.span, each.reason, each.detail))),
        fail_on,
        complete=not inventory.all(Unreadable),
        rules_off=tuple(sorted(rules_off)),
    )


def open_repository(root: Path) -> Repository:
    if not os.path.isdir(root):
        cause = "is not a folder. Give the folder of the repository" if os.path.exists(root) else "does not exist"
        raise UsageError(f"{code(str(root))} {cause}.")
    repository = Repository(root, _is_manifest)
    if not repository.files:
        notes = "".join(" " + note.reason for note in repository.listing.notes[:1])
        raise UsageError(f"{code(str(root))} has no files to audit.{notes}")
    return repository


def take_inventory(repository: Repository) -> Inventory:
    read = Inventory(tuple(fact for reader in _READERS for fact in reader(repository)))
    run = Inventory(tuple(commands_of(repository, read.all(Script))))
    effects = [
        fact for command in run.all(Command) for each in PLATFORMS for fact in each.interpret(repository, command)
    ]
    by_hand = (fact for command in manual_image_commands(repository) for fact in DOCKER.interpret(repository, command))
    manual_builds = [fact for fact in by_hand if isinstance(fact, ImageBuild)]
    linked = link_images(repository, Inventory((*read.facts, *run.facts, *effects)), manual_builds)
    return assemble(repository, Inventory(tuple(linked)))


@cache
def _is_manifest(name: str) -> bool:
    return is_unread_manifest(name) or any(each.is_manifest(name) for each in ECOSYSTEMS)
