"""Turns a hashed list into a `Pipfile.lock`."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from auditor.ecosystems.python.content_hashes import pipfile_hash
from auditor.ecosystems.python.recovery.locking import LOCK
from auditor.ecosystems.python.requirement import normalise
from auditor.ecosystems.replaying import RecipeContext
from auditor.model.errors import UsageError
from auditor.model.prose import code
from auditor.model.spans import Source
from auditor.syntax.json import parse_json
from auditor.syntax.nodes import Node
from auditor.syntax.toml import parse_toml

MAIN_LIST = "main.lock"
"""What `[packages]` needs. The rest is for development."""


def sources_of(context: RecipeContext) -> Any:
    """Pipenv fills in a missing source, and an earlier lock shows with what."""
    root = context.repository.peek(context.path("Pipfile"), parse_toml)
    if root is None or root["source"]:
        return root and root["source"].value
    lock = context.repository.peek(context.path("Pipfile.lock"), parse_json) if context.has("Pipfile.lock") else None
    return lock["_meta"]["sources"].value if lock else None


def files_from(made: Mapping[str, bytes], *, sources: Any, runtime: str) -> dict[str, bytes]:
    pipfile = _with_python(made["Pipfile"], runtime)
    root = parse_toml(Source("Pipfile", pipfile.decode("utf-8-sig", "replace")))
    meta = {"pipfile-spec": 6, "requires": root["requires"].value or {}, "sources": sources}
    digest = pipfile_hash(root, parse_json(Source("Pipfile.lock", json.dumps({"_meta": meta}, default=str))))
    entries, main = dict(_entries(made[LOCK])), dict(_entries(made[MAIN_LIST]))
    lock = {
        "_meta": meta | {"hash": {"sha256": digest}},
        "default": _section(root["packages"], {name: each for name, each in entries.items() if name in main}),
        "develop": _section(root["dev-packages"], {name: each for name, each in entries.items() if name not in main}),
    }
    files = {"Pipfile.lock": (json.dumps(lock, indent=4, sort_keys=True, default=str) + "\n").encode()}
    return files if pipfile == made["Pipfile"] else files | {"Pipfile": pipfile}


def _with_python(pipfile: bytes, runtime: str) -> bytes:
    """Pipenv makes its environment with the Python that `[requires]` names."""

    def recovered(match: re.Match[bytes]) -> bytes:
        if f"{runtime}.".encode().startswith(match[3] + b"."):
            return match[0]
        return match[1] + (runtime if match[2] else runtime.rpartition(".")[0]).encode()

    return re.sub(rb"""(?m)^([ \t]*python_(full_)?version[ \t]*=[ \t]*["'])([\d.]+)(?=["'])""", recovered, pipfile)


def _entries(listed: bytes) -> Iterator[tuple[str, dict[str, Any]]]:
    for line in listed.decode(errors="replace").replace("\\\n", " ").splitlines():
        if pin := re.match(r"([\w.-]+)(==\S+)", line):
            yield normalise(pin[1]), {"hashes": sorted(re.findall(r"--hash=(\S+)", line)), "version": pin[2]}
        elif git := re.fullmatch(r"([\w.-]+) @ git\+(\S+)@([0-9a-f]{40})\s*", line):
            yield normalise(git[1]), {"git": git[2], "ref": git[3]}
        elif line.strip():
            raise UsageError(f"{code(line.split()[0])} is from neither an index nor git.")


def _section(declared: Node, entries: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    """With what the Pipfile says about where each comes from."""
    section = dict(entries)
    for written, request in declared.items():
        name = normalise(written)
        if "path" in request:
            section[name] = request.value
        elif name in section:
            section[name] |= {key: request[key].value for key in ("extras", "index", "markers") if key in request}
    return section
