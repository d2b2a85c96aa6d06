"""Finding locks and advising on missing ones, as all ecosystems do it."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from auditor.model import paths
from auditor.model.facts import Advice
from auditor.model.packages import Lock, Manifest
from auditor.model.prose import code
from auditor.model.spans import Source
from auditor.repository.files import Repository

Packages = Mapping[str, tuple[str, ...]]

_FOR_LIBRARIES = " Keep the ranges in the manifest: the lock is for contributors and CI, and does not bind your users."


@dataclass(frozen=True)
class LockFormat:
    name: str
    tool: str
    parse: Callable[[Source], Packages]


@dataclass(frozen=True)
class Remedy:
    """How one tool makes its lock."""

    command: str
    lock_name: str
    directory: str
    is_library: bool = False
    first: str = ""
    """A sentence on what has to be done before the command."""


def by_name(pairs: Iterable[tuple[str, str]]) -> Packages:
    versions: dict[str, dict[str, None]] = defaultdict(dict)
    for name, version in pairs:
        versions[name][version] = None
    return {name: tuple(filter(None, found)) for name, found in versions.items() if name}


def read_lock(repository: Repository, path: str, tool: str, parse: Callable[[Source], Packages]) -> Lock:
    return Lock(path, tool, repository.load(path, parse), repository.is_committed(path))


def locks_in(repository: Repository, directory: str, formats: Iterable[LockFormat]) -> tuple[Lock, ...]:
    present = (each for each in formats if each.name in repository.children(directory))
    return tuple(read_lock(repository, paths.join(directory, each.name), each.tool, each.parse) for each in present)


def is_listed(member: str, root: str, patterns: Iterable[str]) -> bool:
    """Whether a workspace's globs include a folder. One that starts with `!` excludes."""
    inside = paths.relative(member, root)
    found = [pattern for pattern in patterns if paths.matches(inside, pattern.removeprefix("!"))]
    return bool(found) and not any(pattern.startswith("!") for pattern in found)


def in_directory(directory: str, command: str) -> str:
    return (
        f"(cd {shlex.quote('./' + directory if directory[0] == '-' else directory)} && {command})"
        if directory
        else command
    )


def advised(repository: Repository, manifest: Manifest, remedy: Remedy, lock_names: Collection[str] = ()) -> Manifest:
    """The manifest, with the step that locks it if nothing does yet. `lock_names` are what a workspace may share."""
    if manifest.is_locked:
        return manifest
    if above := repository.above(lock_names.__contains__):
        doubt = f"{code(above)} lies above the audited folder and may cover it. Audit from there."
        manifest = replace(manifest, doubt=doubt)
    lock = manifest.locks[0].path if manifest.locks else paths.join(remedy.directory, remedy.lock_name)
    command = f"git add -- {shlex.quote(lock)}"
    if manifest.locks:
        text = "The lock is on disk but not in git. Commit it."
    else:
        text = f"{remedy.first} Make the lock from an install that passes the tests, and commit it.".strip()
        command = f"{in_directory(remedy.directory, remedy.command)} && {command}"
    if repository.is_ignored(lock):
        text = f"Git is told to ignore {code(paths.basename(lock))}: remove that rule from `.gitignore` first. {text}"
    return replace(manifest, lock_advice=Advice(text + _FOR_LIBRARIES * remedy.is_library, command))
