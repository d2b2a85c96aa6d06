"""When each version of a package came out, by the user's own index."""

from collections.abc import Collection, Mapping
from datetime import date
from functools import partial
from pathlib import Path

from auditor.model.indexed import IndexChoice, IndexPin
from auditor.model.spans import Span
from auditor.remote.indexes.asking import client_for
from auditor.remote.lookups import in_parallel
from auditor.remote.web import RemoteError, Web


class ReleaseDates:
    """Ask it only about packages that are being installed. Each is asked for once."""

    def __init__(self, ecosystem: str, root: Path, web: Web) -> None:
        self._ecosystem, self._client, self._web = ecosystem, client_for(ecosystem, root), web
        self._known: dict[str, Mapping[str, date | None]] = {}
        self.failures: dict[str, str] = {}
        """By package, why its dates are not known."""

    def of(self, name: str) -> dict[str, date]:
        return {version: day for version, day in self._listed(name).items() if day}

    def has_no_dates(self, name: str) -> bool:
        """The index has the package, and does not say when."""
        return bool(self._listed(name)) and not self.of(name)

    def load(self, names: Collection[str]) -> None:
        if new := [name for name in names if name not in self._known]:
            in_parallel([partial(self._listed, name) for name in new], "Release dates")

    def _listed(self, name: str) -> Mapping[str, date | None]:
        if name not in self._known:
            pin = IndexPin(self._ecosystem, "", name, "", Span(""), IndexChoice(), ())
            try:
                self._known[name] = self._client.release_days(self._web, pin)
            except RemoteError as error:
                self._known[name], self.failures[name] = {}, str(error)
        return self._known[name]
