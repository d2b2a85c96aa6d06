"""What a replay takes from the Node commands of a job, a script or a page."""

from collections.abc import Iterator

from auditor.ecosystems.node.replay import scripts
from auditor.ecosystems.node.replay.managers import MANAGERS, package_name
from auditor.ecosystems.replaying import RecipeContext, ReplayStep, StepKind
from auditor.model import paths
from auditor.model.commands import Command
from auditor.syntax.arguments import Arguments, split_arguments
from auditor.syntax.variables import is_known

_VALUES = "--prefix --cwd --dir -C --omit --only --registry --loglevel --cache --network-timeout --filter -F -w".split()
_INSTALLS = ("install", "i", "ci", "clean-install", "add")
_INSTALLS_AND_TESTS = {"it": "install", "install-test": "install", "cit": "ci", "install-ci-test": "ci"}
_REPORTS_COVERAGE = ("codecov", "coveralls", "codeclimate-test-reporter")


def steps_of(context: RecipeContext, command: Command) -> Iterator[ReplayStep]:
    # A script is replayed by its name, and not by the commands in it.
    if paths.basename(command.site.span.path) == "package.json":
        return
    program, words = command.program, [command.program, *command.argv[1:]]
    arguments = split_arguments(words, _VALUES)
    verb, *names = arguments.operands or ("",)
    if arguments.has("--version", "-v", "--help"):
        return
    if (verb if program == "npx" else program) in scripts.RUNNERS or (program == "node" and arguments.has("--test")):
        yield context.stated(StepKind.TESTS, command, words)
    elif program not in MANAGERS:
        return
    elif program == "npm" and verb in _INSTALLS_AND_TESTS:
        yield context.stated(StepKind.INSTALL, command, ["npm", _INSTALLS_AND_TESTS[verb]])
        yield context.stated(StepKind.TESTS, command, ["npm", "test"])
    elif (verb in _INSTALLS and not names) or (program == "yarn" and not verb):
        if not arguments.has("-g", "--global", "--package-lock-only", "--lockfile-only"):
            yield context.stated(StepKind.INSTALL, command, words)
    elif verb in _INSTALLS or verb == "global":
        yield from _additions(context, command, arguments, names[1:] if verb == "global" else names)
    else:
        yield from _script(context, command, words, verb, names)


def _script(
    context: RecipeContext, command: Command, words: list[str], verb: str, names: list[str]
) -> Iterator[ReplayStep]:
    name = names[0] if verb in ("run", "run-script", "exec") and names else {"t": "test"}.get(verb, verb)
    if scripts.runs_tests(context, name) or (name in scripts.RUNNERS and command.program != "npm"):
        yield context.stated(StepKind.TESTS, command, words)
    elif scripts.builds(context, name):
        yield context.stated(StepKind.PREPARE, command, words)


def _additions(
    context: RecipeContext, command: Command, arguments: Arguments, named: list[str]
) -> Iterator[ReplayStep]:
    """Under a condition, they are for one leg of a matrix. A page adds the published package."""
    if command.is_conditional or command.script.is_conditional or not all(map(is_known, named)):
        return
    is_global = arguments.has("-g", "--global") or "global" in arguments.operands
    for each in named if is_global else ():
        if package_name(each) in MANAGERS and package_name(each) != "npm":
            yield context.stated(StepKind.TOOL, command, ["npm", "install", "--global", each])
    others = (*MANAGERS, *_REPORTS_COVERAGE, "corepack", context.project.name)
    wanted = [each for each in named if package_name(each) not in others]
    if wanted and is_global:
        yield context.stated(StepKind.ADD, command, ["npm", "install", "--global", *wanted])
    elif wanted == named:
        yield context.stated(StepKind.ADD, command, [command.program, *command.argv[1:]])
