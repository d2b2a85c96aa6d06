"""Where in an image the checks find the project."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from auditor.model import paths
from auditor.model.patterns import regex
from auditor.model.prose import code
from auditor.scope.vocabulary import TEST, has_word
from auditor.verify.containers.container import LiveContainer
from auditor.verify.containers.definition import Definition

_APART = "/replay/src"
_FOR_TESTS = regex(
    r"conftest\.py|(?:pytest|tox)\.ini|setup\.cfg|\.mocharc.*|\.babelrc|(?:jest|vitest|babel)\.config\..*"
)


class SourcePlace(NamedTuple):
    place: str
    """In the image."""
    folder: str
    """The folder of the repository that it stands for."""
    is_own: bool = False
    """The image has all that the checks need, so nothing is copied."""

    def locate(self, path: str) -> str:
        """Where a path of the repository is in the image."""
        return paths.join(self.place, paths.relative(path, self.folder))

    @property
    def sentence(self) -> str:
        if self.is_own:
            return f"The checks ran on the image's own copy of the source, in {code(self.place)}."
        return (
            f"The checks ran on a copy of the committed tree, put in {code(self.place)}. "
            "Not proved: that the image itself has every file that the project needs."
        )


def find_source(
    container: LiveContainer, definition: Definition, workdir: str, files: Collection[str], commands: Sequence[str]
) -> SourcePlace:
    """A copy goes where the image has most of the project, since its packages may lie beside it."""
    candidates = [(workdir, definition.context), *definition.copies]
    best, most = SourcePlace(_APART, ""), 0
    named = {paths.join(word) for each in commands for word in re.findall(r"[\w./@+-]+", each)}
    for place, folder in list(dict.fromkeys(each for each in candidates if each[0].startswith("/")))[:10]:
        inside = [each.removeprefix(folder).lstrip("/") for each in files if paths.is_within(each, folder)]
        inside = [each for each in inside if "\n" not in each]
        needed = [each for each in inside if each in named or _is_for_tests(each)]
        # With a part of the tests, a pass would say too much.
        if needed and not container.lacking(place, needed):
            return SourcePlace(place, folder, is_own=True)
        present = len(inside) - container.lacking(place, inside)
        if present == len(inside) > 0:
            return SourcePlace(place, folder, is_own=True)
        if present > most and re.fullmatch(r"(?:/[\w .@+-]+)+", place):
            best, most = SourcePlace(place, folder), present
    return best


def _is_for_tests(path: str) -> bool:
    is_test = has_word(path, TEST | {"spec"}) and not path.startswith(".") and "dockerfile" not in path.lower()
    return is_test or bool(_FOR_TESTS.fullmatch(paths.basename(path)))
