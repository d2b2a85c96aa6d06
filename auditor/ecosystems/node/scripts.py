"""The scripts of a package.json that a command runs."""

import posixpath
from collections.abc import Iterator

from auditor.model.commands import Command
from auditor.model.spans import Excerpt
from auditor.repository.files import Repository
from auditor.syntax.arguments import split_arguments
from auditor.syntax.json import parse_json

_FOLDERS = ("--prefix", "--cwd", "--dir", "-C")
_ELSEWHERE = ("-w", "--workspace", "--workspaces", "-ws", "--filter", "-F", "-r", "--recursive")
_BUILT_IN = frozenset(
    "install i ci add remove publish pack version exec dlx config cache audit update link init".split()
)


def scripts_run_by(repository: Repository, command: Command) -> Iterator[tuple[Excerpt, str]]:
    """Each with the folder that it runs in. A script of another workspace member is not followed."""
    if command.program not in ("npm", "yarn", "pnpm", "bun"):
        return
    arguments = split_arguments(command.argv, _FOLDERS)
    verb, name, *_ = (*arguments.operands, "", "")
    if verb not in ("run", "run-script"):
        is_script = verb in ("test", "start") if command.program == "npm" else verb not in _BUILT_IN
        name = verb if is_script else ""
    folder = command.locate(arguments.last(*_FOLDERS) or ".")
    path = next(filter(repository.has, command.origins(posixpath.join(folder, "package.json"))), "")
    if name and path and not arguments.has(*_ELSEWHERE) and (manifest := repository.load(path, parse_json)):
        hooks = (f"pre{name}", name, f"post{name}") if command.program == "npm" else (name,)
        yield from ((script.excerpt, folder) for each in hooks if (script := manifest["scripts"][each]).text)
