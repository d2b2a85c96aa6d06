"""Repository paths: relative to the audited root, with `/`. The root itself is the empty string."""

import posixpath
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import islice, product

from auditor.model.patterns import regex

# No file system has a longer one.
_LONGEST = 4096
# `{{name}}` is how a template calls a folder, and is no choice.
_BRACES = regex(r"(?<!\{)\{([^{}]*)\}")
_MOST_CHOICES = 1000


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def basename(path: str) -> str:
    return path.rpartition("/")[2]


@lru_cache(maxsize=4096)
def normalised(directory: str, *parts: str) -> str:
    return posixpath.normpath(posixpath.join(directory, *parts))


def join(directory: str, *parts: str) -> str:
    """A normalised path. One that leaves the repository starts with `..` or `/`, and names no file of it."""
    joined = normalised(directory, *parts)
    return "" if joined == "." else joined[:_LONGEST]


def is_outside(path: str) -> bool:
    return path == ".." or path.startswith(("../", "/"))


def is_address(text: str) -> bool:
    return "://" in text or text.startswith(("git@", "github.com/"))


def locate(directory: str, target: str) -> str:
    """Where a reference leads from a folder. An address stays as it is."""
    return target if is_address(target) else join(directory, target)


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
    """Match a glob in which `*` stays in one folder, `**` crosses any number, and `{a,b}` and `[ab]` are choices."""
    names = path.split("/")
    # How many names the segments so far can have taken. No way to get there is tried twice.
    taken = [0]
    for choices in _segments(pattern):
        if choices == ("**",):
            taken = list(range(taken[0], len(names) + 1))
        else:
            taken = [at + 1 for at in taken if at < len(names) and any(fnmatchcase(names[at], one) for one in choices)]
        if not taken:
            return False
    return taken[-1] == len(names)


@lru_cache(maxsize=1024)
def _segments(pattern: str) -> list[tuple[str, ...]]:
    """For each level of a glob, the patterns that its braces stand for."""
    found = []
    for segment in [each for each in pattern.replace("[^", "[!").split("/") if each not in ("", ".")] or [""]:
        pieces = [piece.split(",") if index % 2 else [piece] for index, piece in enumerate(_BRACES.split(segment))]
        found.append(tuple(map("".join, islice(product(*pieces), _MOST_CHOICES))))
    return found


def is_under(path: str, pattern: str) -> bool:
    """Whether a glob matches a file or any folder above it."""
    return matches(path, pattern + "/**")
