import subprocess

import pytest

from tests.support import COMMIT, commit, need, run

CREATED = [
    ".repro-audit.toml",
    ".pre-commit-config.yaml",
    ".github/workflows/repro-audit.yml",
    ".repro-audit-baseline.json",
]


@pytest.mark.parametrize("source", [[], ["--source", f"acme/repro-audit@{COMMIT}"]])
def test_a_failing_repository_passes_after_init_with_valid_files(tmp_path, source):
    assert (
        run("init", commit(tmp_path, {"Dockerfile": "FROM node:20\n"}), "--format", "json", *source).json["created"]
        == CREATED
    )
    assert run(tmp_path, "--fail-on", "medium").code == 0
    assert (COMMIT in (tmp_path / CREATED[2]).read_text()) is bool(source)
    subprocess.run(
        [need("check-jsonschema"), "--builtin-schema", "vendor.github-workflows", tmp_path / CREATED[2]], check=True
    )
    subprocess.run([need("pre-commit"), "validate-config", tmp_path / CREATED[1]], check=True)


def test_it_overwrites_nothing_and_says_what_to_add(tmp_path):
    files = dict(zip(CREATED, ["# mine\n", "repos: []\n", "on: push\n", "mine"], strict=True))
    result = run("init", commit(tmp_path, files))
    assert {name: (tmp_path / name).read_text() for name in files} == files
    assert "Add this under `repos:`" in result.out


def test_it_writes_through_no_link(tmp_path):
    (tmp_path / "outside").mkdir()
    (commit(tmp_path / "repo", {"a": ""}) / ".github").symlink_to("../outside")
    run("init", tmp_path / "repo")
    assert list((tmp_path / "outside").iterdir()) == []
