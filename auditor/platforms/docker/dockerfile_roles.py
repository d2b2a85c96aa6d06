"""What a Dockerfile is for, where its content or its neighbours say more than its name."""

from auditor.model import paths
from auditor.model.facts import FileRole
from auditor.model.scope import UNMARKED, Scope
from auditor.platforms.docker.compose_file import DEFAULT_NAMES, ComposeFile
from auditor.platforms.shared import stated_role
from auditor.repository.files import Repository

_TOOL_FOLDERS = frozenset(("tools", "scripts", "utils", "build-aux"))
_COPIES_THE_SOURCE = r"^(?i:COPY|ADD) +(?:--(?!from)\S+ +)*\./? "


def role_of(repository: Repository, path: str) -> FileRole | None:
    if stated := stated_role(repository, path):
        return stated
    is_among_tools = repository.placement(path) is UNMARKED and not _TOOL_FOLDERS.isdisjoint(path.split("/"))
    if is_among_tools and not repository.contains(path, r"^(?i:COPY|ADD|ENTRYPOINT|EXPOSE)\b"):
        return FileRole(path, Scope.DEVELOPMENT, "it lies among tools, holds none of the code and serves nothing")
    return None


def may_be_shipped(repository: Repository, path: str) -> bool:
    """Developers often mount their checkout over the very image that is released."""
    return _is_unmarked(repository, path) and (
        repository.has_manifest(paths.parent(path)) or repository.contains(path, _COPIES_THE_SOURCE)
    )


def is_released(repository: Repository, path: str, service: str, siblings: list[ComposeFile]) -> bool:
    """What developers build, the folder's default file pulls as an image."""
    defaults = (each.services[service] for each in siblings if paths.basename(each.path) in DEFAULT_NAMES)
    is_pulled = any(each["image"] and not each["build"] for each in defaults)
    return is_pulled and paths.basename(path) == "Dockerfile" and _is_unmarked(repository, path)


def _is_unmarked(repository: Repository, path: str) -> bool:
    return repository.placement(path) is UNMARKED and not stated_role(repository, path)
