"""The first look at source files. It depends on one file's bytes alone, so it can run anywhere and be remembered."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from auditor.loading import load
from auditor.model.facts import Fact
from auditor.model.spans import Source
from auditor.repository.decoding import LFS_POINTER, decode
from auditor.repository.stores import FileReader
from auditor.syntax.comments import MARK


class Scan(NamedTuple):
    imports: tuple[tuple[str, str], ...]
    """Each module that may come from a package, with what is taken from it. They have no places: to report one, an
    ecosystem reads the file."""
    facts: tuple[Fact, ...] = ()

    def outline(self) -> object:
        """All of it that does not change when lines move."""
        facts = [
            [type(fact), *(getattr(fact, name) for name in fact.__struct_fields__ if name not in ("span", "site"))]
            for fact in self.facts
        ]
        return self.imports, facts


def scan_files(reader: FileReader, scanners: Mapping[str, str]) -> dict[str, Scan | None]:
    """`scanners` has the target of a function for each file. None stands for a file that must be read whole."""
    scans: dict[str, Scan | None] = dict.fromkeys(scanners)
    functions = {target: load(target) for target in set(scanners.values())}
    for path, target in scanners.items():
        # Reading it whole meets the same trouble, and names it.
        with suppress(Exception):
            data = reader.read(path)
            text = decode(data)
            if MARK not in text and b"\0" not in data[:2] and not data.startswith(LFS_POINTER):
                scans[path] = functions[target](Source(path, text))
    reader.close()
    return scans
