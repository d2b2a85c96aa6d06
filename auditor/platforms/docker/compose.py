"""Compose files: the images that services pull, and the Dockerfiles that they build."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from auditor.model import paths
from auditor.model.facts import Fact, FileRole, FileUse, Site
from auditor.model.references import ImageBuild, Purpose
from auditor.model.scope import UNMARKED, Scope
from auditor.model.spans import Value
from auditor.platforms.shared import image_use, stated_role, yaml_files_with
from auditor.repository.files import Repository
from auditor.syntax.images import parse_image
from auditor.syntax.nodes import Node
from auditor.syntax.variables import expand, parse_dotenv
from auditor.syntax.yaml import parse_yaml

DEFAULT_NAMES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
OVERRIDE_NAMES = tuple(name.replace(".y", ".override.y") for name in DEFAULT_NAMES)

_NAME = re.compile(r"(?:(?:docker|podman)[-_]compose(?:[-_.].*)?|compose(?:\..+)?)\.ya?ml", re.IGNORECASE)
_SERVICES = re.compile(r"^services[\"']?:", re.MULTILINE)
_CONTAINER = re.compile(r"(?:image|build):")
_PIPELINE_KEYS = frozenset(("steps", "pipeline", "stages", "jobs", "kind", "tasks"))
_COPIES_THE_SOURCE = r"^(?i:COPY|ADD) +(?:--(?!from)\S+ +)*\./? "
_MAX_EXTENDS = 20


@dataclass(frozen=True)
class _File:
    path: str
    root: Node
    variables: dict[str, Value]

    @property
    def services(self) -> Node:
        """The first version of the format had them at the top level."""
        is_first_version = "services" not in self.root and "version" not in self.root and "include" not in self.root
        return self.root if is_first_version else self.root["services"]

    def value(self, node: Node) -> Value:
        return expand(node.text, self.variables)

    def locate(self, *nodes: Node) -> str:
        return paths.join(paths.parent(self.path), *(self.value(node).text for node in nodes))


def read_compose_files(repository: Repository) -> Iterator[Fact]:
    named = [path for path in repository.matching(_NAME.fullmatch) if ".github/workflows/" not in path]
    candidates = sorted({*named, *yaml_files_with(repository, _SERVICES, _CONTAINER)})
    files = {path: file for path in candidates if (file := _load(repository, path))}
    for file in files.values():
        has_containers = any("image" in each or "build" in each for each in file.services.values())
        # Several CI services have `services` too.
        if file.path in named or (has_containers and _PIPELINE_KEYS.isdisjoint(file.root.keys())):
            siblings = [other for other in files.values() if paths.parent(other.path) == paths.parent(file.path)]
            yield from _read(repository, file, siblings)


def _load(repository: Repository, path: str) -> _File | None:
    root = repository.load(path, parse_yaml) if repository.has(path) else None
    if root is None:
        return None
    dotenv = paths.join(paths.parent(path), ".env")
    variables = repository.peek(dotenv, parse_dotenv) if repository.is_committed(dotenv) else None
    return _File(path, root, variables or {})


def _read(repository: Repository, file: _File, siblings: list[_File]) -> Iterator[Fact]:
    role = _role(repository, file)
    yield from filter(None, [role])
    for entry in file.root["include"].each():
        for included in (entry["path"] if entry.is_mapping else entry).each():
            yield FileUse(file.locate(included), Site(included.span), "includes")
    for name, service in file.services.items():
        lineage = _lineage(repository, file, service)
        yield from (
            FileUse(base.path, Site(service.key_span, name), "extends") for base, _ in lineage if base.path != file.path
        )
        site = Site(service["image"].span if "image" in service else service.key_span, name)
        image = file.value(service["image"])
        dockerfile = next((_dockerfile(*each) for each in lineage if each[1]["build"]), None)
        if dockerfile is not None:
            is_shipped = role and role.scope is Scope.DEVELOPMENT and _may_be_shipped(repository, dockerfile)
            yield (
                FileRole(dockerfile, Scope.PRODUCTION, "it holds the project's code", is_entry_point=True)
                if is_shipped
                else FileUse(dockerfile, site, "builds")
            )
            yield ImageBuild(parse_image(image.text), site, dockerfile)
        elif image.text:
            yield from image_use(image, site, Purpose.RECIPE)
            yield from _built_by_siblings(file, siblings, name, image, site)
            if service["pull_policy"].text in ("never", "build"):
                yield ImageBuild(parse_image(image.text), site)


def _role(repository: Repository, file: _File) -> FileRole | None:
    placement = repository.placement(file.path)
    if stated := stated_role(repository, file.path):
        return stated
    if placement is UNMARKED and _builds_only_for_developers(repository, file):
        return FileRole(file.path, Scope.DEVELOPMENT, "all that it builds is for development")
    if placement is UNMARKED and any(_runs_the_checkout(repository, file, each) for each in file.services.values()):
        return FileRole(file.path, Scope.DEVELOPMENT, "it runs the code from the checkout, and not from an image")
    if paths.basename(file.path) in DEFAULT_NAMES and placement.scope is Scope.PRODUCTION:
        return FileRole(file.path, placement.scope, "it is the default compose file of its folder", is_entry_point=True)
    return None


def _may_be_shipped(repository: Repository, dockerfile: str) -> bool:
    """Developers often mount their checkout over the very image that is released."""
    if repository.placement(dockerfile) is not UNMARKED or stated_role(repository, dockerfile):
        return False
    is_in_project = any(map(repository.is_manifest, repository.children(paths.parent(dockerfile))))
    return is_in_project or repository.contains(dockerfile, _COPIES_THE_SOURCE)


def _runs_the_checkout(repository: Repository, file: _File, service: Node) -> bool:
    """It builds an image, and then mounts a whole project over it, for writing."""
    mounts = [
        each.text.split(":") if each.text else [each["source"].text, "", "ro" * each["read_only"].is_true]
        for each in service["volumes"].each()
    ]
    writable = (each[0] for each in mounts if each[0].startswith(".") and "ro" not in each[2:])
    folders = (paths.join(paths.parent(file.path), source) for source in writable)
    is_whole = any(repository.is_manifest(name) for folder in folders for name in repository.children(folder))
    return is_whole and bool(service["build"]) and not service["profiles"]


def _builds_only_for_developers(repository: Repository, file: _File) -> bool:
    """By the names of the Dockerfiles themselves, such as `Dockerfile.dev`."""
    services = (each for each in file.services.values() if each["build"] and not each["profiles"])
    built = [repository.placement(_dockerfile(file, each)) for each in services]
    return bool(built) and all(each.scope is Scope.DEVELOPMENT and not each.folder for each in built)


def _lineage(repository: Repository, file: _File, service: Node) -> list[tuple[_File, Node]]:
    """A service, and then each one that it extends."""
    lineage = [(file, service)]
    while (extends := service["extends"]) and len(lineage) < _MAX_EXTENDS:
        base = _load(repository, file.locate(extends["file"])) if extends["file"] else file
        if base is None:
            break
        file, service = base, base.services[extends.text or extends["service"].text]
        lineage.append((file, service))
    return lineage


def _dockerfile(file: _File, service: Node) -> str:
    build = service["build"]
    context = file.locate(build if build.text else build["context"])
    return paths.join(context, file.value(build["dockerfile"] or service["dockerfile"]).text or "Dockerfile")


def _stands_alone(file: _File, default: _File) -> bool:
    """It repeats each service of the default file in full, so it is an alternative and no overlay."""
    needed = [name for name, each in default.services.items() if not each["profiles"]]
    return len(needed) > 1 and all(file.services[name]["image"] or file.services[name]["build"] for name in needed)


def _built_by_siblings(file: _File, siblings: list[_File], name: str, image: Value, site: Site) -> Iterator[Fact]:
    """Another file of the folder may give the same service a build, which makes its image the project's own."""
    for other in siblings:
        service = other.services[name]
        if service["build"] and not service["image"]:
            is_always_merged = (paths.basename(other.path) in DEFAULT_NAMES and not _stands_alone(file, other)) or (
                paths.basename(other.path) in OVERRIDE_NAMES and paths.basename(file.path) in DEFAULT_NAMES
            )
            yield ImageBuild(parse_image(image.text), site if is_always_merged else Site(service.key_span, name))
