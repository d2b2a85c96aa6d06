"""How a Python project is installed and tried."""

from collections.abc import Iterator

from auditor.ecosystems.python.replay import absences, checks, commands, managers, settings, setups, tasks
from auditor.ecosystems.replaying import RecipeContext, Replayer


def _index_files(context: RecipeContext) -> Iterator[str]:
    for manifest in context.project.manifests:
        yield manifest.path
        yield from (lock.path for lock in manifest.locks if lock.path.endswith(".txt"))
    yield from map(context.path, ("pyproject.toml", "uv.toml"))


REPLAYER = Replayer(
    commands.steps_of,
    setups.default_setup,
    checks.default_checks,
    settings.user_settings,
    _index_files,
    task_commands=tasks.task_commands,
    suffices=setups.suffices,
    completed=managers.completed,
    brings_runtime=managers.brings_runtime,
    has_one_environment=True,
    missing_module=r"(?:Error|python[\d.]*): No module named '?([\w.]+)",
    explain_absence=absences.explain,
    wrong_command=r"error: unrecognized arguments|ERROR: file or directory not found|Start directory is not importable"
    r"|but settings are not configured|import file mismatch|ImportPathMismatchError"
    r"|attempted relative import (?:with no known|beyond top)|No such option|no such option|unexpected argument '",
)
