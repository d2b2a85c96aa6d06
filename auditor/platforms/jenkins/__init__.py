"""Jenkins pipelines."""

from auditor.platforms.contract import Platform
from auditor.platforms.jenkins.pipelines import read

JENKINS = Platform(read)
