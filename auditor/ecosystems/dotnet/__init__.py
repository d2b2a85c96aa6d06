"""NuGet."""

from auditor.ecosystems.contract import Ecosystem
from auditor.ecosystems.dotnet.projects import is_manifest, read

DOTNET = Ecosystem(is_manifest, read)
