"""What a replay will run, on which runtimes, with which inputs, and where it may connect."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from auditor.ecosystems.replaying import TOOL_PYTHON, ReplayStep, StepKind
from auditor.live.capture import THREAD_VARIABLES
from auditor.model import paths
from auditor.model.errors import UsageError
from auditor.model.inventory import Inventory
from auditor.model.prose import code
from auditor.model.settings import ReplaySettings
from auditor.repository.files import Repository
from auditor.resolution import Workspace, workspaces
from auditor.verify.clock import clock_files
from auditor.verify.network import Access, access_of
from auditor.verify.projects import chosen_recipes, left_out
from auditor.verify.recipes import Recipe, recipe_of
from auditor.verify.runtime_choice import RuntimeChoice, choose_runtime
from auditor.verify.services.planning import ServicePlan, plan_services
from auditor.verify.toolchain import OWN_PYTHON, Toolchain, toolchain_with
from auditor.verify.variables import from_examples

GIVEN = "your options or configuration"
# A command of the user's own calls for the runtime of these programs.
_RUNTIME_PROGRAMS = {
    "python": ("python", "python3", "pip"),
    "node": ("node", "npm", "npx"),
    "go": ("go",),
    "rust": ("cargo",),
}


class PlanRequest(Struct, frozen=True):
    settings: ReplaySettings
    epoch: str
    recorded_runtimes: Mapping[str, str] = field(default_factory=dict)
    may_install: bool = False
    progress: Callable[[str], None] = lambda text: None
    starts_services: bool = True
    only: tuple[str, str] | None = None
    """The ecosystem and the folder of the one project to take."""
    takes_defaults: bool = False
    """Whatever the project says."""
    programs: Sequence[str] = ()
    """To show in the sandbox, besides those that the steps start."""
    reports_tests: bool = True
    """Off against a record that has none, since to ask for them may change what a runner prints."""


class ReplayPlan(Struct):
    settings: ReplaySettings
    setup: list[ReplayStep]
    checks: list[ReplayStep]
    recipes: list[Recipe]
    runtimes: dict[str, RuntimeChoice]
    tools: Toolchain
    access: Access
    inputs: dict[str, str]
    """The variables of every command. They win over a step's own."""
    variable_origins: dict[str, str] = field(default_factory=dict)
    """Of those that come from the project."""
    left_out: list[str] = field(default_factory=list)
    reports_tests: bool = True
    services: ServicePlan = field(default_factory=ServicePlan)

    @property
    def spaces(self) -> list[Workspace]:
        return [each.space for each in self.recipes]

    @property
    def installed_files(self) -> set[str]:
        """The lists that set-up names, and the locks of the package managers that it runs."""
        found = set()
        for step in (each for each in self.setup if each.kind is StepKind.INSTALL):
            words = re.findall(r"[\w./+-]+", step.text)
            found |= {paths.join(step.directory, word) for word in words}
            locks = (lock for space in self.spaces for manifest in space.manifests for lock in manifest.locks)
            # `uv pip` does not read uv's lock.
            found |= {lock.path for lock in locks if lock.tool in words and "pip" not in words}
        return found

    @property
    def obstacles(self) -> list[str]:
        """Why it cannot start on this machine."""
        return [each.obstacle for each in self.runtimes.values() if each.obstacle] + self.services.obstacles


def fixed_inputs(epoch: str) -> dict[str, str]:
    seeds = {"PYTHONHASHSEED": "0", "SEED": "0"}
    return {"TZ": "UTC", "LC_ALL": "C.UTF-8", "SOURCE_DATE_EPOCH": epoch} | seeds | dict.fromkeys(THREAD_VARIABLES, "1")


def variations(inputs: Mapping[str, str]) -> list[tuple[str, dict[str, str]]]:
    """One input at a time. A small set may keep its order under one other seed, so there are several."""
    epoch = str(int(inputs["SOURCE_DATE_EPOCH"]) + 400 * 86400 + 3662)
    return [
        *(("time zone", {"TZ": each}) for each in ("Pacific/Chatham", "America/Adak")),
        ("locale", {"LC_ALL": "POSIX" if not Path("/usr/lib/locale/locale-archive").exists() else "de_DE.UTF-8"}),
        *(("hash order", {"PYTHONHASHSEED": each}) for each in ("1", "2", "3")),
        ("seed", {"SEED": "1"}),
        ("thread count", dict.fromkeys(THREAD_VARIABLES, "4")),
        ("build time", {"SOURCE_DATE_EPOCH": epoch}),
    ]


