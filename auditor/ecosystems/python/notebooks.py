"""The Python in a Jupyter notebook."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from auditor.ecosystems.python.requirement import normalise
from auditor.model.spans import Source, Span
from auditor.syntax.json import parse_json
from auditor.syntax.nodes import Node

_MAGIC = re.compile(r"^[ \t]*(?:\w+\s*=\s*)?[!%](?:[^\n\\]|\\.)*+", re.MULTILINE | re.DOTALL)
_OTHER_LANGUAGE = re.compile(r"\s*%%(?!time|capture|prun|debug|px\b)")
_INSTALL = re.compile(r"\b(?:pip3?|conda|mamba)\s[^\n]*?\b(?:install|add)\b((?:[^\n\\]|\\\n)*)")


@dataclass(frozen=True)
class Code:
    """A stretch of Python: a whole file, or one cell."""

    text: str
    locate: Callable[[int], Span]


def whole_file(source: Source) -> Code:
    def locate(offset: int) -> Span:
        line = source.text[offset : offset + 1000].partition("\n")[0]
        return source.span(offset + len(line) - len(line.lstrip()), offset + len(line))

    return Code(source.text, locate)


def read_notebook(source: Source) -> tuple[list[Code], set[str]]:
    """Its Python cells, and the packages that it installs for itself."""
    if not source.text.strip():
        return [], set()
    root = parse_json(source)
    language = root["metadata"]["kernelspec"]["language"].text or root["metadata"]["language_info"]["name"].text
    cells, installed = [], set()
    for cell in root["cells"].each() if language.lower().startswith("python") or not language else ():
        pieces = [piece for piece in cell["source"].each() if isinstance(piece.value, str)]
        text = "".join(piece.value for piece in pieces).replace("\r", " ")
        if cell["cell_type"].text == "code":
            installed |= {
                normalise(name)
                for words in _INSTALL.findall(text)
                for name in re.findall(r"[A-Za-z][\w.-]*", words.replace(".git", ""))
            }
            if not _OTHER_LANGUAGE.match(text):
                cells.append(Code(_MAGIC.sub(lambda match: " " * len(match[0]), text), partial(_locate, pieces)))
    return cells, installed


def _locate(pieces: list[Node], offset: int) -> Span:
    for piece in pieces:
        if offset < len(piece.value):
            break
        offset -= len(piece.value)
    return piece.span
