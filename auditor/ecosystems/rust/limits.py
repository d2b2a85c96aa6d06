"""The versions of Rust that cannot build a crate or read its lock."""

from collections.abc import Iterator

from msgspec.structs import replace

from auditor.ecosystems.command_context import CommandContext
from auditor.ecosystems.known_pairs import exactly, known_pairs
from auditor.ecosystems.limits import span_in, trigger, triggers
from auditor.model import paths
from auditor.model.commands import Command
from auditor.model.facts import Fact
from auditor.model.packages import Lock, Project
from auditor.model.prose import code
from auditor.model.runtimes import RuntimeLimit
from auditor.model.spans import Span
from auditor.model.versions import LOWEST, Numbers, Versions, padded
from auditor.repository.files import Repository
from auditor.syntax.nodes import Node
from auditor.syntax.ranges import numbers_of

# browserslist/browserslist-rs#34, and rust-marker/marker#346.
_EDITION_2024 = (1, 85)
_LOCK_4 = (1, 78)
_BUILDS = ("build", "b", "test", "t", "check", "c", "clippy", "run", "install", "bench", "doc")


def limits(repository: Repository, project: Project, crate: Node) -> Iterator[RuntimeLimit]:
    if not project.workspace:
        # With no toolchain file a newcomer has the newest Rust, which is new enough.
        is_free = not _has_toolchain_file(repository, project)
        for limit in _all(repository, project, crate):
            yield replace(limit, is_for_builds=is_free and limit.works.lowest != LOWEST)
            if is_free and limit.works.lowest == LOWEST:
                failure = f"{limit.failure} With no toolchain file, a newcomer gets the newest Rust."
                # No command has this trigger, so only a newcomer meets it.
                yield replace(limit, works=Versions(()), failure=failure, trigger="newcomer", since="0.3.0")


def _has_toolchain_file(repository: Repository, project: Project) -> bool:
    folders = (repository.children(folder) for folder in paths.upwards(project.directory))
    return any("rust-toolchain" in names or "rust-toolchain.toml" in names for names in folders)


def _all(repository: Repository, project: Project, crate: Node) -> Iterator[RuntimeLimit]:
    edition, wanted = crate["package"]["edition"], crate["package"]["rust-version"]
    if edition.text == "2024":
        failure = "Edition 2024 needs Rust 1.85 or later."
        yield _limit(project, "edition", edition.span, _EDITION_2024, failure, "Go back to edition 2021.")
    if numbers := numbers_of(wanted.text):
        failure = f"The crate asks for Rust {code(wanted.text)}, and Cargo stops at an older one."
        yield _limit(project, "rust-version", wanted.span, numbers, failure, "Lower it, if the crate builds there.")
    for lock in (each for each in project.manifests[0].locks if each.committed and each.packages):
        yield from _locked(repository, project, lock)


def _locked(repository: Repository, project: Project, lock: Lock) -> Iterator[RuntimeLimit]:
    if repository.contains(lock.path, "^version = 4$"):
        span, failure = span_in(repository, lock.path, "^version = 4$"), "A Cargo before 1.78 cannot read format 4."
        yield _limit(project, "Cargo.lock", span, _LOCK_4, failure, "Write the lock again with the older Cargo.")
    table = known_pairs("auditor.ecosystems.rust", "known_pairs.txt")
    for name in table.by_package:
        for version in (lock.packages or {}).get(name, ()):
            for pair in table.of(name, exactly(version)):
                span = span_in(repository, lock.path, rf'^name = "{name}"')
                limit = pair.limit("rust", project.directory, span, version)
                yield replace(limit, trigger=trigger(project.path, "build"))


def _limit(project: Project, component: str, span: Span, lowest: Numbers, failure: str, remedy: str) -> RuntimeLimit:
    remedy = f"Select Rust {'.'.join(map(str, lowest))} or later. Otherwise, {remedy[:1].lower()}{remedy[1:]}"
    works, act = Versions.between(padded(lowest)), trigger(project.path, "build")
    return RuntimeLimit("rust", project.directory, component, span, works, failure, remedy, trigger=act)


def build_triggers(context: CommandContext, command: Command, project: Project | None, verb: str) -> Iterator[Fact]:
    if project is None or verb not in _BUILDS or context.changed_by(command, ("Cargo.lock", "Cargo.toml")):
        return
    # Each of these takes another toolchain than the job's or the image's.
    has_own = _has_toolchain_file(context.repository, project) or "RUSTUP_TOOLCHAIN" in command.environment
    is_switched = any(
        each.tool == "rustup" and {"update", "default", "override"} & set(each.argv) for each in context.before(command)
    )
    is_excused = any(word.startswith(("+", "--ignore-rust-version")) for word in command.argv)
    if not (has_own or is_switched or is_excused):
        yield from triggers(command, project.path, "build")
