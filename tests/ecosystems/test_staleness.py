"""stale-lockfile against the real tools, on locks that they generate."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.indexes import Index, serving
from tests.support import ROOT, findings, lacking, need, write

PACKAGES = {
    "alpha": (["1.0.0", "1.2.0", "2.0.0"], ["gamma"]),
    "beta": (["1.0.0"], []),
    "gamma": (["1.0.0"], []),
    "delta": (["1.0.0"], []),
}
BEFORE = {"alpha": ">=1.0.0 <2.0.0", "beta": ">=1.0.0"}
EDITS = {
    "none": BEFORE,
    "add": BEFORE | {"delta": ">=1.0.0"},
    "add what is held for another": BEFORE | {"gamma": ">=1.0.0"},
    "outgrow": BEFORE | {"alpha": ">=2.0.0"},
    "narrow": BEFORE | {"alpha": ">=1.1.0 <2.0.0"},
    "remove": {"alpha": BEFORE["alpha"]},
}


def pyproject(wanted, url):
    listed = json.dumps([name + spec.replace(" ", ",") for name, spec in wanted.items()])
    return {
        "pyproject.toml": f"""
            [project]
            name = "shop"
            version = "1.0.0"
            requires-python = ">=3.11"
            dependencies = {listed}
            [tool.poetry]
            package-mode = false
            source = [{{name = "local", url = "{url}/simple"}}]
            [tool.uv]
            index = [{{url = "{url}/simple", default = true}}]
            """
    }


def package_json(wanted, url):
    berry = (
        f"npmRegistryServer: {url}/npm\nunsafeHttpWhitelist: [127.0.0.1]\nenableTelemetry: "
        "false\nenableGlobalCache: false\n"
    )
    manifest = json.dumps({"name": "shop", "private": True, "dependencies": wanted})
    return {
        "package.json": manifest,
        ".npmrc": f"registry={url}/npm/\n",
        ".yarnrc": f'registry "{url}/npm/"\n',
        ".yarnrc.yml": berry,
    }


def cargo_toml(wanted, url):
    lines = "".join(f'{name} = "{spec.replace(" ", ", ")}"\n' for name, spec in wanted.items())
    files = {
        "Cargo.toml": f'[package]\nname = "shop"\nversion = "1.0.0"\n[dependencies]\n{lines}',
        "src/main.rs": "",
        ".cargo/config.toml": '[source.crates-io]\nreplace-with = "here"\n[source.here]\ndirectory = "vendor"\n',
    }
    for name, (versions, needs) in PACKAGES.items():
        for version in versions:
            needed = "".join(f'{each} = "1"\n' for each in needs)
            crate = f'[package]\nname = "{name}"\nversion = "{version}"\n[dependencies]\n{needed}'
            parts = {"Cargo.toml": crate, "src/lib.rs": "", ".cargo-checksum.json": '{"files": {}, "package": "00"}'}
            files |= {f"vendor/{name}-{version}/{path}": text for path, text in parts.items()}
    return files


# The manifest, the program, how it makes a lock, and how it checks one.
TOOLS = {
    "uv": (pyproject, "uv", "lock", "lock --check"),
    "poetry": (pyproject, "poetry", "lock", "check --lock"),
    "npm": (package_json, "npm", "install --package-lock-only", "ci"),
    "pnpm": (package_json, "pnpm/bin/pnpm.cjs", "install --lockfile-only", "install --frozen-lockfile"),
    "yarn 1": (package_json, "yarn/bin/yarn.js", "install", "install --frozen-lockfile"),
    "yarn berry": (package_json, "@yarnpkg/cli-dist/bin/yarn.js", "install --no-immutable", "install --immutable"),
    "cargo": (cargo_toml, "cargo", "generate-lockfile --offline", "metadata --locked --offline"),
}


def start_of(program):
    if "/" not in program:
        return [need(program)]
    script = ROOT / ".ci/node/node_modules" / program
    return [need("node"), script] if script.exists() else lacking("run `npm ci` in .ci/node")


@pytest.mark.parametrize("tool", TOOLS)
def test_a_lock_is_stale_exactly_when_its_own_tool_refuses_it(tool, tmp_path):
    manifest, program, make, check = TOOLS[tool]
    start, index = start_of(program), Index()
    for name, (versions, needs) in PACKAGES.items():
        for version in versions:
            index.publish(name, version, needs)
    homes = dict.fromkeys(
        ("XDG_CACHE_HOME", "XDG_DATA_HOME", "npm_config_cache", "YARN_GLOBAL_FOLDER"), str(tmp_path / "cache")
    )
    quiet = {
        "npm_config_audit": "false",
        "npm_config_update_notifier": "false",
        "YARN_DISABLE_SELF_UPDATE_CHECK": "true",
    }
    variables = os.environ | homes | (quiet if tool != "yarn berry" else {})
    variables |= {"UV_PYTHON": sys.executable, "POETRY_VIRTUALENVS_CREATE": "false", "POETRY_KEYRING_ENABLED": "false"}

    def run(root, words):
        return subprocess.run([*start, *words.split()], cwd=root, env=variables, capture_output=True, text=True)

    with serving(index.answer) as server:
        made = run(write(tmp_path / "locked", manifest(BEFORE, server.url)), make)
        assert made.returncode == 0, made.stdout + made.stderr
        ours, theirs = {}, {}
        for edit, wanted in EDITS.items():
            copy = shutil.copytree(
                tmp_path / "locked", tmp_path / edit.replace(" ", "-"), ignore=shutil.ignore_patterns("node_modules")
            )
            ours[edit] = bool(findings(write(copy, manifest(wanted, server.url)), "stale-lockfile"))
            theirs[edit] = run(copy, check).returncode != 0
    assert (theirs["none"], theirs["add"]) == (False, True)
    assert ours == theirs
