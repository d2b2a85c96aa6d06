"""Which indexes the user's Python tools take."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress

from auditor.ecosystems.probing import ask
from auditor.ecosystems.python.replay.managers import CONDA_PROGRAMS
from auditor.ecosystems.replaying import TOOL_PYTHON, UserSettings

# pip knows its own default index, and the user's files and variables.
_ASK_PIP = """
import glob, json, os, sys
sys.path += glob.glob(os.path.dirname(os.__file__) + "/ensurepip/_bundled/pip*.whl")
sys.path += glob.glob("/usr/share/python-wheels/pip*")
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
options = create_command("install").parse_args([])[0]
storage = "https://" + PyPI.file_storage_domain if options.index_url == PyPI.simple_url else ""
print(json.dumps([options.index_url, options.extra_index_urls, storage]))
"""


def user_settings(programs: Mapping[str, str]) -> UserSettings:
    variables = {
        name: value
        for name in ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_EXTRA_INDEX_URL")
        if (value := os.environ.get(name))
    }
    addresses = re.findall(r"https?://\S+", " ".join(variables.values()))
    files = {}
    with suppress(ValueError, IndexError):
        main, others, storage = json.loads(ask(programs.get(TOOL_PYTHON), "-I", "-c", _ASK_PIP).splitlines()[-1])
        others = [each for each in others if each.startswith("http")]
        variables |= {"PIP_INDEX_URL": main} | ({"PIP_EXTRA_INDEX_URL": " ".join(others)} if others else {})
        addresses += [main, *others, storage]
        # `uv pip` does not read pip's settings. A lock of uv's own names its index, so the table is for `uv pip` alone.
        if not storage and not variables.keys() & {"UV_DEFAULT_INDEX", "UV_INDEX_URL"}:
            files[".config/uv/uv.toml"] = (
                f"[pip]\nindex-url = {json.dumps(main)}\nextra-index-url = {json.dumps(others)}\n"
            )
    for program in filter(None, map(programs.get, CONDA_PROGRAMS)):
        addresses += re.findall(r'https?://[^\s"]+', ask(program, "info", "--json"))
        addresses += re.findall(r'https?://[^\s"]+', ask(program, "config", "list", "--all", "channel_alias"))
    return UserSettings(addresses, variables | {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_RETRIES": "2"}, files)
