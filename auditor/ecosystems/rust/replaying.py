"""How a Rust package is installed and tried."""

import json
import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from auditor.ecosystems.probing import regular_bytes
from auditor.ecosystems.replaying import RecipeContext, Replayer, ReplayStep, StepKind, UserSettings
from auditor.model import paths
from auditor.model.commands import Command


def _steps_of(context: RecipeContext, command: Command) -> Iterator[ReplayStep]:
    """A toolchain or a target in the command is for another machine's leg of a matrix."""
    words = [word for word in command.argv[1:] if not word.startswith("+")]
    is_elsewhere = any(word.startswith(("--target", "-Z", "--no-run")) for word in words) or "+nightly" in command.argv
    if command.program == "cargo" and words[:1] == ["test"] and not is_elsewhere:
        yield context.stated(StepKind.TESTS, command, ["cargo", *words])


def _default_setup(context: RecipeContext, checks: Sequence[ReplayStep]) -> list[ReplayStep]:
    words = ["cargo", "fetch", "--locked"] if context.project.manifests[0].is_locked else ["cargo", "fetch"]
    return [context.guess(StepKind.INSTALL, words, "the checks have no network")]


def _default_checks(context: RecipeContext) -> list[ReplayStep]:
    sources = context.repository.matching(lambda name: name.endswith(".rs"))
    own = (path for path in sources if paths.is_within(path, context.project.directory))
    if any(context.repository.contains(path, r"#\[(?:\w+::)?test\b") for path in own):
        return [context.guess(StepKind.TESTS, ["cargo", "test", "--workspace"], "it has tests")]
    return [context.guess(StepKind.SMOKE, ["cargo", "build", "--workspace"], "it has no tests")]


def _user_settings(programs: Mapping[str, str]) -> UserSettings:
    """The user's mirrors. Cargo cannot be asked for its default index, so a refusal names that."""
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    try:
        sources = tomllib.loads((regular_bytes(home / "config.toml") or b"").decode()).get("source", {})
        kept = {
            name: {key: str(source[key]) for key in ("registry", "replace-with") if key in source}
            for name, source in sources.items()
        }
    except (ValueError, AttributeError, TypeError):
        return UserSettings()
    lines = [
        f"source.{json.dumps(name)}.{key} = {json.dumps(value)}" for name in kept for key, value in kept[name].items()
    ]
    addresses = [each["registry"].removeprefix("sparse+") for each in kept.values() if "registry" in each]
    return UserSettings(addresses, home_files={".cargo/config.toml": "\n".join(lines)})


REPLAYER = Replayer(
    _steps_of, _default_setup, _default_checks, _user_settings, lambda context: [context.path(".cargo/config.toml")]
)
