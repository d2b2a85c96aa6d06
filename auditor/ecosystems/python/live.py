"""What Python's tools print about an installation, and how its versions and markers compare."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet

from auditor.ecosystems.probing import Live
from auditor.ecosystems.python import PYTHON
from auditor.ecosystems.python.installed import inspect
from auditor.ecosystems.python.requirement import normalise
from auditor.model.machines import Installation, Logged, Present
from auditor.model.patterns import regex
from auditor.model.prose import code
from auditor.model.spans import Source
from auditor.syntax.errors import MalformedError
from auditor.syntax.ranges import admits
from auditor.syntax.yaml import parse_yaml

_FROZEN = regex(r"([\w.-]+)(?:===?([\w.!+-]+)| @ \S+)")
_TABLE_HEAD = regex(r"^[ \t]*+Package +Version.*\n[ \t]*+-[- \t]+$", re.MULTILINE)
_NOTICES = r"\[notice\]|WARNING|DEPRECATION|Using Python|You are using pip|You should consider upgrading"
_NOTICE = regex(rf"^[ \t]*+(?:{_NOTICES}).*", re.MULTILINE)
_ASIDE = regex(rf"$|#|-e |--|{_NOTICES}")
_SYSTEMS = {"linux": "Linux", "darwin": "Darwin", "win32": "Windows"}


def _read_listing(source: Source) -> Installation | None:
    text = _NOTICE.sub("", source.text).strip()
    if text.startswith("["):
        with suppress(ValueError, LookupError, TypeError):
            rows = (each for each in json.loads(text) if "editable_project_location" not in each)
            return _installation([Present(normalise(each["name"]), str(each["version"])) for each in rows])
    if re.search(r"^dependencies:", text, re.MULTILINE):
        return _conda_export(source)
    if head := _TABLE_HEAD.search(text):
        cells = (line.split() for line in text[head.end() :].split("\n") if not _ASIDE.match(line.strip()))
        return _installation(
            [Present(normalise(row[0]), row[1]) for row in cells if len(row) > 1 and "/" not in row[-1]]
        )
    lines = [
        (number, line.strip())
        for number, line in enumerate(source.text.split("\n"), 1)
        if not _ASIDE.match(line.strip())
    ]
    if not lines or not _FROZEN.fullmatch(lines[0][1]):
        return None
    return _installation([_frozen(line, number) for number, line in lines])


def _frozen(line: str, number: int) -> Present:
    if not (match := _FROZEN.fullmatch(line)):
        raise MalformedError(f"{code(line[:80])} is not a line of `pip freeze`", number)
    return Present(normalise(match[1]), match[2] or "")


def _conda_export(source: Source) -> Installation:
    packages = []
    for entry in parse_yaml(source)["dependencies"].each():
        name, _, version = entry.text.rpartition("::")[2].partition("=")
        packages += [Present(normalise(name), version.lstrip("=").partition("=")[0], "conda")] if name else []
        packages += [_frozen(line.text, line.span.line) for line in entry["pip"].each() if not _ASIDE.match(line.text)]
    return _installation(packages)


def _installation(packages: list[Present]) -> Installation:
    runtime = next((each.version for each in packages if each.name == "python" and each.kind), "")
    return Installation("python", tuple(packages), runtime=runtime)


_COLLECTED = regex(r"Collecting ([\w.-]+)(?!.*\(from )")
_SATISFIED = regex(r"Requirement already satisfied: ([\w.-]+).* \(([\w.!+]+)\)$")
_ONE_EACH = regex(
    r" \+ ([\w.-]+)==([\w.!+]+)$|  [-•] (?:Install|Updat|Downgrad)ing ([\w.-]+) \((?:\S+ -> )?([\w.!+]+)\)"
)
_NEW_BATCH = regex(r"Installed \d+ package|Package operations:")


def _read_log(lines: Sequence[str]) -> Iterator[Logged]:
    requested, batch, is_pip = set(), 0, False
    for number, line in enumerate(lines, 1):
        if match := _COLLECTED.match(line):
            requested.add(normalise(match[1]))
        elif match := _SATISFIED.match(line):
            yield Logged(normalise(match[1]), match[2], number, -1, was_there=True)
        elif line.startswith("Installing collected packages"):
            is_pip = True
        elif line.startswith("Successfully installed ") and is_pip:
            # gem prints the same words.
            is_pip = False
            for name, _, version in (word.rpartition("-") for word in line.split()[2:]):
                yield Logged(normalise(name), version, number, number, normalise(name) in requested)
        elif _NEW_BATCH.match(line):
            batch = number
        elif match := _ONE_EACH.match(line):
            yield Logged(normalise(match[1] or match[3]), match[2] or match[4], number, batch)


def _is_same(locked: str, installed: str) -> bool:
    with suppress(ValueError):
        return SpecifierSet("==" + locked).contains(installed, prereleases=True) or locked == installed
    return locked == installed


def _admits(spec: str, version: str) -> bool:
    """conda's `=3.11` is a series."""
    series = re.fullmatch(r"=([\d.]*\d)", spec)
    return admits(series[1] + ".*" if series else spec, version.partition("+")[0], PYTHON.versioning)


def _applies(marker: str, host: Mapping[str, str], runtime: str) -> bool | None:
    known = {"python_full_version": runtime, "python_version": ".".join(runtime.split(".")[:2])} if runtime else {}
    if platform := host.get("platform"):
        known |= {"sys_platform": platform, "platform_system": _SYSTEMS.get(platform, platform)}
        known |= {"os_name": "nt" if platform == "win32" else "posix", "platform_machine": host.get("architecture", "")}
    # What is not given would be taken from the Python that runs this tool.
    names = set(re.findall(r"[a-z_.]+", re.sub(r"""'[^']*'|"[^"]*\"""", "", marker))) - {"and", "or", "not", "in"}
    with suppress(ValueError):
        return Marker(marker).evaluate(known) if names <= set(known) else None
    return None


LIVE = Live(
    inspect,
    _read_listing,
    _read_log,
    _admits,
    _is_same,
    _applies,
    ("pip", "setuptools", "wheel", "uv", "distribute"),
)
