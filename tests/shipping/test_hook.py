import os
import subprocess

from tests.support import DIGEST, ROOT, commit, git, need, write


def test_hook_manifest_is_valid():
    assert subprocess.run([need("pre-commit"), "validate-manifest", ROOT / ".pre-commit-hooks.yaml"]).returncode == 0


def test_hook_is_quiet_on_success_and_blocks_a_critical_finding(source, tmp_path):
    revision = git(source, "rev-parse", "HEAD")
    config = f"repos:\n  - repo: {source}\n    rev: {revision}\n    hooks: [{{id: repro-audit, verbose: true}}]\n"
    root = commit(tmp_path / "repo", {".pre-commit-config.yaml": config})

    def try_to_commit(dockerfile):
        git(write(root, {"Dockerfile": dockerfile}), "add", "-A")
        variables = os.environ | {"PRE_COMMIT_HOME": str(tmp_path / "home")}
        return subprocess.run([need("pre-commit"), "run"], cwd=root, env=variables, capture_output=True, text=True)

    passing = try_to_commit(f"FROM node:20@{DIGEST}\n")
    assert passing.returncode == 0, passing.stdout
    assert "Gate" not in passing.stdout
    git(root, "commit", "-m", "Pinned")
    failing = try_to_commit("FROM node:20\n")
    assert failing.returncode == 1
    assert "at Dockerfile:1" in failing.stdout
