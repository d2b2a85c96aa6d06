"""Checks a parsed file against our own JSON Schemas, with messages for the person who wrote it.

It knows the few keywords that those schemas use. A general validator takes longer to import than a hook may run.
"""

import json
from collections.abc import Collection
from datetime import date
from importlib.resources import files
from typing import Any

from auditor.model.errors import UsageError
from auditor.model.prose import code, listing
from auditor.syntax.nodes import Node

_TYPES: dict[str, tuple[Any, str]] = {
    "object": (dict, "a table"),
    "array": (list, "a list"),
    "string": ((str, date), "text"),
    "boolean": (bool, "true or false"),
    "integer": ((int, float), "a whole number"),
    "number": ((int, float), "a number"),
}


def refuse(node: Node, problem: str) -> UsageError:
    span = node.key_span
    return UsageError(f"{code(span.path)}, line {span.line}: {problem}")


def suggestion(word: str, choices: Collection[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word, choices, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"The choices are {listing(map(code, choices), 12)}."


def load_schema(package: str, name: str) -> Any:
    return json.loads(files(package).joinpath(name).read_text(encoding="utf-8"))


def validate(node: Node, schema: Any, whole: Any = None) -> None:
    whole = whole or schema
    schema = whole["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    name = code(str(next((step for step in reversed(node.route) if isinstance(step, str)), "the file")))
    kind, wording = _TYPES.get(schema.get("type"), (object, ""))
    if not isinstance(node.value, kind):
        raise refuse(node, f"{name} must be {wording}.")
    if "enum" in schema and node.value not in schema["enum"]:
        raise refuse(node, f"{name} cannot be {code(str(node.value))}. {suggestion(str(node.value), schema['enum'])}")
    if schema.get("minLength") and isinstance(node.value, str) and not node.text:
        raise refuse(node, f"{name} is empty.")
    if "minimum" in schema and node.value < schema["minimum"]:
        raise refuse(node, f"{name} must be at least {schema['minimum']}.")
    for element in node.each() if "items" in schema else ():
        validate(element, schema["items"], whole)
    if node.is_mapping:
        _validate_keys(node, schema, whole)


def _validate_keys(node: Node, schema: Any, whole: Any) -> None:
    known, other = schema.get("properties", {}), schema.get("additionalProperties", {})
    for key, value in node.items():
        if key not in known and other is False:
            raise refuse(value, f"there is no key {code(key)}. {suggestion(key, known)}")
        validate(value, known.get(key, other), whole)
    for key in (key for key in schema.get("required", ()) if key not in node):
        raise refuse(node, f"`{key}` is missing.")


def refuse_other_version(node: Node, newest: int, kind: str) -> None:
    version = node.value
    if isinstance(version, bool) or not isinstance(version, int | float) or version not in range(1, 10**6):
        raise refuse(node, f"it is not {kind} of repro-audit: it has no valid `{node.route[-1]}`.")
    if version > newest:
        raise refuse(node, f"it is version {int(version)}, and this release reads up to {newest}. Upgrade repro-audit.")
