"""Releases whose own list of requirements uv refuses to read, and that the pip of their time took."""

import json

# uv passes over such a release in silence, and ends at one so old that it does not build.
# pandas asked for `pytz>=2011k`, which is no version by today's rules.
UNREADABLE = {
    "pandas": (
        "0.16.0 0.16.1 0.16.2 0.17.0 0.17.1 0.18.0 0.18.1 0.19.0 0.19.1 0.19.2 0.20.0 0.20.1 0.20.2 0.20.3 "
        "0.21.0 0.21.1 0.22.0 0.23.0 0.23.1 0.23.2 0.23.3 0.23.4 0.24.0 0.24.1 0.24.2",
        ["numpy", "python-dateutil", "pytz"],
    ),
}

# uv merges these settings with the project's and the user's.
SETTINGS_FILE = "recover/uv/uv.toml"
WITH_SETTINGS = "XDG_CONFIG_DIRS=~/recover"


def settings() -> str:
    return "".join(
        f'[[dependency-metadata]]\nname = "{name}"\nversion = "{version}"\nrequires-dist = {json.dumps(needs)}\n'
        for name, (versions, needs) in UNREADABLE.items()
        for version in versions.split()
    )
