"""Finding the package indexes that a file or a command names."""

import re
from collections.abc import Iterable, Iterator

from auditor.model.facts import Site
from auditor.model.installs import RegistryUse, Trust
from auditor.repository.files import Repository
from auditor.syntax.variables import is_known

_ADDRESS = re.compile(r"(?:(?:\w+\+)?(https?)://)?(?:[^/\s]*@)?([^/:\s@]+)(?::\d+)?(?:/.*)?", re.IGNORECASE)
_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|0\.0\.0\.0|host\.docker\.internal")


def registry_use(address: str, site: Site, trust: Trust = Trust.MAIN) -> Iterator[RegistryUse]:
    match = _ADDRESS.fullmatch(address.strip("\"'"))
    if match and (match[1] or trust is Trust.UNVERIFIED) and is_known(match[2]) and not _LOOPBACK.fullmatch(match[2]):
        yield RegistryUse(match[2].lower(), site, trust, (match[1] or "").lower() == "http")


def registries_in(
    repository: Repository, files: Iterable[str], pattern: str, trust: Trust = Trust.MAIN
) -> Iterator[RegistryUse]:
    """The pattern's one group is an address. It is tried at the start of each line."""
    for path in files:
        if source := repository.peek(path, lambda source: source):
            for match in re.finditer(rf"^[ \t]*(?:{pattern})", source.text, re.MULTILINE):
                yield from registry_use(match[1], Site(source.span(*match.span(1))), trust)
