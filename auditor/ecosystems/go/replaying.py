"""How a Go module is installed and tried."""

import re
from collections.abc import Iterator, Mapping, Sequence

from auditor.ecosystems.probing import ask
from auditor.ecosystems.replaying import RecipeContext, Replayer, ReplayStep, StepKind, UserSettings
from auditor.model import paths
from auditor.model.commands import Command

_SETTINGS = ("GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE")


def _steps_of(context: RecipeContext, command: Command) -> Iterator[ReplayStep]:
    is_benchmark = any(word.startswith(("-bench", "-fuzz")) for word in command.argv)
    if command.program == "go" and command.argv[1:2] == ("test",) and not is_benchmark:
        # A list of packages from `$(go list ...)` is not known here.
        words = ["./..." if "$" in word and not word.startswith("-") else word for word in command.argv[1:]]
        yield context.stated(StepKind.TESTS, command, ["go", *dict.fromkeys(words)])


def _default_setup(context: RecipeContext, checks: Sequence[ReplayStep]) -> list[ReplayStep]:
    if context.has("vendor/modules.txt"):
        return []
    return [context.guess(StepKind.INSTALL, ["go", "mod", "download"], "the checks have no network")]


def _default_checks(context: RecipeContext) -> list[ReplayStep]:
    tests = context.repository.matching(lambda name: name.endswith("_test.go"))
    if any(paths.is_within(path, context.project.directory) for path in tests):
        return [context.guess(StepKind.TESTS, ["go", "test", "./..."], "it has tests")]
    return [context.guess(StepKind.SMOKE, ["go", "build", "./..."], "it has no tests")]


def _user_settings(programs: Mapping[str, str]) -> UserSettings:
    """Go knows its own default proxy, and the user's settings."""
    values = ask(programs.get("go"), "env", *_SETTINGS).splitlines()
    found = dict(zip(_SETTINGS, values, strict=True)) if len(values) == len(_SETTINGS) else {}
    addresses = re.findall(r"https?://[^\s,|]+", found.get("GOPROXY", ""))
    if checksums := re.match(r"[\w.-]+\.\w+", found.get("GOSUMDB", "")):
        addresses.append(f"https://{checksums[0]}")
    return UserSettings(addresses, found)


REPLAYER = Replayer(_steps_of, _default_setup, _default_checks, _user_settings, lambda context: ())
