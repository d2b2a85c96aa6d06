"""A team adopts the tool, with real git, pre-commit and act."""

import json
import shutil
import subprocess

import pytest

from tests.shipping.tools import act
from tests.support import COMMIT, ROOT, commit, git, need, run, workflow, write

TESTS = ".github/workflows/test.yml"


def test_adopt_pass_add_an_unpinned_action_fail_on_that_alone_fix_it_pass(source, tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "hooks"))
    root = commit(shutil.copytree(ROOT / "sample_repos/drifted", tmp_path / "repo"))
    original = (root / TESTS).read_text()

    def job():
        return act(root, tmp_path / "home", arguments=["-W", ".github/workflows/repro-audit.yml"])

    assert run(root).code == 1
    run("init", root)
    hooks = (
        f"repos:\n  - repo: {source}\n    rev: {git(source, 'rev-parse', 'HEAD')}\n    hooks: [{{id: repro-audit}}]\n"
    )
    subprocess.run([need("pre-commit"), "install"], cwd=write(root, {".pre-commit-config.yaml": hooks}), check=True)
    commit(root, message="Adopt")
    assert job().passed

    with pytest.raises(subprocess.CalledProcessError) as refusal:
        commit(root, {TESTS: original + "      - uses: acme/notify@v1\n"})
    assert "acme/notify@v1" in refusal.value.stderr
    assert "actions/checkout" not in refusal.value.stderr
    git(root, "commit", "--no-verify", "-m", "Slip past the hook")
    failed = job()
    assert not failed.passed
    assert "**Gate: FAIL. New: 1 Critical, 0 High, 0 Medium.**" in failed.summary

    commit(root, {TESTS: original + f"      - uses: acme/notify@{COMMIT}\n"})
    assert job().passed


def test_a_pull_request_in_a_shallow_checkout_fails_on_what_it_adds_and_gives_outputs(source, tmp_path):
    shutil.copytree(source, tmp_path / "origin/vendor/action", ignore=shutil.ignore_patterns(".git"))
    steps = [
        f"uses: actions/checkout@{COMMIT}",
        "{id: audit, uses: ./vendor/action, with: {new-only: true}, continue-on-error: true}",
        'run: echo "counted ${{ steps.audit.outputs.critical }}"',
        'run: grep ruleId "${{ steps.audit.outputs.sarif }}"',
    ]
    pipeline = workflow(*steps).replace("on: push", "on: pull_request")
    origin = commit(tmp_path / "origin", {"Dockerfile": "FROM node:20\n", ".github/workflows/a.yml": pipeline})
    event = {"pull_request": {"base": {"sha": git(origin, "rev-parse", "HEAD")}}}
    git(tmp_path, "clone", "--depth", "1", commit(origin, {"a/Dockerfile": "FROM redis:7\n"}).as_uri(), "shallow")
    write(tmp_path, {"event.json": json.dumps(event)})
    job = act(tmp_path / "shallow", tmp_path / "home", event="pull_request", arguments=["-e", tmp_path / "event.json"])
    assert job.passed, job.log
    assert "counted 1" in job.log
    assert "file=a/Dockerfile" in job.log
    assert "file=Dockerfile" not in job.log
