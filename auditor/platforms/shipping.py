"""How a repository ships, from the files of platforms, release tools and CI systems that no other reader follows."""

import re
from collections.abc import Iterator

from auditor.model import paths
from auditor.model.facts import Fact
from auditor.model.patterns import regex
from auditor.model.scope import Scope
from auditor.repository.files import Repository
from auditor.scope.signs import ScopeSign, Ships, Sign, Way
from auditor.scope.vocabulary import RELEASING_PIPELINE, TEST_OR_DEVELOPMENT, has_word

_TAKES_THE_SOURCE = {
    Way.BUILDPACK: "Procfile .buildpacks .slugignore scalingo.json serverless.yml serverless.ts samconfig.toml "
    "Capfile .cfignore .platform.app.yaml zappa_settings.json",
    Way.PACKAGE: ".goreleaser.yml .goreleaser.yaml",
}
# They build the Dockerfile beside them, unless they name another.
_BUILDS_AN_IMAGE = regex(r"fly(?:\..+)?\.toml|captain-definition|railway\.(?:json|toml)|docker-bake\.(?:hcl|json)")
_MAY_BUILD_AN_IMAGE = regex(
    r"\.?goreleaser.*\.ya?ml|heroku\.yml|render\.yaml|cloudbuild.*\.ya?ml|buildspec.*\.ya?ml|\.travis\.yml|\.drone\.yml"
    r"|\.woodpecker\.ya?ml|azure-pipelines.*\.ya?ml|bitbucket-pipelines\.yml|\.gitlab-ci\.yml|Jenkinsfile|[Mm]akefile"
    r"|[Jj]ustfile|Taskfile\.ya?ml|.*(?:deploy|publish|release|push|docker|build).*\.sh"
)
_PIPELINE_FOLDERS = (".github/workflows", ".circleci", ".woodpecker", ".forgejo/workflows", ".gitea/workflows")
_SHIPS_AN_IMAGE = regex(
    r"(?:docker|podman|buildah)[ .](?:image )?push\b|\bbuild .{0,300}--push\b|^dockers(?:_v2)?:|^ +docker:\n +web:"
    r"|(?:env|runtime): docker$|plugins/docker|docker-buildx$|buildAndPush|build[-_](?:and[-_])?push[-_]image"
    r"|(?:uses|extends|template|project): \S{0,200}(?:(?:docker|image|container|ecr)\S{0,30}(?:push|publish|release)"
    r"|(?:push|publish|release)\S{0,30}(?:docker|image|container|ecr))|^images:|_DOCKER_REPO|gcloud run deploy",
    re.MULTILINE,
)
_DOCKERFILE = regex(r"(?<![\w./-])[\w./-]{0,200}?(?:[Dd]ocker|Container)file[\w.-]{0,60}+(?!/)")
_COMMENT = regex(r"^[ \t]*#.*", re.MULTILINE)


def read(repository: Repository) -> Iterator[Fact]:
    # Below the root, such a file deploys a side project as often as the application.
    for way, names in _TAKES_THE_SOURCE.items():
        yield from (Ships(way, name) for name in names.split() if repository.has(name))
    for path in repository.named("Chart.yaml"):
        if repository.placement(path).scope is Scope.PRODUCTION:
            yield Ships(Way.CLUSTER, path)
    for path in repository.matching(_BUILDS_AN_IMAGE.fullmatch):
        if _is_in_use(repository, path):
            yield from _released(repository, path, _COMMENT.sub("", repository.text(path)))
    pipelines = [paths.join(folder, name) for folder in _PIPELINE_FOLDERS for name in repository.children(folder)]
    for path in sorted({*pipelines, *repository.matching(_MAY_BUILD_AN_IMAGE.fullmatch)}):
        text = _COMMENT.sub("", repository.text(path)) if _is_in_use(repository, path) else ""
        if _SHIPS_AN_IMAGE.search(text):
            yield from _released(repository, path, text)
        elif path in pipelines and has_word(paths.basename(path), RELEASING_PIPELINE):
            # It hands the file to a workflow or action that lies elsewhere.
            yield from (ScopeSign(each, Sign.NAMED_BY_A_RELEASE) for each in _named(repository, path, text))
    for line in repository.text("package.json").split("\n"):
        if "--push" in line:
            yield from (ScopeSign(each, Sign.NAMED_BY_A_RELEASE) for each in _named(repository, "package.json", line))


def _is_in_use(repository: Repository, path: str) -> bool:
    is_for_tests = has_word(paths.basename(path), TEST_OR_DEVELOPMENT)
    return repository.placement(path).scope in (Scope.PRODUCTION, Scope.CI) and not is_for_tests


def _named(repository: Repository, path: str, text: str) -> list[str]:
    """The Dockerfiles that a text names, beside its file or from the root."""
    found = set()
    for name in (each.lstrip("/") for each in _DOCKERFILE.findall(text)):
        found.add(next(filter(repository.has, (paths.join(paths.parent(path), name), paths.join("", name))), ""))
    return sorted(found - {""})


def _released(repository: Repository, path: str, text: str) -> Iterator[Fact]:
    dockerfiles = _named(repository, path, text) or _named(repository, path, "Dockerfile")
    yield from (ScopeSign(dockerfile, Sign.RELEASED) for dockerfile in dockerfiles)
    if dockerfiles or not _BUILDS_AN_IMAGE.fullmatch(paths.basename(path)):
        yield Ships(Way.IMAGE, path)
