"""What the go command installs."""

import re
from collections.abc import Iterator

from auditor.ecosystems.surroundings import (
    Surroundings,
    at_version,
    named_install,
    project_install,
    used,
    with_flag,
)
from auditor.model.commands import Command
from auditor.model.facts import Fact
from auditor.model.installs import LockUse

_VALUES = ("-tags", "-ldflags", "-gcflags", "-C", "-o", "-p", "-mod", "-modfile", "-exec", "-buildmode")
_EXACT = re.compile(r"v\d+\.\d+\.\d+.*|[0-9a-f]{7,40}")


def interpret(around: Surroundings, command: Command) -> Iterator[Fact]:
    verb, *words = command.argv[1:] or ("",)
    # Go's options have one dash, whatever their length.
    operands = [
        word for before, word in zip(["", *words], words, strict=False) if word[:1] != "-" and before not in _VALUES
    ]
    project = around.project_at("go", command)
    named = [word.partition("@") for word in (operands[:1] if verb == "run" else operands)]
    # With no version, the module's own go.mod decides, except for `go get`, which takes the latest.
    fetched = [each for each in named if each[1] or (verb == "get" and re.match(r"\w[\w-]*\.", each[0]))]
    if verb in ("install", "run", "get") and fetched:
        packages = (at_version(name, version, is_exact=bool(_EXACT.fullmatch(version))) for name, _, version in fetched)
        yield from named_install(command, "go", packages, "{}@v<version>")
    else:
        yield from used(project, command)
        if "-mod=mod" in words or "-mod=mod" in command.environment.get("GOFLAGS", ""):
            strict = with_flag(command, verb, "-mod=readonly", ["-mod=mod"])
            yield from project_install(project, command, "go", LockUse.MAY_REWRITE, strict, is_incidental=True)
