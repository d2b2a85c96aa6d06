"""The legs of a Travis build: the expanded keys and `include`, less `exclude`."""

from collections.abc import Iterator
from itertools import islice, product

from msgspec import Struct

from auditor.ci.travis.languages import VERSION_KEYS, keys_of, language_of
from auditor.ci.travis.settings import Settings, overridden, settings_of, text_of
from auditor.model.patterns import regex
from auditor.syntax.nodes import Node

MAX_LEGS = 200
"""Travis's own limit."""
_MAX_CANDIDATES = 5 * MAX_LEGS
_COMMON_AXES = ("os", "arch", "compiler", "osx_image", "env.jobs")
_AXES = (*_COMMON_AXES, *VERSION_KEYS, "gemfile")
_SYSTEMS = {
    "": "linux",
    "ubuntu": "linux",
    "mac": "osx",
    "macos": "osx",
    "macosx": "osx",
    "ios": "osx",
    "win": "windows",
}
_ASSIGNMENT = regex(r"""(?<!\S)(\w+)=((?:"(?:[^"\\]|\\.)*+"|'[^']*+'|`[^`]*+`|\$\([^()]*+\)|\S)*+)""")
_QUOTED = regex(r""""([^"]*)"|'([^']*)'""")


class Leg(Struct, frozen=True):
    """One run on one machine, which Travis calls a job."""

    settings: Settings
    variables: dict[str, str]
    """Its own, without the global ones."""
    may_fail: bool


def legs_of(root: Settings) -> list[Leg]:
    """It stops one past the limit."""
    excluded, allowed = (_patterns(root.get(f"jobs.{key}", [])) for key in ("exclude", "allow_failures"))
    legs = []
    for settings in islice(_candidates(root), _MAX_CANDIDATES):
        variables = variables_of(settings.get("env.jobs", []))
        # With a condition, the leg is left out of some builds only.
        if any("if" not in each and _matches(each, settings, variables) for each in excluded):
            continue
        may_fail = any(_matches(each, settings, variables) for each in allowed)
        legs.append(Leg(settings, variables, may_fail or text_of(settings, "allow_failure") == "true"))
    return legs[: MAX_LEGS + 1]


def _patterns(entries: list[Node]) -> list[Settings]:
    return [settings_of(each) for each in entries[:MAX_LEGS] if each.keys()]


def _candidates(root: Settings) -> Iterator[Settings]:
    axes = {key: root[key] for key in (*_COMMON_AXES, *keys_of(root)) if root.get(key)}
    included = [settings_of(each) for each in root.get("jobs.include", [])[:_MAX_CANDIDATES] if each.is_mapping]
    # An included job takes the first value of each axis that it does not set.
    inherited = root | {key: root[key][:1] for key in _AXES if key in root}
    # Beside included jobs, single values are only their defaults.
    if not included or any(len(values) > 1 for values in axes.values()):
        for choice in product(*axes.values()):
            yield inherited | {key: [node] for key, node in zip(axes, choice, strict=True)}
    stage: list[Node] = []
    for own in included:
        stage = own.get("stage") or stage
        yield overridden(inherited, own) | {"stage": stage}


def _matches(pattern: Settings, leg: Settings, variables: dict[str, str]) -> bool:
    for key in pattern.keys() - {"if", "env"}:
        if key == "env.jobs":
            is_same = variables_of(pattern[key]) == variables
        else:
            is_same = _compared(pattern, key) == _compared(leg, key)
        if not is_same:
            return False
    return True


def _compared(settings: Settings, key: str) -> object:
    if key == "os":
        return system_of(settings)
    if key == "language":
        return language_of(settings)
    if key == "stage":
        return stage_of(settings)
    return [each.text for each in settings.get(key, ())]


def system_of(settings: Settings) -> str:
    written = text_of(settings, "os").lower()
    if not written and language_of(settings) == "objective-c":
        return "osx"
    return _SYSTEMS.get(written, written)


def stage_of(settings: Settings) -> str:
    return text_of(settings, "stage").lower() or "test"


def variables_of(entries: list[Node]) -> dict[str, str]:
    """An entry is a mapping, or a line of assignments. What is encrypted is left out."""
    found = {}
    for entry in entries:
        pairs = [(name, node.text) for name, node in entry.items() if name != "secure" and not node.is_mapping]
        for name, value in pairs or _ASSIGNMENT.findall(entry.text):
            found[name] = _QUOTED.sub(lambda match: match[1] or match[2] or "", value)
    return found
