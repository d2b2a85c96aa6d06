"""The kinds of service, and what a project declares of one."""

import re
from collections.abc import Iterable

from msgspec import Struct

from auditor.model.patterns import regex

POSTGRES, REDIS = "postgres", "redis"
STARTABLE = (POSTGRES, REDIS)


class ServiceKind(Struct, frozen=True):
    title: str
    port: int
    words: str
    """What its images, packages and system services are called."""


KINDS = {
    POSTGRES: ServiceKind("PostgreSQL", 5432, "postgres postgresql postgis pgvector timescaledb pgautoupgrade"),
    REDIS: ServiceKind("Redis", 6379, "redis valkey redismod"),
    "mysql": ServiceKind("MySQL", 3306, "mysql mysqld mariadb percona"),
    "mongodb": ServiceKind("MongoDB", 27017, "mongo mongod mongodb"),
    "elasticsearch": ServiceKind("Elasticsearch", 9200, "elasticsearch opensearch"),
    "rabbitmq": ServiceKind("RabbitMQ", 5672, "rabbitmq"),
    "memcached": ServiceKind("Memcached", 11211, "memcached"),
    "kafka": ServiceKind("Kafka", 9092, "kafka redpanda"),
    "cassandra": ServiceKind("Cassandra", 9042, "cassandra scylla"),
    "clickhouse": ServiceKind("ClickHouse", 8123, "clickhouse"),
    "mssql": ServiceKind("SQL Server", 1433, "mssql"),
    "neo4j": ServiceKind("Neo4j", 7687, "neo4j"),
    "solr": ServiceKind("Solr", 8983, "solr"),
    "nats": ServiceKind("NATS", 4222, "nats"),
    "localstack": ServiceKind("LocalStack", 4566, "localstack"),
}
_BY_WORD = {word: name for name, kind in KINDS.items() for word in kind.words.split()}
# Named after a server, and no server.
_COMPANION = regex(r"exporter|commander|admin|insight|express|backup|client|operator|dashboard|sentinel|\b(?:ui|cli)\b")


class DeclaredService(Struct, frozen=True):
    kind: str
    """A key of `KINDS`, or the name of an image that is none of them."""
    origin: str
    """A clause such as "the job `test` has it as a service, at `ci.yml:12`"."""
    version: str = ""
    """Digits and dots. Empty if it names none."""
    port: int = 0
    """Where it listens under its host names."""
    published: tuple[int, ...] = ()
    """Where it listens on `localhost`."""
    hosts: tuple[str, ...] = ()
    user: str = ""
    password: str = ""
    databases: tuple[str, ...] = ()
    extension: str = ""
    """The Postgres extension that its image adds."""
    fork: str = ""
    """`valkey`, where that stands in for Redis. The version is the fork's."""
    sorts_by_bytes: bool = False
    """Postgres on Alpine has no collation for English."""
    init_scripts: tuple[str, ...] = ()
    """The files of the repository that fill a new database, in order."""
    variables: tuple[tuple[str, str], ...] = ()
    """Those that point the application's container at it. They may hold the password."""
    is_from_job: bool = True
    """Otherwise it is only in a compose file, and the tests may well do without it."""

    def __repr__(self) -> str:
        return f"<{self.kind} {self.version} at {self.hosts}:{self.port}>"

    @property
    def is_supported(self) -> bool:
        return self.kind in STARTABLE

    @property
    def title(self) -> str:
        """Safe to print."""
        return self.fork.title() or (KINDS[self.kind].title if self.kind in KINDS else self.kind)


def kind_named(name: str) -> str:
    """Of an image, a package or a system service. Empty if it is no known server."""
    *folders, last = name.lower().split("/")
    if _COMPANION.search(last):
        return ""
    words = re.findall(r"neo4j|[a-z]+", last) + (folders[-1:] if last == "server" else [])
    return next((_BY_WORD[word] for word in words if word in _BY_WORD), "")


def service_on_port(port: int, declared: Iterable[DeclaredService] = ()) -> str:
    """The name of the server that a refused connection was probably meant for. Empty if none is known."""
    titles = [each.title for each in declared if port in (each.port, *each.published)]
    return next(iter(titles or [kind.title for kind in KINDS.values() if kind.port == port]), "")