def plan_of(repository: Repository, inventory: Inventory, request: PlanRequest) -> ReplayPlan:
    """It has no steps if there is no project to take them from."""
    given, spaces = request.settings, list(workspaces(repository, inventory))
    drafts = chosen_recipes(repository, inventory, spaces, wants_checks=given.checks is None)
    drafts = [each for each in drafts if request.only in (None, (each.space.ecosystem, each.space.directory))]
    runtimes = _runtimes(repository, inventory, request, drafts)
    installed = {name: each.installed for name, each in runtimes.items() if each.installed}
    # Which environment of a task runner to take, and which tools, depends on the runtime.
    recipes = [
        recipe_of(
            repository,
            inventory,
            each.space,
            installed[each.space.ecosystem].numbers,
            takes_defaults=request.takes_defaults,
        )
        if each.space.ecosystem in installed
        else each
        for each in drafts
    ]
    setup = _steps(given.setup, StepKind.INSTALL, [step for each in recipes for step in each.setup])
    checks = _steps(given.checks, StepKind.TESTS, [step for each in recipes for step in each.checks])
    names = _programs_in([each.text for each in (*setup, *checks)]) | ({"npm", "npx"} if "node" in runtimes else set())
    tools = toolchain_with(installed, {*names, *request.programs}, repository.root)
    tools.visible.update(clock_files())
    tools.programs[TOOL_PYTHON] = OWN_PYTHON
    plan = ReplayPlan(
        replace(given, setup=[each.command for each in setup], checks=[each.command for each in checks]),
        setup,
        checks,
        recipes,
        runtimes,
        tools,
        access_of(given, recipes, tools),
        fixed_inputs(request.epoch),
        left_out=left_out(inventory, spaces, recipes) if given.checks is None else [],
        reports_tests=request.reports_tests,
    )
    if request.starts_services and checks:
        plan.services = plan_services(
            recipes, given, repository.root, may_install=request.may_install, progress=request.progress
        )
    if given.setup is None or given.checks is None:
        _add_variables(plan)
    plan.inputs |= given.variables
    if not plan.inputs["SOURCE_DATE_EPOCH"].isdecimal():
        raise UsageError("`SOURCE_DATE_EPOCH` is not a number of seconds.")
    return plan


def _steps(given: Sequence[str] | None, kind: StepKind, planned: list[ReplayStep]) -> list[ReplayStep]:
    if given is None:
        return list({each.command: each for each in planned}.values())
    return [ReplayStep(kind, text, GIVEN) for text in given]


def _programs_in(commands: Sequence[str]) -> set[str]:
    return {word for command in commands for word in re.findall(r"(?:^|[;&|(] *)([\w.+-]+)", command)}


def _runtimes(
    repository: Repository, inventory: Inventory, request: PlanRequest, drafts: list[Recipe]
) -> dict[str, RuntimeChoice]:
    given = request.settings
    programs = _programs_in([*(given.setup or ()), *(given.checks or ())])
    needed: dict[str, Recipe | None] = {name: None for name, own in _RUNTIME_PROGRAMS.items() if programs & set(own)}
    for draft in reversed(drafts):
        if given.setup is not None or not draft.replayer.brings_runtime(draft.setup):
            needed[draft.space.ecosystem] = draft
    if unknown := sorted(set(given.runtimes) - set(_RUNTIME_PROGRAMS)):
        raise UsageError(f"`--runtime` knows {', '.join(_RUNTIME_PROGRAMS)}, and not {code(unknown[0])}.")
    return {
        name: choose_runtime(
            name,
            inventory,
            needed_by.space.directory if (needed_by := needed.get(name)) else "",
            root=repository.root,
            job=needed_by.procedure.site if needed_by and needed_by.procedure else None,
            wanted=given.runtimes.get(name, ""),
            preferred=request.recorded_runtimes.get(name, ""),
            may_install=request.may_install,
            progress=request.progress,
        )
        for name in sorted({*needed, *given.runtimes})
    }


def _add_variables(plan: ReplayPlan) -> None:
    """A command that the user gives in place of ours gets the variables of the one that it replaces."""
    for recipe in plan.recipes:
        found = {name: (value, code(path)) for name, (value, path) in from_examples(recipe.context).items()}
        # A job that tests without compose shows that the tests do without its database.
        has_job = bool(recipe.procedure and recipe.procedure.job)
        for service in (each.service for each in plan.services.servers if each.service.is_from_job or not has_job):
            found |= {name: (value, f"the file that has {service.title}") for name, value in service.variables}
        for step in recipe.checks[:1]:
            found |= {name: (value, step.origin) for name, value in step.variables.items()}
        for name, (value, origin) in found.items():
            plan.variable_origins[name] = origin
            plan.setup = [_with_default(each, name, value) for each in plan.setup]
            plan.checks = [_with_default(each, name, value) for each in plan.checks]


def _with_default(step: ReplayStep, name: str, value: str) -> ReplayStep:
    # To install under the tests' `NODE_ENV` or `PYTHONPATH` would be another install.
    if step.kind in (StepKind.TOOL, StepKind.ADD) or (step.kind is StepKind.INSTALL and step.origin != GIVEN):
        return step
    return replace(step, variables={name: value, **step.variables})
