"""What Node's tools print about an installation."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

from auditor.ecosystems.node import NODE
from auditor.ecosystems.node.installed import inspect
from auditor.ecosystems.probing import Live
from auditor.model.machines import Installation, Logged, Present
from auditor.model.patterns import regex
from auditor.model.spans import Source
from auditor.syntax.json import parse_json
from auditor.syntax.ranges import admits

_NAME = r"((?:@[\w.-]+/)?[\w.-]+)"
_BRANCH = regex(r"^([│| ]*)[├└+`][─-][─┬-] (.*)", re.MULTILINE)
_LEAF = regex(rf"(?:\S+@npm:)?{_NAME}@(\d\S*)(?!.* -> )(?: |$)")
_ADDED = regex(rf"(?:\+|[├└]─) {_NAME}[@ ](\d+\.\d+\.\d\S*)")
_FETCHED_TO_RUN = regex(r"npm warn exec .* will be installed: (.*)", re.IGNORECASE)


def _read_listing(source: Source) -> Installation | None:
    """`npm ls`, as a tree or as JSON."""
    if source.text.lstrip().startswith("{"):
        root = parse_json(source)
        found = [
            Present(entry["name"].text or name, entry["version"].text)
            for holder in root.walk()
            for name, entry in holder["dependencies"].items()
            if entry["version"].text and not entry["resolved"].text.startswith("file:")
        ]
        # A workspace member's own dependencies are shown at any depth.
        is_deep = any(
            "dependencies" in each
            for each in root["dependencies"].values()
            if not each["resolved"].text.startswith("file:")
        )
        is_listing = found and "lockfileVersion" not in root
        return Installation("node", tuple(dict.fromkeys(found)), is_whole=is_deep) if is_listing else None
    branches = _BRANCH.findall(source.text)
    found = [Present(leaf[1], leaf[2]) for _, text in branches if (leaf := _LEAF.match(text))]
    is_deep = any(len(below[0]) > len(above[0]) and " -> " not in above[1] for above, below in pairwise(branches))
    return Installation("node", tuple(dict.fromkeys(found)), is_whole=is_deep) if branches else None


def _read_log(lines: Sequence[str]) -> Iterator[Logged]:
    for number, line in enumerate(lines, 1):
        if match := _ADDED.match(line):
            yield Logged(match[1], match[2], number, 0)
        elif match := _FETCHED_TO_RUN.match(line):
            for name, version in re.findall(rf"{_NAME}(?:@([^\s,]+))?", match[1]):
                yield Logged(name, version, number, number, is_requested=True)


LIVE = Live(
    inspect,
    _read_listing,
    _read_log,
    partial(admits, versioning=NODE.versioning),
)
