"""Real installs, held against the locks that they came from."""

import json
import subprocess
import sys

import pytest
from msgspec.structs import replace

from auditor.ecosystems.probing import Place
from auditor.live.capture import host_of
from auditor.model.settings import Settings
from auditor.pipeline import open_repository, take_inventory
from auditor.repository.stores import Disk
from auditor.resolution import ECOSYSTEMS, workspaces
from auditor.verify.conformance import against_the_lock
from tests.indexes import serving
from tests.managers import package_json, pyproject, runner, stocked_index
from tests.support import write


@pytest.fixture
def url():
    index = stocked_index().publish("old", "1.0.0").publish("old", "2.0.0").publish("extra", "1.0.0")
    with serving(index.answer) as server:
        yield server.url


def do(tool, root, words):
    done = tool(root, words)
    assert done.returncode == 0, done.stdout + done.stderr


def differences(root, *installed_files):
    repository = open_repository(Disk(root), Settings())
    inventory = take_inventory(repository)
    (space,) = spaces = list(workspaces(repository, inventory))
    found = ECOSYSTEMS[space.ecosystem].live().inspect(Place(root, [""], space.locked))
    installations = [replace(found, project="")]
    found = against_the_lock(installations, spaces, inventory, host_of(root), installed_files)
    return sorted((each.component, each.kind.value) for each in found)


@pytest.mark.parametrize("manager", ["uv", "poetry", "pip"])
def test_python(tmp_path, url, manager):
    text = pyproject({"alpha": ">=1.0.0", "old": "<2;python_version>='3.99'"}, url)["pyproject.toml"]
    text += '[dependency-groups]\ndocs = ["beta", "delta"]\n'.replace("\n", "\n            ")
    root, uv = write(tmp_path / "repo", {"pyproject.toml": text}), runner("uv", tmp_path)
    lock = {"uv": "uv.lock", "poetry": "poetry.lock", "pip": "requirements.txt"}[manager]
    if manager == "uv":
        do(uv, root, "sync")
    elif manager == "poetry":
        do(runner("poetry", tmp_path), root, "install --only main")
    else:
        do(uv, root, "pip compile pyproject.toml --universal -o requirements.txt")
        write(root, {"requirements-docs.txt": "beta==1.0.0\ndelta==1.0.0\n"})
        subprocess.run([sys.executable, "-m", "venv", root / ".venv"], check=True)
        words = (
            f"-m pip --isolated install --no-cache-dir --disable-pip-version-check -i {url}/simple -r requirements.txt"
        )
        subprocess.run([root / ".venv/bin/python", *words.split()], cwd=root, check=True, capture_output=True)
    assert "old" in (root / lock).read_text()
    assert differences(root, lock) == []

    do(uv, root, "pip install --python .venv --no-deps extra beta old==2.0.0")
    assert differences(root, lock, "pyproject.toml") == []

    do(uv, root, "pip install --python .venv --no-deps alpha==1.0.0")
    assert differences(root, lock) == [("alpha", "version mismatch")]
    assert differences(root, "pyproject.toml") == []

    do(uv, root, "pip install --python .venv --no-deps alpha==2.0.0")
    do(uv, root, "pip uninstall --python .venv gamma")
    assert differences(root, lock) == [("gamma", "missing package")]


def test_of_two_lists_the_later_may_win_and_each_must_be_there(tmp_path, url):
    lists = {"requirements.txt": "alpha==1.0.0\ngamma==1.0.0\n", "requirements-dev.txt": "alpha==1.2.0\nbeta==1.0.0\n"}
    root, uv = write(tmp_path / "repo", lists), runner("uv", tmp_path)
    do(uv, root, "venv")
    for name in lists:
        do(uv, root, f"pip install --python .venv --default-index {url}/simple -r {name}")
    assert differences(root, *lists) == []
    assert differences(root, "requirements.txt") == [("alpha", "version mismatch")]
    do(uv, root, "pip uninstall --python .venv beta")
    assert differences(root, *lists) == [("beta", "missing package")]


def test_npm(tmp_path, url):
    files = package_json({"alpha": "^1.0.0"}, url)
    files["package.json"] = json.dumps(json.loads(files["package.json"]) | {"devDependencies": {"beta": "*"}})
    root, npm = write(tmp_path / "repo", files), runner("npm", tmp_path)
    do(npm, root, "install --package-lock-only")
    do(npm, root, "ci --omit=dev")
    do(npm, root, "install --omit=dev --no-save extra")
    assert differences(root, "package-lock.json") == []
    do(npm, root, "install --omit=dev --no-save alpha@1.0.0")
    assert differences(root, "package-lock.json") == [("alpha", "version mismatch")]
    assert differences(root, "package.json") == []


@pytest.mark.parametrize("first_line", ["", "-c constraints.txt\n"])
def test_a_constraint_asks_for_no_package(tmp_path, url, first_line):
    lists = {"requirements.txt": f"{first_line}alpha\n", "constraints.txt": "alpha==1.2.0\ngamma==1.0.0\nbeta==1.0.0\n"}
    root, uv = write(tmp_path / "repo", lists), runner("uv", tmp_path)
    do(uv, root, "venv")
    do(uv, root, f"pip install --python .venv --default-index {url}/simple -r requirements.txt -c constraints.txt")
    assert differences(root, *lists) == []
