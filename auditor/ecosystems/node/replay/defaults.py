"""How to install and try a Node project that does not say."""

from collections.abc import Mapping, Sequence

from auditor.ecosystems.node.replay import scripts
from auditor.ecosystems.node.replay.managers import MANAGERS, locking_managers, manager_of
from auditor.ecosystems.replaying import ImportFailure, RecipeContext, ReplayStep, StepKind
from auditor.model.prose import code
from auditor.syntax.arguments import split_arguments

_LOCKED = {
    "npm": "npm ci",
    "pnpm": "pnpm install --frozen-lockfile",
    "yarn": "yarn install --frozen-lockfile",
    "bun": "bun ci",
}


def default_setup(context: RecipeContext, checks: Sequence[ReplayStep]) -> list[ReplayStep]:
    tool = manager_of(context)
    lock = next((each for each in context.project.manifests[0].locks if each.tool == tool and each.committed), None)
    if lock:
        steps = [context.guess(StepKind.INSTALL, _LOCKED[tool].split(), f"the lock is {code(lock.path)}")]
    else:
        steps = [context.guess(StepKind.INSTALL, [tool, "install"], "there is no lock")]
    has_tests = any(each.kind is StepKind.TESTS for each in checks)
    if has_tests and scripts.builds(context, "build") and _entry(context) and not _has_entry(context):
        steps.append(context.guess(StepKind.PREPARE, [tool, "run", "build"], "its entry point is built"))
    return steps


def _entry(context: RecipeContext) -> str:
    manifest = scripts.manifest_of(context)
    exported = (each.text for each in manifest["exports"].walk() if each.text.endswith("js"))
    return manifest["main"].text or next(exported, "")


def _has_entry(context: RecipeContext) -> bool:
    entry = _entry(context) or "index.js"
    return any(context.has(entry + ending) for ending in ("", ".js", "/index.js"))


def default_checks(context: RecipeContext) -> list[ReplayStep]:
    for name in ("test", "test:unit", "unit", "test:node", "test-node", "test:ci", "mocha", "jest"):
        if scripts.runs_tests(context, name):
            words = [manager_of(context), "run", name]
            return [context.guess(StepKind.TESTS, words, f"{code(context.project.path)} has this script")]
    return smoke_checks(context)


def smoke_checks(context: RecipeContext) -> list[ReplayStep]:
    if scripts.builds(context, "build"):
        return [_build(context)]
    if not _has_entry(context):
        return []
    # An application may start to serve when it is loaded.
    if scripts.manifest_of(context)["type"].text == "module":
        entry = scripts.manifest_of(context)["name"].text if not _entry(context) else ""
        target = ascii(entry if entry and not context.has("index.js") else "./" + (_entry(context) or "index.js"))
        text = f"import({target}).then(() => process.exit(0))"
    else:
        text = f"require({'./' + _entry(context).removeprefix('./')!a}); process.exit(0)"
    return [context.guess(StepKind.SMOKE, ["node", "-e", text], "it can at least be loaded")]


def _build(context: RecipeContext) -> ReplayStep:
    return context.guess(StepKind.SMOKE, [manager_of(context), "run", "build"], "it can be built")


def suffices(context: RecipeContext, steps: Sequence[ReplayStep]) -> bool:
    """Test tools are development packages."""
    for step in (each for each in steps if each.kind is StepKind.INSTALL):
        arguments = split_arguments(step.argv, ("--omit", "--only"))
        if (
            arguments.has("--production", "--prod", "--omit", "--only")
            or step.variables.get("NODE_ENV") == "production"
        ):
            return False
        if locking_managers(context) and step.argv[0] not in locking_managers(context):
            return False
    return True


def completed(context: RecipeContext, steps: list[ReplayStep]) -> list[ReplayStep]:
    """One install, no test runner that a script already runs, and the build of an application."""
    installs = [each for each in steps if each.kind is StepKind.INSTALL]
    first = {each.directory: each for each in reversed(installs)}
    steps = [each for each in steps if each.kind is not StepKind.INSTALL or each is first[each.directory]]
    if any(each.kind is StepKind.TESTS and each.argv[0] in MANAGERS for each in steps):
        steps = [each for each in steps if each.kind is not StepKind.TESTS or each.argv[0] in MANAGERS]
    # The tests of an application can pass where its bundler cannot start.
    is_built = any("build" in each.argv for each in steps)
    if (
        not _entry(context)
        and scripts.builds(context, "build")
        and not is_built
        and any(each.kind.is_check for each in steps)
    ):
        steps.append(_build(context))
    return steps


def explain_absence(context: RecipeContext, module: str, installed: Mapping[str, str]) -> ImportFailure | None:
    if module.startswith((".", "/")):
        return None
    if module.startswith("node:"):
        return ImportFailure("runtime", f"It imports {code(module)}, which this Node does not have.")
    name = "/".join(module.split("/")[: 2 if module.startswith("@") else 1])
    if name in installed:
        return ImportFailure(
            "changed package", f"It imports {code(module)}, which {code(name)} {installed[name]} lacks."
        )
    if any(each.name == name for each in context.project.manifests[0].dependencies):
        sentence = f"It imports {code(module)}, which {code(context.project.path)} declares and set-up left out."
        return ImportFailure("not installed", sentence, default_setup(context, ())[0].command)
    return ImportFailure("undeclared package", f"It imports {code(module)}, which set-up did not install. Declare it.")
