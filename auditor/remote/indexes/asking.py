"""Asks each index once for each package, and joins the answers of the indexes that may serve a pin."""

from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path

from msgspec import convert, to_builtins
from msgspec.structs import replace

from auditor.model.indexed import Availability, IndexAnswer, IndexPin
from auditor.remote.indexes.contract import HOSTS_VARIABLE, IndexClient, allowed_hosts, host_of
from auditor.remote.indexes.npm_api import NpmApi
from auditor.remote.indexes.simple_api import SimpleApi
from auditor.remote.lookups import Lookups, in_parallel
from auditor.remote.web import RemoteError

_Page = tuple[str, str, str]
"""An ecosystem, an index and a package."""


def ask_indexes(
    lookups: Lookups, root: Path, pins: Collection[IndexPin], open_lists: Collection[str]
) -> dict[IndexPin, IndexAnswer]:
    """Requirements are read for the pins of `open_lists` alone."""
    if allowed_hosts() == []:
        return dict.fromkeys(pins, _unknown(f"No index was asked, because `{HOSTS_VARIABLE}` is empty."))
    clients = {name: client_for(name, root) for name in {each.ecosystem for each in pins}}
    answers, sources = {}, {}
    wanted: dict[_Page, dict[str, bool]] = {}
    for pin in pins:
        try:
            sources[pin] = clients[pin.ecosystem].indexes_for(pin)
        except RemoteError as error:
            answers[pin] = _unknown(str(error))
            continue
        for index in sources[pin][0]:
            versions = wanted.setdefault((pin.ecosystem, index, pin.name), {})
            versions[pin.version] = versions.get(pin.version, False) or pin.span.path in open_lists
    tasks = [partial(_ask, lookups, clients[page[0]], page, versions) for page, versions in wanted.items()]
    pages = dict(zip(wanted, in_parallel(tasks, "Indexes"), strict=True))
    for pin, (indexes, doubt) in sources.items():
        answers[pin] = _joined({each: pages[pin.ecosystem, each, pin.name][pin.version] for each in indexes}, doubt)
    return answers


def client_for(ecosystem: str, root: Path) -> IndexClient:
    return SimpleApi(root) if ecosystem == "python" else NpmApi(root)


def _unknown(problem: str) -> IndexAnswer:
    return IndexAnswer(Availability.UNKNOWN, problem=problem)


def _ask(lookups: Lookups, client: IndexClient, page: _Page, versions: Mapping[str, bool]) -> dict[str, IndexAnswer]:
    key = (*page, repr(sorted(versions.items())))
    try:
        found = lookups.cached(key, lambda: to_builtins(client.ask(lookups.web, page[1], page[2], versions)))
    except RemoteError as error:
        return dict.fromkeys(versions, _unknown(str(error)))
    return convert(found, dict[str, IndexAnswer])


def _joined(by_index: Mapping[str, IndexAnswer], doubt: str) -> IndexAnswer:
    """A version is gone only if every index says so. An address may hold a token, so its host alone is kept."""
    hosts = tuple(dict.fromkeys(map(host_of, by_index)))
    problem = next((each.problem for each in by_index.values() if each.problem), doubt)
    listed = [each for each in by_index.values() if each.state is Availability.LISTED]
    if not listed:
        return replace(_unknown(problem) if problem else IndexAnswer(Availability.GONE), hosts=hosts)
    needs = next((each.needs for each in listed if each.needs is not None), None)
    files = tuple(file for each in listed for file in each.files)
    return IndexAnswer(Availability.LISTED, hosts, files, needs, problem)
