"""Which registry the user's npm takes."""

import json
from collections.abc import Mapping

from auditor.ecosystems.probing import ask
from auditor.ecosystems.replaying import UserSettings


def user_settings(programs: Mapping[str, str]) -> UserSettings:
    """In a file, because a variable would outrank the project's own `.npmrc`."""
    used = ask(programs.get("npm"), "config", "get", "registry").strip().rpartition("\n")[2]
    lines = ["audit=false", "fund=false", "update-notifier=false", "prefix=${HOME}/.local"]
    yarn, classic = [], ""
    if used.startswith("http"):
        lines.append(f"registry={used}")
        yarn = [f"npmRegistryServer: {json.dumps(used)}", "enableTelemetry: false"]
        classic = f"registry {json.dumps(used)}\ndisable-self-update-check true\n"
    return UserSettings([used], {}, {".npmrc": "\n".join(lines), ".yarnrc.yml": "\n".join(yarn), ".yarnrc": classic})
