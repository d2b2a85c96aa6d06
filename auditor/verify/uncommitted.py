"""Finds, in a command's complaints, the files that are on the user's disk and not in the commit."""

import os
import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from auditor.model import paths
from auditor.model.patterns import regex
from auditor.repository.stores import Tree

_COMPLAINT = regex(
    r"No such file|ENOENT|[Nn]ot found|[Cc]annot (?:find|open)|[Cc]ould not open|can't open|does not exist"
)


class Uncommitted(Struct, frozen=True):
    tree: Tree
    paths: Sequence[str]
    """Changed and untracked files. Ignored ones are not listed."""

    def named_in(self, output: str, modules: Iterable[str]) -> list[str]:
        lines = (line for line in output.splitlines() if len(line) < 1000 and _COMPLAINT.search(line))
        words = dict.fromkeys(word for line in lines for word in re.findall(r"[\w./@+-]+", line))
        return list(dict.fromkeys(filter(None, map(self.file_for, (*modules, *words)))))

    def file_for(self, word: str) -> str:
        """The word may be a path, from any folder, or the name of a module."""
        path = paths.join(word.rpartition("/src/")[2] if word.startswith("/") else word)
        forms = (
            each + ending
            for each in (path, path.replace(".", "/"), "src/" + path.replace(".", "/"))
            for ending in ("", ".py", ".js", "/__init__.py")
        )
        inside = [re.sub(r"^(?:\.\./)+", "", each) for each in forms if each and not each.startswith("/")]
        # An ignored file is known only by its whole path.
        root = self.tree.root
        found = [each for each in inside if not paths.is_outside(paths.join(each)) and os.path.isfile(root / each)]
        found += [each for each in self.paths if ("/" + each).endswith(tuple("/" + name for name in inside))]
        return next((each for each in found if each not in self.tree.blobs), "")
