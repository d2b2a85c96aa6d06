"""Scripts that run a development tool after an install that left those out."""

import re
from collections.abc import Iterator

from auditor.ecosystems.node.installs import PROGRAMS
from auditor.ecosystems.node.omissions import Omits, development_omission
from auditor.ecosystems.node.peers import OLD_NPM
from auditor.ecosystems.node.projects import NodePackage
from auditor.ecosystems.run_state import is_on_plain_base
from auditor.ecosystems.survey import Survey, is_tolerated
from auditor.model.commands import Command
from auditor.model.fixes import Fix
from auditor.model.obstacles import LIKELY, FailingStep
from auditor.model.prose import code
from auditor.syntax.json import parse_json

_COPIES_MODULES = (
    r"(?i)(?:COPY|ADD|mount).{0,200}node_modules|download-artifact"
    r"|--from=\S+ (?:--\S+ )*(?:\.|(?:/usr/src|/home/node|/opt)?/[\w-]+)/? "
)
_IN_BASE = {"node", "npm", "npx", "yarn", "pnpm"}
_PACKAGES = PROGRAMS | {"vue-cli-service": "@vue/cli-service", "babel": "@babel/cli"}


def omitted_tools(survey: Survey, package: NodePackage) -> Iterator[FailingStep]:
    project = package.project
    if project.workspace or survey.context.members(project):
        return
    tools = set(package.root["devDependencies"].keys()) - set(package.root["dependencies"].keys()) - _IN_BASE
    installs = [survey.command_at(each.site) for each in survey.attempts([project.path])]
    for install in filter(None, installs):
        if development_omission(survey.repository, install) is not Omits.YES:
            continue
        earlier = {id(each) for each in survey.context.before(install)}
        # Any other install before the tool may bring it.
        if any(each and id(each) in earlier for each in installs) or _may_have_modules(survey, install):
            continue
        is_edited = survey.repository.contains(install.site.owner, "set-script")
        if is_edited or survey.context.changed_by(install, ("package.json",)):
            continue
        for command in survey.context.after(install):
            if re.match(r"(?:npm|yarn|pnpm) (?:ci|i|install|add|global)\b|yarn(?: -|$)", command.text):
                break
            name = _PACKAGES.get(command.program, command.program)
            if name not in tools or command.site.span.path != project.path or command.is_conditional:
                continue
            if not is_tolerated(command) and not _is_named_before(survey, command, name):
                yield from _fault(survey, package, install, command, name)
                break


def _may_have_modules(survey: Survey, install: Command) -> bool:
    """From another stage or job."""
    return survey.repository.contains(install.site.owner, _COPIES_MODULES)


def _is_named_before(survey: Survey, command: Command, name: str) -> bool:
    """As by a global install."""
    words = (word for each in survey.context.before(command) for word in each.argv[1:])
    return any(word == name or word.startswith(f"{name}@") for word in words)


def _fault(survey: Survey, package: NodePackage, install: Command, tool: Command, name: str) -> Iterator[FailingStep]:
    lock = next((each for each in package.project.manifests[0].locks if each.tool == install.tool == "npm"), None)
    root = survey.repository.peek(lock.path, parse_json) if lock else None
    entry = root and (root["packages"][f"node_modules/{name}"] or root["dependencies"][name])
    # Another package may need it in order to run.
    if entry and not entry["dev"].is_true:
        return
    is_proved = bool(entry) and is_on_plain_base(install) and not tool.script.is_conditional
    message = (
        f"{code(install.text, 80)} leaves out `devDependencies` here, and a script of {code(package.project.path)} "
        f"then runs {code(tool.program)}, which is one of them."
    )
    advice = "Install all packages and build, and only then prune those for development."
    if name == "husky":
        advice = "Let the script go on without it, as `husky || true` does."
    # npm 6 leaves `prepare` out of such an install.
    case = "" if is_proved and not survey.repository.contains(install.site.owner, OLD_NPM) else LIKELY
    yield FailingStep(install.site, name, message, Fix(advice), case, (survey.attempt(install.site),))
