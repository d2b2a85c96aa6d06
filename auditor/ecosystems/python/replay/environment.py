"""The empty virtual environment that every replay with a Python starts from."""

from auditor.ecosystems.python.replay.managers import tool_step
from auditor.ecosystems.replaying import ReplayStep, StepKind

_ORIGIN = "our default, as every Python project gets an environment of its own"


def environment_steps(python: str) -> list[ReplayStep]:
    """For a version of Python, if there is one."""
    if not python:
        return []
    if python.startswith("2."):
        # It has no `venv`, and later releases of virtualenv have dropped it.
        made = ReplayStep(StepKind.TOOL, 'virtualenv --quiet --python python "$VIRTUAL_ENV"', _ORIGIN)
        return [tool_step("virtualenv<20.22", _ORIGIN), made]
    return [ReplayStep(StepKind.TOOL, 'python -m venv "$VIRTUAL_ENV"', _ORIGIN)]
