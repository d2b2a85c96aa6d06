"""Whether an install leaves out a project's development packages."""

from enum import Enum, auto

from auditor.ecosystems.command_context import is_on
from auditor.model.commands import Command
from auditor.model.patterns import regex
from auditor.repository.files import Repository
from auditor.syntax.arguments import split_arguments

_INCLUDES = regex(r"(?i)include[= ]dev|prod(?:uction)?[= ]\W?false|--dev\b|--also|only=dev")


class Omits(Enum):
    """To blame a development package takes `NO`, and to blame its absence takes `YES`."""

    NO = auto()
    MAYBE = auto()
    """It depends on the tool's version, or on which of two settings wins."""
    YES = auto()


def development_omission(repository: Repository, install: Command) -> Omits:
    arguments, environment = split_arguments(install.argv, ("--omit", "--include", "--only")), install.environment
    if "dev" in arguments.all("--include") or arguments.last("--production") == "false":
        return Omits.NO
    is_production = environment.get("NODE_ENV") == "production"
    is_asked = (
        arguments.has("--production", "--prod")
        or "dev" in arguments.all("--omit")
        or arguments.last("--only") in ("prod", "production")
        or (is_production and install.tool in ("npm", "yarn"))
    )
    if is_asked:
        return Omits.MAYBE if _may_be_overruled(repository, install) else Omits.YES
    # These mean it to some tools or versions only.
    has_setting = is_on(install, "NPM_CONFIG_PRODUCTION", "NPM_CONFIG_OMIT", "YARN_PRODUCTION")
    return Omits.MAYBE if is_production or has_setting or arguments.has("-P", "--only") else Omits.NO


def _may_be_overruled(repository: Repository, install: Command) -> bool:
    if install.tool == "yarn" and repository.named(".yarnrc.yml"):
        return True
    settings = " ".join([install.text, *(f"{name}={value}" for name, value in install.environment.items())])
    files = repository.named(".npmrc", ".yarnrc")
    return bool(_INCLUDES.search(settings)) or any(repository.contains(path, _INCLUDES.pattern) for path in files)
