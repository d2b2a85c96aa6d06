"""What a compose file is for, where its content says more than its name."""

import re
from functools import partial
from itertools import chain

from auditor.model import paths
from auditor.model.facts import FileRole
from auditor.model.scope import UNMARKED, Scope
from auditor.platforms.docker.compose_file import DEFAULT_NAMES, ComposeFile, dockerfile_of
from auditor.platforms.shared import stated_role
from auditor.repository.files import Repository
from auditor.syntax.nodes import Node
from auditor.syntax.pages import headings_over

_BACKING = re.compile(
    r"postgr|postgis|pgvector|timescale|mysql|mariadb|percona|mssql|oracle|cockroach|redis|valkey|memcached|mongo|etcd|ldap|rabbitmq"
    r"|kafka|redpanda|zookeeper|nats|elasticsearch|opensearch|meilisearch|solr|minio|localstack|azurite|dynamodb|cassandra|clickhouse"
    r"|neo4j|influxdb|mail(?:hog|pit|catcher|dev)|adminer|pgadmin|phpmyadmin|jaeger|zipkin|selenium|wiremock"
)
_FOR_DEVELOPERS = re.compile(r"develop|contribut|hacking|\bdev\b|\btest(?:s|ing)?\b|agents\.md|claude\.md|copilot")
_ABOUT_THE_PAST = re.compile(r"change|release|history|news", re.IGNORECASE)
_MODE = re.compile(r"""\b(?:RAILS|RACK|NODE|APP|FLASK|MIX|DJANGO|ASPNETCORE)_ENV(?:IRONMENT)?["']? ?[:=] ?["']?(\w+)""")


def role_of(repository: Repository, file: ComposeFile) -> FileRole | None:
    placement = repository.placement(file.path)
    if stated := stated_role(repository, file.path):
        return stated
    if placement is UNMARKED and (why := _sign_of_development(repository, file)):
        return FileRole(file.path, Scope.DEVELOPMENT, why)
    if paths.basename(file.path) in DEFAULT_NAMES and placement.scope is Scope.PRODUCTION:
        return FileRole(file.path, placement.scope, "it is the default compose file of its folder", is_entry_point=True)
    return None


def _sign_of_development(repository: Repository, file: ComposeFile) -> str:
    if _builds_only_for_developers(repository, file):
        return "all that it builds is for development"
    if any(_runs_the_checkout(repository, file, each) for each in file.services.values()):
        return "it runs the code from the checkout, and not from an image"
    if _only_backs_the_code(repository, file):
        return "it starts the services that the code beside it needs, and not that code"
    is_kept_up = all(each["restart"].text in ("always", "unless-stopped") for each in file.services.values())
    if not is_kept_up and _is_taught_to_developers(repository, file.path):
        return "the project's pages mention it only for development or tests"
    lines = (line for line in file.root.document.source.text.split("\n") if not line.lstrip().startswith("#"))
    modes = {mode.lower() for line in lines for mode in _MODE.findall(line)}
    return "it sets a development or test mode" * bool(modes and modes <= {"development", "dev", "test", "testing"})


def _is_taught_to_developers(repository: Repository, path: str) -> bool:
    name = re.escape(paths.basename(path))
    # With the literal first, the search is many times faster.
    mention = re.compile(rf"{name}(?<![\w.-]{name})")
    if path in DEFAULT_NAMES:
        # To start one service says nothing about the others.
        mention = re.compile(rf"(?i:docker[ -]compose)(?![-.]\w| +-f| +up(?: -\S+){{0,9}} \w)|{mention.pattern}")
    contexts = (
        f"{page.lower()} {headings}"
        for page in _pages(repository)
        if mention.search(repository.text(page))
        for headings in repository.peek(page, partial(headings_over, pattern=mention)) or ()
    )
    first = next(contexts, "")
    return all(map(_FOR_DEVELOPERS.search, chain([first], contexts)))


def _pages(repository: Repository) -> list[str]:
    return repository.judged(
        each for each in repository.files if each.endswith((".md", ".mdx", ".rst")) and not _ABOUT_THE_PAST.search(each)
    )


def _only_backs_the_code(repository: Repository, file: ComposeFile) -> bool:
    """An application's own service is built, or at least depends on the others. Code on the host needs open ports."""
    services = list(file.services.values())
    others = [each for each in services if not _BACKING.search(each["image"].text)]
    has_application = any(
        key in each for each in others for key in ("build", "depends_on", "env_file", "extends", "links")
    )
    # A file of nothing but databases may lie anywhere in the project.
    folders = [paths.parent(file.path), *([] if others else [""])]
    is_beside_code = any(map(repository.has_manifest, folders))
    stays_up = ["always" in each["restart"].text for each in services]
    serves_the_host = any(each["ports"] for each in services) and not (any(stays_up) if others else all(stays_up))
    keeps_nothing = not any(key in each for each in services for key in ("restart", "volumes", "deploy"))
    is_backing = keeps_nothing or 2 * len(others) < len(services)
    return is_beside_code and serves_the_host and not has_application and is_backing


def _runs_the_checkout(repository: Repository, file: ComposeFile, service: Node) -> bool:
    """It mounts a whole project, for writing, over an image that it builds or to work in it."""
    mounts = [
        each.text.split(":") if each.text else [each["source"].text, "", "ro" * each["read_only"].is_true]
        for each in service["volumes"].each()
    ]
    writable = (each[0] for each in mounts if each[0].startswith(".") and "ro" not in each[2:])
    folders = (paths.join(paths.parent(file.path), source) for source in writable)
    is_whole = any(map(repository.has_manifest, folders))
    return is_whole and bool(service["build"] or service["working_dir"]) and not service["profiles"]


def _builds_only_for_developers(repository: Repository, file: ComposeFile) -> bool:
    """By the names of the Dockerfiles themselves, such as `Dockerfile.dev`."""
    services = (each for each in file.services.values() if each["build"] and not each["profiles"])
    built = [repository.placement(dockerfile_of(file, each)) for each in services]
    return bool(built) and all(each.scope is Scope.DEVELOPMENT and not each.folder for each in built)
