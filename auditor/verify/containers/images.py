"""The images of one replay. What it made or fetched is removed, and what was there stays as it was."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from auditor.model import paths
from auditor.model.errors import UsageError
from auditor.model.prose import code
from auditor.model.spans import Value
from auditor.syntax.variables import expand, is_known
from auditor.verify.containers.definition import Definition
from auditor.verify.containers.engine import Answer, Engine, own_name, undisturbed

_LONGEST_COPY = 1800.0


class Images:
    def __init__(self, engine: Engine, timeout: float) -> None:
        self._engine, self._timeout = engine, timeout
        self._name, self._made = own_name(), 0
        self._tags: list[str] = []
        self._owned: set[str] = set()
        self.before: dict[str, str] = {}
        """The id of each base at the start, which is empty if it was not here."""
        self.unavailable: dict[str, Answer] = {}
        """What the engine said of each base that it could not fetch."""

    def new_tag(self) -> str:
        self._made += 1
        self._tags.append(f"localhost/{self._name}:{self._made}")
        return self._tags[-1]

    def fetch(self, definition: Definition) -> None:
        """A base that is here is not fetched again, which could move the user's tag."""
        self._owned = set(map(_bare, self._engine.require("images", "--all", "--quiet", "--no-trunc").split()))
        machine = self._engine.architecture
        platform = {"ARCH": machine, "OS": "linux", "PLATFORM": f"linux/{machine}", "VARIANT": ""}
        values = {side + key: Value(text) for side in ("TARGET", "BUILD") for key, text in platform.items()}
        names = list(filter(is_known, (expand(each, values).text for each in definition.bases)))
        self.before = {name: self.id_of(name) for name in names}
        for name in (name for name, found in self.before.items() if not found):
            answer = self._engine.follow(["pull", "--quiet", "--", name], self._timeout)
            if answer.status != 0:
                self.unavailable[name] = answer

    def id_of(self, reference: str) -> str:
        found = self._engine.image(reference).get("Id", "")
        return f"sha256:{_bare(found)}" if found else ""

    def digests(self) -> dict[str, str]:
        """Of each base, as its registry knows it. One from no registry has only its id."""
        found = {name: self._engine.image(name) for name in self.before}
        return {name: _digest(name, image) for name, image in found.items() if image}

    def build(self, definition: Definition, tree: Path, keep: Path | None) -> tuple[str, Answer]:
        """With its tag."""
        ignore_files = [paths.join(definition.context, name) for name in (".dockerignore", ".containerignore")]
        ignore_files += [definition.dockerfile + name for name in (".dockerignore", ".containerignore")]
        for path in (definition.dockerfile, definition.context, *ignore_files):
            if not Path(os.path.realpath(tree / path)).is_relative_to(tree):
                raise UsageError(f"{code(path)} is a link that leaves the committed tree. It is not built.")
        return self._build([*_build_options(definition, tree), str(tree / definition.context)], keep, self._timeout)

    def with_tree(self, image: str, folder: Path, place: str, user: str) -> str:
        """A build can give the files to the image's user, and needs no folder that the engine can mount."""
        # The context is a folder above, so that the project's ignore file does not apply.
        with tempfile.TemporaryDirectory(dir=folder.parent) as name:
            context = Path(name)
            owner = f"--chown={user} " if user else ""
            (context / "Dockerfile").write_text(f"FROM {image}\nCOPY {owner}{json.dumps(['tree/', place + '/'])}\n")
            folder.rename(context / "tree")
            try:
                tag, answer = self._build(["--file", str(context / "Dockerfile"), name], None, _LONGEST_COPY)
            finally:
                (context / "tree").rename(folder)
        if answer.status != 0:
            raise UsageError(f"{self._engine.name} could not copy the tree into the image: {answer.complaint}.")
        return tag

    def _build(self, words: list[str], keep: Path | None, timeout: float) -> tuple[str, Answer]:
        tag = self.new_tag()
        return tag, self._engine.follow(["build", "--no-cache", "--force-rm", "--tag", tag, *words], timeout, keep)

    def remove_built(self) -> None:
        with undisturbed():
            while self._tags:
                self._engine.ask("rmi", self._tags.pop())

    def close(self) -> None:
        with undisturbed():
            self.remove_built()
            for name, before in self.before.items():
                self._put_back(name, before)

    def _put_back(self, name: str, before: str) -> None:
        """Nothing is forced, so an image that has come into use stays."""
        image = self._engine.image(name)
        now = _bare(image.get("Id", ""))
        if before and now != _bare(before):
            # `FROM --platform` fetches another image under the same name.
            self._engine.ask("tag", before, name)
            if now and now not in self._owned:
                self._engine.ask("rmi", now)
        # To take the only name off an image that the user had without one would remove it.
        elif now and not before:
            other_tags = len(image.get("RepoTags") or ()) - (0 if "@" in name else 1)
            if now not in self._owned or other_tags > 0:
                self._engine.ask("rmi", "--", name)


def _build_options(definition: Definition, tree: Path) -> list[str]:
    words = ["--file", str(tree / definition.dockerfile)]
    words += [f"--target={definition.target}"] if definition.target else []
    # With no `=`, the engine would take the value from the user's environment.
    return words + [word for name, value in definition.arguments.items() for word in ("--build-arg", f"{name}={value}")]


def _bare(identifier: str) -> str:
    return identifier.removeprefix("sha256:")


def _digest(name: str, image: dict[str, Any]) -> str:
    if "@" in name:
        return name.rpartition("@")[2]
    repository = name.rpartition(":")[0] if ":" in paths.basename(name) else name
    known = [each.rpartition("@") for each in image.get("RepoDigests") or ()]
    digests = sorted({digest for place, _, digest in known if ("/" + place).endswith("/" + repository)})
    # Podman gives both that of the index and that of this platform's image.
    return " ".join(digests) or f"sha256:{_bare(image['Id'])} (its id)"
