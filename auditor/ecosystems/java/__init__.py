"""Maven and Gradle."""

from collections.abc import Iterator

from auditor.ecosystems.contract import Ecosystem
from auditor.ecosystems.java import gradle, maven
from auditor.ecosystems.surroundings import Surroundings, used
from auditor.model.commands import Command
from auditor.model.facts import Fact
from auditor.repository.files import Repository


def _read(repository: Repository) -> Iterator[Fact]:
    yield from maven.read(repository)
    yield from gradle.read(repository)


def _build(around: Surroundings, command: Command) -> Iterator[Fact]:
    return used(around.project_at("java", command), command)


_INTERPRETERS = dict.fromkeys(("mvn", "mvnw", "gradle", "gradlew"), _build)

JAVA = Ecosystem(
    "java", ("pom.xml", *gradle.BUILD_FILES).__contains__, _read, _INTERPRETERS, ("gradle.lockfile",), purl_type="maven"
)
