"""Commands that install one version of a runtime."""

import re
from collections.abc import Iterator

from auditor.ecosystems.surroundings import Surroundings
from auditor.model.commands import Command
from auditor.model.facts import Fact
from auditor.model.runtimes import Claim, RuntimeClaim

SELECTORS = ("sdk", "curl", "wget", "n", "pyenv", "rbenv", "rvm", "rustup")
_SELECTS = {
    "java": r"sdk (?:install|default|use) java (\d\S*)|\b(?:openjdk|temurin|java)-?(\d+)-",
    "node": r"nodesource\.com/(?:setup|node)_(\d+)|^n (\d\S*)",
    "python": r"pyenv (?:install|global|local) (3\.\S+)|install .*\bpython(3\.\d+)\b",
    "ruby": r"(?:rbenv|rvm) (?:install|global|use) (\d\S*)",
    "rust": r"(?:rustup (?:default|install|toolchain install)|--default-toolchain) (1\.\S+)",
    "go": r"/go(1\.\d+)[\d.]*\.linux",
}


def selected_runtimes(around: Surroundings, command: Command) -> Iterator[Fact]:
    """Such a command may add one version among several, so it selects and contradicts nothing."""
    for runtime, pattern in _SELECTS.items():
        if match := re.search(pattern, command.text[:2000]):
            yield RuntimeClaim(runtime, match[match.lastindex or 0], Claim.JOB, command.site)
