import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.shipping.tools import act
from tests.support import COMMIT, DIGEST, ROOT, commit, need, workflow


@pytest.fixture
def run_action(source, tmp_path):
    def run(files, inputs="{}", **options):
        root = tmp_path / "repo"
        shutil.copytree(source, root / "vendor/action", ignore=shutil.ignore_patterns(".git"))
        # act copies the folder in place of this checkout, and fetches nothing.
        steps = [f"uses: actions/checkout@{COMMIT}", f"{{uses: ./vendor/action, with: {inputs}}}"]
        return act(commit(root, files | {".github/workflows/a.yml": workflow(*steps)}), tmp_path / "home", **options)

    return run


def test_action_file_follows_githubs_schema():
    command = [need("check-jsonschema"), "--builtin-schema", "vendor.github-actions", ROOT / "action.yml"]
    assert subprocess.run(command).returncode == 0


def test_a_critical_finding_fails_the_job_and_is_in_the_summary(run_action):
    job = run_action({"Dockerfile": "FROM node:20\n"})
    assert not job.passed
    assert "**Gate: FAIL. 1 Critical" in job.summary, job.log
    assert "`node:20`" in job.summary


def test_inputs_choose_the_folder_and_the_tier_and_are_never_code(run_action):
    files = {"$(exit 1); a/Dockerfile": "FROM node:20\n", "Dockerfile": "FROM redis:7\n"}
    job = run_action(files, "{path: '$(exit 1); a', fail-on: never}")
    assert job.passed, job.log
    assert "node:20" in job.summary
    assert "redis" not in job.summary


def test_it_installs_itself_and_runs_no_module_of_the_repository(run_action, tmp_path, monkeypatch):
    download = ["download", "--quiet", "-r", ROOT / "requirements/runtime.txt", "--dest", tmp_path / "wheels"]
    subprocess.run([sys.executable, "-m", "pip", *download], check=True)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "wheels"))
    folders = [each for each in os.environ["PATH"].split(os.pathsep) if not Path(each, "repro-audit").exists()]
    python = Path(sys.executable).resolve().parent
    impostors = {name: f"open({str(tmp_path / 'ran')!r}, 'w')\n" for name in ("venv.py", "pip.py", "auditor.py")}
    job = run_action(
        impostors | {"Dockerfile": f"FROM node:20@{DIGEST}\n"}, path=os.pathsep.join([str(python), *folders])
    )
    assert job.passed, job.log
    assert "**Gate: PASS." in job.summary
    assert not (tmp_path / "ran").exists()
