"""Maven and Gradle."""

from collections.abc import Iterator

from auditor.ecosystems.contract import Ecosystem
from auditor.ecosystems.java import gradle, maven
from auditor.model.facts import Fact
from auditor.repository.files import Repository


def _read(repository: Repository) -> Iterator[Fact]:
    yield from maven.read(repository)
    yield from gradle.read(repository)


JAVA = Ecosystem(("pom.xml", *gradle.BUILD_FILES).__contains__, _read)
