"""The packages in each kind of Node lock.

A folder of the repository that a lock installs is listed too, under `FOLDER` and its path from the lock.
"""

import re
from collections.abc import Iterator

from auditor.ecosystems.locking import LockFormat, Packages, by_name
from auditor.model.spans import Source
from auditor.syntax.errors import MalformedError, refuse_conflict_markers
from auditor.syntax.json import parse_json, parse_jsonc
from auditor.syntax.yaml import parse_yaml

FOLDER = "./"

_NAME_AT = re.compile(r"(@?[^@]+)@(.*)")
_PNPM_KEY = re.compile(r"/?((?:@[^/]+/)?[^/@]+)[@/](.*)")
_YARN_ENTRY = re.compile(r"^([^\s#][^\n]*):[ \t]*\n((?:[ \t]+[^\n]*\n?)*+)", re.MULTILINE)
_YARN_VERSION = re.compile(r'^  "?version"?:? "?([^"\n]+)', re.MULTILINE)
_YARN_STRAY = re.compile(r"^[^\s#](?![^\n]*:[ \t]*$)", re.MULTILINE)
_LOCAL_PROTOCOL = re.compile(r"(?:workspace|file|portal):(?:\./)?([^:#]+)")


def _npm(source: Source) -> Packages:
    root = parse_json(source)

    def entries() -> Iterator[tuple[str, str]]:
        for key, entry in root["packages"].items():
            name = key.rpartition("node_modules/")[2] if "node_modules/" in key else FOLDER + key
            yield name, entry["version"].text
        for holder in () if root["packages"] else root.walk():
            yield from ((name, entry["version"].text) for name, entry in holder["dependencies"].items())

    return by_name(entries())


def _yarn(source: Source) -> Packages:
    """Yarn 1's own format and Berry's YAML have the same shape, line by line."""
    refuse_conflict_markers(source)
    if stray := _YARN_STRAY.search(source.text):
        raise MalformedError("a line is not an entry of a Yarn lock", source.position(stray.start())[0])

    def entries() -> Iterator[tuple[str, str]]:
        for keys, body in _YARN_ENTRY.findall(source.text):
            version = _YARN_VERSION.search(body)
            for key in filter(None, (_NAME_AT.fullmatch(key.strip(' "')) for key in keys.split(","))):
                yield key[1], version[1] if version else ""
                if local := _LOCAL_PROTOCOL.match(key[2]):
                    yield FOLDER + local[1], ""

    return by_name(entries())


def _pnpm(source: Source) -> Packages:
    # Both `packages` and `snapshots` list every package, and reading one of them halves the work.
    head, marker, tail = source.text.rpartition("\nsnapshots:")
    refuse_conflict_markers(source)
    root = parse_yaml(Source(source.path, head) if marker and "\n---" not in tail else source)
    if "lockfileVersion" not in root:
        raise MalformedError("it has no `lockfileVersion`")
    keys = filter(None, map(_PNPM_KEY.fullmatch, root["packages"].keys()))
    folders = [(FOLDER + folder, "") for folder in root["importers"].keys()]
    return by_name([*((key[1], re.split(r"[(_]", key[2])[0]) for key in keys), *folders])


def _bun(source: Source) -> Packages:
    root = parse_jsonc(source)
    resolved = (_NAME_AT.fullmatch(first) for entry in root["packages"].values() for first in entry.texts()[:1])
    folders = [(FOLDER + folder, "") for folder in root["workspaces"].keys()]
    return by_name([*((match[1], match[2]) for match in resolved if match), *folders])


def _deno(source: Source) -> Packages:
    root = parse_json(source)
    keys = filter(None, map(_NAME_AT.fullmatch, (root["npm"] or root["packages"]["npm"]).keys()))
    return by_name((key[1], key[2].partition("_")[0]) for key in keys)


FORMATS = (
    LockFormat("pnpm-lock.yaml", "pnpm", _pnpm),
    LockFormat("yarn.lock", "yarn", _yarn),
    LockFormat("bun.lock", "bun", _bun),
    LockFormat("npm-shrinkwrap.json", "npm", _npm),
    LockFormat("package-lock.json", "npm", _npm),
    LockFormat("deno.lock", "deno", _deno),
)
BINARY_LOCK = "bun.lockb"
