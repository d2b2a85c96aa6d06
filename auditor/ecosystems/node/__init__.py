"""Node: package.json, the locks of npm, Yarn, pnpm and Bun, and imports in JavaScript and TypeScript."""

from collections.abc import Iterator

from auditor.ecosystems.contract import Ecosystem
from auditor.ecosystems.node.imports import loose_imports
from auditor.ecosystems.node.projects import find_packages
from auditor.model.facts import Fact
from auditor.repository.files import Repository


def _read(repository: Repository) -> Iterator[Fact]:
    packages = find_packages(repository)
    yield from (package.project for package in packages.values() if package)
    yield from loose_imports(repository, packages)


NODE = Ecosystem("package.json".__eq__, _read)
