"""Python: manifests and locks of pip, uv, Poetry, PDM, Pipenv, pixi and conda, and imports in code and notebooks."""

from collections.abc import Iterator

from auditor.ecosystems.contract import Ecosystem
from auditor.ecosystems.python.discovery import is_manifest
from auditor.ecosystems.python.imports import loose_imports
from auditor.ecosystems.python.projects import find_environments
from auditor.model.facts import Fact
from auditor.repository.files import Repository


def _read(repository: Repository) -> Iterator[Fact]:
    environments = find_environments(repository)
    yield from (environment.project for environment in environments.values())
    yield from loose_imports(repository, environments)


PYTHON = Ecosystem(is_manifest, _read)
