"""The arguments of `pip install`, as far as a replay keeps them."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from auditor.ecosystems.python.requirement import normalise
from auditor.syntax.arguments import split_arguments

_KEPT_VALUES = "--no-binary --only-binary --extra-index-url --index-url -i -f --find-links --extra".split()
_KEPT_SWITCHES = "--upgrade -U --no-deps --pre --require-hashes --no-build-isolation --all-extras".split()
_VALUES = (
    *_KEPT_VALUES,
    *"-r --requirement --requirements -c --constraint --constraints -e --editable --group --python -p -t --target "
    "--cache-dir --upgrade-strategy --progress-bar --timeout --retries --prefix --trusted-host --use-feature "
    "--use-deprecated --resolution -C --config-settings --root-user-action".split(),
)


class PipInstall(Struct, frozen=True):
    lists: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    """Each with its extras, as in `.[test]`. An archive on disk counts as one."""
    groups: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    is_editable: bool = False

    def named(self, *names: str) -> list[str]:
        return [each for each in self.packages if name_in(each) in names]

    def without(self, *names: str) -> "PipInstall":
        return replace(self, packages=tuple(each for each in self.packages if name_in(each) not in names))

    @property
    def words(self) -> list[str]:
        words = list(self.options)
        for option, values in (("-c", self.constraints), ("-r", self.lists), ("--group", self.groups)):
            words += [word for value in values for word in (option, value)]
        for folder in self.folders:
            words += ["-e", folder] if self.is_editable else [folder]
        return [*words, *self.packages]


def name_in(requirement: str) -> str:
    return normalise(re.split(r"[^\w.-]", requirement.strip())[0])


def parse_pip_install(words: Sequence[str]) -> PipInstall:
    """`words` are those after `install`."""
    arguments = split_arguments(words, _VALUES, start=0)
    editable = arguments.all("-e", "--editable")
    operands = [*editable, *arguments.operands]
    folders = [each for each in operands if _is_path(each)]
    options = [
        word for pair in arguments.options if pair[0] in (*_KEPT_VALUES, *_KEPT_SWITCHES) for word in pair if word
    ]
    return PipInstall(
        tuple(arguments.all("-r", "--requirement", "--requirements")),
        tuple(arguments.all("-c", "--constraint", "--constraints")),
        tuple(folders),
        tuple(arguments.all("--group")),
        tuple(each for each in operands if each not in folders),
        tuple(options),
        is_editable=bool(editable),
    )


def pip_install_of(argv: Sequence[str]) -> PipInstall | None:
    """Of a step, whose words are already plain."""
    words = list(argv[1:] if argv[:1] == ("uv",) else argv)
    return parse_pip_install(words[2:]) if words[:2] == ["pip", "install"] else None


def _is_path(word: str) -> bool:
    if "://" in word or " @ " in word:
        return False
    return word.startswith((".", "/")) or "/" in word or word.partition("[")[0].endswith((".whl", ".tar.gz"))
