"""stale-lockfile against the real tools, on locks that they generate."""

import shutil

import pytest

from tests.indexes import serving
from tests.managers import cargo_toml, package_json, pyproject, runner, stocked_index
from tests.support import findings, write

BEFORE = {"alpha": ">=1.0.0 <2.0.0", "beta": ">=1.0.0"}
EDITS = {
    "none": BEFORE,
    "add": BEFORE | {"delta": ">=1.0.0"},
    "add what is held for another": BEFORE | {"gamma": ">=1.0.0"},
    "outgrow": BEFORE | {"alpha": ">=2.0.0"},
    "narrow": BEFORE | {"alpha": ">=1.1.0 <2.0.0"},
    "remove": {"alpha": BEFORE["alpha"]},
}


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


@pytest.mark.parametrize("tool", TOOLS)
def test_a_lock_is_stale_exactly_when_its_own_tool_refuses_it(tool, tmp_path):
    manifest, program, make, check = TOOLS[tool]
    run = runner(program, tmp_path)
    with serving(stocked_index().answer) as server:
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
