"""What a CI job's log shows to have been installed."""

from collections.abc import Iterator, Sequence

from auditor.ecosystems.probing import Live
from auditor.live.expectation import closest
from auditor.model.facts import Fact, NotChecked
from auditor.model.fixes import Fix
from auditor.model.groups import grouped
from auditor.model.installs import Install
from auditor.model.inventory import Inventory
from auditor.model.machines import Difference, Divergence, Logged
from auditor.model.patterns import regex
from auditor.model.prose import code, listing
from auditor.model.resolved import Locked
from auditor.model.scope import Scope
from auditor.model.spans import Source, Span
from auditor.resolution import ECOSYSTEMS, Workspace

_COLOUR = regex(r"\x1b\[[\d;?]*[A-Za-z]")
# `gh run view --log` puts the job and the step first. GitLab adds a stream's number after the time.
_PREFIX = regex(r"^(?:[^\t]*\t[^\t]*\t)?\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z (?:[\da-f]{2}[OE][ +])?")
_DECLARE = Fix("Add it to a locked manifest, or stop the step that installs it.")
_REFRESH = Fix("Install from the lock. If a cache keeps installed packages, put the lock's hash in its key.")


def compare_log(log: Source, spaces: Sequence[Workspace], inventory: Inventory) -> Iterator[Fact]:
    lines = [_PREFIX.sub("", _COLOUR.sub("", line)).rstrip() for line in log.text.split("\n")]
    named = {package.name for each in inventory.all(Install) if not each.is_system for package in each.packages}
    is_silent = True
    for ecosystem in ECOSYSTEMS.values():
        if ecosystem.live and (entries := list(ecosystem.live().read_log(lines))):
            is_silent, kin = False, [each for each in spaces if each.ecosystem == ecosystem.name]
            used = list(_of_the_job(log.text, entries, kin, inventory))
            yield from _Judge(log.path, ecosystem.name, ecosystem.live(), kin, used, named).differences(entries)
    if is_silent:
        yield NotChecked(
            Span(log.path), "The log names no package that pip, uv, Poetry, npx, pnpm, Yarn or Bun installed."
        )


def _of_the_job(text: str, entries: list[Logged], spaces: list[Workspace], inventory: Inventory) -> Iterator[Locked]:
    """What the main project's locks hold, and any other lock that the log names or mostly agrees with."""
    in_use = [each for each in spaces if inventory.scope(each.manifests[0].path).is_environment]
    main = closest({each.name for each in entries}, [each for each in in_use if not each.directory] or in_use)
    logged = {(each.name, each.version) for each in entries}
    for space in spaces:
        for path, held in space.locks.items():
            is_main = space is main and inventory.scope(path).is_environment
            is_named = "/" in path and path in text
            if is_main or is_named or 2 * sum((each.name, each.version) in logged for each in held) > len(held):
                yield from held


class _Judge:
    def __init__(
        self, path: str, ecosystem: str, live: Live, spaces: list[Workspace], used: list[Locked], named: set[str]
    ) -> None:
        self._path, self._ecosystem, self._live, self._spaces = path, ecosystem, live, spaces
        self._locked = grouped(used, lambda each: each.name)
        self._anywhere = grouped((each for space in spaces for each in space.locked), lambda each: each.name)
        declared = {one.name for space in spaces for each in space.manifests for one in each.dependencies}
        own = {each.name.lower().replace("_", "-") for space in spaces for each in space.projects}
        self._exempt = own | set(live.installers)
        self._unlocked = (named | declared | set(self._anywhere)) - set(self._locked) - self._exempt

    def differences(self, entries: list[Logged]) -> Iterator[Difference]:
        # A package that no lock holds brings others along. The static rules report that, once.
        loose = {
            each.batch
            for each in entries
            if each.name in self._unlocked or (each.is_requested and each.name not in self._locked)
        }
        last = {each.name: each for each in entries if each.name not in self._exempt}
        workspace = closest(set(last), self._spaces)
        for name, entry in last.items():
            versions = sorted({each.version for each in self._locked.get(name, ()) if not each.is_local})
            # The job may have used another lock without a sign of it.
            possible = {each.version for each in self._anywhere.get(name, ()) if not each.is_local}
            if name not in self._locked and name not in self._unlocked:
                if not entry.was_there and (entry.is_requested or entry.batch not in loose):
                    yield self._about(
                        entry, Divergence.IMPLICIT, "no manifest, lock or CI file declares it", _DECLARE, workspace
                    )
            elif (
                versions
                and entry.version
                and not any(not each or self._live.is_same(each, entry.version) for each in possible)
            ):
                clause = f"the lock has {listing(map(code, versions), 3)}"
                if entry.was_there:
                    clause += ", and it was there before the install, as from a stale cache"
                yield self._about(entry, Divergence.VERSION, clause, _REFRESH, workspace)

    def _about(self, entry: Logged, kind: Divergence, clause: str, fix: Fix, workspace: Workspace | None) -> Difference:
        span, owner = Span.at_line(self._path, entry.line), workspace.manifests[0].path if workspace else "."
        return Difference(
            kind, entry.name, span, self._path, Scope.CI, entry.version, clause, fix, owner, self._ecosystem
        )
