"""Turns hosted scripts into commands, following the shell scripts and make targets that they run."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from auditor.ecosystems.contract import ScriptFinder
from auditor.model import paths
from auditor.model.commands import CHECKOUT, Command, Dialect, Script
from auditor.model.facts import Fact, NotChecked
from auditor.model.spans import Source, Span
from auditor.repository.files import Repository
from auditor.syntax.arguments import split_arguments
from auditor.syntax.makefile import Makefile
from auditor.syntax.pages import shell_blocks
from auditor.syntax.shell.interpreter import POWERSHELLS, SHELLS, Run, Shell, TooLongError
from auditor.syntax.shell.words import ASSIGNMENT

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")

_SHEBANG = re.compile(r"#!.*\b(?:ba|da|a|z|k)?sh\b")
_MAKE_VALUES = ("-C", "--directory", "-f", "--file", "--makefile", "-I", "-o", "-W")
_ON_PATH = ("/usr/local/bin", "/usr/local/sbin", "/usr/bin", "/usr/sbin", "/bin", "/sbin")
_MAKES_IMAGES = re.compile(r"(?:docker|podman|buildah|DOCKER\w{0,40}[)}]) +(?:buildx +|image +)?(?:build|push|tag)\b")
_FETCHES = r"^[^#\n]*\b(?:install|curl|wget|docker run)\b"
_SCRIPTS = (".sh", ".ps1", ".bat", ".cmd")
_MAX_INCLUDES = 50


def commands_of(repository: Repository, scripts: Iterable[Script], finders: Sequence[ScriptFinder]) -> Iterator[Fact]:
    follower = _Follower(repository, finders)
    for script in scripts:
        run = Run(script, follower.follow)
        try:
            Shell(run, script.directory, dict(script.variables)).execute(script.text, script.dialect)
        except (TooLongError, RecursionError):
            yield NotChecked(script.text.span(), "This script is too long, or nests too deep, to follow to its end.")
        yield from run.commands


def unfollowed_commands(script: Script) -> list[Command]:
    run = Run(script, lambda shell, command: None)
    with suppress(TooLongError, RecursionError):
        Shell(run, script.directory, {}).execute(script.text)
    return run.commands


def unused_scripts(repository: Repository, commands: Iterable[Command]) -> Iterator[NotChecked]:
    """Scripts that install or download, and that no build or job was seen to run."""
    followed = {command.site.span.path for command in commands}
    for path in repository.judged(repository.matching(lambda name: name in MAKEFILES or name.endswith(_SCRIPTS))):
        if (
            path not in followed
            and repository.placement(path).scope.is_environment
            and repository.contains(path, _FETCHES)
        ):
            unused = "No Dockerfile or CI job was seen to run this script, so its commands are not judged."
            yield NotChecked(Span(path), "Batch files are not read." if path.endswith((".bat", ".cmd")) else unused)


def manual_image_commands(repository: Repository) -> Iterator[Command]:
    """What people run by hand to make images, from scripts and from the README beside a Dockerfile."""
    follower = _Follower(repository)
    for path in repository.judged(repository.matching(lambda name: name in MAKEFILES or name.endswith((".sh", ".mk")))):
        source = repository.peek(path, _whole)
        if source and _MAKES_IMAGES.search(source.text):
            run = Run(Script(source.excerpt(), ""), lambda shell, command: None)
            shell = Shell(run, paths.join(CHECKOUT, paths.parent(path)), {})
            makefile = None if path.endswith(".sh") else follower.makefile(source, paths.parent(path), {})
            with suppress(TooLongError, RecursionError):
                for text in makefile.commands(list(makefile.recipes)) if makefile else [source.excerpt()]:
                    shell.child().execute(text)
            yield from run.commands
    dockerfiles = repository.judged(repository.matching(lambda name: "Dockerfile" in name))
    for folder in dict.fromkeys(map(paths.parent, dockerfiles)):
        page = repository.peek(paths.join(folder, "README.md"), _whole)
        for block in shell_blocks(page) if page and _MAKES_IMAGES.search(page.text) else ():
            yield from unfollowed_commands(Script(block.text, "", paths.join(CHECKOUT, folder)))


def _whole(source: Source) -> Source:
    return source


class _Follower:
    def __init__(self, repository: Repository, finders: Sequence[ScriptFinder] = ()) -> None:
        self._repository = repository
        self._finders = finders

    def follow(self, shell: Shell, command: Command) -> None:
        program, argv = command.program, command.argv
        if program in ("make", "gmake") or argv[0] == "${MAKE}":
            self._make(shell, command)
        elif argv[0] in (".", "source") and len(argv) > 1:
            self._script(shell, command, argv[1:], is_sourced=True)
        elif program in SHELLS | POWERSHELLS:
            operands = split_arguments(argv, ("-o", "-O"), stop_at_operand=True).operands
            self._script(shell, command, argv[-1:] if program in POWERSHELLS else operands)
        else:
            self._script(shell, command, argv, needs_shebang=True)
            for text, directory in (each for find in self._finders for each in find(self._repository, command)):
                if shell.can_enter(name := f"{text.source.path} {text.anchors[0]}"):
                    inner = shell.child(name, ())
                    inner.directory, inner.variables = directory, inner.variables | dict(command.environment)
                    inner.execute(text)

    def _find(self, command: Command, word: str) -> str | None:
        return next(filter(self._repository.has, command.origins(word)), None)

    def _script(
        self,
        shell: Shell,
        command: Command,
        argv: tuple[str, ...],
        *,
        is_sourced: bool = False,
        needs_shebang: bool = False,
    ) -> None:
        if not argv:
            return
        word = argv[0].replace("\\", "/")
        # Only an image has files of the repository on its path.
        folders = () if command.script.layout.is_checkout else _ON_PATH
        places = [f"{folder}/{word}" for folder in folders] if needs_shebang and "/" not in word else [word]
        location, path = next(((place, path) for place in places if (path := self._find(command, place))), ("", ""))
        if not path or not shell.can_enter(path):
            return
        if (
            needs_shebang
            and not path.endswith((".sh", ".ps1"))
            and not _SHEBANG.match(self._repository.first_line(path))
        ):
            return
        if source := self._repository.load(path, _whole):
            inner = shell.child(path, argv[1:] if argv[1:] or not is_sourced else None)
            inner.variables |= {name: value for name, value in command.environment.items() if name.isidentifier()}
            inner.variables["0"] = command.locate(location)
            inner.execute(source.excerpt(), Dialect.POWERSHELL if path.endswith(".ps1") else Dialect.POSIX)
            if is_sourced:
                shell.adopt(inner)

    def _make(self, shell: Shell, command: Command) -> None:
        arguments = split_arguments(command.argv, _MAKE_VALUES)
        command = replace(command, directory=command.locate(arguments.last("-C", "--directory") or "."))
        names = arguments.all("-f", "--file", "--makefile") or MAKEFILES
        path = next(filter(None, (self._find(command, name) for name in names)), None)
        source = self._repository.load(path, _whole) if path else None
        if source is None or arguments.has("-n", "--dry-run", "--version"):
            return
        overrides = {match[1]: match[2] for word in arguments.operands if (match := ASSIGNMENT.fullmatch(word))}
        inherited = {name: value.replace("$", "$$") for name, value in command.environment.items()}
        makefile = self.makefile(
            source, paths.parent(source.path), inherited | {"CURDIR": command.directory}, overrides
        )
        goals = [word for word in arguments.operands if "=" not in word and not word.isdigit()] or [
            makefile.default_goal
        ]
        if shell.can_enter(call := f"{path} {goals}"):
            exported = {name: makefile.expand(f"$({name})") for name in makefile.exported}
            for line in makefile.commands(goals):
                inner = shell.child(call, ())
                inner.directory = command.directory
                inner.variables |= {**command.environment, **exported, **overrides}
                inner.execute(line)

    def makefile(
        self, source: Source, folder: str, variables: dict[str, str], overrides: dict[str, str] | None = None
    ) -> Makefile:
        makefile = Makefile(variables | {"MAKE": "make"}, overrides=overrides or {})
        reading, seen = [makefile.read(source)], {source.path}
        while reading:
            included = next(reading[-1], None)
            if included is None:
                reading.pop()
            elif (path := paths.join(folder, included)) not in seen and len(seen) < _MAX_INCLUDES:
                seen.add(path)
                if other := self._repository.peek(path, _whole):
                    reading.append(makefile.read(other))
        return makefile
