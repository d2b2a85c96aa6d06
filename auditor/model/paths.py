"""Repository paths: relative to the audited root, with `/`. The root itself is the empty string."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache

# No file system has a longer one.
_LONGEST = 4096


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def basename(path: str) -> str:
    return path.rpartition("/")[2]


def join(directory: str, *parts: str) -> str:
    """A normalised path. One that leaves the repository starts with `..` or `/`, and names no file of it."""
    joined = posixpath.normpath(posixpath.join(directory, *parts))
    return "" if joined == "." else joined[:_LONGEST]


def is_outside(path: str) -> bool:
    return path == ".." or path.startswith(("../", "/"))


def upwards(directory: str) -> Iterator[str]:
    """A directory and then each of its ancestors, ending with the root."""
    while directory:
        yield directory
        directory = parent(directory)
    yield ""


def is_within(path: str, directory: str) -> bool:
    return not directory or path == directory or path.startswith(directory + "/")


def relative(path: str, directory: str) -> str:
    return posixpath.relpath("/" + path, "/" + directory)


def matches(path: str, pattern: str) -> bool:
    """Match a glob in which `*` stays in one folder, `**` crosses any number, and `{a,b}` is a choice."""
    return _glob(pattern).fullmatch(path + "/") is not None


@lru_cache(maxsize=1024)
def _glob(pattern: str) -> re.Pattern[str]:
    segments = [segment for segment in pattern.split("/") if segment not in ("", ".")]
    parts = ["(?:[^/]+/)*" if segment == "**" else _segment(segment) + "/" for segment in segments]
    return re.compile(re.sub(r"(\(\?:\[\^/\]\+/\)\*)+", r"\1", "".join(parts)) or "/")


def _segment(segment: str) -> str:
    def translate(match: re.Match[str]) -> str:
        token = match[0]
        if token[0] == "*":
            return "[^/]*"
        if token[0] == "{" and len(token) > 1:
            return "(?:" + "|".join(_segment(choice) for choice in token[1:-1].split(",")) + ")"
        if token[0] == "[" and len(token) > 1:
            return "[^/]"
        return "[^/]" if token == "?" else re.escape(token)

    return re.sub(r"\*+|\{[^{}]*\}|\[[^\]]+\]|.", translate, segment)


def is_under(path: str, pattern: str) -> bool:
    """Whether a glob matches a file or any folder above it."""
    return matches(path, pattern + "/**")
