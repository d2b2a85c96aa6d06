"""GitHub workflows and actions."""

from auditor.platforms.contract import Platform
from auditor.platforms.github.workflows import read

GITHUB = Platform(read)
