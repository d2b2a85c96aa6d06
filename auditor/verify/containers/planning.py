"""Whether a replay runs in a container, and the plan that it then follows."""

from msgspec import Struct, field
from msgspec.structs import replace

from auditor.ecosystems.replaying import ReplayStep, StepKind
from auditor.model.inventory import Inventory
from auditor.model.prose import code
from auditor.model.settings import ReplaySettings
from auditor.repository.files import Repository
from auditor.verify.containers.choice import choose
from auditor.verify.containers.definition import ContainerOptions, Definition
from auditor.verify.containers.engine import ENGINES, Engine, find_engine
from auditor.verify.network import Access
from auditor.verify.plan import ReplayPlan
from auditor.verify.services.planning import ServicePlan
from auditor.verify.toolchain import Toolchain


class ContainerPlan(Struct):
    definition: Definition
    engine: Engine | None
    why: str
    """Why a container is used: a clause that follows "because"."""
    obstacle: str = ""
    is_asked_for: bool = False

    # What the runs came upon.
    bases: dict[str, str] = field(default_factory=dict)
    local_bases: list[str] = field(default_factory=list)
    images: list[str] = field(default_factory=list)
    """The id of each run's image. No two builds without a cache share one, so it is never compared."""
    remarks: list[str] = field(default_factory=list)


def plan_container(
    repository: Repository, inventory: Inventory, options: ContainerOptions, why: str, *, is_dry: bool
) -> ContainerPlan | str:
    """Or why there is nothing to build. A simulation starts no container to try the engine."""
    definition = choose(repository, inventory, options)
    if isinstance(definition, str):
        return definition
    engine = find_engine([options.engine] if options.engine else ENGINES, repository.root, starts_one=not is_dry)
    if isinstance(engine, str):
        return ContainerPlan(definition, None, why, f"{code(definition.file)} needs a container engine. {engine}")
    return ContainerPlan(definition, engine, why)


def in_container(plan: ReplayPlan, definition: Definition, given: ReplaySettings) -> ReplayPlan:
    """The image brings the runtime and the packages, so of the plan for this machine little but the checks is left."""
    setup = plan.setup
    if given.setup is None and (definition.lifecycle or definition.copies or not definition.mount):
        setup = [
            ReplayStep(StepKind.INSTALL, text, f"{code(key)} in {code(definition.file)}")
            for key, text in definition.lifecycle
        ]
    elif given.setup is None:
        # This dev container installs nothing of the project. Its user would, as we do.
        setup = [replace(each, is_guess=True) for each in setup if each.kind is not StepKind.TOOL]
    return replace(
        plan,
        settings=replace(plan.settings, setup=[each.command for each in setup], allow_checks=()),
        setup=setup,
        runtimes={},
        tools=Toolchain(),
        access=Access(),
        services=ServicePlan(),
        left_out=list(plan.left_out),
    )
