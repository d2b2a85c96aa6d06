"""Installs a Python project as of an earlier day, with uv."""

import re
from collections.abc import Iterator, Sequence

from auditor.ecosystems.python.recovery import installing, locking, own_locks, remedies
from auditor.ecosystems.recovering import Recoverer
from auditor.ecosystems.replaying import RecipeContext


def _named_runtimes(context: RecipeContext) -> Iterator[str]:
    metadata = "\n".join(map(context.text, ("setup.py", "setup.cfg", "pyproject.toml")))
    yield from re.findall(r"Programming Language :: Python :: (\d\.\d+)", metadata)
    environments = re.search(r"(?m)^env_?list *=(.*(?:\n[ \t].*)*)", context.text("tox.ini"))
    yield from (
        f"3.{minor}" for minor in re.findall(r"(?:py|[{,] ?)3\.?(\d\d?)\b", environments[1] if environments else "")
    )


def _manifest_of(names: Sequence[str]) -> tuple[str, str]:
    return "requirements.txt", "".join(f"{name}\n" for name in names)


RECOVERER = Recoverer(
    installing.install,
    remedies.remedy,
    locking.locking,
    _manifest_of,
    oldest_runtime=(3, 6),
    bound_form="{name}<{version}",
    named_runtimes=_named_runtimes,
    own_locking=own_locks.own_locking,
    programs=("uv",),
    brought_along=("pip", "setuptools", "wheel"),
)
