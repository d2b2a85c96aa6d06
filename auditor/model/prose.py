"""Helpers for messages. Text from an audited repository enters a message only through `code`."""

import re
from collections.abc import Iterable
from functools import lru_cache

# Control characters, line breaks, direction overrides and the lone surrogates of undecodable file names.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_URL_LOGIN = re.compile(r"(?<=://)(?!git@)[^/\s]+@")
_URL_QUERY = re.compile(r"(?<=[?&;])([\w.-]{1,64})=[^&#\s]+")
_TOKEN = re.compile(r"\b(?:gh[pousr]_|github_pat_|glpat-|npm_|pypi-Ag|xox[abp]-|hf_)[\w-]{20,}")
_SETTING = re.compile(
    r"""((?:token|password|passwd|secret|_auth|_pass|api[-_]?key|access[-_]?key)(?:\w{0,20}=["']?|["']?: +["']?)"""
    r"""|--(?:password|token|api-key) +["']?|(?:(?<![\w-])(?:bearer|basic)|: token) +|(?<!\S)(?:-u|--user) """
    r"""*["']?[^\s:"']{1,64}:)"""
    r"""(?![=$<*])[^\s&'"]+""",
    re.IGNORECASE,
)
_LONGEST_QUOTE = 300


def redact(text: str) -> str:
    """Hide what may be a credential: the login and query values of a URL, settings named so, and well-known tokens."""
    if "://" in text:
        text = _URL_QUERY.sub(r"\1=***", _URL_LOGIN.sub("***@", text))
    if "=" in text or " " in text:
        text = _SETTING.sub(r"\1***", text)
    return _TOKEN.sub("***", text)


def printable(text: str) -> str:
    """One line that no terminal or viewer takes as an instruction."""
    text = _INVISIBLE.sub(lambda match: " " if match[0] in "\t\n" else ascii(match[0])[1:-1], text)
    # A CI runner obeys this anywhere in a line of its log.
    return text.replace("##[", "##\\x5b")


def code(text: str, limit: int | None = _LONGEST_QUOTE) -> str:
    """Quote untrusted text as a Markdown code span that it cannot leave."""
    text = shown(text).replace("`", "'").strip()
    if limit and len(text) > limit:
        text = text[:limit] + "..."
    return f"`{text or ' '}`"


@lru_cache(maxsize=4096)
def shown(text: str) -> str:
    """Untrusted text for a place that is no Markdown."""
    return printable(redact(text))


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Iterable[str], limit: int = 8) -> str:
    """`a`, `a and b`, or `a, b, c and 4 more`."""
    kept = list(items)
    if len(kept) > limit + 1:
        kept = [*kept[:limit], f"{len(kept) - limit} more"]
    return " and ".join(filter(None, [", ".join(kept[:-1]), *kept[-1:]]))
