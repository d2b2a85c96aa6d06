"""System packages: distributions' installers, and environment managers such as Nix, Devbox and Flox."""

from collections.abc import Iterator

from auditor.ecosystems.contract import Ecosystem
from auditor.ecosystems.system.installs import INTERPRETERS
from auditor.ecosystems.system.managers import read_managers
from auditor.ecosystems.system.nix import read_nix
from auditor.model.facts import Fact
from auditor.repository.files import Repository


def _read(repository: Repository) -> Iterator[Fact]:
    yield from read_managers(repository)
    yield from read_nix(repository)


SYSTEM = Ecosystem(
    "system", ("devbox.json", "devenv.nix", "flake.nix").__contains__, _read, INTERPRETERS, ("devbox.lock",)
)
