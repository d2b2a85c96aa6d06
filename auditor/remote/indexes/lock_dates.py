"""What the indexes of a project say about the days of the versions in its lock."""

from collections.abc import Collection, Iterable
from contextlib import closing
from datetime import date
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from auditor.ecosystems.node import index_pins as node
from auditor.ecosystems.python import index_pins as python
from auditor.model.facts import Pin
from auditor.model.indexed import IndexPin
from auditor.model.inventory import Inventory
from auditor.model.packages import Manifest, Project
from auditor.remote.indexes.asking import client_for
from auditor.remote.indexes.contract import IndexClient, host_of
from auditor.remote.lookups import in_parallel
from auditor.remote.web import RemoteError, Web
from auditor.repository.files import Repository

_PINS_OF_LOCK = {"python": python.pins_of_lock, "node": node.pins_of_lock}
_ENOUGH_TO_TELL = 5


class DatedPin(Struct, frozen=True):
    pin: IndexPin
    host: str = ""
    """The index that lists it. Empty if none was seen to."""
    day: date | None = None


def locked_pins(repository: Repository, inventory: Inventory, path: str) -> list[IndexPin]:
    uses = [
        (project, lock, manifest)
        for project in sorted(inventory.all(Project), key=lambda each: len(each.directory))
        for manifest in project.manifests
        for lock in manifest.locks
        if lock.path == path
    ]
    if not uses:
        return []
    project, lock, _ = uses[0]
    return list(_PINS_OF_LOCK[project.ecosystem](repository, project, lock, [each for _, _, each in uses]))


def requested_pins(repository: Repository, manifests: Iterable[Manifest]) -> list[IndexPin]:
    """A few of what Python manifests ask for, with no version."""
    return [
        IndexPin("python", "", each.name, "", each.span, python.choice_for(repository, manifest.path), ())
        for manifest in manifests
        for each in manifest.dependencies
        if each.pin is not Pin.LOCAL and not each.is_from_source
    ][:_ENOUGH_TO_TELL]


def dated(root: Path, pins: Collection[IndexPin]) -> list[DatedPin]:
    clients = {name: client_for(name, root) for name in {each.ecosystem for each in pins}}
    with closing(Web()) as web:
        return in_parallel([partial(_dated, web, clients[each.ecosystem], each) for each in pins], "Release dates")


def _dated(web: Web, client: IndexClient, pin: IndexPin) -> DatedPin:
    """With no version, the day is that of any release."""
    try:
        indexes = client.indexes_for(pin)[0]
    except RemoteError:
        return DatedPin(pin)
    # An index that the project names comes last, and is the one that its tool prefers.
    for index in reversed(indexes):
        try:
            days = client.release_days(web, replace(pin, choice=replace(pin.choice, recorded=index)))
        except RemoteError:
            continue
        if pin.version in days:
            return DatedPin(pin, host_of(index), days[pin.version])
        if days and not pin.version:
            return DatedPin(pin, host_of(index), next(filter(None, days.values()), None))
    return DatedPin(pin)
