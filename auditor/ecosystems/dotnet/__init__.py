"""NuGet."""

from auditor.ecosystems.contract import Ecosystem
from auditor.ecosystems.dotnet.installs import interpret
from auditor.ecosystems.dotnet.projects import is_manifest, read, resolve

DOTNET = Ecosystem(
    "dotnet", is_manifest, read, {"dotnet": interpret}, ("packages.lock.json",), purl_type="nuget", resolve=resolve
)
