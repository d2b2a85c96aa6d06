"""Whether set-up installed what the locks that it used say."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from auditor.live.expectation import Expectation
from auditor.live.packages import compare_packages
from auditor.model.groups import grouped
from auditor.model.inventory import Inventory
from auditor.model.machines import Difference, Divergence, Installation, Snapshot
from auditor.model.packages import LockKind, Manifest
from auditor.model.scope import Scope
from auditor.resolution import ECOSYSTEMS, Workspace


def against_the_lock(
    installations: Sequence[Installation],
    spaces: Sequence[Workspace],
    inventory: Inventory,
    host: Mapping[str, str],
    installed_files: Collection[str],
) -> Iterator[Difference]:
    """`installed_files` has each lock that set-up read, also where its command only implies it, as `npm ci` does.

    A manifest does not stand for its lock, which `pip install .` ignores, and a file that was given only to `-c` was
    not installed. `host` is as `live.capture.host_of` gives it.
    """
    # In production no group is taken for granted.
    snapshot = Snapshot("the replay", Scope.PRODUCTION, tuple(installations), host)
    found: dict[tuple[str, Divergence, str], Difference] = {}
    for installation in installations:
        live = ECOSYSTEMS[installation.ecosystem].live
        expectations = [
            Expectation(_served_by(lock, workspace, installed_files), live(), snapshot, installation)
            for workspace in spaces
            if live and (workspace.ecosystem, workspace.directory) == (installation.ecosystem, installation.project)
            for lock in workspace.locks
            if lock in installed_files
        ]
        for expected in expectations:
            for each in _differences(expected, expectations):
                found.setdefault((expected.workspace.directory, each.kind, each.component), each)
    yield from (replace(each, role=Scope.CI) for each in found.values())


def _served_by(lock: str, workspace: Workspace, installed_files: Collection[str]) -> Workspace:
    """The workspace with this one lock, and only what an install from it must bring."""
    covered = [each for each in workspace.manifests if any(one.path == lock for one in each.locks)]
    # A list is its own manifest. Other members of a workspace may have been left out.
    chosen = [each for each in covered if each.path == lock]
    chosen = chosen or [covered[0], *(each for each in covered[1:] if each.path in installed_files)]
    manifests: list[Manifest] = [
        replace(each, locks=tuple(one for one in each.locks if one.path == lock)) for each in chosen
    ]
    lead, *others = workspace.projects
    projects = [replace(lead, manifests=tuple(manifests)), *(replace(each, manifests=()) for each in others)]
    held = workspace.locks[lock]
    if manifests[0].path != lock and manifests[0].locks[0].kind is LockKind.LIST:
        # Constraints fix versions, and ask for nothing.
        declared = {each.name for manifest in manifests for each in manifest.dependencies}
        held = [each if each.name in declared else replace(each, is_optional=True) for each in held]
    return replace(workspace, projects=projects, locks={lock: held})


def _differences(expected: Expectation, every: Sequence[Expectation]) -> Iterator[Difference]:
    elsewhere = _for_other_machines(expected)
    for each in compare_packages(expected):
        if not isinstance(each, Difference) or each.kind is Divergence.UNDECLARED or each.component in elsewhere:
            continue
        if each.kind is Divergence.VERSION:
            # Of two lists that set-up installed, the later one wins.
            rivals = (one for other in every if other is not expected for one in other.locked(each.component))
            if not expected.locked(each.component) or any(
                expected.live.is_same(one.version, each.found) for one in rivals
            ):
                continue
        yield each


def _for_other_machines(expected: Expectation) -> set[str]:
    """What the lock holds only under markers that are false here. Set-up may bring any version of it."""
    entries = grouped(expected.workspace.locked, lambda each: each.name)

    def is_false(marker: str) -> bool:
        host, runtime = expected.snapshot.host, expected.installation.runtime
        return bool(marker) and expected.live.applies(marker, host, runtime) is False

    def reached(skips: Callable[[str], bool]) -> set[str]:
        found: set[str] = set()
        waiting = [each.name for each in expected.workspace.locked if each.is_local and each.needs]
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                links = (link for each in entries.get(name, ()) for link in each.needs or ())
                waiting += [link.name for link in links if not skips(link.marker)]
        return found

    # Some locks mark a package, and others each need of it.
    marked = {name for name, held in entries.items() if all(is_false(each.marker) for each in held)}
    return marked | (reached(lambda _: False) - reached(is_false))
