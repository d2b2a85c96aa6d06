"""One digest for the state that a build starts from."""

import hashlib
import json
import os
import re
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from auditor.checks.components import declaring_files
from auditor.ecosystems.probing import file_hash
from auditor.live.capture import host_of, process_settings, runtime_versions
from auditor.model import paths
from auditor.model.errors import UsageError
from auditor.model.facts import Pin
from auditor.model.inventory import Inventory
from auditor.model.needs import Need, Resource
from auditor.model.packages import Project
from auditor.model.prose import code, redact
from auditor.model.references import ActionUse, ImageUse, Origin
from auditor.model.runtimes import Claim, RuntimeClaim
from auditor.repository.changes import base_tree, commit_of
from auditor.repository.documents import read_versioned
from auditor.repository.files import Repository
from auditor.repository.git import git
from auditor.repository.listing import SUBMODULE_MODE
from auditor.repository.stores import Blob

VERSION = 1
LAYERS = ("source", "host", "image", "language", "process")
_OF_THE_REPOSITORY = ("source", "image", "language")
_MOVING = "no immutable identity"
_WEIGHTS = re.compile(r".*\.(?:safetensors|pt|pth|ckpt|onnx|gguf|h5|tflite)")
Layers = Mapping[str, Mapping[str, str]]


def digest_of(content: object) -> str:
    return "sha256:" + hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def identity_of(repository: Repository, inventory: Inventory, hidden: str = "") -> dict[str, Any]:
    root = repository.root
    source = {key: value for key, value in _source(repository) if key.partition(" ")[2] != hidden or not hidden}
    layers = {"source": source, "image": dict(_references(inventory)), "language": {}}
    for layer, path in environment_files(repository, inventory):
        layers[layer][f"file {path}"] = content_of(root, path)
    for need in (each for each in inventory.all(Need) if each.resource is Resource.MODEL):
        layers["language"][f"model {need.name}"] = need.revision if need.pin is Pin.COMMIT else _MOVING
    layers["host"] = host_of(root) | runtime_versions(root, {each.ecosystem for each in inventory.all(Project)})
    layers["process"] = process_settings()
    return {
        "schema_version": VERSION,
        "digest": digest_of({name: layers[name] for name in _OF_THE_REPOSITORY}),
        "layers": layers,
    }


def environment_files(repository: Repository, inventory: Inventory) -> Iterator[tuple[str, str]]:
    """Each with its layer."""
    manifests = [each for project in inventory.all(Project) for each in project.manifests]
    language = {path for each in manifests for path in (each.path, *(lock.path for lock in each.locks))}
    language |= {each.site.span.path for each in inventory.all(RuntimeClaim) if each.kind is Claim.PIN}
    language |= set(repository.matching(_WEIGHTS.fullmatch))
    yield from (
        ("language" if path in language else "image", path) for path in sorted(language | declaring_files(inventory))
    )


def _references(inventory: Inventory) -> Iterator[tuple[str, str]]:
    def looked_up(address: str, ref: str) -> str:
        found = inventory.resolution(address, ref)
        return (found and found.value) or _MOVING

    for image in (each.image for each in inventory.all(ImageUse) if each.origin is not Origin.BUILT_HERE):
        name, _, digest = image.text.partition("@")
        yield f"image {redact(image.text if digest else name)}", digest or looked_up(image.name, image.tag or "latest")
    for use in (each for each in inventory.all(ActionUse) if each.pin is not Pin.LOCAL):
        yield f"{use.kind} {redact(use.text)}", use.ref if use.pin is Pin.COMMIT else looked_up(use.address, use.ref)


def _source(repository: Repository) -> Iterator[tuple[str, str]]:
    root = repository.root
    commit = commit_of(root, "HEAD")
    yield "commit", commit or "none"
    blobs = base_tree(root, "HEAD").blobs if commit else {}
    for path in (path for path, blob in blobs.items() if blob.mode == SUBMODULE_MODE):
        is_checked_out = _is_plain_folder(root, path) and os.path.lexists(root / path / ".git")
        yield f"submodule {path}", (is_checked_out and commit_of(root / path, "HEAD")) or blobs[path].id
    yield from ((f"modified {path}", content_of(root, path)) for path in modified_files(root, blobs))
    yield from (
        (f"untracked {path}", content_of(root, path)) for path in sorted(repository.store.listing.files - set(blobs))
    )


def _is_plain_folder(root: Path, folder: str) -> bool:
    return Path(os.path.realpath(root / folder)) == root / folder


def content_of(root: Path, path: str) -> str:
    """A link is recorded, and never followed."""
    try:
        mode = os.lstat(root / path).st_mode if _is_plain_folder(root, paths.parent(path)) else 0
        if stat.S_ISLNK(mode):
            return f"link to {os.readlink(root / path)}"
        return (
            file_hash(root / path) + " executable" * bool(mode & 0o100 and os.name == "posix")
            if stat.S_ISREG(mode)
            else "not a file"
        )
    except (FileNotFoundError, NotADirectoryError):
        return "deleted"
    except OSError as error:
        raise UsageError(f"{code(path)} cannot be read: {error.strerror}.") from error


def modified_files(root: Path, blobs: Mapping[str, Blob]) -> list[str]:
    """`git status` would run the repository's filters, so the files are hashed here."""
    has_modes = (git(root, "config", "--bool", "core.fileMode") or "").strip() != "false"
    return [
        path
        for path, blob in blobs.items()
        if blob.mode != SUBMODULE_MODE and not _is_as_committed(root, path, blob, has_modes)
    ]


def _is_as_committed(root: Path, path: str, blob: Blob, has_modes: bool) -> bool:
    file = root / path
    try:
        mode = os.lstat(file).st_mode if _is_plain_folder(root, paths.parent(path)) else 0
        if stat.S_ISLNK(mode):
            data, found = os.fsencode(os.readlink(file)), "120000"
        elif stat.S_ISREG(mode):
            data, found = file.read_bytes(), "100755" if mode & 0o100 else "100644"
        else:
            return False
    except OSError:
        return False
    forms = (data, data.replace(b"\r\n", b"\n"))
    ids = (
        hashlib.new("sha1" if len(blob.id) == 40 else "sha256", b"blob %d\0%b" % (len(each), each)).hexdigest()
        for each in forms
    )
    return blob.id in ids and (found == blob.mode or not has_modes)


def read_identity(path: Path) -> Layers:
    layers: Layers = read_versioned(path, "an identity", VERSION, __package__ or "", "identity.schema.json")[
        "layers"
    ].value
    return layers


def changes_between(old: Layers, new: Layers) -> Iterator[tuple[str, str, str, str]]:
    """A layer, a name in it, and its two values."""
    for layer in LAYERS:
        before, after = old.get(layer, {}), new.get(layer, {})
        for name in sorted({*before, *after}):
            if before.get(name) != after.get(name):
                yield layer, name, before.get(name, "absent"), after.get(name, "absent")
