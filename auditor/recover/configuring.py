"""Gives keys to the `[verify]` table of a configuration, and leaves the rest of the file as it is."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy

from auditor.model import paths
from auditor.model.spans import Source
from auditor.repository.decoding import decode, saved_form
from auditor.syntax.errors import MalformedError
from auditor.syntax.nodes import Node
from auditor.syntax.toml import parse_toml

VerifyTable = Mapping[str, Sequence[str] | Mapping[str, str]]
NEW_FILE = b"version = 1\n"


def with_verify_table(path: str, old: bytes, table: VerifyTable) -> bytes | None:
    """None where the file is written in a way that has no safe place for them, such as an inline table."""
    text = decode(old)
    root = parse_toml(Source(path, text))
    route = _route(path, root)
    expected = deepcopy(root.value)
    wanted, present = expected, root
    for key in route:
        wanted, present = wanted.setdefault(key, {}), present[key]
    for key, value in table.items():
        wanted[key] = {**wanted.get(key, {}), **value} if isinstance(value, Mapping) else list(value)
    # From the end, so that the offsets of the others hold.
    replaced = [key for key, value in table.items() if key in present and not isinstance(value, Mapping)]
    for key in sorted(replaced, key=lambda each: present[each].extent, reverse=True):
        start, end = present[key].extent
        text = text[:start] + _list(wanted[key]) + text[end:]
    lines = "".join(_entry(key, value) for key, value in table.items() if key not in replaced)
    name = ".".join(route)
    if header := re.search(rf"(?m)^[ \t]*\[[ \t]*{re.escape(name)}[ \t]*\].*\n?", text):
        text = text[: header.end()].removesuffix("\n") + "\n" + lines + text[header.end() :]
    elif lines:
        text = f"{text.rstrip()}\n\n[{name}]\n{lines}".lstrip("\n")
    with suppress(MalformedError):
        if parse_toml(Source(path, text)).value == expected:
            mark, encoding = saved_form(old)
            line_end = "\r\n" if "\r\n".encode(encoding) in old else "\n"
            return mark + text.replace("\n", line_end).encode(encoding)
    return None


def _route(path: str, root: Node) -> list[str]:
    if paths.basename(path) != "pyproject.toml":
        return ["verify"]
    spellings = (name for name in root["tool"].keys() if name.lower().replace("_", "-") == "repro-audit")
    return ["tool", next(spellings, "repro-audit"), "verify"]


def _entry(key: str, value: Sequence[str] | Mapping[str, str]) -> str:
    if isinstance(value, Mapping):
        return "".join(f"{key}.{name} = {_string(text)}\n" for name, text in value.items())
    return f"{key} = {_list(value)}\n"


def _list(texts: Sequence[str]) -> str:
    return "[\n" + "".join(f"    {_string(each)},\n" for each in texts) + "]"


def _string(text: str) -> str:
    """JSON's strings are TOML's."""
    return json.dumps(text, ensure_ascii=False)
