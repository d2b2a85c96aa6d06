"""The hook under a real `git commit`."""

import shlex
import subprocess

import pytest

from tests.support import COMMAND, DIGEST, commit, git, run, write

LOCKED = {
    "package.json": '{"dependencies": {"ms": "2.1.3"}}',
    "package-lock.json": '{"packages": {"": {}, "node_modules/ms": {"version": "2.1.3"}}}',
    "a.js": 'require("ms"); require("old-gap");\n',
    "Dockerfile": "FROM node:20\n",
}


def install(root):
    for name in ("pre-commit", "pre-merge-commit"):
        (
            write(root, {f".git/hooks/{name}": f"#!/bin/sh\nexec {shlex.join(COMMAND)} hook\n"}) / ".git/hooks" / name
        ).chmod(0o755)
    return root


def attempt(root, *arguments):
    """What the hook prints, which is nothing if the commit is made."""
    try:
        git(root, "commit", "-q", "-m", "Change", *arguments)
    except subprocess.CalledProcessError as error:
        return error.stderr
    return ""


def stage(root, files):
    git(write(root, files), "add", *files)
    return root


@pytest.fixture
def root(tmp_path):
    return install(commit(tmp_path, LOCKED))


def test_staging_only_the_manifest_finds_the_stale_lock_and_prints_only_that(root):
    printed = attempt(stage(root, {"package.json": '{"dependencies": {"ms": "2.1.3", "kleur": "4.1.5"}}'}))
    assert "stale-lockfile" in printed
    assert "$ npm install --package-lock-only" in printed
    assert "node:20" not in printed


def test_it_judges_what_is_staged_and_not_the_work_tree(root):
    write(stage(root, {"compose.yaml": "services:\n  a: {image: redis}\n"}), {"compose.yaml": "services: {}\n"})
    assert "`redis`" in attempt(root)
    write(stage(root, {"compose.yaml": "services: {}\n"}), {"Dockerfile": "FROM debian:12\n"})
    assert attempt(root) == ""
    assert "`debian:12`" in attempt(root, "--all")


def test_code_is_judged_against_the_files_that_the_commit_leaves_alone(root):
    assert attempt(stage(root, {"b.js": 'require("old-gap");\n'})) == ""
    assert "`new-gap`" in attempt(stage(root, {"b.js": 'require("new-gap");\n'}))
    git(root, "reset", "--hard")
    assert "`ms` is imported" in attempt(stage(root, {"package.json": '{"name": "a"}', "package-lock.json": "{}"}))


def test_a_deleted_lock_is_blocked_and_an_empty_commit_is_not(root):
    assert attempt(root, "--allow-empty") == ""
    git(root, "rm", "package-lock.json")
    assert "missing-lockfile" in attempt(root)


def test_a_first_commit_is_all_new_unless_it_has_a_baseline(tmp_path):
    git(tmp_path, "init")
    assert "node:20" in attempt(stage(install(tmp_path), LOCKED))
    run("baseline", tmp_path)
    git(tmp_path, "add", "-A")
    assert attempt(tmp_path) == ""


def test_a_merge_adds_only_what_neither_parent_has(root):
    git(root, "checkout", "-b", "topic")
    attempt(stage(root, {"a/Dockerfile": "FROM redis:7\n", "notes": "topic"}), "--no-verify")
    git(root, "checkout", "main")
    attempt(stage(root, {"notes": "main"}))
    with pytest.raises(subprocess.CalledProcessError):
        git(root, "merge", "topic")
    assert "merge conflict" in run(root, "--staged").err
    printed = attempt(stage(root, {"notes": "both", "b/Dockerfile": "FROM debian:12\n"}))
    assert ("debian:12" in printed, "redis:7" in printed) == (True, False)
    assert attempt(stage(root, {"b/Dockerfile": f"FROM debian:12@{DIGEST}\n"})) == ""


def test_outside_a_commit_with_nothing_staged_it_audits_everything(root):
    assert "node:20" in run("hook", root).out
