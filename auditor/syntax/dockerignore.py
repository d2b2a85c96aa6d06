"""`.dockerignore`, by the rules of moby/patternmatcher. Unlike git's, every pattern starts at the root."""

import posixpath
from fnmatch import fnmatchcase

from msgspec import Struct

from auditor.model.patterns import regex
from auditor.model.spans import Source

_TOKEN = regex(r"\*\*/?|\\.|\[\^?(?:\\.|[^\]\\]){1,200}\]|.")
_SPECIAL = regex(r"[*?\[\\\n]")
_ESCAPE = regex(r"\\(.)")


class IgnorePattern(Struct, frozen=True):
    text: str
    line: int = 0
    is_exception: bool = False


def parse_dockerignore(source: Source) -> list[IgnorePattern]:
    found = []
    for number, line in enumerate(source.text.split("\n"), 1):
        text = line.strip().removeprefix("!").strip()
        if text and not line.startswith("#"):
            found.append(IgnorePattern(posixpath.normpath(text).lstrip("/"), number, line.strip().startswith("!")))
    return found


def excluding(patterns: list[IgnorePattern], path: str) -> IgnorePattern | None:
    """The last pattern that matches decides."""
    last = next((each for each in reversed(patterns) if _applies(each, path)), None)
    return None if last is None or last.is_exception else last


def _applies(pattern: IgnorePattern, path: str) -> bool:
    """Builders differ on whether `**.lock` matches `a.lock`, so it may bring a file back and never hides one."""
    is_suffix = pattern.is_exception and pattern.text.startswith("**") and path.endswith(pattern.text[2:])
    return is_suffix or covers(pattern.text, path)


def covers(pattern: str, path: str) -> bool:
    """Whether a pattern matches a path or a folder above it."""
    return any(end == len(path) or path[end] == "/" for end in _ends(pattern, path) if end)


def is_match(pattern: str, path: str) -> bool:
    return len(path) in _ends(pattern, path)


def _ends(pattern: str, path: str) -> set[int]:
    """The lengths of the beginnings of the path that match. No way to get there is tried twice."""
    if _SPECIAL.search(pattern) is None:
        return {len(pattern)} if path.startswith(pattern) else set()
    ends = {0}
    for match in _TOKEN.finditer(pattern):
        token = match[0]
        if token.startswith("**"):
            later = range(min(ends), len(path) + 1)
            takes_any = match.end() == len(pattern)
            ends |= {at for at in later if takes_any or path[at - 1 : at] == "/"}
        elif token == "*":
            for at in range(min(ends), len(path)):
                if at in ends and path[at] != "/":
                    ends.add(at + 1)
        else:
            ends = {at + 1 for at in ends if at < len(path) and _takes(token, path[at])}
        if not ends:
            break
    return ends


def _takes(token: str, character: str) -> bool:
    if token == "?":
        return character != "/"
    if token.startswith("[") and len(token) > 1:
        inside = _ESCAPE.sub(r"\1", token[1:-1])
        return fnmatchcase(character, f"[\0{inside.removeprefix('^')}]") != inside.startswith("^")
    return token[-1] == character
