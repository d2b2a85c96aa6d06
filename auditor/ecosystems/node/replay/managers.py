"""The package manager that a Node project's steps take for granted."""

import re

from auditor.ecosystems.node.replay.scripts import manifest_of
from auditor.ecosystems.replaying import RecipeContext, ReplayStep, StepKind
from auditor.model.prose import code

MANAGERS = ("npm", "yarn", "pnpm", "bun")
# The last release series of pnpm that writes each version of its lock.
_PNPM_FOR_LOCK = {"5.3": "6", "5.4": "7", "6.0": "8", "6.1": "8", "9.0": "10"}
_YARN_FOR_LOCK = {"4": "2", "5": "3", "6": "3"}


def package_name(spec: str) -> str:
    return spec[0] + spec[1:].partition("@")[0] if spec else ""


def manager_of(context: RecipeContext) -> str:
    declared = manifest_of(context)["packageManager"].text.partition("@")[0]
    return next((tool for tool in (declared, *locking_managers(context)) if tool in MANAGERS), "npm")


def locking_managers(context: RecipeContext) -> list[str]:
    """Of two locks one is a leftover, so the manager that the README and the scripts run most comes first."""
    locked = [lock.tool for lock in context.project.manifests[0].locks if lock.committed]
    text = context.text("README.md") + " ".join(each.text for each in manifest_of(context)["scripts"].values())
    return sorted(locked, key=lambda tool: -len(re.findall(rf"\b{tool} \w", text)))


def with_managers(context: RecipeContext, steps: list[ReplayStep]) -> list[ReplayStep]:
    asked = {package_name(each.argv[-1]): each for each in steps if each.kind is StepKind.TOOL}
    steps = [each for each in steps if each.kind is not StepKind.TOOL]
    used = dict.fromkeys(each.argv[0] for each in steps if each.argv and each.argv[0] in MANAGERS[1:])
    return [*filter(None, (_manager_step(context, name, asked.get(name)) for name in used)), *steps]


def _manager_step(context: RecipeContext, name: str, asked: ReplayStep | None) -> ReplayStep | None:
    def install(version: str, because: str) -> ReplayStep:
        # Yarn's later releases are published under another name.
        package = "@yarnpkg/cli-dist" if name == "yarn" and not version.startswith("1") else name
        return context.guess(StepKind.TOOL, ["npm", "install", "--global", f"{package}@{version}"], because)

    has_own_copy = name == "yarn" and re.search(r"(?m)^yarnPath:", context.text(".yarnrc.yml"))
    declared = re.match(rf"{name}@(\d[\w.-]*)", manifest_of(context)["packageManager"].text)
    if declared and not has_own_copy:
        return install(declared[1], "`packageManager` selects it")
    if asked:
        return asked
    if context.has_program(name):
        return None
    return install("1" if has_own_copy else _version_for_lock(context, name), f"this machine has no {code(name)}")


def _version_for_lock(context: RecipeContext, name: str) -> str:
    if name == "yarn":
        berry = re.search(r"(?m)^__metadata:\s+version: (\d+)", context.text("yarn.lock"))
        return _YARN_FOR_LOCK.get(berry[1], "4") if berry else "1"
    version = re.match(r"""lockfileVersion: ['"]?([\d.]+)""", context.text("pnpm-lock.yaml"))
    return _PNPM_FOR_LOCK.get(version[1], "latest") if version and name == "pnpm" else "latest"
