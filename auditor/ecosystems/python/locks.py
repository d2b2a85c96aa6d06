"""The locks that Python tools write, and which manifests each is made from."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from auditor.ecosystems.locking import Packages, by_name, read_lock
from auditor.ecosystems.python.declaration import Declaration, Kind
from auditor.ecosystems.python.requirement import normalise
from auditor.ecosystems.python.requirements_file import parse_requirements
from auditor.model import paths
from auditor.model.packages import Lock
from auditor.model.spans import Source
from auditor.repository.files import Repository
from auditor.syntax.errors import MalformedError
from auditor.syntax.json import parse_json
from auditor.syntax.toml import parse_toml
from auditor.syntax.yaml import parse_yaml

_CONDA_FILE = re.compile(r"/([\w.+-]+)-([^-/]+)-[^-/]+\.(?:conda|tar\.bz2)\b")
# Nine tenths of a large lock are lines that describe one archive each, which we do not need.
_ARCHIVE_LINE = re.compile(r'^ {1,4}\{ ?(?:url|file) = "[^"\n]*+", [^\n]*\},$', re.MULTILINE)


def _toml(source: Source) -> Packages:
    root = parse_toml(Source(source.path, _ARCHIVE_LINE.sub("", source.text)))
    if not any(key in root for key in ("version", "metadata", "lock-version", "package")):
        raise MalformedError("it has neither a format version nor any package")
    return by_name(
        (normalise(each["name"].text), each["version"].text) for each in (root["package"] or root["packages"]).each()
    )


def _pipfile(source: Source) -> Packages:
    groups = (group for name, group in parse_json(source).items() if name != "_meta")
    return by_name(
        (normalise(name), entry["version"].text.lstrip("=")) for group in groups for name, entry in group.items()
    )


def _conda_yaml(source: Source) -> Packages:
    """conda-lock and pixi. The second may name a conda package only in its address."""
    root = parse_yaml(source)

    def entries() -> Iterator[tuple[str, str]]:
        for each in (root["package"] or root["packages"]).each():
            archive = _CONDA_FILE.search(each["conda"].text)
            yield (
                (normalise(archive[1]), archive[2]) if archive else (normalise(each["name"].text), each["version"].text)
            )

    return by_name(entries())


def _explicit_or_pins(source: Source) -> Packages:
    if "@EXPLICIT" in source.text:
        return by_name((normalise(name), version) for name, version in _CONDA_FILE.findall(source.text))
    return pins_of(parse_requirements(source))


def pins_of(declaration: Declaration) -> Packages:
    return by_name((each.name, each.spec.lstrip("=").partition("=")[0]) for each in declaration.fetched)


@dataclass(frozen=True)
class _Format:
    name: str
    tool: str
    parse: Callable[[Source], Packages]
    made_from: tuple[Kind, ...]


_PACKAGE_FILES = (Kind.PYPROJECT, Kind.SETUP)
_FORMATS = (
    _Format(r"uv\.lock", "uv", _toml, _PACKAGE_FILES),
    _Format(r"poetry\.lock", "poetry", _toml, _PACKAGE_FILES),
    _Format(r"pdm(?:\..+)?\.lock", "pdm", _toml, _PACKAGE_FILES),
    _Format(r"pylock\.(?:[^.]+\.)?toml", "pip", _toml, (*_PACKAGE_FILES, Kind.LIST)),
    _Format(r"Pipfile\.lock", "pipenv", _pipfile, (Kind.PIPFILE,)),
    _Format(r"pixi\.lock", "pixi", _conda_yaml, (Kind.PIXI,)),
    _Format(r"(?:.+[.-])?conda-lock\.ya?ml", "conda-lock", _conda_yaml, (Kind.CONDA,)),
    _Format(r"conda-.+\.lock|.+(?:linux|osx|win)-\w+(?:_conda)?\.lock", "conda-lock", _explicit_or_pins, (Kind.CONDA,)),
    _Format(r"(?:.+[-_.])?requirements.*\.lock", "pip", _explicit_or_pins, ()),
)
_NAME = re.compile("|".join(f"({each.name})" for each in _FORMATS))
SHARED_LOCK_NAMES = ("uv.lock", "pdm.lock", "pixi.lock")


def is_lock(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def _format_of(path: str) -> _Format | None:
    match = _NAME.fullmatch(paths.basename(path))
    return _FORMATS[(match.lastindex or 0) - 1] if match else None


def read_tool_lock(repository: Repository, path: str) -> Lock:
    form = _format_of(path) or _FORMATS[0]
    return read_lock(repository, path, form.tool, form.parse)


def is_made_from(lock: Lock, declaration: Declaration) -> bool:
    """Whether the lock is by its nature this manifest's, whatever it holds."""
    form = _format_of(lock.path)
    return form is not None and (declaration.kind in form.made_from or declaration.tool == lock.tool)
