import re

import pytest

from tests.support import commit, git, run, workflow, write

FILES = {
    "Dockerfile": "FROM node:20\n",
    "requirements.txt": "a==1\n",
    ".github/workflows/a.yml": workflow("uses: a/b@v1"),
    "a.py": "",
}


@pytest.mark.parametrize("name", ["REPORT.md", "fixtures/report.html", "report.json"])
def test_a_committed_report_stays_fresh_in_any_clone_until_the_environment_changes(tmp_path, name):
    first = commit(tmp_path / "first", FILES | {"fixtures/a": ""})
    run("baseline", first)
    assert "is missing" in run(first, "-o", first / name, "--check").err
    run(first, "-o", first / name)
    text = (first / name).read_text()
    assert re.search(r"sha256:[0-9a-f]{64}", text)
    assert not any(each in text for each in (str(tmp_path), git(first, "rev-parse", "--short", "HEAD")))
    commit(commit(first), {"a.py": "print()\n"})
    git(tmp_path, "clone", "--depth", "1", "--config", "core.eol=crlf", first.as_uri(), "second")
    second = write(
        tmp_path / "second", {each: (first / each).read_bytes().replace(b"\n", b"\r\n") for each in (*FILES, name)}
    )
    assert run(second, "-o", second / name, "--check").code == 0
    before = (second / name).read_bytes()
    stale = run(write(second, {"Dockerfile": "FROM node:22\n"}), "-o", second / name, "--check")
    assert stale.code == 1
    assert re.search(r"^-.*node:20", stale.out, re.MULTILINE)
    assert re.search(r"^\+.*node:22", stale.out, re.MULTILINE)
    assert (second / name).read_bytes() == before
