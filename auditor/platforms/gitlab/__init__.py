"""GitLab CI."""

from auditor.platforms.contract import Platform
from auditor.platforms.gitlab.pipelines import read

GITLAB = Platform(read)
