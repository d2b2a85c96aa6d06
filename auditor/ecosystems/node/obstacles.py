"""What keeps a Node project's packages from being installed on another machine."""

import re
from collections.abc import Iterator

from auditor.ecosystems.absent_files import AbsenceProof
from auditor.ecosystems.local_paths import path_dependency
from auditor.ecosystems.node.lock_edges import unmet_in_lock
from auditor.ecosystems.node.managers import refused_by_manager
from auditor.ecosystems.node.omitted_tools import omitted_tools
from auditor.ecosystems.node.one_platform import platform_limits
from auditor.ecosystems.node.peers import misplaced_ajv, refused_by_npm, refused_overrides
from auditor.ecosystems.node.projects import find_packages
from auditor.ecosystems.node.steps import PackageRuns, usual_steps
from auditor.ecosystems.node.wanted_files import wanted_files
from auditor.ecosystems.survey import Survey
from auditor.loading import load
from auditor.model import paths
from auditor.model.commands import Command
from auditor.model.facts import Fact, Pin
from auditor.model.fixes import Fix
from auditor.model.groups import grouped
from auditor.model.inventory import Inventory
from auditor.model.obstacles import FloatingTool, MissingFile
from auditor.model.references import ImageUse
from auditor.model.runtimes import Claim, RuntimeClaim
from auditor.repository.files import Repository
from auditor.syntax.arguments import split_arguments
from auditor.syntax.runtimes import selection

_FOLDERS = ("--prefix", "--dir", "-C")
_NO_FLOOR_ABOVE = 22
"""Popular packages still run on the oldest Node that is supported."""


def find(repository: Repository, found: Inventory) -> Iterator[Fact]:
    proof = AbsenceProof(repository, found)
    for manifest in proof.manifests("node"):
        locks = [each.path for each in manifest.locks]
        for each in manifest.dependencies:
            if each.pin is Pin.LOCAL and each.group != "optional" and re.match(r"file:|link:|portal:|[./]", each.spec):
                path = re.sub(r"^(?:link|portal):", "", each.spec)
                yield from path_dependency(proof, each.span, each.name, path, files=locks, is_needed=not each.group)
    for package in filter(None, repository.shared(find_packages).values()):
        yield from refused_by_npm(proof, package)
        yield from refused_overrides(proof, package)
        yield from misplaced_ajv(proof, package)
        yield from unmet_in_lock(proof, package)
        yield from refused_by_manager(proof, package)
        yield from omitted_tools(proof, package)
        yield from wanted_files(proof, package)
    yield from _at_start(proof)
    yield from platform_limits(proof)
    for command in proof.commands("npm", "pnpm"):
        yield from _frozen_install(proof, command)
    yield from _through_corepack(proof)


def _at_start(proof: AbsenceProof) -> Iterator[Fact]:
    """What fails once the packages are there, or because of their age. Each part is loaded where it has work."""
    runs = PackageRuns(proof)
    oldest = min(_selected_majors(proof.found), default=_NO_FLOOR_ABOVE)
    floors = load("ecosystems.node.floors:Floors")(runs, oldest) if oldest < _NO_FLOOR_ABOVE else None
    for package in filter(None, proof.repository.shared(find_packages).values()):
        if not package.project.needs_runtime:
            continue
        steps = usual_steps(package)
        if floors:
            yield from floors.of_package(package, steps)
        if not package.project.workspace or package.root["scripts"]:
            yield from load("ecosystems.node.starting:start_faults")(runs, package, steps)
    if floors:
        yield from floors.of_commands()


def _selected_majors(found: Inventory) -> Iterator[int]:
    """Images have not yet become claims."""
    claims = [each for each in found.all(RuntimeClaim) if each.runtime == "node"]
    for use in (each for each in found.all(ImageUse) if "node" in each.image.repository):
        claims.append(selection("node", use.image.tag.partition("-")[0], Claim.IMAGE, use.site))
    for ceiling in (each.versions.ceiling for each in claims if each.versions):
        yield ceiling[0] if any(ceiling[1:]) else ceiling[0] - 1


def _frozen_install(proof: AbsenceProof, command: Command) -> Iterator[MissingFile]:
    arguments = split_arguments(command.argv, _FOLDERS)
    verb, folder = arguments.operands[:1], arguments.last(*_FOLDERS) or "."
    if command.tool == "npm" and verb in (("ci",), ("clean-install",)):
        locks = ["package-lock.json", "npm-shrinkwrap.json"]
        yield from proof.frozen_install(command, "node", locks, "npm install --package-lock-only", folder)
    elif command.tool == "pnpm" and verb in (("install",), ("i",)) and "--frozen-lockfile" in command.argv:
        is_overruled = "false" in command.argv or arguments.has("--lockfile-dir")
        if not is_overruled:
            yield from proof.frozen_install(command, "node", ["pnpm-lock.yaml"], "pnpm install --lockfile-only", folder)


def _through_corepack(survey: Survey) -> Iterator[FloatingTool]:
    """With nothing to go by, Corepack takes the newest pnpm. Its Yarn is the first series, which no longer moves."""
    for commands in grouped(survey.commands("corepack", "pnpm", "npm"), lambda each: each.site.owner).values():
        enabled: set[str] = set()
        for command in commands:
            # The stages of a Dockerfile hand their tools on.
            unit = command.site.unit if command.script.layout.is_checkout else ""
            verb, *rest = split_arguments(command.argv).operands or ("",)
            if command.tool == "corepack" and verb == "enable" and (not rest or "pnpm" in rest):
                enabled.add(unit)
            elif command.tool == "pnpm" and unit in enabled:
                enabled.discard(unit)
                if not _selects_pnpm(survey, command, commands):
                    yield FloatingTool(
                        command.site,
                        "pnpm",
                        "No `packageManager` field names a version, so Corepack downloads the newest pnpm.",
                        Fix("Run `corepack use pnpm@<version>`, and commit the field that it adds to `package.json`."),
                    )


def _selects_pnpm(survey: Survey, command: Command, beside: list[Command]) -> bool:
    if command.environment.get("COREPACK_DEFAULT_TO_LATEST") == "0":
        return True
    # A command that names a version is judged as an install.
    if any("pnpm@" in each.text for each in beside) or survey.repository.contains(
        command.site.owner, "pnpm/action-setup"
    ):
        return True
    if survey.repository.listing.prefix:
        return True
    project = survey.context.project_at("node", command)
    files = survey.repository.named("package.json")
    if project:
        files = [paths.join(folder, "package.json") for folder in paths.upwards(project.directory)]
    return any(survey.repository.contains(path, '"packageManager"') for path in files)
