"""Scripts that run a program which no package of the project brings, and steps that run a script which is not there."""

import re
from collections.abc import Iterator

from auditor.ecosystems.absent_files import AbsenceProof
from auditor.ecosystems.node.projects import NodePackage
from auditor.ecosystems.node.steps import PackageRuns, ScriptStep, program_packages
from auditor.model import paths
from auditor.model.commands import Command
from auditor.model.facts import Site
from auditor.model.fixes import Fix
from auditor.model.obstacles import LIKELY, FailingStep
from auditor.model.prose import code

_GLOBAL = r"(?m)^.*(?: -g\b|--global|\bglobal add|location=global|volta install|nodePackages).*"
# With no lock to ask, these may come with another package.
_OFTEN_BROUGHT = ("esbuild", "eslint", "jest", "rollup", "sass", "webpack", "webpack-dev-server", "vite", "tsc")
_BRINGS_TOOLS = r"(?i)scripts|cli|kit|mix|encore|webpacker|preset|config|build|tool|nuxt|astro|gatsby|^vite|^tsup"


def undeclared_programs(runs: PackageRuns, package: NodePackage, steps: list[ScriptStep]) -> Iterator[FailingStep]:
    known, reported = program_packages(), set()
    for step in (each for each in steps if "npx" not in each.wrappers):
        for program in (*step.wrappers, step.argv[0]):
            if program in known and program not in reported and _lacks(runs.proof, package, program, known[program]):
                reported.add(program)
                name = known[program][0]
                message = (
                    f"The script {code(str(step.script.route[-1]))} runs {code(program)}, and no dependency brings it. "
                    "It works only where someone has installed it globally."
                )
                fix = Fix(f"Add {code(name)} to `devDependencies`, or to `dependencies` if production runs it.")
                attempts = runs.attempts(package, program)
                yield FailingStep(Site(step.script.span), name, message, fix, LIKELY, attempts, True, since="0.3.0")


def _lacks(proof: AbsenceProof, package: NodePackage, program: str, names: list[str]) -> bool:
    # A fork has the name in its own, as a rule.
    if any(name in each for each in package.declared for name in names if not each.startswith("@types/")):
        is_plugin = all(re.search(r"plugin|loader|config|preset", each) for each in package.declared if program in each)
        if not is_plugin or not package.declared.isdisjoint(names) or not package.locks:
            return False
    if any(lock.packages is None or any(map(lock.holds, names)) for lock in package.locks):
        return False
    if (
        not package.locks
        and program in _OFTEN_BROUGHT
        and any(re.search(_BRINGS_TOOLS, each) for each in package.declared)
    ):
        return False
    # A package manager puts the programs of each folder above on the path.
    above = (paths.join(each, "package.json") for each in paths.upwards(package.project.directory))
    named = "|".join(map(re.escape, names))
    if proof.repository.listing.prefix or any(proof.repository.contains(path, rf'"(?:{named})" *:') for path in above):
        return False
    return not package.project.workspace and not any(name in line for line in proof.mentions(_GLOBAL) for name in names)


def absent_scripts(runs: PackageRuns, package: NodePackage) -> Iterator[FailingStep]:
    proof, scripts = runs.proof, package.root["scripts"]
    for command in runs.of(package, "npm", "pnpm"):
        name = _script_of(command)
        if not name or name in scripts or proof.context.find(command, "package.json") != package.project.path:
            continue
        is_set_otherwise = proof.repository.contains(command.site.owner, r"(?i)if.present|set-script|npm_config_")
        if is_set_otherwise or proof.context.changed_by(command, ("package.json",)) or not proof.is_decisive(command):
            continue
        message = f"{code(command.text, 80)} needs a script {code(name)}, which {code(package.project.path)} lacks."
        fix = Fix("Add the script, or correct or remove the step.")
        # Code that is not followed may have written another manifest there.
        yield FailingStep(command.site, name, message, fix, LIKELY, (proof.attempt(command.site),), since="0.3.0")


def _script_of(command: Command) -> str:
    """Only where no option may send it elsewhere, or let it pass."""
    match = re.fullmatch(r"p?npm (?:run(?:-script)? (?!env\b)(\w[\w:.-]*)|(test))(?: -- .*)?", command.text)
    return match[1] or match[2] if match else ""
