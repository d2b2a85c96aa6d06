"""Files that are addressed to this tool. A bad one stops the work, since to skip it would change the result."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from auditor.model.errors import UsageError
from auditor.model.prose import code
from auditor.model.spans import Source
from auditor.repository.decoding import decode
from auditor.repository.stores import Store, UnavailableError
from auditor.syntax.errors import MalformedError, refuse_conflict_markers
from auditor.syntax.json import parse_json
from auditor.syntax.nodes import Node
from auditor.syntax.validation import load_schema, refuse_other_version, validate

T = TypeVar("T")

_MAX_BYTES = 512 * 1024 * 1024


def read_own(store: Store, path: str) -> Source | None:
    """A file of the audited repository, or None if it has none."""
    try:
        return Source(path, decode(store.read(path))) if path in store.listing.files else None
    except MalformedError as error:
        raise UsageError(f"{code(path)} cannot be read, because {error.cause}.") from error
    except UnavailableError as error:
        if not os.path.lexists(store.root / path):
            return None
        raise UsageError(f"{code(path)} cannot be read. {error}") from error


def read_path(path: Path, root: Path | None = None) -> Source:
    """A file that the user names. With a root, it is called by a name that is the same on every machine."""
    try:
        with open(path, "rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise MalformedError(f"it is larger than the limit of {_MAX_BYTES // 2**20} MB")
        return Source(str(path) if root is None else name_within(path, root) or path.name, decode(data))
    except OSError as error:
        raise UsageError(f"{code(str(path))} cannot be read: {error.strerror}.") from error
    except MalformedError as error:
        raise UsageError(f"{code(str(path))} cannot be read, because {error.cause}.") from error


def name_within(path: Path, root: Path) -> str:
    """A file's path in the audited folder, or nothing if it lies elsewhere."""
    real, folder = Path(os.path.realpath(path.parent), path.name), os.path.realpath(root)
    return real.relative_to(folder).as_posix() if real.is_relative_to(folder) else ""


def parsed(source: Source, parse: Callable[[Source], T]) -> T:
    try:
        refuse_conflict_markers(source)
        return parse(source)
    except MalformedError as error:
        raise UsageError(f"{code(source.path)}, line {error.line}: {error.cause}.") from error


def read_versioned(path: Path, kind: str, newest: int, package: str, schema: str) -> Node:
    """One of our own JSON files. `kind` names it, with its article."""
    root = parsed(read_path(path), parse_json)
    refuse_other_version(root["schema_version"], newest, kind)
    validate(root, load_schema(package, schema))
    return root
